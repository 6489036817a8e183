/* A piece lists zones as they end, so their begins are put back in between. */
#include "trace/edges.h"

#include "trace/index.h"

#define NO_ZONE UINT32_MAX

struct walker {
    struct edge_walk *walk;
    const struct edge_visitor *visitor;
    /* Copies of the zones that the piece leaves open, innermost first, with their attributes. */
    ARRAY(struct trace_zone) left;
    ARRAY(struct bytes) left_strings;
};

static bool is_open(const struct edge_walk *walk, uint32_t row)
{
    return walk->open.count && walk->open.items[walk->open.count - 1].row >= row;
}

static void begin(struct walker *walker, const struct trace_zone *zone, const struct bytes *strings)
{
    struct trace_edge edge = {zone->start_ns, zone->end_ns, zone->site, strings[zone->attributes]};
    uint32_t tag = walker->visitor->begin(walker->visitor->context, &edge);
    *ARRAY_ADD(walker->walk->open) = (struct walked_zone){zone->row, tag};
}

static void end_innermost(struct walker *walker, const struct trace_edge *edge)
{
    struct edge_walk *walk = walker->walk;
    walker->visitor->end(walker->visitor->context, edge, walk->open.items[--walk->open.count].tag);
}

/* Zones whose ends were in a lost block stop here. */
static void end_lost(struct walker *walker, uint32_t from_row, int64_t ns)
{
    while (is_open(walker->walk, from_row))
        end_innermost(walker, &(struct trace_edge){ns, ns, 0, bytes_of("", 0)});
}

static void keep_left(struct walker *walker, const struct trace_batch *batch,
                      const struct trace_zone *zone, int64_t latest_ns)
{
    if (zone->start_ns > latest_ns) /* it is not the one that was open: a block is lost */
        return;
    struct bytes attributes = batch->strings[zone->attributes];
    struct trace_zone *copy = ARRAY_ADD(walker->left);
    *copy = *zone;
    copy->attributes = (uint32_t)walker->left_strings.count;
    *ARRAY_ADD(walker->left_strings) = bytes_of(text_copy(attributes), attributes.size);
}

/* Looks ahead for the zones that begin in a piece and end after it. */
static void find_left(struct walker *walker, struct trace_cursor *cursor,
                      const struct trace_track *thread, size_t index)
{
    const struct zone_chunk *chunks = thread->contents->chunks.items;
    struct trace_piece piece = trace_piece(thread, index);
    uint32_t below = piece.depth; /* the rows still to find */
    while (below > piece.floor && ++index < thread->contents->chunks.count) {
        if (chunks[index].floor >= below)
            continue;
        struct trace_batch batch = trace_read_piece(cursor, thread, index);
        for (size_t i = 0; i < batch.count && below > MAX(piece.floor, chunks[index].floor); i++)
            if (batch.zones[i].row < below && batch.zones[i].row >= piece.floor) {
                below = batch.zones[i].row;
                keep_left(walker, &batch, &batch.zones[i], piece.last_ns);
            }
        below = chunks[index].floor;
    }
    struct trace_batch batch = trace_unfinished(thread);
    for (size_t i = batch.count; below > piece.floor && i--;)
        if (batch.zones[i].row < below && batch.zones[i].row >= piece.floor)
            keep_left(walker, &batch, &batch.zones[i], piece.last_ns);
}

/* Begins the zones that the piece leaves open, down to the row above `row`. */
static void begin_left(struct walker *walker, uint32_t row)
{
    while (walker->left.count && walker->left.items[walker->left.count - 1].row < row) {
        const struct trace_zone *zone = &walker->left.items[--walker->left.count];
        if (!is_open(walker->walk, zone->row))
            begin(walker, zone, walker->left_strings.items);
    }
}

/* For each zone, the one around it, if that ends in the same batch. */
static void find_parents(const struct trace_batch *batch, uint32_t *parents)
{
    uint32_t around = NO_ZONE;
    for (uint32_t i = (uint32_t)batch->count; i--; around = i) {
        while (around != NO_ZONE && batch->zones[around].row >= batch->zones[i].row)
            around = parents[around];
        parents[i] = around;
    }
}

static void walk_batch(struct walker *walker, const struct trace_batch *batch)
{
    uint32_t *parents = allocate(2 * batch->count, sizeof *parents);
    uint32_t *unbegun = parents + batch->count;
    find_parents(batch, parents);
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        end_lost(walker, zone->row + 1, zone->start_ns);
        size_t count = 0;
        uint32_t at = i;
        for (; at != NO_ZONE && !is_open(walker->walk, batch->zones[at].row); at = parents[at])
            unbegun[count++] = at;
        if (at == NO_ZONE && count)
            begin_left(walker, batch->zones[unbegun[count - 1]].row);
        while (count)
            begin(walker, &batch->zones[unbegun[--count]], batch->strings);
        end_innermost(walker, &(struct trace_edge){zone->end_ns, zone->end_ns, zone->site,
                                                   batch->strings[zone->attributes]});
    }
    free(parents);
}

bool trace_walk_edges(struct trace_cursor *cursor, const struct trace_track *thread,
                      struct edge_walk *walk, const struct edge_visitor *visitor)
{
    if (walk->piece >= trace_piece_count(thread))
        return false;
    struct walker walker = {.walk = walk, .visitor = visitor};
    find_left(&walker, cursor, thread, walk->piece);
    struct trace_piece piece = trace_piece(thread, walk->piece);
    struct trace_batch batch = trace_read_piece(cursor, thread, walk->piece++);
    walk_batch(&walker, &batch);
    if (batch.count < piece.zones)
        end_lost(&walker, piece.floor, piece.first_ns);
    begin_left(&walker, UINT32_MAX);
    for (size_t i = 0; i < walker.left_strings.count; i++)
        free((void *)walker.left_strings.items[i].data);
    FREE_ALL(walker.left.items, walker.left_strings.items);
    return true;
}
