/* Zones timed by pairs of events, for when CUPTI is not to be had. These calls take the lock. */
#ifndef TANDEM_GPU_CUDA_TIMER_H
#define TANDEM_GPU_CUDA_TIMER_H

#include "gpu/cuda/zone.h"

/* A timer for each CUDA context that has had a zone. Zero-initialised is empty. */
struct timers {
    struct timer *_Atomic newest;
};

/* The context's timer, calibrated at first use. NULL if the driver refuses. */
struct timer *timers_prepare(struct timers *timers, CUcontext cuda);

void timers_calibrate(struct timers *timers);

/* Each timer is freed once its zones are complete. */
void timers_retire(struct timers *timers);

cuda_zone *timers_zone_begin(struct timers *timers, tandem_site *site, CUcontext cuda,
                             CUstream stream);
void timers_zone_end(cuda_zone *zone);

#endif
