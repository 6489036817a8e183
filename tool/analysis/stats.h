/* Statistics per kind, name and source location, over all threads and processes. */
#ifndef TANDEM_TOOL_ANALYSIS_STATS_H
#define TANDEM_TOOL_ANALYSIS_STATS_H

#include "tool/analysis/histogram.h"
#include "trace/query.h"

/* All but `unfinished` are about finished zones, and are 0 if there are none. */
struct stats_row {
    uint64_t count, total_ns, self_ns, min_ns, max_ns;
    struct histogram durations;
    uint64_t unfinished;
    uint64_t suspended_ns;         /* the part of the total during which their fibers did not run */
    const struct trace_site *site; /* one of those at this location */
    bool gpu;
    uint32_t name_size;
    uint8_t name[];
};

typedef ARRAY(struct stats_row *) stats_rows;

/* The rows come by total time, greatest first. */
stats_rows stats_compute(struct trace *trace, struct trace_window window);
void stats_free(stats_rows *rows);

uint64_t stats_mean_ns(const struct stats_row *row);

/* By nearest rank. */
uint64_t stats_percentile_ns(struct stats_row *row, unsigned percent);

#endif
