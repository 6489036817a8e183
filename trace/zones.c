/* Decodes a thread's chunks into zones. */
#include "trace/chunk.h"

/* Puts the zones that began earlier and end in this chunk on the cursor's levels. Level 0 stands
 * for the thread. */
static bool open_carried(struct trace_cursor *cursor, const struct trace_process *process,
                         const struct zone_chunk *from, struct chunk *chunk)
{
    uint32_t depth = from->floor + (uint32_t)chunk->fields[BODY_CARRIED];
    size_t known = cursor->levels.count, wanted = depth + chunk->fields[BODY_BEGINS] + 1;
    ARRAY_RESERVE(cursor->levels, wanted);
    if (cursor->next_chunk != from || known != depth + (size_t)1)
        cursor->exact_from = depth + 1;
    if (from->floor < cursor->exact_from)
        cursor->levels.items[from->floor].child_ns = 0;

    const struct host_clock *clock = process->contents->clock;
    cursor->carried.count = 0;
    for (uint32_t level = depth; level > from->floor; level--) {
        uint64_t site = get_varint(&chunk->carried);
        uint64_t begin_ticks = from->first_ticks - get_varint(&chunk->carried);
        uint64_t child_ticks = get_varint(&chunk->carried);
        if (level >= cursor->exact_from)
            continue;
        const struct clock_piece *piece = host_clock_piece(clock, begin_ticks);
        int64_t start_ns = clock_piece_ns(piece, begin_ticks);
        cursor->levels.items[level] =
            (struct open_level){start_ns, 0, site < process->sites.count ? (uint32_t)site : 0};
        *ARRAY_ADD(cursor->carried) =
            (struct carried_zone){level - 1, trace_time_ns(process, begin_ticks + child_ticks)};
    }
    cursor->exact_from = MIN(cursor->exact_from, from->floor + 1);
    return !chunk->carried.failed;
}

/* The chunk gives a carried zone's whole child time, that of the children in this chunk included.
 * Each is the first to end in its row. */
static void set_carried_self_times(struct trace_cursor *cursor, size_t zones)
{
    struct trace_zone *zone = cursor->zones.items, *end = zone + zones;
    for (size_t i = 0; i < cursor->carried.count; i++) {
        while (zone < end && zone->row != cursor->carried.items[i].row)
            zone++;
        if (zone == end)
            return;
        zone->self_ns =
            MAX(zone->end_ns - MAX(cursor->carried.items[i].own_from_ns, zone->start_ns), 0);
    }
}

/* Sets to zero the values that are not below `limit`. */
static void zero_from(uint32_t *values, size_t count, size_t limit)
{
    uint32_t bound = (uint32_t)MIN(limit, UINT32_MAX);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] < bound ? values[i] : 0;
}

static bool uses_too_much(const struct trace_cursor *cursor, size_t ends)
{
    if (!chunk_may_use_too_much(cursor, ends))
        return false;
    uint64_t used = 0;
    for (size_t i = 0; i < ends; i++)
        used += cursor->strings.items[cursor->columns[COLUMN_ATTRIBUTES][i]].size;
    return used > CHUNK_USED_MAX;
}

static bool read_columns(struct trace_cursor *cursor, const struct trace_process *process,
                         struct chunk *chunk, size_t begins, size_t ends)
{
    get_column(&chunk->columns, cursor->columns[COLUMN_POPS], begins);
    get_column(&chunk->columns, cursor->columns[COLUMN_SITES], begins);
    get_column(&chunk->columns, cursor->columns[COLUMN_BEGIN_GAPS], begins);
    get_column(&chunk->columns, cursor->columns[COLUMN_END_GAPS], ends);
    zero_from(cursor->columns[COLUMN_SITES], begins, process->sites.count);
    if (chunk->fields[BODY_HAS_ATTRIBUTES]) {
        get_column(&chunk->columns, cursor->columns[COLUMN_ATTRIBUTES], ends);
        zero_from(cursor->columns[COLUMN_ATTRIBUTES], ends, cursor->strings.count);
        if (uses_too_much(cursor, ends))
            return false;
    }
    return !chunk->columns.failed;
}

/* Walks the edges' times, moving on through the clock's pieces. */
struct edge_clock {
    struct clock_piece piece;
    const struct host_clock *clock;
    uint64_t ticks, unit;
};

static inline int64_t next_edge_ns(struct edge_clock *at, uint32_t gap)
{
    at->ticks += gap * at->unit;
    if (__builtin_expect(at->ticks >= at->piece.end_ticks, 0))
        at->piece = *host_clock_piece(at->clock, at->ticks);
    return clock_piece_ns(&at->piece, at->ticks);
}

