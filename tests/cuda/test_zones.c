/* The zone macros, with CUPTI and with pairs of events. */
#include "tests/cuda/support.h"

static void a_zone_spans_its_work_and_nothing_shows_twice(void **)
{
    static const char *const ways[] = {STANDALONE, ZONED};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        record(ways[i], "mixed", "shuffle=1,buffer=512");
        verify("");
        struct loaded *loaded = load("t.tandem");
        const struct zone *upload = gpu_zone(loaded, "upload", 0);
        assert_string_equal(zone_tree(loaded, upload->track),
                            "upload(Memcpy HtoD Memset " SPIN ") "
                            "graphs(graph(tick tick) graph(tick tick) graph(tick tick))");
        assert_string_equal(upload->track->method, "CUPTI");
        assert_int_equal(upload->start_ns, gpu_zone(loaded, "Memcpy HtoD", 0)->start_ns);
        assert_int_equal(upload->end_ns, gpu_zone(loaded, SPIN, 0)->end_ns);
        /* The graph's long branch runs on another track. */
        assert_int_equal(gpu_zone(loaded, "graphs", 0)->end_ns, gpu_zone(loaded, SPIN, 3)->end_ns);
    }
}

static void a_zone_takes_only_its_own_streams_work(void **)
{
    record(STANDALONE, "places", "");
    verify("");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "legacy", 0)->track),
                        "legacy(tick " SPIN ")");
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "own stream", i)->track),
                            "own stream(tick)");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "peer", 0)->track), "peer(Memcpy PtoP)");
}

static void event_pairs_serve_where_cupti_does_not(void **)
{
    static const struct {
        const char *how, *options, *reason;
    } cases[] = {{EVENT_PAIRS, "", "TANDEM_CUPTI is off"},
                 {STANDALONE, "subscribe=39", "another tool is using CUPTI"},
                 {"TANDEM_CUPTI=/nowhere/libcupti.so " STANDALONE, "", "/nowhere/libcupti.so"},
                 {"TANDEM_CUPTI=libc.so.6 " STANDALONE, "", "is missing"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *err = record(cases[i].how, "mixed", cases[i].options).err;
        assert_contains(err, cases[i].reason);
        assert_int_equal(count_lines(err), 1);
        verify("--no-work");
    }
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "upload", 0)->track),
                        "upload graphs(graph graph graph)");
    assert_contains(run_ok("tandem info t.tandem").out, "event pairs");
    record(EVENT_PAIRS, "places", "");
    verify("--no-work");
}

static void zones_match_kernels_that_time_themselves(void **)
{
    record(STANDALONE, "timed 30", "drift=100");
    verify("");
    record(EVENT_PAIRS, "timed 60", "drift=-200");
    verify("--no-work");
    /* The first clock sample is held up for longer than the first zones take. */
    record(EVENT_PAIRS, "timed 20", "probe=40");
    verify("--no-work");
}

/* A float holds an hour only to 250 us. Here it is as coarse after 0.3 s. */
static void event_pairs_keep_their_precision_in_a_long_run(void **)
{
    record(EVENT_PAIRS, "timed 100", "coarse=300");
    verify("--no-work");
}

/* The workload fails if the capture is broken. */
static void a_capture_is_left_alone(void **)
{
    static const char *const ways[] = {STANDALONE, EVENT_PAIRS};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        record(ways[i], "mixed 1", "");
        struct loaded *loaded = load("t.tandem");
        assert_int_equal(count_problems(loaded, "being captured"), 2);
        assert_int_equal(count_zones(loaded, TRACK_GPU, "graph"), 3);
    }
}

static void threads_share_a_context(void **)
{
    record(STANDALONE, "many 100000", "shuffle=1");
    verify("");
    record(EVENT_PAIRS, "many 100000", "");
    verify("--no-work");
}

static void misuse_is_counted(void **)
{
    static const char *const ways[] = {STANDALONE, EVENT_PAIRS};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        record(ways[i], "misuse", "");
        struct loaded *loaded = load("t.tandem");
        assert_int_equal(count_problems(loaded, "ended twice"), 1);
        assert_int_equal(count_problems(loaded, i ? "CUPTI is not" : "no timed work"), 1);
        assert_int_equal(count_problems(loaded, ""), 2);
        assert_int_equal(count_zones(loaded, TRACK_GPU, "outlives the context"), 1);
        assert_int_equal(count_zones(loaded, TRACK_GPU, "no context"), 0);
    }
}

static void nothing_happens_unless_recording(void **)
{
    /* With init=100 a cuInit() would fail, and loading CUPTI would abort. */
    struct outcome outcome = run_ok(ON_DOUBLE "CUDA_DOUBLE=init=100 cuda-macros");
    assert_string_equal(outcome.out, "status 0, no context\n");
    assert_string_equal(outcome.err, "");
    outcome = run_ok(ON_DOUBLE "TANDEM_OUTPUT=t.tandem cuda-macros-disabled && ls");
    assert_string_equal(outcome.out, "status 0, no context\nspool\n");
}

/* As in a program on the runtime API that has not yet touched the GPU. */
static void zones_may_come_before_any_cuda_context(void **)
{
    assert_string_equal(run_ok(ON_DOUBLE "TANDEM_CUPTI=off TANDEM_OUTPUT=t.tandem cuda-macros").out,
                        "status 0, a context\n");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, gpu_zone(loaded, "scoped", 0)->track),
                        "scoped(explicit)");
    /* It is built for per-thread default streams. The legacy stream is 7, and Tandem's own 8. */
    assert_string_equal(gpu_zone(loaded, "scoped", 0)->track->name, "GPU 0 stream 9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(a_zone_spans_its_work_and_nothing_shows_twice),
                                       SCRATCH_TEST(a_zone_takes_only_its_own_streams_work),
                                       SCRATCH_TEST(event_pairs_serve_where_cupti_does_not),
                                       SCRATCH_TEST(zones_match_kernels_that_time_themselves),
                                       SCRATCH_TEST(event_pairs_keep_their_precision_in_a_long_run),
                                       SCRATCH_TEST(a_capture_is_left_alone),
                                       SCRATCH_TEST(threads_share_a_context),
                                       SCRATCH_TEST(misuse_is_counted),
                                       SCRATCH_TEST(nothing_happens_unless_recording),
                                       SCRATCH_TEST(zones_may_come_before_any_cuda_context)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
