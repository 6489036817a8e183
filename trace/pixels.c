#include "trace/pixels.h"

#include "trace/format/checksum.h"
#include "trace/pyramid.h"

enum {
    NAME_BYTES_MAX = 240,
    SUMMARY_COLUMNS = 2, /* a node this narrow is not looked into, unless it holds a box */
    PIECE_COST = 400,    /* of fetching a piece, in zones */
    /* A zone stands out if it is 2^4 times as long as the longest in 19 of 20 of its row's cells.
     */
    STANDOUT_OCTAVES = 4,
    STANDOUT_RARITY = 20,
    ARROW_SLOTS = 2 * (PIXELS_COLUMNS_MAX / PIXELS_ARROW_COLUMNS + 1)
};

/* A tint that is still a site's id. Few of a cell's zones stay its longest, so names are hashed
 * at the end. */
#define TINT_OF_SITE (UINT32_C(1) << 31)

/* A piece that would be better read than summarised. */
struct candidate {
    size_t piece;
    uint64_t cost;
    int64_t width_ns; /* of the piece in the window, or of its longest zone if that is more */
};

struct pixels {
    struct trace *trace;
    struct trace_cursor *cursor;
    struct pyramid **pyramids; /* by track, each built at first use */

    struct pixel_query query;
    struct trace_window window;
    int64_t box_ns;
    double columns_per_ns;
    uint64_t whole_cost; /* of reading every piece that the window needs */
    ARRAY(struct candidate) candidates;
    ARRAY(struct pixel_cell) cells;
    struct pixel_arrow slots[ARROW_SLOTS];
    struct pixel_answer answer;
};

struct pixels *pixels_create(struct trace *trace)
{
    struct pixels *pixels = allocate(1, sizeof *pixels);
    pixels->trace = trace;
    pixels->cursor = trace_cursor_create(trace);
    pixels->pyramids = allocate(trace->tracks.count, sizeof(struct pyramid *));
    return pixels;
}

void pixels_destroy(struct pixels *pixels)
{
    for (size_t i = 0; i < pixels->trace->tracks.count; i++)
        pyramid_destroy(pixels->pyramids[i]);
    trace_cursor_destroy(pixels->cursor);
    dictionary_free(&pixels->answer.names);
    free(pixels->pyramids);
    free(pixels->candidates.items);
    free(pixels->cells.items);
    free(pixels->answer.boxes.items);
    free(pixels->answer.arrows.items);
    free(pixels->answer.stalls.items);
    free(pixels);
}

static const struct pyramid *pyramid_of(struct pixels *pixels, const struct trace_track *track)
{
    if (!pixels->pyramids[track->index])
        pixels->pyramids[track->index] = pyramid_create(track);
    return pixels->pyramids[track->index];
}

/* ---- Names and colours ---------------------------------------------------------------------- */

uint32_t pixels_tint(uint32_t site_color, struct bytes name)
{
    return site_color ? PIXELS_OWN_COLOR | (site_color & 0xffffff)
                      : (uint32_t)checksum_of(name) & 0xffffff;
}

static uint32_t site_tint(const struct trace_track *track, uint32_t id)
{
    const struct trace_site *site = trace_site(track->process, id);
    return pixels_tint(site->color, bytes_of_text(site->name));
}

static uint32_t zone_tint(const struct trace_batch *batch, const struct trace_zone *zone)
{
    if (!zone->attributes)
        return site_tint(batch->track, zone->site);
    struct bytes color = trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_COLOR);
    struct reader in = reader_of(color);
    if (color.data)
        return PIXELS_OWN_COLOR | (uint32_t)(get_varint(&in) & 0xffffff);
    return pixels_tint(trace_site(batch->track->process, zone->site)->color,
                       trace_zone_name(batch, zone));
}

static uint32_t keep_name(struct pixels *pixels, struct bytes name)
{
    return dictionary_add(&pixels->answer.names,
                          bytes_of(name.data, MIN(name.size, NAME_BYTES_MAX)));
}

/* ---- Cells ---------------------------------------------------------------------------------- */

