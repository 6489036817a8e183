/* A program that does not link to the Vulkan loader, and calls the driver through volk. */
#define VOLK_IMPLEMENTATION
#include <volk.h>

#include <tandem/vulkan.h>

int main(void)
{
    tandem_vk_context_info info = {0};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    if (volkInitialize() || vkCreateInstance(&instance, NULL, &info.instance))
        return 1;
    volkLoadInstanceOnly(info.instance);
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
    if (vkEnumeratePhysicalDevices(info.instance, &(uint32_t){1}, &info.physical_device) < 0 ||
        vkCreateDevice(info.physical_device, &device, NULL, &info.device))
        return 1;
    volkLoadDevice(info.device);
    vkGetDeviceQueue(info.device, 0, 0, &info.queue);
    info.get_instance_proc_addr = vkGetInstanceProcAddr;

    tandem_vk_context *gpu;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer commands;
    if (tandem_vk_context_create(&info, &gpu) ||
        vkCreateCommandPool(info.device, &pool, NULL, &allocation.commandPool) ||
        vkAllocateCommandBuffers(info.device, &allocation, &commands) ||
        vkBeginCommandBuffer(commands, &begin))
        return 1;
    {
        TANDEM_VK_ZONE(gpu, "through volk", commands);
    }
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    if (vkEndCommandBuffer(commands) ||
        tandem_vk_queue_submit(gpu, vkQueueSubmit, info.queue, 1, &submit, VK_NULL_HANDLE) ||
        vkQueueWaitIdle(info.queue))
        return 1;
    tandem_vk_context_destroy(gpu);
    vkDestroyCommandPool(info.device, allocation.commandPool, NULL);
    vkDestroyDevice(info.device, NULL);
    vkDestroyInstance(info.instance, NULL);
    return 0;
}
