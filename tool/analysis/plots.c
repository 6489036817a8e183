#include <math.h>

#include "tool/analysis/names.h"
#include "tool/analysis/replay.h"

struct plots {
    struct name_numbers numbers;
    struct name_numbers styled;
    ARRAY(struct trace_plot_style) styles; /* by number in `styled` */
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

/* The last that is given for a name counts. */
static void number_styles(struct plots *plots, const struct trace_process *process)
{
    for (size_t i = 0; i < process->plot_styles.count; i++) {
        struct trace_plot_style style = process->plot_styles.items[i];
        if (style.site >= process->sites.count)
            continue;
        uint32_t number = name_number(&plots->styled, style.site);
        if (number >= plots->styles.count)
            ARRAY_ADD(plots->styles);
        plots->styles.items[number] = style;
    }
}

static struct trace_plot_style style_of(struct plots *plots, uint32_t site)
{
    uint32_t number = name_number(&plots->styled, site);
    return number < plots->styles.count ? plots->styles.items[number]
                                        : (struct trace_plot_style){.site = site, .filled = true};
}

static bool add_point(void *context, const struct timed_event *timed)
{
    struct plots *plots = context;
    uint32_t site = timed->event->site;
    struct plot_point point = {name_number(&plots->numbers, site), timed->ns,
                               plot_value(timed->event), NULL};
    if (point.plot == plots->list.count)
        *ARRAY_ADD(plots->list) =
            (struct plot){.name = name_of(&plots->numbers, site), .style = style_of(plots, site)};
    if (!isfinite(point.value))
        return true;
    struct plot *plot = &plots->list.items[point.plot];
    plot->min = plot->count ? MIN(plot->min, point.value) : point.value;
    plot->max = plot->count ? MAX(plot->max, point.value) : point.value;
    plot->sum += point.value;
    plot->last = point.value;
    plot->count++;
    point.so_far = plot;
    if (plots->visit)
        plots->visit(plots->context, &point);
    return true;
}

plot_list plots_replay(struct trace *trace, const struct trace_process *process,
                       void (*visit)(void *context, const struct plot_point *point), void *context)
{
    struct plots plots = {.numbers = {.process = process, .unnamed = "Plot"},
                          .styled.process = process,
                          .visit = visit,
                          .context = context};
    number_styles(&plots, process);
    trace_merge_events(trace, process, EVENT_BIT(EVENT_PLOT), TRACE_WHOLE, add_point, &plots);
    free(plots.styles.items);
    name_numbers_free(&plots.styled);
    name_numbers_free(&plots.numbers);
    return plots.list;
}
