/* tandem diff */
#include "tool/analysis/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tool/cli/grouping_options.h"
#include "tool/cli/table.h"
#include "tool/json.h"

static const char help[] =
    "Usage: tandem diff OLD NEW [OPTIONS]\n"
    "       tandem diff OLD... --vs NEW... [OPTIONS]\n\n"
    "Compares runs zone by zone; each file is one run. Exits with 3 on a regression above\n"
    "--fail-above, and with 1 if the comparison cannot be trusted.\n\n"
    "  --fail-above PERCENT    fail if a zone got slower by more than this\n"
    "  --metric METRIC         what is compared. The default, steady, is the time of a call with\n"
    "                          noise and first-launch compilation left out. The others are min,\n"
    "                          p50, mean, p90, p99, max, total, self and count\n"
    "  --only REGEX            only the zones whose names match\n"
    "  --min-delta TIME        ignore a change in the metric of less than this, such as 50us\n"
    "  --force                 compare runs that lost events, or ran on different devices\n"
    "  --format FORMAT         table, json or csv\n" GROUPING_HELP
    "\nExample: tandem diff main.tandem branch.tandem --fail-above 10\n";

enum {
    STATUS_REGRESSION = 3,
    DEFAULT_THRESHOLD_PERCENT = 10
};

static const char *const sides[] = {"old", "new"};
static const char *const fields[] = {"count", "total_ns", "p50_ns", "p99_ns", "value"};

static struct short_text text_field(const json_t *result, const json_t *side, const char *field)
{
    int64_t value = get_number(side, field);
    if (!json_is_object(side))
        return (struct short_text){"-"};
    return strcmp(strcmp(field, "value") ? field : get_text(result, "metric"), "count")
               ? text_duration(value)
               : text_count((uint64_t)value);
}

static char *name_of(const json_t *row)
{
    return text_grouped(bytes_of_text(get_text(row, "name")),
                        bytes_of_text(get_text(row, "group")));
}

static void print_table(const json_t *result)
{
    const json_t *rows = json_object_get(result, "zones");
    struct table table = {.alignments = "llrrrrrrl"};
    table_add_headings(&table, "kind name count total median p99");
    table_add(&table, get_text(result, "metric"));
    table_add_headings(&table, "change verdict");
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r),
                     *change = json_object_get(row, "change_percent");
        table_add(&table, get_text(row, "kind"));
        table_take(&table, name_of(row));
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            struct short_text old = text_field(result, json_object_get(row, "old"), fields[i]);
            struct short_text new = text_field(result, json_object_get(row, "new"), fields[i]);
            table_take(&table, strcmp(old.text, new.text)
                                   ? text_format("%s → %s", old.text, new.text)
                                   : text_format("%s", old.text));
        }
        table_take(&table, json_is_real(change) ? text_format("%+.1f%%", json_real_value(change))
                                                : text_format("-"));
        table_add(&table, get_text(row, "verdict"));
    }
    table_print(&table);
}

static void print_json(const json_t *result)
{
    json_dumpf(result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
}

static void print_csv(const json_t *result)
{
    static const char *const texts[] = {"kind", "name", "group", "verdict", "function", "file"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        printf("%s,", texts[i]);
    for (size_t i = 0; i < 2 * COUNT_OF(fields); i++)
        printf("%s_%s,", sides[i % 2], fields[i / 2]);
    puts("change_percent");
    const json_t *rows = json_object_get(result, "zones");
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r),
                     *change = json_object_get(row, "change_percent");
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            print_csv_cell(bytes_of_text(get_text(row, texts[i])), ',');
        for (size_t i = 0; i < 2 * COUNT_OF(fields); i++) {
            const json_t *side = json_object_get(row, sides[i % 2]);
            if (json_is_object(side))
                printf("%" PRId64, get_number(side, fields[i / 2]));
            putchar(',');
        }
        if (json_is_real(change))
            printf("%.2f", json_real_value(change));
        putchar('\n');
    }
}

static int gate(const json_t *result)
{
    const json_t *rows = json_object_get(result, "zones");
    double threshold = json_real_value(json_object_get(result, "threshold_percent"));
    if (!get_number(result, "judged")) {
        cli_say("cannot trust the comparison: the runs have no zone in common that can be judged");
        return STATUS_FAILED;
    }
    size_t unjudged = 0;
    for (size_t r = 0; r < json_array_size(rows); r++) {
        const json_t *row = json_array_get(rows, r);
        double change = json_real_value(json_object_get(row, "change_percent"));
        unjudged += change > threshold && !strcmp(get_text(row, "verdict"), "few calls");
        if (strcmp(get_text(row, "verdict"), "slower") != 0)
            continue;
        char *name = name_of(row);
        cli_say("regression: the %s zone \"%s\" went from %s to %s (%s, %+.1f%%)",
                get_text(row, "kind"), name,
                text_field(result, json_object_get(row, "old"), "value").text,
                text_field(result, json_object_get(row, "new"), "value").text,
                get_text(result, "metric"), change);
        free(name);
    }
    if (unjudged)
        cli_say("slower, but with too few calls to judge: %zu of the zones. Give several runs a "
                "side, or name them with --only",
                unjudged);
    return get_number(result, "regressions") ? STATUS_REGRESSION : STATUS_OK;
}

