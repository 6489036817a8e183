/* What is worth changing, in plain words. Each finding needs enough time at stake to matter. */
#include "tool/analysis/report_parts.h"

enum {
    FINDINGS_MAX = 8,
    IDLE_FINDINGS_MAX = 3,
    STAKE_MIN_NS = 1000000,
    STAKE_MIN_PERCENT = 10,
    TINY_MIN = 100,
    WAITS_MIN = 10,
    COPIES_MIN = 4, /* an upload at the start and a download at the end are no habit */
    FRAMES_MIN = 10,
    FIRST_FRAMES = 3, /* these load, compile, and touch each swapchain image */
    SLOW_FRAME_FACTOR = 3
};

struct findings {
    struct report *report;
    const json_t *results;
    json_t *list;
    int64_t gpu_ns; /* from first to last command, summed over the devices */
};

static bool matters(int64_t ns, int64_t of_ns)
{
    return ns >= STAKE_MIN_NS && ns >= of_ns / 100 * STAKE_MIN_PERCENT;
}

static void copy_fields(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(from, *keys))
            json_object_set_new(to, *keys, json_copy(json_object_get(from, *keys)));
}

/* `where` gives the place in the source and on the timeline. Takes `text` over. */
static json_t *new_finding(const char *kind, int64_t ns, const json_t *where, char *text,
                           const char *advice)
{
    json_t *finding =
        json_pack("{ss sI ss ss ss ss ss si}", "kind", kind, "ns", (json_int_t)ns, "text", "",
                  "advice", advice, "zone", "", "function", "", "file", "", "line", 0);
    set_text(finding, "text", text);
    free(text);
    copy_fields(
        finding, where,
        (const char *[]){"zone", "function", "file", "line", "track", "start_ns", "end_ns", NULL});
    return finding;
}

static void add(struct findings *findings, json_t *finding)
{
    keep_greatest(findings->list, finding, "ns", FINDINGS_MAX);
}

/* Such as `in "solve"`. The caller frees it. */
static char *place_of(const json_t *row)
{
    return json_array_size(json_object_get(row, "path"))
               ? text_format("in \"%s\"", get_text(row, "zone"))
               : text_format("outside any zone");
}

static int64_t sum_of(const json_t *rows, const char *key)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_ns(&sum, get_number(json_array_get(rows, i), key));
    return sum;
}

static void find_stalls(struct findings *findings)
{
    const json_t *rows = json_object_get(findings->results, "gpu_idle");
    for (size_t i = 0; i < MIN(json_array_size(rows), IDLE_FINDINGS_MAX); i++) {
        const json_t *row = json_array_get(rows, i);
        int64_t ns = get_number(row, "idle_ns");
        if (!matters(ns, findings->gpu_ns))
            break;
        const json_t *other = json_array_get(json_object_get(row, "meanwhile"), 0);
        bool explains = other && get_number(other, "ns") >= get_number(row, "sampled_ns") / 2;
        char *place = place_of(row);
        char *meanwhile =
            !explains ? text_format("%s", "")
            : json_array_size(json_object_get(other, "path"))
                ? text_format(" Meanwhile \"%s\" was in \"%s\".", get_text(other, "thread"),
                              get_text(other, "zone"))
                : text_format(" Meanwhile \"%s\" (pid %d) was running.", get_text(other, "thread"),
                              (int)get_number(other, "pid"));
        add(findings,
            new_finding("gpu_idle", ns, row,
                        text_format("The GPU had nothing to do for %s (%.0f%% of its time) while "
                                    "the CPU was %s.%s",
                                    text_duration(ns).text,
                                    100.0 * (double)ns / (double)findings->gpu_ns, place,
                                    meanwhile),
                        json_array_size(json_object_get(row, "path"))
                            ? "Submit the next work before it, or move it to another thread."
                            : "Add zones to the code between launches to see what it is."));
        FREE_ALL(place, meanwhile);
    }
}

/* A finding about GPU work: its source is the zone that launched most of it, and its place on the
 * timeline is the longest example. Takes `what` over. */
static void add_pattern(struct findings *findings, const char *kind, enum measure measure,
                        int64_t ns, char *what, const char *advice)
{
    json_t *rows = report_rows(findings->report, measure, 1);
    const json_t *row = json_array_get(rows, 0);
    char *place = place_of(row);
    json_t *finding = new_finding(
        kind, ns, row, text_format("%s The largest share was launched %s.", what, place), advice);
    set_stretch(finding, findings->report->patterns[measure].longest);
    if (measure == MEASURE_TINY && !*get_text(finding, "file"))
        set_site(finding, findings->report->tiny_site);
    add(findings, finding);
    json_decref(rows);
    FREE_ALL(place, what);
}

static void find_tiny_launches(struct findings *findings)
{
    const struct report *report = findings->report;
    struct tally tiny = report->patterns[MEASURE_TINY];
    if (tiny.count >= TINY_MIN && matters(tiny.ns, findings->gpu_ns))
        add_pattern(
            findings, "tiny_launches", MEASURE_TINY, tiny.ns,
            text_format("%s launches, such as \"%s\", ran for under 10 us each, and the GPU "
                        "was idle for %s between them.",
                        text_count(tiny.count).text, report->tiny_site->name,
                        text_duration(tiny.ns).text),
            "Fuse or batch them, or replay them as a graph or one command buffer.");
}

