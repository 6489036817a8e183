#include "tool/analysis/flame.h"

#include "trace/progress.h"

enum {
    NODES_MAX = 1 << 19,
    NAME_BYTES_MAX = 240,
    CACHE_SLOTS = 1 << 12
};

/* A span that has others inside it. */
struct outer_span {
    const struct trace_track *track;
    uint64_t id;
    int64_t end_ns;
    uint32_t depth;
    struct flame_node as_child; /* its name and colour; its parent, once that is known */
};

struct builder {
    struct flame flame;
    struct trace_window window;
    struct trace_cursor *cursor;
    struct progress *progress;
    struct dictionary paths; /* a parent and a name, numbered from the node after the roots */
    struct {
        uint32_t parent, site, node;
    } cache[CACHE_SLOTS]; /* for one process's zones without attributes */
    ARRAY(uint32_t) stack;
    ARRAY(struct outer_span) outers;
};

static struct flame_node named_node(struct builder *builder, const struct trace_batch *batch,
                                    const struct trace_zone *zone)
{
    struct dictionary *names = &builder->flame.names;
    struct bytes name = trace_zone_name(batch, zone);
    name.size = MIN(name.size, NAME_BYTES_MAX);
    if (names->count >= NODES_MAX && !dictionary_find(names, name))
        name = bytes_of_text("(other)");
    return (struct flame_node){.name = dictionary_add(names, name),
                               .color = trace_site(batch->track->process, zone->site)->color};
}

static uint32_t child_of(struct builder *builder, uint32_t parent, struct flame_node child)
{
    uint32_t key[] = {parent, child.name};
    if (builder->flame.nodes.count >= NODES_MAX &&
        !dictionary_find(&builder->paths, bytes_of(key, sizeof key)))
        key[1] = dictionary_add(&builder->flame.names, bytes_of_text("(other)"));
    uint32_t node = FLAME_ROOTS - 1 + dictionary_add(&builder->paths, bytes_of(key, sizeof key));
    if (node == builder->flame.nodes.count)
        *ARRAY_ADD(builder->flame.nodes) = (struct flame_node){parent, key[1], child.color, 0, 0};
    return node;
}

static inline bool in_window(const struct builder *builder, const struct trace_zone *zone)
{
    return zone->start_ns <= builder->window.to_ns && zone->end_ns >= builder->window.from_ns;
}

static inline uint32_t add_zone(struct builder *builder, uint32_t parent,
                                const struct trace_batch *batch, const struct trace_zone *zone)
{
    auto slot = &builder->cache[(parent * 61 + zone->site) % CACHE_SLOTS];
    uint32_t node = slot->node;
    if (zone->attributes || !node || slot->parent != parent || slot->site != zone->site) {
        node = child_of(builder, parent, named_node(builder, batch, zone));
        if (!zone->attributes)
            *slot = (typeof(*slot)){parent, zone->site, node};
    }
    builder->flame.nodes.items[node].count++;
    builder->flame.nodes.items[node].total_ns +=
        (uint64_t)(MIN(zone->end_ns, builder->window.to_ns) -
                   MAX(zone->start_ns, builder->window.from_ns));
    return node;
}

/* ---- Threads -------------------------------------------------------------------------------- */

static inline void add_nested(struct builder *builder, const struct trace_batch *batch,
                              const struct trace_zone *zone)
{
    if (!in_window(builder, zone))
        return;
    /* Where the zones around it were lost, it goes under the innermost that is known. */
    builder->stack.count = MIN(builder->stack.count, (size_t)zone->row + 1);
    uint32_t node = add_zone(builder, builder->stack.items[builder->stack.count - 1], batch, zone);
    *ARRAY_ADD(builder->stack) = node;
}

/* A thread's zones are stored in the order they end, so backwards each comes before those in it. */
static void add_thread(struct builder *builder, const struct trace_track *track)
{
    builder->stack.count = 0;
    *ARRAY_ADD(builder->stack) = TRACK_THREAD;
    struct trace_batch batch = trace_unfinished(track);
    for (size_t i = 0; i < batch.count; i++)
        add_nested(builder, &batch, &batch.zones[i]);

    ARRAY(size_t) wanted = {0};
    size_t count = trace_piece_count(track);
    uint32_t open = 0;
    for (size_t i = 0; i < count; i++) {
        struct trace_piece piece = trace_piece(track, i);
        bool past = piece.first_ns > builder->window.to_ns;
        if (past ? piece.floor < open : piece.last_ns >= builder->window.from_ns)
            *ARRAY_ADD(wanted) = i;
        open = past ? MIN(open, piece.floor) : piece.depth;
    }
    progress_advance(builder->progress, count - wanted.count);
    while (wanted.count && progress_advance(builder->progress, 1)) {
        batch = trace_read_piece(builder->cursor, track, wanted.items[--wanted.count]);
        for (size_t i = batch.count; i--;)
            add_nested(builder, &batch, &batch.zones[i]);
    }
    free(wanted.items);
}

