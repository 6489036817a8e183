/* Steps of CPU work and PoCL kernels: `report-steps CPU_PERCENT GPU_PERCENT` of the usual work. */
#include <tandem/tandem.h>

#include "tests/opencl/device.h"

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    long rounds = 5000 * strtol(argv[1], NULL, 10);
    size_t items = 1280 * strtoul(argv[2], NULL, 10), group = 64;
    device_open();
    cl_command_queue queue = device_queue(0);
    for (int step = 0; step < 60; step++) {
        TANDEM_ZONE("step");
        TANDEM_ZONE_BEGIN(prepare, "prepare");
        uint64_t value = 1;
        for (long i = 0; i < rounds; i++) {
            value = value * 0x9e3779b97f4a7c15 + 1;
            __asm__ __volatile__("" : "+r"(value));
        }
        TANDEM_ZONE_END(prepare);
        CHECK(clEnqueueNDRangeKernel(queue, device.count, 1, NULL, &items, &group, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    return 0;
}
