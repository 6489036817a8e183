/* A tree over one track's pieces, with their summaries merged at every level. It finds what
 * matters to a window at a cost that follows the detail wanted, not the length of the track. */
#ifndef TANDEM_TRACE_PYRAMID_H
#define TANDEM_TRACE_PYRAMID_H

#include "trace/query.h"

/* One piece, or a run of them. */
struct pyramid_node {
    /* As for a piece. On a thread, one zone in each row may have begun before first_ns. */
    int64_t first_ns, last_ns;
    int64_t reach_ns; /* none of its zones began, or was submitted, before this */
    uint64_t zones;
    const struct trace_summary *rows; /* ascending, and only those below SUMMARY_DEPTHS */
    size_t row_count;
    bool is_piece;
    size_t piece; /* the index for trace_read_piece(), if is_piece */
};

/* Reads nothing from the file. The trace must have been opened with TRACE_SUMMARIES. */
struct pyramid *pyramid_create(const struct trace_track *track);
void pyramid_destroy(struct pyramid *pyramid);

/* Visits, from the top and in piece order, the nodes that may have a zone or a submit in the
 * window. `visit` returns whether to go on into the node's parts. The node lasts for that call. */
void pyramid_walk(const struct pyramid *pyramid, struct trace_window window,
                  bool (*visit)(void *context, const struct pyramid_node *node), void *context);

/* One piece's node, whose summaries are put in `rows`. */
struct pyramid_node pyramid_piece(const struct pyramid *pyramid, size_t index,
                                  struct trace_summary rows[SUMMARY_DEPTHS]);

static inline int64_t summary_longest_ns(const struct trace_summary *summary)
{
    return summary->longest_end_ns - summary->longest_start_ns;
}

#endif
