/* The driver's streams, events, commands and graphs. */
#include "tests/cuda/double/driver.h"

#define LATENCY_NS 4000 /* from a call to the start of its work on an idle stream */
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum {
    STREAMS_MAX = 4096,
    NODES_MAX = 64,
    BRANCHES_MAX = 4
};

struct CUevent_st {
    CUcontext context;
    uint32_t context_id;
    bool destroyed;
    uint64_t ns; /* 0: never recorded */
    CUgraph capture;
};

struct CUgraph_st {
    struct command nodes[NODES_MAX];
    size_t count;
    uint32_t branches;
    bool invalid;
    CUstream own_streams[BRANCHES_MAX]; /* for the branches after the first */
};

static CUstream streams[STREAMS_MAX];
static uint32_t stream_count;
static CUgraph capture; /* one at a time, in global mode */
static thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUstream new_stream(CUcontext context, bool blocking)
{
    require(stream_count < STREAMS_MAX, "too many streams");
    CUstream stream = streams[stream_count++] = new_object(sizeof *stream);
    *stream = (struct CUstream_st){context, context->id, 6 + stream_count, .blocking = blocking};
    if (stream_count == 2)
        stream->free_ns = now_ns() + (uint64_t)double_option("probe", 0) * 1000000;
    return stream;
}

static CUstream resolve(CUstream stream, bool per_thread)
{
    static thread_local CUstream own;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        require(!stream->destroyed && stream->context_id == stream->context->id,
                "a stream was used after it or its context was destroyed");
        return stream;
    }
    if (!current_context || !current_context->id)
        return NULL;
    if (stream == CU_STREAM_LEGACY || (!stream && !per_thread))
        return current_context->legacy;
    if (!own || own->context_id != current_context->id)
        own = new_stream(current_context, true);
    return own;
}

CUstream double_stream(CUstream stream, bool per_thread)
{
    pthread_mutex_lock(&driver_mutex);
    stream = resolve(stream, per_thread);
    pthread_mutex_unlock(&driver_mutex);
    return stream;
}

uint64_t context_free_ns(CUcontext context)
{
    uint64_t ns = 0;
    for (uint32_t i = 0; i < stream_count; i++)
        if (streams[i]->context == context)
            ns = MAX(ns, streams[i]->free_ns);
    return ns;
}

void sleep_until(uint64_t ns)
{
    pthread_mutex_unlock(&driver_mutex);
    for (uint64_t now = now_ns(); now < ns; now = now_ns())
        if (ns - now > 200000)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    pthread_mutex_lock(&driver_mutex);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    LOCKED(
        (*stream = new_stream(current_context, !(flags & CU_STREAM_NON_BLOCKING)), CUDA_SUCCESS));
}

