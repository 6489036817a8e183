/* The notes that belong to no process, which `tandem record` writes: what it saw of each thread's
 * scheduling, and the symbols of call stacks. */
#ifndef TANDEM_TRACE_SHARED_NOTES_H
#define TANDEM_TRACE_SHARED_NOTES_H

#include "trace/trace.h"

/* The stored frames of the code at `offset` in the module that `key` names, in the form of a
 * NOTE_SYMBOL's blob after its key. The data is NULL if there are none. */
struct bytes trace_stored_symbol(const struct trace *trace, const char *key, uint64_t offset);

/* Visits every call stack of the process, some more than once, in no particular order. */
void trace_scan_callstacks(struct trace *trace, const struct trace_process *process,
                           void (*visit)(void *context, struct bytes addresses), void *context);

#endif
