#include "bench/vulkan/workload.h"

#include <tracy/TracyVulkan.hpp>

static TracyVkCtx gpu;

void zones_open(const vulkan *vk)
{
    VkCommandBuffer commands = vulkan_commands(vk, vk->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    gpu = TracyVkContext(vk->physical_device, vk->device, vk->queue, commands);
}

void zones_close()
{
    TracyVkDestroy(gpu);
}

void zones_record(VkCommandBuffer commands, int count)
{
    for (int i = 0; i < count; i++) {
        TracyVkZone(gpu, commands, "empty");
    }
}

void zones_iterate(const vulkan *vk, VkCommandBuffer commands, uint32_t count, uint32_t steps)
{
    TracyVkZone(gpu, commands, "iterate");
    vulkan_iterate(vk, commands, count, steps);
}

void zones_submit(const vulkan *vk, VkCommandBuffer commands)
{
    TracyVkCollect(gpu, commands);
    CHECK(vkEndCommandBuffer(commands));
    const VkSubmitInfo info = vulkan_submit_info(&commands, 1);
    CHECK(vkQueueSubmit(vk->queue, 1, &info, vk->fence));
}
