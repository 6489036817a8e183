/* The recording process's side of the spool: creates it, and deals out its pages and slots. */
#ifndef TANDEM_CPU_POOL_H
#define TANDEM_CPU_POOL_H

#include "trace/format/spool.h"

/* The whole mapping. Only the part that has been dealt out takes memory. */
extern struct spool pool_spool;

/* What to do when the pages in use have reached the budget. */
enum pool_need {
    POOL_WAIT,     /* wait for the drain */
    POOL_REFUSE,   /* fail */
    POOL_OVERDRAW, /* go a little over, then fail */
    POOL_ESSENTIAL /* go over for as long as the spool can grow */
};

/* Creates and maps the spool. False, after saying why, if it cannot. Its path is "" if no folder
 * would take it. */
bool pool_create(uint64_t instance, const char *trace_path);
const char *pool_path(void);

/* No more pages are dealt, and nobody waits. The mapping stays: threads may still write to it. */
void pool_close(void);

/* In a forked child: unmaps the parent's spool. */
void pool_after_fork(void);

/* In a child whose threads may still point into the parent's spool: puts zeros in its place. */
void pool_disown(void);

/* Between `least` and `most` pages, linked, or 0. Adds the time spent waiting to `*waited_ticks`.
 */
uint32_t pool_take(uint32_t least, uint32_t most, enum pool_need need, uint64_t *waited_ticks);

/* Gives back the linked pages from `first` up to, and not including, `stop` (0: the list's end). */
void pool_give(uint32_t first, uint32_t stop);

/* For the drain, after giving: wakes as many waiting threads as there are pages for. */
void pool_wake_waiters(void);

/* A new stream, with `page` as its first. NULL if the spool cannot grow. */
struct spool_stream *pool_open_stream(uint32_t page, uint32_t tid, uint32_t flags);

/* Frees a stream, and its pages, once its thread has gone and its words are in the file. */
void pool_close_stream(struct spool_stream *stream);

/* Whether at least `eighths` of the budget are in use. */
bool pool_is_filled(unsigned eighths);

/* Whether so many streams have been opened since the last pool_reaped() that the drain should
 * look for threads that have gone. */
bool pool_wants_reaping(void);
void pool_reaped(void);

#endif
