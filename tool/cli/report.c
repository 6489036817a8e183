/* tandem report */
#include "tool/cli/report.h"

#include <stdio.h>

#include "tool/analysis/report.h"
#include "tool/cli/grouping_options.h"
#include "tool/cli/table.h"
#include "tool/json.h"

static const char help[] =
    "Usage: tandem report FILE... [--format table|json] [--from TIME] [--to TIME]\n"
    "                     [--rename REGEX=TEXT]... [--group-by parent|size|rank]\n\n"
    "Says where the time went and why the GPU was idle, starting with what is worth changing.\n\n"
    "  --format FORMAT         json has more rows, and times in nanoseconds\n"
    "  --from TIME, --to TIME  only this range, as time since the trace began: 1.5s, "
    "200ms\n" GROUPING_HELP "\nExample: tandem report run.tandem --from 2s\n";

enum {
    ROWS_SHOWN = 10,
    RANKS_SHOWN = 32,
    OTHERS_SHOWN = 3,
    /* `record` sums up only a trace that takes a moment to read. */
    SUMMARY_ZONES_MAX = 500000,
    SUMMARY_BYTES_MAX = 16 << 20,
    SUMMARY_LINES = 2
};

static char *source_of(const json_t *row)
{
    const char *file = get_text(row, "file"), *slash = strrchr(file, '/');
    return *file ? text_format("%s:%u", slash ? slash + 1 : file, (unsigned)get_number(row, "line"))
                 : text_format("%s", "");
}

static char *path_of(const json_t *row)
{
    const json_t *names = json_object_get(row, "path");
    struct buffer path = {0};
    for (size_t i = 0; i + 1 < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        buffer_append(&path, json_string_value(name), json_string_length(name));
        buffer_append(&path, " > ", 3);
    }
    buffer_append(&path, get_text(row, "zone"), strlen(get_text(row, "zone")));
    char *text = text_grouped(buffer_bytes(&path), bytes_of_text(get_text(row, "group")));
    buffer_free(&path);
    return text;
}

static double percent(int64_t part, int64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* A column is "heading:key". The keys `source` and `path` are made from several fields. */
static void add_cells(struct table *table, const json_t *row, const char *const *columns)
{
    for (; *columns; columns++) {
        const char *key = strchr(*columns, ':') + 1;
        const json_t *value = json_object_get(row, key);
        if (!strcmp(key, "source"))
            table_take(table, source_of(row));
        else if (!strcmp(key, "path"))
            table_take(table, path_of(row));
        else if (!json_is_integer(value))
            table_add(table, get_text(row, key));
        else if (strstr(key, "_ns"))
            table_add(table, text_duration(json_integer_value(value)).text);
        else
            table_add(table, text_count((uint64_t)json_integer_value(value)).text);
    }
}

#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct table begin_table(const char *alignments, const char *const *columns)
{
    struct table table = {.alignments = alignments, .indent = "  "};
    for (; *columns; columns++)
        table_add_bytes(&table, bytes_of(*columns, strcspn(*columns, ":")));
    return table;
}

static void print_rows(const char *title, const json_t *rows, size_t most, const char *alignments,
                       const char *const *columns)
{
    size_t count = json_array_size(rows);
    if (!count)
        return;
    printf("\n%s\n", title);
    struct table table = begin_table(alignments, columns);
    for (size_t i = 0; i < MIN(count, most); i++)
        add_cells(&table, json_array_get(rows, i), columns);
    table_print(&table);
    if (count > most)
        printf("  and %zu more, in --format json\n", count - most);
}

static void print_findings(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    puts(json_array_size(findings) ? "Findings" : "No findings.");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        char *source = source_of(finding);
        print_line(text_format("  %zu. %s", i + 1, get_text(finding, "text")));
        print_line(text_format("     %s", get_text(finding, "advice")));
        print_line(text_format(
            "     %s at stake; %s%ssee %s into the trace",
            text_duration(get_number(finding, "ns")).text, source, *source ? "; " : "",
            text_duration(get_number(finding, "start_ns") - get_number(report, "start_ns")).text));
        free(source);
    }
}

