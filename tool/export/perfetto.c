/* Perfetto's protobuf trace: one sequence of TrackEvent packets, with sites interned. The numbers
 * are those of protos/perfetto/trace in Perfetto's source. */
#include "tool/export/timeline.h"

enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    SEQUENCE_STATE_CLEARED = 1,
    SEQUENCE_NEEDS_STATE = 2,

    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PROCESS = 3,
    DESCRIPTOR_THREAD = 4,
    DESCRIPTOR_PARENT_UUID = 5,
    DESCRIPTOR_COUNTER = 8,
    OWNER_PID = 1, /* in a process's descriptor and a thread's */
    OWNER_COMMAND = 2,
    OWNER_TID = 2,
    OWNER_THREAD_NAME = 5,
    OWNER_PROCESS_NAME = 6,
    COUNTER_UNIT = 3,
    COUNTER_UNIT_NAME = 6,
    UNIT_SIZE_BYTES = 3,

    SLICE_ANNOTATION = 4,
    SLICE_TYPE = 9,
    SLICE_NAME_IID = 10,
    SLICE_TRACK_UUID = 11,
    SLICE_NAME = 23,
    SLICE_LOCATION_IID = 34,
    SLICE_COUNTER_VALUE = 44,
    SLICE_FLOW = 47,
    SLICE_TERMINATING_FLOW = 48,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_UNSIGNED = 3,
    ANNOTATION_STRING = 6,
    ANNOTATION_NAME = 10,

    INTERNED_NAME = 2,
    INTERNED_LOCATION = 4,
    ENTRY_IID = 1,
    ENTRY_NAME = 2,
    ENTRY_FILE = 2,
    ENTRY_FUNCTION = 3,
    ENTRY_LINE = 4
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_SIZED = 2
};

enum {
    FIELD_ROOM = 16, /* a tag, and a number or a size */
    EVENT_ROOM = 8 * FIELD_ROOM
};

/* ---- Protobuf ------------------------------------------------------------------------------- */

static inline uint8_t *put_tag(uint8_t *out, unsigned field, enum wire_type type)
{
    return put_varint(out, field << 3 | type);
}

static inline uint8_t *put_number(uint8_t *out, unsigned field, uint64_t value)
{
    return put_varint(put_tag(out, field, WIRE_VARINT), value);
}

static uint8_t *put_fixed(uint8_t *out, unsigned field, const void *value)
{
    return put_bytes(put_tag(out, field, WIRE_FIXED64), bytes_of(value, sizeof(uint64_t)));
}

static inline size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static void add_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_commit(out, put_number(buffer_room(out, FIELD_ROOM), field, value));
}

static void add_text(struct exporter *exporter, struct buffer *out, unsigned field,
                     struct bytes text)
{
    text = exporter_clean(exporter, text);
    uint8_t *at = buffer_room(out, FIELD_ROOM + text.size);
    buffer_commit(out, put_sized(put_tag(at, field, WIRE_SIZED), text));
}

/* Makes a message, in `field`, of what has been added since `offset`. */
static void wrap(struct buffer *out, size_t offset, unsigned field)
{
    uint8_t head[FIELD_ROOM];
    size_t size = out->size - offset;
    size_t head_size = (size_t)(put_varint(put_tag(head, field, WIRE_SIZED), size) - head);
    buffer_room(out, head_size);
    memmove(out->data + offset + head_size, out->data + offset, size);
    memcpy(out->data + offset, head, head_size);
    out->size += head_size;
}

/* ---- Packets -------------------------------------------------------------------------------- */

static uint8_t *put_sequence(uint8_t *out, unsigned flags)
{
    return put_number(put_number(out, PACKET_SEQUENCE_ID, 1), PACKET_SEQUENCE_FLAGS, flags);
}
#define SEQUENCE_SIZE 4

/* Gives the offset at which the packet starts. */
static size_t open_packet(struct exporter *exporter)
{
    exporter_room(exporter, EVENT_ROOM);
    return exporter->out.size;
}

