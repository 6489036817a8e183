/* What the page shows about an event, and about a whole track. */
#include "tool/viewer/request.h"

enum {
    LISTED_MAX = 50 /* of a track's blames, or groups of live allocations */
};

static void add_fact(json_t *facts, const char *key, const char *text)
{
    json_array_append_new(facts, json_pack("[oo]", page_text(key), page_text(text)));
}

static const char *thread_name(const struct trace_track *thread)
{
    return thread ? thread->name : "another thread";
}

static void set_source(json_t *json, const struct trace_process *process, uint32_t id)
{
    const struct trace_site *site = id ? trace_site(process, id) : &(struct trace_site){0};
    json_object_update_new(json,
                           json_pack("{so so sI}", "function", page_text(site->function), "file",
                                     page_text(site->file), "line", (json_int_t)site->line));
}

/* ---- Events --------------------------------------------------------------------------------- */

static void describe_frame(const struct request *request, const struct event_track *track,
                           const struct series_item *item, json_t *json)
{
    struct series_item image;
    int64_t number = (int64_t)item->detail;
    if (track->frames->main &&
        series_before(&request->events->store,
                      &request->events->processes[track->process->index].images, number, &image) &&
        image.start_ns == number)
        json_object_set_new(json, "imageNs", json_integer(page_ns(request, (int64_t)image.detail)));
}

static void describe_message(const struct request *request, const struct event_track *track,
                             const struct series_item *item, json_t *json)
{
    static const char *const severities[] = {"Trace",   "Debug", "Message",
                                             "Warning", "Error", "Fatal"};
    struct buffer buffer = {0};
    struct message message = events_message(request->events, item, &buffer);
    json_object_set_new(json, "name", json_string(severities[(size_t)item->value]));
    json_array_append_new(json_object_get(json, "texts"), text_json(message.text));
    json_object_set_new(json, "stack",
                        page_stack(request, track->process, message.callstack, item->start_ns));
    if (message.head.thread != NO_THREAD)
        add_fact(json_object_get(json, "fields"), "Thread",
                 request->trace->tracks.items[message.head.thread]->name);
    buffer_free(&buffer);
}

static void describe_lock_use(const struct request *request, const struct event_track *track,
                              uint32_t row, const struct series_item *item, json_t *json)
{
    union lock_detail detail = {item->detail};
    const struct lock *lock =
        &request->events->processes[track->process->index].locks.items[detail.lock];
    json_t *fields = json_object_get(json, "fields");
    add_fact(fields, "Lock", lock->name);
    add_fact(fields, "Thread", thread_name(track->rows.items[row].thread));
    add_fact(fields, "Mode", detail.shared ? "shared" : "exclusive");
    if (detail.waiting && detail.other != NO_THREAD)
        add_fact(fields, "Blocked by", request->trace->tracks.items[detail.other]->name);
    json_object_set_new(json, "unfinished", json_boolean(detail.unfinished));
    set_source(json, track->process, !detail.waiting && detail.other ? detail.other : lock->site);
}

static void describe_usage(const struct event_track *track, const struct series_item *item,
                           json_t *json)
{
    const struct trace_usage_sample *from = &track->usage->samples.items[item->detail];
    const struct trace_usage_sample *to = from + (item->detail + 1 < track->usage->samples.count);
    json_t *fields = json_object_get(json, "fields");
    json_object_set_new(
        json, "endNs",
        json_integer(json_integer_value(json_object_get(json, "startNs")) + to->ns - from->ns));
    add_fact(fields, "CPU time", text_duration(to->running_ns - from->running_ns).text);
    add_fact(fields, "Run-queue delay", text_duration(to->queued_ns - from->queued_ns).text);
    add_fact(fields, "Minor page faults", text_count(to->minor_faults - from->minor_faults).text);
    add_fact(fields, "Major page faults", text_count(to->major_faults - from->major_faults).text);
}

json_t *event_json(const struct request *request, size_t index, uint32_t row, int64_t at_ns,
                   int64_t step_ns)
{
    const struct event_track *track = request_event_track(request, index);
    struct series_item item;
    row = events_are_plotted(track) ? 0 : row;
    if (!events_pick(request->events, track, row, at_ns, step_ns, &item))
        return json_null();
    char *name = events_name(request->events, track, &item);
    json_t *json =
        json_pack("{sI sI so sI sI sI sn sb sn s[] s[] s[]}", "track", (json_int_t)index, "row",
                  (json_int_t)row, "name", page_text(name), "tint",
                  (json_int_t)events_tint(request->events, track, &item), "startNs",
                  page_ns(request, item.start_ns), "endNs", page_ns(request, item.end_ns), "selfNs",
                  "unfinished", false, "span", "texts", "fields", "stack");
    free(name);
    set_source(json, track->process, 0);
    if (track->kind == EVENTS_FRAMES)
        describe_frame(request, track, &item, json);
    else if (track->kind == EVENTS_MESSAGES)
        describe_message(request, track, &item, json);
    else if (track->kind == EVENTS_LOCK)
        describe_lock_use(request, track, row, &item, json);
    else if (track->kind == EVENTS_USAGE)
        describe_usage(track, &item, json);
    else
        json_object_set_new(json, "value", json_real(item.value));
    return json;
}

static void append_image(void *context, const struct frame_image *image)
{
    struct buffer *body = context;
    body->size = 0;
    buffer_append(body, &image->width, sizeof image->width);
    buffer_append(body, image->pixels, (size_t)4 * image->width * image->height);
}

