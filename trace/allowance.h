/* What opening a trace may cost. LZ4 packs 256 to 1 and a number can name any id, so a small file
 * could otherwise ask for any amount of memory. docs/limits.md states the rule.
 *
 * A recording is never refused. What a program can repeat at almost no cost to the file has an
 * account of its own, and beyond that it is left out and counted. */
#ifndef TANDEM_TRACE_ALLOWANCE_H
#define TANDEM_TRACE_ALLOWANCE_H

#include <stdint.h>

enum {
    ALLOWANCE_FREE_MB = 64,
    ALLOWANCE_PER_BYTE = 256, /* of the files */
    NOTE_BYTES =
        128 /* what a note with texts takes to keep. Those are at most 256 times the file */
};

enum spare_account {
    SPARE_NOTES, /* application info, plot styles and copies of names */
    SPARE_ZONES, /* unfinished zones of threads, and fibers' runs */
    SPARE_SPANS, /* other unfinished zones */
    SPARE_ACCOUNTS
};

/* In bytes. Zero-initialised is that of a trace with no files. */
struct allowance {
    uint64_t file_bytes, taken, spared[SPARE_ACCOUNTS];
    bool exceeded;
};

static inline uint64_t allowance_size(const struct allowance *allowance)
{
    return ((uint64_t)ALLOWANCE_FREE_MB << 20) + ALLOWANCE_PER_BYTE * allowance->file_bytes;
}

/* For what is about to be kept, or has just been. Once this is false, the trace will be refused. */
static inline bool allowance_take(struct allowance *allowance, uint64_t bytes)
{
    allowance->taken += bytes;
    allowance->exceeded |= allowance->taken > allowance_size(allowance);
    return !allowance->exceeded;
}

/* For what can be left out. Each account has half of the allowance's size. */
static inline bool allowance_spare(struct allowance *allowance, enum spare_account account,
                                   uint64_t bytes)
{
    bool fits = allowance->spared[account] + bytes <= allowance_size(allowance) / 2;
    allowance->spared[account] += fits ? bytes : 0;
    return fits;
}

#endif
