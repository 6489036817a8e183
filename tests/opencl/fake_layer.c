/* A layer that gives PoCL what other drivers have. FAKE_DEVICE holds any of these words:
 *
 *   drift        the device's clock has another origin, and runs 100 ppm fast
 *   coarse       it moves in steps of 1 µs
 *   timer        clGetDeviceAndHostTimer works; markers after the first few then abort
 *   wrong-timer  it answers, from a clock that is 5 s off
 *   backwards    every other kernel ends before it starts
 *   log          each launch prints a line, as a user's own layer might */
#include <stdio.h>
#include <stdlib.h>

#include <CL/cl_layer.h>

#include "trace/format/clock.h"

static cl_icd_dispatch beneath, hooks;

static bool wants(const char *word)
{
    const char *words = getenv("FAKE_DEVICE");
    return words && strstr(words, word);
}

static cl_ulong device_time(cl_ulong raw_ns)
{
    cl_ulong ns = wants("drift") ? raw_ns + raw_ns / 10000 + 86400 * NS_PER_S : raw_ns;
    return wants("coarse") ? ns / 1000 * 1000 : ns;
}

static cl_int get_stamp(cl_event event, cl_profiling_info name, size_t size, void *value,
                        size_t *size_out)
{
    static _Atomic unsigned ends;
    cl_int result = beneath.clGetEventProfilingInfo(event, name, size, value, size_out);
    if (!result && value)
        *(cl_ulong *)value = name == CL_PROFILING_COMMAND_END && wants("backwards") && ends++ % 2
                                 ? 1
                                 : device_time(*(cl_ulong *)value);
    return result;
}

static cl_int get_timers(cl_device_id, cl_ulong *device_ns, cl_ulong *host_ns)
{
    *device_ns = device_time(clock_read_ns(CLOCK_MONOTONIC_RAW));
    *device_ns += wants("wrong-timer") ? 5 * NS_PER_S : 0;
    *host_ns = 42; /* its timebase is unspecified */
    return CL_SUCCESS;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size,
                                void *value, size_t *size_out)
{
    cl_int result = beneath.clGetPlatformInfo(platform, name, size, value, size_out);
    if (!result && value && name == CL_PLATFORM_HOST_TIMER_RESOLUTION && wants("timer"))
        *(cl_ulong *)value = 1;
    return result;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *size_out)
{
    cl_int result = beneath.clGetDeviceInfo(device, name, size, value, size_out);
    if (!result && value && name == CL_DEVICE_PROFILING_TIMER_RESOLUTION && wants("coarse"))
        *(size_t *)value = 1000;
    return result;
}

static cl_int enqueue_marker(cl_command_queue queue, cl_event *event)
{
    static _Atomic unsigned markers;
    if (wants("timer") && !wants("wrong-timer") && ++markers > 16)
        abort();
    return beneath.clEnqueueMarker(queue, event);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint count, const cl_event *list, cl_event *event)
{
    if (wants("log"))
        dprintf(1, "launch %s an event\n", event ? "with" : "without");
    return beneath.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                          list, event);
}

/* Core functions with the same parameters stand in for extensions that PoCL lacks. */
static void *get_function(cl_platform_id platform, const char *name)
{
    if (!strcmp(name, "clCreateCommandQueueWithPropertiesKHR"))
        return beneath.clCreateCommandQueueWithProperties;
    if (!strcmp(name, "clEnqueueMemcpyINTEL") || !strcmp(name, "clEnqueueNoveltyEXT"))
        return beneath.clEnqueueSVMMemcpy;
    if (!strcmp(name, "clEnqueueMemFillINTEL"))
        return beneath.clEnqueueSVMMemFill;
    return beneath.clGetExtensionFunctionAddressForPlatform(platform, name);
}

TANDEM_API cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *)
{
    if (name != CL_LAYER_API_VERSION || size != sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

TANDEM_API cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                              const cl_icd_dispatch **table_out)
{
    *count_out = MIN(count, sizeof hooks / sizeof(void *));
    memcpy(&beneath, target, *count_out * sizeof(void *));
    hooks = (cl_icd_dispatch){.clGetEventProfilingInfo = get_stamp,
                              .clGetDeviceAndHostTimer = get_timers,
                              .clGetPlatformInfo = get_platform_info,
                              .clGetDeviceInfo = get_device_info,
                              .clEnqueueMarker = enqueue_marker,
                              .clEnqueueNDRangeKernel = enqueue_kernel,
                              .clGetExtensionFunctionAddressForPlatform = get_function};
    *table_out = &hooks;
    return CL_SUCCESS;
}
