/* A layer that lies beneath all others and gives lavapipe what real GPUs have. It serves one
 * instance and one device. FAULTS holds any of these words:
 *
 *   drift         the clock runs 100 ppm fast
 *   wrap          it has 36 bits of 52.08 ns, and wraps 30 ms after the first timestamp
 *   offset        calibrated timestamps are 11.85 s off
 *   unsettled     their maxDeviation is huge and varies, and some calls are slow
 *   uncalibrated  there are none
 *   khr           they come in the KHR form only
 *   queues        there are four families: two graphics queues, compute, transfer, and untimed
 *   lost          the tenth submit of command buffers never runs, and the device is lost
 *   full          the tenth submit of command buffers fails for want of memory
 *
 * ./truth gets the real CLOCK_MONOTONIC_RAW time of each zone's stamp, and ./query-pools the most
 * pools that existed at once and how many were left. */
#include "gpu/vulkan/functions.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "gpu/vulkan/vector.h"
#include "trace/format/clock.h"

#define HOOKS(X)                  \
    X(BeginCommandBuffer)         \
    X(BindBufferMemory)           \
    X(CmdCopyQueryPoolResults)    \
    X(CreateCommandPool)          \
    X(CreateQueryPool)            \
    X(DestroyDevice)              \
    X(DestroyQueryPool)           \
    X(DeviceWaitIdle)             \
    X(GetCalibratedTimestampsEXT) \
    X(GetDeviceQueue)             \
    X(GetFenceStatus)             \
    X(GetQueryPoolResults)        \
    X(MapMemory)                  \
    X(QueueSubmit)                \
    X(QueueWaitIdle)              \
    X(WaitForFences)

#define INSTANCE_HOOKS(X)                 \
    X(CreateDevice)                       \
    X(EnumerateDeviceExtensionProperties) \
    X(GetPhysicalDeviceProperties)        \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define WRAP_PERIOD 52.08F
#define EXT_NAME VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME
#define KHR_NAME "VK_KHR_calibrated_timestamps"

enum {
    WRAP_BITS = 36,
    FAMILIES = 4,
    FAILING_SUBMIT = 10
};

struct binding {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint8_t *mapped;
};

/* Results on their way to mapped memory. They are disguised when their fence is seen. */
struct copy {
    VkCommandBuffer commands; /* NULL once submitted */
    VkFence fence;
    uint8_t *results;
    uint32_t count;
    VkDeviceSize stride;
    bool of_zones;
};

static struct {
    HOOKS(FUNCTION_FIELD)
    INSTANCE_HOOKS(FUNCTION_FIELD)
    PFN_vkGetInstanceProcAddr instance_proc;
    PFN_vkGetDeviceProcAddr device_proc;
} next;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* for all below, and the real queue */
static VECTOR(struct binding) bindings;
static VECTOR(struct copy) copies;
static VkQueue real_queue;
static void *queues[FAMILIES][2];
static uint64_t origin_ns;
static unsigned submits, pools, most_pools, calibrations;
static _Atomic bool lost;
static FILE *truth;

static bool has(const char *fault)
{
    const char *faults = getenv("FAULTS");
    return faults && strstr(faults, fault);
}

/* ---- The clock ------------------------------------------------------------------------------ */

/* lavapipe's clock is CLOCK_MONOTONIC. */
static uint64_t disguise(uint64_t ns)
{
    if (!origin_ns)
        origin_ns = ns + 30 * NS_PER_MS;
    double since_ns = (double)(int64_t)(ns - origin_ns) * (has("drift") ? 1.0001 : 1);
    if (!has("wrap"))
        return origin_ns + (uint64_t)(int64_t)since_ns;
    return (uint64_t)(int64_t)(since_ns / WRAP_PERIOD) & ((UINT64_C(1) << WRAP_BITS) - 1);
}

static uint64_t raw_minus_monotonic_ns(void)
{
    uint64_t best = 0, narrowest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = clock_read_ns(CLOCK_MONOTONIC_RAW), ns = clock_read_ns(CLOCK_MONOTONIC);
        uint64_t width = clock_read_ns(CLOCK_MONOTONIC_RAW) - before;
        if (width < narrowest) {
            narrowest = width;
            best = before + width / 2 - ns;
        }
    }
    return best;
}

