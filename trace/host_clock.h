/* Maps the recorder's counter onto nanoseconds: an increasing line of as few pieces as the
 * recorded readings allow. That is one piece, unless the machine slept or was migrated. */
#ifndef TANDEM_TRACE_HOST_CLOCK_H
#define TANDEM_TRACE_HOST_CLOCK_H

#include "trace/array.h"

/* How far a host time may be from the OS clock's. */
#define HOST_CLOCK_ERROR_NS 100

struct clock_reading {
    uint64_t ticks, width_ticks; /* the middle of the bracket, and its width */
    int64_t ns;
};

struct clock_piece {
    uint64_t from_ticks, end_ticks; /* end_ticks belongs to the next piece, if there is one */
    uint64_t ns;                    /* at from_ticks, modulo 2^64 */
    uint64_t rate;                  /* nanoseconds per tick, times 2^48 */
};

struct host_clock {
    ARRAY(struct clock_reading) readings;
    ARRAY(struct clock_piece) pieces;
};

/* Fits the pieces, with `shift_ns` added, and frees the readings. Returns false if there were too
 * few to tell the rate; a tick then counts as a nanosecond. */
bool host_clock_fit(struct host_clock *clock, bool ticks_are_ns, int64_t shift_ns);

const struct clock_piece *host_clock_piece(const struct host_clock *clock, uint64_t ticks);

static inline int64_t clock_piece_length_ns(const struct clock_piece *piece, uint64_t ticks)
{
    __extension__ typedef unsigned __int128 wide;
    return (int64_t)((wide)ticks * piece->rate >> 48);
}

static inline int64_t clock_piece_ns(const struct clock_piece *piece, uint64_t ticks)
{
    /* The mask keeps differences of times from overflowing, whatever a file holds. */
    uint64_t ns = piece->ns + (uint64_t)clock_piece_length_ns(piece, ticks - piece->from_ticks);
    return (int64_t)(ns << 3) >> 3;
}

#endif
