/* Samples a device's clock, without touching any of the program's queues. */
#ifndef TANDEM_GPU_OPENCL_CLOCK_H
#define TANDEM_GPU_OPENCL_CLOCK_H

#include "gpu/opencl/engine.h"

/* Calls on one clock come one at a time. */
struct device_clock {
    cl_device_id device;
    uint32_t id; /* the context that takes the samples: that of the device's first queue */
    uint64_t resolution_ns;
    bool has_timer; /* clGetDeviceAndHostTimer works, and reads the clock that stamps commands */

    /* Otherwise a sample is the QUEUED stamp of a marker, which is readable once it has run. */
    bool can_hold; /* markers take wait lists */
    cl_command_queue probe;
    cl_context probe_context;
    cl_event marker;
    tandem_gpu_bracket bracket;

    /* For queue.c. */
    uint32_t queues;
    tandem_cl_context *known;  /* those of them that the collector has met */
    struct device_clock *next; /* among the clocks that have any such */
    _Atomic bool asked;        /* somebody is waiting for the next sample */
};

/* Finds out how the clock can be read. `context` is one that the device belongs to. */
void clock_open(struct device_clock *clock, cl_device_id device, cl_context context);

/* Takes a sample. If it needs a marker, `wait` gives that a few milliseconds to run. */
void clock_sample(struct device_clock *clock, cl_context context, bool wait);

/* Reports the sample whose marker has run since. */
void clock_poll(struct device_clock *clock);

/* Lets go of everything that keeps `probe_context` alive. */
void clock_drop_probe(struct device_clock *clock);

/* Whether a QUEUED stamp is fine enough to be said to lie within an enqueue call. */
static inline bool clock_is_fine(const struct device_clock *clock)
{
    return clock->resolution_ns <= 100;
}

#endif
