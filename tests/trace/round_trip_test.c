/* Seeded properties of writing and then reading. */
#include "tests/trace/synthetic.h"
#include "tool/analysis/stats.h"
#include "trace/format/column.h"

static void columns_come_back(void **)
{
    enum {
        MOST = 700
    };
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint32_t values[MOST + COLUMN_GROUP], copy[COUNT_OF(values)], back[COUNT_OF(values)];
        size_t count = random_next(&seed) % MOST;
        uint32_t base = (uint32_t)random_next(&seed) >> random_next(&seed) % 32;
        uint64_t spread = UINT64_C(1) << random_next(&seed) % 33;
        for (size_t i = 0; i < count; i++)
            values[i] = copy[i] = base + (uint32_t)(random_next(&seed) % spread);
        uint8_t *bytes = allocate(COLUMN_BOUND(count), 1);
        struct reader in =
            reader_of(bytes_of(bytes, (size_t)(put_column(bytes, copy, count) - bytes)));
        get_column(&in, back, count);
        assert_false(in.failed || reader_left(&in));
        assert_memory_equal(back, values, count * sizeof *values);
        free(bytes);
    }
}

static void assert_near(int64_t value, int64_t expected, int64_t tolerance)
{
    if (llabs(value - expected) > tolerance)
        fail_msg("%ld is not within %ld of %ld", value, tolerance, expected);
}

static void zones_come_back(void **)
{
    /* With one tick to a nanosecond and no steps, nothing may change at all. */
    const struct recipe recipes[] = {{1, 1, 60000, 1, 1}, {2, 5, 20000, 1, 1},
                                     {3, 300, 50, 1, 1},  {4, 2, 60000, 26, 2},
                                     {5, 2, 40000, 1, 3}, {6, 3, 30000, 40, 1}};
    for (size_t r = 0; r < COUNT_OF(recipes); r++) {
        const struct expected *expected = synthetic_write("t.tandem", recipes[r]);
        struct loaded *loaded = load("t.tandem");
        bool exact = recipes[r].ticks_per_ns == 1 && recipes[r].step_ticks == 1;
        assert_int_equal(loaded->trace->notices.count + loaded->trace->damaged_chunks, 0);
        assert_int_equal(count_problems(loaded, ""), 0);
        assert_int_equal(loaded->zones.count, expected->zones.count);
        for (size_t i = 0; i < expected->zones.count; i++) {
            const struct expected_zone *want = &expected->zones.items[i];
            /* Zones that start within a nanosecond may sort either way. */
            const struct zone *got = &loaded->zones.items[i];
            if (!exact && recipes[r].step_ticks == 1) {
                assert_near(got->start_ns, want->start_ns, 2);
                continue;
            }
            assert_string_equal(got->name, synthetic_name(want));
            assert_int_equal(got->track->index, want->thread);
            assert_int_equal(got->depth, want->depth);
            assert_true(got->row < got->track->rows);
            assert_int_equal(got->unfinished, want->unfinished);
            assert_near(got->start_ns, want->start_ns, !exact);
            if (!want->unfinished)
                assert_near(got->end_ns, want->end_ns, !exact);
            if (!want->unfinished && exact)
                assert_int_equal(got->self_ns, want->self_ns);
        }
    }
}

static bool sum_starts(void *sums, unsigned worker, const struct trace_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        ((uint64_t *)sums)[worker] += (uint64_t)batch->zones[i].start_ns * 3 + 1;
    return true;
}

static void a_window_gives_exactly_the_zones_that_overlap_it(void **)
{
    synthetic_write("t.tandem", (struct recipe){7, 3, 70000, 1, 1});
    struct loaded *loaded = load("t.tandem");
    const struct zone *zones = loaded->zones.items;
    uint64_t seed = 7;
    for (int round = 0; round < 60; round++) {
        const struct zone *anchor = &zones[random_next(&seed) % loaded->zones.count];
        struct trace_window window = {round % 2 ? anchor->start_ns : anchor->end_ns + round % 3, 0};
        window.to_ns = window.from_ns + (int64_t)(random_next(&seed) >> (8 + round % 41));
        uint64_t expected = 0, sums[3] = {0};
        for (size_t i = 0; i < loaded->zones.count; i++)
            if (zones[i].start_ns <= window.to_ns && zones[i].end_ns >= window.from_ns)
                expected += (uint64_t)zones[i].start_ns * 3 + 1;
        trace_scan(loaded->trace, window, &(struct trace_visitor){sum_starts, NULL, sums, 3});
        assert_int_equal(sums[0] + sums[1] + sums[2], expected);
    }
}

