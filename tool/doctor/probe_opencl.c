/* Writes a buffer on each OpenCL device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tool/doctor/probe.h"

enum {
    LIST_MAX = 32
};

static bool write_buffer(cl_context context, cl_command_queue queue)
{
    static const char zeros[PROBE_BYTES];
    cl_int error;
    cl_mem buffer = API(clCreateBuffer)(context, CL_MEM_READ_WRITE, sizeof zeros, NULL, &error);
    if (!probe_succeeded("clCreateBuffer", error))
        return false;
    bool worked = true;
    for (int i = 0; worked && i < PROBE_COMMANDS; i++)
        worked = CALL(clEnqueueWriteBuffer, queue, buffer, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL,
                      NULL);
    return CALL(clReleaseMemObject, buffer) && worked;
}

static bool use_device(cl_device_id device)
{
    cl_int error;
    cl_context context = API(clCreateContext)(NULL, 1, &device, NULL, NULL, &error);
    if (!probe_succeeded("clCreateContext", error))
        return false;
    cl_command_queue queue = API(clCreateCommandQueue)(context, device, 0, &error);
    bool worked = probe_succeeded("clCreateCommandQueue", error) && write_buffer(context, queue) &&
                  CALL(clReleaseCommandQueue, queue);
    return CALL(clReleaseContext, context) && worked;
}

enum probe_result probe_opencl(void)
{
    cl_platform_id platforms[LIST_MAX];
    cl_uint platform_count = 0, tried = 0;
    if (!probe_load("libOpenCL.so.1") ||
        !CALL(clGetPlatformIDs, LIST_MAX, platforms, &platform_count))
        return PROBE_ABSENT;
    bool worked = true;
    for (cl_uint p = 0; p < platform_count && p < LIST_MAX; p++) {
        cl_device_id devices[LIST_MAX];
        cl_uint count = 0;
        if (!API(clGetDeviceIDs)(platforms[p], CL_DEVICE_TYPE_ALL, LIST_MAX, devices, &count))
            for (cl_uint d = 0; d < count && d < LIST_MAX; d++, tried++)
                worked &= use_device(devices[d]);
    }
    return !tried ? PROBE_ABSENT : worked ? PROBE_DONE : PROBE_FAILED;
}