/* Of a time in the window. A multiplication, put right where it rounds across an edge. */
static inline int64_t column_of(const struct pixels *pixels, int64_t ns)
{
    int64_t offset = ns - pixels->window.from_ns, step = pixels->query.step_ns;
    int64_t column = (int64_t)((double)offset * pixels->columns_per_ns);
    int64_t within = offset - column * step;
    return column + (within >= step) - (within < 0);
}

static inline struct pixel_cell *cells_of_row(struct pixels *pixels, uint32_t row)
{
    if (!pixels->answer.cells) {
        pixels->cells.count = (size_t)pixels->query.rows * pixels->query.columns;
        ARRAY_RESERVE(pixels->cells, pixels->cells.count);
        for (size_t i = 0; i < pixels->cells.count; i++)
            pixels->cells.items[i] = (struct pixel_cell){.longest_ns = -1};
        pixels->answer.cells = pixels->cells.items;
    }
    return pixels->cells.items + (size_t)(row - pixels->query.first_row) * pixels->query.columns;
}

static inline bool in_band(const struct pixels *pixels, uint32_t row)
{
    return row - pixels->query.first_row < pixels->query.rows;
}

/* An interval owns its start and not its end, unless they are the same. */
static inline int64_t last_instant(int64_t start_ns, int64_t end_ns)
{
    return MAX(start_ns, end_ns - 1);
}

static inline bool in_window(const struct pixels *pixels, int64_t start_ns, int64_t end_ns)
{
    return start_ns <= pixels->window.to_ns &&
           last_instant(start_ns, end_ns) >= pixels->window.from_ns;
}

/* Adds an interval, of which `share` was spent in zones of `length_ns`. `batch` is NULL where
 * `zone` was made up from a summary. */
static inline void add_to_cells(struct pixels *pixels, const struct trace_batch *batch,
                                const struct trace_zone *zone, int64_t length_ns, double share)
{
    int64_t at_ns = MAX(zone->start_ns, pixels->window.from_ns);
    int64_t end_ns = MIN(zone->end_ns, pixels->window.to_ns + 1);
    int64_t column = column_of(pixels, at_ns);
    int64_t edge_ns = pixels->window.from_ns + column * pixels->query.step_ns;
    struct pixel_cell *cell = cells_of_row(pixels, zone->row) + column;
    do {
        edge_ns += pixels->query.step_ns;
        int64_t inside_ns = MIN(end_ns, edge_ns) - at_ns;
        add_ns(&cell->busy_ns, share == 1 ? inside_ns : (int64_t)((double)inside_ns * share));
        if (length_ns > cell->longest_ns) {
            cell->longest_ns = length_ns;
            cell->longest_start_ns = share == 1 ? zone->start_ns : INT64_MIN;
            cell->tint =
                batch && zone->attributes ? zone_tint(batch, zone) : TINT_OF_SITE | zone->site;
        }
        cell++;
        at_ns = edge_ns;
    } while (at_ns < end_ns);
}

static unsigned octave_of(int64_t ns)
{
    return 63 - (unsigned)__builtin_clzll((uint64_t)ns | 1);
}

/* Resolves a row's tints, and gives boxes to the zones that stand out in it. */
static void finish_row(struct pixels *pixels, uint32_t row)
{
    struct pixel_cell *cells = cells_of_row(pixels, row);
    uint32_t octaves[64] = {0}, filled = 0, site = 0, tint = 0;
    for (struct pixel_cell *cell = cells; cell < cells + pixels->query.columns; cell++) {
        if (cell->longest_ns < 0)
            continue;
        filled++;
        octaves[octave_of(cell->longest_ns)]++;
        if (!(cell->tint & TINT_OF_SITE))
            continue;
        if (cell->tint != site) {
            site = cell->tint;
            tint = site_tint(pixels->query.track, site & ~TINT_OF_SITE);
        }
        cell->tint = tint;
    }
    unsigned usual = 63;
    for (uint32_t above = 0; usual && (above += octaves[usual]) <= filled / STANDOUT_RARITY;)
        usual--;
    int64_t last_start_ns = INT64_MIN;
    for (struct pixel_cell *cell = cells; cell < cells + pixels->query.columns; cell++) {
        if (cell->longest_ns < 0 || octave_of(cell->longest_ns) < usual + STANDOUT_OCTAVES ||
            cell->longest_start_ns == INT64_MIN || cell->longest_start_ns == last_start_ns)
            continue;
        last_start_ns = cell->longest_start_ns;
        *ARRAY_ADD(pixels->answer.boxes) = (struct pixel_box){
            last_start_ns, last_start_ns + cell->longest_ns, row, cell->tint, 0, BOX_STANDS_OUT};
    }
}

