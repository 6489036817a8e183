#include "tool/viewer/events.h"

#include <tandem/events.h>

#include "tool/analysis/work_order.h"
#include "trace/progress.h"

enum {
    LOCK_TRACKS_MAX = 48 /* for each process */
};

/* While one process is replayed. */
struct builder {
    struct events *events;
    const struct trace_process *process;
    struct process_events *found;
    ARRAY(struct event_track *) numbered; /* the tracks of the kind in hand, by replay's numbers */
    struct dictionary lock_rows;
    ARRAY(size_t) lock_row_places;
    struct buffer message;
};

static struct event_track *add_track(struct events *events, const struct trace_process *process,
                                     enum event_track_kind kind, const char *name, size_t rows)
{
    struct event_track *track = *ARRAY_ADD(events->tracks) = allocate(1, sizeof *track);
    *track = (struct event_track){.kind = kind, .process = process, .name = name};
    while (track->rows.count < rows)
        *ARRAY_ADD(track->rows) = (struct event_row){0};
    return track;
}

static struct event_track *numbered(struct builder *builder, enum event_track_kind kind,
                                    size_t number)
{
    while (builder->numbered.count <= number)
        *ARRAY_ADD(builder->numbered) = add_track(builder->events, builder->process, kind, "", 1);
    return builder->numbered.items[number];
}

static void add_item(struct builder *builder, enum event_track_kind kind, size_t number,
                     struct series_item item)
{
    series_add(&builder->events->store, &numbered(builder, kind, number)->rows.items->series, item);
}

/* ---- Frames --------------------------------------------------------------------------------- */

static void add_frame(void *builder, const struct frame *frame)
{
    int64_t end_ns = MAX(frame->end_ns, frame->start_ns);
    add_item(builder, EVENTS_FRAMES, frame->series,
             (struct series_item){frame->start_ns, end_ns, (double)(end_ns - frame->start_ns),
                                  frame->number});
}

struct image_search {
    struct builder *builder;
    const struct series *frames;
};

static bool add_image(void *context, const struct timed_event *timed)
{
    struct image_search *search = context;
    struct series_store *store = &search->builder->events->store;
    struct series_item frame;
    if (timed->event->fields[IMAGE_OFFSET] ||
        !series_before(store, search->frames, timed->ns, &frame))
        return true;
    int64_t number = (int64_t)(frame.detail + (timed->ns >= frame.end_ns) -
                               (uint8_t)timed->event->fields[IMAGE_FRAMES_AGO]);
    series_add(store, &search->builder->found->images,
               (struct series_item){number, number, 0, (uint64_t)timed->ns});
    return true;
}

static void build_frames(struct builder *builder)
{
    struct trace *trace = builder->events->trace;
    builder->found->frames = frames_replay(trace, builder->process, add_frame, builder);
    for (size_t i = 0; i < builder->found->frames.count; i++) {
        struct event_track *track = numbered(builder, EVENTS_FRAMES, i);
        track->frames = &builder->found->frames.items[i];
        track->name = track->frames->name;
        if (track->frames->main)
            trace_merge_events(trace, builder->process, EVENT_BIT(EVENT_FRAME_IMAGE), TRACE_WHOLE,
                               add_image,
                               &(struct image_search){builder, &track->rows.items->series});
    }
}

/* ---- Messages ------------------------------------------------------------------------------- */

static bool add_message(void *context, const struct timed_event *timed)
{
    struct builder *builder = context;
    const uint64_t *fields = timed->event->fields;
    struct message_head head = {timed->thread ? timed->thread->index : NO_THREAD,
                                (uint32_t)fields[MESSAGE_COLOR] & 0xffffff};
    builder->message.size = 0;
    buffer_append(&builder->message, &head, sizeof head);
    buffer_append(&builder->message, timed->attributes.data, timed->attributes.size);
    add_item(builder, EVENTS_MESSAGES, 0,
             (struct series_item){
                 timed->ns, timed->ns, (double)MIN(fields[MESSAGE_SEVERITY], TANDEM_SEVERITY_FATAL),
                 series_store_put(&builder->events->store, buffer_bytes(&builder->message))});
    return true;
}

static void build_messages(struct builder *builder)
{
    trace_merge_events(builder->events->trace, builder->process, EVENT_BIT(EVENT_MESSAGE),
                       TRACE_WHOLE, add_message, builder);
    if (builder->numbered.count)
        builder->numbered.items[0]->name = "Messages";
}

struct message events_message(const struct events *events, const struct series_item *item,
                              struct buffer *buffer)
{
    struct message message = {.head.thread = NO_THREAD};
    struct bytes stored = series_store_get(&events->store, item->detail, buffer);
    if (stored.size < sizeof message.head)
        return message;
    memcpy(&message.head, stored.data, sizeof message.head);
    stored = bytes_of(stored.data + sizeof message.head, stored.size - sizeof message.head);
    message.text = trace_attribute(stored, ATTRIBUTE_TEXT);
    message.callstack = trace_attribute(stored, ATTRIBUTE_CALLSTACK);
    return message;
}

