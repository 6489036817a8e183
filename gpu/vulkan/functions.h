/* The device functions that the engine calls. They come from the program's loader, or from the
 * layer below, so nothing here links to Vulkan. */
#ifndef TANDEM_GPU_VULKAN_FUNCTIONS_H
#define TANDEM_GPU_VULKAN_FUNCTIONS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#define ENGINE_FUNCTIONS(X)        \
    X(AllocateCommandBuffers)      \
    X(AllocateMemory)              \
    X(BeginCommandBuffer)          \
    X(BindBufferMemory)            \
    X(CmdCopyQueryPoolResults)     \
    X(CmdPipelineBarrier)          \
    X(CmdResetQueryPool)           \
    X(CmdWriteTimestamp)           \
    X(CreateBuffer)                \
    X(CreateCommandPool)           \
    X(CreateFence)                 \
    X(CreateQueryPool)             \
    X(DestroyBuffer)               \
    X(DestroyCommandPool)          \
    X(DestroyFence)                \
    X(DestroyQueryPool)            \
    X(EndCommandBuffer)            \
    X(FreeMemory)                  \
    X(GetBufferMemoryRequirements) \
    X(GetFenceStatus)              \
    X(GetQueryPoolResults)         \
    X(MapMemory)                   \
    X(QueueSubmit)                 \
    X(ResetFences)                 \
    X(WaitForFences)

#define FUNCTION_FIELD(name) PFN_vk##name name;

struct functions {
    ENGINE_FUNCTIONS(FUNCTION_FIELD)
    /* NULL unless the device has them enabled. The KHR form has the EXT form's signature. */
    PFN_vkResetQueryPool ResetQueryPool;
    PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps;
};

/* The first structure of that type in a pNext chain, or NULL. */
static inline const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

/* What the loader put in the chain of a create info for layers. The structures for instances and
 * for devices start alike. */
static inline void *loader_link(const void *info, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *link = chain_find(info, type);
    while (link && link->function != function)
        link = chain_find(link->pNext, type);
    return (void *)link;
}

/* A handle as a table's key. Only 64-bit processes are recorded, so every handle is a pointer. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* What a device shares with its queues and command buffers, and an instance with its physical
 * devices: the loader's table, which is the first word of each. */
static inline uint64_t dispatch_key(const void *handle)
{
    return KEY(*(void *const *)handle);
}

#endif
