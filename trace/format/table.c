#include "trace/format/table.h"

#include <stdlib.h>

/* The fold keeps keys that are evenly spaced, which a tiny trace can hold, from all colliding. */
static size_t home(const struct table *table, uint64_t key)
{
    return (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->capacity - 1);
}

/* The key's slot, or the empty one where it would go. */
static struct table_slot *find(const struct table *table, uint64_t key)
{
    size_t at = home(table, key);
    while (table->slots[at].value && table->slots[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

void *table_get(const struct table *table, uint64_t key)
{
    return table->count ? find(table, key)->value : NULL;
}

bool table_put(struct table *table, uint64_t key, void *value)
{
    if (table->count >= table->capacity / 2) {
        struct table grown = {.capacity = table->capacity ? 2 * table->capacity : 16,
                              .count = table->count};
        grown.slots = calloc(grown.capacity, sizeof *grown.slots);
        if (!grown.slots)
            return false;
        for (size_t i = 0; i < table->capacity; i++)
            if (table->slots[i].value)
                *find(&grown, table->slots[i].key) = table->slots[i];
        free(table->slots);
        *table = grown;
    }
    struct table_slot *slot = find(table, key);
    table->count += !slot->value;
    *slot = (struct table_slot){key, value};
    return true;
}

void *table_remove(struct table *table, uint64_t key)
{
    struct table_slot *slot = table->count ? find(table, key) : NULL;
    void *value = slot ? slot->value : NULL;
    if (!value)
        return NULL;
    /* Moves later entries back over the hole, unless that would put one before its home. */
    size_t mask = table->capacity - 1, hole = (size_t)(slot - table->slots);
    for (size_t at = (hole + 1) & mask; table->slots[at].value; at = (at + 1) & mask)
        if (((at - home(table, table->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    table->slots[hole].value = NULL;
    table->count--;
    return value;
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
