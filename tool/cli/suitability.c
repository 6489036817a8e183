/* tandem suitability */
#include <inttypes.h>
#include <stdio.h>

#include "tool/analysis/suitability.h"
#include "tool/cli/cli.h"
#include "tool/cli/table.h"
#include "trace/format/host.h"

static const char help[] =
    "Usage: tandem suitability FILE [--cores N] [--format table|json|csv]\n\n"
    "Replays a serial run's Advisor sites, tasks and locks on N cores. Prints the speed-up of "
    "each\n"
    "site and of the program, for N and a range of other counts, and what limits it. Memory\n"
    "accesses are not checked: the tasks are taken to be independent.\n\n"
    "  --cores N               by default, as many as this machine has, and at least 2\n"
    "  --site-overhead TIME    what a parallel runtime adds to each site (2us),\n"
    "  --task-overhead TIME    to each task (100ns),\n"
    "  --lock-overhead TIME    and to each hold of a lock (50ns)\n"
    "  --format FORMAT         json and csv give times in nanoseconds\n\n"
    "Example: tandem suitability run.tandem --cores 16\n";

static const char *const limit_names[] = {[LIMIT_SERIAL] = "serial part",
                                          [LIMIT_IMBALANCE] = "imbalance",
                                          [LIMIT_LOCKS] = "lock contention",
                                          [LIMIT_SMALL_TASKS] = "tasks too small",
                                          [LIMIT_NONE] = "none"};

static const char *limit_of(const struct prediction *prediction,
                            const struct suitability_options *options)
{
    return limit_names[prediction_limit(prediction, options->chosen)];
}

/* A sum over threads may be more than an integer holds. */
static json_int_t whole_ns(double ns)
{
    return (json_int_t)MAX(MIN(ns, 0x1p62), -0x1p62);
}

static void add_owned(struct table *table, char *text)
{
    table_add(table, text);
    free(text);
}

static void add_row(struct table *table, const struct site_prediction *site,
                    const struct suitability_options *options)
{
    table_add(table, site->name);
    table_add(table, text_duration(whole_ns(site->prediction.serial_ns)).text);
    table_add(table, site->instances ? text_count(site->instances).text : "");
    table_add(table, site->instances ? text_count(site->tasks).text : "");
    table_add(table,
              site->tasks ? text_duration(whole_ns(site->task_ns / (double)site->tasks)).text : "");
    for (size_t i = 0; i < options->count; i++)
        add_owned(table, text_format("%.2fx", prediction_speedup(&site->prediction, i)));
    table_add(table, limit_of(&site->prediction, options));
}

static void print_table(const struct suitability *result, const struct suitability_options *options)
{
    char *alignments = text_format("l%.*sl", 4 + (int)options->count, "rrrrrrrrrrrrrrrrrrrr");
    struct table table = {.alignments = alignments};
    unsigned cores = options->cores[options->chosen];
    table_add_headings(&table, "site time instances tasks");
    table_add(&table, "mean task");
    for (size_t i = 0; i < options->count; i++)
        add_owned(&table,
                  text_format("%u core%s", options->cores[i], options->cores[i] > 1 ? "s" : ""));
    add_owned(&table, text_format("limit on %u", cores));
    add_row(&table, &(struct site_prediction){.name = "(program)", .prediction = result->program},
            options);
    for (size_t i = 0; i < result->sites.count; i++)
        add_row(&table, &result->sites.items[i], options);
    table_print(&table);
    free(alignments);

    printf("\nOn %u core%s the program would run %.2f times as fast.\n", cores,
           cores > 1 ? "s" : "", prediction_speedup(&result->program, options->chosen));
    if (result->paused_ns > 0)
        printf("%s of paused time is left out.\n", text_duration(whole_ns(result->paused_ns)).text);
    for (size_t i = 0; i < result->findings.count; i++) {
        const struct finding *finding = &result->findings.items[i];
        char *text = text_printable(bytes_of_text(finding->text));
        printf("%s  %s", i ? "" : "\nProblems\n", text);
        if (finding->count > 1)
            printf(" (%s times)", text_count(finding->count).text);
        putchar('\n');
        free(text);
    }
}

static json_t *prediction_json(const struct prediction *prediction,
                               const struct suitability_options *options)
{
    static const char *const keys[] = {[LIMIT_SERIAL] = "serial_ns",
                                       [LIMIT_IMBALANCE] = "imbalance_ns",
                                       [LIMIT_LOCKS] = "locks_ns",
                                       [LIMIT_SMALL_TASKS] = "overhead_ns"};
    json_t *lost = json_object(), *scaling = json_array();
    for (size_t i = 0; i < LIMITS; i++)
        json_object_set_new(lost, keys[i], json_integer(whole_ns(prediction->lost_ns[i])));
    for (size_t i = 0; i < options->count; i++)
        json_array_append_new(scaling, json_pack("{si sf}", "cores", (int)options->cores[i],
                                                 "speedup", prediction_speedup(prediction, i)));
    return json_pack(
        "{sf ss sI sI so so}", "speedup", prediction_speedup(prediction, options->chosen), "limit",
        limit_of(prediction, options), "serial_ns", whole_ns(prediction->serial_ns), "parallel_ns",
        whole_ns(prediction->parallel_ns[options->chosen]), "lost", lost, "scaling", scaling);
}

