/* Launches CUDA work inside NVTX ranges, and knows nothing of Tandem. */
#include <nvtx3/nvToolsExtCuda.h>

#include "tests/support/scenario.h"

#define KERNEL ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry tick() { ret; }\n"

static CUfunction tick;
static CUstream stream;

static void launch(void)
{
    REQUIRE(!cuLaunchKernel(tick, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
}

int main(void)
{
    CUcontext context;
    CUmodule module;
    REQUIRE(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    REQUIRE(!cuModuleLoadData(&module, KERNEL) && !cuModuleGetFunction(&tick, module, "tick"));
    REQUIRE(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    nvtxNameCuStreamA(stream, "uploads");
    launch();
    nvtxRangePushA("outer, with a comma");
    for (int step = 0; step < 3; step++) {
        /* Enough zones to put the outer range's end some pieces away. */
        for (int i = 0; i < 10000; i++)
            nvtxRangePushA("idle"), nvtxRangePop();
        launch();
        nvtxRangePushA("inner");
        launch();
        nvtxRangePop();
    }
    nvtxRangePop();
    nvtxRangePushA("never popped");
    launch();
    return cuStreamSynchronize(stream) != CUDA_SUCCESS;
}
