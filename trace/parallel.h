/* Numbered jobs on several threads, with a last step that is taken in their order. */
#ifndef TANDEM_TRACE_PARALLEL_H
#define TANDEM_TRACE_PARALLEL_H

#include "trace/query.h"

/* `worker` is below `workers`, and 0 is the calling thread. False from either call stops the rest.
 */
struct parallel {
    size_t jobs;
    unsigned workers;
    bool (*work)(void *context, unsigned worker, size_t job);
    /* May be NULL. Called after each job on its worker, one call at a time and in order. */
    bool (*finish)(void *context, unsigned worker, size_t job);
    void *context;
};

/* False if it was stopped. */
bool parallel_run(const struct parallel *parallel);

#endif
