/* Indexes a process's spans. The drain cannot, because a GPU span has no host time until the
 * whole clock has been fitted. So opening reads the span records three times: to fit, to place,
 * and to find those that never ended. Each time, workers decode chunks side by side and hand them
 * over in order. It keeps a few words per piece and a bit per span. */
#include "trace/chunk.h"
#include "trace/parallel.h"

/* Ids come in runs, so a bitmap serves. It is in pages, since a file may hold any id. */
#define PAGE_IDS 1024

enum {
    SPAN_COST = 8,        /* for trace_piece.cost, which takes in all the spans of its chunk */
    WORKER_CHUNKS_MIN = 8 /* fewer do not repay starting a thread */
};

struct fit_command {
    struct gpu_fit *fit;
    struct gpu_command command;
};

/* What a worker has made of its chunk. Placed spans are in the cursor. */
struct worker {
    alignas(64) struct trace_cursor *cursor;
    ARRAY(struct fit_command) commands;
    ARRAY(struct placed_span) unfinished;
};

struct builder {
    struct worker workers[TRACE_WORKERS_MAX];
    struct trace *trace;
    ARRAY(const struct event_chunk *) chunks; /* this pass's */
    void (*decode)(struct builder *, struct worker *, const struct event_chunk *);
    void (*take)(struct builder *, struct worker *, const struct event_chunk *);
    struct trace_process *process;
    struct table ended; /* a bit for each span id */
    uint64_t impossible, left_out;
};

static bool decode_job(void *context, unsigned number, size_t job)
{
    struct builder *builder = context;
    struct worker *worker = &builder->workers[number];
    if (!worker->cursor)
        worker->cursor = trace_cursor_create(builder->trace);
    builder->decode(builder, worker, builder->chunks.items[job]);
    return true;
}

static bool take_job(void *context, unsigned number, size_t job)
{
    struct builder *builder = context;
    builder->take(builder, &builder->workers[number], builder->chunks.items[job]);
    return process_afford(builder->process->contents, 0);
}

/* Has `decode` and then `take` called on each chunk that holds events of `type`. */
static void run_pass(struct builder *builder, enum event_type type, typeof(builder->decode) decode,
                     typeof(builder->take) take)
{
    const struct process_index *contents = builder->process->contents;
    builder->chunks.count = 0;
    for (size_t i = 0; i < contents->event_chunks.count; i++)
        if (contents->event_chunks.items[i].types >> type & 1)
            *ARRAY_ADD(builder->chunks) = &contents->event_chunks.items[i];
    builder->decode = decode;
    builder->take = take;
    size_t jobs = builder->chunks.count, workers = jobs / WORKER_CHUNKS_MIN;
    workers = workers > 1 ? MIN(workers, trace_scan_workers()) : 1;
    parallel_run(&(struct parallel){jobs, (unsigned)workers, decode_job, take_job, builder});
}

/* ---- Fitting -------------------------------------------------------------------------------- */

static void create_fits(struct trace_process *process)
{
    const track_list *contexts = &process->contents->contexts;
    for (size_t number = 1; number < contexts->count; number++) {
        struct track_index *contents =
            contexts->items[number] ? contexts->items[number]->contents : NULL;
        if (!contents || contents->clock != number)
            continue;
        struct gpu_sample *samples = allocate(contents->samples.count, sizeof *samples);
        for (size_t i = 0; i < contents->samples.count; i++) {
            const uint64_t *fields = contents->samples.items[i].fields;
            samples[i] = (struct gpu_sample){
                trace_time_ns(process, fields[SAMPLE_AFTER_TICKS]),
                trace_time_ns(process, fields[SAMPLE_AFTER_TICKS] - fields[SAMPLE_WIDTH_TICKS]),
                fields[SAMPLE_DEVICE_TICKS], (uint32_t)fields[SAMPLE_FLAGS]};
        }
        contents->fit = gpu_fit_create(contents->clock_kind, samples, contents->samples.count);
        free(samples);
    }
}

