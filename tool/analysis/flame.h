/* Zones added up by their path: the names of the zones around them, and their own. */
#ifndef TANDEM_TOOL_ANALYSIS_FLAME_H
#define TANDEM_TOOL_ANALYSIS_FLAME_H

#include "trace/format/dictionary.h"
#include "trace/query.h"

/* The first nodes are the roots, one for each trace_track_kind. */
enum {
    FLAME_ROOTS = TRACK_GPU + 1
};

struct flame_node {
    uint32_t parent; /* an earlier node; a root's is itself */
    uint32_t name;   /* in flame.names; 0 for a root */
    uint32_t color;  /* its site's */
    uint64_t count, total_ns;
};

struct flame {
    ARRAY(struct flame_node) nodes;
    struct dictionary names;
};

/* Counts the part of each zone that lies in the window, unfinished ones included. Once there are
 * very many paths, new names are added up as "(other)". */
struct flame flame_compute(struct trace *trace, struct trace_window window);
void flame_free(struct flame *flame);

#endif
