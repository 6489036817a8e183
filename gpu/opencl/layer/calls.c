/* The calls that make a thread wait: for the device, the compiler or the driver. */
#include "gpu/opencl/layer/layer.h"

enum {
    NAMED_WAITS_MAX = 32
};

typedef void program_callback(cl_program, void *);
typedef void context_callback(const char *, const void *, size_t, void *);

static uint32_t queue_number(cl_command_queue handle)
{
    const tandem_cl_context *queue = tandem_cl_engine_find(handle);
    return queue ? tandem_cl_engine_number(queue) : 0;
}

static cl_int hook_clFinish(cl_command_queue queue)
{
    CALL_ZONE(clFinish);
    uint32_t number = queue_number(queue);
    uint64_t begin_ticks = tandem_recorder_ticks();
    cl_int result = DRIVER->clFinish(queue);
    if (number)
        tandem_gpu_host_wait(begin_ticks, number, 0);
    tandem_cl_engine_waited();
    return result;
}

static cl_int hook_clWaitForEvents(cl_uint count, const cl_event *events)
{
    CALL_ZONE(clWaitForEvents);
    /* Looked up first: the collector forgets a command when it has finished. */
    struct {
        uint64_t id;
        uint32_t context;
    } waits[NAMED_WAITS_MAX];
    size_t found = 0;
    for (cl_uint i = 0; events && i < count && found <= NAMED_WAITS_MAX; i++) {
        uint64_t id = tandem_cl_engine_span(events[i]);
        if (id && found < NAMED_WAITS_MAX) {
            cl_command_queue queue = NULL;
            DRIVER->clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                                   &queue, NULL);
            waits[found].id = id;
            waits[found].context = queue_number(queue);
        }
        found += id != 0;
    }
    uint64_t begin_ticks = tandem_recorder_ticks();
    cl_int result = DRIVER->clWaitForEvents(count, events);
    if (found > NAMED_WAITS_MAX)
        tandem_gpu_host_wait(begin_ticks, 0, 0);
    else
        for (size_t i = 0; i < found; i++)
            tandem_gpu_host_wait(begin_ticks, waits[i].context, waits[i].id);
    tandem_cl_engine_waited();
    return result;
}

static cl_int hook_clFlush(cl_command_queue queue)
{
    CALL_ZONE(clFlush);
    return DRIVER->clFlush(queue);
}

/* These two, from OpenCL 1.1, have no event by which they could be timed on the device. */
static cl_int hook_clEnqueueBarrier(cl_command_queue queue)
{
    CALL_ZONE(clEnqueueBarrier);
    return DRIVER->clEnqueueBarrier(queue);
}

static cl_int hook_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count,
                                          const cl_event *events)
{
    CALL_ZONE(clEnqueueWaitForEvents);
    return DRIVER->clEnqueueWaitForEvents(queue, count, events);
}

static cl_int hook_clBuildProgram(cl_program program, cl_uint device_count,
                                  const cl_device_id *devices, const char *options,
                                  program_callback *notify, void *argument)
{
    CALL_ZONE(clBuildProgram);
    tandem_zone_set_text(call_zone, options, TANDEM_STRLEN);
    return DRIVER->clBuildProgram(program, device_count, devices, options, notify, argument);
}

static cl_int hook_clCompileProgram(cl_program program, cl_uint device_count,
                                    const cl_device_id *devices, const char *options,
                                    cl_uint header_count, const cl_program *headers,
                                    const char **names, program_callback *notify, void *argument)
{
    CALL_ZONE(clCompileProgram);
    tandem_zone_set_text(call_zone, options, TANDEM_STRLEN);
    return DRIVER->clCompileProgram(program, device_count, devices, options, header_count, headers,
                                    names, notify, argument);
}

static cl_program hook_clLinkProgram(cl_context context, cl_uint device_count,
                                     const cl_device_id *devices, const char *options,
                                     cl_uint program_count, const cl_program *programs,
                                     program_callback *notify, void *argument, cl_int *error)
{
    CALL_ZONE(clLinkProgram);
    return DRIVER->clLinkProgram(context, device_count, devices, options, program_count, programs,
                                 notify, argument, error);
}

static cl_context hook_clCreateContext(const cl_context_properties *properties, cl_uint count,
                                       const cl_device_id *devices, context_callback *notify,
                                       void *argument, cl_int *error)
{
    CALL_ZONE(clCreateContext);
    return DRIVER->clCreateContext(properties, count, devices, notify, argument, error);
}

static cl_context hook_clCreateContextFromType(const cl_context_properties *properties,
                                               cl_device_type type, context_callback *notify,
                                               void *argument, cl_int *error)
{
    CALL_ZONE(clCreateContextFromType);
    return DRIVER->clCreateContextFromType(properties, type, notify, argument, error);
}

static cl_mem hook_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                  cl_int *error)
{
    CALL_ZONE(clCreateBuffer);
    tandem_zone_set_value(call_zone, size);
    return DRIVER->clCreateBuffer(context, flags, size, host, error);
}

void calls_hook(cl_icd_dispatch *table)
{
    HOOK(table, clFinish);
    HOOK(table, clWaitForEvents);
    HOOK(table, clFlush);
    HOOK(table, clEnqueueBarrier);
    HOOK(table, clEnqueueWaitForEvents);
    HOOK(table, clBuildProgram);
    HOOK(table, clCompileProgram);
    HOOK(table, clLinkProgram);
    HOOK(table, clCreateContext);
    HOOK(table, clCreateContextFromType);
    HOOK(table, clCreateBuffer);
}