static void decode_commands(struct builder *builder, struct worker *worker,
                            const struct event_chunk *chunk)
{
    const struct trace_process *process = builder->process;
    struct event_reader reader;
    chunk_open_events(worker->cursor, process, chunk, &reader);
    worker->commands.count = 0;
    for (const struct trace_event *event; (event = chunk_next_event(process, &reader));) {
        if (event->type != EVENT_SPAN_END || event->fields[SPAN_OUTCOME] != GPU_TIMED)
            continue;
        struct gpu_fit *fit = span_fit(process, event->fields[SPAN_CONTEXT]);
        if (fit)
            *ARRAY_ADD(worker->commands) = (struct fit_command){fit, span_command(process, event)};
    }
}

static void take_commands(struct builder *, struct worker *worker, const struct event_chunk *)
{
    for (size_t i = 0; i < worker->commands.count; i++)
        gpu_fit_add(worker->commands.items[i].fit, &worker->commands.items[i].command);
}

static void fit_clocks(struct builder *builder)
{
    const track_list *contexts = &builder->process->contents->contexts;
    if (contexts->count < 2)
        return;
    create_fits(builder->process);
    run_pass(builder, EVENT_SPAN_END, decode_commands, take_commands);
    /* A clock's owner comes before the contexts that share it. */
    for (size_t number = 1; number < contexts->count; number++) {
        struct trace_track *track = contexts->items[number];
        const struct trace_track *owner = track ? track_at(contexts, track->contents->clock) : NULL;
        if (owner)
            track->clock =
                track->contents->fit ? gpu_fit_solve(track->contents->fit) : owner->clock;
    }
}

/* ---- Placing -------------------------------------------------------------------------------- */

static uint32_t take_lane(struct track_index *contents, const struct placed_span *placed)
{
    ARRAY_RESERVE(contents->lanes, MIN(contents->lanes.count + 1, LANES_MAX));
    return spans_take_lane(contents->lanes.items, &contents->lanes.count, placed);
}

static void note_span(struct trace_track *track, const struct placed_span *placed)
{
    track->first_ns = MIN(track->first_ns, placed->zone.start_ns);
    track->last_ns = MAX(track->last_ns, placed->zone.end_ns);
    /* Not written again, since workers read it while unfinished spans are added. */
    if (placed->span.origin && !placed->span.origin->contents->listed)
        placed->span.origin->contents->listed = true;
}

static void summarise(struct trace_summary *row, const struct trace_zone *zone)
{
    int64_t length = zone->end_ns - zone->start_ns;
    if (!row->count++ || length > row->longest_end_ns - row->longest_start_ns) {
        row->longest_site = zone->site;
        row->longest_start_ns = zone->start_ns;
        row->longest_end_ns = zone->end_ns;
    }
    row->busy_ns = (int64_t)((uint64_t)row->busy_ns + (uint64_t)length);
}

/* Makes a piece of the placed spans from `first` to `end`, which share a track. */
static void add_piece(struct builder *builder, struct trace_track *track,
                      const struct trace_cursor *cursor, struct span_piece piece)
{
    struct track_index *contents = track->contents;
    piece.bounds = (struct trace_piece){INT64_MAX, INT64_MIN, INT64_MAX,
                                        .cost = (uint32_t)cursor->placed.count * SPAN_COST};
    piece.lane_count = (uint32_t)contents->lanes.count;
    piece.lanes_offset = contents->lane_ends.count;
    piece.rows_offset = contents->rows.count;
    for (size_t i = 0; i < contents->lanes.count; i++)
        *ARRAY_ADD(contents->lane_ends) = contents->lanes.items[i].end_ns;

    struct trace_summary rows[SUMMARY_DEPTHS] = {0};
    for (size_t i = piece.first; i < piece.end; i++) {
        const struct placed_span *placed = &cursor->placed.items[i];
        if (!placed->timed) {
            track->untimed++;
            builder->impossible += !placed->explained;
            continue;
        }
        uint32_t lane = take_lane(contents, placed);
        if (lane < SUMMARY_DEPTHS)
            summarise(&rows[lane], &placed->zone);
        note_span(track, placed);
        piece.bounds.zones++;
        piece.bounds.first_ns = MIN(piece.bounds.first_ns, placed->zone.start_ns);
        piece.bounds.last_ns = MAX(piece.bounds.last_ns, placed->zone.end_ns);
        piece.bounds.first_submit_ns = MIN(piece.bounds.first_submit_ns, placed->span.submit_ns);
        contents->error_sum_ns += (double)placed->span.error_ns;
        track->error_max_ns = MAX(track->error_max_ns, placed->span.error_ns);
    }
    if (!piece.bounds.zones)
        return;
    for (uint32_t lane = 0; lane < SUMMARY_DEPTHS; lane++)
        if (rows[lane].count && builder->trace->contents->flags & TRACE_SUMMARIES) {
            rows[lane].row = lane;
            *ARRAY_ADD(contents->rows) = rows[lane];
            piece.row_count++;
        }
    track->zones += piece.bounds.zones;
    process_afford(builder->process->contents, sizeof piece + piece.lane_count * sizeof(int64_t) +
                                                   piece.row_count * sizeof *rows);
    *ARRAY_ADD(builder->process->contents->span_pieces) =
        (struct piece_ref){track, contents->pieces.count};
    *ARRAY_ADD(contents->pieces) = piece;
}

