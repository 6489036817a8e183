/* What opening a trace may cost. LZ4 packs 256 to 1 and a number can name any id, so a small file
 * could otherwise ask for any amount of memory. docs/limits.md states the rule. */
#ifndef TANDEM_TRACE_ALLOWANCE_H
#define TANDEM_TRACE_ALLOWANCE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    ALLOWANCE_FREE_MB = 64,
    ALLOWANCE_PER_BYTE = 256, /* of the files */
    NOTE_BYTES = 128          /* what keeping a note takes, besides its blob */
};

/* In bytes. Zero-initialised is that of a trace with no files. */
struct allowance {
    uint64_t file_bytes, taken;
    bool exceeded;
};

/* For what is about to be kept, or has just been. Once this is false, the trace will be refused. */
static inline bool allowance_take(struct allowance *allowance, uint64_t bytes)
{
    allowance->taken += bytes;
    allowance->exceeded |= allowance->taken > ((uint64_t)ALLOWANCE_FREE_MB << 20) +
                                                  ALLOWANCE_PER_BYTE * allowance->file_bytes;
    return !allowance->exceeded;
}

#endif
