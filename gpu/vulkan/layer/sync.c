/* Semaphores and fences: which batch waited for which, and which one a thread waited for. */
#include "gpu/vulkan/layer/layer.h"

/* How many of a timeline's latest signals, and of the waits ahead of them, are remembered. */
enum {
    TIMELINE_MEMORY = 32
};

/* A batch, and the value that it signals or waits for. An id of 0 is none. */
struct point {
    uint64_t value, id;
    uint32_t context;
};

struct semaphore {
    bool timeline;
    uint64_t forgotten; /* values up to this one have no known signal */
    uint32_t signal_count, wait_count;
    struct point points[]; /* a binary one's signal, or a timeline's signals and then its waits */
};

VkResult hook_CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkSemaphore *created)
{
    struct layer_device *device = layer_device(handle);
    VkResult result = device->next.CreateSemaphore(handle, info, allocator, created);
    if (result != VK_SUCCESS)
        return result;
    const VkSemaphoreTypeCreateInfo *type =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    bool timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    struct semaphore *semaphore =
        calloc(1, sizeof *semaphore + (timeline ? 2 * TIMELINE_MEMORY : 1) * sizeof(struct point));
    if (semaphore && timeline) {
        semaphore->timeline = true;
        semaphore->forgotten = type->initialValue;
    }
    layer_store(device, &device->semaphores, KEY(*created), semaphore);
    return result;
}

void hook_DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                           const VkAllocationCallbacks *allocator)
{
    struct layer_device *device = layer_device(handle);
    layer_store(device, &device->semaphores, KEY(semaphore), NULL);
    device->next.DestroySemaphore(handle, semaphore, allocator);
}

/* ---- Signals and waits, under the engine's mutex -------------------------------------------- */

/* The signal that first brings a timeline to `value`, or NULL. */
static const struct point *signal_for(const struct semaphore *semaphore, uint64_t value)
{
    const struct point *found = NULL;
    if (!semaphore || !semaphore->timeline || value <= semaphore->forgotten)
        return NULL;
    for (const struct point *point = semaphore->points;
         point != semaphore->points + TIMELINE_MEMORY; point++)
        if (point->value >= value && (!found || point->value < found->value))
            found = point;
    return found;
}

static void note_wait(struct layer_device *device, VkSemaphore handle, struct point wait)
{
    struct semaphore *semaphore = table_get(&device->semaphores, KEY(handle));
    if (!semaphore)
        return;
    const struct point *signal =
        semaphore->timeline ? signal_for(semaphore, wait.value) : semaphore->points;
    if (signal && signal->id && wait.id)
        tandem_gpu_dependency(wait.id, signal->id);
    if (!semaphore->timeline)
        semaphore->points->id = 0;
    else if (!signal && wait.value > semaphore->forgotten)
        semaphore->points[TIMELINE_MEMORY + semaphore->wait_count++ % TIMELINE_MEMORY] = wait;
}

static void note_signal(struct layer_device *device, VkSemaphore handle, struct point signal)
{
    struct semaphore *semaphore = table_get(&device->semaphores, KEY(handle));
    if (!semaphore)
        return;
    if (!semaphore->timeline) {
        semaphore->points[0] = signal;
        return;
    }
    struct point *slot = &semaphore->points[semaphore->signal_count++ % TIMELINE_MEMORY];
    semaphore->forgotten = MAX(semaphore->forgotten, slot->value);
    *slot = signal;
    struct point *waits = semaphore->points + TIMELINE_MEMORY;
    for (struct point *wait = waits; wait != waits + TIMELINE_MEMORY; wait++)
        if (wait->id && wait->value <= signal.value) {
            /* A lower value is likely to come from the host, or from outside the process. */
            if (signal.id && wait->value == signal.value)
                tandem_gpu_dependency(wait->id, signal.id);
            wait->id = 0;
        }
}

static void note_info(struct layer_device *device, const VkSubmitInfo *info, struct point wait,
                      struct point signal)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < info->waitSemaphoreCount; i++) {
        bool known = values && values->pWaitSemaphoreValues && i < values->waitSemaphoreValueCount;
        wait.value = known ? values->pWaitSemaphoreValues[i] : 0;
        note_wait(device, info->pWaitSemaphores[i], wait);
    }
    for (uint32_t i = 0; i < info->signalSemaphoreCount; i++) {
        bool known =
            values && values->pSignalSemaphoreValues && i < values->signalSemaphoreValueCount;
        signal.value = known ? values->pSignalSemaphoreValues[i] : 0;
        note_signal(device, info->pSignalSemaphores[i], signal);
    }
}

static void note_info2(struct layer_device *device, const VkSubmitInfo2 *info, struct point wait,
                       struct point signal)
{
    for (uint32_t i = 0; i < info->waitSemaphoreInfoCount; i++) {
        wait.value = info->pWaitSemaphoreInfos[i].value;
        note_wait(device, info->pWaitSemaphoreInfos[i].semaphore, wait);
    }
    for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++) {
        signal.value = info->pSignalSemaphoreInfos[i].value;
        note_signal(device, info->pSignalSemaphoreInfos[i].semaphore, signal);
    }
}

