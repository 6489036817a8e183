/* What happens around every enqueue call. */
#include "gpu/opencl/layer/layer.h"

void enqueue_begin(struct enqueue *enqueue, cl_command_queue queue, tandem_site *site,
                   cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    enqueue->event = event;
    enqueue->queue = tandem_cl_engine_find(queue);
    if (TANDEM_UNLIKELY(!enqueue->queue)) {
        tandem_recorder_problem(tandem_recorder_site(site),
                                "an OpenCL command was not timed: its queue is not known", 1);
        return;
    }
    if (TANDEM_UNLIKELY(!tandem_cl_engine_begin(enqueue->queue, site, &enqueue->command))) {
        enqueue->queue = NULL;
        return;
    }
    enqueue->own_event = NULL;
    if (!event)
        enqueue->event = &enqueue->own_event;
    for (cl_uint i = 0; wait_list && i < wait_count; i++) {
        uint64_t on_id = tandem_cl_engine_span(wait_list[i]);
        if (on_id)
            tandem_gpu_dependency(enqueue->command.record.launch.span.id, on_id);
    }
}

cl_int enqueue_end(struct enqueue *enqueue, cl_int result)
{
    if (TANDEM_UNLIKELY(!enqueue->queue))
        return result;
    cl_event event = result == CL_SUCCESS ? *enqueue->event : NULL;
    bool shared = enqueue->event != &enqueue->own_event;
    if (event && shared)
        DRIVER->clRetainEvent(event);
    tandem_cl_engine_end(enqueue->queue, &enqueue->command, event, shared);
    if (event && enqueue->command.details.blocking == BLOCKING_YES) {
        const struct gpu_launch *launch = &enqueue->command.record.launch;
        tandem_gpu_host_wait(launch->span.begin_ticks, launch->context, launch->span.id);
        tandem_cl_engine_waited();
    }
    return result;
}
