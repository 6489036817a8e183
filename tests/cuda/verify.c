/* cuda-verify [OPTION...] TRACE < CLAIMS
 *
 * Checks a trace against what a program says that it did. Prints one line, and exits 1 if the
 * trace is wrong. Whatever is claimed, nothing may be lost, and all work must be linked to the call
 * that launched it and start after it. Claims are lines:
 *   work COUNT NAME, zone COUNT NAME, kernels COUNT
 *   beneath NAME                      each such zone has work beneath it on its own track
 *   ran-work|ran-zone START END NAME  in order of start, on the GPU's own clock
 * Options:
 *   --no-work, --no-zones  the trace should have none of those, whatever is claimed
 *   --same-clock           the GPU's clock is the trace's, so the error bounds can be checked
 *   --any-api              it is not a CUDA trace: check only for loss and a wrong clock */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "trace/query.h"

/* What a kernel cannot see of itself: being started and retired. */
#define TYPICAL_EXCESS_NS 20000
#define TIMER_GRAIN_NS 2100

struct span {
    const struct trace_track *origin, *track;
    const char *name;
    int64_t start_ns, end_ns, submit_ns, error_ns;
    enum gpu_work work;
    bool claimed;
};

static ARRAY(struct span) work, calls;
static ARRAY(int64_t) excesses;
static bool no_work, no_zones, same_clock, any_api;

[[noreturn]] __attribute__((format(printf, 1, 2))) static void wrong(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    _Exit(1);
}

static bool gather(void *, unsigned, const struct trace_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        const struct trace_site *site = trace_site(batch->track->process, zone->site);
        struct span span = {batch->track, batch->track, site->name, zone->start_ns,
                            .end_ns = zone->end_ns};
        if (batch->track->kind == TRACK_THREAD && !strcmp(site->function, "CUDA driver"))
            *ARRAY_ADD(calls) = span;
        if (batch->track->kind != TRACK_GPU)
            continue;
        if (batch->unfinished)
            wrong("%s is unfinished", site->name);
        span.origin = batch->spans[i].origin;
        span.submit_ns = batch->spans[i].submit_ns;
        span.error_ns = batch->spans[i].error_ns;
        span.work = batch->spans[i].work;
        *ARRAY_ADD(work) = span;
    }
    return true;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start_ns, ((const struct span *)b)->start_ns);
}

