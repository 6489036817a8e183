/* Tandem: GPU zones for Vulkan 1.0 and later. With volk, include volk.h first.
 *
 *     tandem_vk_context *gpu;
 *     tandem_vk_context_create(&info, &gpu);
 *     ...
 *     {
 *         TANDEM_VK_ZONE(gpu, "blur", commands);
 *         vkCmdDispatch(commands, 64, 64, 1);
 *     }
 *     ...
 *     tandem_vk_queue_submit(gpu, vkQueueSubmit, queue, 1, &submit, fence);
 *     ...
 *     tandem_vk_context_destroy(gpu);
 *
 * Results are collected in the background. A command buffer that is submitted only once may go
 * through plain vkQueueSubmit(). Every call takes a NULL context, which is what a process that is
 * not recording gets. docs/vulkan.md is the manual. */
#ifndef TANDEM_VULKAN_H
#define TANDEM_VULKAN_H

#include <vulkan/vulkan_core.h>

#include <tandem/tandem.h>

/* Times the commands recorded in the rest of the enclosing block, which must end before
 * vkEndCommandBuffer(). `context` is that of the queue that will run them. The buffer may be
 * primary or secondary, and inside a render pass or not; but a subpass that was begun for
 * secondaries takes no timestamps, and nor does the gap in a suspended render pass. */
#define TANDEM_VK_ZONE(context, name, command_buffer)                    \
    TANDEM_UNIQUE_BEGIN TANDEM_VK_ZONE_AS(context, name, command_buffer, \
                                          TANDEM_UNIQUE(tandem_vk_zone_)) TANDEM_UNIQUE_END
#define TANDEM_VK_ZONE_AS(context, name, command_buffer, zone) \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);               \
    tandem_vk_zone zone TANDEM_SCOPED(tandem_vk_zone_end) =    \
        tandem_vk_zone_begin(context, &TANDEM_JOIN(zone, _site), command_buffer)

/* An explicit pair, which declares the handle `zone`. It ends in the command buffer that it began
 * in. */
#define TANDEM_VK_ZONE_BEGIN(context, zone, name, command_buffer) \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);                  \
    tandem_vk_zone zone = tandem_vk_zone_begin(context, &TANDEM_JOIN(zone, _site), command_buffer)
#define TANDEM_VK_ZONE_END(zone) tandem_vk_zone_end(&(zone))

#ifdef TANDEM_DISABLE
#define TANDEM_VK_ACTIVE(context) ((void)(context), false)
#else
#define TANDEM_VK_ACTIVE(context) ((context) != NULL)
#endif

TANDEM_DECLARATIONS_BEGIN

typedef struct tandem_vk_context tandem_vk_context;

typedef struct tandem_vk_context_info {
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;
    uint32_t queue_family;

    /* The rest may be left zero. */
    const char *name; /* of the queue's track; copied */
    /* The device was created with the hostQueryReset feature. A transfer-only queue needs it. */
    bool host_query_reset;
    /* Every command buffer with zones goes through tandem_vk_queue_submit(). */
    bool every_submit;
    /* With neither of those: how many zones can be recorded between two calls that use the queue
     * (submit or calibrate), since only the queue can reset queries. 0 means 32,768. */
    uint32_t reserve;
    /* The most views of any multiview render pass that has zones inside it. */
    uint32_t views;
} tandem_vk_context_info;

typedef struct tandem_vk_zone {
    tandem_vk_context *context; /* NULL: not being recorded */
    VkCommandBuffer command_buffer;
    uint32_t site;
} tandem_vk_zone;

/* For the inline functions below. */
TANDEM_API tandem_status tandem_vk_v1_create(const tandem_vk_context_info *info,
                                             tandem_vk_context **context) TANDEM_ELSE(TANDEM_OK);
TANDEM_API uint32_t tandem_vk_v1_begin(tandem_vk_context *context, tandem_site *site,
                                       VkCommandBuffer command_buffer) TANDEM_ELSE(0);
