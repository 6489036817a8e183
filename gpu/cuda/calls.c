#include "gpu/cuda/calls.h"

#include <errno.h>

#include "gpu/cuda/call_list.h"
#include "gpu/cuda/launches.h"

/* By CUPTI's callback id. */
static struct call *calls[CUPTI_DRIVER_TRACE_CBID_SIZE];

/* The calling thread's call. */
static thread_local struct {
    uint32_t depth; /* calls that the driver makes to itself are ignored */
    tandem_zone zone;
    uint64_t ticks;
} current __attribute__((tls_model("initial-exec")));

CUptiResult calls_start(CUpti_SubscriberHandle subscriber)
{
    for (size_t i = 0; i < call_count; i++)
        calls[call_list[i].id] = &call_list[i];
    for (size_t i = 0; i < call_count; i++) {
        CUptiResult result =
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call_list[i].id);
        /* An older CUPTI does not know the newer calls. */
        if (result != CUPTI_SUCCESS && call_list[i].id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
            return result;
    }
    return CUPTI_SUCCESS;
}

/* A pointer, handle or size among the call's arguments. NULL for NO_ARGUMENT. */
static void *argument(const CUpti_CallbackData *data, int offset)
{
    void *value = NULL;
    if (offset != NO_ARGUMENT)
        memcpy(&value, (const char *)data->functionParams + offset, sizeof value);
    return value;
}

static CUstream stream_of(const struct call *call, const CUpti_CallbackData *data)
{
    void *stream = argument(data, call->stream);
    if (call->role == CALL_KERNEL_EX && stream)
        stream = ((const CUlaunchConfig *)stream)->hStream;
    return stream_spelled_out(stream, call->per_thread);
}

static void describe(const char *key, uint64_t value)
{
    uint8_t payload[16 + VARINT_MAX];
    uint8_t *end = put_varint(put_bytes(payload, bytes_of(key, strlen(key) + 1)), value);
    tandem_recorder_attribute(current.zone, ATTRIBUTE_NUMBER,
                              bytes_of(payload, (size_t)(end - payload)));
}

static void describe_memory(const struct call *call, const CUpti_CallbackData *data)
{
    if (call->role == CALL_FREE) {
        describe("address", (uintptr_t)argument(data, call->object));
        return;
    }
    uint64_t address = 0, bytes = (uintptr_t)argument(data, call->size);
    /* Every allocating call puts its result where its first argument points. */
    memcpy(&address, argument(data, 0), sizeof address);
    if (call->role == CALL_ALLOCATE_PITCHED)
        bytes *= *(const size_t *)argument(data, call->object);
    describe("bytes", bytes);
    describe("address", address);
}

/* Everything but a kernel launch. */
__attribute__((noinline)) static void enter_slow(const struct call *call)
{
    int saved_errno = errno;
    if (call->role == CALL_DESTROY_CONTEXT) {
        tracing_flush(); /* CUPTI allows none from its resource callbacks */
    } else if (call->role >= CALL_AWAIT_STREAM && call->role <= CALL_AWAIT_CONTEXT) {
        launches_lock(); /* reads the log while the GPU is still at work */
        engine_unlock();
    }
    errno = saved_errno;
}

static void enter(struct call *call, const CUpti_CallbackData *data)
{
    /* The first call of each kind is well after the driver has initialised. */
    if (TANDEM_UNLIKELY(!__atomic_load_n(&call->site.tag, __ATOMIC_RELAXED)))
        engine_learn_devices();
    current.zone = tandem_zone_begin(&call->site);
    current.ticks = tandem_recorder_ticks();
    if (TANDEM_UNLIKELY(call->role > CALL_BLOCKING_TRANSFER)) {
        enter_slow(call);
        return;
    }
    enum launch_kind kind = call->role <= CALL_KERNEL_EX ? LAUNCH_KERNEL
                            : call->role == CALL_GRAPH   ? LAUNCH_GRAPH
                                                         : LAUNCH_TRANSFER;
    bool wanted = tandem_zone_is_active(current.zone) || !tandem_is_paused();
    if (TANDEM_UNLIKELY(!wanted) && !tandem_is_recording())
        engine_method = METHOD_NONE; /* the collector has stopped, so launches would pile up */
    launches_log(
        &(struct launch_call){current.ticks, stream_key(data->context, stream_of(call, data)),
                              data->correlationId, wanted ? tandem_recorder_stream() : 0, kind});
}

static uint32_t awaited_context(const struct call *call, const CUpti_CallbackData *data)
{
    CUcontext cuda = argument(data, call->object);
    uint32_t id = 0;
    return cupti.cuptiGetContextId(cuda ? cuda : data->context, &id) == CUPTI_SUCCESS ? id : 0;
}

