/* Tracing through CUPTI: attaching, flushing, and its clock. */
#ifndef TANDEM_GPU_CUDA_TRACING_H
#define TANDEM_GPU_CUDA_TRACING_H

#include "gpu/cuda/engine.h"

/* Makes CUPTI the engine's method. Returns NULL, or why not, having left CUPTI as it was. */
const char *tracing_start(void);

/* Takes in the records of finished work. Not for use in a buffer callback, or with the lock. */
void tracing_flush(void);

void tracing_calibrate(void);

/* A stream, by the numbers that CUPTI's records use. */
struct place {
    uint32_t device, stream;
};

/* Asks CUPTI, so the lock must not be held. */
bool place_find(struct place *place, CUcontext cuda, CUstream stream);

/* The context number of its track. Needs the lock. */
uint32_t place_track(struct place place);

/* Names a stream's track, for the NVTX collector. False unless CUPTI is tracing that stream. */
TANDEM_API bool tandem_cuda_name_stream(CUstream stream, const char *name);

#endif
