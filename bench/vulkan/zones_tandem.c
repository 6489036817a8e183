#include <tandem/vulkan.h>

#include "bench/vulkan/workload.h"

static tandem_vk_context *gpu;

void zones_open(const struct vulkan *vk)
{
    tandem_vk_context_info info = {
        vkGetInstanceProcAddr,     vk->instance, vk->physical_device, vk->device, vk->queue,
        .queue_family = vk->family};
    CHECK(tandem_vk_context_create(&info, &gpu) ? VK_ERROR_INITIALIZATION_FAILED : VK_SUCCESS);
}

void zones_close(void)
{
    tandem_vk_context_destroy(gpu);
}

void zones_record(VkCommandBuffer commands, int count)
{
    for (int i = 0; i < count; i++) {
        TANDEM_VK_ZONE(gpu, "empty", commands);
    }
}

void zones_iterate(const struct vulkan *vk, VkCommandBuffer commands, uint32_t count,
                   uint32_t steps)
{
    TANDEM_VK_ZONE(gpu, "iterate", commands);
    vulkan_iterate(vk, commands, count, steps);
}

void zones_submit(const struct vulkan *vk, VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo info = vulkan_submit_info(&commands, 1);
    CHECK(tandem_vk_queue_submit(gpu, vkQueueSubmit, vk->queue, 1, &info, vk->fence));
}
