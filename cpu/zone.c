/* Zones: the edges that the inline path could not write, and what describes a zone. */
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/thread.h"

enum {
    EDGE_WORDS_MAX = 3 /* a rebase, and the edge */
};

static void write_edge(struct stream *stream, uint32_t tag, uint64_t ticks)
{
    struct tandem_v1_cursor *cursor = &stream->slot->cursor;
    struct record rebase = {.kind = RECORD_REBASE, .field_count = 1};
    uint64_t words[EDGE_WORDS_MAX] = {record_header(&rebase), ticks, ticks << 32 | tag};
    if (ticks - cursor->base_ticks < TANDEM_V1_SPAN_TICKS) {
        stream_write(stream, &words[EDGE_WORDS_MAX - 1], 1, NO_BYTES);
        return;
    }
    cursor->base_ticks = ticks;
    stream_write(stream, words, EDGE_WORDS_MAX, NO_BYTES);
}

uint32_t tandem_v1_begin_slow(tandem_site *site)
{
    struct stream *stream = thread_acquire(ROLE_BEGIN);
    if (!stream)
        return 0;
    uint32_t id = tandem_recorder_site(site), tag = 0;
    /* The time is read last, so that the zone holds none of the set-up or of a wait. */
    if (id && stream_reserve(stream, EDGE_WORDS_MAX, thread_need(stream, ROLE_BEGIN))) {
        tag = id << 4 | TANDEM_V1_BEGIN;
        write_edge(stream, tag, tandem_recorder_ticks());
    } else {
        stream_count_drop(stream, true);
    }
    thread_release(stream);
    return tag;
}

void tandem_v1_end_slow(uint32_t tag)
{
    struct stream *stream = thread_acquire(ROLE_END);
    if (!stream)
        return;
    uint64_t ticks = tandem_recorder_ticks();
    if (stream_reserve(stream, EDGE_WORDS_MAX, thread_need(stream, ROLE_END)))
        write_edge(stream, tag, ticks);
    else
        stream_count_drop(stream, false);
    thread_release(stream);
}

void tandem_recorder_attribute(tandem_zone zone, enum attribute_type type, struct bytes payload)
{
    if ((zone.tag & TANDEM_V1_KIND_MASK) == TANDEM_V1_BEGIN)
        thread_add(&(struct record){RECORD_ATTRIBUTE, type, zone.tag >> 4, 0, NULL, payload},
                   ROLE_DETAIL);
    else if (zone.tag)
        tandem_recorder_problem(zone.tag >> 4, "a zone was described after its end", 1);
}

static void set_text(tandem_zone zone, enum attribute_type type, const char *text, size_t length)
{
    if (!zone.tag || !text)
        return;
    length =
        length == TANDEM_STRLEN ? strnlen(text, TANDEM_TEXT_MAX) : MIN(length, TANDEM_TEXT_MAX);
    tandem_recorder_attribute(zone, type, bytes_of(text, length));
}

static void set_number(tandem_zone zone, enum attribute_type type, uint64_t value)
{
    uint8_t digits[VARINT_MAX];
    size_t size = (size_t)(put_varint(digits, value) - digits);
    tandem_recorder_attribute(zone, type, bytes_of(digits, size));
}

void tandem_zone_set_name(tandem_zone zone, const char *name, size_t length)
{
    set_text(zone, ATTRIBUTE_NAME, name, length);
}

void tandem_zone_set_text(tandem_zone zone, const char *text, size_t length)
{
    set_text(zone, ATTRIBUTE_TEXT, text, length);
}

void tandem_zone_set_color(tandem_zone zone, uint32_t rgb)
{
    set_number(zone, ATTRIBUTE_COLOR, rgb & 0xffffff);
}

void tandem_zone_set_value(tandem_zone zone, uint64_t value)
{
    set_number(zone, ATTRIBUTE_VALUE, value);
}

void tandem_zone_set_callstack(tandem_zone zone, int depth)
{
    uint64_t frames[TANDEM_CALLSTACK_MAX];
    size_t count =
        zone.tag ? tandem_recorder_callstack(frames, depth, __builtin_return_address(0)) : 0;
    if (count)
        tandem_recorder_attribute(zone, ATTRIBUTE_CALLSTACK,
                                  bytes_of(frames, count * sizeof *frames));
}
