/* Puts zones around dispatches, copies, clears and debug labels. */
#include "gpu/vulkan/layer/layer.h"

static struct bytes bytes_described(const struct description *description)
{
    return bytes_of(description->bytes, (size_t)(description->end - description->bytes));
}

void command_begin(struct commands commands, tandem_site *site, enum gpu_work work,
                   const struct description *description)
{
    if (!commands.recording)
        return;
    commands.recording->state->fresh = false;
    recording_mark(commands.recording,
                   (struct mark){.site = tandem_recorder_site(site), .work = work, .begins = true},
                   bytes_described(description));
}

void command_end(struct commands commands, tandem_site *site)
{
    if (commands.recording)
        recording_mark(commands.recording, (struct mark){.site = tandem_recorder_site(site)},
                       NO_BYTES);
}

/* Defines the hook of a command that is a zone. `describe` fills in `about`, and the command's
 * arguments after `buffer` follow it. */
#define TIMED(command, work, parameters, describe, ...)     \
    void hook_##command parameters                          \
    {                                                       \
        static tandem_site site = {.name = "vk" #command};  \
        struct commands commands = commands_of(buffer);     \
        struct description about;                           \
        about.end = about.bytes;                            \
        describe;                                           \
        command_begin(commands, &site, work, &about);       \
        commands.device->next.command(buffer, __VA_ARGS__); \
        command_end(commands, &site);                       \
    }

/* ---- Dispatches ----------------------------------------------------------------------------- */

void hook_CmdBindPipeline(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipeline pipeline)
{
    struct commands commands = commands_of(buffer);
    if (commands.recording && point == VK_PIPELINE_BIND_POINT_COMPUTE)
        commands.recording->state->compute = pipeline;
    if (commands.recording && point == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR)
        commands.recording->state->ray_tracing = pipeline;
    commands.device->next.CmdBindPipeline(buffer, point, pipeline);
}

static void name_after_pipeline(struct description *about, struct commands commands, bool rays)
{
    if (!commands.recording)
        return;
    const struct command_state *state = commands.recording->state;
    about->end = put_object_name(about->end, commands.device, NAMED_PIPELINE,
                                 KEY(rays ? state->ray_tracing : state->compute), NULL);
}

static void describe_grid(struct description *about, struct commands commands, bool rays,
                          uint32_t x, uint32_t y, uint32_t z)
{
    name_after_pipeline(about, commands, rays);
    about->end = gpu_put_sizes(about->end, rays ? "rays" : "groups", (uint64_t[]){x, y, z}, 3);
}

TIMED(CmdDispatch, GPU_WORK_KERNEL, (VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z),
      describe_grid(&about, commands, false, x, y, z), x, y, z)

TIMED(CmdDispatchBase, GPU_WORK_KERNEL,
      (VkCommandBuffer buffer, uint32_t base_x, uint32_t base_y, uint32_t base_z, uint32_t x,
       uint32_t y, uint32_t z),
      describe_grid(&about, commands, false, x, y, z), base_x, base_y, base_z, x, y, z)

TIMED(CmdDispatchIndirect, GPU_WORK_KERNEL,
      (VkCommandBuffer buffer, VkBuffer arguments, VkDeviceSize offset),
      name_after_pipeline(&about, commands, false), arguments, offset)

typedef const VkStridedDeviceAddressRegionKHR *shader_table;

TIMED(CmdTraceRaysKHR, GPU_WORK_KERNEL,
      (VkCommandBuffer buffer, shader_table generate, shader_table miss, shader_table hit,
       shader_table callable, uint32_t x, uint32_t y, uint32_t z),
      describe_grid(&about, commands, true, x, y, z), generate, miss, hit, callable, x, y, z)

TIMED(CmdTraceRaysIndirectKHR, GPU_WORK_KERNEL,
      (VkCommandBuffer buffer, shader_table generate, shader_table miss, shader_table hit,
       shader_table callable, VkDeviceAddress arguments),
      name_after_pipeline(&about, commands, true), generate, miss, hit, callable, arguments)

TIMED(CmdBuildAccelerationStructuresKHR, GPU_WORK_KERNEL,
      (VkCommandBuffer buffer, uint32_t count,
       const VkAccelerationStructureBuildGeometryInfoKHR *infos,
       const VkAccelerationStructureBuildRangeInfoKHR *const *ranges),
      about.end = put_number_attribute(about.end, "structures", count), count, infos, ranges)

/* ---- Copies and clears ---------------------------------------------------------------------- */

struct object {
    enum named kind;
    uint64_t handle;
};

#define BUFFER(handle) ((struct object){NAMED_BUFFER, KEY(handle)})
#define IMAGE(handle) ((struct object){NAMED_IMAGE, KEY(handle)})
#define NOTHING BUFFER(NULL)

/* An amount of 0 is not known. */
static void describe_transfer(struct description *about, struct commands commands,
                              struct object from, struct object to, const char *unit,
                              uint64_t amount)
{
    about->end = put_object_name(about->end, commands.device, from.kind, from.handle, "from");
    about->end = put_object_name(about->end, commands.device, to.kind, to.handle, "to");
    if (amount)
        about->end = put_number_attribute(about->end, unit, amount);
}

#define TRANSFER(from, to, unit, amount) describe_transfer(&about, commands, from, to, unit, amount)

/* The same, for the sum of `amount` over the regions; it refers to each as regions[i]. */
#define REGIONS(from, to, unit, count, amount) \
    uint64_t sum = 0;                          \
    for (uint32_t i = 0; i < (count); i++)     \
        sum += (amount);                       \
    TRANSFER(from, to, unit, sum)

static uint64_t texels(VkExtent3D extent, VkImageSubresourceLayers layers)
{
    uint64_t count = layers.layerCount == VK_REMAINING_ARRAY_LAYERS ? 0 : layers.layerCount;
    return count * extent.width * extent.height * extent.depth;
}

TIMED(CmdCopyBuffer, GPU_WORK_COPY,
      (VkCommandBuffer buffer, VkBuffer from, VkBuffer to, uint32_t count,
       const VkBufferCopy *regions),
      REGIONS(BUFFER(from), BUFFER(to), "bytes", count, regions[i].size), from, to, count, regions)

TIMED(CmdCopyBuffer2, GPU_WORK_COPY, (VkCommandBuffer buffer, const VkCopyBufferInfo2 *info),
      REGIONS(BUFFER(info->srcBuffer), BUFFER(info->dstBuffer), "bytes", info->regionCount,
              info->pRegions[i].size),
      info)

#define IMAGE_TO_IMAGE(command, region_type, info_type)                                      \
    TIMED(command, GPU_WORK_COPY,                                                            \
          (VkCommandBuffer buffer, VkImage from, VkImageLayout from_layout, VkImage to,      \
           VkImageLayout to_layout, uint32_t count, const region_type *regions),             \
          REGIONS(IMAGE(from), IMAGE(to), "texels", count,                                   \
                  texels(regions[i].extent, regions[i].srcSubresource)),                     \
          from, from_layout, to, to_layout, count, regions)                                  \
    TIMED(command##2, GPU_WORK_COPY, (VkCommandBuffer buffer, const info_type *info),        \
          REGIONS(IMAGE(info->srcImage), IMAGE(info->dstImage), "texels", info->regionCount, \
                  texels(info->pRegions[i].extent, info->pRegions[i].srcSubresource)),       \
          info)

IMAGE_TO_IMAGE(CmdCopyImage, VkImageCopy, VkCopyImageInfo2)
IMAGE_TO_IMAGE(CmdResolveImage, VkImageResolve, VkResolveImageInfo2)

#define BUFFER_AND_IMAGE(from, to, count, regions) \
    REGIONS(from, to, "texels", count,             \
            texels((regions)[i].imageExtent, (regions)[i].imageSubresource))

TIMED(CmdCopyBufferToImage, GPU_WORK_COPY,
      (VkCommandBuffer buffer, VkBuffer from, VkImage to, VkImageLayout layout, uint32_t count,
       const VkBufferImageCopy *regions),
      BUFFER_AND_IMAGE(BUFFER(from), IMAGE(to), count, regions), from, to, layout, count, regions)

TIMED(CmdCopyBufferToImage2, GPU_WORK_COPY,
      (VkCommandBuffer buffer, const VkCopyBufferToImageInfo2 *info),
      BUFFER_AND_IMAGE(BUFFER(info->srcBuffer), IMAGE(info->dstImage), info->regionCount,
                       info->pRegions),
      info)

TIMED(CmdCopyImageToBuffer, GPU_WORK_COPY,
      (VkCommandBuffer buffer, VkImage from, VkImageLayout layout, VkBuffer to, uint32_t count,
       const VkBufferImageCopy *regions),
      BUFFER_AND_IMAGE(IMAGE(from), BUFFER(to), count, regions), from, layout, to, count, regions)

TIMED(CmdCopyImageToBuffer2, GPU_WORK_COPY,
      (VkCommandBuffer buffer, const VkCopyImageToBufferInfo2 *info),
      BUFFER_AND_IMAGE(IMAGE(info->srcImage), BUFFER(info->dstBuffer), info->regionCount,
                       info->pRegions),
      info)

TIMED(CmdBlitImage, GPU_WORK_COPY,
      (VkCommandBuffer buffer, VkImage from, VkImageLayout from_layout, VkImage to,
       VkImageLayout to_layout, uint32_t count, const VkImageBlit *regions, VkFilter filter),
      TRANSFER(IMAGE(from), IMAGE(to), "regions", count), from, from_layout, to, to_layout, count,
      regions, filter)

TIMED(CmdBlitImage2, GPU_WORK_COPY, (VkCommandBuffer buffer, const VkBlitImageInfo2 *info),
      TRANSFER(IMAGE(info->srcImage), IMAGE(info->dstImage), "regions", info->regionCount), info)

TIMED(CmdUpdateBuffer, GPU_WORK_COPY,
      (VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset, VkDeviceSize size,
       const void *data),
      TRANSFER(NOTHING, BUFFER(to), "bytes", size), to, offset, size, data)

TIMED(CmdFillBuffer, GPU_WORK_FILL,
      (VkCommandBuffer buffer, VkBuffer to, VkDeviceSize offset, VkDeviceSize size, uint32_t data),
      TRANSFER(NOTHING, BUFFER(to), "bytes", size == VK_WHOLE_SIZE ? 0 : size), to, offset, size,
      data)

#define CLEAR(command, value_type)                                                            \
    TIMED(command, GPU_WORK_FILL,                                                             \
          (VkCommandBuffer buffer, VkImage to, VkImageLayout layout, const value_type *value, \
           uint32_t count, const VkImageSubresourceRange *ranges),                            \
          TRANSFER(NOTHING, IMAGE(to), "ranges", count), to, layout, value, count, ranges)

CLEAR(CmdClearColorImage, VkClearColorValue)
CLEAR(CmdClearDepthStencilImage, VkClearDepthStencilValue)

/* ---- Labels --------------------------------------------------------------------------------- */

static tandem_site label_site = {.name = "vkCmdBeginDebugUtilsLabelEXT"};
static tandem_site marker_site = {.name = "vkCmdDebugMarkerBeginEXT"};
static tandem_site queue_label_site = {.name = "vkQueueBeginDebugUtilsLabelEXT"};

/* A NULL color makes it an end. */
static void mark_label(struct recording *recording, tandem_site *site, enum stamp stamp,
                       const char *name, const float color[4])
{
    struct description about;
    about.end = about.bytes;
    if (name)
        about.end =
            put_attribute(about.end, ATTRIBUTE_NAME, bytes_of(name, strnlen(name, NAME_BYTES_MAX)));
    uint32_t rgb = 0;
    for (int i = 0; color && i < 3; i++)
        rgb = rgb << 8 | (color[i] > 0 ? (uint32_t)(MIN(color[i], 1) * 255) : 0);
    uint8_t digits[VARINT_MAX];
    if (rgb)
        about.end = put_attribute(about.end, ATTRIBUTE_COLOR,
                                  bytes_of(digits, (size_t)(put_varint(digits, rgb) - digits)));
    struct mark mark = {.site = tandem_recorder_site(site),
                        .stamp = stamp,
                        .begins = color != NULL,
                        .spans_batches = true};
    recording_mark(recording, mark, bytes_described(&about));
}

static struct layer_device *label(VkCommandBuffer buffer, tandem_site *site, const char *name,
                                  const float color[4])
{
    struct commands commands = commands_of(buffer);
    struct recording *recording = commands.recording;
    if (!recording)
        return commands.device;
    /* No timestamp may precede a resumption, and nothing has run since the last one anyway. */
    enum stamp stamp = recording->state->fresh ? STAMP_PREVIOUS : STAMP_OWN;
    /* It may run twice in one render pass, where its queries cannot be reset. */
    if (recording->state->continues && recording->simultaneous)
        stamp = STAMP_BARRED;
    mark_label(recording, site, stamp, name, color);
    return commands.device;
}

void hook_CmdBeginDebugUtilsLabelEXT(VkCommandBuffer buffer, const VkDebugUtilsLabelEXT *info)
{
    label(buffer, &label_site, info->pLabelName, info->color)
        ->next.CmdBeginDebugUtilsLabelEXT(buffer, info);
}

void hook_CmdEndDebugUtilsLabelEXT(VkCommandBuffer buffer)
{
    label(buffer, &label_site, NULL, NULL)->next.CmdEndDebugUtilsLabelEXT(buffer);
}

void hook_CmdDebugMarkerBeginEXT(VkCommandBuffer buffer, const VkDebugMarkerMarkerInfoEXT *info)
{
    label(buffer, &marker_site, info->pMarkerName, info->color)
        ->next.CmdDebugMarkerBeginEXT(buffer, info);
}

void hook_CmdDebugMarkerEndEXT(VkCommandBuffer buffer)
{
    label(buffer, &marker_site, NULL, NULL)->next.CmdDebugMarkerEndEXT(buffer);
}

/* A queue label runs from the start of the first batch inside it to the end of the last. */
static struct layer_device *queue_label(VkQueue handle, const char *name, const float color[4])
{
    struct layer_device *device = layer_device(handle);
    struct queue *queue = queue_find(&device->engine, handle);
    if (queue && queue->timing != TIMING_NONE)
        mark_label(&queue->labels, &queue_label_site, color ? STAMP_NEXT : STAMP_PREVIOUS, name,
                   color);
    return device;
}

void hook_QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT *info)
{
    queue_label(queue, info->pLabelName, info->color)
        ->next.QueueBeginDebugUtilsLabelEXT(queue, info);
}

void hook_QueueEndDebugUtilsLabelEXT(VkQueue queue)
{
    queue_label(queue, NULL, NULL)->next.QueueEndDebugUtilsLabelEXT(queue);
}
