/* The pixel query, against answers worked out from every zone of a trace. */
#include "trace/pixels.h"
#include "tests/support/support.h"

enum {
    SEEDS = 2,
    QUERIES = 60
};

struct fixture {
    struct loaded *loaded;
    struct trace *trace; /* the same file, with summaries */
    struct pixels *pixels;
    uint64_t random;
};

static void close_trace(void *trace)
{
    trace_close(trace);
}

static void destroy_pixels(void *pixels)
{
    pixels_destroy(pixels);
}

static struct fixture record(const char *scene, unsigned seed)
{
    const char *path = keep(text_format("%u.tandem", seed), free);
    char *error = NULL;
    run_ok("TANDEM_OUTPUT=%s viewer-scenes %s %u", path, scene, seed);
    struct trace *trace = trace_open(&path, 1, TRACE_SUMMARIES, &error);
    assert_non_null(trace);
    keep(trace, close_trace);
    return (struct fixture){load(path), trace, keep(pixels_create(trace), destroy_pixels), seed};
}

static const struct zone *first_of_track(const struct fixture *fixture, size_t track)
{
    const struct zone *zone = fixture->loaded->zones.items;
    while (zone->track->index != track)
        zone += zone->track->zones + zone->track->unfinished;
    return zone;
}

/* Around some zone, at any scale from a nanosecond a column to the whole trace. */
static struct pixel_query random_query(struct fixture *fixture, uint64_t budget)
{
    const struct trace *trace = fixture->trace;
    uint64_t *random = &fixture->random;
    size_t track = random_next(random) % trace->tracks.count;
    const struct zone *zone = first_of_track(fixture, track);
    zone += random_next(random) % zone->track->zones;

    struct pixel_query query = {.track = trace->tracks.items[track], .budget = budget};
    query.columns = 1 + (uint32_t)(random_next(random) % 400);
    query.first_row = random_next(random) % 4 ? 0 : (uint32_t)(random_next(random) % 60);
    query.rows = 1 + (uint32_t)(random_next(random) % PIXELS_ROWS_MAX);
    int64_t span_ns = (trace->end_ns - trace->start_ns) * 8 >> random_next(random) % 22;
    query.step_ns = 1 + span_ns / query.columns;
    query.from_ns = zone->start_ns - query.step_ns * (int64_t)(random_next(random) % query.columns);
    return query;
}

/* The zones that the query's band and window hold, in turn. Start with NULL. */
static const struct zone *next_zone(const struct fixture *fixture, const struct pixel_query *query,
                                    const struct zone *zone)
{
    const struct zone *first = first_of_track(fixture, query->track->index);
    const struct zone *end = first + query->track->zones + query->track->unfinished;
    int64_t to_ns = query->from_ns + query->step_ns * query->columns;
    for (zone = zone ? zone + 1 : first; zone < end && zone->start_ns < to_ns; zone++)
        if ((zone->end_ns > query->from_ns || zone->start_ns >= query->from_ns) &&
            zone->row >= query->first_row && zone->row < query->first_row + query->rows)
            return zone;
    return NULL;
}

static bool is_box(const struct pixel_query *query, const struct zone *zone)
{
    return zone->unfinished || zone->end_ns - zone->start_ns >= pixels_box_ns(query->step_ns);
}

static const struct pixel_box *find_box(const struct pixel_answer *answer, const struct zone *zone)
{
    for (size_t i = 0; i < answer->boxes.count; i++) {
        const struct pixel_box *box = &answer->boxes.items[i];
        if (box->row == zone->row && box->start_ns == zone->start_ns && box->end_ns == zone->end_ns)
            return box;
    }
    return NULL;
}

static void check_boxes(const struct fixture *fixture, const struct pixel_query *query,
                        const struct pixel_answer *answer)
{
    size_t count = 0;
    for (const struct zone *zone = NULL; (zone = next_zone(fixture, query, zone));) {
        if (!is_box(query, zone))
            continue;
        const struct pixel_box *box = find_box(answer, zone);
        assert_non_null(box);
        assert_int_equal(box->flags, zone->unfinished ? BOX_UNFINISHED : 0);
        assert_true(
            bytes_equal(dictionary_get(&answer->names, box->name), bytes_of_text(zone->name)));
        if (trace_attribute(zone->attributes, ATTRIBUTE_COLOR).data)
            assert_int_equal(box->tint, PIXELS_OWN_COLOR | 0xabcdef);
        else if (zone->site->color)
            assert_int_equal(box->tint, PIXELS_OWN_COLOR | zone->site->color);
        else
            assert_true(box->tint < PIXELS_OWN_COLOR);
        count++;
    }
    for (size_t i = 0; i < answer->boxes.count; i++)
        count -= answer->boxes.items[i].flags != BOX_STANDS_OUT;
    assert_int_equal(count, 0);
}

