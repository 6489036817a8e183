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

static int compare_starts(const void *left, const void *right)
{
    const struct placed_span *a = left, *b = right;
    int order = COMPARE(a->zone.start_ns, b->zone.start_ns);
    return order ? order : COMPARE(a->span.id, b->span.id);
}

/* By one byte of their contexts, and otherwise as they were. */
static void deal_by_context(struct placed_span *spans, size_t count, unsigned shift)
{
    size_t next[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        next[(spans[i].context >> shift & UINT8_MAX) + 1]++;
    for (size_t i = 1; i < COUNT_OF(next); i++)
        next[i] += next[i - 1];
    struct placed_span *dealt = heap_resize(NULL, 0, count * sizeof *dealt);
    for (size_t i = 0; i < count; i++)
        dealt[next[spans[i].context >> shift & UINT8_MAX]++] = spans[i];
    memcpy(spans, dealt, count * sizeof *dealt);
    free(dealt);
}

/* By context and then start. Queues take turns, but each is mostly in order already. */
static void sort_spans(struct placed_span *spans, size_t count)
{
    uint32_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= spans[i].context ^ spans[0].context;
    for (unsigned shift = 0; shift < 32; shift += 8)
        if (varying >> shift & UINT8_MAX)
            deal_by_context(spans, count, shift);
    for (size_t first = 0, end; first < count; first = end) {
        bool sorted = true;
        for (end = first + 1; end < count && spans[end].context == spans[first].context; end++)
            sorted &= compare_starts(&spans[end - 1], &spans[end]) <= 0;
        if (!sorted)
            qsort(spans + first, end - first, sizeof *spans, compare_starts);
    }
}

void spans_place(struct trace_cursor *cursor, const struct trace_process *process,
                 const struct event_chunk *from)
{
    if (cursor->placed_chunk == from)
        return;
    struct event_reader reader;
    chunk_open_events(cursor, process, from, &reader);
    cursor->placed.count = 0;
    for (const struct trace_event *event; (event = chunk_next_event(process, &reader));)
        if (event->type == EVENT_SPAN_END)
            *ARRAY_ADD(cursor->placed) = place(process, event);
    sort_spans(cursor->placed.items, cursor->placed.count);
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
