/* Finds the site of a series', plot's or pool's name by its text, without a lock. */
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "trace/format/checksum.h"

struct name {
    uint64_t hash;
    uint32_t site, size;
    uint8_t text[];
};

/* Open-addressed, and at most half full. Neither names nor outgrown tables are ever freed, since
 * a reader may still be in them. */
struct names {
    size_t capacity, count;
    struct name *_Atomic slots[];
};

static struct names *_Atomic known;

static struct name *_Atomic *slot_for(struct names *names, uint64_t hash, struct bytes text)
{
    for (size_t at = hash;; at++) {
        struct name *_Atomic *slot = &names->slots[at & (names->capacity - 1)];
        const struct name *name = atomic_load_explicit(slot, memory_order_acquire);
        if (!name || (name->hash == hash && bytes_equal(bytes_of(name->text, name->size), text)))
            return slot;
    }
}

static struct names *grown(struct names *old)
{
    size_t capacity = old ? 2 * old->capacity : 64;
    size_t size = sizeof *old + capacity * sizeof old->slots[0];
    struct names *names = heap_resize(NULL, 0, size);
    if (!names)
        return NULL;
    memset(names, 0, size);
    names->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++) {
        struct name *name = old->slots[i];
        if (name) {
            *slot_for(names, name->hash, bytes_of(name->text, name->size)) = name;
            names->count++;
        }
    }
    known = names;
    return names;
}

static void remember(uint64_t hash, struct bytes text, uint32_t site)
{
    os_lock(&session.lock);
    struct names *names = known;
    if (!names || names->count >= names->capacity / 2)
        names = grown(names);
    struct name *_Atomic *slot = names ? slot_for(names, hash, text) : NULL;
    struct name *name = slot && !*slot ? heap_resize(NULL, 0, sizeof *name + text.size) : NULL;
    if (name) {
        *name = (struct name){hash, site, (uint32_t)text.size};
        put_bytes(name->text, text);
        *slot = name;
        names->count++;
    }
    os_unlock(&session.lock);
}

uint32_t tandem_recorder_name(const char *name)
{
    if (!name)
        return 0;
    struct bytes text = bytes_of(name, strnlen(name, TANDEM_TEXT_MAX));
    uint64_t hash = checksum_of(text);
    struct names *names = atomic_load_explicit(&known, memory_order_acquire);
    const struct name *found = names ? *slot_for(names, hash, text) : NULL;
    /* The slot may have been empty, and since have been taken by another name. */
    if (found && found->hash == hash)
        return found->site;
    uint32_t site = tandem_recorder_site(&(tandem_site){.name = name});
    if (site)
        remember(hash, text, site);
    return site;
}
