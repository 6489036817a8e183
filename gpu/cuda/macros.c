/* <tandem/cuda.h>. */
#include <errno.h>
#include <stdlib.h>

#include <tandem/cuda.h>

#include "gpu/cuda/launches.h"
#include "gpu/cuda/timer.h"
#include "gpu/cuda/tracing.h"

struct tandem_cuda_context {
    struct timers timers;
};

tandem_status tandem_cuda_context_create(tandem_cuda_context **context)
{
    if (!context)
        return TANDEM_ERROR_ARGUMENT;
    *context = NULL;
    if (!tandem_is_recording())
        return TANDEM_OK;
    int saved_errno = errno;
    tandem_status status = TANDEM_ERROR_DRIVER;
    if (engine_start()) {
        *context = calloc(1, sizeof **context);
        status = *context ? TANDEM_OK : TANDEM_ERROR_MEMORY;
    }
    CUcontext current = NULL;
    if (*context && engine_method == METHOD_EVENTS &&
        driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current)
        timers_prepare(&(*context)->timers, current);
    errno = saved_errno;
    return status;
}

tandem_status tandem_cuda_calibrate(tandem_cuda_context *context)
{
    int saved_errno = errno;
    if (context && engine_method == METHOD_CUPTI)
        tracing_calibrate();
    else if (context && engine_method == METHOD_EVENTS)
        timers_calibrate(&context->timers);
    errno = saved_errno;
    return TANDEM_OK;
}

void tandem_cuda_context_destroy(tandem_cuda_context *context)
{
    int saved_errno = errno;
    if (context && engine_method == METHOD_CUPTI)
        tracing_flush();
    else if (context && engine_method == METHOD_EVENTS)
        timers_retire(&context->timers);
    free(context);
    errno = saved_errno;
}

/* The CUDA context that work on the stream will run in, or NULL. */
static CUcontext context_of(CUstream stream)
{
    CUcontext cuda = NULL;
    if (driver.cuStreamGetCtx(stream, &cuda) == CUDA_SUCCESS)
        return cuda;
    /* A default stream on a thread with no context: the runtime is about to choose device 0's,
     * and keeps it until the process ends. */
    if ((stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) &&
        driver.cuDevicePrimaryCtxRetain(&cuda, 0) == CUDA_SUCCESS)
        return cuda;
    return NULL;
}

static cuda_zone *begin_traced(tandem_site *site, CUcontext cuda, CUstream stream)
{
    struct place place;
    if (!place_find(&place, cuda, stream)) {
        tandem_recorder_problem(tandem_recorder_site(site), ZONE_BAD_STREAM, 1);
        return NULL;
    }
    launches_lock();
    struct stream *known = stream_get(stream_key(cuda, stream));
    cuda_zone *zone = known ? zone_open(&known->open, site, place_track(place)) : NULL;
    engine_unlock();
    return zone;
}

static cuda_zone *begin(tandem_cuda_context *context, tandem_site *site, CUstream stream)
{
    /* First, because a capture allows few other questions about its stream. */
    if (stream_is_captured(stream)) {
        tandem_recorder_problem(tandem_recorder_site(site), ZONE_CAPTURED, 1);
        return NULL;
    }
    CUcontext cuda = context_of(stream);
    if (!cuda) {
        tandem_recorder_problem(tandem_recorder_site(site), ZONE_BAD_STREAM, 1);
        return NULL;
    }
    if (engine_method == METHOD_EVENTS)
        return timers_zone_begin(&context->timers, site, cuda, stream);
    return begin_traced(site, cuda, stream);
}

tandem_cuda_zone tandem_cuda_zone_begin(tandem_cuda_context *context, tandem_site *site,
                                        CUstream stream, bool per_thread)
{
    if (!context || !site || engine_method == METHOD_NONE || tandem_is_paused())
        return tandem_cuda_no_zone();
    int saved_errno = errno;
    cuda_zone *zone = begin(context, site, stream_spelled_out(stream, per_thread));
    errno = saved_errno;
    return (tandem_cuda_zone){zone, zone ? zone->launch.span.site : 0};
}

void tandem_cuda_zone_end(tandem_cuda_zone *zone)
{
    if (!zone || engine_method == METHOD_NONE)
        return;
    if (!zone->open) {
        if (zone->site)
            tandem_recorder_problem(zone->site, "a zone was ended twice", 1);
        return;
    }
    int saved_errno = errno;
    if (zone->open->queue) {
        timers_zone_end(zone->open);
    } else {
        launches_lock();
        zone_close(zone->open);
        zone_release(zone->open);
        engine_unlock();
    }
    zone->open = NULL;
    errno = saved_errno;
}
