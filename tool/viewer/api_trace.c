/* What the page needs once for each edition: processes, tracks, and what went wrong. */
#include <tandem/events.h>

#include "tool/viewer/request.h"

static json_t *problems_json(const struct trace_process *process)
{
    json_t *list = json_array();
    for (size_t i = 0; i < process->problems.count; i++) {
        const struct trace_problem *problem = &process->problems.items[i];
        const struct trace_site *site = problem->site ? trace_site(process, problem->site) : NULL;
        json_array_append_new(list, json_pack("{so sf so sI}", "text", page_text(problem->text),
                                              "count", (double)problem->count, "file",
                                              page_text(site ? site->file : NULL), "line",
                                              (json_int_t)(site ? site->line : 0)));
    }
    return list;
}

static json_t *process_json(const struct request *request, const struct trace_process *process)
{
    static const char *const endings[] = {[ENDING_MISSING] = "missing",
                                          [ENDING_RUNNING] = "running",
                                          [ENDING_EXITED] = "exited",
                                          [ENDING_RECOVERED] = "recovered"};
    json_t *json = json_object();
    json_object_set_new(json, "name", page_text(process->name));
    json_object_set_new(json, "command", page_text(process->command));
    json_object_set_new(json, "host", page_text(process->host));
    json_object_set_new(json, "label", page_text(process->label));
    json_object_set_new(json, "pid", json_integer(process->pid));
    json_object_set_new(json, "ending", json_string(endings[process->ending]));
    json_object_set_new(json, "droppedZones", json_real((double)process->dropped_zones));
    json_object_set_new(json, "droppedOthers", json_real((double)process->dropped_others));
    json_object_set_new(json, "problems", problems_json(process));
    json_t *info = json_array(), *pauses = json_array();
    for (size_t i = 0; i < process->app_info.count; i++)
        json_array_append_new(info, page_text(process->app_info.items[i]));
    for (size_t i = 0; i < process->pauses.count; i++)
        json_array_append_new(pauses, json_pack("{sI sI}", "startNs",
                                                page_ns(request, process->pauses.items[i].start_ns),
                                                "endNs",
                                                page_ns(request, process->pauses.items[i].end_ns)));
    json_object_set_new(json, "info", info);
    json_object_set_new(json, "pauses", pauses);
    return json;
}

static json_t *track_json(const struct trace_track *track)
{
    static const char *const kinds[] = {
        [TRACK_THREAD] = "thread", [TRACK_ASYNC] = "async", [TRACK_GPU] = "gpu"};
    int64_t waited_ns = 0;
    for (size_t i = 0; i < track->stalls.count; i++)
        if (!track->stalls.items[i].dropped)
            add_ns(&waited_ns, track->stalls.items[i].end_ns - track->stalls.items[i].start_ns);

    json_t *json = json_object();
    json_object_set_new(json, "index", json_integer(track->index));
    json_object_set_new(json, "process", json_integer(track->process->index));
    json_object_set_new(json, "kind", json_string(track->fiber ? "fiber" : kinds[track->kind]));
    json_object_set_new(json, "name", page_text(track->name));
    json_object_set_new(json, "rows", json_integer(track->rows));
    json_object_set_new(json, "zones", json_real((double)track->zones));
    json_object_set_new(json, "unfinished", json_real((double)track->unfinished));
    json_object_set_new(json, "tid", json_integer(track->tid));
    json_object_set_new(json, "waitedNs", json_integer(waited_ns));
    json_object_set_new(json, "api", page_text(track->api));
    json_object_set_new(json, "device", page_text(track->device));
    json_object_set_new(json, "untimed", json_real((double)track->untimed));
    json_object_set_new(json, "errorMaxNs", json_integer(track->error_max_ns));
    return json;
}

