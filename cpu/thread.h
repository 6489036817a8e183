/* Gives the calling thread one of its two streams: the main one, or the second when the call has
 * interrupted a write to the main one. */
#ifndef TANDEM_CPU_THREAD_H
#define TANDEM_CPU_THREAD_H

#include "cpu/stream.h"

/* The part that a record plays, which decides what happens when the spool is full. */
enum record_role {
    ROLE_BEGIN,  /* may be dropped */
    ROLE_DETAIL, /* belongs to something already recorded, or is rare */
    ROLE_END     /* its loss would leave a zone open */
};

/* NULL if nothing can be recorded. Starts the recorder, and opens the stream, at first use. */
struct stream *thread_acquire(enum record_role role);
void thread_release(struct stream *stream);

enum pool_need thread_need(const struct stream *stream, enum record_role role);

static inline bool thread_reserve(struct stream *stream, size_t words, enum record_role role)
{
    return TANDEM_LIKELY(stream_has_room(stream, words)) ||
           stream_reserve(stream, words, thread_need(stream, role));
}

/* For fibers, whose streams stand in for the main one. Given what thread_acquire() returned, the
 * first gives the thread's own main stream, or NULL in a call that interrupted another. The last
 * releases, and makes `stream` the one that is acquired from now on. */
struct stream *thread_own_stream(const struct stream *acquired);
void thread_open_fiber(struct stream *stream, struct bytes name);
void thread_switch(struct stream *stream);

/* Goes back to the thread's own stream if this fiber's is in use, and returns whether it was. */
bool thread_leave_fiber(const struct stream *stream);

/* Acquires, adds the record or counts it as dropped, and releases. */
bool thread_add(const struct record *record, enum record_role role);

/* Between these calls the thread records nothing: it is running Tandem's own code, which may
 * reach an instrumented malloc. They nest. */
void thread_mute(void);
void thread_unmute(void);

/* In a forked child: forgets the parent's streams, and unmutes. */
void thread_after_fork(void);

#endif
