#include "annotations/common/labels.h"

#include <errno.h>
#include <stdlib.h>

#include "trace/format/checksum.h"

enum {
    MADE_UP_MAX = 1 << 14,
    MADE_UP_SIZE_MAX = 512
};

/* Open-addressed, and at most half full. An outgrown table stays, since a reader may be in it. */
struct labels {
    size_t capacity, count;
    struct label *_Atomic slots[];
};

/* Links what is never freed, so that a leak checker in the program finds it reachable. */
struct kept {
    alignas(max_align_t) struct kept *next;
};

uint32_t collector_epoch = 1;

static struct labels *_Atomic known;
static _Atomic size_t made_up;
static struct kept *_Atomic kept;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static union {
    struct label label;
    char room[sizeof(struct label) + 1];
} spare = {.label = {.site.name = "(out of memory)", .scope = &spare.label}};

/* ---- Memory and the lock -------------------------------------------------------------------- */

void *heap_resize(void *memory, size_t, size_t new_size)
{
    if (!new_size) {
        free(memory);
        return NULL;
    }
    int saved_errno = errno;
    void *resized = realloc(memory, new_size);
    errno = saved_errno;
    if (!resized)
        tandem_recorder_problem(0, "an annotation was left out: out of memory", 1);
    return resized;
}

void *collector_allocate(size_t size)
{
    void *memory = heap_resize(NULL, 0, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *collector_keep(size_t size)
{
    struct kept *block = collector_allocate(sizeof *block + size);
    if (!block)
        return NULL;
    block->next = atomic_exchange(&kept, block);
    return block + 1;
}

static void after_fork_in_child(void)
{
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    collector_epoch++;
}

static void watch_forks(void)
{
    /* The recorder's handlers go in first, so that a fork takes this lock before the recorder's. */
    tandem_is_recording();
    pthread_atfork(collector_lock, collector_unlock, after_fork_in_child);
}

void collector_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&mutex);
}

void collector_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

/* ---- Labels --------------------------------------------------------------------------------- */

static inline uint64_t hash_of(const struct label_key *key)
{
    uint64_t hash = ((uintptr_t)key->kind + ((uintptr_t)key->scope << 8) + key->number) *
                    UINT64_C(0x9e3779b97f4a7c15);
    return (hash >> 32 ^ (key->text.size ? checksum_of(key->text) : 0)) | UINT64_C(1) << 63;
}

static inline struct label *find(const struct label_key *key, uint64_t hash)
{
    struct labels *labels = atomic_load_explicit(&known, memory_order_acquire);
    for (size_t at = hash; labels; at++) {
        /* Acquire: pairs with the store in insert(). */
        struct label *label =
            atomic_load_explicit(&labels->slots[at & (labels->capacity - 1)], memory_order_acquire);
        if (!label || (label->hash == hash && label->site.function == key->kind &&
                       label->scope == key->scope && label->number == key->number &&
                       bytes_equal(label_text(label), key->text)))
            return label;
    }
    return NULL;
}

struct label *label_find(const struct label_key *key)
{
    return find(key, hash_of(key));
}

static void insert(struct labels *labels, struct label *label)
{
    size_t at = label->hash;
    while (labels->slots[at & (labels->capacity - 1)])
        at++;
    labels->slots[at & (labels->capacity - 1)] = label;
    labels->count++;
}

static struct labels *with_room(struct labels *old)
{
    if (old && old->count < old->capacity / 2)
        return old;
    size_t capacity = old ? 2 * old->capacity : 256;
    struct labels *labels = collector_keep(sizeof *labels + capacity * sizeof labels->slots[0]);
    if (!labels)
        return NULL;
    labels->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i])
            insert(labels, old->slots[i]);
    known = labels;
    return labels;
}

static __attribute__((noinline)) struct label *add(const struct label_key *key, uint64_t hash)
{
    collector_lock();
    struct label *label = find(key, hash);
    struct labels *labels = label ? NULL : with_room(known);
    if (labels && (label = collector_keep(sizeof *label + key->text.size + 1))) {
        label->site = (tandem_site){.name = label->text,
                                    .function = key->kind,
                                    .file = key->scope ? key->scope->text : NULL,
                                    .color = key->number & 0xffffff};
        label->scope = key->scope;
        label->number = key->number;
        label->hash = hash;
        label->size = key->text.size;
        put_bytes((uint8_t *)label->text, key->text);
        insert(labels, label);
    }
    collector_unlock();
    return label ? label : &spare.label;
}

struct label *label_get(const struct label_key *key)
{
    uint64_t hash = hash_of(key);
    struct label *label = find(key, hash);
    return TANDEM_LIKELY(label) ? label : add(key, hash);
}

struct label *label_get_if_room(const struct label_key *key)
{
    struct label *label = label_find(key);
    if (label || made_up >= MADE_UP_MAX || key->text.size > MADE_UP_SIZE_MAX)
        return label;
    made_up++;
    return label_get(key);
}

struct label *label_qualified(const char *kind, struct bytes scope, struct bytes text)
{
    struct buffer name = {0};
    buffer_append(&name, scope.data, scope.size);
    buffer_append(&name, ": ", scope.size ? 2 : 0);
    buffer_append(&name, text.data, text.size);
    struct bytes joined = name.data ? buffer_bytes(&name) : bytes_of("", 0);
    struct label *label = label_get(&(struct label_key){.kind = kind, .text = joined});
    buffer_free(&name);
    return label;
}

void *label_state(struct label *label, size_t size)
{
    if (!label_is_real(label))
        return NULL;
    if (!label->data)
        label->data = collector_keep(size);
    return label->data;
}
