#include "tool/cli/info_events.h"

#include <math.h>
#include <stdio.h>

#include "tool/analysis/replay.h"
#include "tool/cli/table.h"
#include "tool/json.h"

enum {
    LISTED_MAX = 1000, /* of messages, locks, a lock's blames and a pool's live groups */
    ROWS_SHOWN = 20
};

struct description {
    struct trace *trace;
    const struct trace_process *process;
    struct symbols *symbols;
    json_t *root;
    uint64_t messages;
};

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

static const char *thread_name(const struct trace_track *thread)
{
    return thread ? thread->name : "";
}

static void set_callstack(const struct description *in, json_t *object, struct bytes addresses,
                          int64_t ns)
{
    json_t *array = add_array(object, "callstack");
    stack_frames frames = {0};
    symbols_resolve(in->symbols, in->process, addresses, ns, &frames);
    for (size_t i = 0; i < frames.count; i++) {
        char *text = stack_frame_text(&frames.items[i]);
        json_array_append_new(array, text_json(bytes_of_text(text)));
        free(text);
    }
    free(frames.items);
}

static void add_misuse(const struct description *in, const char *what, const char *name,
                       uint64_t count)
{
    if (!count)
        return;
    json_t *item = add_object(json_object_get(in->root, "misuse"));
    set_text(item, "problem", what);
    set_text(item, "name", name);
    set_number(item, "count", count);
}

static void describe_frames(const struct description *in)
{
    frame_series_list list = frames_replay(in->trace, in->process, NULL, NULL);
    json_t *array = add_array(in->root, "frame_series");
    set_number(in->root, "frames", 0);
    for (size_t i = 0; i < list.count; i++) {
        struct frame_series *series = &list.items[i];
        json_t *item = add_object(array);
        if (series->main)
            set_number(in->root, "frames", series->marks);
        set_text(item, "name", series->name);
        set_number(item, "marks", series->marks);
        set_number(item, "count", series->count);
        set_number(item, "min_ns", series->min_ns);
        set_number(item, "mean_ns", series->count ? series->total_ns / series->count : 0);
        uint64_t tail_ns = histogram_at_rank(&series->durations, (series->count * 99 + 99) / 100);
        set_number(item, "p99_ns", MIN(MAX(tail_ns, series->min_ns), series->max_ns));
        set_number(item, "max_ns", series->max_ns);
        add_misuse(in, "a frame began or ended without its other edge", series->name,
                   series->unmatched);
    }
    frames_free(&list);
    set_number(in->root, "frame_images",
               frame_images_replay(in->trace, in->process, TRACE_WHOLE, NULL, NULL));
}

static void describe_plots(const struct description *in)
{
    plot_list list = plots_replay(in->trace, in->process, NULL, NULL);
    json_t *array = add_array(in->root, "plots");
    for (size_t i = 0; i < list.count; i++) {
        const struct plot *plot = &list.items[i];
        json_t *item = add_object(array);
        set_text(item, "name", plot->name);
        set_number(item, "count", plot->count);
        set_real(item, "min", plot->min);
        set_real(item, "mean", plot->count ? plot->sum / (double)plot->count : 0);
        set_real(item, "max", plot->max);
        set_real(item, "last", plot->last);
    }
    free(list.items);
}

static bool describe_message(void *context, const struct timed_event *timed)
{
    struct description *in = context;
    if (in->messages++ >= LISTED_MAX)
        return true;
    json_t *item = add_object(json_object_get(in->root, "messages"));
    struct bytes text = trace_attribute(timed->attributes, ATTRIBUTE_TEXT);
    set_number(item, "time_ns", (uint64_t)timed->ns);
    set_number(item, "since_start_ns", (uint64_t)(timed->ns - in->trace->start_ns));
    set_text(item, "thread", thread_name(timed->thread));
    set_text(item, "severity", message_severity(timed->event));
    set_number(item, "color", timed->event->fields[MESSAGE_COLOR]);
    json_object_set_new(item, "text", text_json(text));
    set_callstack(in, item, trace_attribute(timed->attributes, ATTRIBUTE_CALLSTACK), timed->ns);
    return true;
}

