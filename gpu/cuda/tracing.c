#include "gpu/cuda/tracing.h"

#include <stdio.h>
#include <stdlib.h>

#include "gpu/cuda/buffers.h"
#include "gpu/cuda/calls.h"
#include "gpu/cuda/clock.h"
#include "gpu/cuda/launches.h"
#include "trace/format/clock.h"

/* A flush contends with the program's launches, and makes each thread ask for a new buffer. */
#define FLUSH_EVERY_NS (25 * NS_PER_MS)

enum {
    SAMPLE_TRIES = 4,
    CUPTI_12_9 = 27,
    /* CUPTI_CB_DOMAIN_STATE and its fatal error, which CUDA 12.0's headers do not name. */
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1
};

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static _Atomic bool failed; /* CUPTI has shut itself down, and must not be called again */

/* CUPTI reports every device on its own host clock, but maps each with an error of its own, so
 * each gets its own fit, which starts as a copy of the blank one. Guarded by the engine's lock. */
static struct table clocks;
static struct device_clock blank_clock = {.flags = TANDEM_GPU_PREMAPPED, .method = "CUPTI"};

bool place_find(struct place *place, CUcontext cuda, CUstream stream)
{
    bool per_thread = stream == CU_STREAM_PER_THREAD;
    if (per_thread || stream == CU_STREAM_LEGACY)
        stream = NULL;
    return !failed && cupti.cuptiGetDeviceId(cuda, &place->device) == CUPTI_SUCCESS &&
           cupti.cuptiGetStreamIdEx(cuda, stream, per_thread, &place->stream) == CUPTI_SUCCESS;
}

static uint32_t find_track(struct place place)
{
    struct device_clock *clock = table_get(&clocks, place.device);
    if (!clock) {
        clock = malloc(sizeof *clock);
        if (!clock || !table_put(&clocks, place.device, clock)) {
            free(clock);
            engine_out_of_memory();
            return 0;
        }
        *clock = blank_clock;
        clock->device = place.device;
    }
    return device_clock_track(clock, place.stream);
}

uint32_t place_track(struct place place)
{
    static struct place last;
    static uint32_t track;
    if (!track || place.device != last.device || place.stream != last.stream) {
        last = place;
        track = find_track(place);
    }
    return track;
}

/* CUPTI's default clock is kept, though it may step: with a timestamp callback, versions 12.6 to
 * 13.0 can lose kernel times. */
static void calibrate(struct gpu_source *)
{
    struct clock_sample best = {0};
    for (int i = 0; i < SAMPLE_TRIES && !failed; i++) {
        uint64_t ns = 0, before = tandem_gpu_host_ticks();
        if (cupti.cuptiGetTimestamp(&ns) == CUPTI_SUCCESS)
            best = clock_sample_narrower(
                best, (struct clock_sample){(int64_t)ns, {before, tandem_gpu_host_ticks()}});
    }
    engine_lock();
    device_clock_add_sample(&blank_clock, best);
    for (size_t i = 0; i < clocks.capacity; i++)
        if (clocks.slots[i].value)
            device_clock_add_sample(clocks.slots[i].value, best);
    engine_unlock();
}

static void flush(uint32_t flags)
{
    size_t dropped = 0;
    if (failed)
        return;
    cupti.cuptiActivityFlushAll(flags);
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        tandem_recorder_problem(0, "CUDA work is missing: CUPTI dropped its records", dropped);
}

void tracing_flush(void)
{
    flush(0);
}

static bool collect(struct gpu_source *)
{
    static uint64_t flushed_ns;
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (buffers_are_scarce() || now_ns - flushed_ns >= FLUSH_EVERY_NS) {
        flush(0);
        flushed_ns = now_ns;
    }
    /* Unfinished work holds back its whole buffer. Forcing costs that work its times, which is
     * better than losing all that comes after it. */
    if (buffers_are_scarce())
        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return launches_tidy(buffers_returned());
}

/* It waits for no work, and leaves CUPTI attached: cuptiFinalize() races with other threads. */
static void finish(struct gpu_source *)
{
    engine_method = METHOD_NONE;
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    launches_finish();
}

static struct gpu_source source = {.collect = collect, .calibrate = calibrate, .finish = finish};

void tracing_calibrate(void)
{
    tandem_gpu_source_calibrate(&source);
}

static void CUPTIAPI on_callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    if (TANDEM_LIKELY(domain == CUPTI_CB_DOMAIN_DRIVER_API)) {
        calls_observe(id, data);
    } else if ((int)domain == DOMAIN_STATE && id == STATE_FATAL_ERROR &&
               !atomic_exchange(&failed, true)) {
        tandem_recorder_say("no more CUDA work is recorded: CUPTI has stopped on a fatal error");
        tandem_recorder_problem(0, "CUDA work is missing: CUPTI stopped on a fatal error", 1);
    }
}

static const char *describe(CUptiResult result)
{
    static char reason[128];
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return "another tool is using CUPTI";
    const char *text = NULL;
    cupti.cuptiGetResultString(result, &text);
    snprintf(reason, sizeof reason, "CUPTI failed with %s (%d)", text ? text : "an error",
             (int)result);
    return reason;
}

const char *tracing_start(void)
{
    /* Subscribing comes first, since it alone tells whether CUPTI is someone else's. */
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return describe(result);
    uint32_t version = 0;
    cupti.cuptiGetVersion(&version);
    calibrate(&source);
    result = buffers_start(version >= CUPTI_12_9);
    size_t enabled = 0;
    while (result == CUPTI_SUCCESS && enabled < COUNT_OF(kinds)) {
        result = cupti.cuptiActivityEnable(kinds[enabled]);
        enabled += result == CUPTI_SUCCESS;
    }
    if (result == CUPTI_SUCCESS)
        result = calls_start(subscriber);
    if (result != CUPTI_SUCCESS) {
        while (enabled)
            cupti.cuptiActivityDisable(kinds[--enabled]);
        cupti.cuptiUnsubscribe(subscriber);
        return describe(result);
    }
    cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
    engine_method = METHOD_CUPTI;
    tandem_gpu_source_add(&source);
    return NULL;
}

bool tandem_cuda_name_stream(CUstream stream, const char *name)
{
    CUcontext cuda = NULL;
    struct place place;
    if (engine_method != METHOD_CUPTI || driver.cuStreamGetCtx(stream, &cuda) != CUDA_SUCCESS ||
        !place_find(&place, cuda, stream))
        return false;
    engine_learn_devices();
    engine_lock();
    uint64_t track = place_track(place);
    engine_unlock();
    tandem_recorder_note(NOTE_GPU_NAME, &track, 1, recorder_text(name, TANDEM_STRLEN));
    return true;
}
