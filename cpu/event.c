/* Records other than zones: events, spans, asynchronous zones and problems. */
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/thread.h"

/* Threads take span ids in runs, so that they rarely touch the shared counter. */
enum {
    SPAN_ID_RUN = 64
};

static uint64_t next_span_id(struct stream *stream)
{
    if (stream->next_span_id % SPAN_ID_RUN == 0)
        stream->next_span_id =
            atomic_fetch_add_explicit(&session.span_runs, 1, memory_order_relaxed) * SPAN_ID_RUN;
    return ++stream->next_span_id;
}

uint64_t tandem_recorder_span_id(void)
{
    struct stream *stream = session_start() ? thread_acquire(ROLE_DETAIL) : NULL;
    if (!stream)
        return 0;
    uint64_t id = next_span_id(stream);
    thread_release(stream);
    return id;
}

bool tandem_recorder_event(enum event_type type, uint32_t site, const uint64_t *fields,
                           size_t count, struct bytes attributes)
{
    struct record record = {RECORD_EVENT, type, site, (uint32_t)count, fields, attributes};
    bool ends = type == EVENT_SPAN_END || type == EVENT_GPU_DEPENDENCY;
    return (ends ? session_start() : session_wanted()) && thread_add(&record, ROLE_DETAIL);
}

bool tandem_recorder_span_begin(struct recorder_span *span, tandem_site *site, uint32_t context,
                                uint32_t depth)
{
    span->id = 0;
    struct stream *stream = session_wanted() ? thread_acquire(ROLE_BEGIN) : NULL;
    if (!stream)
        return false;
    struct record record = {
        RECORD_EVENT, EVENT_SPAN_BEGIN, tandem_recorder_site(site), SPAN_BEGIN_FIELDS,
        NULL,         NO_BYTES};
    if (thread_reserve(stream, 1 + SPAN_BEGIN_FIELDS, ROLE_BEGIN)) {
        *span = (struct recorder_span){next_span_id(stream), tandem_recorder_ticks(), record.site,
                                       stream->id};
        uint64_t words[] = {record_header(&record), [1 + SPAN_TICKS] = span->begin_ticks,
                            [1 + SPAN_ID] = span->id, [1 + SPAN_CONTEXT] = context,
                            [1 + SPAN_DEPTH] = depth};
        stream_write(stream, words, COUNT_OF(words), NO_BYTES);
    } else {
        stream_count_drop(stream, true);
    }
    thread_release(stream);
    return span->id;
}

void tandem_async_begin(tandem_async *zone, tandem_site *site)
{
    struct recorder_span span = {0};
    tandem_recorder_span_begin(&span, site, 0, 0);
    *zone = (tandem_async){span.id, span.begin_ticks, span.site, span.stream, session.epoch};
}

void tandem_async_end(tandem_async *zone)
{
    if (zone->epoch != session.epoch)
        return;
    if (!zone->id) {
        if (zone->site)
            tandem_recorder_problem(zone->site, "a zone was ended twice", 1);
        return;
    }
    uint64_t fields[] = {[SPAN_TICKS] = counter_read_ordered(session.counter),
                         [SPAN_ID] = zone->id,
                         [SPAN_STREAM] = zone->stream,
                         [SPAN_BEGIN_TICKS] = zone->begin_ticks};
    zone->id = 0;
    tandem_recorder_event(EVENT_SPAN_END, zone->site, fields, SPAN_ASYNC_END_FIELDS, NO_BYTES);
}

void tandem_recorder_problem(uint32_t site, const char *what, uint64_t count)
{
    struct record record = {RECORD_PROBLEM, 0, site, 1, &count, bytes_of_text(what)};
    if (count && session_start())
        thread_add(&record, ROLE_DETAIL);
}
