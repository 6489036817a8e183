/* Writes a seeded random trace through the real encoder and writer, and says what is in it. Its
 * times are made up, so they can be compared exactly. */
#ifndef TANDEM_TESTS_TRACE_SYNTHETIC_H
#define TANDEM_TESTS_TRACE_SYNTHETIC_H

#include "tests/support/support.h"
#include "trace/format/encoder.h"

struct recipe {
    uint64_t seed;
    unsigned threads;
    unsigned edges;      /* for each thread */
    unsigned step_ticks; /* the counter advances by multiples of this */
    unsigned ticks_per_ns;
};

struct expected_zone {
    int64_t start_ns, end_ns, self_ns;
    uint32_t thread, site, depth;
    uint32_t name; /* 0, or the number in its run-time name */
    bool unfinished;
};

/* By thread, then in the order begun. Freed at the end of the test. */
struct expected {
    ARRAY(struct expected_zone) zones;
};

const struct expected *synthetic_write(const char *path, struct recipe recipe);

/* What the reader should call it. Valid until the next call. */
const char *synthetic_name(const struct expected_zone *zone);

/* For tests that make up a stream of their own. */
typedef ARRAY(uint64_t) synthetic_words;
void synthetic_add_record(synthetic_words *words, struct record record);

/* The stream starts at page 1. free(spool.header) frees it. */
struct spool synthetic_spool(const synthetic_words *words);

#endif
