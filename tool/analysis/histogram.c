#include "tool/analysis/histogram.h"

enum {
    EXACT_MAX = 256,
    WIDENING = 16
};

static uint64_t count_at(const struct histogram *histogram, unsigned index)
{
    return histogram->values[index] + histogram->recent[index];
}

void histogram_free(struct histogram *histogram)
{
    FREE_ALL(histogram->recent, histogram->values);
}

static void count_bucket(struct histogram *histogram, unsigned bucket, uint64_t count)
{
    unsigned first = histogram->first_bucket, end = first + histogram->bucket_count;
    if (bucket < first || bucket >= end) {
        unsigned low = bucket / WIDENING * WIDENING;
        unsigned new_first = first == end ? low : MIN(first, low);
        unsigned new_end = first == end ? low + WIDENING : MAX(end, low + WIDENING);
        uint64_t *values = allocate(new_end - new_first, sizeof *values);
        for (unsigned i = first; i < end; i++)
            values[i - new_first] = count_at(histogram, i - first);
        histogram_free(histogram);
        *histogram = (struct histogram){allocate(new_end - new_first, 1), (uint16_t)new_first,
                                        (uint16_t)(new_end - new_first), 0, values};
    }
    unsigned index = bucket - histogram->first_bucket;
    histogram->values[index] = count_at(histogram, index) + count;
    histogram->recent[index] = 0;
}

static void use_buckets(struct histogram *histogram)
{
    if (histogram->bucket_count)
        return;
    struct histogram buckets = {0};
    for (size_t i = 0; i < histogram->exact_count; i++)
        count_bucket(&buckets, histogram_bucket(histogram->values[i]), 1);
    histogram_free(histogram);
    *histogram = buckets;
}

void histogram_add_slow(struct histogram *histogram, uint64_t ns)
{
    size_t count = histogram->exact_count;
    if (histogram->bucket_count || count == EXACT_MAX) {
        use_buckets(histogram);
        count_bucket(histogram, histogram_bucket(ns), 1);
        return;
    }
    if (!(count & (count - 1)))
        histogram->values = heap_resize(histogram->values, 0, MAX(2 * count, 1) * sizeof ns);
    histogram->values[histogram->exact_count++] = ns;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (size_t i = 0; i < from->exact_count; i++)
        histogram_add(into, from->values[i]);
    if (from->bucket_count)
        use_buckets(into);
    for (unsigned i = 0; i < from->bucket_count; i++)
        if (count_at(from, i))
            count_bucket(into, from->first_bucket + i, count_at(from, i));
}

static int compare_durations(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t histogram_at_rank(struct histogram *histogram, uint64_t rank)
{
    if (histogram->exact_count) {
        size_t sorted = 1;
        while (sorted < histogram->exact_count &&
               histogram->values[sorted - 1] <= histogram->values[sorted])
            sorted++;
        if (sorted < histogram->exact_count)
            qsort(histogram->values, histogram->exact_count, sizeof rank, compare_durations);
        return histogram->values[MIN(MAX(rank, 1), histogram->exact_count) - 1];
    }
    for (unsigned i = 0; i < histogram->bucket_count; i++) {
        if (rank > count_at(histogram, i)) {
            rank -= count_at(histogram, i);
            continue;
        }
        unsigned bucket = histogram->first_bucket + i, shift = MAX(bucket >> 6, 1) - 1;
        return ((uint64_t)(bucket - (shift << 6)) << shift) + ((UINT64_C(1) << shift) >> 1);
    }
    return 0;
}