static struct pixel_cell *expected_cells(const struct fixture *fixture,
                                         const struct pixel_query *query)
{
    struct pixel_cell *cells = allocate((size_t)query->rows * query->columns, sizeof *cells);
    for (size_t i = 0; i < (size_t)query->rows * query->columns; i++)
        cells[i].longest_ns = -1;
    for (const struct zone *zone = NULL; (zone = next_zone(fixture, query, zone));) {
        int64_t first = MAX(zone->start_ns - query->from_ns, 0) / query->step_ns;
        for (int64_t column = first; column < query->columns && !is_box(query, zone); column++) {
            int64_t left = query->from_ns + column * query->step_ns;
            if (column > first && left >= zone->end_ns)
                break;
            struct pixel_cell *cell =
                &cells[(int64_t)(zone->row - query->first_row) * query->columns + column];
            cell->busy_ns += MIN(zone->end_ns, left + query->step_ns) - MAX(zone->start_ns, left);
            cell->longest_ns = MAX(cell->longest_ns, zone->end_ns - zone->start_ns);
        }
    }
    return keep(cells, free);
}

static void check_arrows(const struct fixture *fixture, const struct pixel_query *query,
                         const struct pixel_answer *answer)
{
    bool launched = false;
    for (const struct zone *zone = NULL; (zone = next_zone(fixture, query, zone));)
        launched |= query->track->kind == TRACK_GPU && zone->start_ns >= query->from_ns;
    assert_true(answer->arrows.count >= launched);
    assert_true(answer->arrows.count <= (size_t)2 * (query->columns / PIXELS_ARROW_COLUMNS + 2));
    for (size_t i = 0; i < answer->arrows.count; i++) {
        const struct pixel_arrow *arrow = &answer->arrows.items[i];
        struct pixel_query instant = {query->track, arrow->row, 1, arrow->start_ns, 1, 1, 0};
        const struct zone *zone = next_zone(fixture, &instant, NULL);
        while (zone && zone->span.submit_ns != arrow->submit_ns)
            zone = next_zone(fixture, &instant, zone);
        assert_true(zone && zone->span.origin->index == arrow->origin->index);
    }
}

static void test_an_ample_budget_gives_the_exact_picture(void **)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct fixture fixture = record("random", seed);
        assert_int_equal(fixture.trace->tracks.count, 3);
        for (int i = 0; i < QUERIES; i++) {
            struct pixel_query query = random_query(&fixture, UINT32_MAX);
            const struct pixel_answer *answer = pixels_query(fixture.pixels, &query);
            const struct pixel_cell *cells = expected_cells(&fixture, &query);
            assert_false(answer->coarse);
            check_boxes(&fixture, &query, answer);
            check_arrows(&fixture, &query, answer);
            for (size_t at = 0; at < (size_t)query.rows * query.columns; at++) {
                assert_int_equal(answer->cells ? answer->cells[at].busy_ns : 0, cells[at].busy_ns);
                assert_int_equal(answer->cells ? answer->cells[at].longest_ns : -1,
                                 cells[at].longest_ns);
            }
        }
    }
}

/* Whether a cell within a box's width of `at` holds anything. */
static bool filled_near(const struct pixel_cell *cells, const struct pixel_query *query, size_t at)
{
    int64_t column = (int64_t)(at % query->columns);
    for (int64_t shift = -PIXELS_BOX_COLUMNS; shift <= PIXELS_BOX_COLUMNS; shift++)
        if (column + shift < 0 || column + shift >= query->columns ||
            (cells && cells[(int64_t)at + shift].longest_ns >= 0))
            return true;
    return false;
}

static void test_summaries_move_nothing_far_unless_the_answer_says_so(void **)
{
    struct fixture fixture = record("random", 3);
    int summarised = 0, coarse = 0;
    for (int i = 0; i < 2 * QUERIES; i++) {
        struct pixel_query query = random_query(&fixture, i % 2 ? 150000 : 10000);
        query.first_row = 0;
        if (i % 2) {
            query.from_ns = fixture.trace->start_ns;
            query.step_ns = 1 + (fixture.trace->end_ns - query.from_ns) / (1 + i / 4);
        }
        const struct pixel_answer *answer = pixels_query(fixture.pixels, &query);
        assert_true(answer->spent <= query.budget);
        coarse += answer->coarse;
        if (answer->coarse)
            continue;
        check_boxes(&fixture, &query, answer);
        const struct pixel_cell *cells = expected_cells(&fixture, &query);
        bool exact = true;
        for (size_t at = 0; at < (size_t)query.rows * query.columns; at++) {
            if (cells[at].longest_ns >= 0)
                assert_true(filled_near(answer->cells, &query, at));
            if (answer->cells && answer->cells[at].longest_ns >= 0)
                assert_true(filled_near(cells, &query, at));
            exact &= !answer->cells || answer->cells[at].busy_ns == cells[at].busy_ns;
        }
        summarised += !exact;
    }
    assert_true(summarised > 0 && coarse > 0);
}

