/* The CPU zones that starved a GPU, launched its work or waited for it. */
#include "tool/analysis/report_parts.h"

enum {
    ROWS_MAX = 1000,
    PATHS_SHOWN = 5,
    STALLS_KEPT = 4096,
    /* What others were doing is looked up for the first rows' longest stretches. */
    EXPLAINED_ROWS = 5,
    EXPLAINED_STRETCHES = 64,
    SAMPLED_FROM_ZONES = 1 << 18, /* a thread with more is looked at only at some instants */
    INSTANTS = 256,
    OTHERS_SHOWN = 8,
    OTHERS_MIN_PERCENT = 5
};

/* ---- Answers -------------------------------------------------------------------------------- */

static void add_to_path(struct report *report, enum measure measure, uint32_t path,
                        struct tally tally)
{
    while (report->by_path[measure].count <= path)
        *ARRAY_ADD(report->by_path[measure]) = (struct tally){0};
    tally_add(&report->by_path[measure].items[path], tally);
}

static int compare_stalls(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    int order = COMPARE(stretch_ns(b->stretch), stretch_ns(a->stretch));
    return order ? order : COMPARE(a->stretch.start_ns, b->stretch.start_ns);
}

static void take_idle(struct report *report, struct activity *device, const struct probe_part *part)
{
    const struct label *label = paths_last(report->paths, part->path);
    int64_t ns = part->ns;
    if (label->present) {
        add_ns(&device->unsubmitted_ns, -ns);
        add_ns(&device->pacing_ns, ns);
        return;
    }
    add_to_path(report, MEASURE_IDLE, part->path, (struct tally){part->count, ns, part->example});
    if (stretch_ns(part->example) <= MAX(report->least_stall_ns, PART_SHORT_NS))
        return;
    *ARRAY_ADD(report->stalls) = (struct stall){part->example, part->path};
    if (report->stalls.count == 2 * (size_t)STALLS_KEPT) {
        ARRAY_SORT(report->stalls, compare_stalls);
        report->stalls.count = STALLS_KEPT;
        report->least_stall_ns = stretch_ns(report->stalls.items[STALLS_KEPT].stretch);
    }
}

void report_take_answer(void *context, const struct probe *probe, const struct probe_part *part)
{
    struct report *report = context;
    uint32_t path = part->path, owner = report->paths->all.items[path].owner;
    struct stretch stretch = part->example;
    switch (probe->kind) {
    case PROBE_IDLE:
        take_idle(report, &report->devices.items[probe->tag].activity, part);
        break;
    case PROBE_BLOCKED:
        add_to_path(
            report, MEASURE_BLOCKED, owner == PATH_NONE ? path : owner,
            (struct tally){probe->tag && stretch.end_ns == probe->to_ns, part->ns, stretch});
        break;
    case PROBE_LAUNCH:
    case PROBE_BATCH:
        stretch.end_ns = stretch.start_ns + probe->ns;
        for (uint32_t left = probe->tag; left; left &= left - 1) {
            enum measure measure = (enum measure)__builtin_ctz(left);
            int64_t ns = measure == MEASURE_TINY ? probe->other_ns : probe->ns;
            add_to_path(report, measure, owner,
                        (struct tally){probe->kind == PROBE_LAUNCH, ns, stretch});
        }
        break;
    default:
        if (paths_last(report->paths, path)->mpi_call)
            add_ns(&report->communication[stretch.track->process->index].both_ns, part->ns);
    }
}

/* ---- Rows: the paths that end in one zone --------------------------------------------------- */

struct row {
    struct tally tally;
    int64_t inside_ns;   /* with the zones inside it */
    size_t last_counted; /* plus one: the path that was last added to inside_ns */
    uint64_t inside_count;
    size_t path_count;
    struct {
        uint32_t path;
        int64_t ns;
    } paths[PATHS_SHOWN]; /* greatest first */
};

struct rows {
    const struct paths *paths;
    struct dictionary keys;
    ARRAY(struct row) list;
};

static const struct label *parent_label(const struct paths *paths, uint32_t path)
{
    return paths_last(paths, paths->all.items[path].parent);
}

