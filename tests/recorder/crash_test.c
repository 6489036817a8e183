/* A trace outlives its process. */
#include <signal.h>

#include "tests/support/support.h"

static void assert_whole(const char *path)
{
    struct loaded *loaded = load(path);
    assert_int_equal(loaded->trace->processes.items[0]->ending, ENDING_RECOVERED);
    assert_int_equal(loaded->trace->notices.count, 0);
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 51000);
    const struct zone *outer = find_zone(loaded, "outer"), *long_one = find_zone(loaded, "long");
    assert_true(outer->unfinished && find_zone(loaded, "inner")->unfinished);
    assert_int_equal(find_zone(loaded, "inner")->depth, 1);
    assert_true(bytes_equal(trace_attribute(outer->attributes, ATTRIBUTE_TEXT),
                            bytes_of_text("last words")));
    assert_false(long_one->unfinished);
    int64_t self_ns = long_one->end_ns - long_one->start_ns;
    for (size_t i = 1; i <= 51000; i++)
        self_ns -= long_one[i].end_ns - long_one[i].start_ns;
    assert_in_range(long_one->self_ns, self_ns - 51000, self_ns + 51000);
}

static void assert_no_spool(void)
{
    assert_string_equal(run_ok("ls spool").out, "");
}

static void survives_every_death(void **)
{
    const struct {
        const char *way;
        int status;
    } deaths[] = {
        {"kill", 128 + SIGKILL}, {"segv", 128 + SIGSEGV}, {"abort", 128 + SIGABRT}, {"exit", 7}};
    for (size_t i = 0; i < COUNT_OF(deaths); i++) {
        const char *way = deaths[i].way;
        assert_int_equal(
            run("tandem record --force -o r.tandem lifetime-program dies %s", way).status,
            deaths[i].status);
        assert_no_spool();
        assert_whole("r.tandem");

        assert_int_equal(run("TANDEM_OUTPUT=%s lifetime-program dies %s", way, way).status,
                         deaths[i].status);
        assert_contains(run_ok("tandem stats %s", way).out, "51,000");
        assert_no_spool();
        assert_whole(way);
    }
}

static void survives_exec(void **)
{
    run_ok("tandem record -o t.tandem lifetime-program dies exec");
    assert_whole("t.tandem");
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(loaded->trace->processes.count, 2);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "root"), 1);
}

/* The kill lands anywhere: in an edge, a refill, the drain's write or its freeing of pages. */
static void a_kill_at_any_moment_loses_and_doubles_nothing(void **)
{
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        run("rm -f t.tandem; TANDEM_DRAIN_THREADS=%d TANDEM_OUTPUT=t.tandem "
            "lifetime-program killed_while_busy %d",
            1 + round % 3, (int)(random_next(&seed) % 20000));
        uint64_t counts[17];
        FILE *file = fopen("counts", "rb");
        assert_int_equal(fread(counts, sizeof counts, 1, file), 1);
        fclose(file);

        char *error;
        struct trace *trace = trace_open((const char *[]){"t.tandem"}, 1, 0, &error);
        assert_non_null(trace);
        trace_verify(trace);
        assert_int_equal(trace->damaged_chunks + trace->notices.count, 0);
        assert_int_equal(trace->processes.items[0]->problems.count, 0);
        assert_int_equal(trace->tracks.count, 2);
        for (size_t i = 0; i < 2; i++) {
            assert_in_range(trace->tracks.items[i]->zones, counts[16 * i], counts[16 * i] + 1);
            assert_in_range(trace->tracks.items[i]->unfinished, 1, 2);
        }
        trace_close(trace);
    }
    assert_no_spool();
}

static void a_copy_does_not_use_up_the_spool(void **)
{
    run("TANDEM_OUTPUT=t.tandem lifetime-program dies kill; cp t.tandem copy; cp t.tandem before");
    assert_whole("copy");
    run_ok("cmp copy before && ls spool/* && mv t.tandem moved");
    assert_whole("moved");
    assert_no_spool();
    assert_whole("moved");
}

