/* Finding single zones: by name, text or length, by their launch, or by their neighbour. */
#ifndef TANDEM_TOOL_ANALYSIS_FIND_H
#define TANDEM_TOOL_ANALYSIS_FIND_H

#include "trace/query.h"

enum {
    MATCHES_MAX = 200,
    MATCH_NAME_BYTES = 120
};

struct match {
    int64_t start_ns, end_ns;
    uint32_t track, row;
    uint32_t name_size;
    uint8_t name[MATCH_NAME_BYTES]; /* its start */
};

enum match_order {
    ORDER_FORWARD, /* by start, then track, then row */
    ORDER_BACKWARD,
    ORDER_LONGEST
};

/* Counts every match that it is offered, and keeps the first MATCHES_MAX that come after `after`.
 * Set the first two fields and zero the rest; free(matches.kept.items) frees it. */
struct matches {
    alignas(64) enum match_order order;
    const struct match *after; /* may be NULL */
    uint64_t total, skipped;   /* skipped: those not after `after` */
    ARRAY(struct match) kept;
    bool cut;
};

/* The match's place for its name, if it is kept. */
struct match *matches_offer(struct matches *matches, int64_t start_ns, int64_t end_ns,
                            uint32_t track, uint32_t row);
void match_set_name(struct match *match, struct bytes name);

/* Puts those kept in order. */
void matches_finish(struct matches *matches);

/* Capitals and small letters are the same, within ASCII. */
bool text_contains(struct bytes text, struct bytes part);

struct find_query {
    struct trace_window window;
    /* A part of the zone's name, text or string fields; or with `site`, its whole name. */
    struct bytes text;
    /* If not NULL: only the finished zones of the row of statistics with this location and kind. */
    const struct trace_site *site;
    bool gpu;
    int64_t least_ns, most_ns;
};

void find_zones(struct trace *trace, const struct find_query *query, struct matches *matches);

/* The GPU work that a thread submitted in the window. It stops once it has enough to keep, so
 * a total above MATCHES_MAX is only a lower bound. */
void find_launches(struct trace *trace, const struct trace_track *thread,
                   struct trace_window window, struct matches *matches);

/* Leaves first in `matches` the zone next to `matches->after` in its row, in the matches' order.
 * The trace must have been opened with TRACE_SUMMARIES. */
void find_neighbour(struct trace *trace, struct matches *matches);

#endif
