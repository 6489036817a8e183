#include "trace/payload.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>

#include "trace/payload_value.h"

enum {
    DEPTH_MAX = 12,
    KEY_MAX = 256,
    PLACES_MAX = 64, /* of a record's fields, those whose computed offsets are remembered */
    /* Work is counted, so that no layout can make a small payload take long or grow without end. */
    WORK_FREE = 1 << 14,
    WORK_PER_BYTE = 2 * KEY_MAX,
    WORK_FOLLOWED_MAX = 32 << 20, /* for all that a payload points to */
    CONSTANTS_PER_WORK = 16,
    VALUE_MAX = 1 << 20
};

struct decoder {
    struct payload_walk *walk;
    struct bytes payload;
    int64_t work_left, followed_work;
    unsigned depth;
    bool wants_keys;
    size_t key_size;
    char key[KEY_MAX];
};

struct record {
    const struct payload_layout *layout;
    struct bytes data; /* from its start to the end of what may be read */
    size_t placed;     /* the fields before this one have been passed */
    uint32_t places[PLACES_MAX];
};

static bool read_record(struct decoder *decoder, const struct payload_layout *layout,
                        struct bytes data, const uint64_t *only, size_t *size);

static bool skip(struct bytes *data, uint64_t size)
{
    if (size > data->size)
        return false;
    *data = size ? bytes_of(data->data + size, data->size - size) : *data;
    return true;
}

/* ---- Output --------------------------------------------------------------------------------- */

static void extend_key(struct decoder *decoder, const char *part)
{
    size_t size = strnlen(part, KEY_MAX - 1 - decoder->key_size);
    memcpy(decoder->key + decoder->key_size, part, size);
    decoder->key[decoder->key_size += size] = 0;
}

static void cut_key(struct decoder *decoder, size_t size)
{
    decoder->key[decoder->key_size = size] = 0;
}

static void index_key(struct decoder *decoder, uint64_t index)
{
    char text[24];
    snprintf(text, sizeof text, "[%" PRIu64 "]", index);
    extend_key(decoder, text);
}

/* The length is not known yet, so it is given three bytes. Returns where the attribute starts. */
static size_t begin_string(struct buffer *out, const char *key)
{
    size_t start = out->size;
    buffer_append(out, (uint8_t[]){ATTRIBUTE_STRING, 0, 0, 0}, 4);
    buffer_append(out, key, strlen(key) + 1);
    return start;
}

static void end_string(struct buffer *out, size_t start)
{
    if (out->failed)
        return;
    size_t size = MIN(out->size - start - 4, VALUE_MAX);
    out->size = start + 4 + size;
    memcpy(out->data + start + 1,
           (uint8_t[]){(uint8_t)(size | 0x80), (uint8_t)(size >> 7 | 0x80), (uint8_t)(size >> 14)},
           3);
}

void payload_append_raw(struct buffer *out, struct bytes payload)
{
    size_t start = begin_string(out, "bytes");
    value_append_hex(out, payload);
    end_string(out, start);
}

static void show_text(struct decoder *decoder, const struct payload_field *field, struct bytes text,
                      size_t unit)
{
    struct payload_walk *walk = decoder->walk;
    if (field->is[FIELD_FLAGS] & FIELD_IS_NAME) {
        walk->has_name = walk->name;
        if (walk->name) {
            walk->name->size = 0;
            payload_append_text(walk->name, text, unit);
        }
    } else if (walk->out) {
        size_t start = begin_string(walk->out, decoder->key);
        if (field->is[FIELD_KIND] == FIELD_BYTES)
            value_append_hex(walk->out, text);
        else
            payload_append_text(walk->out, text, unit);
        decoder->work_left -= (int64_t)(walk->out->size - start);
        end_string(walk->out, start);
    }
}

