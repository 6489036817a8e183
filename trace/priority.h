/* A priority queue in an ARRAY(), as a binary heap. The first item is the one that no other is
 * before. */
#ifndef TANDEM_TRACE_PRIORITY_H
#define TANDEM_TRACE_PRIORITY_H

#include "trace/array.h"

/* Defines three functions for a queue of `type`, where `is_before` takes two pointers to items:
 *
 *   name_rise(items, count)   after an item was added at the end
 *   name_sink(items, count)   after the first item became later, or was replaced
 *   name_take(items, &count)  removes the first item, and returns it */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them */
#define PRIORITY_QUEUE(name, type, is_before)                                          \
    static inline void name##_rise(type *items, size_t count)                          \
    {                                                                                  \
        size_t at = count - 1;                                                         \
        type moved = items[at];                                                        \
        for (; at && is_before(&moved, &items[(at - 1) / 2]); at = (at - 1) / 2)       \
            items[at] = items[(at - 1) / 2];                                           \
        items[at] = moved;                                                             \
    }                                                                                  \
    static inline void name##_sink(type *items, size_t count)                          \
    {                                                                                  \
        size_t at = 0;                                                                 \
        type moved = items[0];                                                         \
        for (size_t child; (child = 2 * at + 1) < count; at = child) {                 \
            child += child + 1 < count && is_before(&items[child + 1], &items[child]); \
            if (!is_before(&items[child], &moved))                                     \
                break;                                                                 \
            items[at] = items[child];                                                  \
        }                                                                              \
        items[at] = moved;                                                             \
    }                                                                                  \
    static inline type name##_take(type *items, size_t *count)                         \
    {                                                                                  \
        type first = items[0];                                                         \
        items[0] = items[--*count];                                                    \
        name##_sink(items, *count);                                                    \
        return first;                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