static void describe_memory(const struct description *in)
{
    memory_pool_list list = memory_replay(in->trace, in->process, NULL, NULL);
    json_t *pools = add_array(in->root, "memory_pools"), *live = add_array(in->root, "live_memory");
    for (size_t i = 0; i < list.count; i++) {
        const struct memory_pool *pool = &list.items[i];
        json_t *item = add_object(pools);
        set_text(item, "name", pool->name);
        set_number(item, "allocations", pool->allocations);
        set_number(item, "frees", pool->frees);
        set_number(item, "allocated_bytes", pool->allocated_bytes);
        set_number(item, "peak_bytes", pool->peak_bytes);
        set_number(item, "live_count", pool->live_count);
        set_number(item, "live_bytes", pool->live_bytes);
        add_misuse(in, "memory was freed that was not live", pool->name, pool->unknown_frees);
        add_misuse(in, "an address was allocated while it was live", pool->name,
                   pool->double_allocations);
        for (size_t g = 0; g < MIN(pool->live.count, LISTED_MAX); g++) {
            const struct live_group *group = &pool->live.items[g];
            item = add_object(live);
            set_text(item, "pool", pool->name);
            set_number(item, "count", group->count);
            set_number(item, "bytes", group->bytes);
            set_callstack(in, item, group->callstack, group->first_ns);
        }
    }
    memory_free(&list);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns)
                                    : COMPARE(b->hold_ns, a->hold_ns);
}

static void describe_locks(const struct description *in)
{
    lock_list list = locks_replay(in->trace, in->process, NULL, NULL);
    ARRAY_SORT(list, compare_locks);
    set_number(in->root, "lock_count", list.count);
    json_t *locks = add_array(in->root, "locks"), *blames = add_array(in->root, "blocked");
    for (size_t i = 0; i < MIN(list.count, LISTED_MAX); i++) {
        const struct lock *lock = &list.items[i];
        json_t *item = add_object(locks);
        set_text(item, "name", lock->name);
        set_text(item, "file", trace_site(in->process, lock->site)->file);
        set_number(item, "line", trace_site(in->process, lock->site)->line);
        set_number(item, "acquisitions", lock->acquisitions);
        set_number(item, "contended", lock->contended);
        set_number(item, "wait_ns", (uint64_t)lock->wait_ns);
        set_number(item, "max_wait_ns", (uint64_t)lock->max_wait_ns);
        set_number(item, "hold_ns", (uint64_t)lock->hold_ns);
        set_number(item, "max_hold_ns", (uint64_t)lock->max_hold_ns);
        for (size_t b = 0; b < MIN(lock->blames.count, LISTED_MAX); b++) {
            item = add_object(blames);
            set_text(item, "lock", lock->name);
            set_text(item, "waiter", thread_name(lock->blames.items[b].waiter));
            set_text(item, "holder", thread_name(lock->blames.items[b].holder));
            set_number(item, "wait_ns", (uint64_t)lock->blames.items[b].ns);
        }
    }
    locks_free(&list);
}

json_t *info_events_describe(struct trace *trace, const struct trace_process *process,
                             struct symbols *symbols)
{
    struct description in = {trace, process, symbols, json_object(), 0};
    json_t *lines = add_array(in.root, "app_info"), *pauses = add_array(in.root, "pauses");
    for (size_t i = 0; i < process->app_info.count; i++)
        json_array_append_new(lines, text_json(bytes_of_text(process->app_info.items[i])));
    for (size_t i = 0; i < process->pauses.count; i++) {
        const struct trace_pause *pause = &process->pauses.items[i];
        json_t *item = add_object(pauses);
        set_number(item, "start_ns", (uint64_t)pause->start_ns);
        set_number(item, "since_start_ns", (uint64_t)(pause->start_ns - trace->start_ns));
        set_number(item, "length_ns", (uint64_t)(pause->end_ns - pause->start_ns));
    }
    add_array(in.root, "misuse");
    describe_frames(&in);
    describe_plots(&in);
    add_array(in.root, "messages");
    trace_merge_events(trace, process, EVENT_BIT(EVENT_MESSAGE), TRACE_WHOLE, describe_message,
                       &in);
    set_number(in.root, "message_count", in.messages);
    describe_memory(&in);
    describe_locks(&in);
    return in.root;
}

static int compare_running(const void *left, const void *right)
{
    const struct trace_usage *a = *(const void *const *)left, *b = *(const void *const *)right;
    return COMPARE(b->samples.items[b->samples.count - 1].running_ns,
                   a->samples.items[a->samples.count - 1].running_ns);
}

json_t *info_usage_describe(const struct trace *trace)
{
    ARRAY(const struct trace_usage *) threads = {0};
    for (size_t i = 0; i < trace->usage.count; i++)
        if (trace->usage.items[i].samples.count)
            *ARRAY_ADD(threads) = &trace->usage.items[i];
    ARRAY_SORT(threads, compare_running);
    json_t *array = json_array();
    for (size_t i = 0; i < threads.count; i++) {
        const struct trace_usage *usage = threads.items[i];
        const struct trace_usage_sample *last = &usage->samples.items[usage->samples.count - 1];
        int64_t life_ns = last->ns - usage->samples.items->ns;
        json_t *item = add_object(array);
        set_text(item, "process", usage->process ? usage->process->name : usage->process_name);
        set_text(item, "thread", usage->track ? usage->track->name : usage->name);
        set_number(item, "pid", usage->pid);
        set_number(item, "tid", usage->tid);
        set_number(item, "running_ns", (uint64_t)last->running_ns);
        set_number(item, "queued_ns", (uint64_t)last->queued_ns);
        set_number(item, "blocked_ns",
                   (uint64_t)MAX(life_ns - last->running_ns - last->queued_ns, 0));
        set_number(item, "minor_faults", last->minor_faults);
        set_number(item, "major_faults", last->major_faults);
    }
    free(threads.items);
    return array;
}