static void show_numbers(struct decoder *decoder, const struct payload_field *field,
                         struct bytes data, bool list)
{
    struct buffer *out = decoder->walk->out;
    size_t size = field->is[FIELD_SIZE];
    uint64_t value = 0;
    if (!list && value_is_plain(field, data.data, &value)) {
        uint8_t *at = buffer_reserve(out, KEY_MAX + 3 * VARINT_MAX);
        if (at)
            buffer_commit(out, put_number_attribute(at, decoder->key, value));
        return;
    }
    size_t start = begin_string(out, decoder->key);
    buffer_append(out, "[", list);
    for (size_t at = 0; at < data.size && out->size - start < VALUE_MAX && decoder->work_left > 0;
         at += size) {
        decoder->work_left -= field->inner ? (int64_t)field->inner->count / CONSTANTS_PER_WORK : 0;
        buffer_append(out, ",", at > 0);
        size_t before = out->size;
        value_append(out, field, data.data + at);
        decoder->work_left -= (int64_t)(out->size - before);
    }
    buffer_append(out, "]", list);
    end_string(out, start);
}

static void report_numbers(struct decoder *decoder, const struct payload_field *field,
                           struct bytes data, bool list)
{
    size_t size = field->is[FIELD_SIZE], key_size = decoder->key_size;
    for (size_t at = 0; at < data.size; at += size) {
        if (list)
            index_key(decoder, at / size);
        decoder->walk->number(decoder->walk, decoder->key, value_number(field, data.data + at));
        cut_key(decoder, key_size);
    }
}

/* ---- Sizes ---------------------------------------------------------------------------------- */

static bool count_to_zero(const struct payload_field *field, struct bytes data, uint64_t *count)
{
    uint64_t size = field->is[FIELD_SIZE], tested = MIN(field->is[FIELD_COUNT], size);
    for (*count = 0; size && size <= data.size; ++*count, skip(&data, size)) {
        size_t zeros = 0;
        while (zeros < tested && !data.data[zeros])
            zeros++;
        if (zeros == tested)
            return true;
    }
    return false;
}

/* The value of the integer field `index`, or the product of its elements. */
static bool value_of(struct decoder *decoder, const struct record *record, uint64_t index,
                     uint64_t *product)
{
    if (index >= record->layout->count)
        return false;
    const struct payload_field *field = &record->layout->fields[index];
    uint64_t kind = field->is[FIELD_KIND], size = field->is[FIELD_SIZE];
    uint64_t repeat = field->is[FIELD_REPEAT];
    uint64_t count = repeat == REPEAT_FIXED ? field->is[FIELD_COUNT] : 1;
    struct bytes data = record->data;
    if ((kind != FIELD_UNSIGNED && kind != FIELD_SIGNED) || !size || size > 8 ||
        repeat > REPEAT_TO_ZERO ||
        (field->is[FIELD_ALIGN] && index >= MIN(record->placed, PLACES_MAX)) ||
        !skip(&data, field->is[FIELD_ALIGN] ? record->places[index] : field->is[FIELD_OFFSET]) ||
        (repeat == REPEAT_TO_ZERO && !count_to_zero(field, data, &count)) ||
        count > data.size / size)
        return false;
    decoder->work_left -= (int64_t)(count * size);
    *product = 1;
    for (uint64_t i = 0; i < count; i++)
        if (ckd_mul(product, *product, value_bits(field, data.data + i * size)))
            return false;
    return true;
}

/* For the repeats that the data itself does not end. */
static bool given_count(struct decoder *decoder, const struct record *record,
                        const struct payload_field *field, uint64_t *count)
{
    struct payload_walk *walk = decoder->walk;
    uint64_t repeat = field->is[FIELD_REPEAT], detail = field->is[FIELD_COUNT];
    *count = repeat == REPEAT_FIXED ? detail : repeat == REPEAT_ONCE;
    if (repeat == REPEAT_BY_FIELD)
        return value_of(decoder, record, detail, count);
    if (repeat == REPEAT_BY_PAYLOAD)
        return walk->count_in_payload && walk->count_in_payload(walk, detail, count);
    return repeat <= REPEAT_TO_END;
}

/* ---- Fields --------------------------------------------------------------------------------- */

