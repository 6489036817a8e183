/* The eight GPU events, from the calls to the timeline. */
#include "tests/support/support.h"
#include "trace/format/table.h"

static char *output;

static struct loaded *record(const char *scenario)
{
    output = (char *)run_ok("tandem record -o t.tandem device-program %s", scenario).out;
    return load("t.tandem");
}

static void assert_placed(int64_t placed_ns, const struct zone *zone)
{
    int64_t off_ns = llabs(placed_ns - strtoll(output, &output, 10));
    assert_in_range(off_ns, 0, MIN(zone->span.error_ns, 5000));
}

static void a_drifting_wrapping_device_lands_within_the_bound(void **)
{
    struct loaded *loaded = record("drifts");
    const struct trace_track *track = find_zone(loaded, "work")->track;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        assert_placed(zone->start_ns, zone);
        assert_placed(zone->end_ns, zone);
        assert_true(zone->start_ns >= zone->span.submit_ns);
    }
    assert_string_equal(output, "\n");
    assert_true(track->zones > 49);
    assert_int_equal(track->untimed, (track->zones + track->untimed) / 50);
    assert_int_equal(count_problems(loaded, "zero timestamp"), track->untimed);
    assert_int_equal(count_problems(loaded, "clock sample was zero"), 1);
    assert_int_equal(track->clock.segments, 1);
    assert_contains(run_ok("tandem info t.tandem").out, "Custom queue \"queue one\" on simulator");
}

static void zones_nest_and_overlap_and_times_come_in_any_order(void **)
{
    struct loaded *loaded = record("nests");
    const struct zone *frame = find_zone(loaded, "frame"), *pass = find_zone(loaded, "pass");
    assert_string_equal(zone_tree(loaded, frame->track), "pending? frame(pass pass)");
    assert_in_range(frame->end_ns - frame->start_ns, 999000, 1001000);
    assert_in_range(frame->self_ns, 299000, 301000);
    assert_true(frame->row < pass[0].row && pass[0].row < pass[1].row);
    assert_string_equal(frame->span.origin->name, "submitter");
    assert_int_equal(trace_attribute(frame->attributes, ATTRIBUTE_CALLSTACK).size, 3 * 8);
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_contains(run_ok("tandem stats t.tandem --format csv").out, "\ngpu,pass,2,");
}

static void time_sync_starts_a_segment(void **)
{
    struct loaded *loaded = record("resynchronises");
    const struct zone *zones = find_zone(loaded, "work");
    assert_int_equal(zones->track->zones, 2);
    assert_int_equal(zones->track->clock.segments, 3);
    assert_placed(zones[0].start_ns, &zones[0]);
    assert_placed(zones[1].start_ns, &zones[1]);
}

static void misuse_is_counted(void **)
{
    struct loaded *loaded = record("misuse");
    const char *problems[] = {"ended that is not open", "no zone is waiting for", "does not exist",
                              "impossible period",      "reused before",          "cannot be true"};
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        assert_int_equal(count_problems(loaded, problems[i]), 1);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "work"), 1);
}

static void an_exit_inside_the_driver_does_not_hang(void **)
{
    run_ok("tandem record -o t.tandem timeout 20 device-program exits_in_the_driver");
    assert_int_equal(count_problems(load("t.tandem"), "blocked at exit"), 1);
}

static void the_table_agrees_with_an_array(void **)
{
    static char values[500];
    bool present[COUNT_OF(values)] = {0};
    struct table table = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        size_t key = random_next(&seed) % COUNT_OF(values);
        void *expected = present[key] ? &values[key] : NULL;
        assert_ptr_equal(table_get(&table, key << 12), expected);
        present[key] = random_next(&seed) % 2;
        if (present[key])
            assert_true(table_put(&table, key << 12, &values[key]));
        else
            assert_ptr_equal(table_remove(&table, key << 12), expected);
    }
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_drifting_wrapping_device_lands_within_the_bound),
        SCRATCH_TEST(zones_nest_and_overlap_and_times_come_in_any_order),
        SCRATCH_TEST(time_sync_starts_a_segment),
        SCRATCH_TEST(misuse_is_counted),
        SCRATCH_TEST(an_exit_inside_the_driver_does_not_hang),
        cmocka_unit_test(the_table_agrees_with_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
