/* Following a trace while it grows, by opening it again and again: what stays the same from one
 * opening to the next, and what is new. Times do not quite stay, since the clocks are refitted. */
#ifndef TANDEM_TRACE_FOLLOW_H
#define TANDEM_TRACE_FOLLOW_H

#include "trace/events.h"

/* With its process's id, a track's number identifies it. */
uint64_t trace_process_id(const struct trace_process *process);

/* A number for each of trace.tracks. The caller frees the array. */
uint64_t *trace_track_numbers(const struct trace *trace);

/* How much of a process has been read. Zero-initialised is none of it. */
struct trace_mark {
    size_t chunks;       /* the event chunks that there were */
    uint64_t next_ticks; /* their events before this have been visited */
    uint64_t end_ticks;  /* they had none at or after this */
};

/* The first piece of a GPU or asynchronous track that came after the mark. */
size_t trace_first_new_piece(const struct trace_track *track, const struct trace_mark *mark);

/* As trace_merge_events(), but visits each event once over all calls, and moves the mark on.
 * Threads reach the file at different times, so until the call that is `last` the newest events
 * wait for the next one. An event that is later still comes out of order. */
void trace_follow_events(struct trace *trace, const struct trace_process *process, uint64_t types,
                         struct trace_mark *mark, bool last,
                         bool (*visit)(void *context, const struct timed_event *event),
                         void *context);

#endif
