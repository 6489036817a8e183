/* scale-opencl SHAPE N: N queues of an unmodified program, with launches on each in turn. */
#include "tests/opencl/device.h"

int main(int argc, char **argv)
{
    size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    cl_command_queue *queues = calloc(count, sizeof(cl_command_queue));
    if (!queues)
        return 1;
    device_open();
    for (size_t i = 0; i < count; i++)
        REQUIRE((queues[i] =
                     clCreateCommandQueueWithProperties(device.context, device.id, NULL, NULL)));
    for (size_t i = 0; i < 20 * count; i++) {
        launch(queues[i % count], NULL, NULL);
        CHECK(clFinish(queues[i % count]));
    }
    free(queues);
    return 0;
}
