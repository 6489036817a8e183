/* Reads CUPTI's records of kernels, copies and fills, and hands them to launches.c. */
#ifndef TANDEM_GPU_CUDA_RECORDS_H
#define TANDEM_GPU_CUDA_RECORDS_H

#include <stddef.h>
#include <stdint.h>

/* Takes the engine's lock. */
void records_read(uint8_t *buffer, size_t size);

#endif
