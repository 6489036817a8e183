/* The time unit of a chunk. Some cycle counters advance in steps of tens of ticks; counting in
 * steps saves about five bits an edge. */
#ifndef TANDEM_FORMAT_UNIT_H
#define TANDEM_FORMAT_UNIT_H

#include "trace/format/spool.h"

struct time_unit {
    uint32_t ticks;
    uint64_t origin;        /* a time on the grid, at or before the first edge */
    uint64_t reciprocal;    /* 2^63 / ticks, rounded up */
    uint64_t fraction_most; /* an edge further past a grid point than this is off the grid */
};

struct unit_count {
    uint32_t whole;
    uint64_t fraction; /* of a unit, times 2^64 */
};

/* The units from the origin to the edge `word`. One before the origin gives a count of 2^31 ticks
 * or more. */
static inline struct unit_count units_to(const struct time_unit *unit, uint64_t word)
{
    __extension__ typedef unsigned __int128 wide;
    uint64_t offset = (uint32_t)(word >> 32) - (uint32_t)unit->origin;
    wide product = (wide)(2 * offset) * unit->reciprocal;
    return (struct unit_count){(uint32_t)(product >> 64), (uint64_t)product};
}

/* The coarsest grid that the first edges of the records lie on, to within `grain` ticks. It looks
 * no further than the next rebase. `last_ticks` is a time near the edges and not after them.
 * `*step` is tried first, and remembers what was found. */
struct time_unit time_unit_choose(const uint64_t *words, size_t count, uint64_t last_ticks,
                                  uint32_t grain, uint32_t *step);

#endif
