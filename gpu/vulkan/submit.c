/* Rewrites a submit call, so that each batch runs between a head and a tail. */
#include "gpu/vulkan/engine.h"

#include "trace/format/clock.h"

/* How long a transfer queue's command buffer may take to finish before it is submitted again. */
#define HOST_RESET_WAIT_NS (100 * NS_PER_MS)

union info {
    VkSubmitInfo first;
    VkSubmitInfo2 second;
};

/* What one of the program's infos holds, whichever version it is. */
struct contents {
    const void *info;
    const uint8_t *entries;
    uint32_t count;
    bool has_semaphores, is_protected;
    bool is_rigid; /* its chain counts its command buffers, so that none can be added */
};

/* A call being rewritten, in the queue's `infos` and `entries`. */
struct rewrite {
    struct queue *queue;
    const struct submit_call *call;
    size_t info_size, entry_size;
    struct batch *first, *last;
    bool probe;
};

static struct contents contents_of(const struct submit_call *call, uint32_t index)
{
    if (call->version == 2) {
        const VkSubmitInfo2 *info = (const VkSubmitInfo2 *)call->infos + index;
        return (struct contents){info,
                                 (const uint8_t *)info->pCommandBufferInfos,
                                 info->commandBufferInfoCount,
                                 info->waitSemaphoreInfoCount || info->signalSemaphoreInfoCount,
                                 info->flags & VK_SUBMIT_PROTECTED_BIT,
                                 false};
    }
    const VkSubmitInfo *info = (const VkSubmitInfo *)call->infos + index;
    const VkProtectedSubmitInfo *protection =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    return (struct contents){info,
                             (const uint8_t *)info->pCommandBuffers,
                             info->commandBufferCount,
                             info->waitSemaphoreCount || info->signalSemaphoreCount,
                             protection && protection->protectedSubmit,
                             chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO)};
}

static VkCommandBuffer buffer_at(const struct submit_call *call, const struct contents *contents,
                                 uint32_t index)
{
    const void *entries = contents->entries;
    return call->version == 2 ? ((const VkCommandBufferSubmitInfo *)entries)[index].commandBuffer
                              : ((const VkCommandBuffer *)entries)[index];
}

static VkResult call_down(VkQueue queue, const struct submit_call *call, uint32_t count,
                          const void *infos, VkFence fence)
{
    return call->version == 2 ? ((PFN_vkQueueSubmit2)call->function)(queue, count, infos, fence)
                              : ((PFN_vkQueueSubmit)call->function)(queue, count, infos, fence);
}

VkResult submit_untimed(VkQueue queue, const struct submit_call *call)
{
    return call_down(queue, call, call->count, call->infos, call->fence);
}

/* ---- The new arguments. Room for them has been reserved ------------------------------------- */

static void put_entry(struct rewrite *rewrite, const void *entry)
{
    struct queue *queue = rewrite->queue;
    memcpy(queue->entries.items + queue->entries.count, entry, rewrite->entry_size);
    queue->entries.count += rewrite->entry_size;
}

static void put_own_entry(struct rewrite *rewrite, VkCommandBuffer buffer)
{
    VkCommandBufferSubmitInfo entry = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                       .commandBuffer = buffer};
    put_entry(rewrite, rewrite->call->version == 2 ? (const void *)&entry : &entry.commandBuffer);
}

static void put_info(struct rewrite *rewrite, const void *info)
{
    struct queue *queue = rewrite->queue;
    memcpy(queue->infos.items + queue->infos.count, info, rewrite->info_size);
    queue->infos.count += rewrite->info_size;
}

