#include "tool/export/timeline.h"

#include "tool/export/series.h"
#include "trace/edges.h"

enum {
    FIRST_MADE_UP_ID = 1 << 22, /* Linux's pids and thread ids are below this */
    DESCRIPTIONS_SIZE_MAX = 4 << 20,
    SPARE_LANE_TRIES = 8
};

/* A place in a buffer. */
struct extent {
    size_t offset, size;
};

struct descriptions {
    struct buffer bytes;
    ARRAY(struct extent) extents;
};

struct busy_lane {
    uint32_t track; /* 0 until it is needed */
    int64_t until_ns;
};

struct lanes {
    ARRAY(struct busy_lane) list; /* a track's rows, then spares */
    size_t next_spare;
};

struct open_slice {
    int64_t end_ns;
    bool unfinished;
};

struct timeline {
    struct exporter exporter;
    const struct timeline_format *format;
    struct trace_cursor *cursor;
    int64_t origin_ns;

    ARRAY(struct timeline_track) tracks; /* by id, less 1 */
    uint32_t *of_process, *of_track;     /* ids, by index in the trace */
    struct dictionary pids, tids, silent_processes;
    ARRAY(uint32_t) of_silent_process;
    uint32_t made_up_ids;
    uint64_t flows;

    const struct trace_process *process;
    uint64_t first_site_id;
    struct descriptions of_sites; /* by site; an extent of size 0 is not made yet */
    struct descriptions recent;   /* of zones with attributes, by their number in `keys` */
    struct dictionary keys;
    struct buffer scratch, *describing;

    const struct trace_track *source; /* the thread whose zones are being written */
    struct trace_batch unfinished;
    struct edge_walk walk;
    ARRAY(struct open_slice) open;
    struct lanes *lanes; /* by index in the trace */
};

/* ---- Tracks --------------------------------------------------------------------------------- */

static const struct timeline_track *track_of(const struct timeline *timeline, uint32_t id)
{
    return &timeline->tracks.items[id - 1];
}

/* Viewers merge whatever has the same id, as processes on two hosts may. */
static uint32_t claim_id(struct timeline *timeline, struct dictionary *taken, uint32_t wanted)
{
    uint32_t known = taken->count;
    bool is_free = wanted && wanted < FIRST_MADE_UP_ID &&
                   dictionary_add(taken, bytes_of(&wanted, sizeof wanted)) > known;
    return is_free ? wanted : FIRST_MADE_UP_ID + timeline->made_up_ids++;
}

/* Takes over the track's name, and returns its id. */
static uint32_t add_track(struct timeline *timeline, struct timeline_track track)
{
    track.id = (uint32_t)timeline->tracks.count + 1;
    track.pid = track.parent ? track_of(timeline, track.parent)->pid
                             : claim_id(timeline, &timeline->pids, track.pid);
    if (track.kind == TIMELINE_THREAD || track.kind == TIMELINE_LANE)
        track.tid = claim_id(timeline, &timeline->tids, track.tid);
    *ARRAY_ADD(timeline->tracks) = track;
    timeline->format->track(&timeline->exporter, &track);
    return track.id;
}

static uint32_t add_child(struct timeline *timeline, enum timeline_kind kind, uint32_t parent,
                          const char *name, const char *detail, uint32_t number)
{
    return add_track(timeline, (struct timeline_track){.kind = kind,
                                                       .parent = parent,
                                                       .tid = kind == TIMELINE_THREAD ? number : 0,
                                                       .lane = kind == TIMELINE_LANE ? number : 0,
                                                       .name = text_format("%s", name),
                                                       .detail = detail});
}

static const char *category_of(const struct trace_track *track)
{
    return track->kind == TRACK_GPU ? "gpu" : "cpu";
}

