#include "tool/analysis/diff.h"

#include <math.h>

#include "tool/analysis/stats.h"
#include "tool/json.h"
#include "trace/format/dictionary.h"

/* The steady metric. Noise and compilation only ever add time, so a low percentile sees through
 * them, given a few calls. */
enum {
    STEADY_PERCENTILE = 10,
    STEADY_CALLS_MIN = 5,
    STEADY_DELTA_NS = 1000,
    STEADY_SPREAD = 10, /* slow calls this many times longer than fast ones are of another kind */
    STEADY_SHARE = 400  /* a change must add up to 1/this of the greatest zone's steady time */
};

const char *const diff_metric_names[] = {"steady", "min",   "p50",  "mean",  "p90", "p99",
                                         "max",    "total", "self", "count", NULL};

/* One zone, over all the runs. */
struct entry {
    const struct stats_row *example; /* from the last run that has it */
    struct stats_row **by_run;       /* NULL where it has no finished zone */
};

struct diff {
    const struct diff_options *options;
    size_t old_count, count;
    stats_rows *runs;
    ARRAY(struct entry) entries;
    double greatest_ns;  /* the most steady time in any one old zone that may be judged */
    bool has_many_calls; /* one that may be judged has enough calls on both sides */
};

/* ---- Matching ------------------------------------------------------------------------------- */

static void put_name(struct buffer *key, const struct stats_row *row)
{
    key->size = 0;
    buffer_append_varint(key, (uint64_t)row->name_size << 1 | row->gpu);
    buffer_append_varint(key, row->group_size);
    buffer_append(key, row->name, (size_t)row->name_size + row->group_size);
}

/* Folders differ from one checkout to the next. */
static const char *file_name(const struct trace_site *site)
{
    const char *slash = strrchr(site->file, '/');
    return slash ? slash + 1 : site->file;
}

static bool is_selected(const struct diff *diff, const struct stats_row *row)
{
    if (!row->count || !diff->options->only)
        return row->count;
    char *name = text_copy(stats_name(row));
    bool matches = !regexec(diff->options->only, name, 0, NULL, 0);
    free(name);
    return matches;
}

/* The names that one run uses in more than one function. */
static struct dictionary find_shared_names(const struct diff *diff, struct buffer *key)
{
    struct dictionary shared = {0};
    for (size_t run = 0; run < diff->count; run++) {
        struct dictionary names = {0};
        ARRAY(const struct trace_site *) sites = {0};
        for (size_t i = 0; i < diff->runs[run].count; i++) {
            const struct trace_site *site = diff->runs[run].items[i]->site;
            put_name(key, diff->runs[run].items[i]);
            uint32_t number = dictionary_add(&names, buffer_bytes(key));
            must(number);
            if (number - 1 >= sites.count)
                *ARRAY_ADD(sites) = site;
            const struct trace_site *first = sites.items[number - 1];
            if (strcmp(first->function, site->function) != 0 ||
                strcmp(file_name(first), file_name(site)) != 0)
                must(dictionary_add(&shared, buffer_bytes(key)));
        }
        dictionary_free(&names);
        free(sites.items);
    }
    return shared;
}

/* Zones match by kind and name, and by file and function only where the name is not enough. */
static void match(struct diff *diff)
{
    struct buffer key = {0};
    struct dictionary shared = find_shared_names(diff, &key), keys = {0};
    for (size_t run = 0; run < diff->count; run++)
        for (size_t i = 0; i < diff->runs[run].count; i++) {
            struct stats_row *row = diff->runs[run].items[i];
            if (!is_selected(diff, row))
                continue;
            put_name(&key, row);
            if (dictionary_find(&shared, buffer_bytes(&key))) {
                buffer_append(&key, file_name(row->site), strlen(file_name(row->site)) + 1);
                buffer_append(&key, row->site->function, strlen(row->site->function));
            }
            uint32_t number = dictionary_add(&keys, buffer_bytes(&key));
            must(number);
            if (number - 1 >= diff->entries.count)
                *ARRAY_ADD(diff->entries) =
                    (struct entry){.by_run = allocate(diff->count, sizeof(struct stats_row *))};
            struct entry *entry = &diff->entries.items[number - 1];
            if (entry->by_run[run])
                stats_add_row(entry->by_run[run], row);
            else
                entry->example = entry->by_run[run] = row;
        }
    dictionary_free(&shared);
    dictionary_free(&keys);
    buffer_free(&key);
}

/* ---- Measuring ------------------------------------------------------------------------------ */

