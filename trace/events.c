/* Decodes a chunk's events, and merges the threads' into time order. */
#include "trace/chunk.h"
#include "trace/priority.h"
#include "trace/progress.h"

#define EVENT_SIZE_LEAST 4

static bool uses_too_much(const struct trace_cursor *cursor, const struct trace_process *process,
                          struct event_reader reader)
{
    uint64_t used = 0;
    for (const struct trace_event *event; (event = chunk_next_event(process, &reader));)
        used += cursor->strings.items[event->attributes].size;
    return used > CHUNK_USED_MAX;
}

void chunk_open_events(struct trace_cursor *cursor, const struct trace_process *process,
                       const struct event_chunk *from, struct event_reader *reader)
{
    struct chunk chunk;
    bool good = chunk_read(cursor, &from->ref, 0, &chunk);
    reader->in = good ? chunk.events : (struct reader){0};
    reader->types_seen = 0;
    reader->string_count = cursor->strings.count;
    if (good && chunk_may_use_too_much(cursor, reader_left(&reader->in) / EVENT_SIZE_LEAST) &&
        uses_too_much(cursor, process, *reader)) {
        good = chunk_damaged(cursor, &from->ref, 0);
        reader->in = (struct reader){0};
    }
    if (good)
        chunk_expand_payloads(cursor, process);
}

const struct trace_event *chunk_next_event(const struct trace_process *process,
                                           struct event_reader *reader)
{
    struct reader in = reader->in;
    if (!reader_left(&in))
        return NULL;
    uint64_t type = get_varint_upto(&in, EVENT_TYPES_MAX - 1), site = get_varint(&in);
    struct trace_event *event = &reader->events[type];
    if (!(reader->types_seen >> type & 1))
        *event = (struct trace_event){.type = (enum event_type)type};
    reader->types_seen |= UINT64_C(1) << type;
    event->site = site < process->sites.count ? (uint32_t)site : 0;
    event->attributes = (uint32_t)get_varint_upto(&in, reader->string_count - 1);
    /* A field that is left out is zero, here and for the next event's differences. */
    size_t count = get_varint_upto(&in, FORMAT_FIELDS_MAX);
    for (size_t i = 0; i < count; i++)
        event->fields[i] += unzigzag(get_varint(&in));
    for (size_t i = count; i < FORMAT_FIELDS_MAX; i++)
        event->fields[i] = 0;
    reader->in = in;
    return in.failed ? NULL : event;
}

void trace_scan_events(struct trace_cursor *cursor, const struct trace_process *process,
                       enum event_type type,
                       bool (*visit)(void *context, const struct trace_track *thread,
                                     const struct trace_event *event, const struct bytes *strings),
                       void *context)
{
    const struct process_index *contents = process->contents;
    struct event_reader reader;
    for (size_t i = 0; i < contents->event_chunks.count; i++) {
        const struct event_chunk *chunk = &contents->event_chunks.items[i];
        if (!(chunk->types >> type & 1))
            continue;
        const struct trace_track *thread = track_at(&contents->streams, chunk->stream);
        chunk_open_events(cursor, process, chunk, &reader);
        for (const struct trace_event *event; (event = chunk_next_event(process, &reader));)
            if (event->type == type && !visit(context, thread->contents->listed ? thread : NULL,
                                              event, cursor->strings.items))
                return;
    }
}

uint64_t trace_event_types(const struct trace_process *process)
{
    uint64_t types = 0;
    for (size_t i = 0; i < process->contents->event_chunks.count; i++)
        types |= process->contents->event_chunks.items[i].types;
    return types;
}

/* A chunk that is being merged. It has taken the buffers that it was read into. */
struct open_chunk {
    const struct event_chunk *from;
    const struct trace_event *event; /* the next */
    struct buffer packed, plain, expanded;
    ARRAY(struct bytes) strings;
    struct event_reader reader;
};

struct merge {
    const struct trace_process *process;
    uint64_t types;
    ARRAY(struct open_chunk *) heap;
};

/* Chunks are in file order, which is each stream's own, so that breaks ties. */
static bool is_earlier(struct open_chunk *const *a, struct open_chunk *const *b)
{
    uint64_t left = (*a)->event->fields[0], right = (*b)->event->fields[0];
    return left < right || (left == right && (*a)->from < (*b)->from);
}

