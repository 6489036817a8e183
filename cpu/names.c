/* Finds a site by its contents, without a lock: for the names of series, plots and pools, and for
 * the source locations of other profilers' interfaces. */
#include <errno.h>

#include "cpu/recorder.h"
#include "cpu/session.h"
#include "trace/format/checksum.h"

#define SCATTER UINT64_C(0x9e3779b97f4a7c15)
#define RECENT_BITS 10

/* Open-addressed, and at most half full. Neither sites nor outgrown tables are ever freed, since
 * a reader may still be in them. */
struct table {
    size_t capacity, count;
    struct recorder_kept *_Atomic slots[];
};

static struct table *_Atomic known;

/* A file's name is long and tells little that the rest does not, so only its length counts. */
static inline uint64_t hash_of(const struct recorder_place *place)
{
    uint64_t hash = (uint64_t)place->line << 32 ^ place->file.size << 20 ^ place->color;
    if (place->name.size)
        hash += checksum_of(place->name);
    if (place->function.size)
        hash += 3 * checksum_of(place->function);
    hash *= SCATTER;
    return hash ^ hash >> 32;
}

static inline bool matches(const struct recorder_kept *kept, const struct recorder_place *place)
{
    return kept->site.line == place->line && kept->site.color == place->color &&
           bytes_equal(bytes_of(kept->texts, kept->name_size), place->name) &&
           bytes_equal(bytes_of(kept->site.function, kept->function_size), place->function) &&
           bytes_equal(bytes_of(kept->site.file, kept->file_size), place->file);
}

static inline struct recorder_kept *find(uint64_t hash, const struct recorder_place *place)
{
    struct table *table = atomic_load_explicit(&known, memory_order_acquire);
    for (size_t at = hash; table; at++) {
        struct recorder_kept *kept =
            atomic_load_explicit(&table->slots[at & (table->capacity - 1)], memory_order_acquire);
        if (!kept || (kept->hash == hash && matches(kept, place)))
            return kept;
    }
    return NULL;
}

static void insert(struct table *table, struct recorder_kept *kept)
{
    size_t at = kept->hash;
    while (table->slots[at & (table->capacity - 1)])
        at++;
    table->slots[at & (table->capacity - 1)] = kept;
    table->count++;
}

static struct table *with_room(void)
{
    struct table *old = known;
    if (old && old->count < old->capacity / 2)
        return old;
    size_t capacity = old ? 2 * old->capacity : 64;
    size_t size = sizeof *old + capacity * sizeof old->slots[0];
    struct table *table = heap_resize(NULL, 0, size);
    if (!table)
        return NULL;
    memset(table, 0, size);
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i])
            insert(table, old->slots[i]);
    known = table;
    return table;
}

static char *put_text(char *out, struct bytes text)
{
    *put_bytes((uint8_t *)out, text) = '\0';
    return out + text.size + 1;
}

static struct recorder_kept *copy_of(uint64_t hash, const struct recorder_place *place)
{
    size_t texts_size = place->name.size + place->function.size + place->file.size + 3;
    struct recorder_kept *kept = heap_resize(NULL, 0, sizeof *kept + texts_size);
    if (!kept)
        return NULL;
    char *function = put_text(kept->texts, place->name);
    char *file = put_text(function, place->function);
    put_text(file, place->file);
    *kept = (struct recorder_kept){.site = {place->name.size ? kept->texts : NULL, function, file,
                                            place->line, place->color, 0},
                                   .name_size = (uint32_t)place->name.size,
                                   .function_size = (uint32_t)place->function.size,
                                   .file_size = (uint32_t)place->file.size,
                                   .hash = hash};
    return kept;
}

static __attribute__((noinline)) struct recorder_kept *add(uint64_t hash,
                                                           const struct recorder_place *place)
{
    if (!session_start())
        return NULL;
    int saved_errno = errno;
    os_lock(&session.lock);
    struct recorder_kept *kept = find(hash, place);
    struct table *table = kept ? NULL : with_room();
    if (table && (kept = copy_of(hash, place)))
        insert(table, kept);
    os_unlock(&session.lock);
    if (!kept)
        session_count_lost();
    errno = saved_errno;
    return kept;
}

struct recorder_kept *tandem_recorder_find(const struct recorder_place *place)
{
    return find(hash_of(place), place);
}

struct recorder_kept *tandem_recorder_keep(const struct recorder_place *place)
{
    uint64_t hash = hash_of(place);
    struct recorder_kept *kept = find(hash, place);
    return TANDEM_LIKELY(kept) ? kept : add(hash, place);
}

/* A name is usually a literal, so what its address last held is tried before it is hashed. */
uint32_t tandem_recorder_name(const char *name)
{
    static struct recorder_kept *_Atomic recent[1 << RECENT_BITS];
    if (!name)
        return 0;
    struct recorder_kept *_Atomic *slot = &recent[(uintptr_t)name * SCATTER >> (64 - RECENT_BITS)];
    struct recorder_kept *kept = atomic_load_explicit(slot, memory_order_acquire);
    if (TANDEM_UNLIKELY(!kept || strcmp(kept->texts, name) != 0)) {
        kept = tandem_recorder_keep(
            &(struct recorder_place){.name = recorder_text(name, TANDEM_STRLEN)});
        atomic_store_explicit(slot, kept, memory_order_release);
    }
    return kept ? tandem_recorder_site(&kept->site) : 0;
}
