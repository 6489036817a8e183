/* The zone macros, alone and under the layer. */
#include "tests/vulkan/support.h"

static const char *const fronts[] = {VALIDATED MACROS, VALIDATED LAYER};

/* Each execution of record_nested() is there once: in order, nested, and after its submit. */
static void assert_nested(const struct loaded *loaded, size_t count)
{
    assert_gpu_zones(loaded, "outer", count);
    assert_gpu_zones(loaded, "inner", count);
    const struct zone *outer = NULL;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (!strcmp(zone->name, "outer")) {
            assert_true(!outer || outer->track != zone->track || outer->end_ns <= zone->start_ns);
            assert_non_null(zone->span.origin);
            assert_true(zone->span.submit_ns <= zone->start_ns);
            outer = zone;
        } else if (!strcmp(zone->name, "inner")) {
            assert_true(outer && zone->depth == outer->depth + 1 && zone->end_ns <= outer->end_ns);
            assert_true(zone->end_ns > zone->start_ns);
            assert_true(outer && outer->self_ns < outer->end_ns - outer->start_ns);
        }
    }
}

static void a_buffer_submitted_1000_times_gives_1000_zones(void **)
{
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        const struct loaded *loaded = record_cleanly(fronts[i], "resubmit small");
        assert_nested(loaded, 1000);
        assert_gpu_zones(loaded, "vkQueueSubmit", 1000);
        assert_gpu_zones(loaded, NULL, i ? 4000 : 3000);
    }
}

static void buffers_submitted_once_need_no_call(void **)
{
    assert_nested(record_cleanly(VALIDATED MACROS, "once plain small"), 300);
    assert_nested(record_cleanly(MACROS, "once plain 1.3 host-reset calibrated"), 300);
    assert_nested(record_cleanly(VALIDATED MACROS, "once mixed small"), 300);
}

static unsigned long most_query_pools(void)
{
    char *end;
    unsigned long most = strtoul(run_ok("cat query-pools").out, &end, 10);
    assert_string_equal(end, " 0\n");
    return most;
}

