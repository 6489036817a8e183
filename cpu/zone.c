/* Zones: the edges that the inline path could not write, and what describes a zone. */
#include "cpu/zone.h"

#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/thread.h"

/* In a zone's handle: its end closes a capture range. */
#define TAG_ENDS_RANGE (UINT32_C(1) << 31)

enum {
    EDGE_WORDS_MAX = 3 /* a rebase, and the edge */
};

/* With the edge, it publishes the attribute `detail` if that has a blob. */
static inline void write_edge(struct stream *stream, uint32_t tag, uint64_t ticks,
                              const struct record *detail)
{
    struct tandem_v1_cursor *cursor = &stream->slot->cursor;
    struct record rebase = {.kind = RECORD_REBASE, .field_count = 1};
    uint64_t words[] = {record_header(&rebase), ticks, ticks << 32 | tag, record_header(detail)};
    size_t count = detail->blob.data ? 2 : 1;
    if (TANDEM_LIKELY(ticks - cursor->base_ticks < TANDEM_V1_SPAN_TICKS)) {
        stream_write(stream, &words[EDGE_WORDS_MAX - 1], count, detail->blob);
        return;
    }
    cursor->base_ticks = ticks;
    stream_write(stream, words, EDGE_WORDS_MAX - 1 + count, detail->blob);
}

uint32_t zone_begin_in(struct stream *stream, tandem_site *site, struct bytes name)
{
    uint32_t id = tandem_recorder_site(site), tag = id << 4 | TANDEM_V1_BEGIN;
    struct record detail = {RECORD_ATTRIBUTE, ATTRIBUTE_NAME, id, 0, NULL, name};
    if (!id || !thread_reserve(stream, EDGE_WORDS_MAX + record_words(record_header(&detail)),
                               ROLE_BEGIN)) {
        stream_count_drop(stream, true);
        return 0;
    }
    /* The time is read last, so that the zone holds none of the set-up or of a wait. */
    write_edge(stream, tag, tandem_recorder_ticks(), &detail);
    return tag;
}

void zone_end_in(struct stream *stream, uint32_t tag)
{
    uint64_t ticks = tandem_recorder_ticks();
    if (thread_reserve(stream, EDGE_WORDS_MAX, ROLE_END))
        write_edge(stream, tag, ticks, &(struct record){0});
    else
        stream_count_drop(stream, false);
}

static bool begins_range(const tandem_site *site, struct bytes name)
{
    if (!name.data) {
        if (__atomic_load_n(&site->tag, __ATOMIC_RELAXED)) /* a trigger's site is never given one */
            return false;
        name = bytes_of_text(site->name ? site->name : site->function);
    }
    return capture_is_trigger(name) && capture_range_begin();
}

static uint32_t begin(tandem_site *site, struct bytes name)
{
    if (!site || !session_start())
        return 0;
    bool range = capture_by_zone && begins_range(site, name);
    struct stream *stream = session_wanted() ? thread_acquire(ROLE_BEGIN) : NULL;
    uint32_t tag = stream ? zone_begin_in(stream, site, name) : 0;
    if (stream)
        thread_release(stream);
    if (range && !tag)
        capture_range_end();
    return range && tag ? tag | TAG_ENDS_RANGE : tag;
}

uint32_t tandem_v1_begin_slow(tandem_site *site)
{
    return begin(site, NO_BYTES);
}

tandem_zone tandem_zone_begin_named(tandem_site *site, const char *name, size_t length)
{
    return (tandem_zone){tandem_v1_is_awake() ? begin(site, recorder_text(name, length)) : 0};
}

void tandem_v1_end_slow(uint32_t tag)
{
    session_check_stray();
    struct stream *stream = thread_acquire(ROLE_END);
    if (stream) {
        zone_end_in(stream, tag & ~TAG_ENDS_RANGE);
        thread_release(stream);
    }
    if (tag & TAG_ENDS_RANGE)
        capture_range_end();
}

void tandem_recorder_attribute(tandem_zone zone, enum attribute_type type, struct bytes payload)
{
    session_check_stray();
    zone.tag &= ~TAG_ENDS_RANGE;
    if ((zone.tag & TANDEM_V1_KIND_MASK) == TANDEM_V1_BEGIN)
        thread_add(&(struct record){RECORD_ATTRIBUTE, type, zone.tag >> 4, 0, NULL, payload},
                   ROLE_DETAIL);
    else if (zone.tag)
        tandem_recorder_problem(zone.tag >> 4, "a zone was described after its end", 1);
}

static void set_text(tandem_zone zone, enum attribute_type type, const char *text, size_t length)
{
    if (zone.tag && text)
        tandem_recorder_attribute(zone, type, recorder_text(text, length));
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
