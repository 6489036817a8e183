#include "tool/analysis/report.h"

#include <pthread.h>

#include "tool/analysis/report_parts.h"
#include "tool/analysis/stats.h"

enum {
    BUSIEST_SHOWN = 10
};

void set_stretch(json_t *object, struct stretch stretch)
{
    json_object_set_new(object, "track",
                        stretch.track ? json_integer(stretch.track->index) : json_null());
    set_ns(object, "start_ns", stretch.start_ns);
    set_ns(object, "end_ns", stretch.end_ns);
}

void set_process(json_t *object, const struct trace_process *process)
{
    set_number(object, "pid", process->pid);
    set_text(object, "process", process->name);
    json_object_set_new(object, "rank",
                        process->rank >= 0 ? json_integer(process->rank) : json_null());
}

void keep_greatest(json_t *rows, json_t *row, const char *key, size_t most)
{
    size_t at = json_array_size(rows);
    while (at && get_number(json_array_get(rows, at - 1), key) < get_number(row, key))
        at--;
    json_array_insert_new(rows, at, row);
    if (json_array_size(rows) > most)
        json_array_remove(rows, most);
}

static void add_busiest(const stats_rows *rows, json_t *out)
{
    json_t *lists[] = {add_array(out, "cpu_zones"), add_array(out, "gpu_zones")};
    for (size_t i = 0; i < rows->count; i++) {
        const struct stats_row *row = rows->items[i];
        const json_t *last = json_array_get(lists[row->gpu], BUSIEST_SHOWN - 1);
        if ((int64_t)row->self_ns <= get_number(last, "self_ns"))
            continue;
        json_t *object = json_pack("{so so}", "zone", text_json(stats_name(row)), "group",
                                   text_json(stats_group(row)));
        set_number(object, "count", row->count);
        set_number(object, "total_ns", row->total_ns);
        set_number(object, "self_ns", row->self_ns);
        set_site(object, row->site);
        keep_greatest(lists[row->gpu], object, "self_ns", BUSIEST_SHOWN);
    }
}

static void sweep(struct report *report)
{
    report->probes = probes_create(report->paths, report_take_answer, report);
    report_sweep(report);
    probes_finish(report->probes);
}

static bool has_stopped(void *progress)
{
    return !progress_advance(progress, 0);
}

static void *sweep_beside(void *argument)
{
    struct report *report = argument;
    struct progress own = {.should_stop = has_stopped, .context = report->progress};
    progress_watch(&own);
    sweep(report);
    progress_watch(NULL);
    return NULL;
}

json_t *report_compute(struct trace *trace, struct trace_window window,
                       const struct grouping *grouping)
{
    struct report report = {.trace = trace,
                            .window = window,
                            .progress = progress_begin(0),
                            .paths = paths_create(trace, grouping),
                            .queues = allocate(trace->tracks.count, sizeof *report.queues),
                            .device_of = allocate(trace->tracks.count, sizeof *report.device_of),
                            .communication =
                                allocate(trace->processes.count, sizeof *report.communication)};
    json_t *out = json_object();
    set_ns(out, "start_ns", trace->start_ns);
    set_ns(out, "duration_ns", report_length(&report, trace->start_ns, trace->end_ns));
    add_array(out, "findings");

    /* The sweep runs beside the scan, unless it needs to know which threads call MPI. */
    struct trace_visitor *mpi = report_mpi_visitor(&report);
    pthread_t sweeper;
    bool beside = !mpi && !pthread_create(&sweeper, NULL, sweep_beside, &report);
    stats_rows rows = stats_compute_grouped(trace, window, grouping, mpi);
    add_busiest(&rows, out);
    stats_free(&rows);
    report_take_mpi(&report, mpi);
    if (beside)
        pthread_join(sweeper, NULL);
    else
        sweep(&report);

    report_add_devices(&report, out);
    report_add_zones(&report, out);
    report_add_locks(&report, out);
    report_add_frames(&report, out);
    report_add_ranks(&report, out);
    report_add_findings(&report, out);

    paths_destroy(report.paths);
    for (size_t i = 0; i < MEASURES; i++)
        free(report.by_path[i].items);
    FREE_ALL(report.queues, report.device_of, report.communication, report.devices.items,
             report.stalls.items);
    return out;
}