static bool is_same_row(const struct paths *paths, uint32_t a, uint32_t b)
{
    return paths_last(paths, a) == paths_last(paths, b) &&
           (paths->grouping->by != GROUP_PARENT ||
            parent_label(paths, a) == parent_label(paths, b));
}

static struct row *row_of(struct rows *rows, uint32_t path)
{
    const struct paths *paths = rows->paths;
    const struct label *key[] = {paths_last(paths, path), paths->grouping->by == GROUP_PARENT
                                                              ? parent_label(paths, path)
                                                              : NULL};
    uint32_t number = dictionary_add(&rows->keys, bytes_of(key, sizeof key));
    must(number);
    if (number > rows->list.count)
        *ARRAY_ADD(rows->list) = (struct row){.paths[0].path = path};
    return &rows->list.items[number - 1];
}

static void add_path(struct rows *rows, uint32_t path, struct tally tally, bool to_ancestors)
{
    struct row *row = row_of(rows, path);
    tally_add(&row->tally, tally);
    size_t at = row->path_count;
    row->path_count += at < PATHS_SHOWN;
    for (; at && row->paths[at - 1].ns < tally.ns; at--)
        if (at < PATHS_SHOWN)
            row->paths[at] = row->paths[at - 1];
    if (at < PATHS_SHOWN) {
        row->paths[at].path = path;
        row->paths[at].ns = tally.ns;
    }
    /* A recursive zone gets the time once. */
    uint32_t around = path;
    do {
        row = row_of(rows, around);
        if (row->last_counted != path + (size_t)1) {
            add_ns(&row->inside_ns, tally.ns);
            row->inside_count += tally.count;
        }
        row->last_counted = path + (size_t)1;
        around = rows->paths->all.items[around].parent;
    } while (to_ancestors && around > PATH_ELIDED);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = COMPARE(b->inside_ns, a->inside_ns);
    order = order ? order : COMPARE(b->tally.ns, a->tally.ns);
    return order ? order : COMPARE(a->paths[0].path, b->paths[0].path);
}

static struct rows make_rows(const struct report *report, enum measure measure, size_t most)
{
    struct rows rows = {.paths = report->paths};
    for (uint32_t path = 0; path < report->by_path[measure].count; path++) {
        struct tally tally = report->by_path[measure].items[path];
        if (tally.count || tally.ns)
            add_path(&rows, path, tally, measure == MEASURE_GPU);
    }
    dictionary_free(&rows.keys);
    ARRAY_SORT(rows.list, compare_rows);
    rows.list.count = MIN(rows.list.count, most);
    return rows;
}

static void set_path(json_t *object, const struct paths *paths, uint32_t path)
{
    json_t *names = add_array(object, "path");
    for (; path != PATH_NONE; path = paths->all.items[path].parent)
        json_array_insert_new(names, 0, text_json(paths_last(paths, path)->name));
}

/* The source is the nearest that the user wrote. */
static void set_zone(json_t *object, const struct paths *paths, uint32_t path)
{
    const struct label *label = paths_last(paths, path);
    json_object_set_new(object, "zone", text_json(label->name));
    bool by_parent = paths->grouping->by == GROUP_PARENT && path != PATH_NONE;
    json_object_set_new(object, "group",
                        text_json(by_parent ? parent_label(paths, path)->name : label->group));
    set_path(object, paths, path);
    path = paths->all.items[path].owner;
    while (path != PATH_NONE && !*paths_last(paths, path)->site->file)
        path = paths->all.items[path].parent;
    set_site(object, paths_last(paths, path)->site);
}

