/* The scenarios that know nothing of Tandem. */
#include "tests/vulkan/program.h"

static void name(VkObjectType type, const void *handle, const char *text)
{
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL,
                                          type, (uintptr_t)handle, text};
    CHECK(FUNCTION(vkSetDebugUtilsObjectNameEXT)(vk.device, &info));
}

static VkDebugUtilsLabelEXT label_of(const char *text)
{
    return (VkDebugUtilsLabelEXT){
        VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, NULL, text, {1, 0, 1, 1}};
}

static void label(VkCommandBuffer commands, const char *text)
{
    VkDebugUtilsLabelEXT info = label_of(text);
    FUNCTION(vkCmdBeginDebugUtilsLabelEXT)(commands, &info);
}

static void end_label(VkCommandBuffer commands)
{
    FUNCTION(vkCmdEndDebugUtilsLabelEXT)(commands);
}

static void copy_through_image(VkCommandBuffer commands)
{
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R32_SFLOAT,
                              .extent = {16, 8, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkImage image;
    CHECK(vkCreateImage(vk.device, &info, NULL, &image));
    CHECK(vkBindImageMemory(vk.device, image, vk.memory, 65536));
    name(VK_OBJECT_TYPE_IMAGE, image, "picture");
    VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    VkImageMemoryBarrier ready = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                  .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                  .newLayout = layout,
                                  .image = image,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &ready);
    vkCmdClearColorImage(commands, image, layout, &(VkClearColorValue){{0.25F}}, 1,
                         &ready.subresourceRange);
    vulkan_barrier(commands);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = info.extent};
    vkCmdCopyImageToBuffer(commands, image, layout, vk.buffer, 1, &region);
    vulkan_barrier(commands);
    CHECK(vkEndCommandBuffer(commands));
    submit_and_wait(&commands, 1);
    vkDestroyImage(vk.device, image, NULL);
}

static void commands(void)
{
    struct pass pass = pass_create(0);
    VkCommandBuffer buffers[] = {begin(PRIMARY, 0), begin(PRIMARY, 0)};
    VkCommandBuffer first = buffers[0], second = buffers[1];
    name(VK_OBJECT_TYPE_QUEUE, vk.queue, "main queue");
    name(VK_OBJECT_TYPE_BUFFER, vk.buffer, "values");
    name(VK_OBJECT_TYPE_RENDER_PASS, pass.pass, "shadows");
    name(VK_OBJECT_TYPE_COMMAND_BUFFER, first, "opening");

    vulkan_iterate(&vk, first, 2 * GROUP_SIZE, 1);
    name(VK_OBJECT_TYPE_PIPELINE, vk.pipeline, "logistic");
    label(first, "across");
    vulkan_iterate(&vk, first, 3 * GROUP_SIZE, 1);
    CHECK(vkEndCommandBuffer(first));
    vkCmdCopyBuffer(second, vk.buffer, vk.buffer, 2,
                    (VkBufferCopy[]){{0, 4096, 100}, {512, 8192, 28}});
    vulkan_barrier(second);
    pass_begin(pass, second, VK_SUBPASS_CONTENTS_INLINE);
    label(second, "inside");
    end_label(second);
    vkCmdNextSubpass(second, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdEndRenderPass(second);
    end_label(second);
    CHECK(vkEndCommandBuffer(second));

    VkDebugUtilsLabelEXT on_queue = label_of("job");
    FUNCTION(vkQueueBeginDebugUtilsLabelEXT)(vk.queue, &on_queue);
    submit_and_wait(buffers, 2);
    copy_through_image(begin(PRIMARY, 0));
    FUNCTION(vkQueueEndDebugUtilsLabelEXT)(vk.queue);
    pass_destroy(pass);
}

static void render(VkCommandBuffer buffer, VkRenderingFlags flags)
{
    vkCmdBeginRendering(buffer, &(VkRenderingInfo){.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                                   .flags = flags,
                                                   .renderArea.extent = {32, 16},
                                                   .layerCount = 1});
    vkCmdEndRendering(buffer);
}

/* A render pass that is suspended in one buffer and resumed in the next. */
static void suspended(void)
{
    VkCommandBuffer buffers[] = {begin(PRIMARY, 0), begin(PRIMARY, 0)};
    label(buffers[0], "ends in the gap");
    render(buffers[0], VK_RENDERING_SUSPENDING_BIT);
    end_label(buffers[0]);
    CHECK(vkEndCommandBuffer(buffers[0]));
    label(buffers[1], "begins in the gap");
    render(buffers[1], VK_RENDERING_RESUMING_BIT);
    end_label(buffers[1]);
    CHECK(vkEndCommandBuffer(buffers[1]));
    submit_and_wait(buffers, 2);
}

/* Secondaries that run twice in one primary: outside a render pass, and inside one. */
static void repeated(void)
{
    struct pass pass = pass_create(0);
    VkCommandBuffer outside = begin(SECONDARY, SIMULTANEOUS);
    fill(outside);
    CHECK(vkEndCommandBuffer(outside));
    VkCommandBuffer inside = pass_secondary(pass, 0, SIMULTANEOUS);
    label(inside, "drawn twice");
    end_label(inside);
    CHECK(vkEndCommandBuffer(inside));

    VkCommandBuffer primary = begin(PRIMARY, 0);
    vkCmdExecuteCommands(primary, 2, (VkCommandBuffer[]){outside, outside});
    pass_begin(pass, primary, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(primary, 2, (VkCommandBuffer[]){inside, inside});
    vkCmdNextSubpass(primary, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdEndRenderPass(primary);
    CHECK(vkEndCommandBuffer(primary));
    submit_and_wait(&primary, 1);
    pass_destroy(pass);
}

/* Three batches on one timeline: the first waits for the host, each other for the one before,
 * and the host for the second. The
 * third's chain counts its command buffers. */
static void timeline(void)
{
    VkSemaphore semaphore = create_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    VkCommandBuffer buffer = begin(PRIMARY, SIMULTANEOUS);
    fill(buffer);
    CHECK(vkEndCommandBuffer(buffer));
    static const uint64_t values[] = {0, 5, 10, 15};
    static const uint32_t index = 0, mask = 1;
    VkDeviceGroupSubmitInfo group = {
        VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, NULL, 1, &index, 1, &mask, 1, &index};
    for (int i = 0; i < 3; i++) {
        uint64_t awaited = i ? values[i] - 1 : 1;
        VkTimelineSemaphoreSubmitInfo chain = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               i == 2 ? &group : NULL,
                                               1,
                                               &awaited,
                                               1,
                                               &values[i + 1]};
        VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             &chain,
                             1,
                             &semaphore,
                             &stage,
                             1,
                             &buffer,
                             1,
                             &semaphore};
        CHECK(vkQueueSubmit(vk.queue, 1, &info, i == 2 ? vk.fence : VK_NULL_HANDLE));
    }
    VkSemaphoreSignalInfo go = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, semaphore, 1};
    CHECK(vkSignalSemaphore(vk.device, &go));
    VkSemaphoreWaitInfo wait = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &semaphore, &values[2]};
    CHECK(vkWaitSemaphores(vk.device, &wait, UINT64_MAX));
    vulkan_wait(&vk);
    vkDestroySemaphore(vk.device, semaphore, NULL);
}

const struct scenario layer_scenarios[] = {{"commands", commands},
                                           {"suspended", suspended},
                                           {"repeated", repeated},
                                           {"timeline", timeline},
                                           {0}};
