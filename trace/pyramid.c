#include "trace/pyramid.h"

enum {
    FAN_OUT = 8,
    LEVELS_MAX = 24 /* 8^22 is more than a size_t counts */
};

struct level {
    struct pyramid_node *nodes; /* NULL at level 0, whose nodes are the track's pieces */
    size_t count;
};

struct pyramid {
    const struct trace_track *track;
    int64_t *reach_ns; /* by piece */
    struct level levels[LEVELS_MAX];
    unsigned top;
};

/* The open zones from `row` down, as far as the next entry, began no earlier than `since_ns`. */
struct opened {
    uint32_t row;
    int64_t since_ns;
};

/* A thread's zone is stored where it ends, so a piece reaches back to the one in which its
 * outermost zone began. */
static void find_thread_reaches(struct pyramid *pyramid)
{
    ARRAY(struct opened) open = {0};
    struct trace_piece before = {.last_ns = pyramid->track->first_ns};
    for (size_t i = 0; i < pyramid->levels[0].count; i++) {
        struct trace_piece piece = trace_piece(pyramid->track, i);
        uint32_t kept = MIN(piece.floor, before.depth);
        int64_t reach_ns = MIN(before.last_ns, piece.first_ns);
        while (open.count && open.items[open.count - 1].row > kept)
            open.count--;
        pyramid->reach_ns[i] = kept < before.depth && open.count
                                   ? MIN(reach_ns, open.items[open.count - 1].since_ns)
                                   : reach_ns;
        if (open.count && open.items[open.count - 1].row == kept)
            open.count--;
        *ARRAY_ADD(open) = (struct opened){kept, reach_ns};
        before = piece;
    }
    free(open.items);
}

struct pyramid_node pyramid_piece(const struct pyramid *pyramid, size_t index,
                                  struct trace_summary rows[SUMMARY_DEPTHS])
{
    struct trace_piece piece = trace_piece(pyramid->track, index);
    struct pyramid_node node = {.first_ns = piece.first_ns,
                                .last_ns = piece.last_ns,
                                .reach_ns = pyramid->reach_ns ? pyramid->reach_ns[index]
                                                              : piece.first_submit_ns,
                                .zones = piece.zones,
                                .rows = rows,
                                .row_count = trace_piece_summary(pyramid->track, index, rows),
                                .is_piece = true,
                                .piece = index};
    while (node.row_count && rows[node.row_count - 1].row >= SUMMARY_DEPTHS)
        node.row_count--;
    node.reach_ns = MIN(node.reach_ns, node.first_ns);
    for (size_t i = 0; i < node.row_count; i++)
        node.reach_ns = MIN(node.reach_ns, rows[i].longest_start_ns);
    return node;
}

static struct pyramid_node node_at(const struct pyramid *pyramid, unsigned level, size_t index,
                                   struct trace_summary rows[SUMMARY_DEPTHS])
{
    return level ? pyramid->levels[level].nodes[index] : pyramid_piece(pyramid, index, rows);
}

static size_t end_of_parts(const struct pyramid *pyramid, unsigned level, size_t index)
{
    return MIN((index + 1) * FAN_OUT, pyramid->levels[level - 1].count);
}

static void merge_row(struct trace_summary *sum, const struct trace_summary *part)
{
    uint64_t count = sum->count + part->count;
    int64_t busy_ns = (int64_t)((uint64_t)sum->busy_ns + (uint64_t)part->busy_ns);
    if (!sum->count || summary_longest_ns(part) > summary_longest_ns(sum))
        *sum = *part;
    sum->count = count;
    sum->busy_ns = busy_ns;
}

static struct pyramid_node merge_parts(const struct pyramid *pyramid, unsigned level, size_t index)
{
    struct pyramid_node node = {.first_ns = INT64_MAX, .last_ns = INT64_MIN, .reach_ns = INT64_MAX};
    struct trace_summary sums[SUMMARY_DEPTHS] = {0}, scratch[SUMMARY_DEPTHS];
    for (size_t i = index * FAN_OUT; i < end_of_parts(pyramid, level, index); i++) {
        struct pyramid_node part = node_at(pyramid, level - 1, i, scratch);
        if (!part.zones)
            continue;
        node.first_ns = MIN(node.first_ns, part.first_ns);
        node.last_ns = MAX(node.last_ns, part.last_ns);
        node.reach_ns = MIN(node.reach_ns, part.reach_ns);
        node.zones += part.zones;
        for (size_t row = 0; row < part.row_count; row++)
            merge_row(&sums[part.rows[row].row], &part.rows[row]);
    }
    for (size_t row = 0; row < SUMMARY_DEPTHS; row++)
        if (sums[row].count)
            sums[node.row_count++] = sums[row];
    node.rows = memcpy(allocate(node.row_count, sizeof *sums), sums, node.row_count * sizeof *sums);
    return node;
}

struct pyramid *pyramid_create(const struct trace_track *track)
{
    struct pyramid *pyramid = allocate(1, sizeof *pyramid);
    pyramid->track = track;
    size_t count = pyramid->levels[0].count = trace_piece_count(track);
    if (track->kind == TRACK_THREAD) {
        pyramid->reach_ns = allocate(count, sizeof *pyramid->reach_ns);
        find_thread_reaches(pyramid);
    }
    while (count > FAN_OUT) {
        count = (count + FAN_OUT - 1) / FAN_OUT;
        struct level *level = &pyramid->levels[++pyramid->top];
        *level = (struct level){allocate(count, sizeof *level->nodes), count};
        for (size_t i = 0; i < count; i++)
            level->nodes[i] = merge_parts(pyramid, pyramid->top, i);
    }
    return pyramid;
}

void pyramid_destroy(struct pyramid *pyramid)
{
    if (!pyramid)
        return;
    for (unsigned level = 1; level <= pyramid->top; level++) {
        for (size_t i = 0; i < pyramid->levels[level].count; i++)
            free((void *)pyramid->levels[level].nodes[i].rows);
        free(pyramid->levels[level].nodes);
    }
    free(pyramid->reach_ns);
    free(pyramid);
}

struct walk {
    const struct pyramid *pyramid;
    struct trace_window window;
    bool (*visit)(void *context, const struct pyramid_node *node);
    void *context;
    struct trace_summary rows[SUMMARY_DEPTHS];
};

static void walk_nodes(struct walk *walk, unsigned level, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct pyramid_node node = node_at(walk->pyramid, level, i, walk->rows);
        if (node.zones && node.reach_ns <= walk->window.to_ns &&
            node.last_ns >= walk->window.from_ns && walk->visit(walk->context, &node) && level)
            walk_nodes(walk, level - 1, i * FAN_OUT, end_of_parts(walk->pyramid, level, i));
    }
}

void pyramid_walk(const struct pyramid *pyramid, struct trace_window window,
                  bool (*visit)(void *context, const struct pyramid_node *node), void *context)
{
    struct walk walk = {.pyramid = pyramid, .window = window, .visit = visit, .context = context};
    walk_nodes(&walk, pyramid->top, 0, pyramid->levels[pyramid->top].count);
}
