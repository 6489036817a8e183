/* A growable array whose growth may fail. Zero-initialised is empty; free(vector.items) frees it.
 */
#ifndef TANDEM_GPU_VULKAN_VECTOR_H
#define TANDEM_GPU_VULKAN_VECTOR_H

#include <stdlib.h>

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Returns `items` as it was if memory ran out. */
static inline void *vector_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    void *grown = reallocarray(items, wanted, 2 * item_size);
    if (grown)
        *capacity = 2 * wanted;
    return grown ? grown : items;
}

/* Makes room for `extra` more items, and says whether it could. */
#define VECTOR_RESERVE(vector, extra)                                                             \
    ((vector).count + (extra) <= (vector).capacity ||                                             \
     ((vector).items = vector_grown((vector).items, &(vector).capacity, (vector).count + (extra), \
                                    sizeof(typeof(*(vector).items))),                             \
      (vector).count + (extra) <= (vector).capacity))

/* Adds an item, and says whether it could. */
#define VECTOR_ADD(vector, ...) \
    (VECTOR_RESERVE(vector, 1) && ((vector).items[(vector).count++] = (__VA_ARGS__), true))

#endif