static void summaries_agree_with_the_zones(void **)
{
    synthetic_write("t.tandem", (struct recipe){8, 1, 60000, 1, 1});
    struct trace *trace = load("t.tandem")->trace;
    const struct trace_track *track = trace->tracks.items[0];
    struct trace_cursor *cursor = trace_cursor_create(trace);
    assert_true(trace_piece_count(track) > 10);
    for (size_t piece = 0; piece < trace_piece_count(track); piece++) {
        struct trace_summary rows[SUMMARY_DEPTHS], sums[SUMMARY_DEPTHS] = {0};
        struct trace_batch batch = trace_read_piece(cursor, track, piece);
        size_t row_count = 0;
        for (const struct trace_zone *zone = batch.zones; zone < batch.zones + batch.count;
             zone++) {
            if (zone->row >= SUMMARY_DEPTHS)
                continue;
            struct trace_summary *sum = &sums[zone->row];
            row_count += !sum->count++;
            sum->busy_ns += zone->end_ns - zone->start_ns;
            sum->longest_end_ns = MAX(sum->longest_end_ns, zone->end_ns - zone->start_ns);
        }
        assert_int_equal(trace_piece_summary(track, piece, rows), row_count);
        for (const struct trace_summary *row = rows; row < rows + row_count; row++) {
            assert_int_equal(row->count, sums[row->row].count);
            assert_int_equal(row->busy_ns, sums[row->row].busy_ns);
            assert_int_equal(row->longest_end_ns - row->longest_start_ns,
                             sums[row->row].longest_end_ns);
        }
    }
    trace_cursor_destroy(cursor);
}

static int compare_ns(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void statistics_agree_with_the_zones(void **)
{
    const struct expected *expected =
        synthetic_write("t.tandem", (struct recipe){9, 4, 90000, 1, 1});
    stats_rows rows = stats_compute(load("t.tandem")->trace, TRACE_WHOLE);
    int64_t *lengths = keep(allocate(expected->zones.count, sizeof *lengths), free);
    uint64_t zones = 0, largest = 0;
    for (size_t r = 0; r < rows.count; r++) {
        struct stats_row *row = rows.items[r];
        zones += row->count + row->unfinished;
        if (!row->count || (row->site->line > 8 && r % 200) || memcmp(row->name, "site", 4) != 0)
            continue;
        size_t count = 0;
        int64_t total_ns = 0, self_ns = 0;
        for (size_t i = 0; i < expected->zones.count; i++) {
            const struct expected_zone *zone = &expected->zones.items[i];
            if (zone->site == row->site->line && !zone->name && !zone->unfinished) {
                total_ns += lengths[count++] = zone->end_ns - zone->start_ns;
                self_ns += zone->self_ns;
            }
        }
        qsort(lengths, count, sizeof *lengths, compare_ns);
        assert_int_equal(row->count, count);
        assert_int_equal(row->total_ns, total_ns);
        assert_int_equal(row->self_ns, self_ns);
        assert_int_equal(row->min_ns, lengths[0]);
        assert_int_equal(row->max_ns, lengths[count - 1]);
        for (unsigned percent = 1; percent <= 100; percent++) {
            int64_t exact = lengths[(count * percent + 99) / 100 - 1];
            assert_near((int64_t)stats_percentile_ns(row, percent), exact, exact / 100);
        }
        largest = MAX(largest, count);
    }
    assert_int_equal(zones, expected->zones.count);
    assert_true(largest > 5000);
    stats_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(columns_come_back), SCRATCH_TEST(zones_come_back),
        SCRATCH_TEST(a_window_gives_exactly_the_zones_that_overlap_it),
        SCRATCH_TEST(summaries_agree_with_the_zones),
        SCRATCH_TEST(statistics_agree_with_the_zones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
