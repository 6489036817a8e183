/* What daemons and shells do to their own process, and the children that they leave. */
#include "tests/faults/faults.h"

#ifndef SANITIZED /* to a sanitizer, these descriptors are one, and their use is a race */
static void descriptors_belong_to_the_program(void **)
{
    assert_records("daemon-program replaces_descriptors", 1, MANY);
}
#endif

static void a_closed_pipe_is_not_kept_open(void **)
{
    run_recorded(BY_VARIABLE, "",
                 "mkfifo pipe; { cat pipe; touch seen; } &"
                 "(exec $RECORD daemon-program closes_its_output 2>pipe)");
    assert_recorded(1, 100);
    run_recorded(BY_COMMAND, "",
                 "rm seen; { cat pipe; touch seen; } &"
                 "$RECORD sh -c 'exec daemon-program closes_its_output 2>pipe'");
    assert_recorded(1, 100);
}

static void signals_and_children_belong_to_the_program(void **)
{
    assert_records("daemon-program waits_for_signals", 1, MANY);
    assert_records("daemon-program spawns", 3, 201);
    assert_records("daemon-program vforks", 2, 201);
}

static void each_exec_keeps_what_came_before(void **)
{
    assert_records("daemon-program execs 10", 10, 200000);
}

static void deep_nesting_and_misuse_record_either_way(void **)
{
    assert_records("sh -c 'api-program deep 100000 && echo done'", 1, 100000);
    for (int way = 0; way < WAYS; way++) {
        run_recorded(way, "", "$RECORD api-program misuse; echo done");
        assert_int_equal(totals_of("out/t.tandem").zones, 6);
        assert_int_equal(count_text(run_ok("tandem stats out/t.tandem").err, "recording: 5"), 1);
    }
}

static void a_lost_environment_is_named_as_a_cause(void **)
{
    assert_contains(run_recorded(BY_COMMAND, "",
                                 "$RECORD env -i \"$(command -v daemon-program)\" leaf; echo done"),
                    "env -i");
}

static void a_bad_port_names_its_option(void **)
{
    assert_contains(run("tandem record --tracy=x true").err, "--tracy takes a number");
}

/* Each reader may come at any moment of the merge, and must find every zone once. */
static void readers_do_not_disturb_the_merge(void **)
{
    for (int round = 0; round < 3; round++) {
        const char *err = run_recorded(
            BY_COMMAND, "",
            "rm -f ended merged; for reader in 1 2; do"
            " (until test -e ended; do sleep 0.01; done; until test -e merged; do"
            "  tandem stats out/t.tandem >$reader; grep -q ' 400,000 ' $reader || cat $reader; "
            "done) & "
            "done; $RECORD sh -c 'daemon-program execs 20; sleep 0.05; touch ended; sleep 0.02';"
            "touch merged; wait");
        assert_int_equal(count_text(err, "cannot") + count_text(err, "still"), 0);
        assert_recorded(20, 400000);
    }
}

#ifndef SANITIZED /* they do not follow a fork beside other threads */
static void children_of_children_record(void **)
{
    assert_records("daemon-program family", 4, 301);
}

static void a_daemon_outlives_its_parents(void **)
{
    for (int way = 0; way < WAYS; way++) {
        run_recorded(way, "",
                     "rm -f go; { $RECORD daemon-program daemonises late; touch go; } | cat");
        assert_recorded(2, 1010);
        /* It starts to record just as `record` finishes. */
        for (int round = 0; round < 10; round++) {
            run_recorded(way, "", "$RECORD daemon-program daemonises | cat");
            assert_recorded(2, 1010);
        }
        assert_string_equal(run_ok("find out -type f ! -perm -600").out, "");
    }
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_closed_pipe_is_not_kept_open),
        SCRATCH_TEST(signals_and_children_belong_to_the_program),
        SCRATCH_TEST(each_exec_keeps_what_came_before),
        SCRATCH_TEST(deep_nesting_and_misuse_record_either_way),
        SCRATCH_TEST(a_lost_environment_is_named_as_a_cause),
        SCRATCH_TEST(a_bad_port_names_its_option),
        SCRATCH_TEST(readers_do_not_disturb_the_merge),
#ifndef SANITIZED
        SCRATCH_TEST(descriptors_belong_to_the_program),
        SCRATCH_TEST(children_of_children_record),
        SCRATCH_TEST(a_daemon_outlives_its_parents),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
