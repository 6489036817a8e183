/* The layer: the engine's front for programs that were not built with Tandem. */
#ifndef TANDEM_GPU_VULKAN_LAYER_LAYER_H
#define TANDEM_GPU_VULKAN_LAYER_LAYER_H

#include "gpu/vulkan/mark.h"

/* The functions that each file intercepts. X(name) stands for vkNAME and, where it was promoted,
 * for its KHR form; the file defines hook_NAME. */
#define RECORDING_HOOKS(X)    \
    X(CreateCommandPool)      \
    X(DestroyCommandPool)     \
    X(ResetCommandPool)       \
    X(AllocateCommandBuffers) \
    X(FreeCommandBuffers)     \
    X(ResetCommandBuffer)     \
    X(BeginCommandBuffer)     \
    X(CmdExecuteCommands)     \
    X(CreateRenderPass)       \
    X(CreateRenderPass2)      \
    X(DestroyRenderPass)      \
    X(CmdBeginRenderPass)     \
    X(CmdBeginRenderPass2)    \
    X(CmdNextSubpass)         \
    X(CmdNextSubpass2)        \
    X(CmdEndRenderPass)       \
    X(CmdEndRenderPass2)      \
    X(CmdBeginRendering)      \
    X(CmdEndRendering)

#define COMMAND_HOOKS(X)                 \
    X(CmdBindPipeline)                   \
    X(CmdDispatch)                       \
    X(CmdDispatchBase)                   \
    X(CmdDispatchIndirect)               \
    X(CmdTraceRaysKHR)                   \
    X(CmdTraceRaysIndirectKHR)           \
    X(CmdBuildAccelerationStructuresKHR) \
    X(CmdCopyBuffer)                     \
    X(CmdCopyBuffer2)                    \
    X(CmdCopyImage)                      \
    X(CmdCopyImage2)                     \
    X(CmdCopyBufferToImage)              \
    X(CmdCopyBufferToImage2)             \
    X(CmdCopyImageToBuffer)              \
    X(CmdCopyImageToBuffer2)             \
    X(CmdBlitImage)                      \
    X(CmdBlitImage2)                     \
    X(CmdResolveImage)                   \
    X(CmdResolveImage2)                  \
    X(CmdUpdateBuffer)                   \
    X(CmdFillBuffer)                     \
    X(CmdClearColorImage)                \
    X(CmdClearDepthStencilImage)         \
    X(CmdBeginDebugUtilsLabelEXT)        \
    X(CmdEndDebugUtilsLabelEXT)          \
    X(CmdDebugMarkerBeginEXT)            \
    X(CmdDebugMarkerEndEXT)              \
    X(QueueBeginDebugUtilsLabelEXT)      \
    X(QueueEndDebugUtilsLabelEXT)

#define NAME_HOOKS(X)              \
    X(SetDebugUtilsObjectNameEXT)  \
    X(DebugMarkerSetObjectNameEXT) \
    X(DestroyPipeline)             \
    X(DestroyBuffer)               \
    X(DestroyImage)

#define QUEUE_HOOKS(X)     \
    X(GetDeviceQueue)      \
    X(GetDeviceQueue2)     \
    X(QueueSubmit)         \
    X(QueueSubmit2)        \
    X(QueueWaitIdle)       \
    X(DeviceWaitIdle)      \
    X(QueuePresentKHR)     \
    X(AcquireNextImageKHR) \
    X(AcquireNextImage2KHR)

#define SYNC_HOOKS(X)   \
    X(CreateSemaphore)  \
    X(DestroySemaphore) \
    X(SignalSemaphore)  \
    X(WaitSemaphores)   \
    X(ResetFences)      \
    X(DestroyFence)     \
    X(WaitForFences)

#define DEVICE_HOOKS(X) \
    RECORDING_HOOKS(X) COMMAND_HOOKS(X) NAME_HOOKS(X) QUEUE_HOOKS(X) SYNC_HOOKS(X)

#define HOOK_DECLARATION(name) typeof(*(PFN_vk##name)0) hook_##name;
DEVICE_HOOKS(HOOK_DECLARATION)