/* If nothing came back, the 8,000 abandoned zones and the 400 others would fill 12 pools. */
static void abandoned_buffers_leak_nothing(void **)
{
    static const char *const runs[][2] = {{FAULTS("") MACROS, "abandon every-submit"},
                                          {FAULTS("") MACROS, "abandon plain 1.3 host-reset"},
                                          {VALIDATED_FAULTS("") MACROS, "abandon small"},
                                          {FAULTS("") LAYER, "abandon"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const struct loaded *loaded = record_cleanly(runs[i][0], runs[i][1]);
        assert_nested(loaded, 200);
        assert_gpu_zones(loaded, "abandoned", 0);
        assert_in_range(most_query_pools(), 1, 6);
    }
}

/* If nothing came back, each run would fill at least 4 pools. */
static void nothing_piles_up_after_the_recording(void **)
{
    static const char *const runs[][2] = {{FAULTS("") MACROS, "stopped every-submit"},
                                          {FAULTS("") MACROS, "stopped plain 1.3 host-reset"},
                                          {VALIDATED_FAULTS("") LAYER, "stopped"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_nested(record_cleanly(runs[i][0], runs[i][1]), 1);
        assert_in_range(most_query_pools(), 1, 2);
    }
}

static void zones_work_in_passes_and_secondaries(void **)
{
    static const struct {
        const char *prefix, *arguments;
        size_t frames;
    } runs[] = {{VALIDATED MACROS, "passes small", 10},
                {VALIDATED MACROS, "passes plain small", 1},
                {VALIDATED MACROS, "passes 1.3 multiview every-submit", 10},
                {VALIDATED LAYER, "passes 1.3 multiview", 10}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const struct loaded *loaded = record_cleanly(runs[i].prefix, runs[i].arguments);
        assert_nested(loaded, runs[i].frames);
        assert_gpu_zones(loaded, "frame", runs[i].frames);
        assert_gpu_zones(loaded, "drawn", runs[i].frames);
        assert_gpu_zones(loaded, "inline", 20 * runs[i].frames);
        if (runs[i].frames > 1)
            assert_int_equal(gpu_zone(loaded, "outer", 9)->depth,
                             gpu_zone(loaded, "frame", 9)->depth + 1);
    }
}

static void threads_record_and_submit_in_any_order(void **)
{
    for (size_t i = 0; i < COUNT_OF(fronts); i++)
        assert_nested(record_cleanly(fronts[i], "threads every-submit"), 200);
    assert_nested(record_cleanly(MACROS, "threads"), 200);
    assert_nested(record_cleanly(FAULTS("") MACROS, "threads plain"), 200);
}

static void query_pools_grow(void **)
{
    assert_gpu_zones(record_cleanly(MACROS, "many plain"), "one of many", 5000);
    assert_gpu_zones(record_cleanly(MACROS, "many small every-submit"), "one of many", 5000);
    assert_gpu_zones(record_cleanly(MACROS, "many small plain 1.3 host-reset"), "one of many",
                     5000);
    assert_gpu_zones(record_cleanly(LAYER, "many small"), "one of many", 5000);

    const struct loaded *loaded = record(VALIDATED MACROS, "many small plain");
    uint64_t dropped = count_problems(loaded, "the reserve of queries ran out");
    assert_in_range(dropped, 1, 5000 - 16);
    assert_gpu_zones(loaded, "one of many", 5000 - dropped);
}

static void a_thousand_contexts_come_and_go(void **)
{
    assert_nested(record_cleanly(FAULTS("") MACROS, "contexts bare small calibrated"), 1000);
    assert_in_range(most_query_pools(), 1, 3);
}

static void every_kind_of_queue_is_timed(void **)
{
    const struct loaded *loaded = record_cleanly(VALIDATED_FAULTS("queues wrap") MACROS,
                                                 "queues bare 1.3 host-reset calibrated");
    assert_contains(run_ok("cat printed").out, "compute: 0\ntransfer: 0\nuntimed: 3\n");
    assert_gpu_zones(loaded, "stage", 80);
    assert_string_equal(gpu_zone(loaded, "stage", 79)->track->name, "transfer");
    for (size_t i = 20; i < 80; i++)
        assert_true(gpu_zone(loaded, "stage", i - 20)->end_ns <=
                    gpu_zone(loaded, "stage", i)->start_ns);

    loaded = record_cleanly(VALIDATED_FAULTS("queues") MACROS, "queues bare small");
    assert_contains(run_ok("cat printed").out, "compute: 0\ntransfer: 3\n");
    assert_gpu_zones(loaded, "stage", 60);
}

static void zones_follow_their_context_to_its_queue(void **)
{
    const struct loaded *loaded =
        record_cleanly(VALIDATED_FAULTS("queues") MACROS, "alternate small");
    assert_nested(loaded, 20);
    assert_gpu_zones(loaded, "library", 10);
    assert_ptr_equal(gpu_zone(loaded, "outer", 9)->track, gpu_zone(loaded, "library", 0)->track);
    assert_string_equal(gpu_zone(loaded, "outer", 10)->track->name, "second");
}

static void failures_reach_the_program_unchanged(void **)
{
    static const struct {
        const char *faults, *problem;
        size_t zones;
    } runs[] = {{FAULTS("lost"), "the device was lost", 9},
                {FAULTS("full"), "a Vulkan submit failed", 19}};
    for (size_t i = 0; i < 2 * COUNT_OF(runs); i++) {
        const char *faults = runs[i / 2].faults, *arguments = "results calibrated every-submit";
        const char *alone = run_ok("%svulkan-program %s", faults, arguments).out;
        assert_contains(alone, i / 2 ? "\n-2 0\n0 0\n" : "\n0 -4\n-4 -4\n");
        const struct loaded *loaded =
            record(keep(text_format("%s%s", faults, i % 2 ? LAYER : MACROS), free), arguments);
        assert_string_equal(run_ok("cat printed").out, alone);
        assert_nested(loaded, runs[i / 2].zones);
        assert_int_equal(count_problems(loaded, runs[i / 2].problem), 1);
    }
}

static void held_work_blocks_nobody(void **)
{
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        const struct loaded *loaded = record_cleanly(fronts[i], "held 1.3 small calibrated");
        assert_nested(loaded, 2);
        assert_true(gpu_zone(loaded, "outer", 1)->start_ns > find_zone(loaded, "release")->end_ns);
    }
}

static void a_killed_program_leaves_its_work_unfinished(void **)
{
    assert_int_equal(run(MACROS "vulkan-program held 1.3 killed").status, 128 + 9);
    const struct loaded *loaded = load("run.tandem");
    assert_nested(loaded, 1);
    assert_int_equal(gpu_zone(loaded, "outer", 0)->track->unfinished, 1);
}

static void results_are_collected_at_exit(void **)
{
    assert_nested(record_cleanly(MACROS, "leave"), 1);
    assert_nested(record_cleanly(MACROS, "leave plain"), 1);
    assert_nested(record_cleanly(LAYER, "leave"), 1);
}

static void a_pause_leaves_work_out(void **)
{
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        const struct loaded *loaded = record_cleanly(fronts[i], "paused small");
        assert_nested(loaded, 2);
        assert_gpu_zones(loaded, NULL, i ? 8 : 6);
    }
    assert_nested(record_cleanly(MACROS, "paused small plain"), 2);
}

