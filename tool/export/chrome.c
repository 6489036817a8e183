/* Chrome's Trace Event Format: JSON, with an event on each line. It is written by hand, because a
 * tree of values for each zone would take many times as long. */
#include <inttypes.h>
#include <math.h>

#include "tool/export/timeline.h"

/* Readers hold numbers as doubles: integers up to here are exact... */
#define EXACT_MAX (UINT64_C(1) << 53)
/* ...and so are the three decimals of a time in microseconds, up to here. */
#define LATEST_NS (INT64_C(1000) << 40)

enum {
    EVENT_ROOM = 512 /* but for its description */
};

static inline uint8_t *put_text(uint8_t *out, const char *text)
{
    return put_bytes(out, bytes_of(text, strlen(text)));
}

static void add_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

static void add_string(struct exporter *exporter, struct buffer *out, struct bytes text)
{
    text = exporter_clean(exporter, text);
    uint8_t *at = buffer_room(out, text.size * strlen("\\u0000") + 3);
    *at++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"' || byte == '\\')
            *at++ = '\\';
        if (byte < ' ')
            at += sprintf((char *)at, "\\u%04x", byte);
        else
            *at++ = byte;
    }
    *at++ = '"';
    buffer_commit(out, at);
}

static inline uint8_t *put_microseconds(uint8_t *out, int64_t ns)
{
    uint64_t size = ns < 0 ? 0 - (uint64_t)ns : (uint64_t)ns;
    unsigned fraction = (unsigned)(size % 1000);
    /* Perfetto multiplies by 1000 and truncates, which would lose a nanosecond now and then. */
    double as_read = (double)ns / 1000;
    if (as_read * 1000 < (double)ns)
        return out + sprintf((char *)out, "%.17g", nextafter(as_read, INFINITY));
    if (ns < 0)
        *out++ = '-';
    out = put_decimal(out, (int64_t)(size / 1000));
    out[0] = '.';
    out[1] = (uint8_t)('0' + fraction / 100);
    out[2] = (uint8_t)('0' + fraction / 10 % 10);
    out[3] = (uint8_t)('0' + fraction % 10);
    return out + 4;
}

/* Every event but the first follows a comma, and the first is written with the start. */
static inline uint8_t *put_head(uint8_t *out, char phase, const struct timeline_track *track,
                                int64_t ns)
{
    out = put_text(out, ",\n{\"ph\":\"");
    *out++ = (uint8_t)phase;
    out = put_decimal(put_text(out, "\",\"pid\":"), track->pid);
    out = put_decimal(put_text(out, ",\"tid\":"), track->tid);
    return put_microseconds(put_text(out, ",\"ts\":"), ns);
}

static void open_event(struct exporter *exporter, char phase, const struct timeline_track *track,
                       int64_t ns, const char *name)
{
    buffer_commit(&exporter->out, put_head(exporter_room(exporter, EVENT_ROOM), phase, track, ns));
    add_text(&exporter->out, ",\"name\":");
    add_string(exporter, &exporter->out, bytes_of_text(name));
}

static void write_start(struct exporter *exporter, int64_t origin_ns)
{
    char *start = text_format(
        "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"%" PRId64 "\"},"
        "\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,\"name\":\"version\","
        "\"args\":{\"tandem\":\"" TANDEM_VERSION "\"}}",
        origin_ns);
    add_text(&exporter->out, start);
    free(start);
}

static void write_track(struct exporter *exporter, const struct timeline_track *track)
{
    if (track->kind == TIMELINE_GROUP || track->kind == TIMELINE_COUNTER)
        return;
    char *name = track->lane ? text_format("%s (lane %u)", track->name, track->lane + 1)
                             : text_format("%s", track->name);
    open_event(exporter, 'M', track, 0,
               track->kind == TIMELINE_PROCESS ? "process_name" : "thread_name");
    add_text(&exporter->out, ",\"args\":{\"name\":");
    add_string(exporter, &exporter->out, bytes_of_text(name));
    add_text(&exporter->out, "}}");
    free(name);
}

