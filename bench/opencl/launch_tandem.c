/* With TANDEM_DISABLE this is an unmodified program, for the layer. */
#include <tandem/opencl.h>

#include "bench/opencl/launch.h"

static tandem_cl_context *gpu;

void instrument_begin(const struct launcher *launcher)
{
    tandem_cl_context_create(launcher->queue, "launches", &gpu);
}

void instrument_batch(const struct launcher *launcher, int count)
{
    const size_t one = 1;
    for (int i = 0; i < count; i++) {
        TANDEM_ZONE("launch");
        TANDEM_CL_ZONE(gpu, "kernel");
        clEnqueueNDRangeKernel(launcher->queue, launcher->kernel, 1, NULL, &one, NULL, 0, NULL,
                               tandem_cl_event(gpu));
    }
    clFinish(launcher->queue);
}

void instrument_end(void)
{
    tandem_cl_context_destroy(gpu);
}