static char *describe_device(const json_t *device)
{
    bool ranked = json_is_integer(json_object_get(device, "rank"));
    int64_t span_ns = get_number(device, "span_ns");
    return text_format("%s (%s, %s %d) was busy for %.0f%% of %s", get_text(device, "device"),
                       get_text(device, "api"), ranked ? "rank" : "pid",
                       (int)get_number(device, ranked ? "rank" : "pid"),
                       percent(get_number(device, "busy_ns"), span_ns),
                       text_duration(span_ns).text);
}

static void print_device(const json_t *device)
{
    putchar('\n');
    print_line(describe_device(device));
    const char *const *columns =
        COLUMNS("commands:commands", "busy:busy_ns", "idle:idle_ns", "compute:compute_ns",
                "transfer:transfer_ns", "both:overlap_ns", "queue:name");
    struct table table = begin_table("rrrrrrl", columns);
    const json_t *queues = json_object_get(device, "queues");
    for (size_t i = 0; i < json_array_size(queues); i++)
        add_cells(&table, json_array_get(queues, i), columns);
    if (json_array_size(queues) > 1) {
        json_t *all = json_copy((json_t *)device);
        set_text(all, "name", "(the device)");
        add_cells(&table, all, columns);
        json_decref(all);
    }
    table_print(&table);
    printf("  Idle: %s with nothing submitted, %s of launch latency, %s waiting for other work",
           text_duration(get_number(device, "unsubmitted_ns")).text,
           text_duration(get_number(device, "latency_ns")).text,
           text_duration(get_number(device, "waiting_ns")).text);
    if (get_number(device, "pacing_ns"))
        printf(", %s paced by the display", text_duration(get_number(device, "pacing_ns")).text);
    if (get_number(device, "paused_ns"))
        printf("; %s around pauses is left out",
               text_duration(get_number(device, "paused_ns")).text);
    putchar('\n');
}

static void print_meanwhile(const json_t *rows)
{
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r), *others = json_object_get(row, "meanwhile");
        if (json_array_size(others))
            print_line(text_format("  During \"%s\":", get_text(row, "zone")));
        for (size_t i = 0; i < MIN(json_array_size(others), OTHERS_SHOWN); i++) {
            const json_t *other = json_array_get(others, i);
            char *path = path_of(other);
            print_line(text_format("    %3.0f%%  %s (%s, pid %d): %s",
                                   percent(get_number(other, "ns"), get_number(row, "sampled_ns")),
                                   get_text(other, "thread"), get_text(other, "process"),
                                   (int)get_number(other, "pid"), path));
            free(path);
        }
    }
}

static void print_frames(const json_t *report)
{
    const json_t *all = json_object_get(report, "frames");
    for (size_t s = 0; s < MIN(json_array_size(all), ROWS_SHOWN); s++) {
        const json_t *series = json_array_get(all, s),
                     *slowest = json_object_get(series, "slowest");
        putchar('\n');
        print_line(text_format("The slowest of %s frames in \"%s\" (median %s)",
                               text_count((uint64_t)get_number(series, "count")).text,
                               get_text(series, "name"),
                               text_duration(get_number(series, "p50_ns")).text));
        struct table table = begin_table("rrr", COLUMNS("frame:", "time:", "at:"));
        for (size_t i = 0; i < json_array_size(slowest); i++) {
            const json_t *frame = json_array_get(slowest, i);
            table_add(&table, text_count((uint64_t)get_number(frame, "number")).text);
            table_add(&table, text_duration(get_number(frame, "ns")).text);
            table_add(
                &table,
                text_duration(get_number(frame, "start_ns") - get_number(report, "start_ns")).text);
        }
        table_print(&table);
    }
}

static void print_ranks(const json_t *report)
{
    const json_t *ranks = json_object_get(report, "ranks");
    print_rows("Ranks", ranks, RANKS_SHOWN, "rrrrrl",
               COLUMNS("rank:rank", "working:working_ns", "waiting:waiting_ns", "MPI:mpi_ns",
                       "NCCL:nccl_ns", "host:host"));
    const json_t *imbalance = json_object_get(report, "imbalance");
    if (json_is_object(imbalance))
        printf("  Rank %d worked longest: %s, against a mean of %s for the others\n",
               (int)get_number(imbalance, "straggler"),
               text_duration(get_number(imbalance, "working_ns")).text,
               text_duration(get_number(imbalance, "others_mean_ns")).text);
    else if (json_array_size(ranks))
        puts("  No communication was recorded, so no straggler is named: try `record --mpi`");
}

