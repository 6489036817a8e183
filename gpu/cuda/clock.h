/* A device's clock, and the tracks of the streams that it times. Calls need the engine's lock. */
#ifndef TANDEM_GPU_CUDA_CLOCK_H
#define TANDEM_GPU_CUDA_CLOCK_H

#include "gpu/backend.h"
#include "trace/format/table.h"

struct clock_sample {
    int64_t ns; /* 0: none */
    tandem_gpu_bracket bracket;
};

struct device_clock {
    uint32_t device;
    uint8_t flags;
    const char *method;

    uint32_t id;                       /* of its first track; 0 until there is one */
    struct clock_sample first, latest; /* kept until then */
    struct table tracks;               /* stream id -> context number */
};

/* The context number of a stream's track, which is announced at first use. */
uint32_t device_clock_track(struct device_clock *clock, uint64_t stream);

void device_clock_add_sample(struct device_clock *clock, struct clock_sample sample);

static inline struct clock_sample clock_sample_narrower(struct clock_sample a,
                                                        struct clock_sample b)
{
    bool narrower = a.bracket.after - a.bracket.before < b.bracket.after - b.bracket.before;
    return !b.ns || (a.ns && narrower) ? a : b;
}

#endif
