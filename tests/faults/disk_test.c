/* A disk that is slow, full, unwritable or gone, and a spool with nowhere to go. */
#include "tests/faults/faults.h"

#define OWN_MOUNTS "unshare --map-root-user --mount"

enum {
    AROUND_ZONES = 1000 + MANY
};

static void a_slow_disk_loses_nothing_uncounted(void **)
{
    const char *commands[] = {"$RECORD disk-program slow_disk",
                              "TANDEM_ON_FULL=drop $RECORD disk-program slow_disk"};
    for (int way = 0; way < WAYS; way++)
        for (int drops = 0; drops < 2; drops++) {
#ifdef SANITIZED /* each takes them seconds */
            if (drops != way)
                continue;
#endif
            const char *err = run_recorded(way, "", commands[drops]);
            struct totals totals = totals_of("out/t.tandem");
            assert_int_equal(totals.zones + totals.dropped, 64 * 40000);
            assert_int_equal(totals.unfinished + totals.problems + totals.notices, 0);
            assert_true(drops ? totals.dropped : totals.stalls && !totals.dropped);
            if (way == BY_VARIABLE)
                err = run_ok("tandem stats out/t.tandem").err;
            assert_int_equal(count_text(err, "were dropped"), drops);
        }
}

static void assert_stopped_once(const char *err, const char *cause)
{
    assert_int_equal(count_text(err, "recording stopped"), 1);
    assert_contains(err, cause);
    struct totals totals = totals_of("out/t.tandem");
    assert_true(totals.zones > 1000);
    assert_int_equal(totals.problems, 1);
    assert_contains(run_ok("tandem info out/t.tandem").out, cause);
}

/* What is left of the small disk is copied out, since the mount ends with the script. */
static void a_full_disk_keeps_its_reserve(void **)
{
    for (int way = 0; way < WAYS; way++) {
        const char *err = run_recorded(way, OWN_MOUNTS,
                                       "mount -t tmpfs -o size=4m none out;"
                                       "$RECORD disk-program until_stopped;"
                                       "tandem stats out/t.tandem >/dev/null;"
                                       "head -c 100k /dev/zero >out/mine; rm out/mine;"
                                       "cp -r out kept; umount out; rmdir out; mv kept out");
        assert_stopped_once(err, "No space left on device");
    }
}

static void a_disk_that_starts_full_is_reported(void **)
{
    for (int way = 0; way < WAYS; way++) {
        const char *err =
            run_recorded(way, OWN_MOUNTS,
                         "mount -t tmpfs -o size=8m none out; head -c 7700k /dev/zero >out/mine;"
                         "$RECORD disk-program around true || test $? = 1");
        assert_int_equal(count_text(err, "not recording: cannot write"), 1);
        assert_int_equal(count_text(err, "1 process was not recorded"), way == BY_COMMAND);
        assert_contains(err, "No space left on device");
        assert_int_equal(count_text(err, "no annotations"), 0);
        assert_string_equal(run_ok("ls spool").out, "");
    }
}

static void a_file_size_limit_stops_only_the_recording(void **)
{
    for (int way = 0; way < WAYS; way++) {
        assert_stopped_once(
            run_recorded(way, "", "$RECORD disk-program lowers_its_file_size_limit"),
            "File too large");
        assert_stopped_once(
            run_recorded(way, "prlimit --fsize=1000000", "$RECORD disk-program until_stopped"),
            "File too large");
#ifndef SANITIZED /* a sanitizer writes a file as it starts */
        const char *err =
            run_recorded(way, "",
                         "{ $RECORD prlimit --fsize=0 disk-program around true 2>&3 | cat >&4; } "
                         "4>&1 3>&1 | cat >said; grep -v tandem: said; grep tandem: said >&2");
        assert_int_equal(count_text(err, "not recording: cannot write"), 1);
#endif
    }
}

