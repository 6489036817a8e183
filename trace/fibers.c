/* When each fiber ran, and on which thread. */
#include "trace/index.h"

static bool add_switch(void *context, const struct trace_track *track,
                       const struct trace_event *event, const struct bytes *)
{
    struct trace_process *process = context;
    struct trace_track *fiber = (struct trace_track *)track;
    if (!fiber)
        return true;
    int64_t ns = trace_time_ns(process, event->fields[FIBER_TICKS]), ran_ns = 0;
    if (fiber->runs.count) {
        struct trace_fiber_run *last = &fiber->runs.items[fiber->runs.count - 1];
        ns = MAX(ns, last->start_ns);
        last->end_ns = MIN(last->end_ns, ns);
        ran_ns = last->ran_before_ns + last->end_ns - last->start_ns;
    }
    struct trace_track *host = track_at(&process->contents->streams, event->fields[FIBER_HOST]);
    if (host && !process_spare(process->contents, SPARE_ZONES, sizeof(struct trace_fiber_run))) {
        load_problem(process, 0,
                     bytes_of_text("a fiber's run was left out: there are too many to hold"), 1);
    } else if (host) {
        host->contents->listed = true;
        *ARRAY_ADD(fiber->runs) =
            (struct trace_fiber_run){ns, MAX(process->end_ns, ns), ran_ns, host};
    }
    return true;
}

void fibers_index(struct trace_cursor *cursor, struct trace_process *process)
{
    trace_scan_events(cursor, process, EVENT_FIBER, add_switch, process);
}

/* How long the fiber had run by `ns`. */
static int64_t ran_until(const struct trace_track *fiber, int64_t ns)
{
    const struct trace_fiber_run *run = fiber->runs.items;
    for (size_t left = fiber->runs.count; left > 1; left -= left / 2)
        run += run[left / 2].start_ns <= ns ? left / 2 : 0;
    return run->ran_before_ns + MIN(ns, run->end_ns) - run->start_ns;
}

int64_t trace_suspended_ns(const struct trace_track *fiber, int64_t from_ns, int64_t to_ns)
{
    if (!fiber->runs.count)
        return 0;
    return MAX(to_ns - from_ns - (ran_until(fiber, to_ns) - ran_until(fiber, from_ns)), 0);
}
