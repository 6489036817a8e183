/* What the tests share: a scratch folder, running commands, and whole traces in memory. */
#ifndef TANDEM_TESTS_SUPPORT_H
#define TANDEM_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "trace/query.h"

/* A test that runs in a new, empty current folder, with the command and the test programs on
 * PATH and spools in ./spool. What run() and load() return is freed after it. */
#define SCRATCH_TEST(function) \
    cmocka_unit_test_setup_teardown(function, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Ends a test that cannot run under qemu-user, and says why. */
#define skip_if_emulated(reason) \
    (EMULATED ? (print_message("skipped under the emulator: %s\n", reason), skip()) : (void)0)

/* Has `release(memory)` called at the end of the test. Returns `memory`. */
void *keep(void *memory, void (*release)(void *));

struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *err;
};

/* Runs a shell command line. */
__attribute__((format(printf, 1, 2))) struct outcome run(const char *format, ...);

/* The same, and fails the test, showing stderr, unless the status is 0. */
__attribute__((format(printf, 1, 2))) struct outcome run_ok(const char *format, ...);

#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);

struct zone {
    const struct trace_track *track;
    const char *name;
    const struct trace_site *site;
    int64_t start_ns, end_ns, self_ns;
    uint32_t depth, row;
    bool unfinished;
    struct trace_span span; /* zero on a thread */
    struct bytes attributes;
};

struct loaded {
    struct trace *trace;
    ARRAY(struct zone) zones; /* by track, then start, then depth */
};

/* Reads every zone of a trace. Fails the test if it does not open. */
struct loaded *load(const char *path);

/* Of the finished zones. A NULL name matches any. */
size_t count_zones(const struct loaded *loaded, enum trace_track_kind kind, const char *name);

/* The first zone of that name, finished or not. Fails the test if there is none. */
const struct zone *find_zone(const struct loaded *loaded, const char *name);

/* The sum of the counts of the problems whose text contains `part`; "" matches all. */
uint64_t count_problems(const struct loaded *loaded, const char *part);

/* A track's zones as text, such as "a(b c(d)) e(f?)", with ? after an unfinished one. */
const char *zone_tree(const struct loaded *loaded, const struct trace_track *track);

/* A seeded generator, so that a failure repeats. */
static inline uint64_t random_next(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state ^ *state >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 16;
}

#endif