/* Each process's file is within the limit, and the two together are not. */
static void parts_that_cannot_be_merged_open_with_the_trace(void **)
{
    const char *err = run_recorded(BY_COMMAND, "prlimit --fsize=1000000",
                                   "$RECORD sh -c 'disk-program until_stopped >/dev/null;"
                                   "disk-program until_stopped';"
                                   "tandem stats out/t.tandem >/dev/null 2>&1;"
                                   "test -d out/t.tandem.parts");
    assert_contains(err, "still in out/t.tandem.parts");
    struct totals totals = totals_of("out/t.tandem");
    assert_int_equal(totals.processes, 2);
    assert_int_equal(totals.notices, 0);
    assert_string_equal(run_ok("ls out").out, "t.tandem\n");

    /* Here the processes end in order, and only the merge meets the limit. */
    err = run_recorded(BY_COMMAND, "prlimit --fsize=1000000",
                       "$RECORD sh -c 'for i in $(seq 8); do disk-program noisy; done | uniq';"
                       "tandem stats out/t.tandem >/dev/null; test -d out/t.tandem.parts");
    assert_contains(err, "cannot merge the parts of out/t.tandem: File too large");
    assert_recorded(8, 8 * UINT64_C(20000));
}

static void a_message_harms_nobody(void **)
{
    for (int way = 0; way < WAYS; way++) {
        run_recorded(way, "", "$RECORD disk-program reuses_stderr; test ! -s data");
        assert_int_equal(totals_of("out/t.tandem").problems, 1);
    }
    /* A pipe that nobody reads, and no stderr at all. */
    run_recorded(BY_VARIABLE, "",
                 "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; rmdir out;"
                 "$RECORD disk-program around true 2>&4");
    run_recorded(BY_VARIABLE, "",
                 "touch out/t.tandem; $RECORD disk-program around true 2>&-; rm out/t.tandem");
    assert_recorded(1, AROUND_ZONES);
    run_recorded(BY_COMMAND, "", "$RECORD disk-program around true 2>&- <&-");
    assert_recorded(1, AROUND_ZONES);
}

static void an_unwritable_folder_is_reported(void **)
{
    const char *err =
        run_recorded(BY_VARIABLE, AS_ORDINARY_USER, "chmod -w out; $RECORD disk-program around :");
    assert_int_equal(count_text(err, "\n"), 1);
    assert_contains(err, "not recording: cannot create");
    assert_contains(err, "Permission denied");

    err = run_recorded(BY_COMMAND, AS_ORDINARY_USER,
                       "chmod -w out; $RECORD echo started || echo done");
    assert_string_equal(err, "tandem: cannot create out/t.tandem: Permission denied\n");

    err = run_recorded(BY_COMMAND, AS_ORDINARY_USER,
                       "$RECORD sh -c 'until test -s out/*.parts/usage.tandem; do sleep 0.01; done;"
                       "chmod -w out/*.parts; disk-program around :; "
                       "chmod u+w out/*.parts'");
    assert_contains(err, "1 process was not recorded: cannot create");
    assert_int_equal(count_text(err, "no annotations"), 0);
}

static void a_vanished_folder_is_reported(void **)
{
    for (int way = 0; way < WAYS; way++) {
        const char *err =
            run_recorded(way, "", "$RECORD disk-program around 'rm -r out' || echo failed $? >&2");
        assert_int_equal(count_text(err, "recording stopped"), 1);
        assert_contains(err, "No such file or directory");
        assert_int_equal(count_text(err, "failed 1"), way == BY_COMMAND);
        assert_string_equal(run_ok("ls . spool").out, ".:\nspool\n\nspool:\n");
    }
}

static void moved_or_tidied_files_lose_nothing(void **)
{
    assert_records("disk-program around 'rm spool/*'", 1, AROUND_ZONES);
    run_recorded(BY_COMMAND, "", "$RECORD disk-program around 'rm out/t.tandem'");
    assert_recorded(1, AROUND_ZONES);
    run_recorded(BY_VARIABLE, "", "$RECORD disk-program around 'mv out/t.tandem out/u.tandem'");
    assert_recorded(1, AROUND_ZONES);
}

