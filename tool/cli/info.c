/* tandem info */
#include <stdio.h>

#include "tool/cli/cli.h"
#include "tool/cli/info_events.h"
#include "tool/cli/table.h"
#include "tool/json.h"

static const char help[] =
    "Usage: tandem info FILE... [--format table|json]\n\n"
    "Checks a trace and describes it: its processes and threads, its GPU queues with their clock\n"
    "error, frames, plots, messages, memory and locks, and anything that was lost or misused.\n\n"
    "Example: tandem info run.tandem\n";

/* In the table; the JSON has them all. */
enum {
    THREADS_SHOWN = 50
};

static const struct {
    const char *word, *phrase;
} endings[] = {[ENDING_MISSING] = {"missing", "the end of its trace is missing"},
               [ENDING_RUNNING] = {"running", "still recording"},
               [ENDING_EXITED] = {"exited", "exited"},
               [ENDING_RECOVERED] = {"recovered", "did not exit normally; all events recovered"}};

/* A process, its tracks and their sums. */
struct summary {
    const struct trace_process *process;
    struct trace_track *const *tracks;
    size_t track_count;
    uint64_t cpu_zones, gpu_zones, unfinished, frames, waits;
    int64_t waited_ns;
    json_t *events;
};

static struct summary *summarise(struct trace *trace)
{
    struct summary *summaries = allocate(trace->processes.count, sizeof *summaries);
    struct symbols *symbols = symbols_create(trace);
    for (size_t i = 0; i < trace->processes.count; i++) {
        summaries[i].process = trace->processes.items[i];
        summaries[i].events = info_events_describe(trace, summaries[i].process, symbols);
        summaries[i].frames =
            (uint64_t)json_integer_value(json_object_get(summaries[i].events, "frames"));
    }
    symbols_destroy(symbols);
    for (size_t t = 0; t < trace->tracks.count; t++) {
        const struct trace_track *track = trace->tracks.items[t];
        struct summary *summary = &summaries[track->process->index];
        if (!summary->track_count++)
            summary->tracks = &trace->tracks.items[t];
        *(track->kind == TRACK_GPU ? &summary->gpu_zones : &summary->cpu_zones) += track->zones;
        summary->unfinished += track->unfinished;
        for (size_t i = 0; i < track->stalls.count; i++) {
            const struct trace_stall *stall = &track->stalls.items[i];
            summary->waits += !stall->dropped;
            add_ns(&summary->waited_ns, stall->dropped ? 0 : stall->end_ns - stall->start_ns);
        }
    }
    return summaries;
}

/* ---- For people ----------------------------------------------------------------------------- */

static void print_threads(const struct summary *summary)
{
    struct table table = {.alignments = "lrrrr", .indent = "  "};
    size_t threads = 0;
    for (size_t i = 0; i < summary->track_count; i++) {
        const struct trace_track *track = summary->tracks[i];
        if (track->kind == TRACK_GPU || (track->kind == TRACK_THREAD && threads++ >= THREADS_SHOWN))
            continue;
        if (!table.count)
            table_add_headings(&table, "thread id zones unfinished depth");
        char tid[16];
        snprintf(tid, sizeof tid, "%u", track->tid);
        table_add(&table, track->name);
        table_add(&table, track->fiber ? "fiber" : track->kind == TRACK_THREAD ? tid : "");
        table_add(&table, text_count(track->zones).text);
        table_add(&table, text_count(track->unfinished).text);
        table_add(&table, text_count(track->rows).text);
    }
    if (table.count)
        putchar('\n');
    table_print(&table);
    if (threads > THREADS_SHOWN)
        printf("  and %s more threads\n", text_count(threads - THREADS_SHOWN).text);
}

static void print_queue(const struct trace_track *track)
{
    const struct trace_gpu_clock *clock = &track->clock;
    putchar('\n');
    print_line(text_format("  %s queue \"%s\"%s%s", track->api, track->name,
                           *track->device ? " on " : "", track->device));
    printf("    %s zones, %s unfinished, %s untimed\n", text_count(track->zones).text,
           text_count(track->unfinished).text, text_count(track->untimed).text);
    if (*track->method)
        print_line(text_format("    timed by %s", track->method));
    if (track->zones)
        printf("    clock error at most %s, %s on average, if drift stays within %.0f ppm\n",
               text_duration(track->error_max_ns).text, text_duration(track->error_mean_ns).text,
               clock->drift_limit_ppm);
    printf("    %s clock samples, drift %+.1f ppm", text_count(clock->samples).text,
           clock->drift_ppm);
    if (clock->segments > 1)
        printf(", %u steps", clock->segments - 1);
    puts(clock->samples_rejected
             ? "; the samples contradict the work's own times, and were not used"
             : "");
}

