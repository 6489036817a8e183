/* The calls of <tandem/vulkan.h>. Under the layer a context is only a way to the layer's queue. */
#include "gpu/vulkan/mark.h"

#include <errno.h>

#include <tandem/vulkan.h>

#include "trace/format/clock.h"

enum {
    DEFAULT_RESERVE_ZONES = 32768,
    RESERVE_SLABS_MIN = 64
};

#define WASH_WAIT_NS NS_PER_S

/* A context is a queue. Those made for one VkQueue are the same. */
static struct queue *queue_of(tandem_vk_context *context)
{
    return (struct queue *)context;
}

/* ---- Contexts ------------------------------------------------------------------------------- */

/* With the registry locked. */
static tandem_status add_device(const tandem_vk_context_info *info, struct device **added)
{
    struct device_source source = {.get_instance_proc = info->get_instance_proc_addr,
                                   .get_device_proc =
                                       (PFN_vkGetDeviceProcAddr)info->get_instance_proc_addr(
                                           info->instance, "vkGetDeviceProcAddr"),
                                   .instance = info->instance,
                                   .physical_device = info->physical_device,
                                   .device = info->device,
                                   .host_reset = info->host_query_reset};
    if (!source.get_device_proc)
        return TANDEM_ERROR_DRIVER;
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return TANDEM_ERROR_MEMORY;
    tandem_status status = device_init(device, &source);
    if (!status && !registry_put(device))
        status = TANDEM_ERROR_MEMORY;
    if (status) {
        device_clear(device);
        free(device);
        return status;
    }
    device_start(device);
    *added = device;
    return TANDEM_OK;
}

static void release_device(struct device *device)
{
    registry_lock();
    bool unused = !--device->contexts;
    if (unused)
        registry_remove(device);
    registry_unlock();
    if (unused) {
        device_clear(device);
        free(device);
    }
}

/* Resets free queries on the queue, if zones depend on that. */
static void fill_reserve(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    bool short_of_slabs = device->clean.count < device->reserve;
    pthread_mutex_unlock(&device->mutex);
    if (short_of_slabs && submit_probe(queue, WASH_WAIT_NS))
        collect_now(queue, 0);
}

static tandem_status add_queue(struct device *device, const tandem_vk_context_info *info,
                               struct queue **added)
{
    if (info->queue_family >= device->family_count && device->family_count)
        return TANDEM_ERROR_ARGUMENT;
    if (device_timing(device, info->queue_family) == TIMING_NONE)
        return TANDEM_ERROR_UNSUPPORTED;
    pthread_mutex_lock(&device->mutex);
    struct queue *queue = queue_find(device, info->queue);
    pthread_mutex_unlock(&device->mutex);
    if (!queue && !(queue = queue_create(device, info->queue, info->queue_family, "Vulkan queue")))
        return TANDEM_ERROR_MEMORY;
    bool first = !queue->contexts++;
    queue_set_name(queue, info->name);
    queue->views = MAX(MAX(info->views, queue->views), 1);
    queue->every_submit = info->every_submit && (first || queue->every_submit);
    if (!info->every_submit && !device->vk.ResetQueryPool) {
        size_t zones = info->reserve ? info->reserve : DEFAULT_RESERVE_ZONES;
        size_t slabs = 2 * zones / (SLAB_QUERIES / queue->views) + RESERVE_SLABS_MIN;
        pthread_mutex_lock(&device->mutex);
        device->reserve = MAX(device->reserve, slabs);
        pthread_mutex_unlock(&device->mutex);
    }
    if (first) {
        queue_start(queue);
        clock_announce(queue);
    }
    fill_reserve(queue);
    *added = queue;
    return TANDEM_OK;
}

static tandem_status create(const tandem_vk_context_info *info, struct queue **queue)
{
    registry_lock();
    struct device *device = registry_get(info->device);
    tandem_status status = device ? TANDEM_OK : add_device(info, &device);
    if (!status && !device->layered)
        device->contexts++;
    registry_unlock();
    if (status)
        return status;

    if (!device->layered) {
        status = add_queue(device, info, queue);
        if (status)
            release_device(device);
        return status;
    }
    struct queue *found = queue_find(device, info->queue);
    if (!found || found->family != info->queue_family)
        return TANDEM_ERROR_ARGUMENT;
    if (found->timing == TIMING_NONE)
        return TANDEM_ERROR_UNSUPPORTED;
    if (info->name)
        queue_set_name(found, info->name);
    *queue = found;
    return TANDEM_OK;
}

tandem_status tandem_vk_v1_create(const tandem_vk_context_info *info, tandem_vk_context **context)
{
    if (!info || !info->get_instance_proc_addr || !info->instance || !info->physical_device ||
        !info->device || !info->queue || info->views > SLAB_QUERIES)
        return TANDEM_ERROR_ARGUMENT;
    if (!tandem_is_recording())
        return TANDEM_OK;
    int saved_errno = errno;
    struct queue *queue = NULL;
    tandem_status status = create(info, &queue);
    *context = (tandem_vk_context *)queue;
    errno = saved_errno;
    return status;
}

