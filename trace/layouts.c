/* A process's payload layouts, and putting a chunk's payloads in a form that all readers know. */
#include "trace/chunk.h"
#include "trace/payload.h"

enum {
    LAYOUT_GAP_MAX = 1 << 16,
    /* The work of decoding one chunk's payloads, which is about the size of the result. Those
     * that come after it has been done are shown as bytes. */
    WORK_PER_PACKED_BYTE = 4096,
    WORK_MAX = 128 << 20
};

struct loaded_layout {
    struct payload_layout layout;
    ARRAY(struct payload_field) fields;
};

static struct loaded_layout *layout_at(struct process_index *contents, uint64_t id)
{
    if (!id || id > contents->layouts.count + LAYOUT_GAP_MAX ||
        !process_afford_id(contents, id, contents->layouts.count,
                           ARRAY_ITEM_SIZE(contents->layouts)))
        return NULL;
    while (contents->layouts.count <= id)
        *ARRAY_ADD(contents->layouts) = NULL;
    if (!contents->layouts.items[id])
        contents->layouts.items[id] = allocate(1, sizeof(struct loaded_layout));
    return contents->layouts.items[id];
}

void layouts_load_field(struct process_index *contents, const struct note *note)
{
    struct loaded_layout *owner = layout_at(contents, note->fields[FIELD_LAYOUT]);
    if (!owner)
        return;
    struct loaded_layout *inner = layout_at(contents, note->fields[FIELD_INNER]);
    struct payload_field *field = ARRAY_ADD(owner->fields);
    *field = (struct payload_field){.name = text_copy(note->blob),
                                    .inner = inner ? &inner->layout : NULL};
    memcpy(field->is, note->fields, sizeof field->is);
    owner->layout = (struct payload_layout){owner->fields.items, owner->fields.count};
}

void layouts_free(struct process_index *contents)
{
    for (size_t i = 0; i < contents->layouts.count; i++) {
        struct loaded_layout *loaded = contents->layouts.items[i];
        for (size_t f = 0; loaded && f < loaded->fields.count; f++)
            free((void *)loaded->fields.items[f].name);
        FREE_ALL(loaded ? loaded->fields.items : NULL, loaded);
    }
    free(contents->layouts.items);
}

static void expand(struct payload_walk *walk, const struct process_index *contents,
                   struct bytes attributes)
{
    struct buffer *out = walk->out;
    struct reader in = reader_of(attributes);
    const uint8_t *start = in.at;
    for (struct attribute attribute; attribute_next(&in, &attribute); start = in.at) {
        if (attribute.type != ATTRIBUTE_PAYLOAD) {
            buffer_append(out, start, (size_t)(in.at - start));
            continue;
        }
        struct reader rest = reader_of(attribute.payload);
        uint64_t id = get_varint(&rest);
        struct bytes payload = get_bytes(&rest, reader_left(&rest));
        const struct loaded_layout *known =
            id < contents->layouts.count ? contents->layouts.items[id] : NULL;
        if (!known || !payload_decode(walk, &known->layout, payload))
            payload_append_raw(out, payload);
    }
}

void chunk_expand_payloads(struct trace_cursor *cursor, const struct trace_process *process)
{
    if (!process->contents->layouts.count || cursor->trace->contents->flags & TRACE_NO_FIELDS)
        return;
    struct buffer *out = &cursor->expanded;
    out->size = 0;
    struct payload_walk walk = {
        .out = out, .work_max = MIN(WORK_PER_PACKED_BYTE * cursor->packed_size, WORK_MAX)};
    /* The buffer may move as it grows, so these strings get their addresses afterwards. */
    for (size_t i = 1; i < cursor->strings.count; i++) {
        struct bytes *string = &cursor->strings.items[i];
        if (!trace_attribute(*string, ATTRIBUTE_PAYLOAD).data)
            continue;
        size_t before = out->size;
        expand(&walk, process->contents, *string);
        *string = out->size > before ? bytes_of(NULL, out->size - before) : bytes_of("", 0);
    }
    must(!out->failed);
    for (size_t i = 1, offset = 0; i < cursor->strings.count; i++) {
        struct bytes *string = &cursor->strings.items[i];
        if (!string->data) {
            string->data = out->data + offset;
            offset += string->size;
        }
    }
}
