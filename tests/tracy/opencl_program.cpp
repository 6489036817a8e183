// Tracy's OpenCL macros on two queues, linked only to Tandem::tracy.
#include <tracy/TracyOpenCL.hpp>

#include "tests/opencl/device.h"

static void step(TracyCLCtx gpu, cl_command_queue queue)
{
    TracyCLZoneS(gpu, "step", 2);
    TracyCLZoneTransient(gpu, copy, std::string("transient").c_str(), true);
    TracyCLNamedZone(gpu, inactive, "inactive", false);
    cl_event events[2];
    for (cl_event &event : events)
        launch(queue, nullptr, &event);
    CHECK(clFinish(queue));
    TracyCLZoneSetEvent(events[0]);
    TracyCLNamedZoneSetEvent(copy, events[1]);
    TracyCLNamedZoneSetEvent(inactive, events[1]);
    for (cl_event event : events)
        CHECK(clReleaseEvent(event));
}

int main()
{
    device_open();
    TracyCLCtx gpu = TracyCLContext(device.context, device.id);
    TracyCLContextName(gpu, "device?", 6);
    for (int queues = 0; queues < 2; queues++) {
        cl_command_queue queue = device_queue(CL_QUEUE_PROFILING_ENABLE);
        for (int i = 0; i < 10; i++)
            step(gpu, queue);
        CHECK(clReleaseCommandQueue(queue));
    }
    TracyCLCollect(gpu);
    TracyCLDestroy(gpu);
}
