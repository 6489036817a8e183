/* What the page needs once: processes, tracks, and what went wrong. */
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

static json_t *process_json(const struct trace_process *process)
{
    static const char *const endings[] = {[ENDING_MISSING] = "missing",
                                          [ENDING_RUNNING] = "running",
                                          [ENDING_EXITED] = "exited",
                                          [ENDING_RECOVERED] = "recovered"};
    json_t *json = json_object();
    json_object_set_new(json, "name", page_text(process->name));
    json_object_set_new(json, "command", page_text(process->command));
    json_object_set_new(json, "host", page_text(process->host));
    json_object_set_new(json, "pid", json_integer(process->pid));
    json_object_set_new(json, "ending", json_string(endings[process->ending]));
    json_object_set_new(json, "droppedZones", json_real((double)process->dropped_zones));
    json_object_set_new(json, "droppedOthers", json_real((double)process->dropped_others));
    json_object_set_new(json, "problems", problems_json(process));
    return json;
}

static json_t *track_json(const struct trace_track *track)
{
    static const char *const kinds[] = {
        [TRACK_THREAD] = "thread", [TRACK_ASYNC] = "async", [TRACK_GPU] = "gpu"};
    int64_t waited_ns = 0;
    for (size_t i = 0; i < track->stalls.count; i++)
        if (!track->stalls.items[i].dropped)
            waited_ns += track->stalls.items[i].end_ns - track->stalls.items[i].start_ns;

    json_t *json = json_object();
    json_object_set_new(json, "index", json_integer(track->index));
    json_object_set_new(json, "process", json_integer(track->process->index));
    json_object_set_new(json, "kind", json_string(kinds[track->kind]));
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

void api_trace(struct request *request)
{
    const struct trace *trace = request->trace;
    json_t *processes = json_array(), *tracks = json_array(), *notices = json_array();
    for (size_t i = 0; i < trace->processes.count; i++)
        json_array_append_new(processes, process_json(trace->processes.items[i]));
    for (size_t i = 0; i < trace->tracks.count; i++)
        json_array_append_new(tracks, track_json(trace->tracks.items[i]));
    for (size_t i = 0; i < trace->notices.count; i++)
        json_array_append_new(notices, page_text(trace->notices.items[i]));
    request_reply(request, json_pack("{sI so so so}", "durationNs", page_ns(request, trace->end_ns),
                                     "processes", processes, "tracks", tracks, "notices", notices));
}
