/* A missing driver, a CUPTI that fails or falls behind, and the ways that a program can end. */
#include "tests/cuda/support.h"

static void no_driver_is_one_line(void **)
{
    /* A file that is no library hides the driver on a machine that has one. */
    run_ok("mkdir none && touch none/libcuda.so.1");
    struct outcome outcome = run_ok("LD_LIBRARY_PATH=none TANDEM_OUTPUT=t.tandem cuda-macros");
    assert_string_equal(outcome.out, "status 4, no context\n");
    assert_contains(outcome.err, "cannot use the driver: none/libcuda.so.1");
    assert_int_equal(count_lines(outcome.err), 1);
    assert_int_equal(count_problems(load("t.tandem"), "no usable driver"), 1);
    assert_contains(run_ok("LD_LIBRARY_PATH=none tandem record -o u.tandem true").err,
                    "there is no NVIDIA driver");
    assert_null(strstr(run_ok(ON_DOUBLE "tandem record -o v.tandem true").err, "CUDA"));

    outcome = run_ok(ON_DOUBLE "CUDA_DOUBLE=init=100 TANDEM_OUTPUT=w.tandem cuda-macros");
    assert_contains(outcome.err, "no CUDA-capable device");
    assert_int_equal(count_lines(outcome.err), 1);
}

static void a_program_runs_on_when_cupti_refuses(void **)
{
    static const char *const cases[][2] = {{"subscribe=39", "another tool is using CUPTI"},
                                           {"subscribe=15", "CUPTI_ERROR_NOT_INITIALIZED"},
                                           {"subscribe=999", "(999)"},
                                           {"enable=999", "(999)"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(record(UNMODIFIED, "places", cases[i][0]).err, cases[i][1]);
        assert_contains(run_ok("cat claims").out, "work 4 tick");
        struct loaded *loaded = load("t.tandem");
        assert_int_equal(loaded->zones.count, 0);
        assert_int_equal(count_problems(loaded, "CUPTI is not available"), 1);
    }
}

static void another_tools_injection_is_kept(void **)
{
    struct outcome outcome =
        run_ok("CUDA_INJECTION64_PATH=/theirs.so tandem record printenv CUDA_INJECTION64_PATH");
    assert_string_equal(outcome.out, "/theirs.so\n");
    assert_contains(outcome.err, "already names /theirs.so");
}

/* The double aborts if a second CUPTI is loaded. */
static void the_programs_own_cupti_is_used(void **)
{
    run_ok("cp " DOUBLE_FOLDER "/libcupti.so.12 libcupti-1a2b.so.12");
    record(UNMODIFIED, "places 0 ./libcupti-1a2b.so.12", "");
    verify("--no-zones");
}

static void cupti_is_no_newer_than_the_driver(void **)
{
    const char *err = record("LD_DEBUG=files " STANDALONE, "places", "version=28").err;
    assert_contains(err, "libcupti.so.12");
    assert_null(strstr(err, "libcupti.so.13"));
}

static void zero_stamps_are_counted_and_not_drawn(void **)
{
    record(UNMODIFIED, "many 1000", "zero=10");
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_zones(loaded, TRACK_GPU, "tick"), 900);
    assert_int_equal(count_problems(loaded, "zero timestamps"), 100);
    assert_contains(run_ok("tandem info t.tandem").out, "zero timestamps");
}

static void work_with_no_launch_is_kept(void **)
{
    record(UNMODIFIED, "many 1000", "orphan=10");
    struct loaded *loaded = load("t.tandem");
    size_t orphans = 0;
    for (size_t i = 0; i < loaded->zones.count; i++)
        orphans +=
            loaded->zones.items[i].track->kind == TRACK_GPU && !loaded->zones.items[i].span.origin;
    assert_int_equal(count_zones(loaded, TRACK_GPU, "tick"), 1000);
    assert_int_equal(orphans, 100);
    assert_int_equal(run("cuda-verify --no-zones t.tandem <claims").status, 1);
}

static void buffers_are_bounded_and_drops_counted(void **)
{
    record(UNMODIFIED, "many-and-wait 2000", "buffer=512,stall=1000");
    struct loaded *loaded = load("t.tandem");
    size_t kept = count_zones(loaded, TRACK_GPU, "tick");
    assert_in_range(kept, 500, 512); /* two to a buffer */
    assert_int_equal(count_problems(loaded, "dropped its records"), 2000 - kept);
    assert_contains(run_ok("tandem info t.tandem").out, "dropped its records");
}

static void an_old_cupti_is_never_refused_a_buffer(void **)
{
    record(UNMODIFIED, "many-and-wait 600", "version=18,buffer=512,stall=1000");
    verify("--no-zones");
}

static void a_fatal_error_in_cupti_is_reported(void **)
{
    assert_contains(record(ZONED, "many 1000", "fatal=500").err, "fatal error");
    assert_int_equal(count_problems(load("t.tandem"), "fatal error"), 1);
}

static void a_reset_loses_nothing_that_was_collected(void **)
{
    record(ZONED, "reset", "");
    verify("");
    record(EVENT_PAIRS, "reset 200", "");
    verify("--no-work");
}

static void a_forked_child_leaves_cuda_alone(void **)
{
    /* The child lets go of its copy of what the parent had, which looks like a leak. */
    record("ASAN_OPTIONS=detect_leaks=0 " ZONED, "fork", "");
    verify("");
    record("ASAN_OPTIONS=detect_leaks=0 " EVENT_PAIRS, "fork", "");
    verify("--no-work");
}

static void exit_does_not_wait_for_the_gpu(void **)
{
    record(ZONED, "abrupt 1000000", "");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "tick", 0)->track), "finished(tick)");
    assert_int_equal(count_problems(loaded, "still running at exit"), 1);

    record(EVENT_PAIRS, "abrupt 1000000", "");
    loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "finished", 0)->track),
                        "finished running?");
}

static void a_crash_keeps_what_was_collected(void **)
{
    assert_int_equal(run(ON_DOUBLE ZONED " killed").status, 128 + 9);
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "tick", 0)->track),
                        "finished(tick) running?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(no_driver_is_one_line),
                                       SCRATCH_TEST(a_program_runs_on_when_cupti_refuses),
                                       SCRATCH_TEST(another_tools_injection_is_kept),
                                       SCRATCH_TEST(the_programs_own_cupti_is_used),
                                       SCRATCH_TEST(cupti_is_no_newer_than_the_driver),
                                       SCRATCH_TEST(zero_stamps_are_counted_and_not_drawn),
                                       SCRATCH_TEST(work_with_no_launch_is_kept),
                                       SCRATCH_TEST(buffers_are_bounded_and_drops_counted),
                                       SCRATCH_TEST(an_old_cupti_is_never_refused_a_buffer),
                                       SCRATCH_TEST(a_fatal_error_in_cupti_is_reported),
                                       SCRATCH_TEST(a_reset_loses_nothing_that_was_collected),
                                       SCRATCH_TEST(a_forked_child_leaves_cuda_alone),
                                       SCRATCH_TEST(exit_does_not_wait_for_the_gpu),
                                       SCRATCH_TEST(a_crash_keeps_what_was_collected)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
