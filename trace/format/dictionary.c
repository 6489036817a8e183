#include "trace/format/dictionary.h"

#include "trace/format/checksum.h"

struct slot {
    uint32_t hash;
    uint32_t number;
};

static size_t slot_count(const struct buffer *slots)
{
    return slots->size / sizeof(struct slot);
}

static bool double_slots(struct dictionary *dictionary)
{
    size_t old_count = slot_count(&dictionary->slots), count = MAX(2 * old_count, 64);
    struct buffer table = {0};
    /* One byte short, because a buffer always keeps one spare and would double again. */
    struct slot *slots = (struct slot *)buffer_reserve(&table, count * sizeof *slots - 1);
    if (!slots)
        return false;
    table.size = count * sizeof *slots;
    memset(slots, 0, table.size);

    const struct slot *old = (const struct slot *)dictionary->slots.data;
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i].number)
            continue;
        size_t at = old[i].hash & (count - 1);
        while (slots[at].number)
            at = (at + 1) & (count - 1);
        slots[at] = old[i];
    }
    buffer_free(&dictionary->slots);
    dictionary->slots = table;
    return true;
}

struct bytes dictionary_get(const struct dictionary *dictionary, uint32_t number)
{
    size_t offset = ((const size_t *)dictionary->offsets.data)[number - 1];
    struct reader in = reader_of(buffer_bytes(&dictionary->strings));
    in.at += offset;
    return get_sized(&in);
}

/* The string's slot, or the empty one where it would go. */
static struct slot *slot_for(const struct dictionary *dictionary, uint32_t hash,
                             struct bytes string)
{
    struct slot *slots = (struct slot *)dictionary->slots.data;
    size_t mask = slot_count(&dictionary->slots) - 1, at = hash & mask;
    while (slots[at].number && (slots[at].hash != hash ||
                                !bytes_equal(dictionary_get(dictionary, slots[at].number), string)))
        at = (at + 1) & mask;
    return &slots[at];
}

uint32_t dictionary_find(const struct dictionary *dictionary, struct bytes string)
{
    return dictionary->count ? slot_for(dictionary, (uint32_t)checksum_of(string), string)->number
                             : 0;
}

uint32_t dictionary_add(struct dictionary *dictionary, struct bytes string)
{
    if (dictionary->count >= slot_count(&dictionary->slots) / 2 && !double_slots(dictionary))
        return 0;
    uint32_t hash = (uint32_t)checksum_of(string);
    struct slot *slot = slot_for(dictionary, hash, string);
    if (slot->number)
        return slot->number;

    uint8_t *out = buffer_reserve(&dictionary->strings, VARINT_MAX + string.size);
    if (!out || !buffer_reserve(&dictionary->offsets, sizeof(size_t)))
        return 0;
    buffer_append(&dictionary->offsets, &dictionary->strings.size, sizeof(size_t));
    buffer_commit(&dictionary->strings, put_sized(out, string));
    *slot = (struct slot){hash, ++dictionary->count};
    return dictionary->count;
}

void dictionary_clear(struct dictionary *dictionary)
{
    if (dictionary->count)
        memset(dictionary->slots.data, 0, dictionary->slots.size);
    dictionary->count = 0;
    dictionary->strings.size = dictionary->offsets.size = 0;
}

void dictionary_free(struct dictionary *dictionary)
{
    buffer_free(&dictionary->strings);
    buffer_free(&dictionary->offsets);
    buffer_free(&dictionary->slots);
    dictionary->count = 0;
}