/* What the layer turned on for itself, and what it must know of the program's choices. */
struct layer_features {
    const char *added[2]; /* device extensions */
    uint32_t added_count;
    bool host_reset;
    bool dynamic_rendering;
    bool device_group;
};

struct layer_device {
    struct device engine; /* first, so that one converts to the other */
    PFN_vkGetDeviceProcAddr get_proc;
    PFN_vkDestroyDevice destroy;
    struct {
        DEVICE_HOOKS(FUNCTION_FIELD)
    } next;
    struct layer_features features;

    /* By handle, under the engine's mutex. */
    struct table pools, passes, semaphores, fences;
    struct table names[5];
    _Atomic bool has_names;
};

/* The device that a device, queue or command buffer belongs to. */
struct layer_device *layer_device(const void *handle);

/* Frees a table and its values, under the engine's mutex or once nothing else runs. */
void table_free_all(struct table *table);

/* Replaces a value that free() releases; NULL only removes. Takes the engine's mutex. */
void layer_store(struct layer_device *device, struct table *table, uint64_t key, void *value);

/* ---- features.c ----------------------------------------------------------------------------- */

/* A device's description, with the layer's wishes added. */
struct device_request {
    VkDeviceCreateInfo info;
    struct layer_features features;
    const char **extensions;
    VkPhysicalDeviceHostQueryResetFeatures host_reset;
    void *copies; /* of the start of the program's pNext chain */
};

void device_request_make(struct device_request *request, const VkDeviceCreateInfo *info,
                         const struct device_source *source);
void device_request_free(struct device_request *request);

/* A list to free(), with room for `extra` more names. NULL if memory ran out. */
const char **extensions_copy(const char *const *names, uint32_t count, uint32_t extra);
bool extensions_have(const char *const *names, uint32_t count, const char *name);

/* ---- recordings.c --------------------------------------------------------------------------- */

struct command_state {
    struct command_pool *pool;
    struct recording *next, **link; /* in its pool */
    bool secondary;
    bool untimed;   /* no command in it can be timed */
    bool continues; /* a secondary that runs inside a render pass */
    bool fresh;     /* it may yet begin by resuming a render pass */
    bool in_pass;
    VkRenderPass pass;
    uint32_t subpass;
    VkPipeline compute, ray_tracing;
};

/* A command buffer in one of the hooks. Its recording is NULL if memory ran out. */
struct commands {
    struct layer_device *device;
    struct recording *recording;
};

struct commands commands_of(VkCommandBuffer buffer);
void pools_free(struct layer_device *device);

/* ---- commands.c ----------------------------------------------------------------------------- */

/* The attributes of a zone that is about to begin. */
struct description {
    uint8_t *end;
    uint8_t bytes[MARK_ATTRIBUTES_MAX];
};

/* Marks the edges of a command or a render pass. */
void command_begin(struct commands commands, tandem_site *site, enum gpu_work work,
                   const struct description *description);
void command_end(struct commands commands, tandem_site *site);

/* ---- names.c -------------------------------------------------------------------------------- */

enum named {
    NAMED_PIPELINE,
    NAMED_PASS,
    NAMED_COMMANDS,
    NAMED_BUFFER,
    NAMED_IMAGE
};

/* Puts the object's name, if it has one, under `key`; a NULL key makes it the zone's name. */
uint8_t *put_object_name(uint8_t *out, struct layer_device *device, enum named kind,
                         uint64_t handle, const char *key);
void name_forget(struct layer_device *device, enum named kind, uint64_t handle);

/* ---- sync.c --------------------------------------------------------------------------------- */

/* A submit_call's `submitted`: records dependencies. */
void sync_submitted(struct queue *queue, const struct submit_call *call, uint32_t index,
                    uint64_t first_id, uint64_t last_id);

/* The fence now stands for the queue's last batch. */
void sync_fence_submitted(struct layer_device *device, VkFence fence, const struct queue *queue);

/* A binary semaphore was waited for by something that is not timed. */
void sync_consumed(struct layer_device *device, VkSemaphore semaphore);

/* Records a wait that has just ended. */
void sync_waited(struct layer_device *device, uint64_t begin_ticks, uint32_t context, uint64_t id);

#endif