tandem_status tandem_vk_calibrate(tandem_vk_context *context)
{
    struct queue *queue = queue_of(context);
    if (!queue)
        return TANDEM_OK;
    int saved_errno = errno;
    if (!queue->number)
        clock_announce(queue);
    bool sampled = clock_sample_now(queue);
    fill_reserve(queue);
    errno = saved_errno;
    return sampled ? TANDEM_OK : TANDEM_ERROR_DRIVER;
}

void tandem_vk_context_destroy(tandem_vk_context *context)
{
    struct queue *queue = queue_of(context);
    if (!queue || queue->device->layered)
        return;
    int saved_errno = errno;
    struct device *device = queue->device;
    if (!device->vk.GetCalibratedTimestamps)
        clock_sample_now(queue);
    if (!--queue->contexts)
        queue_remove(queue);
    release_device(device);
    errno = saved_errno;
}

/* ---- Zones ---------------------------------------------------------------------------------- */

/* Under the device's mutex. */
static void forget(struct recording *recording)
{
    /* Otherwise it may hold the results of a plain submit, which have yet to be read. */
    if (recording->queue && !queue_is_polled(recording->queue))
        recording_set_loose(recording, NULL);
    recording_forget(recording);
}

/* Finds or adds the buffer's recording. One that has been submitted is being recorded anew, and so
 * is one that was meant for another queue. */
static __attribute__((noinline)) struct recording *open_recording(struct queue *queue,
                                                                  VkCommandBuffer buffer)
{
    struct device *device = queue->device;
    struct recording *recording = recording_find(device, buffer);
    if (device->layered || (recording && recording->queue == queue))
        return recording;
    pthread_mutex_lock(&device->mutex);
    if (recording && recording->queue) {
        forget(recording);
        recording = NULL;
    }
    if (recording || (recording = recording_add(device, buffer))) {
        recording_empty(recording);
        recording->simultaneous = false;
        recording->views = queue->views;
        recording_set_loose(recording, queue);
    }
    pthread_mutex_unlock(&device->mutex);
    return recording;
}

TANDEM_INLINE bool mark_zone(struct queue *queue, VkCommandBuffer buffer, struct mark mark)
{
    struct recording *recording = recording_cached(buffer);
    if (TANDEM_UNLIKELY(!recording || (recording->queue != queue && !recording->state)))
        recording = open_recording(queue, buffer);
    if (!recording)
        tandem_recorder_problem(mark.site, ZONE_DROPPED_MEMORY, 1);
    return recording && recording_mark(recording, mark, NO_BYTES);
}

uint32_t tandem_vk_v1_begin(tandem_vk_context *context, tandem_site *site,
                            VkCommandBuffer command_buffer)
{
    struct queue *queue = queue_of(context);
    struct mark mark = {.site = tandem_recorder_site(site), .begins = true};
    if (!command_buffer) {
        tandem_recorder_problem(mark.site, "a Vulkan zone has no command buffer", 1);
        return 0;
    }
    if (!queue->device->layered && queue_is_polled(queue)) {
        mark.ticks = tandem_recorder_ticks();
        mark.stream = tandem_recorder_stream();
        /* tandem_is_paused(), without the call: the session has started by now. */
        mark.paused = __atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED) != UINT32_MAX;
        if (mark.paused && !tandem_is_recording())
            return 0; /* nothing would ever poll it */
    }
    return mark.site && mark_zone(queue, command_buffer, mark) ? mark.site : 0;
}

void tandem_vk_v1_end(tandem_vk_context *context, uint32_t site, VkCommandBuffer command_buffer)
{
    mark_zone(queue_of(context), command_buffer, (struct mark){.site = site});
}

void tandem_vk_forget(tandem_vk_context *context, VkCommandBuffer command_buffer)
{
    struct queue *queue = queue_of(context);
    if (!queue || queue->device->layered)
        return;
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    struct recording *recording = table_get(&device->recordings, KEY(command_buffer));
    if (recording)
        forget(recording);
    pthread_mutex_unlock(&device->mutex);
}

VkResult tandem_vk_v1_submit(tandem_vk_context *context, int version, PFN_vkVoidFunction submit,
                             VkQueue queue, uint32_t count, const void *submits, VkFence fence)
{
    struct queue *own = queue_of(context);
    struct submit_call call = {
        .version = version, .function = submit, .count = count, .infos = submits, .fence = fence};
    if (own->device->layered)
        return submit_untimed(queue, &call);
    if (own->handle != queue) {
        tandem_recorder_problem(0, "a Vulkan submit was given the context of another queue", 1);
        return submit_untimed(queue, &call);
    }
    int saved_errno = errno;
    VkResult result = submit_timed(own, &call);
    errno = saved_errno;
    return result;
}
