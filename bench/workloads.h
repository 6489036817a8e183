/* The CPU workloads, written once for every profiler. The including file defines ZONE(name), which
 * times the rest of its block, and ZONE_AT(index), which does so for one of SITES sites. */
#ifndef TANDEM_BENCH_WORKLOADS_H
#define TANDEM_BENCH_WORKLOADS_H

#include <stdint.h>

#include "bench/workload.h"

static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

/* About 100 ns of arithmetic on average, of random length. */
static inline void leaf_work(uint64_t *state)
{
    uint64_t value = next_random(state);
    for (uint64_t steps = 40 + (value >> 57); steps; steps--) {
        value = value * 0x9e3779b97f4a7c15 + 1;
        __asm__ __volatile__("" : "+r"(value));
    }
}

/* Ten zones from four sites, three deep. */
__attribute__((always_inline)) static inline void ten_zones(uint64_t *state)
{
    ZONE("outer");
    for (int i = 0; i < 3; i++) {
        ZONE("middle");
        {
            ZONE("first leaf");
            if (state)
                leaf_work(state);
        }
        {
            ZONE("second leaf");
            if (state)
                leaf_work(state);
        }
    }
}

/* A random tree: no, one or two children, a little under one on average. */
static void random_tree(uint64_t *state, uint64_t *left, int depth)
{
    uint64_t bits = next_random(state);
    ZONE_AT((bits >> 32) * SITES >> 32);
    --*left;
    for (uint64_t children = (bits & 0xffff) * 29 / 10 >> 16; children && *left && depth < 24;
         children--)
        random_tree(state, left, depth + 1);
}

/* NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this file once */
void workload_run(enum workload workload, uint64_t zones)
{
    uint64_t state = 0x2545f4914f6cdd1d;
    if (workload == WORKLOAD_EMPTY)
        for (uint64_t i = 0; i < zones / 10; i++)
            ten_zones(0);
    if (workload == WORKLOAD_WORK)
        for (uint64_t i = 0; i < zones / 10; i++)
            ten_zones(&state);
    while (workload == WORKLOAD_IRREGULAR && zones)
        random_tree(&state, &zones, 1);
}

#endif
