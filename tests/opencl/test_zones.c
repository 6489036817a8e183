/* The OpenCL zone macros, on PoCL. */
#include "tests/opencl/traces.h"

static const struct loaded *record(const char *scenario)
{
    run_ok(WITH_MACROS "cl-zones %s", scenario);
    return load_checked();
}

static int64_t length_ns(const struct zone *zone)
{
    return zone->end_ns - zone->start_ns;
}

static void zones_nest_and_cover_their_commands(void **)
{
    assert_string_equal(run_ok(WITH_MACROS "cl-zones tree").out, "2\n");
    const struct loaded *loaded = load_checked();
    const struct trace_track *track = only_gpu_track(loaded);
    assert_string_equal(zone_tree(loaded, track), "frame(upload solve(step step) download)");
    assert_string_equal(track->name, "main queue");
    assert_string_equal(track->api, "OpenCL");
    assert_contains(track->method, "markers");
    assert_int_equal(count_problems(loaded, ""), 0);

    const struct zone *frame = find_zone(loaded, "frame"), *upload = find_zone(loaded, "upload");
    const struct zone *solve = find_zone(loaded, "solve"), *last = find_zone(loaded, "download");
    assert_int_equal(frame->start_ns, upload->start_ns);
    assert_int_equal(frame->end_ns, last->end_ns);
    int64_t gaps_ns = length_ns(frame) - length_ns(upload) - length_ns(solve) - length_ns(last);
    assert_in_range(llabs(frame->self_ns - gaps_ns), 0, 2 * frame->span.error_ns);
    assert_contains(frame->site->file, "program_zones.c");
}

static void zones_work_in_cxx(void **)
{
    run_ok(WITH_MACROS "cl-cxx");
    const struct loaded *loaded = load_checked();
    assert_string_equal(zone_tree(loaded, only_gpu_track(loaded)), "outer(thrown caught)");
}

static void disabled_zones_link_and_record_nothing(void **)
{
    assert_string_equal(run_ok(WITH_MACROS "cl-zones-disabled tree; ls").out, "2\nspool\n");
    assert_string_equal(run_ok("cl-cxx-disabled; ls").out, "spool\n");
}

static void statuses_name_the_cause(void **)
{
    assert_string_equal(run_ok("cl-zones statuses; ls").out, "1 3 null 1 0 null\nspool\n");
    assert_string_equal(run_ok(WITH_MACROS "cl-zones statuses").out, "1 3 null 1 0 event\n");
    assert_int_equal(count_problems(load_checked(), "CL_QUEUE_PROFILING_ENABLE"), 1);
}

static void assert_truth(const char *device, const char *method)
{
    const char *stamps = run_ok("%s" WITH_MACROS "cl-zones truth", device).out;
    const struct loaded *loaded = load_checked();
    assert_true_times(loaded, "burst", stamps);
    const struct trace_track *track = only_gpu_track(loaded);
    assert_contains(track->method, method);
    assert_false(track->clock.samples_rejected);
    assert_true(track->clock.samples >= 2);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void zones_land_on_the_truth(void **)
{
    assert_truth("", "markers");
}

static void markers_follow_a_drifting_clock(void **)
{
    assert_truth(ON_FAKE("drift"), "markers");
}

static void the_device_timer_is_used_where_it_works(void **)
{
    assert_truth(ON_FAKE("drift timer"), "clGetDeviceAndHostTimer");
}

static void a_coarse_clock_stays_within_the_bound(void **)
{
    assert_truth(ON_FAKE("drift coarse timer"), "clGetDeviceAndHostTimer");
}

static void a_wrong_device_timer_is_not_used(void **)
{
    assert_truth(ON_FAKE("drift wrong-timer"), "markers");
}

static void calibrating_takes_a_sample(void **)
{
    run_ok(ON_FAKE("timer") WITH_MACROS "cl-zones calibrations");
    assert_true(only_gpu_track(load_checked())->clock.samples >= 202);
}

static void a_zone_may_hold_any_number_of_commands(void **)
{
    const char *stamps = run_ok(WITH_MACROS "cl-zones long").out;
    const struct loaded *loaded = load_checked();
    assert_true_times(loaded, "long", stamps);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void a_flood_with_no_wait_all_arrives(void **)
{
    const struct loaded *loaded = record("flood");
    assert_int_equal(count_zones(loaded, TRACK_GPU, "step"), 100000);
    assert_int_equal(loaded->zones.count, 100000);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void threads_share_a_queue_and_a_clock(void **)
{
    const struct loaded *loaded = record("threads");
    assert_int_equal(count_gpu_tracks(loaded), 5);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "shared"), 2000);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "step"), 2000);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "own"), 2000);
    assert_int_equal(count_problems(loaded, ""), 0);
    uint64_t samples = find_zone(loaded, "shared")->track->clock.samples;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        assert_int_equal(zone->depth, !strcmp(zone->name, "step"));
        assert_int_equal(zone->track->clock.samples, samples);
    }
}

static void a_held_command_delays_no_other(void **)
{
    assert_int_equal(run(WITH_MACROS "cl-zones held").status, 128 + 9);
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_zones(loaded, TRACK_GPU, "later"), 100);
    assert_true(find_zone(loaded, "held")->unfinished);
}

/* The problem is counted `count` times at the zone called `name`. */
static void assert_problem(const struct loaded *loaded, const char *name, const char *text,
                           uint64_t count)
{
    const struct trace_process *process = loaded->trace->processes.items[0];
    uint64_t found = 0;
    for (size_t i = 0; i < process->problems.count; i++) {
        const struct trace_problem *problem = &process->problems.items[i];
        const struct trace_site *site = trace_site(process, problem->site);
        if (strstr(problem->text, text) && !strcmp(site->name, name) && site->line)
            found += problem->count;
    }
    assert_int_equal(found, count);
}