static void decode_spans(struct builder *builder, struct worker *worker,
                         const struct event_chunk *chunk)
{
    spans_place(worker->cursor, builder->process, chunk);
}

static void mark_ended(struct builder *builder, uint64_t id)
{
    uint8_t *page = table_get(&builder->ended, id / PAGE_IDS);
    if (!page) {
        process_afford(builder->process->contents, PAGE_IDS / 8);
        must(table_put(&builder->ended, id / PAGE_IDS, page = allocate(PAGE_IDS / 8, 1)));
    }
    page[id % PAGE_IDS / 8] |= (uint8_t)(1 << id % 8);
}

static bool has_ended(const struct builder *builder, uint64_t id)
{
    const uint8_t *page = table_get(&builder->ended, id / PAGE_IDS);
    return page && page[id % PAGE_IDS / 8] >> id % 8 & 1;
}

static void take_spans(struct builder *builder, struct worker *worker,
                       const struct event_chunk *from)
{
    const struct process_index *contents = builder->process->contents;
    const struct trace_cursor *cursor = worker->cursor;
    uint32_t chunk = (uint32_t)(from - contents->event_chunks.items);
    const struct placed_span *placed = cursor->placed.items;
    for (uint32_t first = 0, end = 0; first < cursor->placed.count; first = end) {
        for (; end < cursor->placed.count && placed[end].context == placed[first].context; end++)
            mark_ended(builder, placed[end].span.id);
        struct trace_track *track = track_at(&contents->contexts, placed[first].context);
        if (track)
            add_piece(builder, track, cursor,
                      (struct span_piece){.chunk = chunk, .first = first, .end = end});
        else
            load_problem(builder->process, 0,
                         bytes_of_text("GPU work was left out: its context is not in the trace"),
                         end - first);
    }
}

/* ---- Unfinished spans ----------------------------------------------------------------------- */

static void add_if_unfinished(const struct builder *builder, struct worker *worker,
                              const struct trace_track *thread, const struct trace_event *event)
{
    const uint64_t *fields = event->fields;
    if (has_ended(builder, fields[SPAN_ID]))
        return;
    int64_t start_ns = trace_time_ns(builder->process, fields[SPAN_TICKS]);
    int64_t end_ns = MAX(builder->process->end_ns, start_ns);
    *ARRAY_ADD(worker->unfinished) =
        (struct placed_span){.zone = {start_ns, end_ns, end_ns - start_ns, event->site, 0, 0},
                             .span = {.id = fields[SPAN_ID],
                                      .origin = thread,
                                      .submit_ns = start_ns,
                                      .depth = (uint32_t)MIN(fields[SPAN_DEPTH], ZONE_DEPTH_MAX)},
                             .context = (uint32_t)MIN(fields[SPAN_CONTEXT], UINT32_MAX)};
}