static bool read_members(struct decoder *decoder, const struct record *record,
                         const struct payload_field *field, struct bytes data, uint64_t count,
                         size_t *size)
{
    uint64_t member = 0;
    bool selected = field->is[FIELD_KIND] == FIELD_UNION;
    if (!field->inner || (selected && !value_of(decoder, record, field->is[FIELD_COUNT], &member)))
        return false;
    size_t key_size = decoder->key_size, whole = data.size;
    for (uint64_t i = 0; i < count; i++) {
        if (field->is[FIELD_REPEAT] && decoder->wants_keys)
            index_key(decoder, i);
        size_t used = 0;
        if (!read_record(decoder, field->inner, data, selected ? &member : NULL, &used) ||
            !skip(&data, field->is[FIELD_SIZE] ? field->is[FIELD_SIZE] : used))
            return false;
        cut_key(decoder, key_size);
    }
    *size = whole - data.size;
    return true;
}

static bool read_handles(struct decoder *decoder, const struct payload_field *field,
                         struct bytes data)
{
    size_t key_size = decoder->key_size;
    for (size_t at = 0; decoder->walk->text_of_handle && at < data.size; at += 8) {
        uint64_t handle = value_bits(field, data.data + at);
        struct bytes text = handle ? decoder->walk->text_of_handle(handle) : bytes_of("", 0);
        if (!text.data)
            return false;
        if (field->is[FIELD_REPEAT])
            index_key(decoder, at / 8);
        if (handle)
            show_text(decoder, field, text, 1);
        cut_key(decoder, key_size);
    }
    return true;
}

/* `data` is exactly the field's elements. */
static bool read_scalars(struct decoder *decoder, const struct payload_field *field,
                         struct bytes data)
{
    struct payload_walk *walk = decoder->walk;
    uint64_t kind = field->is[FIELD_KIND];
    bool list = field->is[FIELD_REPEAT] != REPEAT_ONCE;
    if (kind == FIELD_HANDLE)
        return read_handles(decoder, field, data);
    if (kind == FIELD_TEXT || kind == FIELD_BYTES) {
        show_text(decoder, field, data, field->is[FIELD_SIZE]);
    } else if (field->is[FIELD_FLAGS] & FIELD_IS_COLOR && !list) {
        walk->has_color = true;
        walk->color = (uint32_t)value_bits(field, data.data);
    } else if (walk->number) {
        report_numbers(decoder, field, data, list);
    } else if (walk->out) {
        show_numbers(decoder, field, data, list);
    }
    return true;
}

/* Reads the elements that start at `data`, and sets `*size` to the room that they take. */
static bool read_elements(struct decoder *decoder, const struct record *record,
                          const struct payload_field *field, struct bytes data, uint64_t count,
                          size_t *size)
{
    uint64_t kind = field->is[FIELD_KIND], unit = field->is[FIELD_SIZE];
    uint64_t repeat = field->is[FIELD_REPEAT];
    if (repeat == REPEAT_TO_END)
        count = unit ? data.size / unit : 0;
    uint64_t room = 0;
    if ((repeat == REPEAT_TO_ZERO && !count_to_zero(field, data, &count)) ||
        ckd_mul(&room, count, unit) || room > data.size)
        return false;
    *size = room;
    decoder->work_left -= (int64_t)room;
    bool good =
        kind == FIELD_RECORD || kind == FIELD_UNION
            ? read_members(decoder, record, field, data, count, size)
            : value_is_known(field) && read_scalars(decoder, field, bytes_of(data.data, room));
    *size += repeat == REPEAT_TO_ZERO ? unit : 0;
    return good;
}

/* A pointer that leads nowhere that may be read is shown as the address that it is. */
static bool read_indirect(struct decoder *decoder, const struct record *record,
                          const struct payload_field *field, struct bytes data, uint64_t count)
{
    static const struct payload_field address = {
        .is = {[FIELD_KIND] = FIELD_ADDRESS, [FIELD_SIZE] = 8}};
    struct payload_walk *walk = decoder->walk;
    struct bytes slot = bytes_of(data.data, 8);
    uint64_t flags = field->is[FIELD_FLAGS];
    size_t size = 0;
    if (!skip(&data, slot.size))
        return false;
    uint64_t where = value_bits(&address, slot.data);
    if (!(flags & FIELD_POINTS)) {
        data = flags & FIELD_FROM_BASE ? decoder->payload : data;
        return skip(&data, where) && read_elements(decoder, record, field, data, count, &size);
    }
    if (walk->follow && where)
        data = walk->follow(walk, where, count * field->is[FIELD_SIZE], flags & FIELD_DEEP);
    if (!walk->follow || !where || !data.data)
        return read_scalars(decoder, &address, slot);
    int64_t more =
        MIN((int64_t)data.size * WORK_PER_BYTE, WORK_FOLLOWED_MAX - decoder->followed_work);
    decoder->followed_work += more;
    decoder->work_left += more;
    return read_elements(decoder, record, field, data, count, &size);
}

