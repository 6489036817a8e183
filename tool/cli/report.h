/* The report in a few lines, for the end of `tandem record`. */
#ifndef TANDEM_TOOL_CLI_REPORT_H
#define TANDEM_TOOL_CLI_REPORT_H

#include "trace/trace.h"

/* Says nothing of a trace with no GPU work, or one that would take more than a moment to read. */
void report_say_summary(struct trace *trace);

#endif
