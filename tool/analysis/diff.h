/* Compares runs zone by zone. docs/report.md describes the result. */
#ifndef TANDEM_TOOL_ANALYSIS_DIFF_H
#define TANDEM_TOOL_ANALYSIS_DIFF_H

#include <jansson.h>

#include "tool/analysis/grouping.h"

enum diff_metric {
    METRIC_STEADY, /* the tenth percentile, where it is well enough known */
    METRIC_MIN,
    METRIC_P50,
    METRIC_MEAN,
    METRIC_P90,
    METRIC_P99,
    METRIC_MAX,
    METRIC_TOTAL,
    METRIC_SELF,
    METRIC_COUNT
};

/* In that order, and then NULL. */
extern const char *const diff_metric_names[];

struct diff_options {
    struct grouping grouping;
    enum diff_metric metric;
    double threshold_percent;
    const regex_t *only;  /* NULL for all zones */
    int64_t min_delta_ns; /* negative: the default for the metric */
};

struct diff_run {
    const char *path;
    struct trace *trace;
};

/* The first `old_count` of the `count` runs are the old ones. The caller releases the result. */
json_t *diff_compute(const struct diff_run *runs, size_t old_count, size_t count,
                     const struct diff_options *options);

/* Reasons not to trust a comparison of these runs, as an array of texts. Damage is found as a
 * trace is read, so this comes after that. */
json_t *diff_doubts(const struct diff_run *runs, size_t count);

#endif
