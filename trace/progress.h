/* Lets a caller follow, and stop, the long reads that its thread makes: a scan of zones or a merge
 * of events. What a stopped read gives is incomplete. The search of a file that has no index can be
 * followed, but not stopped. */
#ifndef TANDEM_TRACE_PROGRESS_H
#define TANDEM_TRACE_PROGRESS_H

#include <stdatomic.h>
#include <stdint.h>

/* Zero-initialised is ready. Any thread may read it, and set `stopped`. */
struct progress {
    _Atomic uint64_t done, total; /* of the read that is under way, in units of its own */
    _Atomic bool stopped;
    bool (*should_stop)(void *context); /* may be NULL. Called often, from any worker */
    void *context;
};

/* The calling thread's reads report to `progress` from now on. NULL ends that. */
void progress_watch(struct progress *progress);

/* For a read that is starting. Returns what watches this thread, or NULL. */
struct progress *progress_begin(uint64_t total);

/* Counts work as done, and returns whether to go on. Accepts NULL. */
bool progress_advance(struct progress *progress, uint64_t amount);

/* From 0 to 1. */
double progress_fraction(const struct progress *progress);

#endif