/* ---- Pieces that are read ------------------------------------------------------------------- */

/* Launches compete for a slot by where their work starts, or, if that is right of the window, by
 * where they were submitted. */
static void add_arrow(struct pixels *pixels, const struct trace_zone *zone,
                      const struct trace_span *span)
{
    bool beyond = zone->start_ns > pixels->window.to_ns;
    int64_t at_ns = beyond ? span->submit_ns : zone->start_ns;
    if (!span->origin || !in_window(pixels, at_ns, at_ns))
        return;
    /* Slots are fixed in time, so that a pan keeps the same arrows. */
    int64_t slot_ns = PIXELS_ARROW_COLUMNS * pixels->query.step_ns;
    int64_t phase_ns = (pixels->window.from_ns % slot_ns + slot_ns) % slot_ns;
    int64_t index = (at_ns - pixels->window.from_ns + phase_ns) / slot_ns;
    struct pixel_arrow *slot = &pixels->slots[MIN(2 * index, ARROW_SLOTS - 2) + beyond];
    if (!slot->origin || zone->end_ns - zone->start_ns > slot->end_ns - slot->start_ns)
        *slot = (struct pixel_arrow){span->origin, span->submit_ns, zone->start_ns, zone->end_ns,
                                     zone->row};
}

static void add_batch(struct pixels *pixels, const struct trace_batch *batch)
{
    bool launched = pixels->query.track->kind == TRACK_GPU;
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        int64_t length_ns = zone->end_ns - zone->start_ns;
        if (!in_band(pixels, zone->row) || length_ns < 0)
            continue;
        if (launched)
            add_arrow(pixels, zone, &batch->spans[i]);
        if (!in_window(pixels, zone->start_ns, zone->end_ns))
            continue;
        if (length_ns < pixels->box_ns && !batch->unfinished)
            add_to_cells(pixels, batch, zone, length_ns, 1);
        else
            *ARRAY_ADD(pixels->answer.boxes) =
                (struct pixel_box){zone->start_ns,
                                   zone->end_ns,
                                   zone->row,
                                   zone_tint(batch, zone),
                                   keep_name(pixels, trace_zone_name(batch, zone)),
                                   batch->unfinished ? BOX_UNFINISHED : 0};
    }
}

/* ---- Pieces that are summarised ------------------------------------------------------------- */

/* A row's longest zone goes where it was, and the others are spread evenly over the node. */
static void add_summary(struct pixels *pixels, const struct pyramid_node *node,
                        const struct trace_summary *summary)
{
    const struct trace_track *track = pixels->query.track;
    int64_t longest_ns = summary_longest_ns(summary);
    struct trace_zone zone = {.start_ns = summary->longest_start_ns,
                              .end_ns = summary->longest_end_ns,
                              .site = summary->longest_site,
                              .row = summary->row};
    if (longest_ns >= 0 && in_window(pixels, zone.start_ns, zone.end_ns)) {
        if (longest_ns < pixels->box_ns)
            add_to_cells(pixels, NULL, &zone, longest_ns, 1);
        else
            *ARRAY_ADD(pixels->answer.boxes) = (struct pixel_box){
                zone.start_ns,
                zone.end_ns,
                zone.row,
                site_tint(track, zone.site),
                keep_name(pixels, bytes_of_text(trace_site(track->process, zone.site)->name)),
                0};
    }
    zone.start_ns = node->first_ns;
    zone.end_ns = MAX(node->last_ns, node->first_ns + 1);
    if (summary->count < 2 || !in_window(pixels, zone.start_ns, zone.end_ns))
        return;
    double rest_ns = MAX((double)summary->busy_ns - (double)longest_ns, 0);
    double mean_ns = MIN(rest_ns / (double)(summary->count - 1), (double)(pixels->box_ns - 1));
    double share = rest_ns / (double)(zone.end_ns - zone.start_ns);
    add_to_cells(pixels, NULL, &zone, (int64_t)mean_ns, MIN(share, 0.999));
}

