/* The layer's place in the loader's chains: instances, devices, and looking functions up. */
#include "gpu/vulkan/layer/layer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "gpu/vulkan/layer/entry.h"

struct instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr get_proc;
    PFN_vkDestroyInstance destroy;
};

static struct table instances; /* by dispatch key, under the registry's lock */
static bool recording;         /* otherwise the layer intercepts only what keeps the chains whole */

static struct instance *instance_of(const void *handle)
{
    registry_lock();
    struct instance *instance = table_get(&instances, dispatch_key(handle));
    registry_unlock();
    return instance;
}

struct layer_device *layer_device(const void *handle)
{
    registry_lock();
    struct device *device = registry_get(handle);
    registry_unlock();
    return (struct layer_device *)device;
}

void table_free_all(struct table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->slots[i].value);
    table_free(table);
}

void layer_store(struct layer_device *device, struct table *table, uint64_t key, void *value)
{
    pthread_mutex_lock(&device->engine.mutex);
    free(table_remove(table, key));
    if (value && !table_put(table, key, value))
        free(value);
    pthread_mutex_unlock(&device->engine.mutex);
}

/* ---- Instances ------------------------------------------------------------------------------ */

/* Tells `tandem record`, which would otherwise say that the layer never started. */
static void leave_word(void)
{
    const char *parts = getenv("TANDEM_PARTS");
    char path[PATH_MAX];
    int saved_errno = errno;
    if (parts && snprintf(path, sizeof path, "%s/" PARTS_SCRATCH "/" LAYER_STARTED, parts) <
                     (int)sizeof path)
        mkdir(path, 0700);
    errno = saved_errno;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    VkLayerInstanceCreateInfo *link =
        loader_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    if (!link)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetInstanceProcAddr get_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    leave_word();

    /* The device extensions that the layer adds depend on this one before Vulkan 1.1. The loader
     * keeps it from any driver that lacks it. */
    const char *needed = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    VkInstanceCreateInfo wanted = *info;
    const char **extensions =
        extensions_copy(info->ppEnabledExtensionNames, info->enabledExtensionCount, 1);
    if (recording && extensions &&
        (!info->pApplicationInfo || info->pApplicationInfo->apiVersion < VK_API_VERSION_1_1) &&
        !extensions_have(extensions, info->enabledExtensionCount, needed)) {
        extensions[wanted.enabledExtensionCount++] = needed;
        wanted.ppEnabledExtensionNames = extensions;
    }
    struct instance *instance = malloc(sizeof *instance);
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get_proc(NULL, "vkCreateInstance");
    VkResult result = instance ? create(&wanted, allocator, handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    free(extensions);
    if (result == VK_SUCCESS) {
        *instance = (struct instance){
            *handle, get_proc, (PFN_vkDestroyInstance)get_proc(*handle, "vkDestroyInstance")};
        registry_lock();
        bool kept = table_put(&instances, dispatch_key(*handle), instance);
        registry_unlock();
        if (kept)
            return VK_SUCCESS;
        instance->destroy(*handle, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    free(instance);
    return result;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    registry_lock();
    struct instance *instance = table_remove(&instances, dispatch_key(handle));
    registry_unlock();
    instance->destroy(handle, allocator);
    free(instance);
}

/* ---- Devices -------------------------------------------------------------------------------- */

static void free_device(struct layer_device *device)
{
    pools_free(device);
    device_clear(&device->engine);
    table_free_all(&device->passes);
    table_free_all(&device->semaphores);
    table_free_all(&device->fences);
    for (size_t i = 0; i < COUNT_OF(device->names); i++)
        table_free_all(&device->names[i]);
    free(device);
}

/* The KHR form comes first: it is there only if enabled, whereas some drivers hand out the core
 * form to a program whose version of Vulkan lacks it. */
static PFN_vkVoidFunction next_function(const struct device_source *source, const char *khr,
                                        const char *name)
{
    PFN_vkVoidFunction function = source->get_device_proc(source->device, khr);
    return function ? function : source->get_device_proc(source->device, name);
}

static bool start_device(struct layer_device *device, const struct device_source *source)
{
    device->get_proc = source->get_device_proc;
    device->engine.layered = true;
#define LOAD(name) \
    device->next.name = (PFN_vk##name)next_function(source, "vk" #name "KHR", "vk" #name);
    DEVICE_HOOKS(LOAD)
#undef LOAD
    /* Without queue families, no queue is timed. A query is not one value on a device group. */
    if (device_init(&device->engine, source) != TANDEM_OK || device->features.device_group)
        device->engine.family_count = 0;
    registry_lock();
    bool kept = registry_put(&device->engine);
    registry_unlock();
    if (kept && recording)
        device_start(&device->engine);
    return kept;
}

static VkResult create_device(VkPhysicalDevice physical_device, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    VkLayerDeviceCreateInfo *link = loader_link(info, type, VK_LAYER_LINK_INFO);
    const VkLayerDeviceCreateInfo *callback = loader_link(info, type, VK_LOADER_DATA_CALLBACK);
    const struct instance *instance = instance_of(physical_device);
    if (!link || !callback || !instance)
        return VK_ERROR_INITIALIZATION_FAILED;
    struct device_source source = {.get_instance_proc =
                                       link->u.pLayerInfo->pfnNextGetInstanceProcAddr,
                                   .get_device_proc = link->u.pLayerInfo->pfnNextGetDeviceProcAddr,
                                   .instance = instance->handle,
                                   .physical_device = physical_device};
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    struct layer_device *device = calloc(1, sizeof *device);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    device->engine.set_loader_data = callback->u.pfnSetDeviceLoaderData;

    struct device_request request = {.info = *info};
    if (recording)
        device_request_make(&request, info, &source);
    VkResult result =
        INSTANCE_FUNCTION(&source, CreateDevice)(physical_device, &request.info, allocator, handle);
    device_request_free(&request);
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }
    source.device = *handle;
    source.host_reset = request.features.host_reset;
    device->features = request.features;
    PFN_vkDestroyDevice destroy = device->destroy =
        (PFN_vkDestroyDevice)source.get_device_proc(*handle, "vkDestroyDevice");
    if (start_device(device, &source))
        return VK_SUCCESS;
    free_device(device);
    destroy(*handle, allocator);
    return VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    struct layer_device *device = layer_device(handle);
    PFN_vkDestroyDevice destroy = device->destroy;
    registry_lock();
    registry_remove(&device->engine);
    registry_unlock();
    free_device(device);
    destroy(handle, allocator);
}

/* ---- Looking functions up ------------------------------------------------------------------- */

static PFN_vkVoidFunction find_hook(const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction hook;
    } hooks[] = {
#define ENTRY(name) {"vk" #name, (PFN_vkVoidFunction)hook_##name},
        DEVICE_HOOKS(ENTRY)
#undef ENTRY
    };
    for (size_t i = 0; recording && i < COUNT_OF(hooks); i++) {
        size_t length = strlen(hooks[i].name);
        if (!strncmp(name, hooks[i].name, length) &&
            (!name[length] || !strcmp(name + length, "KHR")))
            return hooks[i].hook;
    }
    return NULL;
}

/* Whether the function exists only because the layer enabled its extension. */
static bool is_hidden(const struct layer_features *features, const char *name)
{
    static const char *const functions[][2] = {
        {"vkGetCalibratedTimestampsKHR", "VK_KHR_calibrated_timestamps"},
        {"vkGetCalibratedTimestampsEXT", "VK_EXT_calibrated_timestamps"},
        {"vkResetQueryPoolEXT", "VK_EXT_host_query_reset"}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!strcmp(name, functions[i][0]))
            return extensions_have(features->added, features->added_count, functions[i][1]);
    return false;
}

static PFN_vkVoidFunction get_device_proc(VkDevice handle, const char *name)
{
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)get_device_proc;
    if (!strcmp(name, "vkDestroyDevice"))
        return (PFN_vkVoidFunction)destroy_device;
    const struct layer_device *device = handle ? layer_device(handle) : NULL;
    if (!device || is_hidden(&device->features, name))
        return NULL;
    PFN_vkVoidFunction next = device->get_proc(handle, name), hook = find_hook(name);
    return next && hook ? hook : next;
}

static PFN_vkVoidFunction get_instance_proc(VkInstance handle, const char *name)
{
    if (!strcmp(name, "vkGetInstanceProcAddr"))
        return (PFN_vkVoidFunction)get_instance_proc;
    if (!strcmp(name, "vkCreateInstance"))
        return (PFN_vkVoidFunction)create_instance;
    if (!strcmp(name, "vkDestroyInstance"))
        return (PFN_vkVoidFunction)destroy_instance;
    if (!strcmp(name, "vkCreateDevice"))
        return (PFN_vkVoidFunction)create_device;
    if (!strcmp(name, "vkGetDeviceProcAddr") || !strcmp(name, "vkDestroyDevice"))
        return get_device_proc(NULL, name);
    const struct instance *instance = handle ? instance_of(handle) : NULL;
    PFN_vkVoidFunction next = instance ? instance->get_proc(handle, name) : NULL;
    /* Loaders ask here for the debug-utils commands, which belong to an instance extension. */
    PFN_vkVoidFunction hook = next ? find_hook(name) : NULL;
    return hook ? hook : next;
}

static void decide(void)
{
    recording = tandem_is_recording();
}

void tandem_vk_layer_negotiate(VkNegotiateLayerInterface *interface)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, decide);
    interface->loaderLayerInterfaceVersion = 2;
    interface->pfnGetInstanceProcAddr = get_instance_proc;
    interface->pfnGetDeviceProcAddr = get_device_proc;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
}
