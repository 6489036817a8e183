/* What servers and sandboxes do to their own process. */
#include <unistd.h>

#include "tests/faults/faults.h"

static void closing_everything_and_chroot_lose_nothing(void **)
{
    assert_records("sandbox-program locks_itself_in", 1, 10 + MANY);
    assert_records("sandbox-program main_thread_leaves_in_jail", 1, MANY);
}

static void workers_record_after_dropping_privileges(void **)
{
    assert_records("sandbox-program forks_workers", 4, 3000);
    run_recorded(BY_COMMAND, "", "$RECORD sandbox-program forks_workers early");
    assert_recorded(4, 3000);
    /* It may read, in case the build is in a private folder. */
    run_recorded(BY_COMMAND, "",
                 "$RECORD setpriv --reuid 65534 --inh-caps +dac_read_search "
                 "--ambient-caps +dac_read_search daemon-program execs 2");
    assert_recorded(2, 40000);

    const char *err = run_recorded(BY_VARIABLE, "", "$RECORD sandbox-program forks_workers early");
    assert_int_equal(count_text(err, "not recording: cannot create"), 3);
}

static void only_the_program_gets_a_part(void **)
{
    const char *err =
        run_recorded(BY_COMMAND, "",
                     "$RECORD sh -c 'key=$(echo $TANDEM_BROKER | cut -c-16)$(printf %064d 0);"
                     "TANDEM_BROKER=$key sandbox-program forks_workers early'");
    assert_int_equal(count_text(err, "not recording: cannot create"), 3);
    assert_recorded(1, 0);
}

static void a_thread_may_keep_capabilities(void **)
{
    assert_records("sandbox-program keeps_capabilities", 1, 10 + MANY);
}

static void a_program_may_change_namespaces(void **)
{
    assert_records("sandbox-program unshares", 1, 10 + MANY);
    assert_records("sandbox-program unshares pid", 1, 10 + MANY);
    run_recorded(BY_COMMAND, "",
                 "$RECORD --delay 500ms sandbox-program unshares_and_waits_out_a_delay");
    assert_in_range(totals_of("out/t.tandem").zones, 100, 110);
}

static void two_processes_may_have_one_pid(void **)
{
    assert_records("sh -c 'for i in 1 2 3; do unshare --pid --fork daemon-program leaf & done; "
                   "wait; echo done'",
                   3, 300);
}

static void a_read_only_sandbox_records_through_the_command(void **)
{
    run_recorded(BY_COMMAND, "",
                 "$RECORD unshare --mount sh -ec 'mount -t tmpfs -o ro none out; "
                 "daemon-program execs 2'");
    assert_recorded(2, 40000);
}

static void any_kind_of_fork_records_apart(void **)
{
    assert_records("sandbox-program clones _Fork", 2, 11 + 2 * MANY);
    assert_records("sandbox-program clones clone", 2, 11 + 2 * MANY);
    assert_records("sandbox-program clones syscall", 2, 11 + 2 * MANY);
    for (int way = 0; way < WAYS; way++) {
        const char *err = run_recorded(way, "", "$RECORD sandbox-program clones_unseen");
        assert_int_equal(count_text(err, "not recording: process"), 1);
        assert_recorded(1, 10 + MANY);
    }
}

static void refused_calls_harm_nothing(void **)
{
    assert_records("sandbox-program filters_its_calls", 1, 10 + MANY);
    assert_records("sandbox-program may_start_no_thread", 2, MANY);
    const char *commands[] = {"$RECORD sandbox-program filters_its_calls writev",
                              "$RECORD sandbox-program may_start_no_thread limited"};
    for (int way = 0; way < WAYS; way++)
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            assert_int_equal(count_text(run_recorded(way, "", commands[i]), "recording stopped"),
                             1);
            struct totals totals = totals_of("out/*.tandem");
            assert_in_range(totals.zones, 10, 10 + MANY);
            assert_int_equal(totals.problems, 1);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(closing_everything_and_chroot_lose_nothing),
        SCRATCH_TEST(workers_record_after_dropping_privileges),
        SCRATCH_TEST(only_the_program_gets_a_part),
        SCRATCH_TEST(a_thread_may_keep_capabilities),
        SCRATCH_TEST(a_program_may_change_namespaces),
        SCRATCH_TEST(two_processes_may_have_one_pid),
        SCRATCH_TEST(a_read_only_sandbox_records_through_the_command),
        SCRATCH_TEST(any_kind_of_fork_records_apart),
        SCRATCH_TEST(refused_calls_harm_nothing)};
    return !geteuid() && has_namespaces() ? cmocka_run_group_tests(tests, NULL, NULL) : 77;
}