/* A process that recorded nothing is known only from its threads' usage, and is listed when met. */
static size_t process_of(const struct event_track *track, json_t *processes,
                         struct dictionary *outsiders, size_t first_outsider)
{
    if (track->process)
        return track->process->index;
    char *key = text_format("%u %s", track->usage->pid, track->usage->boot_id);
    size_t index = first_outsider + dictionary_add(outsiders, bytes_of_text(key)) - 1;
    free(key);
    if (index == json_array_size(processes))
        json_array_append_new(processes,
                              json_pack("{so ss ss sI ss si si s[] s[] s[]}", "name",
                                        page_text(track->usage->process_name), "command", "",
                                        "host", "", "pid", (json_int_t)track->usage->pid, "ending",
                                        "exited", "droppedZones", 0, "droppedOthers", 0, "problems",
                                        "info", "pauses"));
    return index;
}

static json_t *event_track_json(const struct event_track *track, size_t index, size_t process)
{
    static const char *const kinds[] = {[EVENTS_FRAMES] = "frames", [EVENTS_MESSAGES] = "messages",
                                        [EVENTS_LOCK] = "lock",     [EVENTS_PLOT] = "plot",
                                        [EVENTS_MEMORY] = "memory", [EVENTS_USAGE] = "usage"};
    struct trace_plot_style style = {.unit = track->kind == EVENTS_MEMORY ? TANDEM_PLOT_BYTES
                                                                          : TANDEM_PLOT_PERCENT,
                                     .steps = true,
                                     .filled = true};
    if (track->kind == EVENTS_PLOT)
        style = track->plot->style;
    json_t *threads = json_array();
    uint64_t items = 0;
    for (size_t i = 0; i < track->rows.count; i++) {
        const struct event_row *row = &track->rows.items[i];
        items += row->series.count;
        if (track->kind == EVENTS_LOCK)
            json_array_append_new(threads, page_text(row->thread ? row->thread->name : ""));
    }
    return json_pack("{sI sI ss so sI sI so sI s{sI sI sb sb}}", "index", (json_int_t)index,
                     "process", (json_int_t)process, "kind", kinds[track->kind], "name",
                     page_text(track->name), "rows", (json_int_t)track->rows.count, "items",
                     (json_int_t)items, "threads", threads, "tid",
                     (json_int_t)(track->kind == EVENTS_USAGE ? track->usage->tid : 0), "style",
                     "unit", (json_int_t)style.unit, "tint",
                     (json_int_t)pixels_tint(style.color, bytes_of_text(track->name)), "steps",
                     style.steps, "filled", style.filled);
}

void api_state(struct request *request)
{
    struct source_state state = source_state(request->source);
    /* The request's edition may be older than the state, and a page stops asking once settled. */
    struct edition *edition = source_take(request->source, 0);
    request_reply(request, json_pack("{sI sb sf sb sb so}", "edition",
                                     (json_int_t)(edition ? edition->number : 0), "replayed",
                                     edition && edition->events, "progress", state.progress, "live",
                                     state.live, "settled", state.settled, "failure",
                                     page_text(state.failure)));
    edition_release(edition);
}

void api_trace(struct request *request)
{
    const struct trace *trace = request->trace;
    json_t *processes = json_array(), *tracks = json_array(), *notices = json_array();
    for (size_t i = 0; i < trace->processes.count; i++)
        json_array_append_new(processes, process_json(request, trace->processes.items[i]));
    for (size_t i = 0; i < trace->tracks.count; i++)
        json_array_append_new(tracks, track_json(trace->tracks.items[i]));
    struct dictionary outsiders = {0};
    for (size_t i = trace->tracks.count; i < request_track_count(request); i++) {
        const struct event_track *track = request_event_track(request, i);
        size_t process = process_of(track, processes, &outsiders, trace->processes.count);
        json_array_append_new(tracks, event_track_json(track, i, process));
    }
    dictionary_free(&outsiders);
    for (size_t i = 0; i < trace->notices.count; i++)
        json_array_append_new(notices, page_text(trace->notices.items[i]));
    request_reply(request,
                  json_pack("{sI sb sI so so so}", "edition", (json_int_t)request->edition->number,
                            "replayed", !!request->events, "durationNs",
                            page_ns(request, trace->end_ns), "processes", processes, "tracks",
                            tracks, "notices", notices));
}
