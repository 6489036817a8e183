/* Names for the addresses in call stacks: those stored in the trace, or else found with libdw in
 * files that are provably the ones that ran. */
#ifndef TANDEM_TOOL_ANALYSIS_SYMBOLS_H
#define TANDEM_TOOL_ANALYSIS_SYMBOLS_H

#include "trace/trace.h"

struct symbols;

/* Changes the environment, so call it before starting threads. */
struct symbols *symbols_create(struct trace *trace);
void symbols_destroy(struct symbols *symbols);

/* The texts last until the symbols are destroyed, and are "" where unknown. */
struct stack_frame {
    const char *function, *file;
    uint32_t line;
    bool inlined;       /* into the next frame */
    const char *module; /* its path */
    uint64_t address;
    uint64_t offset; /* in the module's own addresses; the address if there is no module */
};
typedef ARRAY(struct stack_frame) stack_frames;

/* Replaces `frames` by those of an ATTRIBUTE_CALLSTACK, innermost first. `ns` is a time after the
 * stack was taken and while its code was still loaded: an event's time, a CPU zone's end, a GPU
 * zone's submit. Thread-safe. */
void symbols_resolve(struct symbols *symbols, const struct trace_process *process,
                     struct bytes addresses, int64_t ns, stack_frames *frames);

/* "function (file:line)", "function (module)" or "module+0x1a2b". The caller frees it. */
char *stack_frame_text(const struct stack_frame *frame);

/* Resolves every call stack and appends the result to the trace's file at `path`, so that it reads
 * the same anywhere. Returns 0 or an errno value. */
int symbols_store(struct trace *trace, const char *path);

#endif