/* ---- Tables --------------------------------------------------------------------------------- */

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), size = strlen(ending);
    return length >= size && !strcmp(text + length - size, ending);
}

/* A number's unit is in its key. Of a call stack, the innermost frame is shown. */
static void add_value(struct table *table, const char *key, const json_t *value)
{
    json_int_t number = json_integer_value(value);
    struct short_text text = text_count((uint64_t)number);
    if (json_is_array(value))
        value = json_array_get(value, 0);
    if (ends_with(key, "_ns"))
        text = text_duration(number);
    else if (ends_with(key, "bytes"))
        text = text_size((uint64_t)number);
    else if (ends_with(key, "id"))
        snprintf(text.text, sizeof text.text, "%lld", number);
    else if (json_is_real(value))
        snprintf(text.text, sizeof text.text, "%.6g", json_real_value(value));
    table_add(table, json_is_string(value)   ? json_string_value(value)
                     : json_is_number(value) ? text.text
                                             : "");
}

/* `columns` has a word for each: a key, or heading=key. `total` is how many rows there would be
 * without LISTED_MAX, or 0. */
static void print_rows(const json_t *rows, uint64_t total, const char *alignments,
                       const char *columns)
{
    if (!json_array_size(rows))
        return;
    struct table table = {.alignments = alignments, .indent = "  "};
    size_t shown = MIN(json_array_size(rows), ROWS_SHOWN);
    for (size_t row = 0; row <= shown; row++) {
        char *words = text_format("%s", columns), *rest = words;
        for (char *word; (word = strsep(&rest, " "));) {
            char *key = word, *heading = strsep(&key, "=");
            key = key ? key : heading;
            if (row)
                add_value(&table, key, json_object_get(json_array_get(rows, row - 1), key));
            else
                table_add(&table, heading);
        }
        free(words);
    }
    putchar('\n');
    table_print(&table);
    total = MAX(total, json_array_size(rows));
    if (total > shown)
        printf("  and %s more\n", text_count(total - shown).text);
}

void info_events_print(const json_t *events)
{
    static const struct {
        const char *key, *total, *alignments, *columns;
    } tables[] = {
        {"pauses", "", "rr", "paused-at=since_start_ns for=length_ns"},
        {"frame_series", "", "lrrrrr",
         "frames=name count min=min_ns mean=mean_ns p99=p99_ns max=max_ns"},
        {"plots", "", "lrrrrr", "plot=name points=count min mean max last"},
        {"messages", "message_count", "rlll", "at=since_start_ns thread severity message=text"},
        {"memory_pools", "", "lrrrrrr",
         "pool=name allocations frees allocated=allocated_bytes peak=peak_bytes live=live_count "
         "in=live_bytes"},
        {"live_memory", "", "lrrl", "still-live-in=pool count size=bytes allocated-at=callstack"},
        {"locks", "lock_count", "lrrrrrr",
         "lock=name acquired=acquisitions contended waited=wait_ns longest=max_wait_ns "
         "held=hold_ns longest=max_hold_ns"},
        {"blocked", "", "lllr", "lock waiter blocked-by=holder for=wait_ns"},
        {"misuse", "", "llr", "problem in=name times=count"}};
    const json_t *lines = json_object_get(events, "app_info");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        if (!i)
            putchar('\n');
        print_line(text_format("  %s", json_string_value(json_array_get(lines, i))));
    }
    json_int_t images = json_integer_value(json_object_get(events, "frame_images"));
    if (images)
        printf("\n  %s frame images\n", text_count((uint64_t)images).text);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        print_rows(json_object_get(events, tables[i].key),
                   (uint64_t)json_integer_value(json_object_get(events, tables[i].total)),
                   tables[i].alignments, tables[i].columns);
}

void info_usage_print(const struct trace *trace)
{
    json_t *rows = info_usage_describe(trace);
    if (json_array_size(rows))
        printf("\nRunning or blocked\n");
    print_rows(rows, 0, "llrrrrrr",
               "process thread id=tid running=running_ns queued=queued_ns blocked=blocked_ns "
               "faults=minor_faults major=major_faults");
    json_decref(rows);
}
