/* Follows the program's calls to the driver, on the threads that make them. The runtime and every
 * library go through the driver, so its calls cover them all, at one callback each. */
#ifndef TANDEM_GPU_CUDA_CALLS_H
#define TANDEM_GPU_CUDA_CALLS_H

#include "gpu/cuda/engine.h"

CUptiResult calls_start(CUpti_SubscriberHandle subscriber);

/* Takes the entry or the exit of a call. */
void calls_observe(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
