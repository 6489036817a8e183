#include "trace/format/bytes.h"

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t capacity = MAX(buffer->capacity, 64);
    while (capacity - buffer->size <= extra && capacity <= SIZE_MAX / 4)
        capacity *= 2;
    uint8_t *data = NULL;
    if (capacity - buffer->size > extra)
        data = heap_resize(buffer->data, buffer->capacity, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(struct buffer *buffer)
{
    heap_resize(buffer->data, buffer->capacity, 0);
    *buffer = (struct buffer){0};
}