/* The hot loop. Returns false if the edges do not add up. */
static bool match_edges(struct trace_cursor *cursor, struct edge_clock clock,
                        const struct zone_chunk *from, uint32_t depth, uint32_t rows, size_t begins)
{
    const uint32_t *pops = cursor->columns[COLUMN_POPS], *sites = cursor->columns[COLUMN_SITES];
    const uint32_t *begin_gaps = cursor->columns[COLUMN_BEGIN_GAPS];
    const uint32_t *end_gap = cursor->columns[COLUMN_END_GAPS];
    uint64_t popped = 0;
    for (size_t i = 0; i < begins; i++)
        popped += pops[i];
    if (popped > from->zones)
        return false;
    cursor->columns[COLUMN_POPS][begins] = from->zones - (uint32_t)popped;

    struct open_level *top = cursor->levels.items + depth;
    struct trace_zone *zone = cursor->zones.items;
    const uint32_t floor = from->floor;
    int64_t lengths = 0; /* negative if any is */
    for (size_t i = 0;; i++) {
        if (pops[i] > depth - floor || depth > rows)
            return false;
        for (uint32_t left = pops[i]; left; left--, top--) {
            int64_t end_ns = next_edge_ns(&clock, *end_gap++), length = end_ns - top->start_ns;
            lengths |= length;
            int64_t self_ns = (int64_t)((uint64_t)length - (uint64_t)top->child_ns);
            *zone++ =
                (struct trace_zone){top->start_ns, end_ns, MAX(self_ns, 0), top->site, --depth, 0};
            top[-1].child_ns = (int64_t)((uint64_t)top[-1].child_ns + (uint64_t)length);
        }
        if (i == begins)
            break;
        *++top = (struct open_level){next_edge_ns(&clock, begin_gaps[i]), 0, sites[i]};
        depth++;
    }
    cursor->levels.count = depth + (size_t)1;
    return depth == from->depth && lengths >= 0;
}

struct trace_batch zones_read(struct trace_cursor *cursor, const struct trace_track *track,
                              const struct zone_chunk *from)
{
    const struct trace_process *process = track->process;
    const struct host_clock *clock = process->contents->clock;
    struct trace_batch batch = {.track = track};
    struct chunk chunk;
    bool good = chunk_read(cursor, &from->ref, from->zones, &chunk);
    if (good) {
        size_t begins = chunk.fields[BODY_BEGINS];
        ARRAY_RESERVE(cursor->zones, from->zones);
        struct edge_clock edges = {*host_clock_piece(clock, from->first_ticks), clock,
                                   from->first_ticks, chunk.fields[BODY_UNIT_TICKS]};
        good = (begins <= CHUNK_EDGES_MAX && chunk.fields[BODY_CARRIED] <= from->zones &&
                open_carried(cursor, process, from, &chunk) &&
                read_columns(cursor, process, &chunk, begins, from->zones) &&
                match_edges(cursor, edges, from, from->floor + (uint32_t)chunk.fields[BODY_CARRIED],
                            track->rows, begins)) ||
               chunk_damaged(cursor, &from->ref, from->zones);
    }
    /* After a lost block the next chunk may follow in the list and yet not in the stream. */
    cursor->next_chunk = good && !process->contents->missing_blocks ? from + 1 : NULL;
    if (!good)
        return batch;
    chunk_expand_payloads(cursor, process);
    set_carried_self_times(cursor, from->zones);
    for (size_t i = 0; chunk.fields[BODY_HAS_ATTRIBUTES] && i < from->zones; i++)
        cursor->zones.items[i].attributes = cursor->columns[COLUMN_ATTRIBUTES][i];
    batch.count = from->zones;
    batch.zones = cursor->zones.items;
    batch.strings = cursor->strings.items;
    batch.string_count = cursor->strings.count;
    return batch;
}

static int compare_depths(const void *a, const void *b)
{
    return COMPARE(((const struct left_zone *)a)->depth, ((const struct left_zone *)b)->depth);
}

/* Goes back through the chunks, each of which lists the zones that it left open from its `kept`
 * depth up, and the child time so far of the one below those. */
left_zones zones_left_open(struct trace_cursor *cursor, const struct trace_track *track)
{
    const struct track_index *contents = track->contents;
    left_zones zones = {0};
    size_t room = 16 << 20;       /* for attributes, of which a recorder leaves 1 MB open */
    uint32_t wanted = UINT32_MAX; /* the zones below this depth */
    uint64_t child_ticks = 0;
    bool has_child_ticks = false; /* for the deepest of those */
    for (size_t i = contents->chunks.count; i-- && wanted;) {
        const struct zone_chunk *from = &contents->chunks.items[i];
        if (from->depth < wanted) {
            wanted = from->depth;
            has_child_ticks = false;
        }
        struct chunk chunk;
        if (!wanted || from->kept > wanted || (from->kept == wanted && has_child_ticks))
            continue;
        bool good = chunk_read(cursor, &from->ref, from->zones, &chunk);
        if (good)
            chunk_expand_payloads(cursor, track->process);
        for (uint32_t depth = from->kept; good && depth < wanted; depth++) {
            struct left_zone zone = {.depth = depth};
            zone.site = (uint32_t)get_varint_upto(&chunk.left, FORMAT_SITES_MAX - 1);
            zone.begin_ticks = from->first_ticks + from->span_ticks - get_varint(&chunk.left);
            zone.child_ticks = get_varint(&chunk.left);
            if (has_child_ticks && depth + 1 == wanted)
                zone.child_ticks = child_ticks;
            zone.attributes =
                cursor->strings.items[get_varint_upto(&chunk.left, cursor->strings.count - 1)];
            good = !chunk.left.failed;
            if (!good)
                break;
            zone.attributes.size *= zone.attributes.size <= room;
            room -= zone.attributes.size;
            zone.attributes.data =
                zone.attributes.size ? (uint8_t *)text_copy(zone.attributes) : NULL;
            *ARRAY_ADD(zones) = zone;
        }
        wanted = from->kept;
        has_child_ticks = good;
        child_ticks = good ? chunk.fields[BODY_KEPT_CHILD_TICKS] : 0;
    }
    ARRAY_SORT(zones, compare_depths);
    return zones;
}
