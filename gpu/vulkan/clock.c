/* Puts queues on the timeline, and samples their clock: through calibrated timestamps where the
 * device has them enabled, and otherwise by timing an empty batch. */
#include "gpu/vulkan/engine.h"

#include "trace/format/clock.h"

enum {
    SAMPLE_TRIES = 5
};

/* How long to wait for an empty batch: when asked to calibrate, and on the way to a submit. */
#define PROBE_WAIT_NS (20 * NS_PER_MS)
#define PROBE_GLANCE_NS 300000

/* The narrowest of a few tries. Only the device's clock is read, between two readings of the
 * host's, so neither the driver's host clocks nor its maxDeviation matter. */
static bool sample(const struct device *device, uint32_t context, unsigned valid_bits)
{
    VkCalibratedTimestampInfoEXT info = {.sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                         .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    tandem_gpu_calibration_data best = {.context = context, .bracket.after = UINT64_MAX};
    for (int i = 0; i < SAMPLE_TRIES; i++) {
        uint64_t ticks, deviation, before = tandem_gpu_host_ticks();
        VkResult result =
            device->vk.GetCalibratedTimestamps(device->handle, 1, &info, &ticks, &deviation);
        uint64_t after = tandem_gpu_host_ticks();
        if (result == VK_SUCCESS && after - before < best.bracket.after - best.bracket.before) {
            best.gpuTime = (int64_t)(ticks & UINT64_MAX >> (64 - valid_bits));
            best.bracket = (tandem_gpu_bracket){before, after};
        }
    }
    if (best.bracket.before)
        tandem_gpu_calibration(&best);
    return best.bracket.before;
}

void clock_sample_device(struct device *device)
{
    if (!device->vk.GetCalibratedTimestamps)
        return;
    uint32_t clocks[COUNT_OF(device->clocks)];
    pthread_mutex_lock(&device->mutex);
    memcpy(clocks, device->clocks, sizeof clocks);
    pthread_mutex_unlock(&device->mutex);
    for (unsigned bits = 1; bits < COUNT_OF(clocks); bits++)
        if (clocks[bits])
            sample(device, clocks[bits], bits);
}

bool clock_sample_now(struct queue *queue)
{
    if (queue->device->vk.GetCalibratedTimestamps)
        return sample(queue->device, queue->id, queue->valid_bits);
    int probes = 0;
    while (probes < SAMPLE_TRIES && submit_probe(queue, PROBE_WAIT_NS))
        probes++;
    queue->probed_ns = clock_read_ns(CLOCK_MONOTONIC);
    return probes;
}

void clock_sample_if_due(struct queue *queue)
{
    struct device *device = queue->device;
    if (device->vk.GetCalibratedTimestamps)
        return;
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (now_ns - queue->probed_ns < GPU_BUSY_SAMPLE_NS)
        return;
    pthread_mutex_lock(&device->mutex);
    bool idle = !queue->newest || batch_has_run(queue->newest);
    pthread_mutex_unlock(&device->mutex);
    if (idle) {
        submit_probe(queue, PROBE_GLANCE_NS);
        queue->probed_ns = now_ns;
    }
}

void clock_announce(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    uint32_t *clock = &device->clocks[queue->valid_bits];
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){
        .period = device->period,
        .context = queue->id,
        .flags = TANDEM_GPU_CALIBRATED,
        .type = TANDEM_GPU_VULKAN,
        .validBits = (uint8_t)queue->valid_bits,
        .sharesClock = *clock,
        .clockContext = *clock,
        .device = device->name,
        .method = device->vk.GetCalibratedTimestamps ? "timestamp queries, calibrated timestamps"
                                                     : "timestamp queries, timed empty submits"});
    queue->number = tandem_gpu_context_number(queue->id);
    if (queue->number && !*clock)
        *clock = queue->id;
    pthread_mutex_unlock(&device->mutex);
    if (!queue->number)
        return;
    queue_set_name(queue, NULL);
    clock_sample_now(queue);
}
