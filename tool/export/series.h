/* What an export holds beside zones: counters, frames and messages. */
#ifndef TANDEM_TOOL_EXPORT_SERIES_H
#define TANDEM_TOOL_EXPORT_SERIES_H

#include "tool/analysis/replay.h"
#include "tool/export/exporter.h"

struct series {
    const char *kind; /* "plot", "memory", "thread" or "frames" */
    const char *name;
    const char *unit;                    /* "", "bytes", "%" or "W" */
    const struct trace_process *process; /* NULL if it recorded nothing itself */
    const struct trace_usage *usage;     /* for the kind "thread" */
};

struct message {
    const struct trace_process *process;
    const struct trace_track *thread; /* or NULL */
    int64_t ns;
    const char *severity;
    struct bytes attributes;
};

struct series_visitor {
    /* Each gives a number, which comes back with the series' values or frames. */
    uint32_t (*counter)(void *context, const struct series *series);
    uint32_t (*frames)(void *context, const struct series *series);
    void (*value)(void *context, uint32_t series, int64_t ns, double value);
    void (*frame)(void *context, uint32_t series, const struct frame *frame);
    void (*message)(void *context, const struct message *message);
    void *context;
};

/* Visits what lies in the window. A counter also gets the value that it had as the window opened,
 * and each series comes in time order. */
void series_visit(struct exporter *exporter, const struct series_visitor *visitor);

#endif