/* A description leaves its "args" open, with a comma after each. */
static void add_argument(struct exporter *exporter, struct buffer *description,
                         const struct argument *argument)
{
    add_string(exporter, description, argument->key);
    add_text(description, ":");
    if (argument->text.data) {
        add_string(exporter, description, argument->text);
    } else {
        char digits[24];
        snprintf(digits, sizeof digits,
                 argument->number > EXACT_MAX ? "\"%" PRIu64 "\"" : "%" PRIu64, argument->number);
        add_text(description, digits);
    }
    add_text(description, ",");
}

static void add_subject(struct exporter *exporter, struct buffer *description,
                        const struct timeline_subject *subject)
{
    add_text(description, ",\"name\":");
    add_string(exporter, description, subject->name);
    add_text(description, ",\"args\":{");
    if (!subject->site || !*subject->site->file)
        return;
    char *source = source_text(subject->site);
    add_argument(exporter, description,
                 &(struct argument){bytes_of_text("source"), bytes_of_text(source), 0});
    free(source);
}

static inline uint8_t *close_arguments(uint8_t *out)
{
    return put_text(out - (out[-1] == ','), "}}");
}

static void write_flow_end(struct exporter *exporter, char phase,
                           const struct timeline_track *track, int64_t ns, uint64_t flow)
{
    uint8_t *out = put_head(exporter_room(exporter, EVENT_ROOM), phase, track, ns);
    out = put_text(out, ",\"cat\":\"launch\",\"name\":\"launch\",\"bp\":\"e\",\"id\":");
    buffer_commit(&exporter->out, put_text(put_decimal(out, (int64_t)flow), "}"));
}

static void write_slice(struct exporter *exporter, const struct slice *slice)
{
    uint8_t *out = exporter_room(exporter, EVENT_ROOM + slice->description.size);
    out = put_head(out, slice->unfinished ? 'B' : 'X', slice->track, slice->start_ns);
    if (!slice->unfinished)
        out = put_microseconds(put_text(out, ",\"dur\":"), slice->end_ns - slice->start_ns);
    out = put_text(put_text(put_text(out, ",\"cat\":\""), slice->track->detail), "\"");
    out = put_bytes(out, slice->description);
    if (slice->span)
        out = put_decimal(put_text(out, "\"submit_ns\":"), slice->span->submit_ns);
    if (slice->span && !slice->unfinished)
        out = put_decimal(put_text(out, ",\"error_ns\":"), slice->span->error_ns);
    buffer_commit(&exporter->out, close_arguments(out));
    if (slice->span && slice->launcher) {
        write_flow_end(exporter, 's', slice->launcher, slice->span->submit_ns, slice->flow);
        write_flow_end(exporter, 'f', slice->track, slice->start_ns, slice->flow);
    }
}

static void write_instant(struct exporter *exporter, const struct slice *slice)
{
    uint8_t *out = exporter_room(exporter, EVENT_ROOM + slice->description.size);
    out = put_text(put_head(out, 'i', slice->track, slice->start_ns), ",\"cat\":\"message\"");
    out = put_text(out, slice->track->kind == TIMELINE_PROCESS ? ",\"s\":\"p\"" : ",\"s\":\"t\"");
    buffer_commit(&exporter->out, close_arguments(put_bytes(out, slice->description)));
}

static void write_value(struct exporter *exporter, const struct timeline_track *counter, int64_t ns,
                        double value)
{
    open_event(exporter, 'C', counter, ns, counter->name);
    uint8_t *out = put_text(buffer_room(&exporter->out, EVENT_ROOM), ",\"args\":{\"value\":");
    if (fabs(value) <= (double)EXACT_MAX && value == (double)(int64_t)value)
        out = put_decimal(out, (int64_t)value);
    else
        out += sprintf((char *)out, "%.17g", value);
    buffer_commit(&exporter->out, close_arguments(out));
}

int export_chrome(const struct export_job *job)
{
    return timeline_export(job, &(struct timeline_format){
                                    LATEST_NS, write_start, write_track, add_subject, add_argument,
                                    write_slice, NULL, write_instant, write_value, "\n]}\n"});
}
