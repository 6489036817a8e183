#include "trace/host_clock.h"

#include <math.h>

#define RATE_ONE (UINT64_C(1) << 48)
#define RATE_MAX 32768.0

static int compare_widths(const void *a, const void *b)
{
    return COMPARE(((const struct clock_reading *)a)->width_ticks,
                   ((const struct clock_reading *)b)->width_ticks);
}

static int compare_ticks(const void *a, const void *b)
{
    return COMPARE(((const struct clock_reading *)a)->ticks,
                   ((const struct clock_reading *)b)->ticks);
}

/* Sorts the readings, and drops those that were interrupted or run backwards. */
static void clean(struct host_clock *clock)
{
    struct clock_reading *readings = clock->readings.items;
    ARRAY_SORT(clock->readings, compare_widths);
    uint64_t typical = clock->readings.count ? readings[clock->readings.count / 2].width_ticks : 0;
    while (clock->readings.count > 2 &&
           readings[clock->readings.count - 1].width_ticks / 4 > typical + 1)
        clock->readings.count--;
    ARRAY_SORT(clock->readings, compare_ticks);
    size_t kept = 0;
    for (size_t i = 0; i < clock->readings.count; i++)
        if (!kept || (readings[i].ticks > readings[kept - 1].ticks &&
                      readings[i].ns > readings[kept - 1].ns))
            readings[kept++] = readings[i];
    clock->readings.count = kept;
}

static double ns_between(const struct clock_reading *from, const struct clock_reading *to)
{
    return (double)((uint64_t)to->ns - (uint64_t)from->ns);
}

static double rate_between(const struct clock_reading *from, const struct clock_reading *to)
{
    return fmin(ns_between(from, to) / (double)(to->ticks - from->ticks), RATE_MAX);
}

/* Whether the line between two readings passes near all those in between. */
static bool is_straight(const struct clock_reading *from, const struct clock_reading *to)
{
    double rate = rate_between(from, to);
    for (const struct clock_reading *at = from + 1; at < to; at++)
        if (fabs((double)(at->ticks - from->ticks) * rate - ns_between(from, at)) >
            HOST_CLOCK_ERROR_NS / 2.0 + rate)
            return false;
    return true;
}

/* The last reading that a straight piece from `from` reaches, by doubling and then halving. */
static size_t piece_end(const struct host_clock *clock, size_t from)
{
    const struct clock_reading *readings = clock->readings.items;
    size_t good = from + 1, bad = clock->readings.count;
    bool doubling = true;
    while (good + 1 < bad) {
        size_t trial = doubling ? MIN(2 * good - from, bad - 1) : (good + bad) / 2;
        if (is_straight(&readings[from], &readings[trial])) {
            good = trial;
        } else {
            bad = trial;
            doubling = false;
        }
    }
    return good;
}

bool host_clock_fit(struct host_clock *clock, bool ticks_are_ns, int64_t shift_ns)
{
    clean(clock);
    const struct clock_reading *readings = clock->readings.items;
    size_t count = clock->readings.count;
    for (size_t from = 0, to; !ticks_are_ns && from + 1 < count; from = to) {
        to = from || !is_straight(readings, &readings[count - 1]) ? piece_end(clock, from)
                                                                  : count - 1;
        /* Rounded down, so that a piece never ends after the next begins. */
        double rate = rate_between(&readings[from], &readings[to]) * (double)RATE_ONE;
        *ARRAY_ADD(clock->pieces) =
            (struct clock_piece){readings[from].ticks, readings[to].ticks,
                                 (uint64_t)readings[from].ns + (uint64_t)shift_ns, (uint64_t)rate};
    }
    if (!clock->pieces.count)
        *ARRAY_ADD(clock->pieces) = (struct clock_piece){
            .from_ticks = count && !ticks_are_ns ? readings[0].ticks : 0,
            .ns = (count && !ticks_are_ns ? (uint64_t)readings[0].ns : 0) + (uint64_t)shift_ns,
            .rate = RATE_ONE};

    struct clock_piece *first = clock->pieces.items;
    first->ns -= (uint64_t)clock_piece_length_ns(first, first->from_ticks);
    first->from_ticks = 0;
    clock->pieces.items[clock->pieces.count - 1].end_ticks = UINT64_MAX;
    free(clock->readings.items);
    clock->readings.items = NULL;
    return ticks_are_ns || count > 1;
}

const struct clock_piece *host_clock_piece(const struct host_clock *clock, uint64_t ticks)
{
    size_t low = 0, high = clock->pieces.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ticks < clock->pieces.items[middle].end_ticks)
            high = middle;
        else
            low = middle + 1;
    }
    return &clock->pieces.items[low];
}