static void decode_begins(struct builder *builder, struct worker *worker,
                          const struct event_chunk *chunk)
{
    const struct trace_process *process = builder->process;
    const struct trace_track *thread = track_at(&process->contents->streams, chunk->stream);
    struct event_reader reader;
    chunk_open_events(worker->cursor, process, chunk, &reader);
    worker->unfinished.count = 0;
    for (const struct trace_event *event; (event = chunk_next_event(process, &reader));)
        if (event->type == EVENT_SPAN_BEGIN)
            add_if_unfinished(builder, worker, thread->contents->listed ? thread : NULL, event);
}

static void take_unfinished(struct builder *builder, struct worker *worker,
                            const struct event_chunk *)
{
    const struct process_index *contents = builder->process->contents;
    for (size_t i = 0; i < worker->unfinished.count; i++) {
        struct placed_span *placed = &worker->unfinished.items[i];
        struct trace_track *track = track_at(&contents->contexts, placed->context);
        if (!track)
            continue;
        if (!process_spare(contents, SPARE_SPANS, sizeof placed->zone + sizeof placed->span)) {
            builder->left_out++;
            continue;
        }
        placed->zone.row = take_lane(track->contents, placed);
        note_span(track, placed);
        *ARRAY_ADD(track->contents->unfinished) = placed->zone;
        *ARRAY_ADD(track->contents->unfinished_spans) = placed->span;
    }
}

/* ---- The whole ------------------------------------------------------------------------------ */

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct trace_summary *)a)->row, ((const struct trace_summary *)b)->row);
}

/* Lanes were made as they were needed. Rows put them in order of depth. */
static void order_lanes(struct trace_track *track)
{
    struct track_index *contents = track->contents;
    struct lane *lanes = contents->lanes.items;
    track->rows = (uint32_t)contents->lanes.count;
    for (size_t i = 0; i < track->rows; i++)
        for (size_t other = 0; other < track->rows; other++)
            lanes[i].row += lanes[other].depth < lanes[i].depth ||
                            (lanes[other].depth == lanes[i].depth && other < i);
    for (size_t i = 0; i < contents->unfinished.count; i++)
        contents->unfinished.items[i].row = lanes[contents->unfinished.items[i].row].row;
    for (size_t i = 0; i < contents->rows.count; i++)
        contents->rows.items[i].row = lanes[contents->rows.items[i].row].row;
    for (size_t i = 0; i < contents->pieces.count && contents->rows.count; i++)
        qsort(contents->rows.items + contents->pieces.items[i].rows_offset,
              contents->pieces.items[i].row_count, sizeof(struct trace_summary), compare_rows);
    if (track->zones)
        track->error_mean_ns = (int64_t)(contents->error_sum_ns / (double)track->zones);
}

void span_index_build(struct trace_cursor *cursor, struct trace_process *process)
{
    struct process_index *contents = process->contents;
    struct builder builder = {
        .workers[0].cursor = cursor, .trace = cursor->trace, .process = process};
    /* Made in case it is needed, since the list cannot change while workers read it. */
    struct trace_track *async = load_track(process, &contents->contexts, 0, TRACK_ASYNC);
    fit_clocks(&builder);
    run_pass(&builder, EVENT_SPAN_END, decode_spans, take_spans);
    run_pass(&builder, EVENT_SPAN_BEGIN, decode_begins, take_unfinished);
    if (builder.left_out)
        load_problem(process, 0, bytes_of_text(UNFINISHED_LEFT_OUT), builder.left_out);
    if (!async->zones && !async->untimed && !async->contents->unfinished.count) {
        FREE_ALL(async->contents, async);
        contents->contexts.items[0] = NULL;
    }
    for (size_t i = 0; i < contents->contexts.count; i++)
        if (contents->contexts.items[i])
            order_lanes(contents->contexts.items[i]);
    if (builder.impossible)
        load_problem(process, 0,
                     bytes_of_text("GPU work was not timed: its timestamps cannot be true"),
                     builder.impossible);
    for (size_t i = 0; i < TRACE_WORKERS_MAX; i++) {
        trace_cursor_destroy(i ? builder.workers[i].cursor : NULL);
        FREE_ALL(builder.workers[i].commands.items, builder.workers[i].unfinished.items);
    }
    for (size_t i = 0; i < builder.ended.capacity; i++)
        free(builder.ended.slots[i].value);
    table_free(&builder.ended);
    free(builder.chunks.items);
}
