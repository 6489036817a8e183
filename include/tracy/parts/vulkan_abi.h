/* What <tracy/TracyVulkan.hpp> calls. Include Vulkan's header first. */
#ifndef TANDEM_TRACY_VULKAN_ABI_H
#define TANDEM_TRACY_VULKAN_ABI_H

#include <tandem/tandem.h>

TANDEM_C_BEGIN

typedef struct tandem_tracy_vk tandem_tracy_vk;

typedef struct tandem_tracy_vk_info {
    PFN_vkGetPhysicalDeviceProperties get_properties;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families;
    PFN_vkGetDeviceProcAddr get_device_proc;
    VkPhysicalDevice physical_device;
    VkDevice device;
    /* Used only while the context is made. Without them the device needs hostQueryReset. */
    VkQueue queue;
    VkCommandBuffer commands;
} tandem_tracy_vk_info;

/* NULL on failure, and when the process is not recording. The other calls accept that. */
TANDEM_API tandem_tracy_vk *tandem_tracy_v1_vk_create(const tandem_tracy_vk_info *info);
TANDEM_API void tandem_tracy_v1_vk_destroy(tandem_tracy_vk *context);
TANDEM_API void tandem_tracy_v1_vk_name(tandem_tracy_vk *context, const char *name, uint16_t size);

/* Reads finished queries, and resets them in `commands`, or on the host if that is NULL. */
TANDEM_API void tandem_tracy_v1_vk_collect(tandem_tracy_vk *context, VkCommandBuffer commands);

/* Returns the query for the zone's end, or 0 if the zone is not being recorded. */
TANDEM_API uint32_t tandem_tracy_v1_vk_begin(tandem_tracy_vk *context, tandem_site *site,
                                             VkCommandBuffer commands, int32_t depth);
TANDEM_API void tandem_tracy_v1_vk_end(tandem_tracy_vk *context, VkCommandBuffer commands,
                                       uint32_t query);

TANDEM_C_END

#endif
