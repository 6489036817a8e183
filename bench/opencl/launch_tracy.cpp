#include <tracy/Tracy.hpp>
#include <tracy/TracyOpenCL.hpp>

#include "bench/opencl/launch.h"

static TracyCLCtx gpu;

void instrument_begin(const struct launcher *launcher)
{
    gpu = TracyCLContext(launcher->context, launcher->device);
}

void instrument_batch(const struct launcher *launcher, int count)
{
    const size_t one = 1;
    for (int i = 0; i < count; i++) {
        ZoneScopedN("launch");
        TracyCLZone(gpu, "kernel");
        cl_event event;
        clEnqueueNDRangeKernel(launcher->queue, launcher->kernel, 1, nullptr, &one, nullptr, 0,
                               nullptr, &event);
        TracyCLZoneSetEvent(event);
        clReleaseEvent(event);
    }
    clFinish(launcher->queue);
    TracyCLCollect(gpu);
}

void instrument_end(void)
{
    TracyCLDestroy(gpu);
}
