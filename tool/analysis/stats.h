/* Statistics per kind, name and source location, over all threads and processes. */
#ifndef TANDEM_TOOL_ANALYSIS_STATS_H
#define TANDEM_TOOL_ANALYSIS_STATS_H

#include "tool/analysis/grouping.h"
#include "tool/analysis/histogram.h"

/* All but `unfinished` are about finished zones, and are 0 if there are none. */
struct stats_row {
    uint64_t count, total_ns, self_ns, min_ns, max_ns;
    struct histogram durations;
    uint64_t unfinished;
    uint64_t suspended_ns;         /* the part of the total during which their fibers did not run */
    const struct trace_site *site; /* one of those at this location */
    bool gpu;
    uint32_t name_size, group_size;
    uint8_t name[]; /* then the group */
};

static inline struct bytes stats_name(const struct stats_row *row)
{
    return bytes_of(row->name, row->name_size);
}

static inline struct bytes stats_group(const struct stats_row *row)
{
    return bytes_of(row->name + row->name_size, row->group_size);
}

typedef ARRAY(struct stats_row *) stats_rows;

/* The rows come by total time, greatest first. */
stats_rows stats_compute(struct trace *trace, struct trace_window window);

/* The same, with names and rows as `grouping` says. `also` may be NULL; its `visit` sees every
 * batch too, from trace_scan_workers() workers, which saves its owner a scan. */
stats_rows stats_compute_grouped(struct trace *trace, struct trace_window window,
                                 const struct grouping *grouping, const struct trace_visitor *also);
void stats_free(stats_rows *rows);

/* Adds the zones of `from` to `into`. */
void stats_add_row(struct stats_row *into, const struct stats_row *from);

uint64_t stats_mean_ns(const struct stats_row *row);

/* By nearest rank. */
uint64_t stats_percentile_ns(struct stats_row *row, unsigned percent);

#endif
