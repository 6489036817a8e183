#include "tool/export/series.h"

#include <tandem/events.h>

/* One series, as the visitor knows it. */
struct outlet {
    uint32_t number;
    bool announced;
    bool held; /* there is a value from before the window */
    double held_value;
};

struct replay {
    struct exporter *exporter;
    const struct series_visitor *visitor;
    const struct trace_process *process;
    ARRAY(struct outlet) outlets;
};

/* A replay's series are announced as they first have something to show. */
static struct outlet *outlet_at(struct replay *replay, uint32_t index)
{
    while (replay->outlets.count <= index)
        *ARRAY_ADD(replay->outlets) = (struct outlet){0};
    return &replay->outlets.items[index];
}

static void add_counter(struct replay *replay, struct outlet *outlet, struct series series)
{
    outlet->number = replay->visitor->counter(replay->visitor->context, &series);
    outlet->announced = true;
}

static void release_held(struct replay *replay, struct outlet *outlet)
{
    if (outlet->held)
        replay->visitor->value(replay->visitor->context, outlet->number,
                               replay->exporter->job.window.from_ns, outlet->held_value);
    outlet->held = false;
}

static void add_value(struct replay *replay, struct outlet *outlet, int64_t ns, double value)
{
    struct trace_window window = replay->exporter->job.window;
    if (ns > window.to_ns)
        return;
    if (ns < window.from_ns) {
        outlet->held = true;
        outlet->held_value = value;
        return;
    }
    release_held(replay, outlet);
    replay->visitor->value(replay->visitor->context, outlet->number, ns, value);
}

static void close_outlets(struct replay *replay)
{
    for (size_t i = 0; i < replay->outlets.count; i++)
        release_held(replay, &replay->outlets.items[i]);
    replay->outlets.count = 0;
}

static void add_point(void *context, const struct plot_point *point)
{
    static const char *const units[] = {[TANDEM_PLOT_NUMBER] = "",
                                        [TANDEM_PLOT_BYTES] = "bytes",
                                        [TANDEM_PLOT_PERCENT] = "%",
                                        [TANDEM_PLOT_WATTS] = "W"};
    struct replay *replay = context;
    struct outlet *outlet = outlet_at(replay, point->plot);
    if (!outlet->announced) {
        const struct plot *plot = point->so_far;
        const char *unit = plot->style.unit < COUNT_OF(units) ? units[plot->style.unit] : "";
        add_counter(replay, outlet,
                    (struct series){"plot", plot->name, unit, replay->process, NULL});
    }
    add_value(replay, outlet, point->ns, point->value);
}

static void add_change(void *context, const struct memory_change *change)
{
    struct replay *replay = context;
    struct outlet *outlet = outlet_at(replay, change->pool);
    if (!outlet->announced) {
        char *name = text_format("%s in use", change->name);
        add_counter(replay, outlet,
                    (struct series){"memory", name, "bytes", replay->process, NULL});
        free(name);
    }
    add_value(replay, outlet, change->ns, (double)change->live_bytes);
}

static void add_frame(void *context, const struct frame *frame)
{
    struct replay *replay = context;
    const struct series_visitor *visitor = replay->visitor;
    struct outlet *outlet = outlet_at(replay, frame->series);
    if (!outlet->announced) {
        struct series series = {"frames", frame->name, "", replay->process, NULL};
        *outlet = (struct outlet){visitor->frames(visitor->context, &series), .announced = true};
    }
    if (exporter_selects(replay->exporter, frame->start_ns, frame->end_ns))
        visitor->frame(visitor->context, outlet->number, frame);
}

static void visit_series(struct replay *replay, struct trace *trace)
{
    free(plots_replay(trace, replay->process, add_point, replay).items);
    close_outlets(replay);
    memory_pool_list pools = memory_replay(trace, replay->process, add_change, replay);
    memory_free(&pools);
    close_outlets(replay);
    frame_series_list frames = frames_replay(trace, replay->process, add_frame, replay);
    frames_free(&frames);
    close_outlets(replay);
}

static bool add_message(void *context, const struct timed_event *timed)
{
    struct replay *replay = context;
    struct message message = {replay->process, timed->thread, timed->ns,
                              message_severity(timed->event), timed->attributes};
    replay->visitor->message(replay->visitor->context, &message);
    return !replay->exporter->error;
}

/* The shares of the time from each sample to the next. */
static void visit_usage(struct replay *replay, const struct trace_usage *usage)
{
    static const char *const states[] = {"running", "queued"};
    const struct trace_usage_sample *samples = usage->samples.items;
    if (usage->samples.count < 2)
        return;
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        char *name = text_format("%s %u %s", usage->track ? usage->track->name : usage->name,
                                 usage->tid, states[i]);
        add_counter(replay, outlet_at(replay, (uint32_t)i),
                    (struct series){"thread", name, "%", usage->process, usage});
        free(name);
    }
    for (size_t i = 0; i < usage->samples.count; i++) {
        const struct trace_usage_sample *from = &samples[i];
        const struct trace_usage_sample *to = &samples[MIN(i + 1, usage->samples.count - 1)];
        double scale = to->ns > from->ns ? 100 / (double)(to->ns - from->ns) : 0;
        add_value(replay, outlet_at(replay, 0), from->ns,
                  (double)(to->running_ns - from->running_ns) * scale);
        add_value(replay, outlet_at(replay, 1), from->ns,
                  (double)(to->queued_ns - from->queued_ns) * scale);
    }
    close_outlets(replay);
}

void series_visit(struct exporter *exporter, const struct series_visitor *visitor)
{
    struct trace *trace = exporter->job.trace;
    struct replay replay = {.exporter = exporter, .visitor = visitor};
    for (size_t i = 0; i < trace->processes.count && !exporter->error; i++) {
        replay.process = trace->processes.items[i];
        if (!exporter_selects(exporter, replay.process->start_ns, replay.process->end_ns))
            continue;
        visit_series(&replay, trace);
        trace_merge_events(trace, replay.process, EVENT_BIT(EVENT_MESSAGE), exporter->job.window,
                           add_message, &replay);
    }
    for (size_t i = 0; i < trace->usage.count && !exporter->error; i++)
        visit_usage(&replay, &trace->usage.items[i]);
    free(replay.outlets.items);
}