static void print_report(const json_t *report)
{
    print_findings(report);
    const json_t *devices = json_object_get(report, "devices");
    for (size_t i = 0; i < MIN(json_array_size(devices), RANKS_SHOWN); i++)
        print_device(json_array_get(devices, i));
    if (json_array_size(devices) > RANKS_SHOWN)
        printf("\n%zu more devices are in --format json\n", json_array_size(devices) - RANKS_SHOWN);
    if (!json_array_size(devices))
        puts("\nThere is no GPU work.");
    print_rows("What the CPU was doing while the GPU had nothing submitted",
               json_object_get(report, "gpu_idle"), ROWS_SHOWN, "rrll",
               COLUMNS("idle:idle_ns", "times:count", "source:source", "zone:path"));
    print_meanwhile(json_object_get(report, "gpu_idle"));
    print_rows("GPU time, by the CPU zone that launched it", json_object_get(report, "gpu_time"),
               ROWS_SHOWN, "rrrll",
               COLUMNS("total:gpu_ns", "self:self_gpu_ns", "launches:count", "source:source",
                       "zone:path"));
    print_rows("CPU time blocked on the GPU", json_object_get(report, "cpu_blocked"), ROWS_SHOWN,
               "rrll", COLUMNS("blocked:blocked_ns", "waits:count", "source:source", "zone:path"));
    const char *const *zones =
        COLUMNS("self:self_ns", "total:total_ns", "count:count", "source:source", "zone:path");
    print_rows("The longest GPU work", json_object_get(report, "gpu_zones"), ROWS_SHOWN, "rrrll",
               zones);
    print_rows("The longest CPU zones", json_object_get(report, "cpu_zones"), ROWS_SHOWN, "rrrll",
               zones);
    print_rows(
        "Contended locks", json_object_get(report, "locks"), ROWS_SHOWN, "rrlll",
        COLUMNS("waited:wait_ns", "waits:count", "held by:holder", "source:source", "lock:name"));
    print_frames(report);
    print_ranks(report);
}

void report_say_summary(struct trace *trace)
{
    uint64_t gpu_zones = 0;
    for (size_t i = 0; i < trace->tracks.count; i++)
        gpu_zones += trace->tracks.items[i]->kind == TRACK_GPU ? trace->tracks.items[i]->zones : 0;
    if (!gpu_zones || gpu_zones > SUMMARY_ZONES_MAX || trace->file_bytes > SUMMARY_BYTES_MAX)
        return;
    json_t *report = report_compute(trace, TRACE_WHOLE, &(struct grouping){0});
    const json_t *devices = json_object_get(report, "devices");
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < MIN(json_array_size(devices), SUMMARY_LINES); i++) {
        char *line = describe_device(json_array_get(devices, i));
        cli_say("%s", line);
        free(line);
    }
    for (size_t i = 0; i < MIN(json_array_size(findings), SUMMARY_LINES); i++)
        cli_say("%s", get_text(json_array_get(findings, i), "text"));
    json_decref(report);
}

int report_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            CLI_WINDOW_OPTIONS,
                                            GROUPING_OPTIONS,
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"table", "json", NULL};
    struct trace_window window = TRACE_WHOLE;
    struct grouping grouping = {0};
    bool as_json = false;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'f')
            as_json = cli_choice("--format", optarg, formats);
        else if (!grouping_option(&grouping, option, optarg))
            cli_window_option(&window, option, optarg);
    }
    struct trace *trace = cli_open(argc, argv, 0);
    cli_warn_of_losses(trace);
    json_t *report = report_compute(trace, cli_window_in(trace, window), &grouping);
    if (as_json) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_report(report);
    }
    json_decref(report);
    grouping_free(&grouping);
    return cli_finish(trace, STATUS_OK);
}