static uint64_t value_of(struct stats_row *row, enum diff_metric metric)
{
    static const unsigned percents[] = {[METRIC_STEADY] = STEADY_PERCENTILE,
                                        [METRIC_P50] = 50,
                                        [METRIC_P90] = 90,
                                        [METRIC_P99] = 99};
    switch (metric) {
    case METRIC_MIN:
        return row->min_ns;
    case METRIC_MEAN:
        return stats_mean_ns(row);
    case METRIC_MAX:
        return row->max_ns;
    case METRIC_TOTAL:
        return row->total_ns;
    case METRIC_SELF:
        return row->self_ns;
    case METRIC_COUNT:
        return row->count;
    default:
        return stats_percentile_ns(row, percents[metric]);
    }
}

/* One zone in the old runs, or in the new ones. */
struct side {
    struct stats_row **rows;
    size_t runs;
    uint64_t calls;
};

static struct side side_of(const struct diff *diff, const struct entry *entry, bool is_new)
{
    struct side side = {entry->by_run + (is_new ? diff->old_count : 0),
                        is_new ? diff->count - diff->old_count : diff->old_count, 0};
    for (size_t i = 0; i < side.runs; i++)
        side.calls += side.rows[i] ? side.rows[i]->count : 0;
    return side;
}

/* The run with the least steady time. The side must have calls. */
static struct stats_row *best_run(struct side side)
{
    size_t best = 0;
    for (size_t i = 1; i < side.runs; i++)
        if (side.rows[i] && (!side.rows[best] || value_of(side.rows[i], METRIC_STEADY) <
                                                     value_of(side.rows[best], METRIC_STEADY)))
            best = i;
    return side.rows[best];
}

/* The best run's for the steady metric, and the median run's for the others. */
static uint64_t side_value(struct side side, enum diff_metric metric)
{
    if (metric == METRIC_STEADY)
        return value_of(best_run(side), metric);
    struct histogram values = {0};
    uint64_t count = 0;
    for (size_t i = 0; i < side.runs; i++)
        if (side.rows[i]) {
            histogram_add(&values, value_of(side.rows[i], metric));
            count++;
        }
    uint64_t median = histogram_at_rank(&values, (count + 1) / 2);
    histogram_free(&values);
    return median;
}

/* An end of the steady time's confidence interval: the rank of a percentile is binomial. */
static uint64_t steady_bound(struct side side, int deviations)
{
    struct stats_row *row = best_run(side);
    double share = STEADY_PERCENTILE / 100.0, calls = (double)row->count;
    double rank = round(calls * share + deviations * sqrt(calls * share * (1 - share)));
    return histogram_at_rank(&row->durations, (uint64_t)fmin(fmax(rank, 1), calls));
}

/* The ninetieth percentile, but never the one call that may have compiled. */
static uint64_t slow_call_ns(struct side side)
{
    struct stats_row *row = best_run(side);
    return histogram_at_rank(&row->durations, row->count * 9 / 10);
}

/* ---- Judging -------------------------------------------------------------------------------- */

/* The time in these is the driver's, or that of whatever they wait for. */
static bool is_left_out(const struct diff *diff, const struct stats_row *row)
{
    struct bytes name = stats_name(row);
    return diff->options->metric == METRIC_STEADY && !diff->options->only &&
           (name_is_mpi_call(name) ||
            (row->gpu ? name_is_nccl_kernel(name) : name_is_gpu_call(name)));
}

static bool has_many_calls(struct side old, struct side new)
{
    return MIN(old.calls, new.calls) >= STEADY_CALLS_MIN;
}

static void survey(struct diff *diff)
{
    for (size_t i = 0; i < diff->entries.count; i++) {
        const struct entry *entry = &diff->entries.items[i];
        struct side old = side_of(diff, entry, false), new = side_of(diff, entry, true);
        if (is_left_out(diff, entry->example) || !has_many_calls(old, new))
            continue;
        diff->has_many_calls = true;
        diff->greatest_ns = fmax(diff->greatest_ns, (double)side_value(old, METRIC_STEADY) *
                                                        (double)best_run(old)->count);
    }
}

static double change_percent(uint64_t before, uint64_t after)
{
    return 100 * ((double)after - (double)before) / (double)MAX(before, 1);
}

/* A zone that sometimes waits and sometimes does not has two speeds, and its tenth percentile may
 * jump from one to the other. Its slow calls must agree. */
static bool is_surely_slower(struct side slow, struct side fast, double threshold_percent)
{
    bool has_two_speeds = slow_call_ns(fast) / STEADY_SPREAD > side_value(fast, METRIC_STEADY);
    return steady_bound(slow, -2) > steady_bound(fast, 2) &&
           (!has_two_speeds ||
            change_percent(slow_call_ns(fast), side_value(slow, METRIC_P50)) > threshold_percent ||
            (change_percent(slow_call_ns(fast), slow_call_ns(slow)) > threshold_percent &&
             side_value(slow, METRIC_STEADY) / STEADY_SPREAD < side_value(fast, METRIC_STEADY)));
}