CUresult cuStreamDestroy(CUstream stream)
{
    TRACED(cuStreamDestroy_v2, (resolve(stream, false)->destroyed = true, CUDA_SUCCESS), stream);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    stream = double_stream(stream, false);
    *context = stream ? stream->context : NULL;
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    stream = double_stream(stream, false);
    *id = stream ? stream->id : 0;
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* A call that waits or polls ruins a capture in global mode, whichever thread makes it. */
static bool breaks_capture(void)
{
    if (!capture || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    capture->invalid = true;
    return true;
}

static CUresult wait_until(uint64_t ns)
{
    if (breaks_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    sleep_until(ns);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    TRACED(cuStreamSynchronize, wait_until(resolve(stream, false)->free_ns), stream);
}

/* ---- Commands ------------------------------------------------------------------------------- */

static void run(CUstream stream, struct command *command, uint64_t earliest_ns)
{
    command->start_ns = MAX(stream->free_ns, earliest_ns);
    stream->free_ns = command->start_ns + command->length_ns;
    command->device = stream->context->device;
    command->context = stream->context_id;
    command->stream = stream->id;
    command->correlation = current_correlation;
    if (command->own_times) {
        command->own_times[0] = command->start_ns;
        command->own_times[1] = stream->free_ns;
    }
    const struct tool *tool = double_tool;
    if (tool)
        tool->command(command);
}

static CUresult submit(CUstream stream, struct command *command)
{
    if (!stream->capture) {
        run(stream, command, now_ns() + LATENCY_NS);
        return CUDA_SUCCESS;
    }
    require(capture->count < NODES_MAX, "too many nodes");
    command->branch = stream->branch;
    capture->nodes[capture->count++] = *command;
    return CUDA_SUCCESS;
}

/* A kernel with parameters spins for the first, and writes its own times to the second. */
static CUresult launch(const CUlaunchConfig *config, bool per_thread, CUfunction function,
                       void **parameters)
{
    if (!config->gridDimX)
        return CUDA_ERROR_INVALID_VALUE;
    struct command command = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                              .length_ns = 32,
                              .function = function,
                              .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                              .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                              .shared = config->sharedMemBytes};
    if (parameters) {
        command.length_ns = *(uint64_t *)parameters[0];
        memcpy(&command.own_times, parameters[1], sizeof command.own_times);
    }
    return submit(resolve(config->hStream, per_thread), &command);
}

#define LAUNCH_KERNEL(name, per_thread)                                                           \
    CUresult name(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,        \
                  unsigned by, unsigned bz, unsigned shared, CUstream stream, void **parameters,  \
                  void **extra)                                                                   \
    {                                                                                             \
        CUlaunchConfig config = {gx, gy, gz, bx, by, bz, shared, stream, NULL, 0};                \
        TRACED(name, launch(&config, per_thread, function, parameters), function, gx, gy, gz, bx, \
               by, bz, shared, stream, parameters, extra);                                        \
    }
LAUNCH_KERNEL(cuLaunchKernel, false)
__attribute__((visibility("default"))) LAUNCH_KERNEL(cuLaunchKernel_ptsz, true)

    CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                              void **extra)
{
    TRACED(cuLaunchKernelEx, launch(config, false, function, parameters), config, function,
           parameters, extra);
}

static uint8_t host_kind(const void *memory)
{
    return memory == last_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                 : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream, uint8_t direction,
                     bool async)
{
    const uint8_t device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    struct command command = {
        .kind = direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP ? CUPTI_ACTIVITY_KIND_MEMCPY2
                                                             : CUPTI_ACTIVITY_KIND_MEMCPY,
        .length_ns = 1000 + bytes / 16,
        .bytes = bytes,
        .direction = direction,
        .from = direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? host_kind(from) : device,
        .to = direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? host_kind(to) : device,
        .flags = async ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0};
    if (!bytes)
        return CUDA_SUCCESS;
    memcpy(to, from, bytes);
    stream = resolve(stream, false);
    submit(stream, &command);
    return async ? CUDA_SUCCESS : wait_until(stream->free_ns);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    TRACED(cuMemcpyHtoDAsync_v2,
           copy(pointer(to), from, bytes, stream, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, true), to, from,
           bytes, stream);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes)
{
    TRACED(cuMemcpyDtoH_v2,
           copy(to, pointer(from), bytes, NULL, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, false), to, from,
           bytes);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    TRACED(cuMemcpyPeerAsync,
           copy(pointer(to), pointer(from), bytes, stream, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, true),
           to, to_context, from, from_context, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    struct command command = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .length_ns = 900, .bytes = bytes};
    TRACED(cuMemsetD8Async, submit(resolve(stream, false), &command), to, value, bytes, stream);
}

/* ---- Events --------------------------------------------------------------------------------- */

static CUevent live(CUevent event)
{
    require(!event->destroyed && event->context_id == event->context->id,
            "an event was used after it or its context was destroyed");
    return event;
}

static CUresult create_event(CUevent *event)
{
    if (!current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *event = new_object(sizeof **event);
    **event = (struct CUevent_st){.context = current_context, .context_id = current_context->id};
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned)
{
    LOCKED(create_event(event));
}

CUresult cuEventDestroy(CUevent event)
{
    TRACED(cuEventDestroy_v2, (live(event)->destroyed = true, CUDA_SUCCESS), event);
}

static CUresult record(CUevent event, CUstream stream)
{
    if (!stream || live(event)->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    event->capture = stream->capture;
    uint64_t earliest_ns = now_ns() + LATENCY_NS / 2;
    if (!stream->capture)
        event->ns = stream->free_ns = MAX(stream->free_ns, earliest_ns);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    TRACED(cuEventRecord, record(event, resolve(stream, false)), event, stream);
}

static CUresult wait_for_event(CUstream stream, CUevent event)
{
    if (event->capture && !stream->capture) {
        require(capture->branches + 1 < BRANCHES_MAX, "too many branches");
        stream->capture = event->capture;
        stream->branch = ++capture->branches;
    } else if (!event->capture) {
        stream->free_ns = MAX(stream->free_ns, event->ns);
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    TRACED(cuStreamWaitEvent, wait_for_event(resolve(stream, false), live(event)), stream, event,
           flags);
}

CUresult cuEventSynchronize(CUevent event)
{
    TRACED(cuEventSynchronize, wait_until(live(event)->ns), event);
}

static CUresult query(CUevent event)
{
    if (breaks_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (live(event)->capture)
        return CUDA_ERROR_CAPTURED_EVENT;
    return now_ns() < event->ns ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    LOCKED(query(event));
}

static CUresult elapsed(float *milliseconds, CUevent start, CUevent end)
{
    CUresult result = query(start) == CUDA_SUCCESS ? query(end) : query(start);
    if (result == CUDA_SUCCESS && (!start->ns || !end->ns || start->context != end->context))
        result = CUDA_ERROR_INVALID_HANDLE;
    double rate = 1 + (double)double_option("drift", 0) * 1e-6;
    int64_t ns = (int64_t)(end->ns - start->ns);
    if (llabs(ns) > double_option("coarse", INT32_MAX) * 1000000)
        ns -= ns % 250000;
    if (result == CUDA_SUCCESS)
        *milliseconds = (float)((double)ns * rate * 1e-6);
    return result;
}

#undef cuEventElapsedTime
#define ELAPSED_TIME(name)                                                                   \
    __attribute__((visibility("default"))) CUresult name(float *milliseconds, CUevent start, \
                                                         CUevent end)                        \
    {                                                                                        \
        LOCKED(elapsed(milliseconds, start, end));                                           \
    }
ELAPSED_TIME(cuEventElapsedTime)
ELAPSED_TIME(cuEventElapsedTime_v2)

/* ---- Graphs --------------------------------------------------------------------------------- */

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

static CUresult is_capturing(CUstream stream, CUstreamCaptureStatus *status)
{
    if (!stream)
        return CUDA_ERROR_INVALID_CONTEXT;
    for (uint32_t i = 0; capture && stream == stream->context->legacy && i < stream_count; i++)
        if (streams[i]->capture && streams[i]->blocking)
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    LOCKED(is_capturing(resolve(stream, false), status));
}

static CUresult begin_capture(CUstream stream)
{
    require(!capture, "two captures at once");
    stream->capture = capture = new_object(sizeof *capture);
    stream->branch = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    TRACED(cuStreamBeginCapture_v2, begin_capture(resolve(stream, false)), stream, mode);
}

static CUresult end_capture(CUstream stream, CUgraph *graph)
{
    require(stream->capture, "no capture to end");
    *graph = stream->capture;
    capture = NULL;
    for (uint32_t i = 0; i < stream_count; i++)
        streams[i]->capture = NULL;
    for (uint32_t i = 1; i <= (*graph)->branches; i++)
        (*graph)->own_streams[i] = new_stream(stream->context, false);
    return (*graph)->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    TRACED(cuStreamEndCapture, end_capture(resolve(stream, false), graph), stream, graph);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long)
{
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

/* The branches fork at the start and join at the end. All share the launch's correlation id. */
static CUresult launch_graph(CUgraph graph, CUstream stream)
{
    uint64_t earliest_ns = now_ns() + LATENCY_NS, end_ns = 0;
    earliest_ns = MAX(earliest_ns, stream->free_ns);
    for (size_t i = 0; i < graph->count; i++) {
        struct command node = graph->nodes[i];
        CUstream on = node.branch ? graph->own_streams[node.branch] : stream;
        node.graph = 1;
        run(on, &node, earliest_ns + node.branch);
        end_ns = MAX(end_ns, on->free_ns);
    }
    stream->free_ns = MAX(stream->free_ns, end_ns);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    TRACED(cuGraphLaunch, launch_graph((CUgraph)graph, resolve(stream, false)), graph, stream);
}
