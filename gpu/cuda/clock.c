#include "gpu/cuda/clock.h"

#include <inttypes.h>
#include <stdio.h>

#include "gpu/cuda/engine.h"

void device_clock_add_sample(struct device_clock *clock, struct clock_sample sample)
{
    if (!sample.ns)
        return;
    if (clock->id)
        tandem_gpu_calibration(&(tandem_gpu_calibration_data){
            .gpuTime = sample.ns, .context = clock->id, .bracket = sample.bracket});
    else if (clock->first.ns)
        clock->latest = sample;
    else
        clock->first = sample;
}

static uint32_t announce(struct device_clock *clock, uint64_t stream)
{
    uint32_t id = tandem_gpu_context_id();
    tandem_gpu_new_context(
        &(tandem_gpu_new_context_data){.period = 1,
                                       .context = id,
                                       .flags = TANDEM_GPU_CALIBRATED | clock->flags,
                                       .type = TANDEM_GPU_CUDA,
                                       .sharesClock = clock->id != 0,
                                       .clockContext = clock->id,
                                       .device = engine_device_name(clock->device),
                                       .method = clock->method});
    char name[64];
    int length = snprintf(name, sizeof name, "GPU %u stream %" PRIu64, clock->device, stream);
    tandem_gpu_context_name(&(tandem_gpu_context_name_data){id, name, (uint16_t)length});
    uint32_t number = tandem_gpu_context_number(id);
    if (clock->id) {
        tandem_gpu_context_forget(id);
        return number;
    }
    clock->id = id;
    device_clock_add_sample(clock, clock->first);
    device_clock_add_sample(clock, clock->latest);
    return number;
}

uint32_t device_clock_track(struct device_clock *clock, uint64_t stream)
{
    uintptr_t number = (uintptr_t)table_get(&clock->tracks, stream);
    if (number)
        return (uint32_t)number;
    number = announce(clock, stream);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds the number itself */
    if (number && !table_put(&clock->tracks, stream, (void *)number))
        engine_out_of_memory();
    return (uint32_t)number;
}