static void close_packet(struct buffer *out, size_t packet, unsigned flags)
{
    buffer_commit(out, put_sequence(buffer_room(out, SEQUENCE_SIZE), flags));
    wrap(out, packet, TRACE_PACKET);
}

static void write_start(struct exporter *exporter, int64_t)
{
    close_packet(&exporter->out, open_packet(exporter), SEQUENCE_STATE_CLEARED);
}

static void write_track(struct exporter *exporter, const struct timeline_track *track)
{
    struct buffer *out = &exporter->out;
    struct bytes name = bytes_of_text(track->name), detail = bytes_of_text(track->detail);
    size_t packet = open_packet(exporter);
    if (track->kind == TIMELINE_PROCESS) {
        add_number(out, OWNER_PID, track->pid);
        add_text(exporter, out, OWNER_COMMAND, detail);
        add_text(exporter, out, OWNER_PROCESS_NAME, name);
        wrap(out, packet, DESCRIPTOR_PROCESS);
    } else if (track->kind == TIMELINE_THREAD) {
        add_number(out, OWNER_PID, track->pid);
        add_number(out, OWNER_TID, track->tid);
        add_text(exporter, out, OWNER_THREAD_NAME, name);
        wrap(out, packet, DESCRIPTOR_THREAD);
    } else {
        if (track->kind == TIMELINE_COUNTER) {
            if (!strcmp(track->detail, "bytes"))
                add_number(out, COUNTER_UNIT, UNIT_SIZE_BYTES);
            else if (detail.size)
                add_text(exporter, out, COUNTER_UNIT_NAME, detail);
            wrap(out, packet, DESCRIPTOR_COUNTER);
        }
        add_text(exporter, out, DESCRIPTOR_NAME, name);
        add_number(out, DESCRIPTOR_PARENT_UUID, track->parent);
    }
    add_number(out, DESCRIPTOR_UUID, track->id);
    wrap(out, packet, PACKET_TRACK_DESCRIPTOR);
    close_packet(out, packet, SEQUENCE_NEEDS_STATE);
}

static void intern_site(struct exporter *exporter, const struct timeline_subject *subject)
{
    const struct trace_site *site = subject->site;
    struct buffer *out = &exporter->out;
    size_t packet = open_packet(exporter);
    add_number(out, ENTRY_IID, subject->site_id);
    add_text(exporter, out, ENTRY_NAME, bytes_of_text(site->name));
    wrap(out, packet, INTERNED_NAME);
    if (*site->file) {
        size_t location = out->size;
        add_number(out, ENTRY_IID, subject->site_id);
        add_text(exporter, out, ENTRY_FILE, bytes_of_text(site->file));
        add_text(exporter, out, ENTRY_FUNCTION, bytes_of_text(site->function));
        add_number(out, ENTRY_LINE, site->line);
        wrap(out, location, INTERNED_LOCATION);
    }
    wrap(out, packet, PACKET_INTERNED_DATA);
    close_packet(out, packet, SEQUENCE_NEEDS_STATE);
}

static void add_subject(struct exporter *exporter, struct buffer *description,
                        const struct timeline_subject *subject)
{
    if (subject->first_use)
        intern_site(exporter, subject);
    if (subject->named_by_site)
        add_number(description, SLICE_NAME_IID, subject->site_id);
    else
        add_text(exporter, description, SLICE_NAME, subject->name);
    if (subject->site && *subject->site->file)
        add_number(description, SLICE_LOCATION_IID, subject->site_id);
}

static void add_argument(struct exporter *exporter, struct buffer *description,
                         const struct argument *argument)
{
    size_t annotation = description->size;
    add_text(exporter, description, ANNOTATION_NAME, argument->key);
    if (argument->text.data)
        add_text(exporter, description, ANNOTATION_STRING, argument->text);
    else
        add_number(description, ANNOTATION_UNSIGNED, argument->number);
    wrap(description, annotation, SLICE_ANNOTATION);
}

