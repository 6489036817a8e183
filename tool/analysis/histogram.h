/* Counts durations, for percentiles that are within 0.8%. The first few are kept exactly, which
 * is also what keeps millions of rarely seen names small. */
#ifndef TANDEM_TOOL_ANALYSIS_HISTOGRAM_H
#define TANDEM_TOOL_ANALYSIS_HISTOGRAM_H

#include "trace/array.h"

/* Zero-initialised is empty. */
struct histogram {
    /* A bucket's count is split in two, so that a thousand busy histograms fit in the cache. */
    uint8_t *recent;
    uint16_t first_bucket, bucket_count, exact_count;
    uint64_t *values; /* the rest of each bucket's count; without buckets, the durations */
};

/* 64 buckets to each doubling; below 128 ns, one to each nanosecond. */
static inline unsigned histogram_bucket(uint64_t ns)
{
    unsigned shift = 57 - (unsigned)__builtin_clzll(ns | 64);
    return (shift << 6) + (unsigned)(ns >> shift);
}

void histogram_add_slow(struct histogram *histogram, uint64_t ns);

static inline void histogram_add(struct histogram *histogram, uint64_t ns)
{
    unsigned index = histogram_bucket(ns) - histogram->first_bucket;
    if (__builtin_expect(index < histogram->bucket_count && histogram->recent[index] < UINT8_MAX,
                         1))
        histogram->recent[index]++;
    else
        histogram_add_slow(histogram, ns);
}

void histogram_free(struct histogram *histogram);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* The `rank`th shortest duration, counting from 1. */
uint64_t histogram_at_rank(struct histogram *histogram, uint64_t rank);

#endif
