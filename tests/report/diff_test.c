/* `tandem diff`, on runs with seeded noise. */
#include "tests/report/script.h"

/* A few percent of jitter; one call in five is preempted, for up to five times its length. */
static double noisy(uint64_t *seed, double us)
{
    us *= 1 + (double)(random_next(seed) % 1000) / 20000;
    return random_next(seed) % 5 ? us : us * (1 + (double)(random_next(seed) % 1000) / 250);
}

struct run {
    uint64_t seed;
    double cpu_percent, gpu_percent; /* slower */
    struct script_setup setup;
    bool no_gpu, drops;
};

static void write_run(const char *path, struct run run)
{
    script_open(run.setup);
    uint64_t *seed = &run.seed;
    double speed = 1 + (double)(random_next(seed) % 1000) / 25000;
    double us = 1000 + (double)(random_next(seed) % 50000);
    script_zone("set up", 0, us);
    for (int i = 0; i < 40; i++) {
        double compile_us = i ? 0 : (double)(random_next(seed) % 300000);
        double cpu_us = noisy(seed, 5 * speed * (100 + run.cpu_percent));
        double gpu_us = noisy(seed, 8 * speed * (100 + run.gpu_percent)) + compile_us;
        script_zone("prepare", us, us + cpu_us);
        us += cpu_us;
        script_zone("tiny", us, us + 0.05 * (double)(1 + run.setup.first_line % 3));
        if (!run.no_gpu)
            script_kernel(us + 1, us + 10, us + 10 + gpu_us);
        us += 20 + gpu_us;
    }
    if (run.drops)
        script_note(NOTE_DROPPED, 1, 7);
    script_close(path, us + 200);
}

static void noise_passes_and_a_slowdown_fails(void **)
{
    write_run("old", (struct run){.seed = 1000});
    for (uint32_t pair = 0; pair < 50; pair++) {
        write_run("new", (struct run){.seed = pair, .setup.first_line = pair});
        write_run("slow", (struct run){100 + pair, pair % 2 ? 25 : 0, pair % 2 ? 0 : 25,
                                       .setup.first_line = 7});
        run_ok("tandem diff old new --fail-above 10");
        struct outcome slow = run("tandem diff old slow --fail-above 10");
        assert_int_equal(slow.status, 3);
        assert_contains(slow.err, pair % 2 ? "cpu zone \"prepare\"" : "gpu zone \"kernel\"");
        assert_int_equal(rename("new", "old"), 0);
    }
}

/* Where the host waits depends on how it was scheduled. */
static void a_zone_with_two_speeds_needs_its_slow_calls_to_agree(void **)
{
    const struct {
        double scale;
        int fast_calls, status;
    } runs[] = {{1, 30, 0}, {1, 0, 0}, {1.25, 30, 3}, {1.5, 0, 3}};
    for (size_t r = 0; r < COUNT_OF(runs); r++) {
        script_open((struct script_setup){0});
        for (int i = 0; i < 50; i++)
            script_zone("wait", i * 1000,
                        i * 1000 + runs[r].scale * (i < runs[r].fast_calls ? 20 : 600));
        script_close(r ? "new" : "old", 50000);
        if (r)
            assert_int_equal(run("tandem diff old new --fail-above 10").status, runs[r].status);
    }
}

static void options_adjust_the_gate(void **)
{
    for (uint64_t i = 0; i < 3; i++) {
        write_run((char[]){'a', (char)('0' + i), 0}, (struct run){.seed = i});
        write_run((char[]){'b', (char)('0' + i), 0}, (struct run){.seed = i, .cpu_percent = 25});
    }
    const struct {
        const char *arguments;
        int status;
    } cases[] = {{"a0 b0", 0},
                 {"a0 b0 --fail-above 30", 0},
                 {"b0 a0 --fail-above 10", 0},
                 {"a? --vs b? --fail-above 10%", 3},
                 {"a0 b0 --fail-above 10 --only '^kernel$'", 0},
                 {"a0 b0 --fail-above 10 --only nothing", 1},
                 {"a0 b0 --fail-above 10 --min-delta 1ms", 0},
                 {"a0 b0 --fail-above 10 --min-delta 50us", 3},
                 {"a0 b0 --fail-above 10 --metric total", 3},
                 {"a0 b0 --fail-above 10 --metric count", 0},
                 {"a0 missing", 1},
                 {"a0", 2},
                 {"a0 a1 a2", 2},
                 {"a0 --vs", 2},
                 {"a0 b0 --fail-above nan", 2},
                 {"a0 b0 --metric vibes", 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int status = run("tandem diff %s", cases[i].arguments).status;
        if (status != cases[i].status)
            fail_msg("`%s` gave %d", cases[i].arguments, status);
    }
}

static void zones_match_by_name_and_then_by_function(void **)
{
    script_open((struct script_setup){0});
    script_zone("gone", 0, 10);
    script_zone("loop@read", 100, 200);
    script_zone("loop@write", 200, 1200);
    script_zone("=moved@here", 2000, 2100);
    script_close("old", 3000);
    script_open((struct script_setup){.first_line = 40});
    script_zone("loop@write", 0, 1000);
    script_zone("loop@read", 1000, 1150);
    script_zone("=moved@there", 2000, 2100);
    script_zone("fresh", 2100, 2200);
    script_close("new", 3000);
    json_t *zones = json_at(tandem_json("diff old new"), "zones");
    assert_int_equal(json_array_size(zones), 5);
    assert_text(zones, "0.function", "read");
    assert_text(zones, "0.verdict", "slower");
    assert_number(zones, "0.old.p50_ns", 100 * US);
    assert_number(zones, "0.new.total_ns", 150 * US);
    assert_text(json_row(zones, "name", "=moved"), "verdict", "same");
    assert_text(json_row(zones, "name", "gone"), "verdict", "vanished");
    assert_text(json_row(zones, "name", "fresh"), "verdict", "new");
    assert_contains(run_ok("tandem diff old new --format csv").out, "'=moved");
    assert_contains(run_ok("tandem diff old new").out, "+50.0%");
}

static void an_untrustworthy_comparison_fails_with_the_reason(void **)
{
    write_run("good", (struct run){0});
    write_run("lossy", (struct run){.drops = true});
    write_run("cpu", (struct run){.no_gpu = true});
    write_run("other", (struct run){.setup.device = "Cardboard GPU"});
    run_ok("head -c -300 good > cut");
    const char *cases[][2] = {{"lossy", "lossy lost events: 7 were dropped"},
                              {"cut", "cut lost events"},
                              {"cpu", "good has GPU data, and cpu has none"},
                              {"other", "on Cardboard GPU"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = run("tandem diff good %s --fail-above 10", cases[i][0]);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, cases[i][1]);
        assert_int_equal(run("tandem diff %s good", cases[i][0]).status, 1);
        run_ok("tandem diff good %s --force", cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(noise_passes_and_a_slowdown_fails),
        SCRATCH_TEST(a_zone_with_two_speeds_needs_its_slow_calls_to_agree),
        SCRATCH_TEST(options_adjust_the_gate),
        SCRATCH_TEST(zones_match_by_name_and_then_by_function),
        SCRATCH_TEST(an_untrustworthy_comparison_fails_with_the_reason)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