/* /tmp and /var/tmp become read-only, but for the test's folder, which may be in one. */
#define NO_OTHER_FOLDER                                                  \
    "mount --bind . .; cd \"$PWD\"; mount -t tmpfs -o ro none /var/tmp;" \
    "mount --rbind /tmp /tmp; mount -o remount,bind,ro /tmp; cd \"$PWD\";"

static void a_small_or_missing_shm_is_passed_over(void **)
{
    const char *wrapper = "env -u TANDEM_SPOOL_DIR XDG_RUNTIME_DIR=spool " OWN_MOUNTS;
    const char *mounts[] = {"mount -t tmpfs -o size=1m none /dev/shm",
                            "touch null; mount --bind /dev/null null; mount -t tmpfs none /dev;"
                            "touch /dev/null; mount --bind null /dev/null"};
    for (int way = 0; way < WAYS; way++)
        for (size_t i = 0; i < COUNT_OF(mounts); i++) {
            char *script =
                text_format("%s; $RECORD disk-program around 'test -s spool/*'", mounts[i]);
            assert_int_equal(count_text(run_recorded(way, wrapper, keep(script, free)), "spool"),
                             0);
            assert_recorded(1, AROUND_ZONES);
        }
}

static void a_spool_with_no_folder_or_no_room_still_records(void **)
{
    const char *wrapper = "env -u TANDEM_SPOOL_DIR -u XDG_RUNTIME_DIR " OWN_MOUNTS;
    for (int way = 0; way < WAYS; way++) {
        const char *err = run_recorded(way, wrapper,
                                       NO_OTHER_FOLDER "mount -t tmpfs -o size=1m none /dev/shm;"
                                                       "$RECORD disk-program around true");
        assert_int_equal(count_text(err, "no local folder takes the spool"), 1);
        assert_recorded(1, AROUND_ZONES);

        run_recorded(way, wrapper,
                     "mount -t tmpfs -o size=20m none /dev/shm;"
                     "$RECORD disk-program around '! cat /dev/zero >/dev/shm/filler'");
        assert_recorded(1, AROUND_ZONES);
    }
}

static void an_ordinary_user_records_to_any_path(void **)
{
    for (int way = 0; way < WAYS; way++) {
        run_recorded(way, AS_ORDINARY_USER,
                     "mkdir 'out/ré su*mé 日本' 'spool/ü b'; cd out/r*; mkdir out;"
                     "ln -s \"$(command -v lifetime-program)\" 'pro grämm';"
                     "export TANDEM_SPOOL_DIR=\"$TANDEM_SPOOL_DIR/ü b\";"
                     "$RECORD './pro grämm' dies exit || test $? = 7;"
                     "tandem info out/t.tandem | grep -q 'pro grämm dies';"
                     "mv out/t.tandem ..; cd ../..; rmdir spool/* out/r*/out; rm -r out/r*;"
                     "echo done");
        assert_recorded(1, 51001);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_slow_disk_loses_nothing_uncounted),
        SCRATCH_TEST(a_full_disk_keeps_its_reserve),
        SCRATCH_TEST(a_disk_that_starts_full_is_reported),
        SCRATCH_TEST(a_file_size_limit_stops_only_the_recording),
        SCRATCH_TEST(parts_that_cannot_be_merged_open_with_the_trace),
        SCRATCH_TEST(a_message_harms_nobody),
        SCRATCH_TEST(an_unwritable_folder_is_reported),
        SCRATCH_TEST(a_vanished_folder_is_reported),
        SCRATCH_TEST(moved_or_tidied_files_lose_nothing),
        SCRATCH_TEST(a_small_or_missing_shm_is_passed_over),
        SCRATCH_TEST(a_spool_with_no_folder_or_no_room_still_records),
        SCRATCH_TEST(an_ordinary_user_records_to_any_path)};
    return has_namespaces() ? cmocka_run_group_tests(tests, NULL, NULL) : 77;
}
