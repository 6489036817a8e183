/* The whole trace in a strip: frame times, and how busy the processors and the GPU were. */
#include "tool/viewer/request.h"

struct strip {
    int64_t from_ns, step_ns, columns;
    double *values;
};

static int64_t column_of(const struct strip *strip, int64_t ns)
{
    return MIN(MAX(ns - strip->from_ns, 0) / strip->step_ns, strip->columns - 1);
}

static void add_frames(void *context, const struct series_digest *digest)
{
    struct strip *strip = context;
    for (int64_t i = column_of(strip, digest->first_ns); i <= column_of(strip, digest->last_ns - 1);
         i++)
        strip->values[i] = MAX(strip->values[i], digest->peak.value);
}

static void add_busy(void *context, const struct series_digest *digest)
{
    struct strip *strip = context;
    double share = (double)digest->busy_ns / (double)MAX(digest->last_ns - digest->first_ns, 1);
    for (int64_t i = column_of(strip, digest->first_ns); i <= column_of(strip, digest->last_ns);
         i++) {
        int64_t left_ns = strip->from_ns + i * strip->step_ns;
        int64_t inside_ns =
            MIN(digest->last_ns, left_ns + strip->step_ns) - MAX(digest->first_ns, left_ns);
        strip->values[i] += share * (double)MAX(inside_ns, 0) / (double)strip->step_ns;
    }
}

static void add_usage(struct strip *strip, const struct trace_usage *usage)
{
    for (size_t i = 1; i < usage->samples.count; i++) {
        const struct trace_usage_sample *to = &usage->samples.items[i], *from = to - 1;
        add_busy(strip, &(struct series_digest){
                            .first_ns = from->ns,
                            .last_ns = to->ns,
                            .busy_ns = MIN(to->running_ns - from->running_ns, to->ns - from->ns)});
    }
}

/* Null if it is empty. Clears it for the next. */
static json_t *take_strip(struct strip *strip)
{
    json_t *list = json_array();
    bool any = false;
    for (int64_t i = 0; i < strip->columns; i++) {
        json_array_append_new(list, json_real(strip->values[i]));
        any |= strip->values[i] > 0;
        strip->values[i] = 0;
    }
    if (any)
        return list;
    json_decref(list);
    return json_null();
}

/* The first process's main series of frames, or else its first. */
static const struct event_track *leading_frames(const struct events *events)
{
    const struct event_track *found = NULL;
    for (size_t i = 0; i < events->tracks.count; i++) {
        const struct event_track *track = events->tracks.items[i];
        if (track->kind == EVENTS_FRAMES &&
            (!found || (track->frames->main && !found->frames->main)))
            found = track;
    }
    return found;
}

void api_overview(struct request *request)
{
    const struct trace *trace = request->trace;
    const struct events *events = request->events;
    int64_t columns = request_integer(request, "columns", 1, PIXELS_COLUMNS_MAX);
    struct strip strip = {trace->start_ns, (trace->end_ns - trace->start_ns) / columns + 1, columns,
                          allocate((size_t)columns, sizeof(double))};
    json_t *json = json_pack("{sI}", "stepNs", (json_int_t)strip.step_ns);
    const struct event_track *frames = events ? leading_frames(events) : NULL;
    if (frames)
        series_walk(&events->store, &frames->rows.items->series, TRACE_WHOLE, strip.step_ns,
                    add_frames, &strip);
    json_object_set_new(
        json, "frameMeanNs",
        json_real(frames ? (double)frames->frames->total_ns / (double)MAX(frames->frames->count, 1)
                         : 0));
    json_object_set_new(json, "frames", take_strip(&strip));
    if (events)
        series_walk(&events->store, &events->gpu_busy, TRACE_WHOLE, strip.step_ns, add_busy,
                    &strip);
    json_object_set_new(json, "gpu", take_strip(&strip));
    for (size_t i = 0; i < trace->usage.count; i++)
        add_usage(&strip, &trace->usage.items[i]);
    json_object_set_new(json, "cpu", take_strip(&strip));
    free(strip.values);
    request_reply(request, json);
}