static void recovery_removes_only_the_spool(void **)
{
    run("echo kept >bystander; TANDEM_OUTPUT=t.tandem lifetime-program names_a_file_and_dies");
    const struct loaded *loaded = load("t.tandem");
    assert_string_equal(run_ok("cat bystander").out, "kept\n");
    assert_string_equal(loaded->trace->processes.items[0]->name, "lifetime-program");
    assert_true(find_zone(loaded, "last")->unfinished);
    assert_no_spool();
}

static void a_torn_last_block_is_replaced(void **)
{
    run("TANDEM_OUTPUT=t.tandem lifetime-program dies kill; head -c 60 t.tandem >torn; "
        "cat torn >>t.tandem");
    assert_whole("t.tandem");
    assert_whole("t.tandem");
}

static void says_so_when_the_spool_is_gone(void **)
{
    run("TANDEM_OUTPUT=t.tandem lifetime-program dies kill; rm spool/*");
    assert_contains(run_ok("tandem stats t.tandem").err, "the end of its trace is missing");
}

static void stale_spools_do_not_pile_up(void **)
{
    run("TANDEM_OUTPUT=gone lifetime-program dies kill; rm gone; touch -d '2 hours ago' spool/*");
    run("TANDEM_OUTPUT=kept lifetime-program dies kill");
    assert_string_equal(run_ok("ls spool | wc -l").out, "1\n");
    run_ok("tandem record -o other.tandem true");
    assert_no_spool();
    assert_whole("kept");

    /* Each run replaces the last one's trace, and leaves its spool an orphan. */
    run("for i in $(seq 12); do rm -f t; TANDEM_OUTPUT=t lifetime-program killed_while_busy 0; "
        "done");
    run_ok("TANDEM_OUTPUT=last api-program tree");
    assert_string_equal(run_ok("ls spool | wc -l").out, "9\n");
}

#define START_AND_WAIT(command)                                               \
    "mkfifo in out; " command " lifetime-program waits_for_input <in >out & " \
    "exec 3>in; read -r ready <out; "

static void a_running_program_can_be_read(void **)
{
    struct outcome outcome = run_ok(
        START_AND_WAIT("tandem record -o t.tandem") "until tandem stats t.tandem | grep step;"
                                                    "do sleep 0.05; done; exec 3>&-; wait");
    assert_contains(outcome.err, "is still recording");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]),
                        "waiting(step step step)");
}

static void survives_a_kill_of_the_whole_group(void **)
{
    run(START_AND_WAIT("setsid tandem record -o t.tandem") "kill -KILL -$!; wait; "
                                                           "flock spool/* true");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]),
                        "waiting?(step step step)");
    assert_string_equal(run_ok("ls -d t.* spool/* 2>/dev/null; true").out, "t.tandem\n");
}

static void record_passes_on_a_signal(void **)
{
    assert_int_equal(run(START_AND_WAIT("tandem record -o t.tandem") "kill $!; wait $!").status,
                     128 + SIGTERM);
    assert_no_spool();
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, "step"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(survives_every_death),
                                       SCRATCH_TEST(survives_exec),
                                       SCRATCH_TEST(a_kill_at_any_moment_loses_and_doubles_nothing),
                                       SCRATCH_TEST(a_copy_does_not_use_up_the_spool),
                                       SCRATCH_TEST(recovery_removes_only_the_spool),
                                       SCRATCH_TEST(a_torn_last_block_is_replaced),
                                       SCRATCH_TEST(says_so_when_the_spool_is_gone),
                                       SCRATCH_TEST(stale_spools_do_not_pile_up),
                                       SCRATCH_TEST(a_running_program_can_be_read),
                                       SCRATCH_TEST(survives_a_kill_of_the_whole_group),
                                       SCRATCH_TEST(record_passes_on_a_signal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
