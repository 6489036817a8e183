/* The Vulkan that any compute program needs. Nothing here concerns Tandem. */
#ifndef TANDEM_EXAMPLES_VULKAN_SETUP_H
#define TANDEM_EXAMPLES_VULKAN_SETUP_H

#include <vulkan/vulkan.h>

#define CHECK(call) vulkan_check(call, #call)
void vulkan_check(VkResult result, const char *call);

enum {
    GROUP_SIZE = 64,
    VALUE_COUNT = 65536
};

struct vulkan {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    uint32_t family;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;

    /* logistic.comp, and the VALUE_COUNT values that it works on. */
    VkBuffer buffer;
    VkDeviceMemory memory;
    float *values;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool descriptors;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;
};

/* Opens the first device's first compute queue, with calibrated timestamps if it has them. */
void vulkan_open(struct vulkan *vk);
void vulkan_close(struct vulkan *vk);

/* The steps of those two, for a program that describes its own instance and device. */
void vulkan_open_instance(struct vulkan *vk, const VkInstanceCreateInfo *info);
const char *vulkan_calibration_extension(const struct vulkan *vk); /* or NULL */
void vulkan_open_device(struct vulkan *vk, const VkDeviceCreateInfo *info);
void vulkan_close_device(struct vulkan *vk);

VkCommandPool vulkan_pool(const struct vulkan *vk, uint32_t family);
VkCommandBuffer vulkan_commands(const struct vulkan *vk, VkCommandPool pool,
                                VkCommandBufferLevel level);
void vulkan_begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage);

/* Runs the shader on the first `count` values, and then vulkan_barrier(). */
void vulkan_iterate(const struct vulkan *vk, VkCommandBuffer commands, uint32_t count,
                    uint32_t steps);

/* Makes all earlier writes visible to later commands and to the host. */
void vulkan_barrier(VkCommandBuffer commands);

/* The info refers to `*commands`. */
VkSubmitInfo vulkan_submit_info(const VkCommandBuffer *commands, uint32_t count);

/* Waits for the fence and resets it. */
void vulkan_wait(const struct vulkan *vk);

#endif
