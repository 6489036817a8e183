/* One timed batch: its head and tail, and the memory that its queries are copied to. */
#include "gpu/vulkan/engine.h"

enum {
    OWN_READINGS = 2,
    PAGE_READINGS = 8192
};

#define READING_FLAGS (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)

/* ---- Pages ---------------------------------------------------------------------------------- */

static uint32_t memory_type(const struct device *device, uint32_t allowed)
{
    VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t found = UINT32_MAX;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = device->memory.memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return i;
        found = MIN(found, i);
    }
    return found; /* the specification promises a coherent type for every plain buffer */
}

static void page_free(const struct device *device, struct page *page)
{
    device->vk.DestroyBuffer(device->handle, page->buffer, NULL);
    device->vk.FreeMemory(device->handle, page->memory, NULL);
    free(page);
}

static bool page_allocate(const struct device *device, struct page *page)
{
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = page->capacity * sizeof *page->readings,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    if (device->vk.CreateBuffer(device->handle, &info, NULL, &buffer) != VK_SUCCESS)
        return false;
    page->buffer = buffer;
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->handle, buffer, &needs);
    VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex =
                                           memory_type(device, needs.memoryTypeBits)};
    VkDeviceMemory memory;
    if (device->vk.AllocateMemory(device->handle, &allocation, NULL, &memory) != VK_SUCCESS)
        return false;
    page->memory = memory;
    return device->vk.BindBufferMemory(device->handle, buffer, memory, 0) == VK_SUCCESS &&
           device->vk.MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0,
                                (void **)&page->readings) == VK_SUCCESS;
}

/* Puts a page with room for `count` readings at the front of the queue's list. */
static struct page *page_with_room(struct queue *queue, uint32_t count)
{
    for (struct page **link = &queue->pages, *page; (page = *link);) {
        bool idle = !page->batches, fits = page->used + count <= page->capacity;
        if (idle && !fits) {
            page->used = 0;
            fits = count <= page->capacity;
        }
        if (!idle && !fits) {
            link = &page->next;
            continue;
        }
        *link = page->next;
        if (fits) {
            page->next = queue->pages;
            return queue->pages = page;
        }
        page_free(queue->device, page);
    }
    struct page *page = calloc(1, sizeof *page);
    if (!page)
        return NULL;
    page->capacity = MAX(2 * count, PAGE_READINGS);
    if (!page_allocate(queue->device, page)) {
        page_free(queue->device, page);
        return NULL;
    }
    page->next = queue->pages;
    return queue->pages = page;
}

/* ---- Making and releasing ------------------------------------------------------------------- */

static bool allocate_buffers(struct queue *queue, VkCommandBuffer buffers[2])
{
    const struct device *device = queue->device;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = queue->family};
    if (!queue->pool &&
        device->vk.CreateCommandPool(device->handle, &pool, NULL, &queue->pool) != VK_SUCCESS) {
        queue->pool = VK_NULL_HANDLE;
        return false;
    }
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = queue->pool,
                                        .commandBufferCount = 2};
    if (device->vk.AllocateCommandBuffers(device->handle, &info, buffers) != VK_SUCCESS)
        return false;
    for (int i = 0; i < 2 && device->set_loader_data; i++)
        device->set_loader_data(device->handle, buffers[i]);
    return true;
}

struct batch *batch_take(struct queue *queue)
{
    struct device *device = queue->device;
    pthread_mutex_lock(&device->mutex);
    struct batch *batch = queue->spare;
    if (batch)
        queue->spare = batch->next;
    pthread_mutex_unlock(&device->mutex);

    if (batch) {
        if (batch->fenced)
            device->vk.ResetFences(device->handle, 1, &batch->fence);
    } else {
        VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VkCommandBuffer buffers[2];
        batch = calloc(1, sizeof *batch);
        if (!batch || !allocate_buffers(queue, buffers) ||
            device->vk.CreateFence(device->handle, &info, NULL, &batch->fence) != VK_SUCCESS) {
            free(batch);
            return NULL;
        }
        batch->queue = queue;
        batch->head = buffers[0];
        batch->tail = buffers[1];
    }
    batch->next = NULL;
    batch->fenced = batch->probe = false;
    batch->launch = (struct gpu_launch){0};
    batch->seen_ticks = batch->labels = batch->attributes_size = 0;
    batch->reading_count = OWN_READINGS;
    return batch;
}

bool batch_has_run(const struct batch *batch)
{
    return batch->seen_ticks ||
           (batch->page && __atomic_load_n(&batch->readings[1].available, __ATOMIC_ACQUIRE));
}

