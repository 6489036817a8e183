/* Reads the recorder's counter beside the OS clock. The recorder does this as the run goes, and
 * crash recovery does it once more, so that the last events lie between two readings. */
#ifndef TANDEM_FORMAT_CLOCK_H
#define TANDEM_FORMAT_CLOCK_H

#include <time.h>

#include <tandem/tandem.h>

#include "trace/format/note.h"

#define NS_PER_S INT64_C(1000000000)
#define NS_PER_MS INT64_C(1000000)

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t counter_read(enum counter_kind kind)
{
    return kind == COUNTER_CYCLES ? tandem_v1_counter() : clock_read_ns(CLOCK_MONOTONIC_RAW);
}

/* Keeps the next reading behind earlier instructions. Without it, a thread that takes something
 * over from another may read a time at which the other still had it. */
static inline void counter_barrier(void)
{
#ifdef __x86_64__
    __asm__ __volatile__("lfence" ::: "memory");
#else
    __asm__ __volatile__("isb" ::: "memory");
#endif
}

static inline uint64_t counter_read_ordered(enum counter_kind kind)
{
    counter_barrier();
    return counter_read(kind);
}

/* The fields of a NOTE_CLOCK. */
struct clock_pair {
    uint64_t fields[CLOCK_FIELDS];
};

/* The narrowest of a few tries. */
static inline struct clock_pair clock_pair_read(enum counter_kind kind)
{
    struct clock_pair best = {{[CLOCK_WIDTH_TICKS] = UINT64_MAX}};
    for (int i = 0; i < 5; i++) {
        uint64_t before = counter_read_ordered(kind), ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        uint64_t width = counter_read_ordered(kind) - before;
        if (width < best.fields[CLOCK_WIDTH_TICKS])
            best = (struct clock_pair){{before, width, ns}};
    }
    return best;
}

static inline void clock_pair_append(struct buffer *head, const struct clock_pair *pair)
{
    note_append(head, NOTE_CLOCK, pair->fields, CLOCK_FIELDS, bytes_of(NULL, 0));
}

/* Whole ticks per nanosecond, erring low. */
static inline uint32_t clock_grain(const struct clock_pair *first, const struct clock_pair *last)
{
    uint64_t from = first->fields[CLOCK_BEFORE_TICKS] + first->fields[CLOCK_WIDTH_TICKS];
    uint64_t to = last->fields[CLOCK_BEFORE_TICKS];
    uint64_t ns = last->fields[CLOCK_RAW_NS] - first->fields[CLOCK_RAW_NS];
    return to > from && ns ? (uint32_t)MIN((to - from) / ns, 16) : 1;
}

#endif
