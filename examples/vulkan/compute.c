/* A command buffer that is recorded once and submitted many times, with zones on both sides.
 *
 *     tandem record -o compute.tandem tandem-example-vulkan
 *     tandem view compute.tandem */
#include <stdio.h>

#include <tandem/vulkan.h>

#include "setup.h"

enum {
    ROUNDS = 100
};

static void record(const struct vulkan *vk, tandem_vk_context *gpu, VkCommandBuffer commands)
{
    TANDEM_VK_ZONE(gpu, "round", commands);
    {
        TANDEM_VK_ZONE(gpu, "coarse", commands);
        vulkan_iterate(vk, commands, VALUE_COUNT, 20);
    }
    {
        TANDEM_VK_ZONE(gpu, "refine", commands);
        vulkan_iterate(vk, commands, VALUE_COUNT / 16, 1000);
    }
}

static double mean(const float *values)
{
    TANDEM_ZONE("mean");
    double sum = 0;
    for (int i = 0; i < VALUE_COUNT; i++)
        sum += values[i];
    return sum / VALUE_COUNT;
}

int main(void)
{
    struct vulkan vk;
    vulkan_open(&vk);

    tandem_vk_context *gpu;
    tandem_status status = tandem_vk_context_create(
        &(tandem_vk_context_info){.get_instance_proc_addr = vkGetInstanceProcAddr,
                                  .instance = vk.instance,
                                  .physical_device = vk.physical_device,
                                  .device = vk.device,
                                  .queue = vk.queue,
                                  .queue_family = vk.family,
                                  .name = "compute"},
        &gpu);
    if (status != TANDEM_OK)
        fprintf(stderr, "no GPU zones: %s\n", tandem_status_text(status));

    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    vulkan_begin(commands, 0);
    record(&vk, gpu, commands);
    CHECK(vkEndCommandBuffer(commands));

    double result = 0;
    VkSubmitInfo submit = vulkan_submit_info(&commands, 1);
    for (int round = 0; round < ROUNDS; round++) {
        TANDEM_ZONE("step");
        CHECK(tandem_vk_queue_submit(gpu, vkQueueSubmit, vk.queue, 1, &submit, vk.fence));
        vulkan_wait(&vk);
        result = mean(vk.values);
    }
    printf("the values settle at %.3f\n", result);

    tandem_vk_context_destroy(gpu);
    vulkan_close(&vk);
    return 0;
}