bool batch_add(struct batch *batch, struct recording *recording)
{
    bool layered = batch->queue->device->layered;
    if (!VECTOR_RESERVE(batch->pieces, recording->slabs.count))
        return false;
    for (size_t i = 0; i < recording->slabs.count; i++) {
        struct slab *slab = recording->slabs.items[i];
        uint32_t count = atomic_load_explicit(&slab->count, memory_order_acquire);
        uint64_t from = recording->read > slab->position ? recording->read - slab->position : 0;
        if (from >= count)
            continue;
        struct piece piece = piece_of(slab, (uint32_t)from, count);
        /* It runs twice in this batch, or on two queues at once. */
        struct batch *last = slab->last;
        if (last == batch) {
            last->pieces.items[slab->last_piece].overwritten = true;
        } else if (last && last->queue != batch->queue && recording->simultaneous &&
                   !batch_has_run(last)) {
            last->pieces.items[slab->last_piece].overwritten = piece.overwritten = true;
        }
        slab->last = batch;
        slab->last_piece = batch->pieces.count;
        if (!layered) {
            piece.recording = recording;
            recording->batches++;
        }
        piece.reading = batch->reading_count;
        batch->reading_count += piece.queries;
        batch->pieces.items[batch->pieces.count++] = piece;
    }
    return true;
}

void batch_release(struct batch *batch, bool ran)
{
    struct queue *queue = batch->queue;
    struct device *device = queue->device;
    for (size_t i = 0; i < batch->pieces.count; i++) {
        const struct piece *piece = &batch->pieces.items[i];
        if (piece->slab->last == batch)
            piece->slab->last = NULL;
        slab_release(device, piece->slab);
        if (piece->recording && !--piece->recording->batches)
            recording_free_if_done(piece->recording);
    }
    for (size_t i = 0; i < batch->washing.count; i++) {
        batch->washing.items[i]->dirty = !ran;
        slab_release(device, batch->washing.items[i]);
    }
    device->washing -= batch->washing.count;
    batch->pieces.count = batch->washing.count = 0;
    if (batch->own) {
        batch->own->dirty = true;
        slab_release(device, batch->own);
    }
    if (batch->page)
        batch->page->batches--;
    batch->own = NULL;
    batch->page = NULL;
    batch->next = queue->spare;
    queue->spare = batch;
}

void batches_free(struct queue *queue)
{
    const struct device *device = queue->device;
    for (struct batch *batch; (batch = queue->spare); free(batch)) {
        queue->spare = batch->next;
        device->vk.DestroyFence(device->handle, batch->fence, NULL);
        free(batch->pieces.items);
        free(batch->washing.items);
        free(batch->host_readings.items);
    }
    for (struct page *page; (page = queue->pages); page_free(device, page))
        queue->pages = page->next;
    device->vk.DestroyCommandPool(device->handle, queue->pool, NULL);
}

/* ---- The head and the tail ------------------------------------------------------------------ */

/* Gathers neighbouring queries, so that one call serves them all. */
struct run {
    const struct batch *batch;
    VkCommandBuffer commands;
    void (*apply)(const struct run *run);
    VkQueryPool pool;
    uint32_t first, count, reading;
};

static void run_end(struct run *run)
{
    if (run->count)
        run->apply(run);
    run->count = 0;
}

static void run_add(struct run *run, const struct slab *slab, uint32_t query, uint32_t count,
                    uint32_t reading)
{
    if (run->pool != slab->pool || run->first + run->count != slab->first_query + query)
        run_end(run);
    if (!run->count) {
        run->pool = slab->pool;
        run->first = slab->first_query + query;
        run->reading = reading;
    }
    run->count += count;
}

static void run_pieces(struct run run)
{
    for (size_t i = 0; i < run.batch->pieces.count; i++) {
        const struct piece *piece = &run.batch->pieces.items[i];
        run_add(&run, piece->slab, piece->query, piece->queries, piece->reading);
    }
    run_end(&run);
}

static void reset(const struct run *run)
{
    const struct device *device = run->batch->queue->device;
    if (run->batch->queue->timing == TIMING_HOST)
        device->vk.ResetQueryPool(device->handle, run->pool, run->first, run->count);
    else
        device->vk.CmdResetQueryPool(run->commands, run->pool, run->first, run->count);
}

static void copy_with(const struct run *run, VkQueryResultFlags flags)
{
    const struct batch *batch = run->batch;
    size_t index = (size_t)(batch->readings - batch->page->readings) + run->reading;
    batch->queue->device->vk.CmdCopyQueryPoolResults(
        run->commands, run->pool, run->first, run->count, batch->page->buffer,
        index * sizeof(struct reading), sizeof(struct reading), flags);
}

static void copy(const struct run *run)
{
    copy_with(run, READING_FLAGS);
}

