/* CUPTI's subscriber, clock and queries. */
#include "tests/cuda/double/cupti.h"

struct options options;
_Atomic bool dead;

static _Atomic(CUpti_CallbackFunc) subscriber;
static _Atomic bool enabled[CUPTI_DRIVER_TRACE_CBID_SIZE], fatal_enabled, dying;

void die(void)
{
    dying = true;
}

static void on_call(CUpti_CallbackId id, CUpti_CallbackData *data)
{
    if (enabled[id] && !dead)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, data);
    if (dying && !atomic_exchange(&dead, true) && fatal_enabled)
        subscriber(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
                   &(CUpti_StateData){.notification = {CUPTI_ERROR_UNKNOWN, "fatal"}});
}

__attribute__((constructor)) static void attach(void)
{
    static const struct tool tool = {on_call, activity_add};
    require(!double_tool, "a second CUPTI was loaded");
    require(!double_option("init", 0), "CUPTI was loaded without a working driver");
    options = (struct options){.version = double_option("version", 130001),
                               .drift = double_option("drift", 0),
                               .step = double_option("step", 0),
                               .step_at = double_option("step_at", 0),
                               .shuffle = double_option("shuffle", 0),
                               .buffer = double_option("buffer", INT32_MAX),
                               .stall = double_option("stall", 0),
                               .zero = double_option("zero", 0),
                               .orphan = double_option("orphan", 0),
                               .fatal = double_option("fatal", 0),
                               .skew = double_option("skew", 0),
                               .start_ns = now_ns()};
    double_tool = &tool;
}

uint64_t cupti_time(uint64_t raw_ns)
{
    int64_t since_ns = (int64_t)(raw_ns - options.start_ns);
    int64_t step_ns = since_ns > options.step_at * 1000000 ? options.step : 0;
    return (uint64_t)(INT64_C(1800000000000000000) + since_ns + since_ns * options.drift / 1000000 +
                      step_ns);
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = cupti_time(now_ns());
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)options.version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED"
                                                  : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *)
{
    CUptiResult result = (CUptiResult)double_option("subscribe", CUPTI_SUCCESS);
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (result == CUPTI_SUCCESS)
        subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle)
{
    for (size_t i = 0; i < CUPTI_DRIVER_TRACE_CBID_SIZE; i++)
        enabled[i] = false;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    require(subscriber && handle == (CUpti_SubscriberHandle)&subscriber, "not subscribed");
    bool old = options.version < 26;
    uint32_t limit =
        old ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph : CUPTI_DRIVER_TRACE_CBID_SIZE;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id && id < limit)
        enabled[id] = enable;
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR && !old)
        fatal_enabled = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    *id = context->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    if (!context)
        return CUPTI_ERROR_INVALID_DEVICE;
    *id = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    stream =
        !stream && !per_thread && context ? context->legacy : double_stream(stream, per_thread);
    if (!stream || (context && stream->context != context))
        return CUPTI_ERROR_INVALID_STREAM;
    *id = stream->id;
    return CUPTI_SUCCESS;
}