static bool is_external(const struct call *call, const CUpti_CallbackData *data)
{
    const cuEventRecordWithFlags_params *with_flags = data->functionParams;
    return call->role == CALL_RECORD_WITH_FLAGS && with_flags->flags & CU_EVENT_RECORD_EXTERNAL;
}

/* Passes on what a call that succeeded did. */
static void follow(const struct call *call, const CUpti_CallbackData *data)
{
    struct wait wait = {current.ticks, tandem_gpu_host_ticks(), tandem_recorder_stream()};
    CUstream stream = stream_of(call, data);
    CUevent event = argument(data, call->object);
    uint64_t key = stream_key(data->context, stream);
    struct place found;
    bool needs_place = call->role == CALL_BLOCKING_TRANSFER || call->role == CALL_AWAIT_STREAM ||
                       call->role == CALL_RECORD || call->role == CALL_RECORD_WITH_FLAGS;
    const struct place *place =
        needs_place && place_find(&found, data->context, stream) ? &found : NULL;
    uint32_t context = call->role == CALL_AWAIT_CONTEXT ? awaited_context(call, data) : 0;

    launches_lock();
    switch (call->role) {
    case CALL_GRAPH:
    case CALL_TRANSFER:
        launches_returned(data->correlationId, true);
        break;
    case CALL_BLOCKING_TRANSFER: {
        uint64_t id = launches_returned(data->correlationId, true);
        if (id)
            tandem_gpu_host_wait(wait.begin_ticks, place ? place_track(*place) : 0, id);
        break;
    }
    case CALL_AWAIT_STREAM:
        stream_was_awaited(key, place, wait);
        break;
    case CALL_AWAIT_EVENT:
        event_was_awaited(event, wait);
        break;
    case CALL_AWAIT_CONTEXT:
        context_was_awaited(context, wait);
        break;
    case CALL_RECORD:
    case CALL_RECORD_WITH_FLAGS:
        event_recorded(event, key, place, is_external(call, data));
        break;
    case CALL_WAIT_EVENT:
        stream_waits_for(key, event);
        break;
    case CALL_BEGIN_CAPTURE:
        stream_capture_began(key);
        break;
    case CALL_END_CAPTURE:
        stream_capture_ended(key);
        break;
    default:
        break;
    }
    engine_unlock();
}

__attribute__((noinline)) static void enter_unshown(const struct call *call,
                                                    const CUpti_CallbackData *data)
{
    if (call->role == CALL_PROFILER_START || call->role == CALL_PROFILER_STOP) {
        tandem_recorder_range("cuda", call->role == CALL_PROFILER_START);
        return;
    }
    /* A handle is forgotten now: by the call's exit, another thread may have been given it. */
    int saved_errno = errno;
    launches_lock();
    if (call->role == CALL_DESTROY_STREAM)
        stream_destroyed(stream_key(data->context, stream_of(call, data)));
    else
        event_destroyed(argument(data, call->object));
    engine_unlock();
    errno = saved_errno;
}

__attribute__((noinline)) static void leave_slow(const struct call *call,
                                                 const CUpti_CallbackData *data, CUresult result)
{
    int saved_errno = errno;
    if (result != CUDA_SUCCESS)
        describe("error", result);
    /* A capture that has gone wrong ends too, unless this was no way to end it. */
    if (call->role == CALL_END_CAPTURE && result != CUDA_ERROR_STREAM_CAPTURE_UNMATCHED &&
        result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        result = CUDA_SUCCESS;

    if (result != CUDA_SUCCESS && call->role <= CALL_BLOCKING_TRANSFER) {
        launches_lock();
        launches_returned(data->correlationId, false);
        engine_unlock();
    } else if (result == CUDA_SUCCESS && call->role <= CALL_END_CAPTURE) {
        follow(call, data);
    } else if (result == CUDA_SUCCESS && call->role <= CALL_FREE) {
        describe_memory(call, data);
    }
    errno = saved_errno;
}

void calls_observe(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct call *call = id < COUNT_OF(calls) ? calls[id] : NULL;
    if (TANDEM_UNLIKELY(!call))
        return;
    bool tracing = atomic_load_explicit(&engine_method, memory_order_acquire) == METHOD_CUPTI;
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (TANDEM_UNLIKELY(!tracing && !current.depth) || current.depth++)
            return;
        if (TANDEM_LIKELY(call->role < CALL_UNSHOWN))
            enter(call, data);
        else
            enter_unshown(call, data);
        return;
    }
    if (TANDEM_UNLIKELY(!current.depth || --current.depth || call->role >= CALL_UNSHOWN))
        return;
    CUresult result = *(const CUresult *)data->functionReturnValue;
    if (TANDEM_UNLIKELY(call->role > CALL_KERNEL_EX || result != CUDA_SUCCESS) && tracing)
        leave_slow(call, data, result);
    tandem_zone_end(&current.zone);
}