static void add_tracks(struct timeline *timeline, const struct trace *trace)
{
    timeline->of_process = allocate(trace->processes.count, sizeof(uint32_t));
    timeline->of_track = allocate(trace->tracks.count, sizeof(uint32_t));
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        timeline->of_process[i] = add_track(
            timeline,
            (struct timeline_track){.kind = TIMELINE_PROCESS,
                                    .pid = process->pid,
                                    .name = text_format("%s (%s)", process->name, process->label),
                                    .detail = process->command});
    }
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        enum timeline_kind kind = track->kind != TRACK_THREAD ? TIMELINE_GROUP
                                  : track->fiber              ? TIMELINE_LANE
                                                              : TIMELINE_THREAD;
        timeline->of_track[i] =
            add_child(timeline, kind, timeline->of_process[track->process->index], track->name,
                      category_of(track), track->tid);
    }
}

/* ---- Descriptions --------------------------------------------------------------------------- */

static void add_argument(void *context, const struct argument *argument)
{
    struct timeline *timeline = context;
    timeline->format->argument(&timeline->exporter, timeline->describing, argument);
}

static struct bytes described(const struct descriptions *descriptions, size_t index)
{
    struct extent extent = descriptions->extents.items[index];
    return bytes_of(descriptions->bytes.data + extent.offset, extent.size);
}

static void enter_process(struct timeline *timeline, const struct trace_process *process)
{
    struct descriptions *sites = &timeline->of_sites;
    timeline->process = process;
    timeline->first_site_id += sites->extents.count;
    sites->bytes.size = sites->extents.count = 0;
    while (sites->extents.count < process->sites.count)
        *ARRAY_ADD(sites->extents) = (struct extent){0};
}

static struct extent describe_anew(struct timeline *timeline, struct buffer *out, uint32_t site,
                                   struct bytes attributes, int64_t ns)
{
    struct bytes name = trace_attribute(attributes, ATTRIBUTE_NAME);
    struct timeline_subject subject = {.site = trace_site(timeline->process, site),
                                       .site_id = timeline->first_site_id + site + 1,
                                       .first_use = !attributes.size,
                                       .named_by_site = !name.data};
    subject.name = name.data ? name : bytes_of_text(subject.site->name);
    size_t offset = out->size;
    timeline->describing = out;
    timeline->format->subject(&timeline->exporter, out, &subject);
    exporter_arguments(&timeline->exporter, timeline->process, attributes, ns, add_argument,
                       timeline);
    return (struct extent){offset, out->size - offset};
}

static void forget_recent(struct timeline *timeline)
{
    if (timeline->keys.count)
        dictionary_clear(&timeline->keys);
    timeline->recent.bytes.size = timeline->recent.extents.count = 0;
}

/* Valid until the next call. */
static struct bytes describe(struct timeline *timeline, uint32_t site, struct bytes attributes,
                             int64_t ns)
{
    struct descriptions *sites = &timeline->of_sites, *recent = &timeline->recent;
    if (!sites->extents.items[site].size)
        sites->extents.items[site] =
            describe_anew(timeline, &sites->bytes, site, bytes_of("", 0), 0);
    if (!attributes.size)
        return described(sites, site);
    if (recent->bytes.size + timeline->keys.strings.size > DESCRIPTIONS_SIZE_MAX)
        forget_recent(timeline);
    timeline->scratch.size = 0;
    buffer_append_varint(&timeline->scratch, site);
    buffer_append(&timeline->scratch, attributes.data, attributes.size);
    uint32_t number = dictionary_add(&timeline->keys, buffer_bytes(&timeline->scratch));
    if (number > recent->extents.count)
        *ARRAY_ADD(recent->extents) = describe_anew(timeline, &recent->bytes, site, attributes, ns);
    return described(recent, number - 1);
}

static void end_slice(struct timeline *timeline, uint32_t track, int64_t ns)
{
    if (timeline->format->end)
        timeline->format->end(&timeline->exporter, track_of(timeline, track),
                              ns - timeline->origin_ns);
}

/* The slice's times are the trace's until here. */
static void begin_slice(struct timeline *timeline, struct slice *slice)
{
    slice->start_ns -= timeline->origin_ns;
    slice->end_ns -= timeline->origin_ns;
    timeline->format->begin(&timeline->exporter, slice);
}

/* ---- Threads -------------------------------------------------------------------------------- */