static void print_troubles(const struct summary *summary)
{
    const struct trace_process *process = summary->process;
    putchar('\n');
    if (summary->waits)
        printf("  Threads waited for the recorder %s times, %s in all\n",
               text_count(summary->waits).text, text_duration(summary->waited_ns).text);
    if (process->dropped_zones || process->dropped_others)
        printf("  Dropped: %s zones and %s other records\n",
               text_count(process->dropped_zones).text, text_count(process->dropped_others).text);
    else if (!process->problems.count &&
             !json_array_size(json_object_get(summary->events, "misuse")))
        puts("  Nothing was dropped or misused");
    for (size_t i = 0; i < process->problems.count; i++) {
        const struct trace_problem *problem = &process->problems.items[i];
        const struct trace_site *site = trace_site(process, problem->site);
        char *place = *site->file
                          ? text_format(" (\"%s\" at %s:%u)", site->name, site->file, site->line)
                          : text_format(" (\"%s\")", site->name);
        print_line(text_format("  Problem, %s time%s: %s%s", text_count(problem->count).text,
                               problem->count == 1 ? "" : "s", problem->text,
                               problem->site ? place : ""));
        free(place);
    }
}

static void print_hosts(const struct trace *trace)
{
    if (trace->hosts.count < 2)
        return;
    putchar('\n');
    print_line(text_format("Times are on the clock of %s", trace->hosts.items->first->host));
    for (uint32_t i = 1; i < trace->hosts.count; i++) {
        const struct trace_host *host = &trace->hosts.items[i];
        if (host->reference == i) {
            print_line(text_format("  %s: placed by its wall clock, so off by as much as that is; "
                                   "`record --mpi` measures it",
                                   host->first->host));
            continue;
        }
        print_line(text_format(
            "  %s: clock error at most %s against %s; drift %+.1f ppm, wall clock %s ahead",
            host->first->host, text_duration(host->error_ns).text,
            trace->hosts.items[host->reference].first->host, host->drift_ppm,
            text_duration(host->wall_ahead_ns).text));
    }
}

static void print_table(const struct trace *trace, const struct summary *summaries)
{
    printf("%s long, %s, %s process%s\n", text_duration(trace->end_ns - trace->start_ns).text,
           text_size(trace->file_bytes).text, text_count(trace->processes.count).text,
           trace->processes.count == 1 ? "" : "es");
    print_hosts(trace);
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct summary *summary = &summaries[p];
        const struct trace_process *process = summary->process;
        putchar('\n');
        char rank[32] = "";
        if (process->rank >= 0)
            snprintf(rank, sizeof rank, ", rank %d", process->rank);
        print_line(text_format("Process %u%s on %s: %s", process->pid, rank, process->host,
                               process->command));
        printf("  from %s to %s, %s\n", text_duration(process->start_ns - trace->start_ns).text,
               text_duration(process->end_ns - trace->start_ns).text,
               endings[process->ending].phrase);
        printf("  %s CPU zones, %s GPU zones, %s unfinished", text_count(summary->cpu_zones).text,
               text_count(summary->gpu_zones).text, text_count(summary->unfinished).text);
        if (summary->frames)
            printf(", %s frames", text_count(summary->frames).text);
        putchar('\n');
        print_threads(summary);
        for (size_t i = 0; i < summary->track_count; i++)
            if (summary->tracks[i]->kind == TRACK_GPU)
                print_queue(summary->tracks[i]);
        info_events_print(summary->events);
        print_troubles(summary);
    }
    info_usage_print(trace);
}

/* ---- For programs --------------------------------------------------------------------------- */

static void describe_track(json_t *object, const struct trace_track *track)
{
    set_number(object, "track_id", track->index);
    set_text(object, "name", track->name);
    set_number(object, "zones", track->zones);
    set_number(object, "unfinished", track->unfinished);
    if (track->kind == TRACK_THREAD)
        set_number(object, "tid", track->tid);
    if (track->fiber) {
        int64_t suspended_ns = trace_suspended_ns(track, track->first_ns, track->last_ns);
        set_number(object, "fiber_runs", track->runs.count);
        set_number(object, "suspended_ns", (uint64_t)suspended_ns);
    }
    if (track->kind != TRACK_GPU)
        return;
    set_number(object, "untimed", track->untimed);
    set_text(object, "api", track->api);
    set_text(object, "device", track->device);
    set_text(object, "method", track->method);
    set_number(object, "error_max_ns", (uint64_t)track->error_max_ns);
    set_number(object, "error_mean_ns", (uint64_t)track->error_mean_ns);
    set_number(object, "clock_samples", track->clock.samples);
    set_number(object, "clock_segments", track->clock.segments);
    json_object_set_new(object, "drift_ppm", json_real(track->clock.drift_ppm));
    json_object_set_new(object, "drift_limit_ppm", json_real(track->clock.drift_limit_ppm));
    json_object_set_new(object, "samples_rejected", json_boolean(track->clock.samples_rejected));
}

