// Tracy's CUDA macros around five kernels, linked only to Tandem::tracy and the driver.
#include <cuda.h>

#include <tracy/TracyCUDA.hpp>

#include "tests/cuda/kernels.h"

int main()
{
    CUcontext cuda = nullptr;
    CUmodule module = nullptr;
    CUfunction tick = nullptr;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&cuda, 0) || cuCtxSetCurrent(cuda) ||
        cuModuleLoadData(&module, kernels_ptx) || cuModuleGetFunction(&tick, module, "tick"))
        return 1;
    tracy::CUDACtx *gpu = TracyCUDAContext();
    TracyCUDAContextName(gpu, "device", 6);
    TracyCUDAStartProfiling(gpu);
    bool failed = false;
    for (int i = 0; i < 5; i++)
        failed |=
            cuLaunchKernel(tick, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) != CUDA_SUCCESS;
    failed |= cuCtxSynchronize() != CUDA_SUCCESS;
    TracyCUDACollect(gpu);
    TracyCUDAStopProfiling(gpu);
    TracyCUDAContextDestroy(gpu);
    return failed;
}
