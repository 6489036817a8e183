/* A process's events, in time order. Plots, messages and memory are dealt with here. */
#include <tandem/events.h>

#include "tool/tracy/feed.h"

static void send_plot(struct feed *feed, const struct timed_event *timed)
{
    struct link *link = feed->link;
    const uint64_t *fields = timed->event->fields;
    /* Tracy skips a value that is not finite, and its step with it. */
    const uint64_t exponent = UINT64_C(0x7ff) << 52;
    if (!fields[PLOT_IS_INTEGER] && (fields[PLOT_VALUE] & exponent) == exponent)
        return;
    uint32_t name = names_series(feed, SERIES_PLOT, timed->event->site)->name;
    LINK_SEND(link, fields[PLOT_IS_INTEGER] ? ITEM_PLOT_INTEGER : ITEM_PLOT_DOUBLE, name,
              link_step(&link->thread_ns, feed_time(feed, timed->ns)), fields[PLOT_VALUE]);
}

static void send_message(struct feed *feed, const struct timed_event *timed)
{
    struct link *link = feed->link;
    const uint64_t *fields = timed->event->fields;
    uint64_t ns = (uint64_t)feed_time(feed, timed->ns);
    uint64_t severity = MIN(fields[MESSAGE_SEVERITY], TANDEM_SEVERITY_FATAL) << 4;
    link_thread(link, names_event_thread(feed, timed->thread));
    stacks_send(feed, timed->attributes, timed->ns, ITEM_STACK);
    names_send_text(feed, trace_attribute(timed->attributes, ATTRIBUTE_TEXT), NULL);
    if (fields[MESSAGE_COLOR])
        LINK_SEND(link, ITEM_MESSAGE_COLORED, ns, fields[MESSAGE_COLOR], severity);
    else
        LINK_SEND(link, ITEM_MESSAGE, ns, severity);
}

static void send_change(struct link *link, const struct series *pool, enum event_type type,
                        const uint64_t *fields)
{
    enum item item = type == EVENT_ALLOC ? ITEM_ALLOC : ITEM_FREE;
    if (pool->name) {
        LINK_SEND(link, ITEM_POOL, pool->name);
        item = type == EVENT_ALLOC ? ITEM_POOL_ALLOC : ITEM_POOL_FREE;
    }
    link_send(link, item, fields, bytes_of(NULL, 0));
}

/* Tracy stops at an address that is allocated twice, and has been told to ignore the free of an
 * unknown one. So a free goes before every allocation, and no live set need be kept here. */
static void send_memory(struct feed *feed, const struct timed_event *timed)
{
    struct link *link = feed->link;
    const struct trace_event *event = timed->event;
    struct series *pool = names_series(feed, SERIES_POOL, event->site);
    pool->announced |= event->type == EVENT_ALLOC;
    if (!pool->announced)
        return;
    uint32_t thread = names_event_thread(feed, timed->thread);
    uint64_t step = link_step(&link->serial_ns, feed_time_after(feed, timed->ns, &pool->last_ns));
    if (event->type == EVENT_DISCARD) {
        LINK_SEND(link, ITEM_DISCARD, step, thread, pool->name);
        return;
    }
    uint64_t fields[] = {step, thread, event->fields[MEMORY_ADDRESS],
                         MIN(event->fields[MEMORY_SIZE], TRACY_NUMBER_MAX)};
    if (event->type == EVENT_ALLOC) {
        send_change(link, pool, EVENT_FREE, fields);
        fields[0] = 0;
    }
    stacks_send(feed, timed->attributes, timed->ns, ITEM_SERIAL_STACK);
    send_change(link, pool, event->type, fields);
}

static void (*const senders[])(struct feed *, const struct timed_event *) = {
    [EVENT_FRAME] = frames_send_edge, [EVENT_FRAME_IMAGE] = frames_note_image,
    [EVENT_PLOT] = send_plot,         [EVENT_MESSAGE] = send_message,
    [EVENT_ALLOC] = send_memory,      [EVENT_FREE] = send_memory,
    [EVENT_DISCARD] = send_memory,    [EVENT_LOCK] = locks_send};

static bool send_event(void *context, const struct timed_event *timed)
{
    struct feed *feed = context;
    senders[timed->event->type](feed, timed);
    return !feed->link->ended;
}

void events_send_info(struct feed *feed, const char *text)
{
    link_text(feed->link, bytes_of_text(text));
    LINK_SEND(feed->link, ITEM_APP_INFO, 0);
}

void events_send(struct feed *feed)
{
    const struct trace_process *process = feed->process;
    struct fed_process *fed = feed->fed;
    while (fed->infos_sent < process->app_info.count)
        events_send_info(feed, process->app_info.items[fed->infos_sent++]);
    while (fed->styles_sent < process->plot_styles.count) {
        const struct trace_plot_style *style = &process->plot_styles.items[fed->styles_sent++];
        LINK_SEND(feed->link, ITEM_PLOT_STYLE, names_series(feed, SERIES_PLOT, style->site)->name,
                  style->unit <= TANDEM_PLOT_WATTS ? style->unit : TANDEM_PLOT_NUMBER, style->steps,
                  style->filled, style->color);
    }

    uint64_t types = 0;
    for (size_t type = 0; type < COUNT_OF(senders); type++)
        types |= senders[type] ? EVENT_BIT(type) : 0;
    trace_follow_events(feed->trace, process, types, &fed->mark, feed->last, send_event, feed);
    frames_send_images(feed);
}
