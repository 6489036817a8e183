/* A hash table from 64-bit keys to non-NULL pointers, on malloc. Not thread-safe. */
#ifndef TANDEM_FORMAT_TABLE_H
#define TANDEM_FORMAT_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value; /* NULL: empty */
};

/* Zero-initialised is empty. To visit the entries, walk `slots` up to `capacity`. */
struct table {
    struct table_slot *slots;
    size_t capacity, count;
};

void *table_get(const struct table *table, uint64_t key);

/* Adds or replaces. False if memory ran out. */
bool table_put(struct table *table, uint64_t key, void *value);

/* Returns the value that was removed, or NULL. */
void *table_remove(struct table *table, uint64_t key);

void table_free(struct table *table);

#endif