static void misuse_is_counted(void **)
{
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        const struct loaded *loaded = record(fronts[i], "misuse small");
        assert_nested(loaded, 1);
        assert_gpu_zones(loaded, "ended twice", 1);
        assert_int_equal(count_problems(loaded, "never ended"), 1);
        assert_int_equal(count_problems(loaded, "has no command buffer"), 1);
        assert_int_equal(count_problems(loaded, ""), 2);
    }
}

static void the_header_serves_cxx_volk_and_disabled_builds(void **)
{
    assert_string_equal(run_ok(MACROS "vulkan-disabled").out, "0.6 idle\n");
    assert_string_equal(run_ok("vulkan-cxx").out, "0.6 idle\n");
    run_ok("test ! -e run.tandem");
    assert_string_equal(run_ok(MACROS "vulkan-cxx").out, "0.6 recorded\n");
    const struct loaded *loaded = load("run.tandem");
    assert_string_equal(zone_tree(loaded, find_zone(loaded, "pair")->track),
                        "vkQueueSubmit(thrown through(pair))");
    run_ok("TANDEM_OUTPUT=volk.tandem vulkan-volk");
    assert_gpu_zones(load("volk.tandem"), "through volk", 1);
}

int main(void)
{
    use_lavapipe();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_buffer_submitted_1000_times_gives_1000_zones),
        SCRATCH_TEST(buffers_submitted_once_need_no_call),
        SCRATCH_TEST(abandoned_buffers_leak_nothing),
        SCRATCH_TEST(nothing_piles_up_after_the_recording),
        SCRATCH_TEST(zones_work_in_passes_and_secondaries),
        SCRATCH_TEST(threads_record_and_submit_in_any_order),
        SCRATCH_TEST(query_pools_grow),
        SCRATCH_TEST(a_thousand_contexts_come_and_go),
        SCRATCH_TEST(every_kind_of_queue_is_timed),
        SCRATCH_TEST(zones_follow_their_context_to_its_queue),
        SCRATCH_TEST(failures_reach_the_program_unchanged),
        SCRATCH_TEST(held_work_blocks_nobody),
        SCRATCH_TEST(a_killed_program_leaves_its_work_unfinished),
        SCRATCH_TEST(results_are_collected_at_exit),
        SCRATCH_TEST(a_pause_leaves_work_out),
        SCRATCH_TEST(misuse_is_counted),
        SCRATCH_TEST(the_header_serves_cxx_volk_and_disabled_builds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
