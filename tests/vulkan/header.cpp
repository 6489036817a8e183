/* The header in C++, with zones and with TANDEM_DISABLE. An exception ends the zone. */
#include <cstdio>

#include <tandem/vulkan.h>

extern "C" {
#include "examples/vulkan/setup.h"
}

static void record_and_throw(const vulkan &vk, tandem_vk_context *gpu, VkCommandBuffer commands)
{
    TANDEM_VK_ZONE(gpu, "thrown through", commands);
    TANDEM_VK_ZONE_BEGIN(gpu, pair, "pair", commands);
    vulkan_iterate(&vk, commands, GROUP_SIZE, 100);
    TANDEM_VK_ZONE_END(pair);
    throw 1;
}

int main()
{
    vulkan vk{};
    vulkan_open(&vk);
    tandem_vk_context_info info{};
    info.get_instance_proc_addr = vkGetInstanceProcAddr;
    info.instance = vk.instance;
    info.physical_device = vk.physical_device;
    info.device = vk.device;
    info.queue = vk.queue;
    tandem_vk_context *gpu;
    if (tandem_vk_context_create(&info, &gpu) || tandem_vk_calibrate(gpu))
        return 1;
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    vulkan_begin(commands, 0);
    try {
        record_and_throw(vk, gpu, commands);
    } catch (int) {
        CHECK(vkEndCommandBuffer(commands));
    }
    VkSubmitInfo submit = vulkan_submit_info(&commands, 1);
    CHECK(tandem_vk_queue_submit(gpu, vkQueueSubmit, vk.queue, 1, &submit, vk.fence));
    vulkan_wait(&vk);
    std::printf("%.1f %s\n", vk.values[1], gpu ? "recorded" : "idle");
    tandem_vk_forget(gpu, commands);
    tandem_vk_context_destroy(gpu);
    vulkan_close(&vk);
    return 0;
}
