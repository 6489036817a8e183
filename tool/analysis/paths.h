/* Numbers zones' identities, and the paths of zones inside each other that they form. */
#ifndef TANDEM_TOOL_ANALYSIS_PATHS_H
#define TANDEM_TOOL_ANALYSIS_PATHS_H

#include "tool/analysis/grouping.h"
#include "trace/format/dictionary.h"

/* A zone's identity in results: its kind, source location, name and group. */
struct label {
    const struct trace_site *site;
    struct bytes name, group;
    bool gpu, gpu_call, present, mpi_call;
};

struct path {
    uint32_t parent, label;
    uint32_t owner; /* this path without the GPU API calls at its end */
};

/* These number both a path and its label. So that memory is bounded, once there are very many
 * paths, new ones keep only their last zone, under PATH_ELIDED. */
enum {
    PATH_NONE,
    PATH_ELIDED
};

struct paths {
    struct trace *trace;
    const struct grouping *grouping;
    ARRAY(struct label) labels;
    ARRAY(struct path) all;

    /* Private. */
    struct dictionary label_keys, path_keys;
    struct buffer key;
    uint32_t **labels_by_site; /* [2 * process + gpu][site] */
    uint32_t recent[1024];     /* paths, by a hash of their parent and label */
    struct trace_cursor *cursor;
};

struct paths *paths_create(struct trace *trace, const struct grouping *grouping);
void paths_destroy(struct paths *paths);

uint32_t paths_label(struct paths *paths, const struct trace_batch *batch,
                     const struct trace_zone *zone);

uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t label);

static inline const struct label *paths_last(const struct paths *paths, uint32_t path)
{
    return &paths->labels.items[paths->all.items[path].label];
}

#endif
