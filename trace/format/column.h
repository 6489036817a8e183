/* Columns of 32-bit numbers, stored as bit planes.
 *
 * LZ4 has no entropy coder, so a byte that holds three noisy bits costs a whole byte, and is slow
 * to match besides. Planes leave out the bits that are constant within a group, and turn the high
 * bits of a rare large value into runs of zeros that LZ4 does remove. */
#ifndef TANDEM_FORMAT_COLUMN_H
#define TANDEM_FORMAT_COLUMN_H

#include "trace/format/bytes.h"

#define COLUMN_GROUP ((size_t)128)

/* The most that `count` values take. */
#define COLUMN_BOUND(count) ((count) * 5 + COLUMN_GROUP * 5)

/* In both calls `values` has room for `count` rounded up to a whole group, and the values past
 * `count` are overwritten. */
uint8_t *put_column(uint8_t *out, uint32_t *values, size_t count);
void get_column(struct reader *in, uint32_t *values, size_t count);

#endif