/* ---- Submits -------------------------------------------------------------------------------- */

void sync_submitted(struct queue *queue, const struct submit_call *call, uint32_t index,
                    uint64_t first_id, uint64_t last_id)
{
    struct layer_device *device = (struct layer_device *)queue->device;
    struct point wait = {0, first_id, queue->number}, signal = {0, last_id, queue->number};
    pthread_mutex_lock(&device->engine.mutex);
    if (call->version == 2)
        note_info2(device, (const VkSubmitInfo2 *)call->infos + index, wait, signal);
    else
        note_info(device, (const VkSubmitInfo *)call->infos + index, wait, signal);
    pthread_mutex_unlock(&device->engine.mutex);
    queue->last_id = last_id;
}

void sync_fence_submitted(struct layer_device *device, VkFence fence, const struct queue *queue)
{
    struct point *point = queue->last_id ? malloc(sizeof *point) : NULL;
    if (point)
        *point = (struct point){.id = queue->last_id, .context = queue->number};
    layer_store(device, &device->fences, KEY(fence), point);
}

void sync_consumed(struct layer_device *device, VkSemaphore semaphore)
{
    pthread_mutex_lock(&device->engine.mutex);
    note_wait(device, semaphore, (struct point){0});
    pthread_mutex_unlock(&device->engine.mutex);
}

/* ---- The host ------------------------------------------------------------------------------- */

VkResult hook_SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
    struct layer_device *device = layer_device(handle);
    pthread_mutex_lock(&device->engine.mutex);
    note_signal(device, info->semaphore, (struct point){.value = info->value});
    pthread_mutex_unlock(&device->engine.mutex);
    pthread_mutex_lock(&device->engine.signalling);
    VkResult result = device->next.SignalSemaphore(handle, info);
    pthread_mutex_unlock(&device->engine.signalling);
    return result;
}

void sync_waited(struct layer_device *device, uint64_t begin_ticks, uint32_t context, uint64_t id)
{
    for (struct queue *queue = device->engine.queues; queue; queue = queue->next)
        if (!context || queue->number == context)
            collect_note_finished(queue);
    tandem_gpu_host_wait(begin_ticks, context, id);
}

/* Of a wait for any one of several, it is not known which ended it. */
static void waited_for(struct layer_device *device, uint64_t begin_ticks, struct point point,
                       bool certain)
{
    if (point.id)
        sync_waited(device, begin_ticks, certain ? point.context : 0, certain ? point.id : 0);
}

VkResult hook_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    TANDEM_ZONE("vkWaitSemaphores");
    struct layer_device *device = layer_device(handle);
    uint64_t begin_ticks = tandem_recorder_ticks();
    VkResult result = device->next.WaitSemaphores(handle, info, timeout);
    bool all = !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) || info->semaphoreCount == 1;
    for (uint32_t i = 0; result == VK_SUCCESS && i < (all ? info->semaphoreCount : 1); i++) {
        pthread_mutex_lock(&device->engine.mutex);
        const struct point *signal =
            signal_for(table_get(&device->semaphores, KEY(info->pSemaphores[i])), info->pValues[i]);
        struct point point = signal ? *signal : (struct point){0};
        pthread_mutex_unlock(&device->engine.mutex);
        waited_for(device, begin_ticks, point, all);
    }
    return result;
}

VkResult hook_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences,
                            VkBool32 wait_all, uint64_t timeout)
{
    TANDEM_ZONE("vkWaitForFences");
    struct layer_device *device = layer_device(handle);
    uint64_t begin_ticks = tandem_recorder_ticks();
    VkResult result = device->next.WaitForFences(handle, count, fences, wait_all, timeout);
    bool all = wait_all || count == 1;
    for (uint32_t i = 0; result == VK_SUCCESS && i < (all ? count : 1); i++) {
        pthread_mutex_lock(&device->engine.mutex);
        const struct point *known = table_get(&device->fences, KEY(fences[i]));
        struct point point = known ? *known : (struct point){0};
        pthread_mutex_unlock(&device->engine.mutex);
        waited_for(device, begin_ticks, point, all);
    }
    return result;
}

VkResult hook_ResetFences(VkDevice handle, uint32_t count, const VkFence *fences)
{
    struct layer_device *device = layer_device(handle);
    for (uint32_t i = 0; i < count; i++)
        layer_store(device, &device->fences, KEY(fences[i]), NULL);
    return device->next.ResetFences(handle, count, fences);
}

void hook_DestroyFence(VkDevice handle, VkFence fence, const VkAllocationCallbacks *allocator)
{
    struct layer_device *device = layer_device(handle);
    layer_store(device, &device->fences, KEY(fence), NULL);
    device->next.DestroyFence(handle, fence, allocator);
}
