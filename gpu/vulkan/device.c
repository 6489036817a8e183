/* Devices and their queues: set-up, the collector's view of them, and tear-down. */
#include "gpu/vulkan/engine.h"

#include <stdio.h>

#include "trace/format/clock.h"

/* The engine's fence signals a moment after the program's. These bound the wait for it. */
#define EXIT_WAIT_NS (100 * NS_PER_MS)
#define REMOVE_WAIT_NS (10 * NS_PER_S)

static struct {
    pthread_mutex_t mutex;
    struct table devices;
} registry = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void registry_lock(void)
{
    pthread_mutex_lock(&registry.mutex);
}

void registry_unlock(void)
{
    pthread_mutex_unlock(&registry.mutex);
}

struct device *registry_get(const void *handle)
{
    return table_get(&registry.devices, dispatch_key(handle));
}

bool registry_put(struct device *device)
{
    return table_put(&registry.devices, dispatch_key(device->handle), device);
}

void registry_remove(const struct device *device)
{
    table_remove(&registry.devices, dispatch_key(device->handle));
}

/* ---- Queues --------------------------------------------------------------------------------- */

enum queue_timing device_timing(const struct device *device, uint32_t family)
{
    if (family >= device->family_count || !device->families[family].timestampValidBits)
        return TIMING_NONE;
    VkQueueFlags flags = device->families[family].queueFlags;
    if (flags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT))
        return TIMING_QUEUE;
    return flags & VK_QUEUE_TRANSFER_BIT && device->vk.ResetQueryPool ? TIMING_HOST : TIMING_NONE;
}

struct queue *queue_find(struct device *device, VkQueue handle)
{
    struct queue *queue = device->queues;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

void queue_set_name(struct queue *queue, const char *name)
{
    pthread_mutex_lock(&queue->device->mutex);
    if (name)
        snprintf(queue->name, sizeof queue->name, "%s", name);
    if (queue->number)
        tandem_gpu_context_name(
            &(tandem_gpu_context_name_data){queue->id, queue->name, (uint16_t)strlen(queue->name)});
    pthread_mutex_unlock(&queue->device->mutex);
}

struct queue *queue_create(struct device *device, VkQueue handle, uint32_t family, const char *name)
{
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->device = queue->labels.device = device;
    queue->handle = handle;
    queue->family = family;
    queue->timing = device_timing(device, family);
    if (queue->timing != TIMING_NONE)
        queue->valid_bits = MIN(device->families[family].timestampValidBits, VALID_BITS_MAX);
    queue->id = tandem_gpu_context_id();
    queue_set_name(queue, name);
    return queue;
}

void queue_start(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    queue->next = device->queues;
    device->queues = queue;
    pthread_mutex_unlock(&device->mutex);
}

/* Under the device's mutex. */
static void empty_queue(struct queue *queue)
{
    /* What is still pending stays in the trace as unfinished. */
    for (struct batch *batch; (batch = queue->pending); batch_release(batch, false))
        queue->pending = batch->next;
    for (struct recording *loose; (loose = queue->loose);) {
        recording_set_loose(loose, NULL);
        if (loose->forgotten)
            recording_free_if_done(loose);
        else
            recording_forget(loose);
    }
    recording_empty(&queue->labels);
}

void queue_remove(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->collecting);
    collect_last(queue, REMOVE_WAIT_NS);
    pthread_mutex_lock(&device->mutex);
    struct queue *before = device->queues;
    if (before == queue)
        device->queues = queue->next;
    while (before && before->next != queue)
        before = before->next;
    if (before)
        before->next = queue->next;
    empty_queue(queue);
    if (device->clocks[queue->valid_bits] != queue->id)
        tandem_gpu_context_forget(queue->id);
    pthread_mutex_unlock(&device->mutex);
    pthread_mutex_unlock(&device->collecting);

    replay_abandon(&queue->stack, 0);
    batches_free(queue);
    free(queue->stack.open.items);
    free(queue->labels.slabs.items);
    free(queue->infos.items);
    free(queue->entries.items);
    free(queue);
}

/* ---- The collector's view ------------------------------------------------------------------- */

static bool collect(struct gpu_source *source)
{
    struct device *device = (struct device *)source;
    bool busy = false;
    pthread_mutex_lock(&device->collecting);
    for (struct queue *queue = device->queues; queue; queue = queue->next) {
        busy |= collect_batches(queue, 0);
        busy |= poll_loose(queue, false);
    }
    pthread_mutex_unlock(&device->collecting);
    return busy;
}

static void calibrate(struct gpu_source *source)
{
    clock_sample_device((struct device *)source);
}

