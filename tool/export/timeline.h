/* A trace as timeline viewers take it: tracks on which slices nest and never overlap, with ids that
 * are unique over all hosts. Perfetto's and Chrome's formats are two spellings of this. */
#ifndef TANDEM_TOOL_EXPORT_TIMELINE_H
#define TANDEM_TOOL_EXPORT_TIMELINE_H

#include "tool/export/exporter.h"

enum timeline_kind {
    TIMELINE_PROCESS,
    TIMELINE_THREAD,
    TIMELINE_LANE, /* a fiber, a series of frames, or one row of a queue */
    TIMELINE_GROUP,
    TIMELINE_COUNTER
};

struct timeline_track {
    enum timeline_kind kind;
    uint32_t id, parent; /* from 1; a process has no parent */
    uint32_t pid, tid;   /* the real ones, unless they were taken or there are none */
    uint32_t lane;       /* its place in its group */
    char *name;
    const char *detail; /* a process's command, a counter's unit, or the category of the slices */
};

struct slice {
    const struct timeline_track *track;
    int64_t start_ns, end_ns;
    bool unfinished;
    struct bytes description; /* as the format made it */
    /* GPU work only. */
    const struct trace_span *span;
    const struct timeline_track *launcher; /* or NULL */
    uint64_t flow;
};

/* What slices have in common. */
struct timeline_subject {
    struct bytes name;
    const struct trace_site *site; /* or NULL */
    uint64_t site_id;              /* unique in the trace, and not 0 */
    bool first_use, named_by_site;
};

struct timeline_format {
    int64_t
        latest_ns; /* that it holds exactly. If the trace goes beyond, times count from its start */
    void (*start)(struct exporter *exporter, int64_t origin_ns);
    void (*track)(struct exporter *exporter, const struct timeline_track *track);
    /* These two append to a description, which may then be used many times. */
    void (*subject)(struct exporter *exporter, struct buffer *description,
                    const struct timeline_subject *subject);
    void (*argument)(struct exporter *exporter, struct buffer *description,
                     const struct argument *argument);
    void (*begin)(struct exporter *exporter, const struct slice *slice);
    /* May be NULL. A thread's begins and ends come in the order in which they happened. */
    void (*end)(struct exporter *exporter, const struct timeline_track *track, int64_t ns);
    void (*instant)(struct exporter *exporter, const struct slice *slice);
    void (*value)(struct exporter *exporter, const struct timeline_track *counter, int64_t ns,
                  double value);
    const char *ending;
};

int timeline_export(const struct export_job *job, const struct timeline_format *format);

#endif
