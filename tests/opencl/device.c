#include "tests/opencl/device.h"

#include <string.h>
#include <time.h>

struct device device;

static const char source[] = "kernel void count(global uint *cell) { atomic_inc(cell); }\n"
                             "kernel void twice(global uint *cell) { atomic_add(cell, 2); }\n";

void require(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        exit(1);
    }
}

void *until_exit(void *object)
{
    static void *volatile objects[1024];
    static _Atomic size_t count;
    size_t at = count++;
    REQUIRE(at < sizeof objects / sizeof *objects);
    objects[at] = object;
    return object;
}

static cl_platform_id find_pocl(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strstr(name, "Portable Computing Language"))
            return platforms[i];
    }
    fputs("the tests need PoCL (Debian: pocl-opencl-icd)\n", stderr);
    exit(1);
}

void device_open(void)
{
    static cl_uint zeros[BUFFER_BYTES / sizeof(cl_uint)];
    cl_int error;
    device.platform = find_pocl();
    CHECK(clGetDeviceIDs(device.platform, CL_DEVICE_TYPE_CPU, 1, &device.id, NULL));
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, &error);
    CHECK(error);
    device.program =
        clCreateProgramWithSource(device.context, 1, &(const char *){source}, NULL, &error);
    CHECK(clBuildProgram(device.program, 0, NULL, NULL, NULL, NULL));
    device.buffer =
        clCreateBuffer(device.context, CL_MEM_COPY_HOST_PTR, BUFFER_BYTES, zeros, &error);
    device.count = device_kernel("count");
}

cl_command_queue device_queue(cl_command_queue_properties properties)
{
    cl_int error;
    cl_command_queue queue = clCreateCommandQueue(device.context, device.id, properties, &error);
    CHECK(error);
    return until_exit(queue);
}

cl_kernel device_kernel(const char *name)
{
    cl_kernel kernel = clCreateKernel(device.program, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &device.buffer));
    return until_exit(kernel);
}

cl_event device_gate(void)
{
    cl_int error;
    cl_event gate = clCreateUserEvent(device.context, &error);
    CHECK(error);
    return until_exit(gate);
}

void launch(cl_command_queue queue, cl_event gate, cl_event *event)
{
    const size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, device.count, 1, NULL, &one, NULL, gate ? 1 : 0,
                                 gate ? &gate : NULL, event));
}

const cl_icd_dispatch *device_driver(void)
{
    return *(const cl_icd_dispatch *const *)device.platform;
}

void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

int run_scenario(int argc, char **argv, const struct scenario *scenarios)
{
    for (; argc == 2 && scenarios->name; scenarios++)
        if (!strcmp(argv[1], scenarios->name)) {
            device_open();
            scenarios->run();
            return 0;
        }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