static int by_thread_and_start(const void *a, const void *b)
{
    const struct span *left = a, *right = b;
    int order = COMPARE(left->origin->index, right->origin->index);
    return order ? order : by_start(a, b);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The last call on the work's thread that began by its submit. Edges are rounded to a few ns. */
static bool has_launch(const struct span *span)
{
    enum {
        ROUNDING_NS = 16
    };
    struct span key = {.origin = span->origin, .start_ns = span->submit_ns + 1};
    const struct span *call = calls.items;
    for (size_t left = calls.count; left > 1; left -= left / 2)
        call += by_thread_and_start(&call[left / 2], &key) <= 0 ? left / 2 : 0;
    return calls.count && call->origin == span->origin && call->start_ns <= key.start_ns &&
           span->submit_ns <= call->end_ns + ROUNDING_NS &&
           (span->work != GPU_WORK_KERNEL || strstr(call->name, "Launch"));
}

static void check_links(void)
{
    for (const struct span *span = work.items; span < work.items + work.count; span++) {
        if (!span->origin || (span->work != GPU_WORK_ZONE && !has_launch(span)))
            wrong("%s is not linked to the call that launched it", span->name);
        /* The reader moves work that the clock put too early up to its submit. */
        if (span->work != GPU_WORK_ZONE && span->start_ns <= span->submit_ns + 1)
            wrong("%s starts before its launch", span->name);
    }
}

static bool matches(const struct span *span, bool zone, const char *name)
{
    return (span->work == GPU_WORK_ZONE) == zone &&
           (name ? !strcmp(span->name, name) : span->work == GPU_WORK_KERNEL);
}

static void check_count(bool zone, const char *name, uint64_t claimed)
{
    uint64_t found = 0;
    for (size_t i = 0; i < work.count; i++)
        found += matches(&work.items[i], zone, name);
    claimed = (zone ? no_zones : no_work) ? 0 : claimed;
    if (found != claimed)
        wrong("%" PRIu64 " of %s, where %" PRIu64 " ran", found, name ? name : "all kernels",
              claimed);
}

static void check_times(bool zone, const char *name, int64_t start_ns, int64_t end_ns)
{
    if (zone ? no_zones : no_work)
        return;
    struct span *span = work.items;
    while (span < work.items + work.count && (span->claimed || !matches(span, zone, name)))
        span++;
    if (span == work.items + work.count)
        wrong("%s ran more often than the trace shows", name);
    span->claimed = true;
    int64_t excess_ns = (span->end_ns - span->start_ns) - (end_ns - start_ns);
    if (excess_ns < -TIMER_GRAIN_NS - (end_ns - start_ns) / 1000)
        wrong("%s is %" PRId64 " ns shorter than it timed itself", name, -excess_ns);
    *ARRAY_ADD(excesses) = excess_ns;
    /* A pair of events may lie any distance outside its kernel. */
    int64_t late_ns = span->start_ns - start_ns, early_ns = end_ns - span->end_ns;
    if (same_clock && (no_work ? MAX(late_ns, early_ns) : llabs(late_ns)) > span->error_ns)
        wrong("%s is off by %" PRId64 " ns, beyond its bound of %" PRId64, name, late_ns,
              span->error_ns);
}

static void check_beneath(const char *name)
{
    const struct span *end = work.items + work.count;
    for (const struct span *zone = work.items; zone < end && !no_work; zone++) {
        bool found = !matches(zone, true, name);
        for (const struct span *span = work.items; span < end && !found; span++)
            found = span->work != GPU_WORK_ZONE && span->track == zone->track &&
                    span->start_ns >= zone->start_ns && span->end_ns <= zone->end_ns;
        if (!found)
            wrong("%s has no work beneath it", name);
    }
}

static void check_claim(char *line)
{
    line[strcspn(line, "\n")] = '\0';
    char *rest = line + strcspn(line, " ");
    uint64_t number = strtoull(rest, &rest, 10);
    if (!strncmp(line, "kernels ", 8)) {
        check_count(false, NULL, number);
    } else if (!strncmp(line, "work ", 5) || !strncmp(line, "zone ", 5)) {
        check_count(*line == 'z', rest + (*rest == ' '), number);
    } else if (!strncmp(line, "beneath ", 8)) {
        check_beneath(line + 8);
    } else if (!strncmp(line, "ran-", 4)) {
        int64_t end_ns = strtoll(rest, &rest, 10);
        check_times(line[4] == 'z', rest + (*rest == ' '), (int64_t)number, end_ns);
    } else {
        wrong("not a claim: %s", line);
    }
}

static void check_health(const struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        for (size_t j = 0; j < process->problems.count; j++)
            if (!no_work || !strstr(process->problems.items[j].text, "CUPTI is not available"))
                wrong("%s", process->problems.items[j].text);
    }
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        if (track->kind == TRACK_GPU && (track->untimed || track->clock.samples_rejected))
            wrong("%s has untimed work or a wrong clock", track->name);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc - 1; i++) {
        no_work |= !strcmp(argv[i], "--no-work");
        no_zones |= !strcmp(argv[i], "--no-zones");
        same_clock |= !strcmp(argv[i], "--same-clock");
        any_api |= !strcmp(argv[i], "--any-api");
    }
    char *error, line[4096];
    struct trace *trace = trace_open((const char *const[]){argv[argc - 1]}, 1, 0, &error);
    if (!trace)
        wrong("%s", error);
    check_health(trace);
    trace_scan(trace, TRACE_WHOLE, &(struct trace_visitor){.visit = gather, .workers = 1});
    if (!work.count)
        wrong("the trace has no GPU work");
    if (any_api) {
        const struct trace_track *track = work.items->track;
        printf("%zu GPU zones on %s, within %" PRId64 " ns\n", work.count, track->device,
               track->error_max_ns);
        trace_close(trace);
        return 0;
    }
    ARRAY_SORT(work, by_start);
    ARRAY_SORT(calls, by_thread_and_start);
    check_links();
    size_t claims = 0;
    for (; fgets(line, sizeof line, stdin); claims++)
        check_claim(line);
    if (!claims)
        wrong("the program did not say what it ran");

    ARRAY_SORT(excesses, by_value);
    int64_t excess_ns = excesses.count ? excesses.items[excesses.count / 2] : 0;
    if (excess_ns > TYPICAL_EXCESS_NS)
        wrong("work is typically %" PRId64 " ns longer than it timed itself", excess_ns);
    printf("%zu GPU zones, all linked", work.count);
    if (excesses.count)
        printf("; median %+" PRId64 " ns against their own timing", excess_ns);
    putchar('\n');
    trace_close(trace);
    return 0;
}
