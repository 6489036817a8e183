/* Watches, through /proc, how each thread of the recorded program and of its children is
 * scheduled. It needs no privilege, and nothing of the program. */
#ifndef TANDEM_TOOL_CLI_SAMPLER_H
#define TANDEM_TOOL_CLI_SAMPLER_H

#include <stdint.h>
#include <sys/types.h>

struct sampler;

/* Starts a part of its own in the folder `parts`. `root` was started at `start_ns`, on
 * CLOCK_MONOTONIC_RAW. */
struct sampler *sampler_create(const char *parts, pid_t root, uint64_t start_ns);

/* Takes a sample of every thread, and returns how long to wait before the next. */
int64_t sampler_sample(struct sampler *sampler);

/* Completes the part. Returns 0 or the errno value of the first write that failed. */
int sampler_finish(struct sampler *sampler);

#endif