static void read_on_host(const struct run *run)
{
    const struct device *device = run->batch->queue->device;
    device->vk.GetQueryPoolResults(
        device->handle, run->pool, run->first, run->count, run->count * sizeof(struct reading),
        run->batch->readings + run->reading, sizeof(struct reading), READING_FLAGS);
}

static struct run own_run(const struct batch *batch, VkCommandBuffer commands)
{
    return (struct run){.batch = batch,
                        .commands = commands,
                        .pool = batch->own->pool,
                        .first = batch->own->first_query,
                        .count = OWN_READINGS};
}

static void stamp(const struct batch *batch, VkCommandBuffer commands, uint32_t query)
{
    batch->queue->device->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                               batch->own->pool, batch->own->first_query + query);
}

static void record_head(struct batch *batch)
{
    struct device *device = batch->queue->device;
    struct run run = own_run(batch, batch->head);
    run.apply = reset;
    for (size_t i = 0; i < batch->washing.count; i++)
        run_add(&run, batch->washing.items[i], 0, SLAB_QUERIES, 0);
    pthread_mutex_lock(&device->mutex);
    for (size_t i = 0; i < batch->pieces.count; i++) {
        const struct piece *piece = &batch->pieces.items[i];
        /* The host must not reset queries that another pending batch uses. */
        if (batch->queue->timing == TIMING_HOST && piece->overwritten)
            continue;
        if (device->layered)
            run_add(&run, piece->slab, piece->query, piece->queries, 0);
        else if (piece->slab->dirty)
            run_add(&run, piece->slab, 0, SLAB_QUERIES, 0);
        piece->slab->dirty = device->layered;
    }
    pthread_mutex_unlock(&device->mutex);
    run_end(&run);
    stamp(batch, batch->head, 0);
}

/* Only the batch's own stamps are waited for. The last is written after all of the program's, and
 * waiting for a query that is never written would hang the queue. */
static void record_tail(const struct batch *batch)
{
    const struct device *device = batch->queue->device;
    stamp(batch, batch->tail, 1);
    if (batch->queue->timing == TIMING_HOST)
        return;
    struct run own = own_run(batch, batch->tail);
    copy_with(&own, READING_FLAGS | VK_QUERY_RESULT_WAIT_BIT);
    if (batch->reading_count > OWN_READINGS) {
        device->vk.CmdPipelineBarrier(batch->tail, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
        run_pieces((struct run){.batch = batch, .commands = batch->tail, .apply = copy});
    }
    if (!device->layered)
        run_pieces((struct run){.batch = batch, .commands = batch->tail, .apply = reset});
    VkBufferMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .buffer = batch->page->buffer,
                                     .offset = (size_t)(batch->readings - batch->page->readings) *
                                               sizeof(struct reading),
                                     .size = batch->reading_count * sizeof(struct reading)};
    device->vk.CmdPipelineBarrier(batch->tail, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                  VK_PIPELINE_STAGE_HOST_BIT, 0, 0, NULL, 1, &to_host, 0, NULL);
}

static bool place_readings(struct batch *batch)
{
    struct device *device = batch->queue->device;
    struct page *page = NULL;
    if (batch->queue->timing == TIMING_HOST) {
        if (!VECTOR_RESERVE(batch->host_readings, batch->reading_count))
            return false;
        batch->readings = batch->host_readings.items;
    } else {
        if (!(page = page_with_room(batch->queue, batch->reading_count)))
            return false;
        batch->readings = page->readings + page->used;
        page->used += batch->reading_count;
        page->batches++;
    }
    memset(batch->readings, 0, batch->reading_count * sizeof *batch->readings);
    pthread_mutex_lock(&device->mutex);
    batch->page = page;
    batch->own = slab_take(device, false, 0);
    pthread_mutex_unlock(&device->mutex);
    return batch->own;
}

bool batch_record(struct batch *batch)
{
    const struct functions *vk = &batch->queue->device->vk;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!place_readings(batch) || vk->BeginCommandBuffer(batch->head, &info) != VK_SUCCESS)
        return false;
    record_head(batch);
    if (vk->EndCommandBuffer(batch->head) != VK_SUCCESS ||
        vk->BeginCommandBuffer(batch->tail, &info) != VK_SUCCESS)
        return false;
    record_tail(batch);
    return vk->EndCommandBuffer(batch->tail) == VK_SUCCESS;
}

void batch_read(struct batch *batch)
{
    struct run own = own_run(batch, VK_NULL_HANDLE);
    read_on_host(&own);
    run_pieces((struct run){.batch = batch, .apply = read_on_host});
    if (!batch->queue->device->layered)
        run_pieces((struct run){.batch = batch, .apply = reset});
}
