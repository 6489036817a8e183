/* Reading events: what a process recorded beside its zones. */
#ifndef TANDEM_TRACE_EVENTS_H
#define TANDEM_TRACE_EVENTS_H

#include "trace/query.h"

#define EVENT_BIT(type) (UINT64_C(1) << (type))

/* Valid during the call that it is passed to. */
struct timed_event {
    int64_t ns;
    const struct trace_event *event;
    const struct trace_track *thread; /* or fiber; NULL for one of Tandem's own */
    struct bytes attributes;
};

/* A bit for each type that the process has. */
uint64_t trace_event_types(const struct trace_process *process);

/* Visits the process's events of the given types that lie in the window, in time order over all
 * its threads, holding one chunk for each thread that is active at the time. Returns false if
 * `visit` did. */
bool trace_merge_events(struct trace *trace, const struct trace_process *process, uint64_t types,
                        struct trace_window window,
                        bool (*visit)(void *context, const struct timed_event *event),
                        void *context);

#endif
