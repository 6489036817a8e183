#include <math.h>

#include "tool/analysis/names.h"
#include "tool/analysis/replay.h"

struct plots {
    struct name_numbers numbers;
    plot_list list;
    void (*visit)(void *context, const struct plot_point *point);
    void *context;
};

double plot_value(const struct trace_event *event)
{
    double value = (double)(int64_t)event->fields[PLOT_VALUE];
    if (!event->fields[PLOT_IS_INTEGER])
        memcpy(&value, &event->fields[PLOT_VALUE], sizeof value);
    return value;
}

static bool add_point(void *context, const struct timed_event *timed)
{
    struct plots *plots = context;
    uint32_t site = timed->event->site;
    struct plot_point point = {name_number(&plots->numbers, site), timed->ns,
                               plot_value(timed->event)};
    if (point.plot == plots->list.count)
        *ARRAY_ADD(plots->list) = (struct plot){.name = name_of(&plots->numbers, site),
                                                .style = {.site = site, .filled = true}};
    if (!isfinite(point.value))
        return true;
    struct plot *plot = &plots->list.items[point.plot];
    plot->min = plot->count ? MIN(plot->min, point.value) : point.value;
    plot->max = plot->count ? MAX(plot->max, point.value) : point.value;
    plot->sum += point.value;
    plot->last = point.value;
    plot->count++;
    if (plots->visit)
        plots->visit(plots->context, &point);
    return true;
}

plot_list plots_replay(struct trace *trace, const struct trace_process *process,
                       void (*visit)(void *context, const struct plot_point *point), void *context)
{
    struct plots plots = {
        .numbers = {.process = process, .unnamed = "Plot"}, .visit = visit, .context = context};
    trace_merge_events(trace, process, EVENT_BIT(EVENT_PLOT), TRACE_WHOLE, add_point, &plots);
    for (size_t i = 0; i < process->plot_styles.count; i++) {
        struct trace_plot_style style = process->plot_styles.items[i];
        uint32_t number = style.site < process->sites.count
                              ? name_number(&plots.numbers, style.site)
                              : UINT32_MAX;
        if (number < plots.list.count)
            plots.list.items[number].style = style;
    }
    name_numbers_free(&plots.numbers);
    return plots.list;
}
