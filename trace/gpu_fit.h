/* Places a device's timestamps on the host's clock, with an error bound. One fit serves every
 * API. docs/gpu.md explains the method and the assumptions behind the bound.
 *
 * Use: create it from the samples, add every command, solve, then place. */
#ifndef TANDEM_TRACE_GPU_FIT_H
#define TANDEM_TRACE_GPU_FIT_H

#include "trace/trace.h"

#define TIME_UNKNOWN INT64_MIN

struct gpu_clock_kind {
    double period_ns;
    unsigned valid_bits;
    bool premapped;
};

struct gpu_sample {
    int64_t after_ns, before_ns; /* equal if one-sided */
    uint64_t ticks;
    uint32_t flags; /* enum sample_flags */
};

struct gpu_command {
    uint64_t start, length, queued, child; /* device ticks; `queued` is 0 if unknown */
    int64_t submit_ns, submit_end_ns;      /* either may be TIME_UNKNOWN */
    int64_t seen_ns;
};

struct gpu_placement {
    int64_t start_ns, end_ns, self_ns, error_ns;
};

struct gpu_fit;

/* Sorts `samples`, and does not keep them. */
struct gpu_fit *gpu_fit_create(struct gpu_clock_kind kind, struct gpu_sample *samples,
                               size_t count);
void gpu_fit_add(struct gpu_fit *fit, const struct gpu_command *command);
struct trace_gpu_clock gpu_fit_solve(struct gpu_fit *fit);

/* False if the command's stamps cannot be true. Thread-safe. */
bool gpu_fit_place(const struct gpu_fit *fit, const struct gpu_command *command,
                   struct gpu_placement *placement);

void gpu_fit_destroy(struct gpu_fit *fit);

#endif