static void print_json(const struct suitability *result, const struct suitability_options *options)
{
    json_t *sites = json_array(), *problems = json_array();
    for (size_t i = 0; i < result->sites.count; i++) {
        const struct site_prediction *site = &result->sites.items[i];
        json_t *object = json_pack("{so}", "name", text_json(bytes_of_text(site->name)));
        json_object_update_new(object, prediction_json(&site->prediction, options));
        json_object_update_new(object,
                               json_pack("{sI sI}", "instances", (json_int_t)site->instances,
                                         "tasks", (json_int_t)site->tasks));
        json_array_append_new(sites, object);
    }
    for (size_t i = 0; i < result->findings.count; i++) {
        const struct finding *finding = &result->findings.items[i];
        json_array_append_new(problems, json_pack("{ss so sI}", "kind", finding->kind, "text",
                                                  text_json(bytes_of_text(finding->text)), "count",
                                                  (json_int_t)finding->count));
    }
    json_t *root = prediction_json(&result->program, options);
    json_object_update_new(
        root, json_pack("{si sI so so}", "cores", (int)options->cores[options->chosen], "paused_ns",
                        whole_ns(result->paused_ns), "sites", sites, "problems", problems));
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(root);
}

static void print_csv_rows(const char *kind, const char *name, const struct prediction *prediction,
                           const struct suitability_options *options)
{
    struct buffer cell = {0};
    text_append_csv(&cell, bytes_of_text(name));
    for (size_t i = 0; i < options->count; i++)
        printf("%s,%.*s,%u,%.4f,%.0f,%.0f,%s\n", kind, (int)cell.size,
               cell.size ? (const char *)cell.data : "", options->cores[i],
               prediction_speedup(prediction, i), prediction->serial_ns, prediction->parallel_ns[i],
               i == options->chosen ? limit_of(prediction, options) : "");
    buffer_free(&cell);
}

static void print_csv(const struct suitability *result, const struct suitability_options *options)
{
    puts("kind,name,cores,speedup,serial_ns,parallel_ns,limit");
    print_csv_rows("program", "", &result->program, options);
    for (size_t i = 0; i < result->sites.count; i++)
        print_csv_rows("site", result->sites.items[i].name, &result->sites.items[i].prediction,
                       options);
    for (size_t i = 0; i < result->findings.count; i++)
        cli_say("%s", result->findings.items[i].text);
}

/* The powers of two from 2 to 64, with `cores` among them. */
static void choose_counts(struct suitability_options *options, unsigned cores)
{
    for (unsigned count = 2; count <= 64 && count < cores; count *= 2)
        options->cores[options->count++] = count;
    options->chosen = options->count;
    options->cores[options->count++] = cores;
    for (unsigned count = 2; count <= 64; count *= 2)
        if (count > cores)
            options->cores[options->count++] = count;
}

static unsigned parse_cores(const char *text)
{
    char *end;
    unsigned long cores = strtoul(text, &end, 10);
    if (*end || !cores || cores > SUITABILITY_CORES_MAX)
        cli_usage_error("--cores takes a number from 1 to %d, not \"%s\"", SUITABILITY_CORES_MAX,
                        text);
    return (unsigned)cores;
}

static int64_t parse_overhead(const char *text)
{
    int64_t ns = 0;
    if (strcmp(text, "0") != 0 && (!text_parse_duration(text, &ns) || ns < 0 || ns > 1000000000))
        cli_usage_error("an overhead is a time of at most 1s, such as 500ns, not \"%s\"", text);
    return ns;
}

int suitability_main(int argc, char **argv)
{
    static const struct option known[] = {{"cores", required_argument, NULL, 'c'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"site-overhead", required_argument, NULL, 's'},
                                          {"task-overhead", required_argument, NULL, 't'},
                                          {"lock-overhead", required_argument, NULL, 'l'},
                                          CLI_OPTIONS_END};
    static const char *const formats[] = {"table", "json", "csv", NULL};
    static void (*const printers[])(const struct suitability *,
                                    const struct suitability_options *) = {print_table, print_json,
                                                                           print_csv};
    struct suitability_options options = {.overheads = {2000, 100, 50}};
    unsigned cores = MIN(MAX(host_cpu_count(), 2), SUITABILITY_CORES_MAX);
    size_t format = 0;
    for (int option; (option = cli_next_option(argc, argv, "", known, help)) != -1;) {
        if (option == 'c')
            cores = parse_cores(optarg);
        else if (option == 'f')
            format = cli_choice("--format", optarg, formats);
        else
            *(option == 's'   ? &options.overheads.site_ns
              : option == 't' ? &options.overheads.task_ns
                              : &options.overheads.lock_ns) = parse_overhead(optarg);
    }
    choose_counts(&options, cores);
    struct trace *trace = cli_open(argc, argv, TRACE_NO_FIELDS);
    cli_warn_of_losses(trace);
    struct suitability result = suitability_compute(trace, &options);
    bool found = result.sites.count || result.findings.count;
    if (found)
        printers[format](&result, &options);
    else
        cli_say("the trace has no Advisor sites: mark them with ANNOTATE_SITE_BEGIN, or "
                "annotate_site_begin in Fortran, and record the program again");
    suitability_free(&result);
    return cli_finish(trace, found ? STATUS_OK : STATUS_FAILED);
}
