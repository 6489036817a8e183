/* One ELF file's symbols and debug information, through libdw. */
#ifndef TANDEM_TOOL_ANALYSIS_DEBUG_INFO_H
#define TANDEM_TOOL_ANALYSIS_DEBUG_INFO_H

#include "trace/array.h"

struct debug_info;

/* NULL unless the file is the one that ran: it has that build id, or if `build_id` is "", it has
 * none either and has not changed since the wall-clock time `unchanged_since_ns`. */
struct debug_info *debug_info_open(const char *path, const char *build_id,
                                   int64_t unchanged_since_ns);
void debug_info_close(struct debug_info *info);

/* Appends the frames of the call that returns to `offset`, innermost first, each as its function,
 * file and line with a NUL after each. Appends nothing if it does not know the function. */
void debug_info_describe(struct debug_info *info, uint64_t offset, struct buffer *out);

#endif
