/* The public calls on contexts. */
#include <errno.h>

#include "gpu/opencl/queue.h"

static const cl_icd_dispatch loader = {.clCreateCommandQueue = clCreateCommandQueue,
                                       .clCreateUserEvent = clCreateUserEvent,
                                       .clEnqueueMarker = clEnqueueMarker,
                                       .clEnqueueMarkerWithWaitList = clEnqueueMarkerWithWaitList,
                                       .clFlush = clFlush,
                                       .clGetCommandQueueInfo = clGetCommandQueueInfo,
                                       .clGetDeviceAndHostTimer = clGetDeviceAndHostTimer,
                                       .clGetDeviceInfo = clGetDeviceInfo,
                                       .clGetEventInfo = clGetEventInfo,
                                       .clGetEventProfilingInfo = clGetEventProfilingInfo,
                                       .clGetPlatformInfo = clGetPlatformInfo,
                                       .clReleaseCommandQueue = clReleaseCommandQueue,
                                       .clReleaseContext = clReleaseContext,
                                       .clReleaseEvent = clReleaseEvent,
                                       .clRetainCommandQueue = clRetainCommandQueue,
                                       .clRetainContext = clRetainContext,
                                       .clRetainEvent = clRetainEvent,
                                       .clSetUserEventStatus = clSetUserEventStatus};

const cl_icd_dispatch *tandem_cl_engine_driver = &loader;

/* What every queue gets when the process is not recording. It is never live. */
static tandem_cl_context unrecorded;

static tandem_status create(cl_command_queue queue, const char *name, tandem_cl_context **context)
{
    /* Beneath the layer, this sees the profiling that the layer has turned on. */
    cl_command_queue_properties properties;
    if (DRIVER->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                      NULL))
        return TANDEM_ERROR_DRIVER;
    if (!(properties & CL_QUEUE_PROFILING_ENABLE)) {
        tandem_recorder_problem(
            0, "an OpenCL queue cannot be timed: create it with CL_QUEUE_PROFILING_ENABLE", 1);
        return TANDEM_ERROR_UNSUPPORTED;
    }
    if (!tandem_is_recording()) {
        *context = &unrecorded;
        return TANDEM_OK;
    }
    tandem_status status = tandem_cl_engine_open(queue, context);
    if (status != TANDEM_OK)
        return status;
    DRIVER->clRetainCommandQueue(queue);
    if (name)
        queue_set_name(*context, name);
    return TANDEM_OK;
}

tandem_status tandem_cl_context_create(cl_command_queue queue, const char *name,
                                       tandem_cl_context **context)
{
    if (context)
        *context = NULL;
    if (!queue || !context)
        return TANDEM_ERROR_ARGUMENT;
    int saved_errno = errno;
    tandem_status status = create(queue, name, context);
    errno = saved_errno;
    return status;
}

tandem_status tandem_cl_calibrate(tandem_cl_context *context)
{
    if (!context)
        return TANDEM_ERROR_ARGUMENT;
    int saved_errno = errno;
    if (queue_is_live(context))
        queue_calibrate(context);
    errno = saved_errno;
    return TANDEM_OK;
}

void tandem_cl_context_destroy(tandem_cl_context *context)
{
    if (!queue_is_live(context))
        return;
    int saved_errno = errno;
    cl_command_queue handle = context->handle;
    tandem_cl_engine_close(context);
    DRIVER->clReleaseCommandQueue(handle);
    errno = saved_errno;
}
