/* Clears a buffer on each CUDA device. */
#include <cuda.h>

#include "tool/doctor/probe.h"

static bool use_device(CUdevice device)
{
    CUcontext context;
    CUdeviceptr buffer;
    if (!CALL(cuDevicePrimaryCtxRetain, &context, device) || !CALL(cuCtxSetCurrent, context) ||
        !CALL(cuMemAlloc, &buffer, PROBE_BYTES))
        return false;
    bool worked = true;
    for (int i = 0; worked && i < PROBE_COMMANDS; i++)
        worked =
            CALL(cuMemsetD8Async, buffer, 0, PROBE_BYTES, NULL) && CALL(cuStreamSynchronize, NULL);
    return CALL(cuMemFree, buffer) && worked;
}

enum probe_result probe_cuda(void)
{
    int count = 0;
    if (!probe_load("libcuda.so.1") || !CALL(cuInit, 0) || !CALL(cuDeviceGetCount, &count) ||
        !count)
        return PROBE_ABSENT;
    bool worked = true;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUdevice device;
        worked &= CALL(cuDeviceGet, &device, ordinal) && use_device(device);
    }
    return worked ? PROBE_DONE : PROBE_FAILED;
}
