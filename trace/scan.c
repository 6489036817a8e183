/* Visits the zones of a window, in parallel. */
#include "trace/chunk.h"
#include "trace/format/host.h"
#include "trace/parallel.h"
#include "trace/progress.h"

enum {
    STRETCH_ZONES = 1 << 16,
    PIECE_COST_ZONES = 64 /* reading a piece at all costs about as much as this many zones */
};

#define UNFINISHED SIZE_MAX

struct worker {
    alignas(64) struct trace_cursor *cursor;
    ARRAY(struct trace_zone) zones;
    ARRAY(struct trace_span) spans;
};

/* A stretch is what a worker takes at once. They depend on the trace and the window alone, so
 * that the result is the same for any number of workers. */
struct scan {
    struct trace *trace;
    struct trace_window window;
    const struct trace_visitor *visitor;
    ARRAY(struct piece_ref) pieces;
    ARRAY(size_t) stretches; /* where each starts in `pieces` */
    size_t stretch_zones, track_zones;

    struct progress *progress;
    struct worker workers[TRACE_WORKERS_MAX];
};

unsigned trace_scan_workers(void)
{
    return MIN(host_cpu_count(), TRACE_WORKERS_MAX);
}

/* A thread is split only if it is large, because self times are exact only within a stretch. */
static void add_piece(struct scan *scan, const struct trace_track *track, size_t index,
                      size_t zones)
{
    bool same_thread = scan->pieces.count && track->kind == TRACK_THREAD &&
                       scan->pieces.items[scan->pieces.count - 1].track == track;
    if (!same_thread)
        scan->track_zones = 0;
    if (!scan->stretches.count || scan->track_zones >= STRETCH_ZONES ||
        (!same_thread && scan->stretch_zones >= STRETCH_ZONES / 2)) {
        *ARRAY_ADD(scan->stretches) = scan->pieces.count;
        scan->stretch_zones = scan->track_zones = 0;
    }
    scan->stretch_zones += zones + PIECE_COST_ZONES;
    scan->track_zones += zones;
    *ARRAY_ADD(scan->pieces) = (struct piece_ref){track, index};
}

static void plan_thread(struct scan *scan, const struct trace_track *track)
{
    size_t count = trace_piece_count(track), index = 0;
    for (size_t high = count; index < high;) {
        size_t middle = (index + high) / 2;
        if (trace_piece(track, middle).last_ns < scan->window.from_ns)
            index = middle + 1;
        else
            high = middle;
    }
    const struct zone_chunk *chunks = track->contents->chunks.items;
    for (; index < count && trace_piece(track, index).first_ns <= scan->window.to_ns; index++)
        add_piece(scan, track, index, chunks[index].zones);
    /* Zones that are open as the window closes are in the later pieces that end them. */
    for (uint32_t open = index ? chunks[index - 1].depth : 0; open && index < count; index++)
        if (chunks[index].floor < open) {
            add_piece(scan, track, index, chunks[index].zones);
            open = chunks[index].floor;
        }
}

static void plan(struct scan *scan)
{
    const struct trace *trace = scan->trace;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        if (track->kind == TRACK_THREAD)
            plan_thread(scan, track);
        if (track->unfinished)
            add_piece(scan, track, UNFINISHED, track->unfinished);
    }
    /* In the order of their chunks, so that a chunk with many queues is placed only once. */
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct process_index *contents = trace->processes.items[p]->contents;
        for (size_t i = 0; i < contents->span_pieces.count; i++) {
            struct piece_ref ref = contents->span_pieces.items[i];
            struct trace_piece piece = trace_piece(ref.track, ref.index);
            if (piece.first_ns <= scan->window.to_ns && piece.last_ns >= scan->window.from_ns)
                add_piece(scan, ref.track, ref.index, piece.zones);
        }
    }
    *ARRAY_ADD(scan->stretches) = scan->pieces.count;
}

static void keep_overlapping(struct worker *worker, struct trace_window window,
                             struct trace_batch *batch)
{
    worker->zones.count = worker->spans.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->zones[i].start_ns > window.to_ns || batch->zones[i].end_ns < window.from_ns)
            continue;
        *ARRAY_ADD(worker->zones) = batch->zones[i];
        if (batch->spans)
            *ARRAY_ADD(worker->spans) = batch->spans[i];
    }
    batch->count = worker->zones.count;
    batch->zones = worker->zones.items;
    batch->spans = batch->spans ? worker->spans.items : NULL;
}

static bool visit_piece(struct scan *scan, unsigned number, struct piece_ref ref)
{
    struct worker *worker = &scan->workers[number];
    struct trace_batch batch = trace_unfinished(ref.track);
    struct trace_piece piece = {.first_ns = ref.track->first_ns, .last_ns = ref.track->last_ns};
    if (ref.index != UNFINISHED) {
        batch = trace_read_piece(worker->cursor, ref.track, ref.index);
        piece = trace_piece(ref.track, ref.index);
    }
    if (piece.first_ns < scan->window.from_ns || piece.last_ns > scan->window.to_ns)
        keep_overlapping(worker, scan->window, &batch);
    return !batch.count || scan->visitor->visit(scan->visitor->context, number, &batch);
}

static bool visit_stretch(void *context, unsigned number, size_t stretch)
{
    struct scan *scan = context;
    struct worker *worker = &scan->workers[number];
    if (!worker->cursor)
        worker->cursor = trace_cursor_create(scan->trace);
    worker->cursor->next_chunk = NULL;
    for (size_t i = scan->stretches.items[stretch]; i < scan->stretches.items[stretch + 1]; i++)
        if (!visit_piece(scan, number, scan->pieces.items[i]))
            return false;
    return progress_advance(scan->progress, 1);
}

static bool flush_stretch(void *context, unsigned number, size_t)
{
    const struct trace_visitor *visitor = ((struct scan *)context)->visitor;
    return visitor->flush(visitor->context, number);
}

bool trace_scan(struct trace *trace, struct trace_window window,
                const struct trace_visitor *visitor)
{
    struct scan scan = {.trace = trace, .window = window, .visitor = visitor};
    plan(&scan);
    scan.progress = progress_begin(scan.stretches.count - 1);
    bool whole = parallel_run(
        &(struct parallel){scan.stretches.count - 1, MIN(visitor->workers, TRACE_WORKERS_MAX),
                           visit_stretch, visitor->flush ? flush_stretch : NULL, &scan});
    for (struct worker *worker = scan.workers; worker < scan.workers + TRACE_WORKERS_MAX;
         worker++) {
        trace_cursor_destroy(worker->cursor);
        FREE_ALL(worker->zones.items, worker->spans.items);
    }
    FREE_ALL(scan.pieces.items, scan.stretches.items);
    return whole;
}
