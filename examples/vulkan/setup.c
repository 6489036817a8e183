#include "setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void vulkan_check(VkResult result, const char *call)
{
    if (result >= 0)
        return;
    fprintf(stderr, "%s failed with VkResult %d\n", call, result);
    exit(1);
}

void vulkan_open_instance(struct vulkan *vk, const VkInstanceCreateInfo *info)
{
    CHECK(vkCreateInstance(info, NULL, &vk->instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(vk->instance, &count, &vk->physical_device));
    vulkan_check(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER, "Finding a device");

    VkQueueFamilyProperties families[16];
    vkGetPhysicalDeviceQueueFamilyProperties(vk->physical_device, &count, NULL);
    count = count < 16 ? count : 16;
    vkGetPhysicalDeviceQueueFamilyProperties(vk->physical_device, &count, families);
    vk->family = 0;
    while (vk->family + 1 < count && !(families[vk->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        vk->family++;
}

const char *vulkan_calibration_extension(const struct vulkan *vk)
{
    static const char *const names[] = {"VK_KHR_calibrated_timestamps",
                                        "VK_EXT_calibrated_timestamps"};
    uint32_t count = 0;
    CHECK(vkEnumerateDeviceExtensionProperties(vk->physical_device, NULL, &count, NULL));
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    CHECK(vkEnumerateDeviceExtensionProperties(vk->physical_device, NULL, &count, offered));
    const char *found = NULL;
    for (uint32_t i = 0; offered && i < count; i++)
        for (int k = 0; k < 2; k++)
            if (!strcmp(offered[i].extensionName, names[k]))
                found = names[k];
    free(offered);
    return found;
}

static void create_values(struct vulkan *vk)
{
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = VALUE_COUNT * sizeof(float),
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(vk->device, &info, NULL, &vk->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(vk->device, vk->buffer, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(vk->physical_device, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                       type};
    CHECK(vkAllocateMemory(vk->device, &allocation, NULL, &vk->memory));
    CHECK(vkBindBufferMemory(vk->device, vk->buffer, vk->memory, 0));
    CHECK(vkMapMemory(vk->device, vk->memory, 0, VK_WHOLE_SIZE, 0, (void **)&vk->values));
    for (int i = 0; i < VALUE_COUNT; i++)
        vk->values[i] = (float)(i + 1) / (VALUE_COUNT + 1);
}

static void create_descriptors(struct vulkan *vk)
{
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings =
            &(VkDescriptorSetLayoutBinding){0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    CHECK(vkCreateDescriptorSetLayout(vk->device, &layout, NULL, &vk->set_layout));
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 1}};
    CHECK(vkCreateDescriptorPool(vk->device, &pool, NULL, &vk->descriptors));
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                       vk->descriptors, 1, &vk->set_layout};
    CHECK(vkAllocateDescriptorSets(vk->device, &set, &vk->set));
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = vk->set,
                                  .descriptorCount = 1,
                                  .descriptorType = type,
                                  .pBufferInfo =
                                      &(VkDescriptorBufferInfo){vk->buffer, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(vk->device, 1, &write, 0, NULL);
}

static void create_pipeline(struct vulkan *vk)
{
    static const uint32_t code[] = {
#include "logistic.spv.h"
    };
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &vk->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &(VkPushConstantRange){
                                             VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)}};
    CHECK(vkCreatePipelineLayout(vk->device, &layout, NULL, &vk->layout));
    VkShaderModuleCreateInfo shader = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                       sizeof code, code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = vk->layout};
    CHECK(vkCreateShaderModule(vk->device, &shader, NULL, &info.stage.module));
    CHECK(vkCreateComputePipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, &vk->pipeline));
    vkDestroyShaderModule(vk->device, info.stage.module, NULL);
}

void vulkan_open_device(struct vulkan *vk, const VkDeviceCreateInfo *info)
{
    CHECK(vkCreateDevice(vk->physical_device, info, NULL, &vk->device));
    vkGetDeviceQueue(vk->device, vk->family, 0, &vk->queue);
    vk->pool = vulkan_pool(vk, vk->family);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    CHECK(vkCreateFence(vk->device, &fence, NULL, &vk->fence));
    create_values(vk);
    create_descriptors(vk);
    create_pipeline(vk);
}

void vulkan_open(struct vulkan *vk)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_1};
    vulkan_open_instance(vk,
                         &(VkInstanceCreateInfo){.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                 .pApplicationInfo = &application});
    const char *extension = vulkan_calibration_extension(vk);
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, vk->family, 1, &(float){1}};
    vulkan_open_device(vk, &(VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                                 .queueCreateInfoCount = 1,
                                                 .pQueueCreateInfos = &queue,
                                                 .enabledExtensionCount = extension != NULL,
                                                 .ppEnabledExtensionNames = &extension});
}

void vulkan_close_device(struct vulkan *vk)
{
    vkDestroyPipeline(vk->device, vk->pipeline, NULL);
    vkDestroyPipelineLayout(vk->device, vk->layout, NULL);
    vkDestroyDescriptorPool(vk->device, vk->descriptors, NULL);
    vkDestroyDescriptorSetLayout(vk->device, vk->set_layout, NULL);
    vkDestroyBuffer(vk->device, vk->buffer, NULL);
    vkFreeMemory(vk->device, vk->memory, NULL);
    vkDestroyFence(vk->device, vk->fence, NULL);
    vkDestroyCommandPool(vk->device, vk->pool, NULL);
    vkDestroyDevice(vk->device, NULL);
}

void vulkan_close(struct vulkan *vk)
{
    vulkan_close_device(vk);
    vkDestroyInstance(vk->instance, NULL);
}

VkCommandPool vulkan_pool(const struct vulkan *vk, uint32_t family)
{
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(vk->device, &info, NULL, &pool));
    return pool;
}

VkCommandBuffer vulkan_commands(const struct vulkan *vk, VkCommandPool pool,
                                VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                        level, 1};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(vk->device, &info, &commands));
    return commands;
}

void vulkan_begin(VkCommandBuffer commands, VkCommandBufferUsageFlags usage)
{
    VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage,
                                     &nothing};
    CHECK(vkBeginCommandBuffer(commands, &info));
}

void vulkan_iterate(const struct vulkan *vk, VkCommandBuffer commands, uint32_t count,
                    uint32_t steps)
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, vk->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, vk->layout, 0, 1, &vk->set, 0,
                            NULL);
    vkCmdPushConstants(commands, vk->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof steps, &steps);
    vkCmdDispatch(commands, count / GROUP_SIZE, 1, 1);
    vulkan_barrier(commands);
}

void vulkan_barrier(VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                   VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
}

VkSubmitInfo vulkan_submit_info(const VkCommandBuffer *commands, uint32_t count)
{
    return (VkSubmitInfo){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = count,
                          .pCommandBuffers = commands};
}

void vulkan_wait(const struct vulkan *vk)
{
    CHECK(vkWaitForFences(vk->device, 1, &vk->fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(vk->device, 1, &vk->fence));
}
