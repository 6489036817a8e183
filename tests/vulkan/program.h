/* vulkan-program SCENARIO [OPTION...]: what the Vulkan tests record. The options:
 *
 *   1.3           use Vulkan 1.3, and not 1.0
 *   calibrated    enable calibrated timestamps
 *   host-reset    enable hostQueryReset, which needs 1.3, and tell the context
 *   every-submit  promise that
 *   small         keep only a small reserve
 *   plain         submit with vkQueueSubmit alone
 *   bare          make no context
 *
 * With VALIDATED set, it fails on any message of the validation layer, and also if that layer
 * misses a hazard that is made on purpose. */
#ifndef TANDEM_TESTS_VULKAN_PROGRAM_H
#define TANDEM_TESTS_VULKAN_PROGRAM_H

#include <stdio.h>
#include <stdlib.h>

#include <tandem/vulkan.h>

#include "examples/vulkan/setup.h"

#define PRIMARY VK_COMMAND_BUFFER_LEVEL_PRIMARY
#define SECONDARY VK_COMMAND_BUFFER_LEVEL_SECONDARY
#define SIMULTANEOUS VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
#define REQUIRE(condition) vulkan_check((condition) ? VK_SUCCESS : VK_ERROR_UNKNOWN, #condition)
#define FUNCTION(name) ((PFN_##name)vkGetInstanceProcAddr(vk.instance, #name))

extern struct vulkan vk;
extern tandem_vk_context *gpu;

bool option(const char *name);
tandem_vk_context_info context_info(VkQueue queue, uint32_t family);

/* From the main pool, and begun. */
VkCommandBuffer begin(VkCommandBufferLevel level, VkCommandBufferUsageFlags usage);
VkResult try_submit(const VkCommandBuffer *commands, uint32_t count, VkFence fence);
void submit_and_wait(const VkCommandBuffer *commands, uint32_t count);
void fill(VkCommandBuffer commands);
VkSemaphore create_semaphore(VkSemaphoreType type);

/* A render pass of two subpasses and no attachments. */
struct pass {
    VkRenderPass pass;
    VkFramebuffer framebuffer;
};
struct pass pass_create(uint32_t view_mask);
void pass_begin(struct pass pass, VkCommandBuffer commands, VkSubpassContents contents);
VkCommandBuffer pass_secondary(struct pass pass, uint32_t subpass, VkCommandBufferUsageFlags usage);
void pass_destroy(struct pass pass);

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each ends with an empty one. */
extern const struct scenario zone_scenarios[], layer_scenarios[];

#endif
