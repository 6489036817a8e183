/* Finds the batches that have finished. */
#include "gpu/vulkan/engine.h"

/* The oldest pending batch that has a fence. That fence stays as it is while `collecting` is held,
 * since only a batch that has been collected is used again. */
static struct batch *next_fenced(struct queue *queue)
{
    pthread_mutex_lock(&queue->device->mutex);
    struct batch *batch = queue->pending;
    while (batch && !batch->fenced)
        batch = batch->next;
    pthread_mutex_unlock(&queue->device->mutex);
    return batch;
}

/* Completes the oldest pending batch, and returns it. */
static struct batch *complete_oldest(struct queue *queue, uint64_t seen_ticks, const char *failure)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    struct batch *batch = queue->pending;
    if (batch && batch->seen_ticks)
        seen_ticks = batch->seen_ticks;
    else if (batch)
        batch->seen_ticks = seen_ticks; /* from here on, no submit marks it as overwritten */
    pthread_mutex_unlock(&device->mutex);
    if (!batch)
        return NULL;

    if (failure) {
        tandem_gpu_complete(&batch->launch,
                            &(struct gpu_result){.seen_ticks = seen_ticks, .failure = failure});
    } else {
        if (queue->timing == TIMING_HOST)
            batch_read(batch);
        replay_batch(batch, seen_ticks);
    }

    pthread_mutex_lock(&device->mutex);
    queue->pending = batch->next;
    if (!queue->pending)
        queue->newest = NULL;
    batch_release(batch, !failure);
    pthread_mutex_unlock(&device->mutex);
    return batch;
}

static VkResult poll_fence(struct device *device, VkFence fence)
{
    pthread_mutex_lock(&device->signalling);
    VkResult status = device->vk.GetFenceStatus(device->handle, fence);
    pthread_mutex_unlock(&device->signalling);
    return status;
}

bool collect_batches(struct queue *queue, uint64_t timeout_ns)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&queue->device->mutex);
    const struct batch *last = queue->newest; /* a busy queue must not keep the caller here */
    pthread_mutex_unlock(&queue->device->mutex);
    for (struct batch *fenced = NULL; fenced != last && (fenced = next_fenced(queue));) {
        VkResult status = timeout_ns ? device->vk.WaitForFences(device->handle, 1, &fenced->fence,
                                                                VK_TRUE, timeout_ns)
                                     : poll_fence(device, fenced->fence);
        if (status != VK_SUCCESS && status != VK_ERROR_DEVICE_LOST)
            break;
        uint64_t seen_ticks = tandem_gpu_host_ticks();
        const char *failure = status ? "Vulkan work was not timed: the device was lost" : NULL;
        while (complete_oldest(queue, seen_ticks, failure) != fenced)
            continue;
    }
    return last;
}

void collect_now(struct queue *queue, uint64_t timeout_ns)
{
    pthread_mutex_lock(&queue->device->collecting);
    collect_batches(queue, timeout_ns);
    pthread_mutex_unlock(&queue->device->collecting);
}

/* Ends the queue labels that were closed after the last submit. */
static void collect_labels(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    for (size_t i = 0; !queue->pending && i < queue->labels.slabs.count; i++) {
        struct slab *slab = queue->labels.slabs.items[i];
        struct piece piece = {.slab = slab, .to = (uint8_t)slab->count};
        replay_labels(queue, &piece, 1, NULL);
    }
    pthread_mutex_unlock(&device->mutex);
}

void collect_last(struct queue *queue, uint64_t timeout_ns)
{
    collect_batches(queue, timeout_ns);
    poll_loose(queue, true);
    collect_labels(queue);
}

void collect_note_finished(struct queue *queue)
{
    pthread_mutex_lock(&queue->device->mutex);
    struct batch *batch = queue->newest;
    if (batch && !batch->seen_ticks &&
        (batch_has_run(batch) ||
         (!batch->page && batch->fenced && !poll_fence(queue->device, batch->fence))))
        batch->seen_ticks = tandem_gpu_host_ticks();
    pthread_mutex_unlock(&queue->device->mutex);
}