/* Adds a copy of `model`, or a plain info, that runs the entries from the byte `from` on. */
static void put_info_for(struct rewrite *rewrite, const void *model, size_t from)
{
    union info info;
    memset(&info, 0, sizeof info);
    if (model)
        memcpy(&info, model, rewrite->info_size);
    const void *entries = rewrite->queue->entries.items + from;
    uint32_t count = (uint32_t)((rewrite->queue->entries.count - from) / rewrite->entry_size);
    if (rewrite->call->version == 2) {
        info.second.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2;
        info.second.pCommandBufferInfos = entries;
        info.second.commandBufferInfoCount = count;
    } else {
        info.first.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
        info.first.pCommandBuffers = entries;
        info.first.commandBufferCount = count;
    }
    put_info(rewrite, &info);
}

/* ---- Batches -------------------------------------------------------------------------------- */

static bool begin_batch(struct rewrite *rewrite, VkCommandBuffer first_buffer)
{
    TANDEM_SITE(site, "vkQueueSubmit");
    struct queue *queue = rewrite->queue;
    struct batch *batch = batch_take(queue);
    if (!batch)
        return false;
    *(rewrite->last ? &rewrite->last->next : &rewrite->first) = batch;
    rewrite->last = batch;
    batch->probe = rewrite->probe;
    batch->work = first_buffer ? GPU_WORK_ZONE : GPU_WORK_WAIT;
    if (first_buffer && rewrite->call->describe)
        batch->attributes_size =
            (uint16_t)(rewrite->call->describe(batch->attributes, queue->device, first_buffer) -
                       batch->attributes);
    bool begun = !batch->probe && tandem_gpu_submit(&batch->launch, &site, queue->number, 0);
    batch->paused = !begun && tandem_is_paused();
    put_own_entry(rewrite, batch->head);

    if (!queue->labels.filling)
        return true;
    pthread_mutex_lock(&queue->device->mutex);
    bool added = batch_add(batch, &queue->labels);
    batch->labels = batch->pieces.count;
    recording_empty(&queue->labels);
    pthread_mutex_unlock(&queue->device->mutex);
    return added;
}

/* Under the device's mutex. */
static bool sweep(struct batch *batch)
{
    for (struct recording *next, *loose = batch->queue->loose; loose; loose = next) {
        next = loose->next_loose;
        if (!batch_add(batch, loose))
            return false;
        if (loose->forgotten) {
            recording_set_loose(loose, NULL);
            recording_free_if_done(loose);
        }
    }
    slabs_wash(batch->queue->device, batch);
    return true;
}

static bool end_batch(struct rewrite *rewrite)
{
    struct queue *queue = rewrite->queue;
    bool swept = true;
    if (!queue->device->layered && queue->timing == TIMING_QUEUE) {
        pthread_mutex_lock(&queue->device->mutex);
        swept = sweep(rewrite->last);
        pthread_mutex_unlock(&queue->device->mutex);
    }
    put_own_entry(rewrite, rewrite->last->tail);
    return swept && batch_record(rewrite->last);
}

/* Under the device's mutex. A pending batch that holds the recording, `wanted` if that does. */
static struct batch *holder(const struct recording *recording, const struct batch *wanted)
{
    struct batch *found = NULL;
    for (size_t i = 0; i < recording->slabs.count && !(found && found == wanted); i++)
        if (recording->slabs.items[i]->last)
            found = recording->slabs.items[i]->last;
    return found;
}

/* Adds one of the program's command buffers. One that the batch already runs starts another, so
 * that its queries are copied out in between. `*splittable` says whether that is legal here. */
static bool add_buffer(struct rewrite *rewrite, VkCommandBuffer buffer, bool *splittable)
{
    struct queue *queue = rewrite->queue;
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    struct recording *recording = table_get(&device->recordings, KEY(buffer));
    struct batch *earlier = recording ? holder(recording, rewrite->last) : NULL;
    struct queue *earlier_queue = earlier ? earlier->queue : NULL;
    if (recording && !device->layered) {
        recording->simultaneous |= earlier && !batch_has_run(earlier);
        recording_set_loose(recording, NULL);
    }
    pthread_mutex_unlock(&device->mutex);
    if (!recording)
        return true;

    if (earlier && queue->timing == TIMING_HOST)
        collect_now(earlier_queue, HOST_RESET_WAIT_NS);
    else if (earlier && earlier == rewrite->last && *splittable &&
             !(end_batch(rewrite) && begin_batch(rewrite, buffer)))
        return false;
    *splittable = !recording->suspends;

    pthread_mutex_lock(&device->mutex);
    size_t from = rewrite->last->pieces.count;
    bool busy = queue->timing == TIMING_HOST && holder(recording, rewrite->last);
    bool added = batch_add(rewrite->last, recording);
    for (size_t i = from; busy && i < rewrite->last->pieces.count; i++)
        rewrite->last->pieces.items[i].overwritten = true;
    pthread_mutex_unlock(&device->mutex);
    return added;
}