TANDEM_API void tandem_vk_v1_end(tandem_vk_context *context, uint32_t site,
                                 VkCommandBuffer command_buffer) TANDEM_ELSE();
TANDEM_API VkResult tandem_vk_v1_submit(tandem_vk_context *context, int version,
                                        PFN_vkVoidFunction submit, VkQueue queue, uint32_t count,
                                        const void *submits, VkFence fence) TANDEM_ELSE(VK_SUCCESS);

/* Makes a calibrated context for one queue. It may submit to the queue, which no other thread may
 * be using. Enable VK_KHR_calibrated_timestamps or its EXT form on the device for the best
 * placement. `*context` is NULL on failure, and when the process is not recording. Contexts for
 * the same queue share a track, and each is destroyed. */
TANDEM_INLINE tandem_status tandem_vk_context_create(const tandem_vk_context_info *info,
                                                     tandem_vk_context **context)
{
    if (!context)
        return TANDEM_ERROR_ARGUMENT;
    *context = NULL;
    return tandem_vk_v1_create(info, context);
}

/* Samples the device's clock now, and refills the reserve. It may submit to the queue. */
TANDEM_API tandem_status tandem_vk_calibrate(tandem_vk_context *context) TANDEM_ELSE(TANDEM_OK);

/* Collects what is left. Call it once the queue is idle, and before vkDestroyDevice(). Command
 * buffers that hold the context's zones cannot be submitted afterwards. */
TANDEM_API void tandem_vk_context_destroy(tandem_vk_context *context) TANDEM_ELSE();

/* Says that a command buffer is being reset or freed, so that its queries are taken back at once.
 * Otherwise that happens when a later zone in a buffer with the same handle has run. */
TANDEM_API void tandem_vk_forget(tandem_vk_context *context, VkCommandBuffer command_buffer)
    TANDEM_ELSE();

/* Calls `submit`, the program's vkQueueSubmit, and returns its result. Every submission of a
 * command buffer through here gives its zones afresh. */
TANDEM_INLINE VkResult tandem_vk_queue_submit(tandem_vk_context *context, PFN_vkQueueSubmit submit,
                                              VkQueue queue, uint32_t count,
                                              const VkSubmitInfo *submits, VkFence fence)
{
    if (!TANDEM_VK_ACTIVE(context))
        return submit(queue, count, submits, fence);
    return tandem_vk_v1_submit(context, 1, (PFN_vkVoidFunction)submit, queue, count, submits,
                               fence);
}

#ifdef VK_VERSION_1_3
/* The same for vkQueueSubmit2 and vkQueueSubmit2KHR. */
TANDEM_INLINE VkResult tandem_vk_queue_submit2(tandem_vk_context *context,
                                               PFN_vkQueueSubmit2 submit, VkQueue queue,
                                               uint32_t count, const VkSubmitInfo2 *submits,
                                               VkFence fence)
{
    if (!TANDEM_VK_ACTIVE(context))
        return submit(queue, count, submits, fence);
    return tandem_vk_v1_submit(context, 2, (PFN_vkVoidFunction)submit, queue, count, submits,
                               fence);
}
#endif

TANDEM_INLINE tandem_vk_zone tandem_vk_zone_begin(tandem_vk_context *context, tandem_site *site,
                                                  VkCommandBuffer command_buffer)
{
    tandem_vk_zone zone = {NULL, command_buffer, 0};
    if (TANDEM_VK_ACTIVE(context))
        zone.site = tandem_vk_v1_begin(context, site, command_buffer);
    if (zone.site)
        zone.context = context;
    return zone;
}

TANDEM_INLINE void tandem_vk_zone_end(tandem_vk_zone *zone)
{
    if (TANDEM_VK_ACTIVE(zone->context))
        tandem_vk_v1_end(zone->context, zone->site, zone->command_buffer);
    zone->context = NULL;
}

TANDEM_DECLARATIONS_END

#endif
