/* The launch workload. launch_main.c drives it, and one of the other launch_ files instruments it.
 */
#ifndef TANDEM_BENCH_OPENCL_LAUNCH_H
#define TANDEM_BENCH_OPENCL_LAUNCH_H

#include <CL/cl_icd.h>

#ifdef __cplusplus
extern "C" {
#endif

struct launcher {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue; /* with profiling */
    cl_kernel kernel;
};

void instrument_begin(const struct launcher *launcher);

/* Launches `count` kernels of one item, and waits for them. */
void instrument_batch(const struct launcher *launcher, int count);

void instrument_end(void);

#ifdef __cplusplus
}
#endif

#endif
