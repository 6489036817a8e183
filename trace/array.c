#include "trace/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("tandem: out of memory\n", stderr);
    _exit(1);
}

static void *checked(void *memory)
{
    must(memory);
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

uint8_t *buffer_room(struct buffer *buffer, size_t extra)
{
    return checked(buffer_reserve(buffer, extra));
}

void free_each(void *const *memory, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(memory[i]);
}

void *heap_resize(void *memory, size_t, size_t new_size)
{
    if (new_size)
        return checked(realloc(memory, new_size));
    free(memory);
    return NULL;
}

char *text_copy(struct bytes text)
{
    uint8_t *copy = allocate(text.size + 1, 1);
    put_bytes(copy, text);
    return (char *)copy;
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = MAX(MAX(wanted, 1), *capacity + *capacity / 2);
    return checked(reallocarray(items, *capacity, item_size));
}