static void finish(struct gpu_source *source)
{
    struct device *device = (struct device *)source;
    pthread_mutex_lock(&device->collecting);
    for (struct queue *queue = device->queues; queue; queue = queue->next)
        collect_last(queue, EXIT_WAIT_NS);
    pthread_mutex_unlock(&device->collecting);
}

void device_start(struct device *device)
{
    device->source =
        (struct gpu_source){.collect = collect, .calibrate = calibrate, .finish = finish};
    tandem_gpu_source_add(&device->source);
}

/* ---- Devices -------------------------------------------------------------------------------- */

static PFN_vkGetCalibratedTimestampsEXT find_calibration(const struct device_source *source,
                                                         const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "vkGetCalibratedTimestamps%s", suffix);
    PFN_vkVoidFunction function = source->get_device_proc(source->device, name);
    snprintf(name, sizeof name, "vkGetPhysicalDeviceCalibrateableTimeDomains%s", suffix);
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_domains =
        function ? (PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)source->get_instance_proc(
                       source->instance, name)
                 : NULL;
    VkTimeDomainEXT domains[16];
    uint32_t count = COUNT_OF(domains);
    if (!get_domains || get_domains(source->physical_device, &count, domains) < 0)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        if (domains[i] == VK_TIME_DOMAIN_DEVICE_EXT)
            return (PFN_vkGetCalibratedTimestampsEXT)function;
    return NULL;
}

static bool load_functions(struct functions *vk, const struct device_source *source)
{
    bool complete = true;
#define LOAD(name)                                                                \
    vk->name = (PFN_vk##name)source->get_device_proc(source->device, "vk" #name); \
    complete &= vk->name != NULL;
    ENGINE_FUNCTIONS(LOAD)
#undef LOAD
    if (source->host_reset) {
        PFN_vkVoidFunction reset = source->get_device_proc(source->device, "vkResetQueryPoolEXT");
        if (!reset)
            reset = source->get_device_proc(source->device, "vkResetQueryPool");
        vk->ResetQueryPool = (PFN_vkResetQueryPool)reset;
    }
    vk->GetCalibratedTimestamps = find_calibration(source, "KHR");
    if (!vk->GetCalibratedTimestamps)
        vk->GetCalibratedTimestamps = find_calibration(source, "EXT");
    return complete;
}

tandem_status device_init(struct device *device, const struct device_source *source)
{
    device->handle = source->device;
    pthread_mutex_init(&device->mutex, NULL);
    pthread_mutex_init(&device->collecting, NULL);
    pthread_mutex_init(&device->signalling, NULL);
    PFN_vkGetPhysicalDeviceProperties get_properties =
        INSTANCE_FUNCTION(source, GetPhysicalDeviceProperties);
    PFN_vkGetPhysicalDeviceMemoryProperties get_memory =
        INSTANCE_FUNCTION(source, GetPhysicalDeviceMemoryProperties);
    PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
        INSTANCE_FUNCTION(source, GetPhysicalDeviceQueueFamilyProperties);
    if (!get_properties || !get_memory || !get_families || !load_functions(&device->vk, source))
        return TANDEM_ERROR_DRIVER;

    VkPhysicalDeviceProperties properties;
    get_properties(source->physical_device, &properties);
    memcpy(device->name, properties.deviceName, sizeof device->name);
    device->period = properties.limits.timestampPeriod;
    get_memory(source->physical_device, &device->memory);
    uint32_t count = 0;
    get_families(source->physical_device, &count, NULL);
    if (!(device->families = calloc(count + 1, sizeof *device->families)))
        return TANDEM_ERROR_MEMORY;
    get_families(source->physical_device, &count, device->families);
    device->family_count = device->period > 0 ? count : 0;
    return TANDEM_OK;
}

void device_clear(struct device *device)
{
    tandem_gpu_source_remove(&device->source);
    while (device->queues)
        queue_remove(device->queues);
    clock_sample_device(device);
    for (size_t i = 0; i < COUNT_OF(device->clocks); i++)
        if (device->clocks[i])
            tandem_gpu_context_forget(device->clocks[i]);
    /* A removal may move a later entry into the same slot. */
    for (size_t i = 0; i < device->recordings.capacity; i++)
        while (device->recordings.slots[i].value)
            recording_forget(device->recordings.slots[i].value);
    table_free(&device->recordings);
    slabs_free(device);
    free(device->steps.items);
    free(device->families);
    pthread_mutex_destroy(&device->mutex);
    pthread_mutex_destroy(&device->collecting);
    pthread_mutex_destroy(&device->signalling);
}