/* ---- Locks ---------------------------------------------------------------------------------- */

static void add_lock_interval(void *context, const struct lock_interval *interval)
{
    struct builder *builder = context;
    if (interval->lock >= builder->numbered.count)
        return;
    struct event_track *track = builder->numbered.items[interval->lock];
    const void *key[] = {track, interval->thread};
    uint32_t place = dictionary_add(&builder->lock_rows, bytes_of(key, sizeof key));
    if (place > builder->lock_row_places.count) {
        *ARRAY_ADD(builder->lock_row_places) = track->rows.count;
        *ARRAY_ADD(track->rows) = (struct event_row){.thread = interval->thread};
    }
    uint32_t blocker = interval->blocker ? interval->blocker->index : NO_THREAD;
    union lock_detail detail = {.lock = interval->lock,
                                .other = (interval->waiting ? blocker : interval->site) & NO_THREAD,
                                .waiting = interval->waiting,
                                .shared = interval->shared,
                                .unfinished = interval->unfinished};
    series_add(&builder->events->store,
               &track->rows.items[builder->lock_row_places.items[place - 1]].series,
               (struct series_item){interval->start_ns, interval->end_ns,
                                    (double)(interval->end_ns - interval->start_ns), detail.bits});
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *const *a = left, *const *b = right;
    int order = COMPARE((*b)->contended > 0, (*a)->contended > 0);
    order = order ? order : COMPARE((*b)->wait_ns, (*a)->wait_ns);
    return order ? order : COMPARE(*a, *b);
}

/* A first replay finds the locks that were waited for most, which get tracks of their own. */
static void build_locks(struct builder *builder)
{
    struct events *events = builder->events;
    lock_list *locks = &builder->found->locks;
    *locks = locks_replay(events->trace, builder->process, NULL, NULL);
    ARRAY(const struct lock *) ranked = {0};
    for (size_t i = 0; i < locks->count; i++) {
        *ARRAY_ADD(builder->numbered) = NULL;
        if (locks->items[i].acquisitions || locks->items[i].wait_ns)
            *ARRAY_ADD(ranked) = &locks->items[i];
    }
    ARRAY_SORT(ranked, compare_locks);
    struct event_track *track = NULL;
    for (size_t i = 0; i < ranked.count && i <= LOCK_TRACKS_MAX; i++) {
        track = add_track(events, builder->process, EVENTS_LOCK, "Other locks", 0);
        if (i == LOCK_TRACKS_MAX)
            break;
        track->lock = ranked.items[i];
        track->name = track->lock->name;
        builder->numbered.items[track->lock - locks->items] = track;
    }
    for (size_t i = 0; i < locks->count; i++)
        if (!builder->numbered.items[i])
            builder->numbered.items[i] = track;
    if (track) {
        lock_list again = locks_replay(events->trace, builder->process, add_lock_interval, builder);
        locks_free(&again);
    }
    free(ranked.items);
}

/* ---- Plots and memory ----------------------------------------------------------------------- */

static void add_point(void *builder, const struct plot_point *point)
{
    add_item(builder, EVENTS_PLOT, point->plot,
             (struct series_item){point->ns, point->ns, point->value, 0});
}

static void build_plots(struct builder *builder)
{
    builder->found->plots =
        plots_replay(builder->events->trace, builder->process, add_point, builder);
    for (size_t i = 0; i < builder->found->plots.count; i++) {
        struct event_track *track = numbered(builder, EVENTS_PLOT, i);
        track->plot = &builder->found->plots.items[i];
        track->name = track->plot->name;
    }
}

static void add_change(void *builder, const struct memory_change *change)
{
    add_item(builder, EVENTS_MEMORY, change->pool,
             (struct series_item){change->ns, change->ns, (double)change->live_bytes, 0});
}

static void build_memory(struct builder *builder)
{
    builder->found->pools =
        memory_replay(builder->events->trace, builder->process, add_change, builder);
    for (size_t i = 0; i < builder->found->pools.count; i++) {
        struct event_track *track = numbered(builder, EVENTS_MEMORY, i);
        track->pool = &builder->found->pools.items[i];
        track->name = track->pool->name;
    }
}

/* ---- Scheduling ----------------------------------------------------------------------------- */

