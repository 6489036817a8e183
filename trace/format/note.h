/* Notes and attributes, in the form they have in the file. */
#ifndef TANDEM_FORMAT_NOTE_H
#define TANDEM_FORMAT_NOTE_H

#include "trace/format/bytes.h"
#include "trace/format/format.h"

struct note {
    uint64_t type;
    uint64_t fields[FORMAT_FIELDS_MAX];
    struct bytes blob;
};

static inline void note_append(struct buffer *head, enum note_type type, const uint64_t *fields,
                               size_t count, struct bytes blob)
{
    while (count && !fields[count - 1])
        count--;
    uint8_t *out = buffer_reserve(head, (count + 3) * VARINT_MAX + blob.size);
    if (!out)
        return;
    out = put_varint(put_varint(out, type), count);
    for (size_t i = 0; i < count; i++)
        out = put_varint(out, fields[i]);
    buffer_commit(head, put_sized(out, blob));
}

/* False at the end of the head, or where it is malformed. */
static inline bool note_next(struct reader *head, struct note *note)
{
    if (!reader_left(head))
        return false;
    *note = (struct note){.type = get_varint(head)};
    uint64_t count = get_varint(head);
    for (uint64_t i = 0; i < count && !head->failed; i++) {
        uint64_t value = get_varint(head);
        if (i < FORMAT_FIELDS_MAX)
            note->fields[i] = value;
    }
    note->blob = get_sized(head);
    return !head->failed;
}

/* The most that an attribute takes beyond its payload. */
#define ATTRIBUTE_OVERHEAD (2 * VARINT_MAX)

static inline uint8_t *put_attribute(uint8_t *out, enum attribute_type type, struct bytes payload)
{
    return put_sized(put_varint(out, type), payload);
}

/* Needs strlen(key) + 1 + VARINT_MAX + ATTRIBUTE_OVERHEAD bytes. */
static inline uint8_t *put_number_attribute(uint8_t *out, const char *key, uint64_t value)
{
    uint8_t digits[VARINT_MAX];
    struct bytes name = bytes_of(key, strlen(key) + 1);
    struct bytes number = bytes_of(digits, (size_t)(put_varint(digits, value) - digits));
    out = put_varint(put_varint(out, ATTRIBUTE_NUMBER), name.size + number.size);
    return put_bytes(put_bytes(out, name), number);
}

/* Needs strlen(key) + 1 + text.size + ATTRIBUTE_OVERHEAD bytes. */
static inline uint8_t *put_string_attribute(uint8_t *out, const char *key, struct bytes text)
{
    struct bytes name = bytes_of(key, strlen(key) + 1);
    out = put_varint(put_varint(out, ATTRIBUTE_STRING), name.size + text.size);
    return put_bytes(put_bytes(out, name), text);
}

struct attribute {
    uint64_t type;
    struct bytes payload;
};

static inline bool attribute_next(struct reader *in, struct attribute *attribute)
{
    if (!reader_left(in))
        return false;
    attribute->type = get_varint(in);
    attribute->payload = get_sized(in);
    return !in->failed;
}

#endif
