#include "trace/follow.h"

#include "trace/index.h"

uint64_t trace_process_id(const struct trace_process *process)
{
    return process->contents->instance;
}

uint64_t *trace_track_numbers(const struct trace *trace)
{
    uint64_t *numbers = allocate(trace->tracks.count, sizeof *numbers);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct process_index *contents = trace->processes.items[i]->contents;
        const track_list *lists[] = {&contents->streams, &contents->contexts};
        for (size_t list = 0; list < COUNT_OF(lists); list++)
            for (size_t id = 0; id < lists[list]->count; id++) {
                const struct trace_track *track = lists[list]->items[id];
                if (track && track->index < trace->tracks.count &&
                    trace->tracks.items[track->index] == track)
                    numbers[track->index] = id * COUNT_OF(lists) + list;
            }
    }
    return numbers;
}

size_t trace_first_new_piece(const struct trace_track *track, const struct trace_mark *mark)
{
    size_t index = track->contents->pieces.count;
    while (index && track->contents->pieces.items[index - 1].chunk >= mark->chunks)
        index--;
    return index;
}

/* Events are chosen by their ticks, which no refit changes. */
struct tick_range {
    uint64_t from, until;
    bool (*visit)(void *context, const struct timed_event *event);
    void *context;
};

static bool visit_in_range(void *context, const struct timed_event *timed)
{
    const struct tick_range *range = context;
    uint64_t ticks = timed->event->fields[0];
    return ticks < range->from || ticks >= range->until || range->visit(range->context, timed);
}

static void merge_range(struct trace *trace, const struct trace_process *process, uint64_t types,
                        size_t first_chunk, struct tick_range range)
{
    if (range.from >= range.until || first_chunk >= process->contents->event_chunks.count)
        return;
    struct process_index contents = *process->contents;
    contents.event_chunks.items += first_chunk;
    contents.event_chunks.count -= first_chunk;
    struct trace_process part = *process;
    part.contents = &contents;
    struct trace_window window = {range.from ? trace_time_ns(process, range.from) : INT64_MIN,
                                  trace_time_ns(process, range.until)};
    trace_merge_events(trace, &part, types, window, visit_in_range, &range);
}

void trace_follow_events(struct trace *trace, const struct trace_process *process, uint64_t types,
                         struct trace_mark *mark, bool last,
                         bool (*visit)(void *context, const struct timed_event *event),
                         void *context)
{
    const struct process_index *contents = process->contents;
    uint64_t end_ticks = MAX(contents->last_ticks + 1, mark->end_ticks);
    uint64_t until = last ? end_ticks : mark->end_ticks;
    merge_range(trace, process, types, mark->chunks,
                (struct tick_range){0, mark->next_ticks, visit, context});
    merge_range(trace, process, types, 0,
                (struct tick_range){mark->next_ticks, until, visit, context});
    *mark = (struct trace_mark){MAX(contents->event_chunks.count, mark->chunks), until, end_ticks};
}
