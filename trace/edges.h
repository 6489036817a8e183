/* A thread's zones as begins and ends, in the order in which they happened. */
#ifndef TANDEM_TRACE_EDGES_H
#define TANDEM_TRACE_EDGES_H

#include "trace/query.h"

struct trace_edge {
    int64_t ns, end_ns; /* the edge's; its zone's */
    uint32_t site;
    struct bytes attributes; /* at a begin too, all that the trace knows of */
};

/* Every end has had its begin. Times go back only in a damaged trace. */
struct edge_visitor {
    /* What it returns is handed to the zone's end. */
    uint32_t (*begin)(void *context, const struct trace_edge *edge);
    void (*end)(void *context, const struct trace_edge *edge, uint32_t tag);
    void *context;
};

struct walked_zone {
    uint32_t row, tag;
};

/* How far a walk has got. Zero-initialised is the start; free `open.items` after it. It stays
 * valid for the same thread when a growing trace is opened again. */
struct edge_walk {
    size_t piece;
    ARRAY(struct walked_zone) open;
};

/* Visits the edges of the walk's next piece, or returns false if there is none. Unfinished zones
 * get a begin and no end. */
bool trace_walk_edges(struct trace_cursor *cursor, const struct trace_track *thread,
                      struct edge_walk *walk, const struct edge_visitor *visitor);

#endif
