/* The announced contexts, by the caller's id. */
#ifndef TANDEM_GPU_CONTEXT_H
#define TANDEM_GPU_CONTEXT_H

#include "gpu/backend.h"
#include "trace/format/table.h"

struct context {
    uint32_t number;
    uint32_t clock; /* the number of the context that its samples go to */
    unsigned valid_bits;
    struct table queries;    /* query id -> query_zone */
    struct query_zone *open; /* the zones that have begun and not ended, newest first */
};

/* Takes the lock and returns the context. For an unknown id it counts a problem and returns NULL,
 * without the lock; likewise, silently, when not recording. */
struct context *context_lock(uint32_t id);
void context_unlock(void);

/* Frees the zones that are waiting for their times. In query.c. */
void context_drop_queries(struct context *context);

#endif
