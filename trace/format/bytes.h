/* Varints, bounded reading and growable buffers. */
#ifndef TANDEM_FORMAT_BYTES_H
#define TANDEM_FORMAT_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define VARINT_MAX ((size_t)10)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Bytes that someone else owns. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

static inline struct bytes bytes_of_text(const char *text)
{
    return bytes_of(text, text ? strlen(text) : 0);
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* Removes the next NUL-separated text from the front of `list` and returns it. */
static inline struct bytes bytes_next_text(struct bytes *list)
{
    const uint8_t *nul = list->size ? memchr(list->data, 0, list->size) : NULL;
    struct bytes text = {list->data, nul ? (size_t)(nul - list->data) : list->size};
    *list = nul ? bytes_of(nul + 1, list->size - text.size - 1) : bytes_of("", 0);
    return text;
}

static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

/* The put_ calls write into space that the caller has reserved, and return the new end. */
static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *put_bytes(uint8_t *out, struct bytes bytes)
{
    if (bytes.size && bytes.data)
        memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

static inline uint8_t *put_sized(uint8_t *out, struct bytes bytes)
{
    return put_bytes(put_varint(out, bytes.size), bytes);
}

/* Reads untrusted bytes. Reading past the end gives zeros and sets `failed` for good. */
struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct reader reader_of(struct bytes bytes)
{
    return (struct reader){bytes.data, bytes.data ? bytes.data + bytes.size : NULL, false};
}

static inline size_t reader_left(const struct reader *in)
{
    return (size_t)(in->end - in->at);
}

static inline void reader_fail(struct reader *in)
{
    in->at = in->end;
    in->failed = true;
}

static inline uint64_t get_varint(struct reader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; in->at != in->end && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader_fail(in);
    return 0;
}

static inline uint64_t get_varint_upto(struct reader *in, uint64_t most)
{
    uint64_t value = get_varint(in);
    if (value <= most)
        return value;
    reader_fail(in);
    return 0;
}

static inline struct bytes get_bytes(struct reader *in, uint64_t size)
{
    if (size > reader_left(in))
        reader_fail(in);
    if (in->failed || !size)
        return bytes_of("", 0);
    in->at += size;
    return bytes_of(in->at - size, size);
}

static inline struct bytes get_sized(struct reader *in)
{
    return get_bytes(in, get_varint(in));
}

/* The allocator behind buffers: realloc's contract, with the old size given and 0 to free. The
 * recorder's version stays clear of malloc; the reader's is malloc. */
void *heap_resize(void *memory, size_t old_size, size_t new_size);

/* Zero-initialised is empty. After a failed allocation `failed` stays set and appends are lost. */
struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

/* Room for `extra` more bytes at the end, or NULL. Follow with buffer_commit(). */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra >= buffer->capacity - buffer->size && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_commit(struct buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *out = buffer_reserve(buffer, size);
    if (out)
        buffer_commit(buffer, put_bytes(out, bytes_of(data, size)));
}

static inline void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *out = buffer_reserve(buffer, VARINT_MAX);
    if (out)
        buffer_commit(buffer, put_varint(out, value));
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}

#endif