static bool add_info(struct rewrite *rewrite, const struct contents *contents)
{
    const struct submit_call *call = rewrite->call;
    struct queue *queue = rewrite->queue;
    size_t from = queue->entries.count;
    if (!begin_batch(rewrite, contents->count ? buffer_at(call, contents, 0) : VK_NULL_HANDLE))
        return false;
    if (contents->is_rigid) {
        put_info_for(rewrite, NULL, from);
        put_info(rewrite, contents->info);
        from = queue->entries.count;
    }
    bool splittable = false;
    for (uint32_t i = 0; i < contents->count; i++) {
        if (!add_buffer(rewrite, buffer_at(call, contents, i), &splittable))
            return false;
        if (contents->is_rigid)
            splittable = false;
        else
            put_entry(rewrite, contents->entries + i * rewrite->entry_size);
    }
    /* Validation layers overlook a reset that follows a query's use in the same info, so a tail
     * that resets gets one of its own. */
    const void *model = contents->is_rigid ? NULL : contents->info;
    if (model && !queue->device->layered) {
        put_info_for(rewrite, model, from);
        from = queue->entries.count;
        model = NULL;
    }
    if (!end_batch(rewrite))
        return false;
    put_info_for(rewrite, model, from);
    return true;
}

/* ---- The call ------------------------------------------------------------------------------- */

struct span_ids {
    bool batched;
    uint64_t first, last;
};

static bool prepare(struct rewrite *rewrite, struct span_ids *ids)
{
    const struct submit_call *call = rewrite->call;
    struct queue *queue = rewrite->queue;
    rewrite->info_size = call->version == 2 ? sizeof(VkSubmitInfo2) : sizeof(VkSubmitInfo);
    rewrite->entry_size =
        call->version == 2 ? sizeof(VkCommandBufferSubmitInfo) : sizeof(VkCommandBuffer);
    size_t entries = 0;
    for (uint32_t i = 0; i < call->count; i++)
        entries += 3 * (size_t)contents_of(call, i).count + 2;
    queue->infos.count = queue->entries.count = 0;
    if (!VECTOR_RESERVE(queue->infos, 3 * rewrite->info_size * call->count) ||
        !VECTOR_RESERVE(queue->entries, entries * rewrite->entry_size))
        return false;

    for (uint32_t i = 0; i < call->count; i++) {
        struct contents contents = contents_of(call, i);
        struct batch *before = rewrite->last;
        if (contents.is_protected)
            tandem_recorder_problem(0, "a Vulkan submit was not timed: it is protected", 1);
        if (contents.is_protected || !(contents.count || contents.has_semaphores || rewrite->probe))
            put_info(rewrite, contents.info);
        else if (add_info(rewrite, &contents))
            ids[i] =
                (struct span_ids){true, (before ? before->next : rewrite->first)->launch.span.id,
                                  rewrite->last->launch.span.id};
        else
            return false;
    }
    return true;
}

/* Under the device's mutex. */
static void cancel(struct batch *batch, const char *failure)
{
    for (struct batch *next; batch; batch = next) {
        next = batch->next;
        for (size_t i = 0; i < batch->pieces.count; i++)
            batch->pieces.items[i].slab->dirty |= batch->pieces.items[i].was_dirty;
        tandem_gpu_complete(
            &batch->launch,
            &(struct gpu_result){.seen_ticks = tandem_recorder_ticks(), .failure = failure});
        batch_release(batch, false);
    }
}