PRIORITY_QUEUE(chunks, struct open_chunk *, is_earlier)

/* An event of a type that its chunk does not declare is passed over. */
static bool advance(const struct merge *merge, struct open_chunk *chunk)
{
    do
        chunk->event = chunk_next_event(merge->process, &chunk->reader);
    while (chunk->event && !(merge->types & chunk->from->types & EVENT_BIT(chunk->event->type)));
    return chunk->event;
}

static void close_chunk(struct open_chunk *chunk)
{
    FREE_ALL(chunk->packed.data, chunk->plain.data, chunk->expanded.data, chunk->strings.items,
             chunk);
}

static void push_chunk(struct merge *merge, struct trace_cursor *cursor,
                       const struct event_chunk *from)
{
    struct open_chunk *chunk = allocate(1, sizeof *chunk);
    chunk_open_events(cursor, merge->process, from, &chunk->reader);
    chunk->from = from;
    chunk->packed = cursor->packed;
    chunk->plain = cursor->plain;
    chunk->expanded = cursor->expanded;
    chunk->strings.items = cursor->strings.items;
    cursor->packed = cursor->plain = cursor->expanded = (struct buffer){0};
    cursor->strings.items = NULL;
    cursor->strings.capacity = 0;
    if (!advance(merge, chunk)) {
        close_chunk(chunk);
        return;
    }
    *ARRAY_ADD(merge->heap) = chunk;
    chunks_rise(merge->heap.items, merge->heap.count);
}

/* Moves the earliest chunk on by one event. */
static void step(struct merge *merge)
{
    if (advance(merge, merge->heap.items[0]))
        chunks_sink(merge->heap.items, merge->heap.count);
    else
        close_chunk(chunks_take(merge->heap.items, &merge->heap.count));
}

static int compare_first_ticks(const void *left, const void *right)
{
    const struct event_chunk *const *a = left, *const *b = right;
    int order = COMPARE((*a)->first_ticks, (*b)->first_ticks);
    return order ? order : COMPARE(*a, *b);
}

bool trace_merge_events(struct trace *trace, const struct trace_process *process, uint64_t types,
                        struct trace_window window,
                        bool (*visit)(void *context, const struct timed_event *event),
                        void *context)
{
    const struct process_index *contents = process->contents;
    ARRAY(const struct event_chunk *) chunks = {0};
    for (size_t i = 0; i < contents->event_chunks.count; i++) {
        const struct event_chunk *chunk = &contents->event_chunks.items[i];
        if (chunk->types & types && trace_time_ns(process, chunk->first_ticks) <= window.to_ns &&
            trace_time_ns(process, chunk->last_ticks) >= window.from_ns)
            *ARRAY_ADD(chunks) = chunk;
    }
    if (!chunks.count)
        return true;
    ARRAY_SORT(chunks, compare_first_ticks);

    struct trace_cursor *cursor = trace_cursor_create(trace);
    struct merge merge = {.process = process, .types = types};
    struct progress *progress = progress_begin(chunks.count);
    bool going = true;
    for (size_t next = 0; going && (next < chunks.count || merge.heap.count);) {
        const struct open_chunk *first = merge.heap.count ? merge.heap.items[0] : NULL;
        if (next < chunks.count &&
            (!first || chunks.items[next]->first_ticks <= first->event->fields[0])) {
            push_chunk(&merge, cursor, chunks.items[next++]);
            going = progress_advance(progress, 1);
            continue;
        }
        if (!first)
            break;
        const struct trace_track *thread = contents->streams.items[first->from->stream];
        struct timed_event event = {trace_time_ns(process, first->event->fields[0]), first->event,
                                    thread->contents->listed ? thread : NULL,
                                    first->strings.items[first->event->attributes]};
        if (event.ns >= window.from_ns && event.ns <= window.to_ns)
            going = visit(context, &event);
        step(&merge);
    }
    while (merge.heap.count)
        close_chunk(merge.heap.items[--merge.heap.count]);
    FREE_ALL(merge.heap.items, chunks.items);
    trace_cursor_destroy(cursor);
    return going;
}

bool trace_paused_between(const struct trace_process *process, int64_t from_ns, int64_t to_ns)
{
    size_t low = 0, high = process->pauses.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->pauses.items[middle].start_ns < from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < process->pauses.count && process->pauses.items[low].start_ns <= to_ns;
}
