/* Decodes the spans of an event chunk: places them on the host's clock, and on lanes. */
#include "trace/chunk.h"

enum {
    LANE_DEPTH_MAX = 31
};

struct gpu_command span_command(const struct trace_process *process,
                                const struct trace_event *event)
{
    const uint64_t *fields = event->fields;
    uint64_t begin = fields[SPAN_BEGIN_TICKS], width = fields[SPAN_SUBMIT_WIDTH_TICKS];
    return (struct gpu_command){
        .start = fields[SPAN_DEVICE_START],
        .length = fields[SPAN_DEVICE_LENGTH],
        .queued = fields[SPAN_DEVICE_QUEUED],
        .child = fields[SPAN_DEVICE_CHILD],
        .submit_ns = begin ? trace_time_ns(process, begin) : TIME_UNKNOWN,
        .submit_end_ns = begin && width ? trace_time_ns(process, begin + width) : TIME_UNKNOWN,
        .seen_ns = trace_time_ns(process, fields[SPAN_TICKS])};
}

struct gpu_fit *span_fit(const struct trace_process *process, uint64_t context)
{
    const track_list *contexts = &process->contents->contexts;
    const struct trace_track *track = track_at(contexts, context);
    const struct trace_track *owner = track ? track_at(contexts, track->contents->clock) : NULL;
    return owner ? owner->contents->fit : NULL;
}

static struct placed_span place(const struct trace_process *process,
                                const struct trace_event *event)
{
    const uint64_t *fields = event->fields;
    struct gpu_command command = span_command(process, event);
    struct gpu_placement at = {0};
    bool timed = fields[SPAN_OUTCOME] == GPU_TIMED;
    if (fields[SPAN_CONTEXT]) {
        const struct gpu_fit *fit = span_fit(process, fields[SPAN_CONTEXT]);
        timed = timed && fit && gpu_fit_place(fit, &command, &at);
    } else if (timed && command.submit_ns != TIME_UNKNOWN) {
        at.start_ns = command.submit_ns;
        at.end_ns = MAX(command.seen_ns, at.start_ns);
        at.self_ns = at.end_ns - at.start_ns;
    } else {
        timed = false;
    }
    const struct trace_track *origin = track_at(&process->contents->streams, fields[SPAN_STREAM]);
    return (struct placed_span){
        .zone = {at.start_ns, at.end_ns, at.self_ns, event->site, 0, event->attributes},
        .span = {.id = fields[SPAN_ID],
                 .origin = origin,
                 .submit_ns = command.submit_ns == TIME_UNKNOWN ? at.start_ns : command.submit_ns,
                 .error_ns = at.error_ns,
                 .depth = (uint32_t)MIN(fields[SPAN_DEPTH], ZONE_DEPTH_MAX),
                 .work = fields[SPAN_WORK] < GPU_WORK_KINDS ? fields[SPAN_WORK] : GPU_WORK_ZONE},
        .context = (uint32_t)MIN(fields[SPAN_CONTEXT], UINT32_MAX),
        .timed = timed,
        .explained = fields[SPAN_OUTCOME] != GPU_TIMED};
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_span *a = left, *b = right;
    if (a->context != b->context)
        return COMPARE(a->context, b->context);
    if (a->zone.start_ns != b->zone.start_ns)
        return COMPARE(a->zone.start_ns, b->zone.start_ns);
    return COMPARE(a->span.id, b->span.id);
}

void spans_place(struct trace_cursor *cursor, const struct trace_process *process,
                 const struct event_chunk *from)
{
    if (cursor->placed_chunk == from)
        return;
    struct event_reader reader;
    chunk_open_events(cursor, process, from, &reader);
    cursor->placed.count = 0;
    bool sorted = true;
    for (const struct trace_event *event; (event = chunk_next_event(process, &reader));) {
        if (event->type != EVENT_SPAN_END)
            continue;
        struct placed_span *placed = ARRAY_ADD(cursor->placed);
        *placed = place(process, event);
        sorted &= cursor->placed.count == 1 || compare_placed(placed - 1, placed) <= 0;
    }
    if (!sorted)
        ARRAY_SORT(cursor->placed, compare_placed);
    cursor->placed_chunk = from;
}

uint32_t spans_take_lane(struct lane *lanes, size_t *count, const struct placed_span *placed)
{
    uint32_t depth = MIN(placed->span.depth, LANE_DEPTH_MAX);
    size_t lane = 0;
    while (lane < *count &&
           (lanes[lane].depth != depth || lanes[lane].end_ns > placed->zone.start_ns))
        lane++;
    if (lane == LANES_MAX) /* the last lane takes whatever else there is, overlapping or not */
        lane--;
    else if (lane == *count)
        lanes[(*count)++] = (struct lane){.end_ns = INT64_MIN, .depth = depth};
    lanes[lane].end_ns = MAX(lanes[lane].end_ns, placed->zone.end_ns);
    return (uint32_t)lane;
}

/* Repeats the choice of lanes that span_index_build() made, from the state that it saved. */
struct trace_batch spans_read(struct trace_cursor *cursor, const struct trace_track *track,
                              const struct span_piece *piece)
{
    const struct process_index *process = track->process->contents;
    const struct track_index *contents = track->contents;
    spans_place(cursor, track->process, &process->event_chunks.items[piece->chunk]);
    struct lane lanes[LANES_MAX];
    size_t lane_count = piece->lane_count;
    for (size_t i = 0; i < lane_count; i++)
        lanes[i] = (struct lane){.end_ns = contents->lane_ends.items[piece->lanes_offset + i],
                                 .depth = contents->lanes.items[i].depth};

    cursor->zones.count = cursor->spans.count = 0;
    for (size_t i = piece->first; i < MIN(piece->end, cursor->placed.count); i++) {
        const struct placed_span *placed = &cursor->placed.items[i];
        if (!placed->timed)
            continue;
        struct trace_zone *zone = ARRAY_ADD(cursor->zones);
        *zone = placed->zone;
        zone->row = contents->lanes.items[spans_take_lane(lanes, &lane_count, placed)].row;
        *ARRAY_ADD(cursor->spans) = placed->span;
    }
    return (struct trace_batch){.track = track,
                                .count = cursor->zones.count,
                                .zones = cursor->zones.items,
                                .spans = cursor->spans.items,
                                .strings = cursor->strings.items,
                                .string_count = cursor->strings.count};
}
