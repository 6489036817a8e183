/* cl-cxx: OpenCL zones in C++, one of them left by an exception. */
#include <stdexcept>

#include <tandem/opencl.h>

#include "tests/opencl/device.h"

int main()
{
    device_open();
    cl_command_queue queue = device_queue(CL_QUEUE_PROFILING_ENABLE);
    tandem_cl_context *gpu = nullptr;
    REQUIRE(tandem_cl_context_create(queue, "C++", &gpu) == TANDEM_OK);
    TANDEM_CL_ZONE_BEGIN(gpu, outer, "outer");
    try {
        TANDEM_CL_ZONE(gpu, "thrown");
        launch(queue, nullptr, tandem_cl_event(gpu));
        throw std::runtime_error("leave");
    } catch (const std::runtime_error &) {
        TANDEM_CL_ZONE(gpu, "caught");
        launch(queue, nullptr, tandem_cl_event(gpu));
    }
    TANDEM_CL_ZONE_END(outer);
    CHECK(clFinish(queue));
    tandem_cl_context_destroy(gpu);
}