/* ---- Queues and asynchronous zones ---------------------------------------------------------- */

static int compare_outers(const void *left, const void *right)
{
    const struct outer_span *a = left, *b = right;
    if (a->track != b->track)
        return COMPARE(a->track->index, b->track->index);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->id, b->id);
}

/* The node of the last span that was begun before this one, a level further out. */
static uint32_t parent_of(struct builder *builder, const struct outer_span *span, int64_t start_ns)
{
    struct outer_span key = {.track = span->track, .id = span->id, .depth = span->depth - 1};
    size_t low = 0;
    for (size_t high = span->depth ? builder->outers.count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_outers(&builder->outers.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct outer_span *outer = low ? &builder->outers.items[low - 1] : NULL;
    return outer && outer->track == key.track && outer->depth == key.depth &&
                   outer->end_ns >= start_ns
               ? child_of(builder, outer->as_child.parent, outer->as_child)
               : span->track->kind;
}

static void visit_spans(struct builder *builder, const struct trace_batch *batch, bool adding)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        struct outer_span span = {
            batch->track, batch->spans[i].id, zone->end_ns, batch->spans[i].depth, {0}};
        if (!in_window(builder, zone))
            continue;
        if (adding) {
            add_zone(builder, parent_of(builder, &span, zone->start_ns), batch, zone);
        } else if (zone->self_ns < zone->end_ns - zone->start_ns) {
            span.as_child = named_node(builder, batch, zone);
            *ARRAY_ADD(builder->outers) = span;
        }
    }
}

static void read_spans(struct builder *builder, const struct trace_process *process, bool adding)
{
    struct trace_batch batch;
    for (size_t at = 0, before = 0;
         trace_next_spans(builder->cursor, process, builder->window, &at, &batch) &&
         progress_advance(builder->progress, adding ? at - before : 0);
         before = at)
        visit_spans(builder, &batch, adding);
}

/* Spans are stored in no useful order, so a first pass collects those that hold others. */
static void add_spans(struct builder *builder, const struct trace_process *process)
{
    builder->outers.count = 0;
    read_spans(builder, process, false);
    ARRAY_SORT(builder->outers, compare_outers);
    for (size_t i = 0; i < builder->outers.count; i++) {
        struct outer_span *span = &builder->outers.items[i];
        span->as_child.parent = parent_of(builder, span, span->end_ns);
    }
    read_spans(builder, process, true);
}

/* `tracks` are all of one process's. */
static void add_process(struct builder *builder, struct trace_track *const *tracks, size_t count)
{
    memset(builder->cache, 0, sizeof builder->cache);
    add_spans(builder, tracks[0]->process);
    for (size_t i = 0; i < count; i++) {
        struct trace_batch unfinished = trace_unfinished(tracks[i]);
        if (tracks[i]->kind == TRACK_THREAD)
            add_thread(builder, tracks[i]);
        else if (tracks[i]->kind == TRACK_ASYNC) /* GPU work with no result has no length */
            visit_spans(builder, &unfinished, true);
    }
}

struct flame flame_compute(struct trace *trace, struct trace_window window)
{
    uint64_t pieces = 0;
    for (size_t i = 0; i < trace->tracks.count; i++)
        pieces += trace_piece_count(trace->tracks.items[i]);
    struct builder *builder = allocate(1, sizeof *builder);
    builder->window = window;
    builder->cursor = trace_cursor_create(trace);
    builder->progress = progress_begin(pieces);
    for (uint32_t root = 0; root < FLAME_ROOTS; root++)
        *ARRAY_ADD(builder->flame.nodes) = (struct flame_node){.parent = root};
    for (size_t first = 0, count; first < trace->tracks.count; first += count) {
        count = trace_process_tracks(trace, first);
        add_process(builder, trace->tracks.items + first, count);
    }
    struct flame flame = builder->flame;
    for (size_t i = FLAME_ROOTS; i < flame.nodes.count; i++)
        if (flame.nodes.items[i].parent < FLAME_ROOTS)
            flame.nodes.items[flame.nodes.items[i].parent].total_ns +=
                flame.nodes.items[i].total_ns;
    trace_cursor_destroy(builder->cursor);
    dictionary_free(&builder->paths);
    FREE_ALL(builder->stack.items, builder->outers.items, builder);
    return flame;
}

void flame_free(struct flame *flame)
{
    free(flame->nodes.items);
    dictionary_free(&flame->names);
}