static void disguise_results(const struct copy *copy)
{
    uint64_t to_raw_ns = raw_minus_monotonic_ns();
    for (uint32_t i = 0; i < copy->count; i++) {
        uint64_t *result = (uint64_t *)(copy->results + i * copy->stride);
        if (!result[1])
            continue;
        if (copy->of_zones && truth)
            fprintf(truth, "%lu\n", result[0] + to_raw_ns);
        result[0] = disguise(result[0]);
    }
}

static VkResult on_GetCalibratedTimestampsEXT(VkDevice device, uint32_t count,
                                              const VkCalibratedTimestampInfoEXT *infos,
                                              uint64_t *ticks, uint64_t *deviation)
{
    bool offset = has("offset"), unsettled = has("unsettled");
    VkResult result = next.GetCalibratedTimestampsEXT(device, count, infos, ticks, deviation);
    pthread_mutex_lock(&mutex);
    for (uint32_t i = 0; i < count; i++)
        if (infos[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT) {
            uint64_t honest = disguise(ticks[i]);
            ticks[i] = offset ? disguise(ticks[i] + 11850 * NS_PER_MS) : honest;
        }
    unsigned call = ++calibrations;
    pthread_mutex_unlock(&mutex);
    if (unsettled) {
        *deviation = (uint64_t)call * NS_PER_MS;
        if (call % 2)
            usleep(200);
    }
    return result;
}

static VkResult on_GetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first,
                                       uint32_t count, size_t size, void *results,
                                       VkDeviceSize stride, VkQueryResultFlags flags)
{
    /* lavapipe uses its queue in this call. */
    pthread_mutex_lock(&mutex);
    VkResult result =
        next.GetQueryPoolResults(device, pool, first, count, size, results, stride, flags);
    disguise_results(&(struct copy){.results = results, .count = count, .stride = stride});
    pthread_mutex_unlock(&mutex);
    return result;
}

static VkResult on_BindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                    VkDeviceSize offset)
{
    pthread_mutex_lock(&mutex);
    (void)VECTOR_ADD(bindings, (struct binding){buffer, memory, NULL});
    pthread_mutex_unlock(&mutex);
    return next.BindBufferMemory(device, buffer, memory, offset);
}

static VkResult on_MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                             VkDeviceSize size, VkMemoryMapFlags flags, void **mapped)
{
    VkResult result = next.MapMemory(device, memory, offset, size, flags, mapped);
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < bindings.count; i++)
        if (bindings.items[i].memory == memory)
            bindings.items[i].mapped = *mapped;
    pthread_mutex_unlock(&mutex);
    return result;
}

static VkResult on_BeginCommandBuffer(VkCommandBuffer commands,
                                      const VkCommandBufferBeginInfo *info)
{
    pthread_mutex_lock(&mutex);
    size_t kept = 0;
    for (size_t i = 0; i < copies.count; i++)
        if (copies.items[i].commands != commands)
            copies.items[kept++] = copies.items[i];
    copies.count = kept;
    pthread_mutex_unlock(&mutex);
    return next.BeginCommandBuffer(commands, info);
}

static void on_CmdCopyQueryPoolResults(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                                       uint32_t count, VkBuffer buffer, VkDeviceSize offset,
                                       VkDeviceSize stride, VkQueryResultFlags flags)
{
    pthread_mutex_lock(&mutex);
    size_t at = bindings.count - 1;
    while (bindings.items[at].buffer != buffer)
        at--;
    (void)VECTOR_ADD(copies, (struct copy){commands, NULL, bindings.items[at].mapped + offset,
                                           count, stride, !(flags & VK_QUERY_RESULT_WAIT_BIT)});
    pthread_mutex_unlock(&mutex);
    next.CmdCopyQueryPoolResults(commands, pool, first, count, buffer, offset, stride, flags);
}

/* There is one real queue, so a fence covers every copy that was submitted before it. */
static VkResult fence_seen(VkFence fence, VkResult result)
{
    pthread_mutex_lock(&mutex);
    size_t covered = 0, kept = 0;
    for (size_t i = 0; result == VK_SUCCESS && i < copies.count; i++)
        if (copies.items[i].fence == fence)
            covered = i + 1;
    for (size_t i = 0; i < copies.count; i++)
        if (i < covered && !copies.items[i].commands)
            disguise_results(&copies.items[i]);
        else
            copies.items[kept++] = copies.items[i];
    copies.count = kept;
    pthread_mutex_unlock(&mutex);
    return result;
}

