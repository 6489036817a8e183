/* Submits a command buffer to each Vulkan device. */
#include <vulkan/vulkan.h>

#include "tool/doctor/probe.h"

enum {
    LIST_MAX = 32
};

static bool submit(VkDevice device, VkCommandPool pool, uint32_t family)
{
    VkQueue queue;
    API(vkGetDeviceQueue)(device, family, 0, &queue);
    VkCommandBuffer commands;
    const VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .commandBufferCount = 1};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    const VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .commandBufferCount = 1,
                                .pCommandBuffers = &commands};
    bool worked = CALL(vkAllocateCommandBuffers, device, &allocation, &commands) &&
                  CALL(vkBeginCommandBuffer, commands, &begin) &&
                  CALL(vkEndCommandBuffer, commands);
    for (int i = 0; worked && i < PROBE_COMMANDS; i++)
        worked =
            CALL(vkQueueSubmit, queue, 1, &batch, VK_NULL_HANDLE) && CALL(vkQueueWaitIdle, queue);
    return worked;
}

/* The first that can compute, which every device has. */
static uint32_t choose_family(VkPhysicalDevice physical)
{
    VkQueueFamilyProperties families[LIST_MAX];
    uint32_t count = LIST_MAX;
    API(vkGetPhysicalDeviceQueueFamilyProperties)(physical, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return i;
    return 0;
}

static bool use_device(VkPhysicalDevice physical)
{
    uint32_t family = choose_family(physical);
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &queue};
    const VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .queueFamilyIndex = family};
    VkDevice device;
    if (!CALL(vkCreateDevice, physical, &device_info, NULL, &device))
        return false;
    VkCommandPool pool = VK_NULL_HANDLE;
    bool worked =
        CALL(vkCreateCommandPool, device, &pool_info, NULL, &pool) && submit(device, pool, family);
    API(vkDestroyCommandPool)(device, pool, NULL);
    API(vkDestroyDevice)(device, NULL);
    return worked;
}

enum probe_result probe_vulkan(void)
{
    const VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance instance;
    if (!probe_load("libvulkan.so.1") || !CALL(vkCreateInstance, &instance_info, NULL, &instance))
        return PROBE_ABSENT;
    VkPhysicalDevice devices[LIST_MAX];
    uint32_t count = LIST_MAX;
    if (API(vkEnumeratePhysicalDevices)(instance, &count, devices) < 0)
        count = 0;
    bool worked = true;
    for (uint32_t i = 0; i < count; i++)
        worked &= use_device(devices[i]);
    API(vkDestroyInstance)(instance, NULL);
    return !count ? PROBE_ABSENT : worked ? PROBE_DONE : PROBE_FAILED;
}
