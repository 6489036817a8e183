/* Writes a trace in other formats. Each streams, and returns 0 or an errno value. */
#ifndef TANDEM_TOOL_EXPORT_EXPORT_H
#define TANDEM_TOOL_EXPORT_EXPORT_H

#include <stdio.h>

#include "trace/query.h"

int export_csv(struct trace *trace, struct trace_window window, FILE *out);

#endif