static VkResult on_GetFenceStatus(VkDevice device, VkFence fence)
{
    /* Read first: a fence that is signalled between the two looks was not lost. */
    bool was_lost = lost;
    VkResult result = fence_seen(fence, next.GetFenceStatus(device, fence));
    return result && was_lost ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult on_WaitForFences(VkDevice device, uint32_t count, const VkFence *fences,
                                 VkBool32 all, uint64_t timeout)
{
    if (lost)
        return on_GetFenceStatus(device, *fences);
    return fence_seen(*fences, next.WaitForFences(device, count, fences, all, timeout));
}

/* ---- Queues --------------------------------------------------------------------------------- */

/* Moves the buffer's copies to the end, so that the submitted ones are in order. */
static void submit_copies(VkCommandBuffer commands)
{
    for (size_t i = 0; i < copies.count;) {
        struct copy copy = copies.items[i];
        if (copy.commands != commands) {
            i++;
            continue;
        }
        memmove(copies.items + i, copies.items + i + 1, (copies.count - i - 1) * sizeof copy);
        copy.commands = NULL;
        copies.items[copies.count - 1] = copy;
    }
}

static VkResult submit(uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    if (lost)
        return VK_ERROR_DEVICE_LOST;
    bool failing = count && ++submits == FAILING_SUBMIT;
    if (failing && has("full"))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (failing && has("lost")) {
        next.QueueWaitIdle(real_queue);
        lost = true;
        return VK_SUCCESS;
    }
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < infos[i].commandBufferCount; k++)
            submit_copies(infos[i].pCommandBuffers[k]);
    for (size_t i = 0; fence && i < copies.count; i++)
        if (copies.items[i].fence == fence)
            copies.items[i].fence = VK_NULL_HANDLE;
    if (fence)
        (void)VECTOR_ADD(copies, (struct copy){.fence = fence});
    return next.QueueSubmit(real_queue, count, infos, fence);
}

static VkResult on_QueueSubmit(VkQueue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    pthread_mutex_lock(&mutex);
    VkResult result = submit(count, infos, fence);
    pthread_mutex_unlock(&mutex);
    return result;
}

static VkResult on_QueueWaitIdle(VkQueue)
{
    pthread_mutex_lock(&mutex);
    VkResult result = lost ? VK_ERROR_DEVICE_LOST : next.QueueWaitIdle(real_queue);
    pthread_mutex_unlock(&mutex);
    return result;
}

static VkResult on_DeviceWaitIdle(VkDevice)
{
    return on_QueueWaitIdle(real_queue);
}

static void on_GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    queues[family][index] = *(void **)device;
    *queue = (VkQueue)&queues[family][index];
}

static VkResult on_CreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
    VkCommandPoolCreateInfo real = *info;
    real.queueFamilyIndex = 0;
    return next.CreateCommandPool(device, &real, allocator, pool);
}

static VkResult on_CreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkQueryPool *pool)
{
    pthread_mutex_lock(&mutex);
    pools++;
    most_pools = MAX(most_pools, pools);
    pthread_mutex_unlock(&mutex);
    return next.CreateQueryPool(device, info, allocator, pool);
}

static void on_DestroyQueryPool(VkDevice device, VkQueryPool pool,
                                const VkAllocationCallbacks *allocator)
{
    pthread_mutex_lock(&mutex);
    pools--;
    pthread_mutex_unlock(&mutex);
    next.DestroyQueryPool(device, pool, allocator);
}

/* ---- The device ----------------------------------------------------------------------------- */

static void on_GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out)
{
    next.GetPhysicalDeviceProperties(device, out);
    if (has("wrap"))
        out->limits.timestampPeriod = WRAP_PERIOD;
}

static void on_GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice, uint32_t *count,
                                                      VkQueueFamilyProperties *families)
{
    static const VkQueueFlags flags[FAMILIES] = {
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT,
        VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, VK_QUEUE_TRANSFER_BIT,
        VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT};
    uint32_t offered = has("queues") ? FAMILIES : 1, bits = has("wrap") ? WRAP_BITS : 64;
    *count = families ? MIN(*count, offered) : offered;
    for (uint32_t i = 0; families && i < *count; i++)
        families[i] = (VkQueueFamilyProperties){flags[i], i ? 1 : 2, i < 3 ? bits : 0, {1, 1, 1}};
}