/* `*end` is where the last field ended, and is moved on. */
static bool read_field(struct decoder *decoder, struct record *record, size_t index, size_t *end)
{
    const struct payload_field *field = &record->layout->fields[index];
    uint64_t align = field->is[FIELD_ALIGN], flags = field->is[FIELD_FLAGS], count = 0;
    uint64_t offset = align ? *end + (align - *end % align) % align : field->is[FIELD_OFFSET];
    struct bytes data = record->data;
    if ((align && offset < *end) || !skip(&data, offset) ||
        !given_count(decoder, record, field, &count))
        return false;
    if (index == record->placed && index < PLACES_MAX)
        record->places[record->placed++] = (uint32_t)offset;

    struct payload_walk *walk = decoder->walk;
    struct buffer *out = walk->out;
    typeof(walk->number) number = walk->number;
    if (flags & (FIELD_HIDDEN | FIELD_SELECTS))
        walk->out = NULL, walk->number = NULL;
    size_t key_size = decoder->key_size, size = 8;
    if (decoder->wants_keys) {
        extend_key(decoder, key_size && *field->name ? "." : "");
        extend_key(decoder, key_size || *field->name || field->is[FIELD_KIND] == FIELD_RECORD
                                ? field->name
                                : "payload");
    }
    decoder->work_left -= (int64_t)decoder->key_size + 1;
    bool good = flags & (FIELD_POINTS | FIELD_FROM_BASE | FIELD_FROM_HERE)
                    ? read_indirect(decoder, record, field, data, count)
                    : read_elements(decoder, record, field, data, count, &size);
    cut_key(decoder, key_size);
    walk->out = out, walk->number = number;
    *end = offset + size;
    return good && decoder->work_left > 0;
}

/* `only` is the index of the one field that is there, or NULL. */
static bool read_record(struct decoder *decoder, const struct payload_layout *layout,
                        struct bytes data, const uint64_t *only, size_t *size)
{
    struct record record;
    record.layout = layout, record.data = data, record.placed = 0;
    decoder->work_left -= (int64_t)layout->count + 1;
    if (decoder->depth == DEPTH_MAX || decoder->work_left <= 0)
        return false;
    uint64_t member = 0;
    for (size_t i = 0; !only && i < layout->count; i++) {
        if (!(layout->fields[i].is[FIELD_FLAGS] & FIELD_SELECTS))
            continue;
        if (!value_of(decoder, &record, i, &member))
            return false;
        only = &member;
    }
    bool good = !only || *only < layout->count;
    size_t end = 0;
    decoder->depth++;
    for (size_t i = only ? *only : 0; good && i < (only ? *only + 1 : layout->count); i++) {
        good = read_field(decoder, &record, i, &end);
        *size = MAX(*size, end);
    }
    decoder->depth--;
    return good;
}

bool payload_decode(struct payload_walk *walk, const struct payload_layout *layout,
                    struct bytes payload)
{
    struct decoder decoder;
    decoder.walk = walk, decoder.payload = payload, decoder.depth = 0;
    int64_t granted = WORK_FREE + (int64_t)payload.size * WORK_PER_BYTE;
    if (walk->work_max)
        granted = MIN(granted, (int64_t)(walk->work_max - walk->work));
    decoder.work_left = granted, decoder.followed_work = 0;
    decoder.wants_keys = walk->out || walk->number;
    cut_key(&decoder, 0);
    size_t before = walk->out ? walk->out->size : 0, size = 0;
    bool good = read_record(&decoder, layout, payload, NULL, &size);
    walk->work += (uint64_t)(granted + decoder.followed_work - decoder.work_left);
    if (!good && walk->out)
        walk->out->size = before;
    return good;
}
