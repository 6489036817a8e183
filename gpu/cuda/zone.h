/* A user's zone, from its begin until its times are known. Calls need the engine's lock. */
#ifndef TANDEM_GPU_CUDA_ZONE_H
#define TANDEM_GPU_CUDA_ZONE_H

#include "gpu/cuda/engine.h"

#define ZONE_CAPTURED "a CUDA zone was not timed: its stream was being captured into a graph"
#define ZONE_BAD_STREAM "a CUDA zone was not timed: the driver refused its stream"

struct tandem_cuda_open_zone {
    struct gpu_launch launch;
    struct gpu_result result; /* with no start or failure, it spans what is inside it */
    struct gpu_cover inside;
    struct tandem_cuda_open_zone *outer;
    struct tandem_cuda_open_zone **open, *older; /* its stream's open zones, newest first */
    /* One while it is open, and one for each launch, event and inner zone that it waits for. */
    size_t holds;

    /* With event pairs. */
    struct queue *queue;
    CUstream stream;
};
typedef struct tandem_cuda_open_zone cuda_zone;

/* The legacy stream counts as captured while a stream that it would wait for is. Needs the lock
 * not to be held. */
static inline bool stream_is_captured(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver.cuStreamIsCapturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Writes the submit record and adds the zone to `open`. NULL if it is not being recorded. */
cuda_zone *zone_open(cuda_zone **open, tandem_site *site, uint32_t track);

/* Takes the zone off its stream's list. The hold for being open is still to be released. */
void zone_close(cuda_zone *zone);

/* The innermost of the open zones that a recorder's stream began, or NULL. */
cuda_zone *zone_of_thread(cuda_zone *open, uint32_t thread);

void zone_include(cuda_zone *zone, const struct gpu_result *work);

/* The last release completes and frees it. NULL is ignored. */
void zone_release(cuda_zone *zone);

#endif
