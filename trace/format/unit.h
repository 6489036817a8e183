/* The time unit of a chunk. Some cycle counters advance in steps of tens of ticks; counting in
 * steps saves about five bits an edge. */
#ifndef TANDEM_FORMAT_UNIT_H
#define TANDEM_FORMAT_UNIT_H

#include "trace/format/spool.h"

struct time_unit {
    uint32_t ticks;
    uint64_t origin; /* a time on the grid, at or before the first edge */
    uint64_t reciprocal;
};

/* The whole units in `offset` ticks. */
static inline uint32_t units_in(uint64_t reciprocal, uint32_t offset)
{
    __extension__ typedef unsigned __int128 wide;
    return (uint32_t)((wide)((uint64_t)offset << 1) * reciprocal >> 64);
}

/* The coarsest grid from which no edge of the records is more than `grain` ticks away. It looks
 * no further than the next rebase. `last_ticks` is a time near the edges and not after them.
 * `*step` is tried first, and remembers what was found. */
struct time_unit time_unit_choose(const uint64_t *words, size_t count, uint64_t last_ticks,
                                  uint32_t grain, uint32_t *step);

#endif
