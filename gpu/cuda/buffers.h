/* The bounded set of buffers that CUPTI writes its records to. They are numbered from 1 in the
 * order that they are lent. */
#ifndef TANDEM_GPU_CUDA_BUFFERS_H
#define TANDEM_GPU_CUDA_BUFFERS_H

#include "gpu/cuda/engine.h"

/* Before version 12.9 CUPTI crashes if it is refused a buffer. */
CUptiResult buffers_start(bool may_refuse);

/* The number of the newest buffer. */
uint64_t buffers_lent(void);

/* Every buffer up to this number has come back and been read. */
uint64_t buffers_returned(void);

/* Whether CUPTI holds so many that it should be made to give them back. */
bool buffers_are_scarce(void);

#endif
