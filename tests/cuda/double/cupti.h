/* What the files of CUPTI's double share. */
#ifndef TANDEM_TESTS_CUDA_DOUBLE_CUPTI_H
#define TANDEM_TESTS_CUDA_DOUBLE_CUPTI_H

#include "tests/cuda/double/double.h"

extern struct options {
    int64_t version, drift, step, step_at, shuffle, buffer, stall, zero, orphan, fatal, skew;
    uint64_t start_ns;
} options;

/* After a fatal error CUPTI has shut down. die() brings that about at the next callback. */
extern _Atomic bool dead;
void die(void);

/* A time on CUPTI's clock. */
uint64_t cupti_time(uint64_t raw_ns);

void activity_add(const struct command *command);

/* The size of a record in the version being imitated, or 0 for a kind that it lacks. */
size_t record_size(CUpti_ActivityKind kind);

/* Writes one with its true times. */
void record_write(void *record, const struct command *command);

/* Shuffles the records if asked to, and converts their times. Work that ends after `until_ns` gets
 * zeros. */
void records_finish(uint8_t *buffer, size_t size, uint64_t until_ns);

#endif
