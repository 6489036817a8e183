/* The report's contended locks and slowest frames. */
#include "tool/analysis/replay.h"
#include "tool/analysis/report_parts.h"

enum {
    LOCKS_SHOWN = 20,
    SERIES_SHOWN = 20,
    FRAMES_SHOWN = 5
};

struct lock_waits {
    const struct report *report;
    ARRAY(struct tally) by_lock;
};

static void take_interval(void *context, const struct lock_interval *interval)
{
    struct lock_waits *waits = context;
    struct stretch stretch = {interval->thread, report_clip(waits->report, interval->start_ns),
                              report_clip(waits->report, interval->end_ns)};
    if (!interval->waiting || !interval->blocker || stretch_ns(stretch) <= 0)
        return;
    while (waits->by_lock.count <= interval->lock)
        *ARRAY_ADD(waits->by_lock) = (struct tally){0};
    tally_add(&waits->by_lock.items[interval->lock],
              (struct tally){1, stretch_ns(stretch), stretch});
}

void report_add_locks(const struct report *report, json_t *out)
{
    json_t *rows = add_array(out, "locks");
    for (size_t p = 0; p < report->trace->processes.count; p++) {
        const struct trace_process *process = report->trace->processes.items[p];
        struct lock_waits waits = {.report = report};
        lock_list locks = locks_replay(report->trace, process, take_interval, &waits);
        for (size_t i = 0; i < waits.by_lock.count; i++) {
            const struct lock *lock = &locks.items[i];
            struct tally tally = waits.by_lock.items[i];
            if (!tally.count)
                continue;
            const struct trace_track *holder =
                lock->blames.count ? lock->blames.items->holder : NULL;
            json_t *row = json_object();
            set_text(row, "name", lock->name);
            set_process(row, process);
            set_ns(row, "wait_ns", tally.ns);
            set_number(row, "count", tally.count);
            set_text(row, "holder", holder ? holder->name : "");
            set_site(row, trace_site(process, lock->site));
            set_stretch(row, tally.longest);
            keep_greatest(rows, row, "wait_ns", LOCKS_SHOWN);
        }
        locks_free(&locks);
        free(waits.by_lock.items);
    }
}

struct frame_times {
    uint64_t count;
    int64_t total_ns;
    struct histogram durations;
    struct frame slowest[FRAMES_SHOWN]; /* slowest first */
};

struct all_series {
    const struct report *report;
    ARRAY(struct frame_times) list;
};

static int64_t frame_ns(const struct frame *frame)
{
    return MAX(frame->end_ns - frame->start_ns, 0);
}

static void take_frame(void *context, const struct frame *frame)
{
    struct all_series *all = context;
    if (frame->end_ns < all->report->window.from_ns || frame->start_ns > all->report->window.to_ns)
        return;
    while (all->list.count <= frame->series)
        *ARRAY_ADD(all->list) = (struct frame_times){0};
    struct frame_times *series = &all->list.items[frame->series];
    size_t at = MIN(series->count, FRAMES_SHOWN);
    for (; at && frame_ns(&series->slowest[at - 1]) < frame_ns(frame); at--)
        if (at < FRAMES_SHOWN)
            series->slowest[at] = series->slowest[at - 1];
    if (at < FRAMES_SHOWN)
        series->slowest[at] = *frame;
    series->count++;
    add_ns(&series->total_ns, frame_ns(frame));
    histogram_add(&series->durations, (uint64_t)frame_ns(frame));
}

static json_t *series_json(struct frame_times *series, const char *name)
{
    json_t *row = json_object();
    set_text(row, "name", name);
    set_number(row, "count", series->count);
    set_ns(row, "total_ns", series->total_ns);
    set_number(row, "p50_ns", histogram_at_rank(&series->durations, (series->count + 1) / 2));
    json_t *slowest = add_array(row, "slowest");
    for (size_t i = 0; i < MIN(series->count, FRAMES_SHOWN); i++) {
        const struct frame *frame = &series->slowest[i];
        json_t *object = add_object(slowest);
        set_number(object, "number", frame->number);
        set_ns(object, "ns", frame_ns(frame));
        set_stretch(object, (struct stretch){NULL, frame->start_ns, frame->end_ns});
    }
    return row;
}

void report_add_frames(const struct report *report, json_t *out)
{
    json_t *rows = add_array(out, "frames");
    for (size_t p = 0; p < report->trace->processes.count; p++) {
        const struct trace_process *process = report->trace->processes.items[p];
        struct all_series all = {.report = report};
        frame_series_list named = frames_replay(report->trace, process, take_frame, &all);
        for (size_t i = 0; i < all.list.count; i++) {
            if (!all.list.items[i].count)
                continue;
            json_t *row = series_json(&all.list.items[i], named.items[i].name);
            set_process(row, process);
            keep_greatest(rows, row, "total_ns", SERIES_SHOWN);
            histogram_free(&all.list.items[i].durations);
        }
        frames_free(&named);
        free(all.list.items);
    }
}
