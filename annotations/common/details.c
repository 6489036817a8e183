#include "annotations/common/details.h"

#include <stdckdint.h>

/* A layout with one field, in one allocation. */
struct single {
    struct layout layout;
    struct payload_field field;
};

struct layout *layout_of_field(const struct payload_field *field)
{
    static const char kind[] = "layout";
    const uint64_t *is = field->is;
    struct label *label = label_get(&(struct label_key){
        kind, NULL,
        is[FIELD_KIND] | is[FIELD_SIZE] << 8 | is[FIELD_REPEAT] << 16 | is[FIELD_COUNT] << 24,
        bytes_of_text(field->name)});
    if (label->data || !label_is_real(label))
        return label->data;
    collector_lock();
    struct single *single = label->data ? NULL : collector_keep(sizeof *single);
    if (single) {
        single->field = *field;
        single->field.name = label->text;
        single->layout.members = (struct payload_layout){&single->field, 1};
        label->data = single;
    }
    collector_unlock();
    return label->data;
}

/* Layouts are noted at their first use in each process, so that a forked child's trace has them. */
void layout_note(struct layout *layout)
{
    static uint32_t layouts;
    collector_lock();
    if (!layout->id)
        layout->id = ++layouts;
    for (size_t i = 0; layout->noted_epoch != collector_epoch && i < layout->members.count; i++) {
        struct payload_field field = layout->members.fields[i];
        struct layout *inner = (struct layout *)field.inner;
        if (inner)
            layout_note(inner);
        field.is[FIELD_LAYOUT] = layout->id;
        field.is[FIELD_INNER] = inner ? inner->id : 0;
        /* The reader is not concerned with what became the event's own name or colour. */
        if (field.is[FIELD_FLAGS] & (FIELD_IS_NAME | FIELD_IS_COLOR))
            field.is[FIELD_FLAGS] = (field.is[FIELD_FLAGS] & 0xff) | FIELD_HIDDEN;
        if (field.is[FIELD_KIND] == FIELD_HANDLE)
            field.is[FIELD_KIND] = FIELD_ADDRESS;
        tandem_recorder_note(NOTE_FIELD, field.is, FIELD_FIELDS, bytes_of_text(field.name));
    }
    layout->noted_epoch = collector_epoch;
    collector_unlock();
}

bool details_have_room(const struct buffer *details, size_t size)
{
    if (TANDEM_LIKELY(details->size + size <= DETAILS_MAX))
        return true;
    tandem_recorder_problem(0, "an annotation's data was left out: 64 KB is the most", 1);
    return false;
}

static inline uint8_t *reserve(struct buffer *details, size_t size)
{
    size += ATTRIBUTE_OVERHEAD + VARINT_MAX;
    return details_have_room(details, size) ? buffer_reserve(details, size) : NULL;
}

void details_add(struct buffer *details, enum attribute_type type, struct bytes payload)
{
    uint8_t *out = reserve(details, payload.size);
    if (out)
        buffer_commit(details, put_attribute(out, type, payload));
}

void details_add_color(struct buffer *details, uint32_t argb)
{
    uint8_t digits[VARINT_MAX];
    details_add(details, ATTRIBUTE_COLOR,
                bytes_of(digits, (size_t)(put_varint(digits, argb & 0xffffff) - digits)));
}

void details_add_number(struct buffer *details, const char *key, uint64_t value)
{
    uint8_t *out = reserve(details, strlen(key) + 1);
    if (out)
        buffer_commit(details, put_number_attribute(out, key, value));
}

void details_add_string(struct buffer *details, const char *key, struct bytes text)
{
    uint8_t *out = reserve(details, strlen(key) + 1 + text.size);
    if (out)
        buffer_commit(details, put_string_attribute(out, key, text));
}

void details_add_address(struct buffer *details, const char *key, uint64_t address)
{
    struct payload_field field = {{[FIELD_KIND] = FIELD_ADDRESS, [FIELD_SIZE] = 8}, key, NULL};
    details_add_payload(details, layout_of_field(&field), bytes_of(&address, sizeof address));
}

void details_add_payload(struct buffer *details, struct layout *layout, struct bytes payload)
{
    uint8_t *out = layout ? reserve(details, payload.size) : NULL;
    if (!out)
        return;
    if (TANDEM_UNLIKELY(layout->noted_epoch != collector_epoch))
        layout_note(layout);
    uint8_t id[VARINT_MAX];
    size_t id_size = (size_t)(put_varint(id, layout->id) - id);
    out = put_varint(put_varint(out, ATTRIBUTE_PAYLOAD), id_size + payload.size);
    buffer_commit(details, put_bytes(put_varint(out, layout->id), payload));
}

void details_mark(struct buffer *details, struct mark mark)
{
    mark.text.size = MIN(mark.text.size, RECORDER_BLOB_MAX - ATTRIBUTE_OVERHEAD - details->size);
    uint8_t *out = buffer_reserve(details, ATTRIBUTE_OVERHEAD + mark.text.size);
    if (!out)
        return;
    buffer_commit(details, put_attribute(out, ATTRIBUTE_TEXT, mark.text));
    uint32_t site = tandem_recorder_site(&mark.source->site);
    uint64_t fields[] = {[MESSAGE_TICKS] = mark.ticks ? mark.ticks : tandem_recorder_ticks(),
                         [MESSAGE_SEVERITY] =
                             mark.minor ? TANDEM_SEVERITY_DEBUG : TANDEM_SEVERITY_INFO,
                         [MESSAGE_COLOR] = mark.color & 0xffffff};
    tandem_recorder_event(EVENT_MESSAGE, site, fields, MESSAGE_FIELDS, buffer_bytes(details));
}

void details_plot(struct label *plot, struct payload_number value, bool is_change, uint64_t ticks)
{
    uint32_t site = tandem_recorder_site(&plot->site);
    collector_lock();
    struct payload_number *last = label_state(plot, sizeof *last);
    if (last && is_change) {
        value.real += last->real;
        value.is_integer &= (last->is_integer || last->real == 0) &&
                            !ckd_add(&value.integer, value.integer, last->integer);
    }
    if (last)
        *last = value;
    /* The time is read under the lock, so that the last point has the last value. */
    uint64_t fields[] = {[PLOT_TICKS] = ticks ? ticks : tandem_recorder_ticks(),
                         [PLOT_VALUE] = (uint64_t)value.integer,
                         [PLOT_IS_INTEGER] = value.is_integer};
    collector_unlock();
    if (!value.is_integer)
        memcpy(&fields[PLOT_VALUE], &value.real, sizeof value.real);
    tandem_recorder_event(EVENT_PLOT, site, fields, PLOT_FIELDS, NO_BYTES);
}
