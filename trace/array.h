/* Memory for the reader and the command. Running out of it ends the program with a message. */
#ifndef TANDEM_TRACE_ARRAY_H
#define TANDEM_TRACE_ARRAY_H

#include <stdlib.h>

#include "trace/format/bytes.h"

[[noreturn]] void out_of_memory(void);

/* For an allocation made elsewhere. */
static inline void must(bool allocated)
{
    if (!allocated)
        out_of_memory();
}

/* buffer_reserve(), which cannot fail here. */
__attribute__((returns_nonnull)) uint8_t *buffer_room(struct buffer *buffer, size_t extra);

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

void free_each(void *const *memory, size_t count);
#define FREE_ALL(...) \
    free_each((void *const[]){__VA_ARGS__}, COUNT_OF(((void *const[]){__VA_ARGS__})))

/* NUL-terminated copies. */
__attribute__((returns_nonnull)) char *text_copy(struct bytes text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *text_format(const char *format, ...);

/* A growable array. Zero-initialised is empty; free(array.items) frees it. */
#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

__attribute__((returns_nonnull)) void *array_grown(void *items, size_t *capacity, size_t wanted,
                                                   size_t item_size);

#define ARRAY_ITEM_SIZE(array) sizeof(typeof(*(array).items))

/* Makes room for `wanted` items. New room is not initialised. */
#define ARRAY_RESERVE(array, wanted)                                                      \
    ((wanted) > (array).capacity || !(array).items                                        \
         ? (void)((array).items = array_grown((array).items, &(array).capacity, (wanted), \
                                              ARRAY_ITEM_SIZE(array)))                    \
         : (void)0)

/* Adds an item, not initialised, and gives its address. */
#define ARRAY_ADD(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])

#define ARRAY_SORT(array, compare)                                                            \
    ((array).count > 1 ? qsort((array).items, (array).count, ARRAY_ITEM_SIZE(array), compare) \
                       : (void)0)

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
