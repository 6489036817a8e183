/* Writes a trace in other formats. Each streams, in memory that does not grow with the trace. */
#ifndef TANDEM_TOOL_EXPORT_EXPORT_H
#define TANDEM_TOOL_EXPORT_EXPORT_H

#include <stdio.h>

#include "trace/query.h"

struct export_job {
    struct trace *trace;
    struct trace_window window;
    FILE *out;
    const char *path; /* of `out`, which is an empty file; only SQLite needs it */
    /* Called every few thousand zones, with the share of them that has been written. */
    void (*progress)(double share);
};

/* Each returns 0 or an errno value. */
int export_chrome(const struct export_job *job);
int export_csv(const struct export_job *job);
int export_perfetto(const struct export_job *job);
int export_sqlite(const struct export_job *job);

#endif
