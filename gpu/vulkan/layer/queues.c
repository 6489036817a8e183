/* Submits, presents and waits for queues, each a zone on the thread that calls it. */
#include "gpu/vulkan/layer/layer.h"

#include <stdio.h>

static void note_queue(struct layer_device *device, VkQueue handle, uint32_t family, uint32_t index)
{
    if (!handle)
        return;
    struct device *engine = &device->engine;
    VkQueueFlags flags = family < engine->family_count ? engine->families[family].queueFlags : 0;
    const char *kind = flags & VK_QUEUE_GRAPHICS_BIT  ? "graphics"
                       : flags & VK_QUEUE_COMPUTE_BIT ? "compute"
                                                      : "transfer";
    char name[64];
    snprintf(name, sizeof name, "%s queue %u.%u", kind, family, index);
    registry_lock(); /* two threads may ask for one queue */
    struct queue *queue =
        queue_find(engine, handle) ? NULL : queue_create(engine, handle, family, name);
    if (queue) {
        /* The loader does this on the way out, but another thread may find the queue first. */
        engine->set_loader_data(engine->handle, handle);
        queue_start(queue);
    }
    registry_unlock();
}

void hook_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    struct layer_device *device = layer_device(handle);
    device->next.GetDeviceQueue(handle, family, index, queue);
    note_queue(device, *queue, family, index);
}

void hook_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    struct layer_device *device = layer_device(handle);
    device->next.GetDeviceQueue2(handle, info, queue);
    note_queue(device, *queue, info->queueFamilyIndex, info->queueIndex);
}

static uint8_t *describe(uint8_t *out, struct device *device, VkCommandBuffer first)
{
    return put_object_name(out, (struct layer_device *)device, NAMED_COMMANDS, KEY(first),
                           "command buffer");
}

static VkResult submit(struct layer_device *device, VkQueue handle, struct submit_call call)
{
    struct queue *queue = queue_find(&device->engine, handle);
    call.describe = describe;
    call.submitted = sync_submitted;
    if (!queue)
        return submit_untimed(handle, &call);
    VkResult result = submit_timed(queue, &call);
    if (result == VK_SUCCESS && call.fence)
        sync_fence_submitted(device, call.fence, queue);
    return result;
}

VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    TANDEM_ZONE("vkQueueSubmit");
    struct layer_device *device = layer_device(queue);
    return submit(device, queue,
                  (struct submit_call){.version = 1,
                                       .function = (PFN_vkVoidFunction)device->next.QueueSubmit,
                                       .count = count,
                                       .infos = infos,
                                       .fence = fence});
}

VkResult hook_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
    TANDEM_ZONE("vkQueueSubmit2");
    struct layer_device *device = layer_device(queue);
    return submit(device, queue,
                  (struct submit_call){.version = 2,
                                       .function = (PFN_vkVoidFunction)device->next.QueueSubmit2,
                                       .count = count,
                                       .infos = infos,
                                       .fence = fence});
}

VkResult hook_QueueWaitIdle(VkQueue handle)
{
    TANDEM_ZONE("vkQueueWaitIdle");
    struct layer_device *device = layer_device(handle);
    const struct queue *queue = queue_find(&device->engine, handle);
    uint64_t begin_ticks = tandem_recorder_ticks();
    VkResult result = device->next.QueueWaitIdle(handle);
    if (result == VK_SUCCESS && queue && queue->number)
        sync_waited(device, begin_ticks, queue->number, 0);
    return result;
}

VkResult hook_DeviceWaitIdle(VkDevice handle)
{
    TANDEM_ZONE("vkDeviceWaitIdle");
    struct layer_device *device = layer_device(handle);
    uint64_t begin_ticks = tandem_recorder_ticks();
    VkResult result = device->next.DeviceWaitIdle(handle);
    if (result == VK_SUCCESS)
        sync_waited(device, begin_ticks, 0, 0);
    return result;
}

VkResult hook_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    TANDEM_ZONE("vkQueuePresentKHR");
    struct layer_device *device = layer_device(queue);
    for (uint32_t i = 0; i < info->waitSemaphoreCount; i++)
        sync_consumed(device, info->pWaitSemaphores[i]);
    VkResult result = device->next.QueuePresentKHR(queue, info);
    uint64_t ticks = tandem_recorder_ticks();
    tandem_recorder_event(EVENT_FRAME, 0, &ticks, 1, NO_BYTES);
    return result;
}

VkResult hook_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
                                  VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
    TANDEM_ZONE("vkAcquireNextImageKHR");
    return layer_device(handle)->next.AcquireNextImageKHR(handle, swapchain, timeout, semaphore,
                                                          fence, index);
}

VkResult hook_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info,
                                   uint32_t *index)
{
    TANDEM_ZONE("vkAcquireNextImage2KHR");
    return layer_device(handle)->next.AcquireNextImage2KHR(handle, info, index);
}
