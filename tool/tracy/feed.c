#include "tool/tracy/feed.h"

#include "tool/text.h"
#include "trace/format/clock.h"

static const char *const fold_words[FOLDS] = {
    [FOLD_NAMES] = "zones past Tracy's limit on run-time names, counted under their sites",
    [FOLD_SITES] = "sites past Tracy's limit on source locations, counted as \"(other sites)\"",
    [FOLD_THREADS] = "threads and fibers past Tracy's limit, which take turns on shared rows",
    [FOLD_THREADS_LOST] = "threads and fibers past Tracy's limit whose zones are left out",
    [FOLD_QUEUES] = "GPU queues past Tracy's limit, which share one context",
    [FOLD_OVERLAP_LOST] = "zones left out because too many others overlap them",
    [FOLD_GPU_UNFINISHED] = "unfinished GPU zones, which have no times and are left out",
    [FOLD_LOCK_THREADS] = "locks with more than 64 threads, shown as one lock for each 64",
    [FOLD_LOCK_GIVEN_UP] = "waits that did not get their lock, ended by a hold of no length",
    [FOLD_IMAGE_SIZE] = "frame images scaled down to Tracy's limit",
    [FOLD_IMAGE_LOST] = "frame images left out, since Tracy takes one for each main frame",
    [FOLD_TIME] = "times past Tracy's limit of 39 hours, moved to that limit",
    [FOLD_TEXTS] = "texts past Tracy's limit on distinct ones, shown as \"(too many texts)\"",
};

struct feed *feed_create(struct link *link, const struct trace *trace)
{
    struct feed *feed = allocate(1, sizeof *feed);
    feed->link = link;
    link->answer = names_answer;
    link->context = feed;

    const struct trace_process *first = trace->processes.count ? trace->processes.items[0] : NULL;
    /* Not the trace's start, which moves when the samples of CPU time arrive. */
    feed->start_ns = first ? first->start_ns : 0;
    char *host_info = text_format("Recorded by: Tandem\nHost: %s\nCommand: %s\n",
                                  first ? first->host : "", first ? first->command : "");
    link_welcome(link, &(struct welcome){first ? first->pid : 0,
                                         first ? first->wall_start_ns / NS_PER_S : 0,
                                         first ? first->name : "(empty)", host_info});
    free(host_info);
    return feed;
}

static void free_process(struct fed_process *process)
{
    if (!process)
        return;
    for (size_t i = 0; i < process->tracks.capacity; i++) {
        struct fed_track *track = process->tracks.slots[i].value;
        if (track)
            FREE_ALL(track->walk.open.items, track);
    }
    table_free(&process->tracks);
    table_free(&process->series);
    locks_forget(&process->locks);
    FREE_ALL(process->locations.items, process);
}

void feed_destroy(struct feed *feed)
{
    for (size_t i = 0; i < feed->processes.capacity; i++)
        free_process(feed->processes.slots[i].value);
    for (size_t i = 0; i < feed->lanes.count; i++) {
        struct lanes *lanes = feed->lanes.items[i];
        for (size_t lane = 0; lane < lanes->list.count; lane++)
            free(lanes->list.items[lane].open.items);
        FREE_ALL(lanes->list.items, lanes);
    }
    free_each((void *const *)feed->series.items, feed->series.count);
    table_free(&feed->processes);
    dictionary_free(&feed->named_locations);
    dictionary_free(&feed->places);
    dictionary_free(&feed->strings);
    dictionary_free(&feed->locations);
    dictionary_free(&feed->series_keys);
    buffer_free(&feed->scratch);
    FREE_ALL(feed->thread_names.items, feed->shared_threads.items, feed->series.items,
             feed->lanes.items, feed->images.items, feed->place_starts.items, feed->functions.items,
             feed->texts.seen, feed);
}

/* The table's entry, which starts as zeros. */
static void *entry(struct table *table, uint64_t key, size_t size)
{
    void *value = table_get(table, key);
    if (!value)
        must(table_put(table, key, value = allocate(1, size)));
    return value;
}

static void feed_process(struct feed *feed, const struct trace_process *process,
                         const uint64_t *numbers, size_t first_track, size_t end_track)
{
    feed->process = process;
    feed->fed = entry(&feed->processes, trace_process_id(process), sizeof *feed->fed);
    if (!feed->first_process)
        feed->first_process = feed->fed;
    for (size_t i = first_track; i < end_track; i++)
        feed->tracks[i] = entry(&feed->fed->tracks, numbers[i], sizeof(struct fed_track));
    for (size_t i = first_track; i < end_track && !feed->link->ended; i++) {
        const struct trace_track *track = feed->trace->tracks.items[i];
        (track->kind == TRACK_THREAD ? zones_send : spans_send)(feed, track);
    }
    events_send(feed);
}

void feed_pass(struct feed *feed, struct trace *trace, bool last)
{
    uint64_t *numbers = trace_track_numbers(trace);
    feed->trace = trace;
    feed->cursor = trace_cursor_create(trace);
    feed->tracks = allocate(trace->tracks.count, sizeof(struct fed_track *));
    feed->last = last;
    for (size_t i = 0, first = 0, end = 0; i < trace->processes.count; i++, first = end) {
        while (end < trace->tracks.count && trace->tracks.items[end]->process->index == i)
            end++;
        feed_process(feed, trace->processes.items[i], numbers, first, end);
    }
    if (feed->symbols)
        symbols_destroy(feed->symbols);
    feed->symbols = NULL;
    trace_cursor_destroy(feed->cursor);
    FREE_ALL(feed->tracks, numbers);
}

bool feed_finish(struct feed *feed, void (*say)(const char *format, ...))
{
    struct link *link = feed->link;
    for (size_t i = 0; i < FOLDS && !link->ended; i++) {
        if (!feed->folds[i])
            continue;
        char *line = text_format("%s: %s", fold_words[i], text_count(feed->folds[i]).text);
        say("%s", line);
        events_send_info(feed, line);
        free(line);
    }
    /* Tracy waits for every other kind of name before it hangs up, but not for these. */
    while (feed->frame_names_owed && !link->ended)
        link_converse(link, LINK_PATIENCE);
    if (link->ended)
        return false;
    LINK_SEND(link, ITEM_LEAVE_OPEN, 0);
    LINK_SEND(link, ITEM_TERMINATE, 0);
    while (!link->ended)
        link_converse(link, LINK_PATIENCE);
    return !link->fault;
}
