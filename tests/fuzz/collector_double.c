#include "tests/fuzz/collector_double.h"

#include "annotations/nvtx/nvtx.h"

unpacked_trace collector_notes;
uint32_t collector_epoch = 1;

static ARRAY(void *) kept;
static ARRAY(struct label *) labels;

void collector_forget(void)
{
    free_each(kept.items, kept.count);
    kept.count = labels.count = 0;
    unpacked_free(&collector_notes);
}

void collector_lock(void)
{
}

void collector_unlock(void)
{
}

void *collector_allocate(size_t size)
{
    return allocate(size, 1);
}

void *collector_keep(size_t size)
{
    return *ARRAY_ADD(kept) = allocate(size, 1);
}

struct label *label_find(const struct label_key *key)
{
    for (size_t i = labels.count; i--;) {
        struct label *label = labels.items[i];
        if (label->site.function == key->kind && label->scope == key->scope &&
            label->number == key->number && bytes_equal(label_text(label), key->text))
            return label;
    }
    return NULL;
}

struct label *label_get(const struct label_key *key)
{
    struct label *label = label_find(key);
    if (label)
        return label;
    label = *ARRAY_ADD(labels) = collector_keep(sizeof *label + key->text.size + 1);
    *label = (struct label){.site.function = key->kind,
                            .scope = key->scope,
                            .number = key->number,
                            .hash = 1,
                            .size = key->text.size};
    put_bytes((uint8_t *)label->text, key->text);
    return label;
}

/* Odd handles are registered strings. */
struct bytes nvtx_text_of_handle(uint64_t handle)
{
    return handle % 2 ? bytes_of_text("registered") : NO_BYTES;
}

void tandem_recorder_note(enum note_type type, const uint64_t *fields, size_t count,
                          struct bytes blob)
{
    memcpy(unpacked_add(&collector_notes, 1, type, blob)->fields, fields, count * sizeof *fields);
}

void tandem_recorder_problem(uint32_t, const char *, uint64_t)
{
}

void collector_not_reached(void)
{
    abort();
}
