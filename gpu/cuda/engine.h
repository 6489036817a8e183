/* The CUDA engine's start, and the lock that its parts share.
 *
 *   macros.c    <tandem/cuda.h>              engine.c   start-up, and the injection entry point
 *   zone.c      zones, under either method   clock.c    tracks and their clock samples
 *
 *   with CUPTI: calls.c sees API calls and records.c reads GPU records out of buffers.c.
 *               launches.c joins the two, streams.c follows waits, tracing.c runs it all.
 *   without:    timer.c times zones with pairs of events. */
#ifndef TANDEM_GPU_CUDA_ENGINE_H
#define TANDEM_GPU_CUDA_ENGINE_H

#include <stdatomic.h>

#include "gpu/backend.h"
#include "gpu/cuda/libraries.h"

enum engine_method {
    METHOD_NONE, /* not started, no driver, the recording is over, or a forked child */
    METHOD_CUPTI,
    METHOD_EVENTS
};

extern _Atomic(enum engine_method) engine_method;

/* Initialises the driver and picks a method, once. False, after saying why, with no driver. */
bool engine_start(void);

/* Guards zones, clocks, launches and streams. It is never held during a call to the driver or to
 * CUPTI, which may hold locks of their own while they call us. */
void engine_lock(void);
void engine_unlock(void);

/* Reads the devices' names, once. Not for use while the driver is initialising. */
void engine_learn_devices(void);

/* NULL if unknown. */
const char *engine_device_name(uint32_t device);

static inline void engine_out_of_memory(void)
{
    tandem_recorder_problem(0, "CUDA data was left out: out of memory", 1);
}

#endif
