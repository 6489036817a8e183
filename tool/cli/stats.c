/* tandem stats */
#include <inttypes.h>
#include <stdio.h>

#include "tool/analysis/stats.h"
#include "tool/cli/cli.h"
#include "tool/cli/grouping_options.h"
#include "tool/cli/table.h"

static const char help[] =
    "Usage: tandem stats FILE... [--format table|json|csv] [--from TIME] [--to TIME]\n"
    "                    [--rename REGEX=TEXT]... [--group-by parent|size|rank]\n\n"
    "Prints a row for each kind (cpu or gpu), name and source location, greatest total first.\n"
    "Self time leaves out the zones directly inside. Percentiles are within 1%.\n\n"
    "  --format FORMAT         json and csv give times in "
    "nanoseconds\n" CLI_WINDOW_HELP GROUPING_HELP "\n"
    "Example: tandem stats run.tandem --from 2s --format json\n";

static const char *const time_names[] = {"total", "self", "min", "mean",
                                         "p50",   "p90",  "p99", "max"};

struct times {
    uint64_t ns[COUNT_OF(time_names)];
};

static struct times times_of(struct stats_row *row)
{
    return (struct times){{row->total_ns, row->self_ns, row->min_ns, stats_mean_ns(row),
                           stats_percentile_ns(row, 50), stats_percentile_ns(row, 90),
                           stats_percentile_ns(row, 99), row->max_ns}};
}

static const char *kind_of(const struct stats_row *row)
{
    return row->gpu ? "gpu" : "cpu";
}

static void print_table(const stats_rows *rows)
{
    bool fibers = false;
    for (size_t r = 0; r < rows->count; r++)
        fibers |= rows->items[r]->suspended_ns > 0;
    struct table table = {.alignments = fibers ? "llrrrrrrrrrrl" : "llrrrrrrrrrl"};
    table_add_headings(&table, "kind name count");
    for (size_t i = 0; i < COUNT_OF(time_names); i++)
        table_add(&table, time_names[i]);
    table_add_headings(&table, fibers ? "suspended source" : "source");
    for (size_t r = 0; r < rows->count; r++) {
        struct stats_row *row = rows->items[r];
        table_add(&table, kind_of(row));
        char *name = text_grouped(stats_name(row), stats_group(row));
        table_add(&table, name);
        char *count = row->unfinished
                          ? text_format("%s (+%s unfinished)", text_count(row->count).text,
                                        text_count(row->unfinished).text)
                          : text_format("%s", text_count(row->count).text);
        table_add(&table, count);
        struct times times = times_of(row);
        for (size_t i = 0; i < COUNT_OF(time_names); i++)
            table_add(&table, row->count ? text_duration((int64_t)times.ns[i]).text : "-");
        if (fibers)
            table_add(&table,
                      row->suspended_ns ? text_duration((int64_t)row->suspended_ns).text : "");
        const char *slash = strrchr(row->site->file, '/');
        char *source = text_format("%s:%u", slash ? slash + 1 : row->site->file, row->site->line);
        table_add(&table, row->site->line ? source : row->site->file);
        FREE_ALL(name, count, source);
    }
    table_print(&table);
}

static void print_json(const stats_rows *rows)
{
    putchar('[');
    for (size_t r = 0; r < rows->count; r++) {
        struct stats_row *row = rows->items[r];
        json_t *object = json_pack("{ss so sI}", "kind", kind_of(row), "name",
                                   text_json(stats_name(row)), "count", (json_int_t)row->count);
        struct times times = times_of(row);
        for (size_t i = 0; i < COUNT_OF(time_names); i++) {
            char key[16];
            snprintf(key, sizeof key, "%s_ns", time_names[i]);
            json_object_set_new(object, key, json_integer((json_int_t)times.ns[i]));
        }
        json_object_update_new(object, json_pack("{sI sI so so sI}", "suspended_ns",
                                                 (json_int_t)row->suspended_ns, "unfinished",
                                                 (json_int_t)row->unfinished, "function",
                                                 text_json(bytes_of_text(row->site->function)),
                                                 "file", text_json(bytes_of_text(row->site->file)),
                                                 "line", (json_int_t)row->site->line));
        json_object_set_new(object, "group", text_json(stats_group(row)));
        fputs(r ? ",\n" : "\n", stdout);
        json_dumpf(object, stdout, 0);
        json_decref(object);
    }
    puts("\n]");
}

static void print_csv(const stats_rows *rows)
{
    fputs("kind,name,count,", stdout);
    for (size_t i = 0; i < COUNT_OF(time_names); i++)
        printf("%s_ns,", time_names[i]);
    puts("suspended_ns,unfinished,function,file,line,group");
    for (size_t r = 0; r < rows->count; r++) {
        struct stats_row *row = rows->items[r];
        printf("%s,", kind_of(row));
        print_csv_cell(stats_name(row), ',');
        printf("%" PRIu64 ",", row->count);
        struct times times = times_of(row);
        for (size_t i = 0; i < COUNT_OF(time_names); i++)
            printf("%" PRIu64 ",", times.ns[i]);
        printf("%" PRIu64 ",%" PRIu64 ",", row->suspended_ns, row->unfinished);
        print_csv_cell(bytes_of_text(row->site->function), ',');
        print_csv_cell(bytes_of_text(row->site->file), ',');
        printf("%u,", row->site->line);
        print_csv_cell(stats_group(row), '\n');
    }
}

int stats_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            CLI_WINDOW_OPTIONS,
                                            GROUPING_OPTIONS,
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"table", "json", "csv", NULL};
    static void (*const printers[])(const stats_rows *) = {print_table, print_json, print_csv};
    struct trace_window window = TRACE_WHOLE;
    struct grouping grouping = {0};
    size_t format = 0;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'f')
            format = cli_choice("--format", optarg, formats);
        else if (!grouping_option(&grouping, option, optarg))
            cli_window_option(&window, option, optarg);
    }
    struct trace *trace = cli_open(argc, argv, grouping.by == GROUP_SIZE ? 0 : TRACE_NO_FIELDS);
    cli_warn_of_losses(trace);
    stats_rows rows = stats_compute_grouped(trace, cli_window_in(trace, window), &grouping, NULL);
    printers[format](&rows);
    stats_free(&rows);
    grouping_free(&grouping);
    return cli_finish(trace, STATUS_OK);
}