static VkResult on_EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                                      uint32_t *count, VkExtensionProperties *out)
{
    VkResult result = next.EnumerateDeviceExtensionProperties(device, layer, count, out);
    for (uint32_t i = 0; out && i < *count; i++)
        if (!strcmp(out[i].extensionName, EXT_NAME) && (has("uncalibrated") || has("khr")))
            out[i] = has("khr") ? (VkExtensionProperties){KHR_NAME, 1}
                                : (VkExtensionProperties){"VK_TANDEM_nothing", 1};
    return result;
}

static VkResult on_CreateDevice(VkPhysicalDevice physical_device, const VkDeviceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkDevice *device)
{
    VkLayerDeviceCreateInfo *link =
        loader_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
    next.device_proc = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    const char *extensions[16];
    for (uint32_t i = 0; i < info->enabledExtensionCount && i < COUNT_OF(extensions); i++) {
        const char *name = info->ppEnabledExtensionNames[i];
        extensions[i] = strcmp(name, KHR_NAME) != 0 ? name : EXT_NAME;
    }
    VkDeviceQueueCreateInfo queue = *info->pQueueCreateInfos;
    queue.queueCount = 1;
    VkDeviceCreateInfo real = *info;
    real.ppEnabledExtensionNames = extensions;
    real.queueCreateInfoCount = 1;
    real.pQueueCreateInfos = &queue;
    VkResult result = next.CreateDevice(physical_device, &real, allocator, device);
    if (result != VK_SUCCESS)
        return result;
#define LOAD(name) next.name = (PFN_vk##name)next.device_proc(*device, "vk" #name);
    HOOKS(LOAD)
#undef LOAD
    next.GetDeviceQueue(*device, 0, 0, &real_queue);
    *(void **)real_queue = *(void **)*device;
    truth = fopen("truth", "we");
    return result;
}

static void on_DestroyDevice(VkDevice device, const VkAllocationCallbacks *allocator)
{
    next.DestroyDevice(device, allocator);
    FILE *file = fopen("query-pools", "we");
    if (!file)
        abort();
    fprintf(file, "%u %u\n", most_pools, pools);
    fclose(file);
    fclose(truth);
    free(bindings.items);
    free(copies.items);
}

/* ---- The chain ------------------------------------------------------------------------------ */

#define FIND(function)                 \
    if (!strcmp(name, "vk" #function)) \
        hook = (PFN_vkVoidFunction)on_##function;

static PFN_vkVoidFunction device_proc(VkDevice device, const char *name)
{
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)device_proc;
    if (has("khr") && strstr(name, "vkGetCalibratedTimestamps"))
        name = strstr(name, "KHR") ? "vkGetCalibratedTimestampsEXT" : "vkNothing";
    PFN_vkVoidFunction hook = NULL, real = next.device_proc(device, name);
    HOOKS(FIND)
    return real && hook ? hook : real;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        loader_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    next.instance_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next.instance_proc(NULL, "vkCreateInstance"))(
        info, allocator, instance);
    if (result != VK_SUCCESS)
        return result;
#define LOAD(name) next.name = (PFN_vk##name)next.instance_proc(*instance, "vk" #name);
    INSTANCE_HOOKS(LOAD)
#undef LOAD
    return result;
}

static PFN_vkVoidFunction instance_proc(VkInstance instance, const char *name)
{
    if (!strcmp(name, "vkGetInstanceProcAddr"))
        return (PFN_vkVoidFunction)instance_proc;
    if (!strcmp(name, "vkCreateInstance"))
        return (PFN_vkVoidFunction)create_instance;
    if (has("khr") && !strcmp(name, "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"))
        name = "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT";
    PFN_vkVoidFunction hook = NULL;
    INSTANCE_HOOKS(FIND)
    return hook || !instance ? hook : next.instance_proc(instance, name);
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = instance_proc;
    pVersionStruct->pfnGetDeviceProcAddr = device_proc;
    return VK_SUCCESS;
}
