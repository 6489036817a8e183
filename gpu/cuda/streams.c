#include "gpu/cuda/streams.h"

#include <stdlib.h>

#include "gpu/cuda/launches.h"
#include "trace/format/table.h"

/* A stream as it stood when the event was last recorded. */
struct event {
    struct mark last;
    struct causes *causes; /* `last` is among them */
    uint64_t capture;
    uint64_t ticks;
    uint32_t thread;
    struct place place;
    bool placed;
};

static struct table streams, events;
static struct stream *recent;

static void *get_or_add(struct table *table, uint64_t key, size_t size)
{
    void *entry = table_get(table, key);
    if (entry)
        return entry;
    entry = calloc(1, size);
    if (entry && table_put(table, key, entry))
        return entry;
    free(entry);
    engine_out_of_memory();
    return NULL;
}

static void add_cause(struct causes **list, struct cause cause)
{
    size_t count = *list ? (*list)->count : 0;
    for (size_t i = 0; i < count; i++) {
        struct cause *known = &(*list)->items[i];
        if (known->stream_key == cause.stream_key) {
            *known = known->order > cause.order ? *known : cause;
            return;
        }
    }
    struct causes *grown = realloc(*list, sizeof *grown + (count + 1) * sizeof cause);
    if (!grown) {
        engine_out_of_memory();
        return;
    }
    grown->items[count] = cause;
    grown->count = count + 1;
    *list = grown;
}

/* A stream's own work is in order anyway, and is left out. */
static void add_causes(struct causes **list, const struct causes *more, uint64_t own_key)
{
    for (size_t i = 0; more && i < more->count; i++)
        if (more->items[i].stream_key != own_key)
            add_cause(list, more->items[i]);
}

struct stream *stream_get(uint64_t key)
{
    struct stream *stream = get_or_add(&streams, key, sizeof *stream);
    if (!stream || stream->recent_link)
        return stream;
    if (recent)
        recent->recent_link = &stream->next_recent;
    stream->next_recent = recent;
    stream->recent_link = &recent;
    return recent = stream;
}

static void leave_recent(struct stream *stream)
{
    *stream->recent_link = stream->next_recent;
    if (stream->next_recent)
        stream->next_recent->recent_link = stream->recent_link;
    stream->recent_link = NULL;
}

void stream_destroyed(uint64_t key)
{
    struct stream *stream = table_get(&streams, key);
    if (!stream || stream->open)
        return;
    if (stream->recent_link)
        leave_recent(stream);
    free(stream->causes);
    free(table_remove(&streams, key));
}

void stream_capture_began(uint64_t key)
{
    static uint64_t captures;
    struct stream *stream = stream_get(key);
    if (stream)
        stream->capture = ++captures;
}

void stream_capture_ended(uint64_t key)
{
    const struct stream *origin = table_get(&streams, key);
    uint64_t capture = origin ? origin->capture : 0;
    for (size_t i = 0; capture && i < streams.capacity; i++) {
        struct stream *stream = streams.slots[i].value;
        if (stream && stream->capture == capture)
            stream->capture = 0;
    }
    for (size_t i = 0; capture && i < events.capacity; i++) {
        struct event *event = events.slots[i].value;
        if (event && event->capture == capture)
            event->capture = 0;
    }
}

void stream_waits_for(uint64_t key, CUevent event)
{
    const struct event *known = table_get(&events, (uintptr_t)event);
    struct stream *stream = known ? stream_get(key) : NULL;
    if (!stream || stream->capture)
        return;
    stream->capture = known->capture;
    add_causes(&stream->causes, known->causes, key);
}

void event_recorded(CUevent event, uint64_t key, const struct place *place, bool external)
{
    const struct stream *stream = stream_get(key);
    struct event *known = stream ? get_or_add(&events, (uintptr_t)event, sizeof *known) : NULL;
    if (!known)
        return;
    free(known->causes);
    *known = (struct event){.capture = external ? 0 : stream->capture,
                            .ticks = tandem_recorder_ticks(),
                            .thread = tandem_recorder_stream()};
    if (stream->capture)
        return;
    add_causes(&known->causes, stream->causes, key);
    if (!stream->last.id)
        return;
    known->last = stream->last;
    add_cause(&known->causes, (struct cause){key, stream->last.id, known->ticks});
    known->placed = place != NULL;
    if (place)
        known->place = *place;
}

void event_destroyed(CUevent event)
{
    struct event *known = table_remove(&events, (uintptr_t)event);
    if (known)
        free(known->causes);
    free(known);
}

/* A wait is sure to have covered a launch only if one thread made both calls: another thread's
 * launch is logged before the driver has it. */
void stream_was_awaited(uint64_t key, const struct place *place, struct wait wait)
{
    const struct stream *stream = table_get(&streams, key);
    if (!stream || (!stream->last.id && !stream->causes))
        return;
    if (stream->last.thread == wait.thread)
        launches_seen(stream->last, 0, wait.end_ticks);
    tandem_gpu_host_wait(wait.begin_ticks, place && stream->last.id ? place_track(*place) : 0, 0);
}

void event_was_awaited(CUevent event, struct wait wait)
{
    const struct event *known = table_get(&events, (uintptr_t)event);
    if (!known || known->ticks > wait.begin_ticks) {
        tandem_gpu_host_wait(wait.begin_ticks, 0, 0);
        return;
    }
    if (known->last.thread == known->thread)
        launches_seen(known->last, 0, wait.end_ticks);
    if (known->causes && known->causes->count > (known->last.id ? 1 : 0))
        tandem_gpu_host_wait(wait.begin_ticks, 0, 0);
    else if (known->last.id)
        tandem_gpu_host_wait(wait.begin_ticks, known->placed ? place_track(known->place) : 0,
                             known->last.id);
}

void context_was_awaited(uint32_t context, struct wait wait)
{
    for (struct stream *stream = context ? recent : NULL; stream; stream = stream->next_recent) {
        if (stream->last.id && stream->last.thread != wait.thread)
            continue;
        launches_seen(stream->last, context, wait.end_ticks);
        leave_recent(stream);
    }
    tandem_gpu_host_wait(wait.begin_ticks, 0, 0);
}