static bool is_unfinished(const struct timeline *timeline, const struct trace_edge *edge)
{
    const struct trace_batch *batch = &timeline->unfinished;
    size_t depth = timeline->open.count;
    if (depth >= batch->count || (depth && !timeline->open.items[depth - 1].unfinished))
        return false;
    const struct trace_zone *zone = &batch->zones[depth];
    return zone->start_ns == edge->ns && zone->end_ns == edge->end_ns && zone->site == edge->site;
}

static uint32_t begin_edge(void *context, const struct trace_edge *edge)
{
    struct timeline *timeline = context;
    if (!exporter_selects(&timeline->exporter, edge->ns, edge->end_ns))
        return false;
    struct slice slice = {.track = track_of(timeline, timeline->of_track[timeline->source->index]),
                          .start_ns = edge->ns,
                          .end_ns = edge->end_ns,
                          .unfinished = is_unfinished(timeline, edge),
                          .description =
                              describe(timeline, edge->site, edge->attributes, edge->end_ns)};
    *ARRAY_ADD(timeline->open) = (struct open_slice){slice.end_ns, slice.unfinished};
    begin_slice(timeline, &slice);
    return true;
}

static void end_edge(void *context, const struct trace_edge *edge, uint32_t was_selected)
{
    struct timeline *timeline = context;
    if (!was_selected)
        return;
    timeline->open.count--;
    end_slice(timeline, timeline->of_track[timeline->source->index], edge->ns);
}

static void walk_piece(struct timeline *timeline, size_t index)
{
    timeline->walk.piece = index;
    forget_recent(timeline);
    trace_walk_edges(timeline->cursor, timeline->source, &timeline->walk,
                     &(struct edge_visitor){begin_edge, end_edge, timeline});
}

/* Of the pieces before `first`, walks only those that begin a zone which is still open there. */
static void walk_up_to(struct timeline *timeline, size_t first)
{
    ARRAY(size_t) needed = {0};
    uint32_t open = first ? trace_piece(timeline->source, first - 1).depth : 0;
    for (size_t i = first; open && i--;) {
        uint32_t floor = trace_piece(timeline->source, i).floor;
        if (floor < open)
            *ARRAY_ADD(needed) = i;
        open = MIN(open, floor);
    }
    while (needed.count) {
        walk_piece(timeline, needed.items[--needed.count]);
        timeline->walk.open.count = timeline->open.count; /* the rest end before the window */
    }
    free(needed.items);
}

static void write_thread(struct timeline *timeline, const struct trace_track *thread)
{
    timeline->source = thread;
    timeline->unfinished = trace_unfinished(thread);
    struct exporter *exporter = &timeline->exporter;
    size_t index = 0, count = trace_piece_count(thread);
    while (index < count && trace_piece(thread, index).last_ns < exporter->job.window.from_ns)
        index++;
    timeline->walk.open.count = 0;
    walk_up_to(timeline, index);
    for (; index < count && trace_piece(thread, index).first_ns <= exporter->job.window.to_ns &&
           exporter_advance(exporter, trace_piece(thread, index).zones);
         index++)
        walk_piece(timeline, index);
    while (timeline->open.count) {
        struct open_slice slice = timeline->open.items[--timeline->open.count];
        if (!slice.unfinished)
            end_slice(timeline, timeline->of_track[thread->index], slice.end_ns);
    }
}

/* ---- Queues and asynchronous zones ---------------------------------------------------------- */

/* The reader's rows run out, and its last one then holds zones that overlap. Those get spares. */
static struct busy_lane *free_lane(struct lanes *lanes, size_t rows, const struct trace_zone *zone)
{
    while (lanes->list.count < rows)
        *ARRAY_ADD(lanes->list) = (struct busy_lane){0, INT64_MIN};
    size_t spares = lanes->list.count - rows;
    if (lanes->list.items[zone->row].until_ns <= zone->start_ns)
        return &lanes->list.items[zone->row];
    for (size_t tries = MIN(spares, SPARE_LANE_TRIES); tries--;) {
        struct busy_lane *spare = &lanes->list.items[rows + lanes->next_spare++ % spares];
        if (spare->until_ns <= zone->start_ns)
            return spare;
    }
    *ARRAY_ADD(lanes->list) = (struct busy_lane){0};
    return &lanes->list.items[lanes->list.count - 1];
}

