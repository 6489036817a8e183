/* The hot path: finding a command buffer's recording, and adding a mark to it. */
#ifndef TANDEM_GPU_VULKAN_MARK_H
#define TANDEM_GPU_VULKAN_MARK_H

#include "gpu/vulkan/engine.h"

/* Counts the recordings that have parted from their handles. The program orders a buffer's
 * release before any use of the same handle, so a relaxed read is enough. */
extern _Atomic uint64_t recording_partings;

extern thread_local struct found_recording {
    VkCommandBuffer handle;
    struct recording *recording;
    uint64_t partings;
} recording_last_found;

/* The recording, if it is what this thread's last recording_find() gave. Otherwise NULL. */
TANDEM_INLINE struct recording *recording_cached(VkCommandBuffer handle)
{
    struct found_recording found = recording_last_found;
    bool valid = found.handle == handle &&
                 found.partings == atomic_load_explicit(&recording_partings, memory_order_relaxed);
    return valid ? found.recording : NULL;
}

/* NULL, and counted, if there is none to be had. */
struct slab *recording_add_slab(struct recording *recording, uint32_t site, bool begins);

/* Writes a mark and its timestamp. False, and counted, if there was no room. */
TANDEM_INLINE bool recording_mark(struct recording *recording, struct mark mark,
                                  struct bytes attributes)
{
    if (recording->barred)
        mark.stamp = STAMP_BARRED;
    mark.views = (uint8_t)(mark.stamp == STAMP_OWN ? recording->views : 0);

    struct slab *slab = recording->filling;
    if (!slab || atomic_load_explicit(&slab->count, memory_order_relaxed) == SLAB_QUERIES ||
        slab->queries + mark.views > SLAB_QUERIES || slab->text_size + attributes.size > SLAB_TEXT)
        slab = recording_add_slab(recording, mark.site, mark.begins);
    if (!slab)
        return false;
    if (attributes.size && (slab->text || (slab->text = malloc(SLAB_TEXT)))) {
        mark.text_at = (uint16_t)slab->text_size;
        mark.text_size = (uint16_t)attributes.size;
        put_bytes(slab->text + slab->text_size, attributes);
        slab->text_size += mark.text_size;
    }
    mark.query = (uint8_t)slab->queries;
    slab->queries += mark.views;
    uint32_t count = atomic_load_explicit(&slab->count, memory_order_relaxed);
    slab->marks[count] = mark;
    /* Release: a sweep or a poll on another thread reads the marks below the count. */
    atomic_store_explicit(&slab->count, count + 1, memory_order_release);
    recording->marks++;

    /* Both edges wait for the commands before them, so that neighbours share out the time. */
    if (mark.views)
        recording->device->vk.CmdWriteTimestamp(recording->handle,
                                                VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, slab->pool,
                                                slab->first_query + mark.query);
    return true;
}

#endif