static void describe_process(json_t *object, const struct summary *summary)
{
    const struct trace_process *process = summary->process;
    set_number(object, "pid", process->pid);
    set_number(object, "parent_pid", process->parent_pid);
    json_object_set_new(object, "rank",
                        process->rank < 0 ? json_null() : json_integer(process->rank));
    set_text(object, "host", process->host);
    set_number(object, "host_id", process->host_index);
    set_text(object, "command", process->command);
    set_text(object, "ending", endings[process->ending].word);
    set_number(object, "start_ns", (uint64_t)process->start_ns);
    set_number(object, "end_ns", (uint64_t)process->end_ns);
    set_number(object, "cpu_zones", summary->cpu_zones);
    set_number(object, "gpu_zones", summary->gpu_zones);
    set_number(object, "unfinished", summary->unfinished);
    set_number(object, "dropped_zones", process->dropped_zones);
    set_number(object, "dropped_others", process->dropped_others);
    set_number(object, "waits", summary->waits);
    set_number(object, "waited_ns", (uint64_t)summary->waited_ns);

    json_object_update(object, summary->events);
    json_t *threads = add_array(object, "threads"), *queues = add_array(object, "gpu_contexts");
    for (size_t i = 0; i < summary->track_count; i++)
        describe_track(add_object(summary->tracks[i]->kind == TRACK_GPU ? queues : threads),
                       summary->tracks[i]);
    json_t *problems = add_array(object, "problems");
    for (size_t i = 0; i < process->problems.count; i++) {
        const struct trace_problem *problem = &process->problems.items[i];
        const struct trace_site *site = trace_site(process, problem->site);
        json_t *item = add_object(problems);
        set_text(item, "problem", problem->text);
        set_number(item, "count", problem->count);
        set_text(item, "name", problem->site ? site->name : "");
        set_text(item, "file", site->file);
        set_number(item, "line", site->line);
    }
    json_t *modules = add_array(object, "modules");
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct trace_module *module = &process->modules.items[i];
        json_t *item = add_object(modules);
        set_text(item, "path", module->path);
        set_text(item, "build_id", module->build_id);
        set_number(item, "bias", module->bias);
        set_number(item, "start", module->start);
        set_number(item, "size", module->size);
        set_number(item, "seen_ns", (uint64_t)module->seen_ns);
    }
}

static void describe_host(json_t *object, const struct trace_host *host, size_t index)
{
    bool measured = host->reference != index;
    set_text(object, "name", host->first->host);
    set_text(object, "aligned_by", measured ? "exchanges" : index ? "wall clock" : "definition");
    set_number(object, "reference", measured ? host->reference : 0);
    json_object_set_new(object, "error_ns",
                        measured || !index ? json_integer(host->error_ns) : json_null());
    if (!measured)
        return;
    json_object_set_new(object, "drift_ppm", json_real(host->drift_ppm));
    json_object_set_new(object, "wall_ahead_ns", json_integer(host->wall_ahead_ns));
}

static void print_json(const struct trace *trace, const struct summary *summaries)
{
    json_t *root = json_object();
    set_number(root, "start_ns", (uint64_t)trace->start_ns);
    set_number(root, "end_ns", (uint64_t)trace->end_ns);
    set_number(root, "bytes", trace->file_bytes);
    set_number(root, "damaged_chunks", trace->damaged_chunks);
    set_number(root, "damaged_zones", trace->damaged_zones);
    json_t *notices = add_array(root, "notices"), *processes = add_array(root, "processes");
    for (size_t i = 0; i < trace->notices.count; i++)
        json_array_append_new(notices, text_json(bytes_of_text(trace->notices.items[i])));
    for (size_t i = 0; i < trace->processes.count; i++)
        describe_process(add_object(processes), &summaries[i]);
    json_t *hosts = add_array(root, "hosts");
    for (size_t i = 0; i < trace->hosts.count; i++)
        describe_host(add_object(hosts), &trace->hosts.items[i], i);
    json_object_set_new(root, "usage", info_usage_describe(trace));
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(root);
}

int info_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"table", "json", NULL};
    bool json = false;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        json = cli_choice("--format", optarg, formats);
    struct trace *trace = cli_open(argc, argv, 0);
    trace_verify(trace);
    struct summary *summaries = summarise(trace);
    (json ? print_json : print_table)(trace, summaries);
    for (size_t i = 0; i < trace->processes.count; i++)
        json_decref(summaries[i].events);
    free(summaries);
    return cli_finish(trace, STATUS_OK);
}