static const char *judge(const struct diff *diff, const struct entry *entry, struct side old,
                         struct side new)
{
    const struct diff_options *options = diff->options;
    bool steady = options->metric == METRIC_STEADY;
    if (is_left_out(diff, entry->example))
        return "not judged";
    /* A program whose every zone runs once is judged on what there is. */
    if (steady && !options->only && diff->has_many_calls && !has_many_calls(old, new))
        return "few calls";
    uint64_t before = side_value(old, options->metric), after = side_value(new, options->metric);
    bool slower = after > before;
    double delta = fabs((double)after - (double)before), least = (double)options->min_delta_ns;
    if (options->min_delta_ns < 0 && steady)
        least =
            fmax(STEADY_DELTA_NS, diff->greatest_ns / STEADY_SHARE / (double)best_run(new)->count);
    if (fabs(change_percent(before, after)) <= options->threshold_percent || delta < least)
        return "same";
    if (steady &&
        !is_surely_slower(slower ? new : old, slower ? old : new, options->threshold_percent))
        return "same";
    return slower ? "slower" : "faster";
}

static json_t *side_json(struct side side, enum diff_metric metric)
{
    if (!side.calls)
        return json_null();
    json_t *object = json_object();
    set_number(object, "count", side_value(side, METRIC_COUNT));
    set_number(object, "total_ns", side_value(side, METRIC_TOTAL));
    set_number(object, "p50_ns", side_value(side, METRIC_P50));
    set_number(object, "p99_ns", side_value(side, METRIC_P99));
    set_number(object, "value", side_value(side, metric));
    return object;
}

struct result {
    json_t *row;
    bool slower;
    uint64_t weight_ns;
    size_t number;
};

static struct result compare_entry(const struct diff *diff, size_t number)
{
    const struct entry *entry = &diff->entries.items[number];
    const struct stats_row *example = entry->example;
    enum diff_metric metric = diff->options->metric;
    struct side old = side_of(diff, entry, false), new = side_of(diff, entry, true);
    const char *verdict = !old.calls   ? "new"
                          : !new.calls ? "vanished"
                                       : judge(diff, entry, old, new);
    json_t *change =
        old.calls && new.calls
            ? json_real(change_percent(side_value(old, metric), side_value(new, metric)))
            : json_null();
    json_t *row = json_pack("{ss so so ss so so so}", "kind", example->gpu ? "gpu" : "cpu", "name",
                            text_json(stats_name(example)), "group",
                            text_json(stats_group(example)), "verdict", verdict, "change_percent",
                            change, "old", side_json(old, metric), "new", side_json(new, metric));
    set_site(row, example->site);
    uint64_t before = old.calls ? side_value(old, METRIC_TOTAL) : 0;
    uint64_t after = new.calls ? side_value(new, METRIC_TOTAL) : 0;
    return (struct result){row, !strcmp(verdict, "slower"), MAX(before, after) - MIN(before, after),
                           number};
}

static int compare_results(const void *left, const void *right)
{
    const struct result *a = left, *b = right;
    int order = COMPARE(b->slower, a->slower);
    order = order ? order : COMPARE(b->weight_ns, a->weight_ns);
    return order ? order : COMPARE(a->number, b->number);
}

json_t *diff_compute(const struct diff_run *runs, size_t old_count, size_t count,
                     const struct diff_options *options)
{
    struct diff diff = {.options = options,
                        .old_count = old_count,
                        .count = count,
                        .runs = allocate(count, sizeof *diff.runs)};
    for (size_t i = 0; i < count; i++)
        diff.runs[i] = stats_compute_grouped(runs[i].trace, TRACE_WHOLE, &options->grouping, NULL);
    match(&diff);
    survey(&diff);
    ARRAY(struct result) results = {0};
    for (size_t i = 0; i < diff.entries.count; i++) {
        *ARRAY_ADD(results) = compare_entry(&diff, i);
        free(diff.entries.items[i].by_run);
    }
    ARRAY_SORT(results, compare_results);

    json_t *doubts = diff_doubts(runs, count);
    json_t *out = json_pack("{ss sf si so}", "metric", diff_metric_names[options->metric],
                            "threshold_percent", options->threshold_percent, "regressions", 0,
                            "doubts", doubts);
    json_t *zones = add_array(out, "zones");
    size_t regressions = 0, judged = 0;
    for (size_t i = 0; i < results.count; i++) {
        const char *verdict = get_text(results.items[i].row, "verdict");
        regressions += results.items[i].slower;
        judged += results.items[i].slower || !strcmp(verdict, "faster") || !strcmp(verdict, "same");
        json_array_append_new(zones, results.items[i].row);
    }
    set_number(out, "regressions", regressions);
    set_number(out, "judged", judged);

    for (size_t i = 0; i < count; i++)
        stats_free(&diff.runs[i]);
    FREE_ALL(diff.runs, diff.entries.items, results.items);
    return out;
}