static json_t *rows_json(const struct rows *rows, enum measure measure)
{
    const char *key = measure == MEASURE_IDLE      ? "idle_ns"
                      : measure == MEASURE_BLOCKED ? "blocked_ns"
                                                   : "gpu_ns";
    json_t *array = json_array();
    for (size_t i = 0; i < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        json_t *object = add_object(array);
        set_zone(object, rows->paths, row->paths[0].path);
        set_ns(object, key, row->inside_ns);
        set_number(object, "count", row->inside_count);
        if (measure == MEASURE_GPU) {
            set_ns(object, "self_gpu_ns", row->tally.ns);
            continue;
        }
        set_stretch(object, row->tally.longest);
        json_t *paths = add_array(object, "paths");
        for (size_t p = 0; p < row->path_count; p++) {
            json_t *each = add_object(paths);
            set_path(each, rows->paths, row->paths[p].path);
            set_ns(each, key, row->paths[p].ns);
        }
    }
    return array;
}

json_t *report_rows(struct report *report, enum measure measure, size_t most)
{
    struct rows rows = make_rows(report, measure, most);
    json_t *array = rows_json(&rows, measure);
    free(rows.list.items);
    return array;
}

/* ---- What the other threads were doing ------------------------------------------------------ */

struct sighting {
    int64_t ns[EXPLAINED_ROWS];
    uint32_t path;
};

/* Of one thread, by label. */
struct sightings {
    const struct paths *paths;
    ARRAY(struct sighting) by_label;
};

struct samples {
    size_t count;
    int64_t ns;
    struct stretch stretches[EXPLAINED_STRETCHES];
};

static void take_sighting(void *context, const struct probe *probe, const struct probe_part *part)
{
    struct sightings *seen = context;
    uint32_t label = seen->paths->all.items[part->path].label;
    while (seen->by_label.count <= label)
        *ARRAY_ADD(seen->by_label) = (struct sighting){0};
    add_ns(&seen->by_label.items[label].ns[probe->tag], probe->ns ? probe->ns : part->ns);
    seen->by_label.items[label].path = part->path;
}

static bool is_notable(int64_t ns, const struct samples *samples)
{
    return ns > 0 && ns >= samples->ns / 100 * OTHERS_MIN_PERCENT;
}

static bool may_explain(struct stretch stall, const struct trace_track *thread, const char *host)
{
    return stall.track && stall.track != thread &&
           (!host || !strcmp(stall.track->process->host, host));
}

static void ask_about(struct probes *probes, const struct trace_track *thread, struct stretch stall,
                      uint32_t row, int64_t instants)
{
    if (thread->zones < SAMPLED_FROM_ZONES) {
        probes_add(probes, thread, (struct probe){stall.start_ns, stall.end_ns, .tag = row});
        return;
    }
    int64_t step_ns = stretch_ns(stall) / instants;
    for (int64_t i = 0; i < instants; i++) {
        /* Uneven, so that they do not keep step with a loop. */
        int64_t ns = stall.start_ns + i * step_ns + step_ns / 64 * (i * i * 37 % 61);
        probes_add(probes, thread, (struct probe){ns, ns + 1, step_ns, .tag = row});
    }
}

static void explain_by_zones(struct report *report, const struct trace_track *thread,
                             const struct samples samples[EXPLAINED_ROWS], json_t *rows)
{
    struct sightings seen = {.paths = report->paths};
    struct probes *probes = NULL;
    for (uint32_t row = 0; row < EXPLAINED_ROWS; row++)
        for (size_t i = 0; i < samples[row].count; i++) {
            struct stretch stall = samples[row].stretches[i];
            if (!may_explain(stall, thread, thread->process->host) ||
                stall.start_ns > thread->last_ns || stall.end_ns < thread->first_ns)
                continue;
            probes = probes ? probes : probes_create(report->paths, take_sighting, &seen);
            ask_about(probes, thread, stall, row, INSTANTS / (int64_t)samples[row].count);
        }
    if (probes)
        probes_finish(probes);
    for (size_t label = PATH_ELIDED + 1; label < seen.by_label.count; label++)
        for (size_t row = 0; row < EXPLAINED_ROWS; row++) {
            const struct sighting *sighting = &seen.by_label.items[label];
            if (!is_notable(sighting->ns[row], &samples[row]))
                continue;
            json_t *object = json_object();
            set_process(object, thread->process);
            set_text(object, "thread", thread->name);
            set_zone(object, report->paths, sighting->path);
            set_ns(object, "ns", sighting->ns[row]);
            keep_greatest(json_object_get(json_array_get(rows, row), "meanwhile"), object, "ns",
                          OTHERS_SHOWN);
        }
    free(seen.by_label.items);
}