static void write_span(struct timeline *timeline, const struct trace_batch *batch, size_t i)
{
    const struct trace_track *source = batch->track;
    const struct trace_zone *zone = &batch->zones[i];
    struct lanes *lanes = &timeline->lanes[source->index];
    struct busy_lane *lane = free_lane(lanes, source->rows, zone);
    if (!lane->track)
        lane->track =
            add_child(timeline, TIMELINE_LANE, timeline->of_track[source->index], source->name,
                      category_of(source), (uint32_t)(lane - lanes->list.items));
    lane->until_ns = batch->unfinished ? INT64_MAX : zone->end_ns;

    struct trace_span span = batch->spans[i];
    struct slice slice = {.track = track_of(timeline, lane->track),
                          .start_ns = zone->start_ns,
                          .end_ns = zone->end_ns,
                          .unfinished = batch->unfinished,
                          .description =
                              describe(timeline, zone->site, batch->strings[zone->attributes],
                                       callstack_time_ns(batch, i))};
    if (source->kind == TRACK_GPU) {
        span.submit_ns -= timeline->origin_ns;
        slice.span = &span;
        slice.launcher =
            span.origin ? track_of(timeline, timeline->of_track[span.origin->index]) : NULL;
        slice.flow = ++timeline->flows;
    }
    begin_slice(timeline, &slice);
    if (!batch->unfinished)
        end_slice(timeline, lane->track, zone->end_ns);
}

static void write_batch(struct timeline *timeline, struct trace_batch batch)
{
    forget_recent(timeline);
    for (size_t i = 0; i < batch.count; i++)
        if (exporter_selects(&timeline->exporter, batch.zones[i].start_ns, batch.zones[i].end_ns))
            write_span(timeline, &batch, i);
}

/* `tracks` are all of one process's. */
static void write_process(struct timeline *timeline, struct trace_track *const *tracks,
                          size_t count)
{
    struct exporter *exporter = &timeline->exporter;
    enter_process(timeline, tracks[0]->process);
    for (size_t i = 0; i < count && tracks[i]->kind == TRACK_THREAD && !exporter->error; i++)
        write_thread(timeline, tracks[i]);
    struct trace_batch batch;
    for (size_t at = 0;
         trace_next_spans(timeline->cursor, timeline->process, exporter->job.window, &at, &batch) &&
         exporter_advance(exporter, batch.count);)
        write_batch(timeline, batch);
    for (size_t i = 0; i < count; i++)
        if (tracks[i]->kind != TRACK_THREAD)
            write_batch(timeline, trace_unfinished(tracks[i]));
}

/* ---- Counters, frames and messages ---------------------------------------------------------- */

static uint32_t owner_of(struct timeline *timeline, const struct series *series)
{
    if (series->process)
        return timeline->of_process[series->process->index];
    const struct trace_usage *usage = series->usage;
    char *key = text_format("%s %u", usage->boot_id, usage->pid);
    uint32_t number = dictionary_add(&timeline->silent_processes, bytes_of_text(key));
    free(key);
    if (number > timeline->of_silent_process.count)
        *ARRAY_ADD(timeline->of_silent_process) = add_track(
            timeline, (struct timeline_track){.kind = TIMELINE_PROCESS,
                                              .pid = usage->pid,
                                              .name = text_format("%s", usage->process_name),
                                              .detail = usage->process_name});
    return timeline->of_silent_process.items[number - 1];
}

static uint32_t add_counter(void *context, const struct series *series)
{
    return add_child(context, TIMELINE_COUNTER, owner_of(context, series), series->name,
                     series->unit, 0);
}

static uint32_t add_frames(void *context, const struct series *series)
{
    return add_child(context, TIMELINE_LANE, owner_of(context, series), series->name, "frame", 0);
}

static void write_value(void *context, uint32_t counter, int64_t ns, double value)
{
    struct timeline *timeline = context;
    timeline->format->value(&timeline->exporter, track_of(timeline, counter),
                            ns - timeline->origin_ns, value);
}