struct request {
    struct diff_options options;
    regex_t only;
    ARRAY(struct diff_run) runs;
    size_t old_count, format;
    bool gated, forced, has_sides;
};

static void take_option(struct request *request, int option, const char *value)
{
    static const char *const formats[] = {"table", "json", "csv", NULL};
    struct diff_options *options = &request->options;
    char *end;
    switch (option) {
    case 1:
        *ARRAY_ADD(request->runs) = (struct diff_run){.path = value};
        break;
    case 'v':
        if (request->has_sides)
            cli_usage_error("--vs is given twice");
        request->has_sides = true;
        request->old_count = request->runs.count;
        break;
    case 'a':
        request->gated = true;
        options->threshold_percent = strtod(value, &end);
        if (end == value || end[*end == '%'] || !isfinite(options->threshold_percent) ||
            options->threshold_percent < 0)
            cli_usage_error("--fail-above takes a percentage, such as 10, not \"%s\"", value);
        break;
    case 'm':
        options->metric = (enum diff_metric)cli_choice(
            "--metric", strcmp(value, "median") ? value : "p50", diff_metric_names);
        break;
    case 'o':
        if (options->only)
            cli_usage_error("--only is given twice; join the expressions with |");
        if (regcomp(&request->only, value, REG_EXTENDED | REG_NOSUB))
            cli_usage_error("--only takes a regular expression, not \"%s\"", value);
        options->only = &request->only;
        break;
    case 'd':
        options->min_delta_ns = 0;
        if (strcmp(value, "0") != 0 && !text_parse_duration(value, &options->min_delta_ns))
            cli_usage_error("--min-delta takes a time with a unit, such as 50us, not \"%s\"",
                            value);
        break;
    case 'F':
        request->forced = true;
        break;
    case 'f':
        request->format = cli_choice("--format", value, formats);
        break;
    default:
        grouping_option(&options->grouping, option, value);
    }
}

static void read_request(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {{"vs", no_argument, NULL, 'v'},
                                            {"fail-above", required_argument, NULL, 'a'},
                                            {"metric", required_argument, NULL, 'm'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"min-delta", required_argument, NULL, 'd'},
                                            {"force", no_argument, NULL, 'F'},
                                            {"format", required_argument, NULL, 'f'},
                                            GROUPING_OPTIONS,
                                            CLI_OPTIONS_END};
    for (int option; (option = cli_next_option(argc, argv, "-", options, help)) != -1;)
        take_option(request, option, optarg);
    for (; optind < argc; optind++)
        take_option(request, 1, argv[optind]);
    if (!request->has_sides && request->runs.count == 2)
        request->old_count = 1;
    if (!request->old_count || request->old_count == request->runs.count)
        cli_usage_error("diff needs OLD NEW, or OLD... --vs NEW...");
    if (request->options.metric == METRIC_COUNT && request->options.min_delta_ns > 0)
        cli_usage_error("--min-delta is a time, and --metric count is not");
}

int diff_main(int argc, char **argv)
{
    static void (*const printers[])(const json_t *) = {print_table, print_json, print_csv};
    struct request request = {
        .options = {.threshold_percent = DEFAULT_THRESHOLD_PERCENT, .min_delta_ns = -1}};
    read_request(&request, argc, argv);
    struct diff_run *runs = request.runs.items;
    for (size_t i = 0; i < request.runs.count; i++)
        runs[i].trace = cli_open_files(&runs[i].path, 1, 0);
    json_t *result = diff_compute(runs, request.old_count, request.runs.count, &request.options);
    printers[request.format](result);
    fflush(stdout);

    const json_t *doubts = json_object_get(result, "doubts");
    for (size_t i = 0; i < json_array_size(doubts); i++)
        cli_say("%s%s", request.forced ? "" : "cannot trust the comparison: ",
                json_string_value(json_array_get(doubts, i)));
    int status = json_array_size(doubts) && !request.forced ? STATUS_FAILED
                 : request.gated                            ? gate(result)
                                                            : STATUS_OK;
    for (size_t i = 0; i < request.runs.count; i++)
        status = cli_finish(runs[i].trace, status);
    json_decref(result);
    grouping_free(&request.options.grouping);
    if (request.options.only)
        regfree(&request.only);
    free(runs);
    return status;
}