/* The width in 32 bits, then RGBA. Empty if there is no image. */
void api_image(struct request *request)
{
    const struct trace *trace = request->trace;
    int64_t process = request_integer(request, "process", 0, (int64_t)trace->processes.count - 1);
    int64_t ns = request_time(request, "at");
    request->type = "application/octet-stream";
    if (!request->error)
        frame_images_replay(request->trace, trace->processes.items[process],
                            (struct trace_window){ns, ns}, append_image, &request->body);
}

/* ---- Tracks --------------------------------------------------------------------------------- */

static void add_entry(json_t *entries, char *text, json_t *stack)
{
    json_array_append_new(entries, json_pack("{so so}", "text", page_text(text), "stack", stack));
    free(text);
}

static void summarise_frames(const struct frame_series *series, json_t *facts)
{
    add_fact(facts, "Frames", text_count(series->count).text);
    if (!series->count)
        return;
    add_fact(facts, "Shortest", text_duration((int64_t)series->min_ns).text);
    add_fact(facts, "Mean", text_duration((int64_t)(series->total_ns / series->count)).text);
    add_fact(facts, "Longest", text_duration((int64_t)series->max_ns).text);
}

static void summarise_lock(const struct lock *lock, json_t *facts, json_t *entries)
{
    add_fact(facts, "Acquired", text_count(lock->acquisitions).text);
    add_fact(facts, "Contended", text_count(lock->contended).text);
    add_fact(facts, "Waited for", text_duration(lock->wait_ns).text);
    add_fact(facts, "Longest wait", text_duration(lock->max_wait_ns).text);
    add_fact(facts, "Held for", text_duration(lock->hold_ns).text);
    add_fact(facts, "Longest hold", text_duration(lock->max_hold_ns).text);
    for (size_t i = 0; i < MIN(lock->blames.count, LISTED_MAX); i++) {
        const struct lock_blame *blame = &lock->blames.items[i];
        add_entry(entries,
                  text_format("%s blocked %s for %s", thread_name(blame->holder),
                              thread_name(blame->waiter), text_duration(blame->ns).text),
                  json_array());
    }
}

static void summarise_pool(const struct request *request, const struct event_track *track,
                           json_t *facts, json_t *entries)
{
    const struct memory_pool *pool = track->pool;
    add_fact(facts, "Allocations", text_count(pool->allocations).text);
    add_fact(facts, "Frees", text_count(pool->frees).text);
    add_fact(facts, "Peak", text_size(pool->peak_bytes).text);
    add_fact(facts, "Live at the end", text_size(pool->live_bytes).text);
    if (pool->unknown_frees)
        add_fact(facts, "Frees of nothing", text_count(pool->unknown_frees).text);
    if (pool->double_allocations)
        add_fact(facts, "Allocated twice", text_count(pool->double_allocations).text);
    for (size_t i = 0; i < MIN(pool->live.count, LISTED_MAX); i++) {
        const struct live_group *group = &pool->live.items[i];
        add_entry(entries,
                  text_format("%s still live, in %s allocation%s", text_size(group->bytes).text,
                              text_count(group->count).text, group->count == 1 ? "" : "s"),
                  page_stack(request, track->process, group->callstack, group->first_ns));
    }
}

static void summarise_usage(const struct trace_usage *usage, json_t *facts)
{
    const struct trace_usage_sample *last = &usage->samples.items[usage->samples.count - 1];
    add_fact(facts, "CPU time", text_duration(last->running_ns).text);
    add_fact(facts, "Run-queue delay", text_duration(last->queued_ns).text);
    add_fact(facts, "Minor page faults", text_count(last->minor_faults).text);
    add_fact(facts, "Major page faults", text_count(last->major_faults).text);
}

static void summarise_zones(const struct trace_track *track, json_t *facts)
{
    add_fact(facts, "Zones", text_count(track->zones).text);
    if (track->unfinished)
        add_fact(facts, "Unfinished", text_count(track->unfinished).text);
    if (track->fiber) {
        add_fact(facts, "Runs", text_count(track->runs.count).text);
        add_fact(facts, "Suspended",
                 text_duration(trace_suspended_ns(track, track->first_ns, track->last_ns)).text);
    }
    if (track->kind != TRACK_GPU)
        return;
    add_fact(facts, "Device", track->device);
    add_fact(facts, "Calibration", track->method);
    add_fact(facts, "Mean clock error", text_duration(track->error_mean_ns).text);
    add_fact(facts, "Worst clock error", text_duration(track->error_max_ns).text);
}

void api_track(struct request *request)
{
    size_t index = request_track(request);
    if (request->error)
        return;
    const struct event_track *track = request_event_track(request, index);
    json_t *facts = json_array(), *entries = json_array();
    if (!track)
        summarise_zones(request->trace->tracks.items[index], facts);
    else if (track->kind == EVENTS_FRAMES)
        summarise_frames(track->frames, facts);
    else if (track->kind == EVENTS_LOCK && track->lock)
        summarise_lock(track->lock, facts, entries);
    else if (track->kind == EVENTS_MEMORY)
        summarise_pool(request, track, facts, entries);
    else if (track->kind == EVENTS_USAGE)
        summarise_usage(track->usage, facts);
    json_t *values = json_array();
    if (track && track->kind == EVENTS_PLOT && track->plot->count) {
        const struct plot *plot = track->plot;
        json_array_append_new(values, json_pack("[sf]", "Least", plot->min));
        json_array_append_new(values, json_pack("[sf]", "Mean", plot->sum / (double)plot->count));
        json_array_append_new(values, json_pack("[sf]", "Greatest", plot->max));
        json_array_append_new(values, json_pack("[sf]", "Last", plot->last));
    }
    request_reply(request,
                  json_pack("{so so so}", "facts", facts, "values", values, "entries", entries));
}