/* Starts a description in `scratch`, of something that has no site. */
static void describe_once(struct timeline *timeline, struct bytes name, struct argument argument)
{
    timeline->scratch.size = 0;
    timeline->describing = &timeline->scratch;
    timeline->format->subject(&timeline->exporter, &timeline->scratch,
                              &(struct timeline_subject){.name = name});
    add_argument(timeline, &argument);
}

static void write_frame(void *context, uint32_t series, const struct frame *frame)
{
    struct timeline *timeline = context;
    const struct timeline_track *track = track_of(timeline, series);
    describe_once(timeline, bytes_of_text(track->name),
                  (struct argument){bytes_of_text("number"), {0}, frame->number});
    begin_slice(timeline, &(struct slice){.track = track,
                                          .start_ns = frame->start_ns,
                                          .end_ns = frame->end_ns,
                                          .description = buffer_bytes(&timeline->scratch)});
    end_slice(timeline, series, frame->end_ns);
}

static void add_message_argument(void *context, const struct argument *argument)
{
    if (!bytes_equal(argument->key, bytes_of_text("text"))) /* that is its name */
        add_argument(context, argument);
}

static void write_message(void *context, const struct message *message)
{
    struct timeline *timeline = context;
    struct exporter *exporter = &timeline->exporter;
    describe_once(
        timeline, exporter_text(exporter, message->attributes),
        (struct argument){bytes_of_text("severity"), bytes_of_text(message->severity), 0});
    exporter_arguments(exporter, message->process, message->attributes, message->ns,
                       add_message_argument, timeline);
    uint32_t track = message->thread ? timeline->of_track[message->thread->index]
                                     : timeline->of_process[message->process->index];
    timeline->format->instant(exporter,
                              &(struct slice){.track = track_of(timeline, track),
                                              .start_ns = message->ns - timeline->origin_ns,
                                              .description = buffer_bytes(&timeline->scratch)});
}

/* ---- The whole ------------------------------------------------------------------------------ */

static void release(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->tracks.count; i++)
        free(timeline->tracks.items[i].name);
    for (size_t i = 0; i < timeline->exporter.job.trace->tracks.count; i++)
        free(timeline->lanes[i].list.items);
    trace_cursor_destroy(timeline->cursor);
    dictionary_free(&timeline->pids);
    dictionary_free(&timeline->tids);
    dictionary_free(&timeline->silent_processes);
    dictionary_free(&timeline->keys);
    FREE_ALL(timeline->tracks.items, timeline->of_process, timeline->of_track,
             timeline->of_silent_process.items, timeline->of_sites.bytes.data,
             timeline->of_sites.extents.items, timeline->recent.bytes.data,
             timeline->recent.extents.items, timeline->scratch.data, timeline->walk.open.items,
             timeline->open.items, timeline->lanes);
}

int timeline_export(const struct export_job *job, const struct timeline_format *format)
{
    struct trace *trace = job->trace;
    bool fits = trace->start_ns >= 0 && trace->end_ns <= format->latest_ns;
    struct timeline timeline = {.exporter = exporter_begin(job),
                                .format = format,
                                .cursor = trace_cursor_create(trace),
                                .lanes = allocate(trace->tracks.count, sizeof(struct lanes)),
                                .origin_ns = fits ? 0 : trace->start_ns};
    struct exporter *exporter = &timeline.exporter;
    format->start(exporter, timeline.origin_ns);
    add_tracks(&timeline, trace);
    struct trace_track *const *tracks = trace->tracks.items;
    for (size_t first = 0, count; first < trace->tracks.count && !exporter->error; first += count) {
        count = trace_process_tracks(trace, first);
        write_process(&timeline, tracks + first, count);
    }
    series_visit(exporter, &(struct series_visitor){add_counter, add_frames, write_value,
                                                    write_frame, write_message, &timeline});
    buffer_append(&exporter->out, format->ending, strlen(format->ending));
    release(&timeline);
    return exporter_end(exporter);
}