/* Submits the rewritten call. The last batch's fence follows the program's, if that has one. */
static VkResult send(const struct rewrite *rewrite)
{
    const struct submit_call *call = rewrite->call;
    struct queue *queue = rewrite->queue;
    struct batch *last = rewrite->last;
    if (rewrite->probe && last)
        last->launch.span.begin_ticks = tandem_gpu_host_ticks();
    VkResult result =
        call_down(queue->handle, call, (uint32_t)(queue->infos.count / rewrite->info_size),
                  queue->infos.items, call->fence || !last ? call->fence : last->fence);
    if (result == VK_SUCCESS && last)
        last->fenced =
            !call->fence || call_down(queue->handle, call, 0, NULL, last->fence) == VK_SUCCESS;
    return result;
}

/* Returns the result, and in `*fence` what signals after it all, if anything does. */
static VkResult submit(struct queue *queue, const struct submit_call *call, bool probe,
                       VkFence *fence)
{
    struct device *device = queue->device;
    struct rewrite rewrite = {.queue = queue, .call = call, .probe = probe};
    struct span_ids *ids = calloc(call->count, sizeof *ids);
    pthread_mutex_lock(&device->mutex);
    queue->submits++;
    pthread_mutex_unlock(&device->mutex);

    bool prepared = ids && prepare(&rewrite, ids);
    VkResult result = prepared ? send(&rewrite) : submit_untimed(queue->handle, call);
    bool timed = prepared && result == VK_SUCCESS;
    uint64_t end_ticks = tandem_recorder_ticks();
    for (struct batch *batch = rewrite.first; batch; batch = batch->next)
        batch->launch.submit_end_ticks = end_ticks;
    *fence = timed && rewrite.last && rewrite.last->fenced ? rewrite.last->fence : VK_NULL_HANDLE;

    pthread_mutex_lock(&device->mutex);
    queue->submits++;
    if (!timed) {
        cancel(rewrite.first, prepared ? "a Vulkan submit failed" : ZONE_DROPPED_MEMORY);
    } else if (rewrite.first) {
        *(queue->newest ? &queue->newest->next : &queue->pending) = rewrite.first;
        queue->newest = rewrite.last;
    }
    pthread_mutex_unlock(&device->mutex);

    if (!prepared && !rewrite.first)
        tandem_recorder_problem(0, ZONE_DROPPED_MEMORY, 1);
    for (uint32_t i = 0; timed && call->submitted && i < call->count; i++)
        if (ids[i].batched)
            call->submitted(queue, call, i, ids[i].first, ids[i].last);
    free(ids);
    return result;
}

VkResult submit_timed(struct queue *queue, const struct submit_call *call)
{
    if (!call->count)
        return submit_untimed(queue->handle, call);
    if (queue->timing == TIMING_NONE) {
        tandem_recorder_problem(0, "a Vulkan submit was not timed: its queue cannot be", 1);
        return submit_untimed(queue->handle, call);
    }
    if (tandem_is_recording()) {
        if (!queue->number)
            clock_announce(queue);
        clock_sample_if_due(queue);
    } else {
        /* The recording has ended, and the collector with it. The timestamps in the program's
         * buffers still need their resets, so batches go on, and are taken back here. */
        collect_now(queue, 0);
    }
    VkFence fence;
    return submit(queue, call, false, &fence);
}

bool submit_probe(struct queue *queue, uint64_t timeout_ns)
{
    const struct device *device = queue->device;
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};
    struct submit_call call = {.version = 1,
                               .function = (PFN_vkVoidFunction)device->vk.QueueSubmit,
                               .count = 1,
                               .infos = &info};
    VkFence fence;
    submit(queue, &call, true, &fence);
    if (!fence || device->vk.WaitForFences(device->handle, 1, &fence, VK_TRUE, timeout_ns))
        return false;
    collect_note_finished(queue);
    return true;
}