static void test_a_rare_long_zone_shows_with_no_piece_read(void **)
{
    struct fixture fixture = record("rare", 1);
    const struct zone *whole = find_zone(fixture.loaded, "whole"), *rare = whole + 1;
    for (const struct zone *zone = rare; zone <= whole + 2000000; zone++)
        if (zone->end_ns - zone->start_ns > rare->end_ns - rare->start_ns)
            rare = zone;
    struct pixel_query query = {.track = fixture.trace->tracks.items[0],
                                .rows = 2,
                                .from_ns = whole->start_ns,
                                .step_ns = rare->end_ns - rare->start_ns};
    query.columns = (uint32_t)((whole->end_ns - whole->start_ns) / query.step_ns + 1);
    const struct pixel_answer *answer = pixels_query(fixture.pixels, &query);
    int64_t column = (rare->start_ns - query.from_ns) / query.step_ns;
    assert_int_equal(answer->spent, 0);
    assert_int_equal(answer->cells[query.columns + column].longest_start_ns, rare->start_ns);
    assert_non_null(find_box(answer, whole));

    /* Hundreds of pieces lie between this window and either end of the zone around it. */
    query.from_ns = (whole->start_ns + whole->end_ns) / 2;
    query.step_ns = 1;
    query.budget = UINT32_MAX;
    answer = pixels_query(fixture.pixels, &query);
    assert_non_null(find_box(answer, whole));
    assert_in_range(answer->spent, 1, 4 * CHUNK_EDGES_MAX);
}

static void test_an_outlier_narrower_than_a_column_stands_out(void **)
{
    struct fixture fixture = record("outlier", 1);
    const struct zone *first = find_zone(fixture.loaded, "kernel"), *outlier = first + 12345;
    const uint64_t budgets[] = {0, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        struct pixel_query query = {
            fixture.trace->tracks.items[1], 0, 1, first->start_ns, 100000, 200, budgets[i]};
        const struct pixel_answer *answer = pixels_query(fixture.pixels, &query);
        assert_int_equal(answer->boxes.count, 1);
        assert_non_null(find_box(answer, outlier));
        assert_int_equal(answer->boxes.items[0].flags, BOX_STANDS_OUT);
    }
}

static void test_a_pick_finds_the_zone_that_the_pointer_means(void **)
{
    struct fixture fixture = record("random", 4);
    int found = 0;
    for (int i = 0; i < 2 * QUERIES; i++) {
        struct pixel_query query = random_query(&fixture, 0);
        int64_t at_ns = query.from_ns + query.step_ns * (query.columns / 2), longest_ns = -1;
        int64_t from_ns = at_ns - 2 * query.step_ns, to_ns = at_ns + 2 * query.step_ns;
        struct pixel_query row = {query.track, query.rows % 6, 1, from_ns - 1, query.step_ns, 6, 0};
        for (const struct zone *zone = NULL; (zone = next_zone(&fixture, &row, zone));) {
            int64_t length_ns = zone->end_ns - zone->start_ns;
            if (length_ns >= pixels_box_ns(query.step_ns)
                    ? zone->start_ns <= at_ns && at_ns < zone->end_ns
                    : zone->start_ns <= to_ns && zone->end_ns >= from_ns)
                longest_ns = MAX(longest_ns, length_ns);
        }
        struct pixel_pick pick =
            pixels_pick(fixture.pixels, query.track, row.first_row, at_ns, query.step_ns);
        assert_int_equal(pick.zone ? pick.zone->end_ns - pick.zone->start_ns : -1, longest_ns);
        found += pick.zone != NULL;
    }
    assert_true(found > 0);
}

/* Picking starts at any piece, where a scan comes to it from those before. */
static void test_self_times_do_not_depend_on_where_reading_starts(void **)
{
    const char *path = "t.tandem";
    char *error;
    run_ok("TANDEM_OUTPUT=%s viewer-scenes random", path);
    struct trace *trace = trace_open(&path, 1, 0, &error);
    const struct trace_track *thread = trace->tracks.items[0];
    struct trace_cursor *onward = trace_cursor_create(trace);
    assert_true(trace_piece_count(thread) > 10);
    for (size_t piece = 0; piece < trace_piece_count(thread); piece++) {
        struct trace_cursor *fresh = trace_cursor_create(trace);
        struct trace_batch expected = trace_read_piece(onward, thread, piece);
        struct trace_batch got = trace_read_piece(fresh, thread, piece);
        for (size_t i = 0; i < got.count; i++) {
            const struct trace_zone *zone = &expected.zones[i];
            /* Each child's length was rounded, and the clock's rate varies along the zone. */
            int64_t slack_ns = 200 + (zone->end_ns - zone->start_ns) / 1000;
            assert_true(llabs(got.zones[i].self_ns - zone->self_ns) <= slack_ns);
        }
        trace_cursor_destroy(fresh);
    }
    trace_cursor_destroy(onward);
    trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_self_times_do_not_depend_on_where_reading_starts),
        SCRATCH_TEST(test_an_ample_budget_gives_the_exact_picture),
        SCRATCH_TEST(test_summaries_move_nothing_far_unless_the_answer_says_so),
        SCRATCH_TEST(test_a_rare_long_zone_shows_with_no_piece_read),
        SCRATCH_TEST(test_an_outlier_narrower_than_a_column_stands_out),
        SCRATCH_TEST(test_a_pick_finds_the_zone_that_the_pointer_means),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
