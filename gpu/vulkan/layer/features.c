/* Turns on what the engine can use: calibrated timestamps, and host query reset for transfer-only
 * queues. The program's own structures are never written to. */
#include "gpu/vulkan/layer/layer.h"

enum {
    FAMILIES_MAX = 32,
    COPIES_MAX = 16
};

/* The structures that the layer can copy, to change one that lies behind them in a chain. */
union link {
    VkBaseOutStructure base;
    VkLayerDeviceCreateInfo loader;
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceVulkan13Features features13;
    VkPhysicalDeviceHostQueryResetFeatures host_reset;
};

static size_t size_of(VkStructureType type)
{
    switch (type) {
    case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO:
        return sizeof(VkLayerDeviceCreateInfo);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
        return sizeof(VkPhysicalDeviceFeatures2);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan11Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan12Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
        return sizeof(VkPhysicalDeviceVulkan13Features);
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES:
        return sizeof(VkPhysicalDeviceHostQueryResetFeatures);
    default:
        return 0;
    }
}

const char **extensions_copy(const char *const *names, uint32_t count, uint32_t extra)
{
    const char **copy = calloc((size_t)count + extra, sizeof *copy);
    for (uint32_t i = 0; copy && i < count; i++)
        copy[i] = names[i];
    return copy;
}

bool extensions_have(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (names[i] && !strcmp(names[i], name))
            return true;
    return false;
}

/* Replaces the chain, as far as `wanted`, with a copy. Returns the copy of `wanted`, or NULL. */
static union link *copy_chain(struct device_request *request, const void *wanted)
{
    union link *copies = request->copies = calloc(COPIES_MAX, sizeof *copies);
    const VkBaseInStructure *link = request->info.pNext;
    for (size_t i = 0; copies && link && i < COPIES_MAX && size_of(link->sType); i++) {
        memcpy(&copies[i], link, size_of(link->sType));
        if (i)
            copies[i - 1].base.pNext = &copies[i].base;
        if (link == wanted) {
            request->info.pNext = copies;
            return &copies[i];
        }
        link = link->pNext;
    }
    return NULL;
}

struct offered {
    VkExtensionProperties *extensions;
    uint32_t count;
};

static bool is_enabled(const struct device_request *request, const char *name)
{
    return extensions_have(request->extensions, request->info.enabledExtensionCount, name);
}

/* Returns whether the extension is now enabled. */
static bool enable(struct device_request *request, const struct offered *offered, const char *name)
{
    for (uint32_t i = 0; i < offered->count && !is_enabled(request, name); i++)
        if (!strcmp(offered->extensions[i].extensionName, name)) {
            request->extensions[request->info.enabledExtensionCount++] = name;
            request->features.added[request->features.added_count++] = name;
        }
    return is_enabled(request, name);
}

static bool has_transfer_only_queue(const VkDeviceCreateInfo *info,
                                    const struct device_source *source)
{
    VkQueueFamilyProperties families[FAMILIES_MAX];
    uint32_t count = FAMILIES_MAX;
    INSTANCE_FUNCTION(source, GetPhysicalDeviceQueueFamilyProperties)
    (source->physical_device, &count, families);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        if (family < count &&
            !(families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
            return true;
    }
    return false;
}

/* Every device that has Vulkan 1.2 or the extension has the feature. */
static bool enable_host_reset(struct device_request *request, const struct offered *offered)
{
    const VkPhysicalDeviceVulkan12Features *features12 =
        chain_find(request->info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    const VkPhysicalDeviceHostQueryResetFeatures *separate = chain_find(
        request->info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES);
    if ((features12 && features12->hostQueryReset) || (separate && separate->hostQueryReset))
        return true;
    if (!features12 && !enable(request, offered, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME))
        return false;
    if (!features12 && !separate) {
        request->host_reset = (VkPhysicalDeviceHostQueryResetFeatures){
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
            (void *)request->info.pNext, VK_TRUE};
        request->info.pNext = &request->host_reset;
        return true;
    }
    union link *copy = copy_chain(request, features12 ? (const void *)features12 : separate);
    if (copy)
        *(features12 ? &copy->features12.hostQueryReset : &copy->host_reset.hostQueryReset) =
            VK_TRUE;
    return copy;
}

static void note_choices(struct layer_features *features, const void *chain)
{
    const VkPhysicalDeviceVulkan13Features *features13 =
        chain_find(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    const VkPhysicalDeviceDynamicRenderingFeatures *rendering =
        chain_find(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
    const VkDeviceGroupDeviceCreateInfo *group =
        chain_find(chain, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    features->dynamic_rendering =
        (features13 && features13->dynamicRendering) || (rendering && rendering->dynamicRendering);
    features->device_group = group && group->physicalDeviceCount > 1;
}

void device_request_make(struct device_request *request, const VkDeviceCreateInfo *info,
                         const struct device_source *source)
{
    note_choices(&request->features, info->pNext);
    request->extensions =
        extensions_copy(info->ppEnabledExtensionNames, info->enabledExtensionCount,
                        COUNT_OF(request->features.added));
    if (!request->extensions)
        return;
    request->info.ppEnabledExtensionNames = request->extensions;

    PFN_vkEnumerateDeviceExtensionProperties enumerate =
        INSTANCE_FUNCTION(source, EnumerateDeviceExtensionProperties);
    struct offered offered = {0};
    if (enumerate(source->physical_device, NULL, &offered.count, NULL) < 0 ||
        !(offered.extensions = calloc(offered.count + 1, sizeof *offered.extensions)) ||
        enumerate(source->physical_device, NULL, &offered.count, offered.extensions) < 0)
        offered.count = 0;
    /* The EXT form comes first: loaders and layers of any age know it. */
    if (!is_enabled(request, "VK_KHR_calibrated_timestamps") &&
        !enable(request, &offered, "VK_EXT_calibrated_timestamps"))
        enable(request, &offered, "VK_KHR_calibrated_timestamps");
    if (has_transfer_only_queue(info, source))
        request->features.host_reset = enable_host_reset(request, &offered);
    free(offered.extensions);
}

void device_request_free(struct device_request *request)
{
    free(request->extensions);
    free(request->copies);
}
