/* Query pools, cut into slabs. Free slabs queue up in order, so that a long recording tends to get
 * neighbours, which one command can copy. */
#include "gpu/vulkan/engine.h"

enum {
    POOL_SLABS = 64
};

static void push(struct slab_list *list, struct slab *slab)
{
    slab->next = NULL;
    *(list->count++ ? &list->last->next : &list->first) = slab;
    list->last = slab;
}

static struct slab *pop(struct slab_list *list)
{
    struct slab *slab = list->first;
    list->first = slab->next;
    list->count--;
    slab->references = 1;
    atomic_store_explicit(&slab->count, 0, memory_order_relaxed);
    slab->queries = slab->text_size = 0;
    return slab;
}

static bool grow(struct device *device)
{
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = POOL_SLABS * SLAB_QUERIES};
    VkQueryPool pool;
    struct slab *slabs = calloc(POOL_SLABS, sizeof *slabs);
    if (!slabs || !VECTOR_RESERVE(device->pools, 1) ||
        device->vk.CreateQueryPool(device->handle, &info, NULL, &pool) != VK_SUCCESS) {
        free(slabs);
        return false;
    }
    device->pools.items[device->pools.count++] = slabs;
    for (uint32_t i = 0; i < POOL_SLABS; i++) {
        slabs[i].pool = pool;
        slabs[i].first_query = i * SLAB_QUERIES;
        slabs[i].dirty = true;
        push(&device->dirty, &slabs[i]);
    }
    return true;
}

static struct slab *take_dirty(struct device *device)
{
    return device->dirty.count || grow(device) ? pop(&device->dirty) : NULL;
}

struct slab *slab_take(struct device *device, bool clean, size_t spare)
{
    if (clean && !device->vk.ResetQueryPool)
        return device->clean.count > spare ? pop(&device->clean) : NULL;
    if (device->clean.count > (clean ? 0 : device->reserve))
        return pop(&device->clean);
    struct slab *slab = take_dirty(device);
    if (slab && clean) {
        device->vk.ResetQueryPool(device->handle, slab->pool, slab->first_query, SLAB_QUERIES);
        slab->dirty = false;
    }
    return slab;
}

void slab_release(struct device *device, struct slab *slab)
{
    if (--slab->references)
        return;
    slab->dirty |= slab->polled;
    slab->polled = false;
    push(slab->dirty ? &device->dirty : &device->clean, slab);
}

void slabs_wash(struct device *device, struct batch *batch)
{
    while (device->clean.count + device->washing < device->reserve &&
           VECTOR_RESERVE(batch->washing, 1)) {
        struct slab *slab = take_dirty(device);
        if (!slab)
            return;
        batch->washing.items[batch->washing.count++] = slab;
        device->washing++;
    }
}

void slabs_free(struct device *device)
{
    for (size_t i = 0; i < device->pools.count; i++) {
        struct slab *slabs = device->pools.items[i];
        device->vk.DestroyQueryPool(device->handle, slabs->pool, NULL);
        for (size_t k = 0; k < POOL_SLABS; k++)
            free(slabs[k].text);
        free(slabs);
    }
    free(device->pools.items);
}

struct piece piece_of(struct slab *slab, uint32_t from, uint32_t to)
{
    const struct mark *first = &slab->marks[from], *last = &slab->marks[to - 1];
    slab->references++;
    return (struct piece){.slab = slab,
                          .from = (uint8_t)from,
                          .to = (uint8_t)to,
                          .was_dirty = slab->dirty,
                          .query = first->query,
                          .queries = (uint8_t)(last->query + last->views - first->query)};
}