static void build_usage(struct events *events, const struct trace_usage *usage)
{
    if (usage->samples.count < 2)
        return;
    struct event_track *track =
        add_track(events, usage->process, EVENTS_USAGE,
                  usage->track ? usage->track->name : usage->name, USAGE_ROWS);
    track->usage = usage;
    const struct trace_usage_sample *last = usage->samples.items + usage->samples.count - 1;
    for (const struct trace_usage_sample *at = usage->samples.items; at <= last; at++) {
        const struct trace_usage_sample *next = at + (at < last);
        double ns = (double)MAX(next->ns - at->ns, 1);
        uint64_t faults =
            next->minor_faults + next->major_faults - at->minor_faults - at->major_faults;
        /* The kernel adds to its totals in steps, so one interval can be given too much. */
        double rates[USAGE_ROWS] = {
            MIN(100 * (double)(next->running_ns - at->running_ns) / ns, 100),
            MIN(100 * (double)(next->queued_ns - at->queued_ns) / ns, 100),
            1e9 * (double)faults / ns};
        for (size_t row = 0; row < USAGE_ROWS; row++)
            series_add(&events->store, &track->rows.items[row].series,
                       (struct series_item){at->ns, at->ns, rates[row],
                                            (uint64_t)(at - usage->samples.items)});
    }
}

/* ---- GPU use -------------------------------------------------------------------------------- */

typedef ARRAY(struct work_order *) work_orders;

static struct work_order *earliest(const work_orders *orders)
{
    struct work_order *found = NULL;
    for (size_t i = 0; i < orders->count; i++) {
        const struct work *work = work_order_peek(orders->items[i]);
        if (work && (!found || work->start_ns < work_order_peek(found)->start_ns))
            found = orders->items[i];
    }
    return found;
}

static void build_gpu_use(struct events *events)
{
    struct trace_track *const *tracks = events->trace->tracks.items;
    work_orders orders = {0};
    uint64_t zones = 0;
    /* A process's queues are its last tracks. */
    for (size_t first = 0, end; first < events->trace->tracks.count; first = end) {
        end = first + 1;
        if (tracks[first]->kind != TRACK_GPU)
            continue;
        zones += tracks[first]->zones;
        while (end < events->trace->tracks.count && tracks[end]->process == tracks[first]->process)
            zones += tracks[end++]->zones;
        *ARRAY_ADD(orders) =
            work_order_create(events->trace, tracks + first, end - first, TRACE_WHOLE);
    }
    struct progress *progress = progress_begin(zones);
    struct series_item busy = {.end_ns = INT64_MIN};
    for (struct work_order *order; (order = earliest(&orders)) && progress_advance(progress, 1);
         work_order_pop(order)) {
        const struct work *work = work_order_peek(order);
        if (work->role == ROLE_MARKER)
            continue;
        if (work->start_ns > busy.end_ns) {
            if (busy.end_ns != INT64_MIN)
                series_add(&events->store, &events->gpu_busy, busy);
            busy.start_ns = work->start_ns;
        }
        busy.end_ns = MAX(busy.end_ns, work->end_ns);
    }
    if (busy.end_ns != INT64_MIN)
        series_add(&events->store, &events->gpu_busy, busy);
    for (size_t i = 0; i < orders.count; i++)
        work_order_destroy(orders.items[i]);
    free(orders.items);
}

/* ---- All of them ---------------------------------------------------------------------------- */

struct events *events_build(struct trace *trace)
{
    static void (*const steps[])(struct builder *) = {build_frames, build_messages, build_locks,
                                                      build_plots, build_memory};
    struct events *events = allocate(1, sizeof *events);
    events->trace = trace;
    events->processes = allocate(trace->processes.count, sizeof *events->processes);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct builder builder = {
            .events = events, .process = trace->processes.items[i], .found = &events->processes[i]};
        for (size_t step = 0; step < COUNT_OF(steps); step++) {
            builder.numbered.count = 0;
            steps[step](&builder);
        }
        dictionary_free(&builder.lock_rows);
        FREE_ALL(builder.numbered.items, builder.lock_row_places.items, builder.message.data);
    }
    for (size_t i = 0; i < trace->usage.count; i++)
        build_usage(events, &trace->usage.items[i]);
    build_gpu_use(events);
    return events;
}

void events_destroy(struct events *events)
{
    for (size_t i = 0; i < events->tracks.count; i++) {
        struct event_track *track = events->tracks.items[i];
        for (size_t row = 0; row < track->rows.count; row++)
            series_free(&track->rows.items[row].series);
        FREE_ALL(track->rows.items, track);
    }
    for (size_t i = 0; i < events->trace->processes.count; i++) {
        struct process_events *found = &events->processes[i];
        frames_free(&found->frames);
        locks_free(&found->locks);
        free(found->plots.items);
        memory_free(&found->pools);
        series_free(&found->images);
    }
    series_free(&events->gpu_busy);
    series_store_free(&events->store);
    FREE_ALL(events->tracks.items, events->processes, events);
}
