#include "tool/analysis/series.h"

#include <fcntl.h>
#include <unistd.h>

#include "trace/blocks.h"

enum {
    BLOCK_ITEMS = 256,
    RECENT_BYTES_MAX = 4 << 20
};

/* ---- The store ------------------------------------------------------------------------------ */

/* Not in /tmp unless asked, which is often memory. */
static void spill(struct series_store *store)
{
    if (!store->has_file) {
        const char *folder = getenv("TMPDIR");
        char *path = text_format("%s/tandem-XXXXXX", folder && *folder ? folder : "/var/tmp");
        store->fd = mkostemp(path, O_CLOEXEC);
        store->has_file = store->fd >= 0;
        if (store->has_file)
            unlink(path);
        free(path);
    }
    store->file_failed =
        !store->has_file ||
        write(store->fd, store->recent.data, store->recent.size) != (ssize_t)store->recent.size;
    if (!store->file_failed) {
        store->file_size += store->recent.size;
        store->recent.size = 0;
    }
}

static uint64_t append(struct series_store *store, const void *data, size_t size)
{
    if (store->recent.size >= RECENT_BYTES_MAX && !store->file_failed)
        spill(store);
    buffer_append(&store->recent, data, size);
    return store->file_size + store->recent.size - size;
}

static void fetch(const struct series_store *store, void *into, size_t size, uint64_t offset)
{
    if (offset >= store->file_size)
        put_bytes(into, bytes_of(store->recent.data + (offset - store->file_size), size));
    else if (!read_at(store->fd, into, size, offset))
        memset(into, 0, size);
}

uint64_t series_store_put(struct series_store *store, struct bytes bytes)
{
    uint32_t size = (uint32_t)bytes.size;
    uint64_t offset = append(store, &size, sizeof size);
    append(store, bytes.data, size);
    return offset;
}

struct bytes series_store_get(const struct series_store *store, uint64_t offset,
                              struct buffer *into)
{
    uint32_t size = 0;
    fetch(store, &size, sizeof size, offset);
    into->size = 0;
    uint8_t *data = buffer_reserve(into, (size_t)size + 1);
    fetch(store, data, size, offset + sizeof size);
    return bytes_of(data, size);
}

void series_store_free(struct series_store *store)
{
    buffer_free(&store->recent);
    if (store->has_file)
        close(store->fd);
}

/* ---- Series --------------------------------------------------------------------------------- */

static struct series_digest digest_of(const struct series_item *item)
{
    return (struct series_digest){item->start_ns, item->end_ns, item->end_ns - item->start_ns,
                                  item->value,    item->value,  *item};
}

void series_add(struct series_store *store, struct series *series, struct series_item item)
{
    *ARRAY_ADD(series->tail) = item;
    if (++series->count % BLOCK_ITEMS)
        return;
    const struct series_item *items = series->tail.items;
    struct series_digest digest = digest_of(items);
    for (const struct series_item *next = items + 1; next < items + BLOCK_ITEMS; next++) {
        digest.first_ns = MIN(digest.first_ns, next->start_ns);
        digest.last_ns = MAX(digest.last_ns, next->end_ns);
        add_ns(&digest.busy_ns, next->end_ns - next->start_ns);
        digest.least = MIN(digest.least, next->value);
        digest.latest = next->value;
        if (next->value > digest.peak.value)
            digest.peak = *next;
    }
    *ARRAY_ADD(series->blocks) =
        (struct series_block){digest, append(store, items, BLOCK_ITEMS * sizeof *items)};
    series->tail.count = 0;
}

void series_free(struct series *series)
{
    FREE_ALL(series->blocks.items, series->tail.items);
}

/* The tail counts as the block after the last. Returns how many items there are. */
static size_t read_items(const struct series_store *store, const struct series *series,
                         size_t block, struct series_item items[BLOCK_ITEMS])
{
    if (block < series->blocks.count) {
        fetch(store, items, BLOCK_ITEMS * sizeof *items, series->blocks.items[block].offset);
        return BLOCK_ITEMS;
    }
    size_t count = block == series->blocks.count ? series->tail.count : 0;
    for (size_t i = 0; i < count; i++)
        items[i] = series->tail.items[i];
    return count;
}

static bool overlaps(const struct series_digest *digest, struct trace_window window)
{
    return digest->first_ns <= window.to_ns && digest->last_ns >= window.from_ns;
}

void series_walk(const struct series_store *store, const struct series *series,
                 struct trace_window window, int64_t grain_ns,
                 void (*visit)(void *context, const struct series_digest *digest), void *context)
{
    struct series_item items[BLOCK_ITEMS];
    for (size_t block = 0; block <= series->blocks.count; block++) {
        if (block < series->blocks.count) {
            const struct series_digest *whole = &series->blocks.items[block].digest;
            if (!overlaps(whole, window))
                continue;
            if (whole->last_ns - whole->first_ns <= grain_ns && whole->first_ns >= window.from_ns &&
                whole->last_ns <= window.to_ns) {
                visit(context, whole);
                continue;
            }
        }
        for (size_t i = 0, count = read_items(store, series, block, items); i < count; i++) {
            struct series_digest one = digest_of(&items[i]);
            if (overlaps(&one, window))
                visit(context, &one);
        }
    }
}

/* How many items start by `ns`. */
static uint64_t count_until(const struct series_store *store, const struct series *series,
                            int64_t ns)
{
    size_t low = 0;
    for (size_t high = series->blocks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (series->blocks.items[middle].digest.last_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    struct series_item items[BLOCK_ITEMS] = {0};
    size_t count = read_items(store, series, low, items), within = 0;
    while (within < count && items[within].start_ns <= ns)
        within++;
    return low * BLOCK_ITEMS + within;
}

static bool item_at(const struct series_store *store, const struct series *series, uint64_t index,
                    struct series_item *item)
{
    struct series_item items[BLOCK_ITEMS];
    if (index % BLOCK_ITEMS >= read_items(store, series, index / BLOCK_ITEMS, items))
        return false;
    *item = items[index % BLOCK_ITEMS];
    return true;
}

bool series_before(const struct series_store *store, const struct series *series, int64_t ns,
                   struct series_item *item)
{
    uint64_t count = count_until(store, series, ns);
    return count && item_at(store, series, count - 1, item);
}

bool series_after(const struct series_store *store, const struct series *series, int64_t ns,
                  struct series_item *item)
{
    return item_at(store, series, count_until(store, series, ns), item);
}
