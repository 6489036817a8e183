/* The part of `tandem info` that is about events and scheduling. The tables are printed from the
 * JSON, so the two cannot disagree. */
#ifndef TANDEM_TOOL_CLI_INFO_EVENTS_H
#define TANDEM_TOOL_CLI_INFO_EVENTS_H

#include <jansson.h>

#include "tool/analysis/symbols.h"

json_t *info_events_describe(struct trace *trace, const struct trace_process *process,
                             struct symbols *symbols);
void info_events_print(const json_t *events);

json_t *info_usage_describe(const struct trace *trace);
void info_usage_print(const struct trace *trace);

#endif