static void add_summaries(struct pixels *pixels, const struct pyramid_node *node)
{
    for (size_t i = 0; i < node->row_count; i++)
        if (in_band(pixels, node->rows[i].row))
            add_summary(pixels, node, &node->rows[i]);
}

/* ---- Choosing between the two --------------------------------------------------------------- */

static uint64_t cost_of(const struct pixels *pixels, const struct pyramid_node *node)
{
    return (uint64_t)trace_piece(pixels->query.track, node->piece).cost + PIECE_COST;
}

static bool count_cost(void *context, const struct pyramid_node *node)
{
    struct pixels *pixels = context;
    if (node->is_piece)
        pixels->whole_cost += cost_of(pixels, node);
    return pixels->whole_cost <= pixels->query.budget;
}

static bool plan_node(void *context, const struct pyramid_node *node)
{
    struct pixels *pixels = context;
    int64_t longest_ns = 0;
    for (size_t i = 0; i < node->row_count; i++)
        longest_ns = MAX(longest_ns, summary_longest_ns(&node->rows[i]));
    int64_t span_ns = node->last_ns - node->first_ns;
    bool may_have_box = longest_ns >= pixels->box_ns;
    if (pixels->whole_cost > pixels->query.budget &&
        span_ns <= SUMMARY_COLUMNS * pixels->query.step_ns && !may_have_box) {
        add_summaries(pixels, node);
        return false;
    }
    if (node->is_piece)
        *ARRAY_ADD(pixels->candidates) =
            (struct candidate){node->piece, cost_of(pixels, node), MAX(span_ns, longest_ns)};
    return true;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = COMPARE(b->width_ns, a->width_ns);
    return order ? order : COMPARE(a->piece, b->piece);
}

static void add_pieces(struct pixels *pixels)
{
    const struct pyramid *pyramid = pyramid_of(pixels, pixels->query.track);
    struct pixel_answer *answer = &pixels->answer;
    pixels->whole_cost = pixels->candidates.count = 0;
    pyramid_walk(pyramid, pixels->window, count_cost, pixels);
    pyramid_walk(pyramid, pixels->window, plan_node, pixels);
    ARRAY_SORT(pixels->candidates, compare_candidates);
    for (size_t i = 0; i < pixels->candidates.count; i++) {
        const struct candidate *candidate = &pixels->candidates.items[i];
        if (answer->spent + candidate->cost <= pixels->query.budget) {
            struct trace_batch batch =
                trace_read_piece(pixels->cursor, pixels->query.track, candidate->piece);
            add_batch(pixels, &batch);
            answer->spent += candidate->cost;
        } else {
            struct trace_summary rows[SUMMARY_DEPTHS];
            struct pyramid_node node = pyramid_piece(pyramid, candidate->piece, rows);
            add_summaries(pixels, &node);
            answer->coarse |= candidate->width_ns >= pixels->box_ns;
        }
    }
}

/* ---- The query ------------------------------------------------------------------------------ */

static void add_stalls(struct pixels *pixels)
{
    const struct trace_track *track = pixels->query.track;
    struct trace_stall *last = NULL;
    for (size_t i = 0; i < track->stalls.count; i++) {
        const struct trace_stall *stall = &track->stalls.items[i];
        if (!in_window(pixels, stall->start_ns, stall->end_ns))
            continue;
        if (last && stall->start_ns - last->end_ns < pixels->query.step_ns) {
            last->end_ns = MAX(last->end_ns, stall->end_ns);
            last->dropped |= stall->dropped;
        } else {
            last = ARRAY_ADD(pixels->answer.stalls);
            *last = *stall;
        }
    }
}

static int compare_boxes(const void *left, const void *right)
{
    const struct pixel_box *a = left, *b = right;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->start_ns, b->start_ns);
}

