/* One face for both kinds of piece, and what a zone's attributes say. */
#include "trace/chunk.h"

size_t trace_piece_count(const struct trace_track *track)
{
    return track->kind == TRACK_THREAD ? track->contents->chunks.count
                                       : track->contents->pieces.count;
}

struct trace_piece trace_piece(const struct trace_track *track, size_t index)
{
    if (track->kind != TRACK_THREAD)
        return track->contents->pieces.items[index].bounds;
    const struct zone_chunk *chunk = &track->contents->chunks.items[index];
    int64_t first_ns = trace_time_ns(track->process, chunk->first_ticks);
    int64_t last_ns = trace_time_ns(track->process, chunk->first_ticks + chunk->span_ticks);
    return (struct trace_piece){first_ns,     last_ns,      first_ns,    chunk->zones,
                                chunk->floor, chunk->depth, chunk->zones};
}

size_t trace_piece_summary(const struct trace_track *track, size_t index,
                           struct trace_summary rows[SUMMARY_DEPTHS])
{
    const struct trace_process *process = track->process;
    if (track->kind != TRACK_THREAD) {
        const struct span_piece *piece = &track->contents->pieces.items[index];
        for (size_t i = 0; i < piece->row_count; i++)
            rows[i] = track->contents->rows.items[piece->rows_offset + i];
        return piece->row_count;
    }
    const struct zone_chunk *chunk = &track->contents->chunks.items[index];
    struct reader in = reader_of(buffer_bytes(&process->contents->summaries));
    get_bytes(&in, chunk->summary_offset);
    in = reader_of(get_sized(&in));

    const struct clock_piece *clock =
        host_clock_piece(process->contents->clock, chunk->first_ticks);
    size_t count = 0;
    while (reader_left(&in)) {
        uint64_t fields[ROW_FIELDS];
        for (size_t i = 0; i < ROW_FIELDS; i++)
            fields[i] = get_varint(&in);
        if (in.failed || fields[ROW_DEPTH] >= SUMMARY_DEPTHS ||
            (count && fields[ROW_DEPTH] <= rows[count - 1].row))
            break;
        uint64_t end_ticks = chunk->first_ticks + fields[ROW_LONGEST_END_TICKS];
        uint64_t site = fields[ROW_LONGEST_SITE];
        rows[count++] = (struct trace_summary){
            .row = (uint32_t)fields[ROW_DEPTH],
            .longest_site = site < process->sites.count ? (uint32_t)site : 0,
            .count = fields[ROW_COUNT],
            .busy_ns = clock_piece_length_ns(clock, fields[ROW_BUSY_TICKS]),
            .longest_start_ns = trace_time_ns(process, end_ticks - fields[ROW_LONGEST_TICKS]),
            .longest_end_ns = trace_time_ns(process, end_ticks)};
    }
    return count;
}

struct trace_batch trace_read_piece(struct trace_cursor *cursor, const struct trace_track *track,
                                    size_t index)
{
    if (track->kind == TRACK_THREAD)
        return zones_read(cursor, track, &track->contents->chunks.items[index]);
    return spans_read(cursor, track, &track->contents->pieces.items[index]);
}

bool trace_next_spans(struct trace_cursor *cursor, const struct trace_process *process,
                      struct trace_window window, size_t *position, struct trace_batch *batch)
{
    while (*position < process->contents->span_pieces.count) {
        struct piece_ref ref = process->contents->span_pieces.items[(*position)++];
        struct trace_piece piece = trace_piece(ref.track, ref.index);
        if (piece.first_ns <= window.to_ns && piece.last_ns >= window.from_ns) {
            *batch = trace_read_piece(cursor, ref.track, ref.index);
            return true;
        }
    }
    return false;
}

struct trace_batch trace_unfinished(const struct trace_track *track)
{
    static const struct bytes none = {(const uint8_t *)"", 0};
    const struct track_index *contents = track->contents;
    size_t strings = contents->unfinished_strings.count;
    return (struct trace_batch){.track = track,
                                .count = contents->unfinished.count,
                                .zones = contents->unfinished.items,
                                .spans = contents->unfinished_spans.items,
                                .strings = strings ? contents->unfinished_strings.items : &none,
                                .string_count = MAX(strings, 1),
                                .unfinished = true};
}

struct bytes trace_attribute(struct bytes attributes, enum attribute_type type)
{
    struct bytes found = {0};
    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        if (attribute.type == type)
            found = attribute.payload;
    return found;
}

struct bytes trace_zone_name(const struct trace_batch *batch, const struct trace_zone *zone)
{
    struct bytes name = trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_NAME);
    return name.data ? name : bytes_of_text(trace_site(batch->track->process, zone->site)->name);
}

int64_t trace_time_ns(const struct trace_process *process, uint64_t ticks)
{
    return clock_piece_ns(host_clock_piece(process->contents->clock, ticks), ticks);
}

const struct trace_site *trace_site(const struct trace_process *process, uint32_t id)
{
    static const struct trace_site unknown = {"(unknown)", "", "", 0, 0};
    bool known = id < process->sites.count && process->sites.items[id].name;
    return known ? &process->sites.items[id] : &unknown;
}