static void find_waits(struct findings *findings)
{
    const struct report *report = findings->report;
    const json_t *rows = json_object_get(findings->results, "cpu_blocked");
    uint64_t waits = (uint64_t)sum_of(rows, "count");
    /* The GPU stands still while the waiting call returns, and again until the next work starts. */
    int64_t ns = report->restart_ns;
    for (uint32_t path = 0; path < report->by_path[MEASURE_IDLE].count; path++) {
        struct tally idle = report->by_path[MEASURE_IDLE].items[path];
        if (paths_last(report->paths, path)->gpu_call && idle.count >= WAITS_MIN)
            add_ns(&ns, idle.ns);
    }
    if (report->launches < WAITS_MIN || waits < report->launches / 5 * 4 ||
        !matters(ns, findings->gpu_ns))
        return;
    const json_t *row = json_array_get(rows, 0);
    char *place = place_of(row);
    add(findings, new_finding("wait_after_launch", ns, row,
                              text_format("The CPU waited for the GPU %s times in %s launches, "
                                          "mostly %s, and restarting the GPU took %s.",
                                          text_count(waits).text, text_count(report->launches).text,
                                          place, text_duration(ns).text),
                              "Queue several launches, and wait only when a result is needed."));
    free(place);
}

static bool find_copies(struct findings *findings, enum measure measure, const char *kind,
                        const char *what, const char *advice)
{
    struct tally copies = findings->report->patterns[measure];
    if (copies.count < COPIES_MIN || !matters(copies.ns, findings->gpu_ns))
        return false;
    add_pattern(findings, kind, measure, copies.ns,
                text_format("%s %s took %s.", text_count(copies.count).text, what,
                            text_duration(copies.ns).text),
                advice);
    return true;
}

static void find_transfers(struct findings *findings)
{
    bool explained = find_copies(findings, MEASURE_PAGEABLE, "pageable_copies",
                                 "copies to or from pageable memory",
                                 "Pin the host's buffers: such copies are staged, and slower.");
    explained |= find_copies(findings, MEASURE_BLOCKING, "blocking_copies", "blocking copies",
                             "Make them asynchronous, so that the CPU can queue the next work.");
    /* No more can be hidden than there is computing to hide it behind. */
    int64_t exposed_ns = 0, ns = 0;
    for (size_t i = 0; i < findings->report->devices.count; i++) {
        const struct activity *device = &findings->report->devices.items[i].activity;
        add_ns(&exposed_ns, device->either.ns - device->compute.ns);
        add_ns(&ns, device->either.ns - MAX(device->compute.ns, device->transfer.ns));
    }
    if (!explained && findings->report->patterns[MEASURE_TRANSFER].count >= COPIES_MIN &&
        matters(ns, findings->gpu_ns))
        add_pattern(findings, "unoverlapped_transfers", MEASURE_TRANSFER, ns,
                    text_format("Transfers overlapped no computing for %s, of which %s could be "
                                "hidden.",
                                text_duration(exposed_ns).text, text_duration(ns).text),
                    "Copy the next batch on a second queue while this one is computed.");
}

static void find_contention(struct findings *findings)
{
    const json_t *lock = json_array_get(json_object_get(findings->results, "locks"), 0);
    int64_t ns = get_number(lock, "wait_ns");
    if (matters(ns, get_number(findings->results, "duration_ns")))
        add(findings,
            new_finding("lock_contention", ns, lock,
                        text_format("Threads waited %s for the lock \"%s\", longest while \"%s\" "
                                    "held it.",
                                    text_duration(ns).text, get_text(lock, "name"),
                                    get_text(lock, "holder")),
                        "Hold it for less time, or split what it guards."));
}

static void find_slow_frames(struct findings *findings)
{
    const json_t *series = json_array_get(json_object_get(findings->results, "frames"), 0);
    const json_t *slowest = json_object_get(series, "slowest"), *worst = NULL;
    int64_t median_ns = get_number(series, "p50_ns"), ns = 0;
    for (size_t i = 0; i < json_array_size(slowest); i++) {
        const json_t *frame = json_array_get(slowest, i);
        if (get_number(frame, "number") >= FIRST_FRAMES &&
            get_number(frame, "ns") / SLOW_FRAME_FACTOR > median_ns) {
            add_ns(&ns, get_number(frame, "ns") - median_ns);
            worst = worst ? worst : frame;
        }
    }
    if (worst && get_number(series, "count") >= FRAMES_MIN &&
        matters(ns, get_number(series, "total_ns")))
        add(findings,
            new_finding("slow_frames", ns, worst,
                        text_format("Frame %s of \"%s\" took %s, against a median of %s.",
                                    text_count((uint64_t)get_number(worst, "number")).text,
                                    get_text(series, "name"),
                                    text_duration(get_number(worst, "ns")).text,
                                    text_duration(median_ns).text),
                        "Run `stats` over its time with --from and --to."));
}

static void find_straggler(struct findings *findings)
{
    const json_t *imbalance = json_object_get(findings->results, "imbalance");
    int64_t own_ns = get_number(imbalance, "working_ns");
    int64_t others_ns = get_number(imbalance, "others_mean_ns");
    if (matters(own_ns - others_ns, own_ns))
        add(findings,
            new_finding("straggler", own_ns - others_ns, imbalance,
                        text_format("Rank %d, on %s, is the straggler: it worked for %s, and the "
                                    "others for %s on average.",
                                    (int)get_number(imbalance, "straggler"),
                                    get_text(imbalance, "host"), text_duration(own_ns).text,
                                    text_duration(others_ns).text),
                        "`stats --group-by rank` shows which zones take it longer."));
}

void report_add_findings(struct report *report, json_t *out)
{
    struct findings findings = {report, out, json_object_get(out, "findings"),
                                sum_of(json_object_get(out, "devices"), "span_ns")};
    find_stalls(&findings);
    find_tiny_launches(&findings);
    find_waits(&findings);
    find_transfers(&findings);
    find_contention(&findings);
    find_slow_frames(&findings);
    find_straggler(&findings);
}
