/* A process's GPU work in order of its start, holding only the pieces that overlap that moment. */
#ifndef TANDEM_TOOL_ANALYSIS_WORK_ORDER_H
#define TANDEM_TOOL_ANALYSIS_WORK_ORDER_H

#include "trace/query.h"

enum work_role {
    ROLE_COMPUTE,
    ROLE_TRANSFER,
    ROLE_COMMUNICATION,
    ROLE_ENCLOSING, /* it has work inside, and keeps the device busy in between too */
    ROLE_MARKER,    /* it occupies no engine */
    ROLES
};

struct work {
    int64_t start_ns, end_ns, self_ns, submit_ns;
    uint64_t id;
    const struct trace_track *queue, *origin;
    uint32_t site;
    uint8_t role;
    bool blocking, pageable;
};

/* `queues` are the `count` GPU tracks of one process. The work covers the window, and reaches at
 * least one command beyond it on each side. Ranges that only group commands are left out. */
struct work_order *work_order_create(struct trace *trace, struct trace_track *const *queues,
                                     size_t count, struct trace_window window);
void work_order_destroy(struct work_order *order);

/* The earliest work that is left, or NULL. Valid until work_order_pop(). */
const struct work *work_order_peek(struct work_order *order);
void work_order_pop(struct work_order *order);

#endif