/* Between two samples a thread is taken to have run evenly. */
static double running_until(const struct trace_usage *usage, int64_t ns)
{
    const struct trace_usage_sample *at = usage->samples.items;
    for (size_t left = usage->samples.count; left > 1; left -= left / 2)
        at += at[left / 2].ns <= ns ? left / 2 : 0;
    if (ns <= at->ns || at + 1 == usage->samples.items + usage->samples.count)
        return (double)at->running_ns;
    return (double)at->running_ns + (double)(at[1].running_ns - at->running_ns) *
                                        (double)(ns - at->ns) / (double)(at[1].ns - at->ns);
}

/* For a thread with no zones, such as a data loader's, all that is known is whether it ran. */
static void explain_by_usage(const struct trace_usage *usage, const struct samples *samples,
                             json_t *row)
{
    double ns = 0;
    for (size_t i = 0; i < samples->count; i++) {
        struct stretch stall = samples->stretches[i];
        if (may_explain(stall, usage->track, usage->process ? usage->process->host : NULL))
            ns += running_until(usage, stall.end_ns) - running_until(usage, stall.start_ns);
    }
    /* The samples are coarse, so a little may have run just outside. */
    if (ns < (double)samples->ns / 2 || ns >= (double)INT64_MAX || !samples->ns)
        return;
    json_t *object =
        json_pack("{sI ss s[]}", "pid", (json_int_t)usage->pid, "zone", "(on a processor)", "path");
    set_text(object, "process", usage->process_name);
    set_text(object, "thread", usage->name);
    set_ns(object, "ns", MIN((int64_t)ns, samples->ns));
    keep_greatest(json_object_get(row, "meanwhile"), object, "ns", OTHERS_SHOWN);
}

static void explain(struct report *report, const struct rows *rows, json_t *array)
{
    const struct trace *trace = report->trace;
    struct samples samples[EXPLAINED_ROWS] = {0};
    size_t count = MIN(rows->list.count, EXPLAINED_ROWS);
    ARRAY_SORT(report->stalls, compare_stalls);
    for (size_t row = 0; row < count; row++) {
        struct samples *own = &samples[row];
        for (size_t i = 0; i < report->stalls.count && own->count < EXPLAINED_STRETCHES; i++) {
            struct stall stall = report->stalls.items[i];
            if (is_same_row(report->paths, stall.path, rows->list.items[row].paths[0].path)) {
                own->stretches[own->count++] = stall.stretch;
                add_ns(&own->ns, stretch_ns(stall.stretch));
            }
        }
        set_ns(json_array_get(array, row), "sampled_ns", own->ns);
        add_array(json_array_get(array, row), "meanwhile");
    }
    for (size_t i = 0; i < trace->tracks.count; i++)
        if (trace->tracks.items[i]->kind == TRACK_THREAD)
            explain_by_zones(report, trace->tracks.items[i], samples, array);
    for (size_t i = 0; i < trace->usage.count; i++) {
        const struct trace_usage *usage = &trace->usage.items[i];
        bool has_zones = usage->track && (usage->track->zones || usage->track->unfinished);
        for (size_t row = 0; row < count && usage->samples.count && !has_zones; row++)
            explain_by_usage(usage, &samples[row], json_array_get(array, row));
    }
}

void report_add_zones(struct report *report, json_t *out)
{
    struct rows rows = make_rows(report, MEASURE_IDLE, ROWS_MAX);
    json_t *idle = rows_json(&rows, MEASURE_IDLE);
    explain(report, &rows, idle);
    free(rows.list.items);
    json_object_set_new(out, "gpu_idle", idle);
    json_object_set_new(out, "gpu_time", report_rows(report, MEASURE_GPU, ROWS_MAX));
    json_object_set_new(out, "cpu_blocked", report_rows(report, MEASURE_BLOCKED, ROWS_MAX));
}