/* The hot path: sizes are worked out first, so that nothing is moved. */
static inline void write_event(struct exporter *exporter, const struct timeline_track *track,
                               int64_t ns, unsigned type, struct bytes shared, struct bytes own)
{
    size_t event_size = 3 + varint_size(track->id) + shared.size + own.size;
    size_t packet_size =
        1 + varint_size((uint64_t)ns) + SEQUENCE_SIZE + 1 + varint_size(event_size) + event_size;
    uint8_t *out = exporter_room(exporter, FIELD_ROOM + packet_size);
    out = put_varint(put_tag(out, TRACE_PACKET, WIRE_SIZED), packet_size);
    out = put_sequence(put_number(out, PACKET_TIMESTAMP, (uint64_t)ns), SEQUENCE_NEEDS_STATE);
    out = put_varint(put_tag(out, PACKET_TRACK_EVENT, WIRE_SIZED), event_size);
    out = put_number(put_number(out, SLICE_TYPE, type), SLICE_TRACK_UUID, track->id);
    buffer_commit(&exporter->out, put_bytes(put_bytes(out, shared), own));
}

static struct bytes between(const uint8_t *start, const uint8_t *end)
{
    return bytes_of(start, (size_t)(end - start));
}

/* For a short key of our own. */
static uint8_t *put_annotation(uint8_t *out, const char *key, uint64_t value)
{
    uint8_t *size = put_tag(out, SLICE_ANNOTATION, WIRE_SIZED);
    out = put_sized(put_tag(size + 1, ANNOTATION_NAME, WIRE_SIZED), bytes_of_text(key));
    out = put_number(out, ANNOTATION_UNSIGNED, value);
    *size = (uint8_t)(out - size - 1);
    return out;
}

/* A flow joins two events, so the launch gets an instant of its own. */
static void write_launch(struct exporter *exporter, const struct slice *slice)
{
    uint8_t own[EVENT_ROOM];
    uint8_t *end = put_sized(put_tag(own, SLICE_NAME, WIRE_SIZED), bytes_of_text("launch"));
    end = put_fixed(end, SLICE_FLOW, &slice->flow);
    write_event(exporter, slice->launcher, slice->span->submit_ns, TYPE_INSTANT, bytes_of("", 0),
                between(own, end));
}

static void write_begin(struct exporter *exporter, const struct slice *slice)
{
    uint8_t own[EVENT_ROOM], *end = own;
    if (slice->span)
        end = put_annotation(end, "submit_ns", (uint64_t)slice->span->submit_ns);
    if (slice->span && !slice->unfinished)
        end = put_annotation(end, "error_ns", (uint64_t)slice->span->error_ns);
    if (slice->span && slice->launcher) {
        write_launch(exporter, slice);
        end = put_fixed(end, SLICE_TERMINATING_FLOW, &slice->flow);
    }
    write_event(exporter, slice->track, slice->start_ns, TYPE_BEGIN, slice->description,
                between(own, end));
}

static void write_end(struct exporter *exporter, const struct timeline_track *track, int64_t ns)
{
    write_event(exporter, track, ns, TYPE_END, bytes_of("", 0), bytes_of("", 0));
}

static void write_instant(struct exporter *exporter, const struct slice *slice)
{
    write_event(exporter, slice->track, slice->start_ns, TYPE_INSTANT, slice->description,
                bytes_of("", 0));
}

static void write_value(struct exporter *exporter, const struct timeline_track *counter, int64_t ns,
                        double value)
{
    uint8_t own[FIELD_ROOM];
    write_event(exporter, counter, ns, TYPE_COUNTER, bytes_of("", 0),
                between(own, put_fixed(own, SLICE_COUNTER_VALUE, &value)));
}

int export_perfetto(const struct export_job *job)
{
    return timeline_export(job, &(struct timeline_format){
                                    INT64_MAX, write_start, write_track, add_subject, add_argument,
                                    write_begin, write_end, write_instant, write_value, ""});
}
