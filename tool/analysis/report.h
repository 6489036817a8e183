/* Where the time went, and why the GPU was idle. docs/report.md describes the result. */
#ifndef TANDEM_TOOL_ANALYSIS_REPORT_H
#define TANDEM_TOOL_ANALYSIS_REPORT_H

#include <jansson.h>

#include "tool/analysis/grouping.h"

/* The caller releases the result. Each finding has a `start_ns`, an `end_ns` and a `track`, which
 * is an index into trace.tracks or null. */
json_t *report_compute(struct trace *trace, struct trace_window window,
                       const struct grouping *grouping);

#endif
