/* Tracy numbers the distinct texts that it is given in 24 bits. This counts them, nearly enough,
 * and leaves room for those of sites, threads and symbols. */
#ifndef TANDEM_TOOL_TRACY_TEXTS_H
#define TANDEM_TOOL_TRACY_TEXTS_H

#include "trace/array.h"

/* Zero-initialised is none. The owner frees `seen`. */
struct text_tally {
    uint8_t *seen;
    uint32_t count;
};

/* Counts a text, by its hash. False for every text once about 15 million have been distinct. */
bool texts_admit(struct text_tally *tally, uint64_t hash);

#endif