static void misuse_is_counted_at_its_source(void **)
{
    const struct loaded *loaded = record("misuse");
    assert_problem(loaded, "empty", "held no command", 1);
    assert_problem(loaded, "refused", "enqueue failed", 1);
    assert_problem(loaded, "half refused", "enqueue failed", 1);
    assert_problem(loaded, "other queue", "not from its queue", 1);
    assert_problem(loaded, "twice", "ended twice, or on another thread", 2);
    assert_problem(loaded, "abandoned", "still open when its thread ended", 1);
    assert_int_equal(count_problems(loaded, "outside any"), 1);
    assert_int_equal(count_problems(loaded, ""), 8);
    const struct trace_track *track = only_gpu_track(loaded);
    assert_string_equal(zone_tree(loaded, track),
                        "half refused twice abandoned outlives its context");
    assert_int_equal(track->untimed, 3);
}

static void a_command_that_fails_later_is_counted(void **)
{
    assert_problem(record("aborted"), "aborted", "failed after it was enqueued", 1);
}

static void impossible_stamps_are_counted(void **)
{
    run_ok(ON_FAKE("backwards") WITH_MACROS "cl-cxx");
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_problems(loaded, "impossible timestamps"), 1);
    assert_int_equal(count_zones(loaded, TRACK_GPU, NULL), 2);
}

static void pending_work_is_bounded(void **)
{
    const struct loaded *loaded = record("overflow");
    assert_problem(loaded, "overfull", "too much on its queue", 10);
    assert_problem(loaded, "overfull", "work inside it was dropped", 1);
    assert_problem(loaded, "step", "too much on its queue", 1);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "step"), 1);
    assert_int_equal(loaded->zones.count, 1);
}

static void a_zone_takes_a_name_text_and_call_stack(void **)
{
    const struct zone *zone = find_zone(record("described"), "layer 7");
    assert_true(bytes_equal(trace_attribute(zone->attributes, ATTRIBUTE_TEXT),
                            bytes_of_text("batch of 32")));
    struct bytes stack = trace_attribute(zone->attributes, ATTRIBUTE_CALLSTACK);
    assert_int_equal(stack.size, 3 * sizeof(uint64_t));
    uint64_t caller;
    memcpy(&caller, stack.data, sizeof caller);
    const struct trace_module *program = &zone->track->process->modules.items[0];
    assert_contains(program->path, "cl-zones");
    assert_in_range(caller, program->start, program->start + program->size);
}

static void assert_only(const char *tree)
{
    const struct loaded *loaded = load_checked();
    assert_string_equal(zone_tree(loaded, only_gpu_track(loaded)), tree);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void a_pause_leaves_out_only_what_begins_in_it(void **)
{
    run_ok(WITH_MACROS "cl-zones paused");
    assert_only("around(step) step");
    run_ok(WITH_LAYER "cl-zones paused");
    assert_only("around(step(count)) step(count)");
    run_ok(WITH_LAYER "--capture-range zone:range cl-zones ranged");
    assert_only("step(count)");
}

static void work_in_an_exit_handler_is_collected(void **)
{
    assert_int_equal(count_zones(record("at-exit"), TRACK_GPU, "step"), 2);
}

/* A sanitizer's own locks do not survive a fork while the driver's threads allocate. */
#ifndef SANITIZED
static void a_forked_child_doubles_nothing(void **)
{
    run_ok(WITH_LAYER "env -u OPENCL_LAYERS cl-zones fork");
    const struct loaded *loaded = load_checked();
    assert_string_equal(zone_tree(loaded, only_gpu_track(loaded)), "step around fork");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "in child"), 1);
    assert_int_equal(count_problems(loaded, ""), 0);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(zones_nest_and_cover_their_commands),
        SCRATCH_TEST(zones_work_in_cxx),
        SCRATCH_TEST(disabled_zones_link_and_record_nothing),
        SCRATCH_TEST(statuses_name_the_cause),
        SCRATCH_TEST(zones_land_on_the_truth),
        SCRATCH_TEST(markers_follow_a_drifting_clock),
        SCRATCH_TEST(the_device_timer_is_used_where_it_works),
        SCRATCH_TEST(a_coarse_clock_stays_within_the_bound),
        SCRATCH_TEST(a_wrong_device_timer_is_not_used),
        SCRATCH_TEST(calibrating_takes_a_sample),
        SCRATCH_TEST(a_zone_may_hold_any_number_of_commands),
        SCRATCH_TEST(a_flood_with_no_wait_all_arrives),
        SCRATCH_TEST(threads_share_a_queue_and_a_clock),
        SCRATCH_TEST(a_held_command_delays_no_other),
        SCRATCH_TEST(misuse_is_counted_at_its_source),
        SCRATCH_TEST(a_command_that_fails_later_is_counted),
        SCRATCH_TEST(impossible_stamps_are_counted),
        SCRATCH_TEST(pending_work_is_bounded),
        SCRATCH_TEST(a_zone_takes_a_name_text_and_call_stack),
        SCRATCH_TEST(a_pause_leaves_out_only_what_begins_in_it),
        SCRATCH_TEST(work_in_an_exit_handler_is_collected),
#ifndef SANITIZED
        SCRATCH_TEST(a_forked_child_doubles_nothing),
#endif
    };
    return cmocka_run_group_tests(tests, set_up_sanitizers, NULL);
}
