/* A shared object with its own copy of NVTX, and so its own initialisation. */
#include <nvtx3/nvToolsExt.h>

__attribute__((visibility("default"))) void run_plugin(void)
{
    if (nvtxRangePushA("plugin") == 1)
        nvtxRangePop();
}
