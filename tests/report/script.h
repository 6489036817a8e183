/* Writes one process's trace from made-up times, through the real encoder, so that results can be
 * checked exactly. Times are microseconds since the process began, and may have fractions. */
#ifndef TANDEM_TESTS_REPORT_SCRIPT_H
#define TANDEM_TESTS_REPORT_SCRIPT_H

#include "tests/support/support.h"
#include "tool/json.h"

#define SCRIPT_START_NS INT64_C(1000000000000)
#define US INT64_C(1000)

struct script_setup {
    int rank_plus_one;
    uint32_t first_line; /* of the first site; each new name is on the next line */
    uint32_t api;        /* a tandem_gpu_type; 0 is CUDA */
    const char *device;
};

/* Queues 1 and 2 are on one device, and queue 3 is on another. */
void script_open(struct script_setup setup);
void script_close(const char *path, double end_us);

/* Later records are this thread's; the first is 1. */
void script_thread(uint32_t number);

/* A name's "@function" suffix, if it has one, is its function. */
void script_begin(const char *name, double us);
void script_end(double us);
void script_zone(const char *name, double start_us, double end_us);

/* Gives the innermost open zone a name at run time. */
void script_name(const char *name);

struct script_work {
    const char *name;
    double submit_us, start_us, end_us;
    enum gpu_work work;
    uint32_t queue; /* 0 means 1 */
    uint64_t after; /* the work that it waits for */
    uint64_t bytes;
    bool blocking, pageable;
    double child_us;
};

/* Returns its id. */
uint64_t script_work(struct script_work work);
uint64_t script_kernel(double submit_us, double start_us, double end_us);
void script_wait(double start_us, double end_us);

/* `us` becomes the first field. */
void script_event(enum event_type type, double us, uint64_t second, uint64_t third);
void script_note(enum note_type type, uint64_t first, uint64_t second);
uint64_t script_ticks(double us);

/* What `tandem ARGUMENTS --format json` prints. Freed at the end of the test. */
json_t *tandem_json(const char *arguments);

/* The value at a path such as "devices.0.busy_ns", or NULL. */
json_t *json_at(const json_t *json, const char *path);

/* The first of the rows whose `key` is `text`, or NULL. */
json_t *json_row(const json_t *rows, const char *key, const char *text);

#define assert_number(json, path, expected)             \
    (assert_true(json_is_integer(json_at(json, path))), \
     assert_int_equal(json_integer_value(json_at(json, path)), expected))
#define assert_text(json, path, expected)              \
    (assert_true(json_is_string(json_at(json, path))), \
     assert_string_equal(json_string_value(json_at(json, path)), expected))

#endif
