/* What has been written into each command buffer. */
#include "gpu/vulkan/mark.h"

/* A zone does not begin in one of the last clean slabs: they are for ending those that have. */
enum {
    SLABS_FOR_ENDS = 8
};

_Atomic uint64_t recording_partings;
thread_local struct found_recording recording_last_found;

struct recording *recording_find(struct device *device, VkCommandBuffer handle)
{
    pthread_mutex_lock(&device->mutex);
    struct recording *recording = table_get(&device->recordings, KEY(handle));
    recording_last_found = (struct found_recording){handle, recording, recording_partings};
    pthread_mutex_unlock(&device->mutex);
    return recording;
}

struct recording *recording_add(struct device *device, VkCommandBuffer handle)
{
    struct recording *recording = malloc(sizeof *recording);
    if (recording && table_put(&device->recordings, KEY(handle), recording)) {
        *recording = (struct recording){.device = device, .handle = handle, .views = 1};
        return recording;
    }
    free(recording);
    return NULL;
}

static void drop_slabs(struct recording *recording, size_t count)
{
    if (!count)
        return;
    struct slab **slabs = recording->slabs.items;
    for (size_t i = 0; i < count; i++)
        slab_release(recording->device, slabs[i]);
    recording->slabs.count -= count;
    memmove(slabs, slabs + count, recording->slabs.count * sizeof(struct slab *));
}

void recording_empty(struct recording *recording)
{
    drop_slabs(recording, recording->slabs.count);
    recording->filling = NULL;
}

void recording_drop_before(struct recording *recording, uint64_t position)
{
    /* The last slab stays: another thread may be filling it. */
    size_t count = 0;
    while (count + 1 < recording->slabs.count &&
           recording->slabs.items[count + 1]->position <= position)
        count++;
    drop_slabs(recording, count);
}

void recording_set_loose(struct recording *recording, struct queue *queue)
{
    if (recording->queue) {
        *recording->loose_link = recording->next_loose;
        if (recording->next_loose)
            recording->next_loose->loose_link = recording->loose_link;
    }
    recording->queue = queue;
    if (!queue)
        return;
    recording->quiet_polls = 0;
    recording->next_loose = queue->loose;
    recording->loose_link = &queue->loose;
    if (queue->loose)
        queue->loose->loose_link = &recording->next_loose;
    queue->loose = recording;
}

void recording_free_if_done(struct recording *recording)
{
    if (!recording->forgotten || recording->queue || recording->batches)
        return;
    recording_empty(recording);
    replay_abandon(&recording->plain, 0);
    free(recording->plain.open.items);
    free(recording->slabs.items);
    free(recording);
}

void recording_forget(struct recording *recording)
{
    table_remove(&recording->device->recordings, KEY(recording->handle));
    recording_partings++;
    recording->forgotten = true;
    recording->quiet_polls = 0;
    recording_free_if_done(recording);
}

struct slab *recording_add_slab(struct recording *recording, uint32_t site, bool begins)
{
    struct device *device = recording->device;
    pthread_mutex_lock(&device->mutex);
    const struct queue *queue = recording->queue;
    bool clean = queue && queue_is_polled(queue);
    struct slab *slab = VECTOR_RESERVE(recording->slabs, 1)
                            ? slab_take(device, clean, begins ? SLABS_FOR_ENDS : 0)
                            : NULL;
    if (slab) {
        slab->position = recording->marks;
        recording->slabs.items[recording->slabs.count++] = recording->filling = slab;
    }
    pthread_mutex_unlock(&device->mutex);
    /* Slabs are used in turn, so this one has left the cache. */
    for (size_t i = 0; slab && i < SLAB_QUERIES; i += 2)
        __builtin_prefetch(&slab->marks[i], 1);
    if (!slab)
        tandem_recorder_problem(site,
                                clean && !device->vk.ResetQueryPool
                                    ? "a Vulkan zone was dropped: the reserve of queries ran out; "
                                      "set every_submit or host_query_reset, or raise reserve"
                                    : ZONE_DROPPED_MEMORY,
                                1);
    return slab;
}
