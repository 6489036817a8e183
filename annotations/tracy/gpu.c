/* Tracy's GPU events, as those of <tandem/gpu.h>. */
#include <tandem/gpu.h>

#include "annotations/tracy/location.h"

/* The top of the ids that are a program's to choose, away from those that it is likely to. */
#define FIRST_CONTEXT UINT32_C(0x7fffff00)

/* To Tandem a time of 0 means that there is none, but a clock that a program makes for Tracy often
 * starts there. So every time is shifted, and 0 is a time on a clock that has been read as 0. */
#define SHIFT_TICKS (UINT64_C(1) << 48)
static _Atomic bool was_read_as_zero[UINT8_MAX + 1];

static int64_t shifted(uint8_t context, int64_t ticks)
{
    return ticks || was_read_as_zero[context] ? (int64_t)((uint64_t)ticks + SHIFT_TICKS) : 0;
}

static void begin(const tandem_site *site, int32_t depth, uint16_t query, uint8_t context)
{
    tandem_gpu_zone_begin_callstack(&(tandem_gpu_zone_begin_callstack_data){
        (uintptr_t)site, depth, query, FIRST_CONTEXT + context});
}

static const tandem_site *static_site(uint64_t location)
{
    return tandem_tracy_v1_site(
        (const void *)(uintptr_t)location); /* NOLINT(performance-no-int-to-ptr) */
}

void ___tracy_emit_gpu_new_context(struct ___tracy_gpu_new_context_data data)
{
    was_read_as_zero[data.context] = !data.gpuTime;
    tandem_gpu_new_context(
        &(tandem_gpu_new_context_data){.gpuTime = shifted(data.context, data.gpuTime),
                                       .period = data.period,
                                       .context = FIRST_CONTEXT + data.context,
                                       .flags = data.flags & TANDEM_GPU_CALIBRATED,
                                       .type = data.type,
                                       .method = "Tracy's GPU events"});
}

void ___tracy_emit_gpu_context_name(struct ___tracy_gpu_context_name_data data)
{
    tandem_gpu_context_name(
        &(tandem_gpu_context_name_data){FIRST_CONTEXT + data.context, data.name, data.len});
}

void ___tracy_emit_gpu_zone_begin(struct ___tracy_gpu_zone_begin_data data)
{
    begin(static_site(data.srcloc), 0, data.queryId, data.context);
}

void ___tracy_emit_gpu_zone_begin_callstack(struct ___tracy_gpu_zone_begin_callstack_data data)
{
    const tandem_site *site = static_site(data.srcloc);
    begin(site, FROM_CALLER(data.depth), data.queryId, data.context);
}

void ___tracy_emit_gpu_zone_begin_alloc(struct ___tracy_gpu_zone_begin_data data)
{
    begin(tandem_tracy_v1_allocated_site(data.srcloc), 0, data.queryId, data.context);
}

void ___tracy_emit_gpu_zone_begin_alloc_callstack(
    struct ___tracy_gpu_zone_begin_callstack_data data)
{
    const tandem_site *site = tandem_tracy_v1_allocated_site(data.srcloc);
    begin(site, FROM_CALLER(data.depth), data.queryId, data.context);
}

void ___tracy_emit_gpu_zone_end(struct ___tracy_gpu_zone_end_data data)
{
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){data.queryId, FIRST_CONTEXT + data.context});
}

void ___tracy_emit_gpu_time(struct ___tracy_gpu_time_data data)
{
    tandem_gpu_time(&(tandem_gpu_time_data){shifted(data.context, data.gpuTime), data.queryId,
                                            FIRST_CONTEXT + data.context});
}

void ___tracy_emit_gpu_calibration(struct ___tracy_gpu_calibration_data data)
{
    tandem_gpu_calibration(
        &(tandem_gpu_calibration_data){.gpuTime = shifted(data.context, data.gpuTime),
                                       .cpuDelta = data.cpuDelta,
                                       .context = FIRST_CONTEXT + data.context});
}

void ___tracy_emit_gpu_time_sync(struct ___tracy_gpu_time_sync_data data)
{
    if (!data.gpuTime)
        was_read_as_zero[data.context] = true;
    tandem_gpu_time_sync(&(tandem_gpu_time_sync_data){
        .gpuTime = shifted(data.context, data.gpuTime), .context = FIRST_CONTEXT + data.context});
}

/* The plain calls are already thread-safe, and keep their order. */
#define SERIAL(call)                                                            \
    typeof(___tracy_emit_gpu_##call) ___tracy_emit_gpu_##call##_serial SAME_AS( \
        ___tracy_emit_gpu_##call)
SERIAL(new_context);
SERIAL(context_name);
SERIAL(zone_begin);
SERIAL(zone_begin_callstack);
SERIAL(zone_begin_alloc);
SERIAL(zone_begin_alloc_callstack);
SERIAL(zone_end);
SERIAL(time);
SERIAL(calibration);
SERIAL(time_sync);