const struct pixel_answer *pixels_query(struct pixels *pixels, const struct pixel_query *query)
{
    struct pixel_answer *answer = &pixels->answer;
    answer->cells = NULL;
    answer->boxes.count = answer->arrows.count = answer->stalls.count = 0;
    answer->spent = 0;
    answer->coarse = false;
    dictionary_clear(&answer->names);
    memset(pixels->slots, 0, sizeof pixels->slots);
    pixels->query = *query;
    pixels->window =
        (struct trace_window){query->from_ns, query->from_ns + query->step_ns * query->columns - 1};
    pixels->box_ns = pixels_box_ns(query->step_ns);
    pixels->columns_per_ns = 1 / (double)query->step_ns;

    add_pieces(pixels);
    struct trace_batch unfinished = trace_unfinished(query->track);
    add_batch(pixels, &unfinished);
    add_stalls(pixels);
    for (uint32_t row = 0; answer->cells && row < query->rows; row++)
        finish_row(pixels, query->first_row + row);
    for (size_t i = 0; i < ARROW_SLOTS; i++)
        if (pixels->slots[i].origin)
            *ARRAY_ADD(answer->arrows) = pixels->slots[i];
    ARRAY_SORT(answer->boxes, compare_boxes);
    return answer;
}

/* ---- Picking -------------------------------------------------------------------------------- */

struct search {
    struct pixels *pixels;
    const struct trace_track *track;
    uint32_t row;
    int64_t at_ns, box_ns;
    struct trace_window near;
    int64_t beat_ns; /* only a zone longer than this is of interest */
    size_t piece, index;
    bool found;
};

static bool is_meant(const struct search *search, int64_t start_ns, int64_t end_ns)
{
    if (end_ns - start_ns >= search->box_ns)
        return start_ns <= search->at_ns && search->at_ns < end_ns;
    return start_ns <= search->near.to_ns && end_ns >= search->near.from_ns;
}

static void search_batch(struct search *search, const struct trace_batch *batch, size_t piece)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        if (zone->row == search->row && zone->end_ns - zone->start_ns > search->beat_ns &&
            is_meant(search, zone->start_ns, zone->end_ns)) {
            search->beat_ns = zone->end_ns - zone->start_ns;
            search->piece = piece;
            search->index = i;
            search->found = true;
        }
    }
}

static bool search_node(void *context, const struct pyramid_node *node)
{
    struct search *search = context;
    if (search->row < SUMMARY_DEPTHS) {
        const struct trace_summary *summary = node->rows;
        while (summary < node->rows + node->row_count && summary->row != search->row)
            summary++;
        if (summary == node->rows + node->row_count ||
            summary_longest_ns(summary) <= search->beat_ns)
            return false;
        /* From here on, only the parts that hold this zone or its equal are looked into. */
        if (is_meant(search, summary->longest_start_ns, summary->longest_end_ns))
            search->beat_ns = summary_longest_ns(summary) - 1;
    }
    if (node->is_piece) {
        struct trace_batch batch =
            trace_read_piece(search->pixels->cursor, search->track, node->piece);
        search_batch(search, &batch, node->piece);
    }
    return true;
}

struct pixel_pick pixels_pick(struct pixels *pixels, const struct trace_track *track, uint32_t row,
                              int64_t at_ns, int64_t step_ns)
{
    struct search search = {.pixels = pixels,
                            .track = track,
                            .row = row,
                            .at_ns = at_ns,
                            .box_ns = pixels_box_ns(step_ns),
                            .near = {at_ns - 2 * step_ns, at_ns + 2 * step_ns},
                            .beat_ns = -1};
    struct pixel_pick pick = {.batch = trace_unfinished(track)};
    search_batch(&search, &pick.batch, SIZE_MAX);
    pyramid_walk(pyramid_of(pixels, track), search.near, search_node, &search);
    if (search.found && search.piece != SIZE_MAX)
        pick.batch = trace_read_piece(pixels->cursor, track, search.piece);
    if (search.found && search.index < pick.batch.count) {
        pick.zone = &pick.batch.zones[search.index];
        pick.tint = zone_tint(&pick.batch, pick.zone);
    }
    return pick;
}
