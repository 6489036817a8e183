/* Forks, signals, threads that come and go, and a spool that fills. */
#include <limits.h>

#include "tests/support/support.h"

#define NO_THREADS_AFTER_FORK "it aborts when the child of a threaded process starts a thread"

static const char *output;

static struct loaded *record(const char *scenario)
{
    output = run_ok("tandem record --force -o t.tandem lifetime-program %s", scenario).out;
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_int_equal(loaded->trace->notices.count, 0);
    return loaded;
}

static uint64_t next_printed(void)
{
    return strtoull(output, (char **)&output, 0);
}

/* A sanitizer's own locks do not survive a fork while other threads start, end or allocate. */
#ifndef SANITIZED
static void a_child_has_its_own_stream(void **)
{
    skip_if_emulated(NO_THREADS_AFTER_FORK);
    struct loaded *loaded = record("forks 400000");
    assert_int_equal(loaded->trace->processes.count, 1 + 8);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 2 * 400000 + 1 + 8 * 100);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "around the forks"), 1);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "child"), 4);
    for (size_t i = 3; i < loaded->trace->tracks.count; i++) {
        const struct trace_track *child = loaded->trace->tracks.items[i];
        assert_int_equal(child->zones + child->unfinished, 101);
        assert_int_equal(child->process->parent_pid, loaded->trace->processes.items[0]->pid);
    }

    assert_contains(run_ok("TANDEM_OUTPUT=p.tandem lifetime-program forks 1000").err, "records to");
    assert_string_equal(run_ok("ls p.*tandem | wc -l").out, "9\n");
    assert_contains(run_ok("tandem stats p.*tandem").out, "2,801");
}
#endif

static void zones_in_a_signal_handler(void **)
{
    struct loaded *loaded = record("signals");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), next_printed());
    uint64_t handled = next_printed();
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "handler"), handled);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "inside the handler"), handled);
    for (size_t i = 0; i < loaded->zones.count; i++)
        if (!strcmp(loaded->zones.items[i].name, "handler"))
            assert_non_null(
                trace_attribute(loaded->zones.items[i].attributes, ATTRIBUTE_TEXT).data);
}

static void signals_around_a_first_zone(void **)
{
    struct loaded *loaded = record("signals_at_first_zones");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 300);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "handler"), next_printed());
}

static void threads_still_record_as_main_returns(void **)
{
    for (int round = 0; round < 5; round++) {
        struct loaded *loaded = record("returns_while_busy");
        assert_true(count_zones(loaded, TRACK_THREAD, "step") >= next_printed());
        assert_true(find_zone(loaded, "for ever")->unfinished);
        assert_int_equal(loaded->trace->processes.items[0]->ending, ENDING_EXITED);
    }
}

static void a_program_may_close_every_descriptor(void **)
{
    assert_int_equal(count_zones(record("closes_everything"), TRACK_THREAD, "step"), 500010);
    assert_string_equal(run_ok("wc -c <own").out, "0\n");
}

static void two_thousand_live_threads(void **)
{
    struct loaded *loaded = record("live_threads 2000");
    assert_int_equal(loaded->trace->tracks.count, 2000);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 2000 * 600);
    assert_in_range(next_printed(), 1, 20000 + 2000 * 5);
}

static void a_plugin_is_replaced_at_its_address(void **)
{
    skip_if_emulated("it gives every mapping a new address");
    /* Another thread's mapping may take the first plugin's place, so it may need a few tries. */
    bool same_address = false;
    for (int tries = 0; tries < 20 && !same_address; tries++) {
        struct loaded *loaded = record("plugins");
        assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]),
                            "plugin-a plugin-b plugin-a");
        assert_ptr_equal(loaded->zones.items[0].site, loaded->zones.items[2].site);
        uint64_t first_address = next_printed();
        same_address = next_printed() == first_address;
    }
    assert_true(same_address);
}

/* 32 producers outrun the drain on any machine that has few cores; with many they may not. */
static void a_full_spool_waits_or_drops_and_counts(void **)
{
    const char *settings[] = {"tandem record", "TANDEM_DRAIN_THREADS=4 tandem record",
                              "tandem record --on-full drop"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        output = run_ok("%s --force -o t.tandem taskset -c 0 lifetime-program flat_out 200000",
                        settings[i])
                     .out;
        assert_in_range(next_printed(), 1, 22000);
        char *error;
        struct trace *trace = trace_open((const char *[]){"t.tandem"}, 1, 0, &error);
        assert_non_null(trace);
        uint64_t zones = 0, unfinished = 0;
        for (size_t t = 0; t < trace->tracks.count; t++) {
            zones += trace->tracks.items[t]->zones;
            unfinished += trace->tracks.items[t]->unfinished;
        }
        const struct trace_process *process = trace->processes.items[0];
        assert_int_equal(zones + process->dropped_zones, 32 * 200000);
        assert_int_equal(unfinished + process->dropped_others + process->problems.count, 0);
        if (i < 2)
            assert_int_equal(process->dropped_zones, 0);
        trace_close(trace);
    }
}

static void a_failed_write_lets_the_program_run_on(void **)
{
    struct outcome outcome =
        run_ok("ulimit -f 2100; TANDEM_OUTPUT=t.tandem lifetime-program flat_out 800000");
    assert_contains(outcome.err, "recording stopped: cannot write");
    assert_null(strstr(strchr(outcome.err, '\n'), "tandem"));
    assert_contains(run_ok("tandem stats t.tandem").out, "step");
    assert_contains(run_ok("tandem info t.tandem").out, "recording stopped before the program");
}

static void the_spool_grows_when_no_file_can_be_opened(void **)
{
    assert_int_equal(count_zones(record("loses_its_files 100"), TRACK_THREAD, "step"), 100 * 600);
}

static void recording_goes_on_after_the_spool_was_full(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem prlimit --fsize=1000000 lifetime-program too_many_fibers");
    struct loaded *loaded = load("t.tandem");
    assert_true(count_problems(loaded, "the spool was full") > 0);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 50000);
}

static void long_records_share_a_small_spool(void **)
{
    run_ok(
        "TANDEM_OUTPUT=t.tandem timeout 20 prlimit --fsize=1000000 lifetime-program long_texts 60");
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "long"), 60 * 20);
    assert_int_equal(loaded->trace->processes.items[0]->dropped_others, 0);
}

#ifndef SANITIZED

/* The sanitizers bring their own allocator and keep their own books on threads and stacks, which
 * these programs get in the way of. */

static void zones_in_malloc_and_the_earliest_code(void **)
{
    skip_if_emulated(NO_THREADS_AFTER_FORK);
    run_ok("tandem record -o t.tandem early-program");
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "preinit"), 5000);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "constructor"), 1);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "destructor"), 1);
    size_t calls = count_zones(loaded, TRACK_THREAD, "malloc");
    assert_in_range(calls, 300000, 300200);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "locked"), calls);
    run_ok("early-program");
}

static void zones_in_thread_destructors(void **)
{
    struct loaded *loaded = record("destructors");
    assert_int_equal(loaded->trace->tracks.count, 10);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "destructor"),
                     10 * PTHREAD_DESTRUCTOR_ITERATIONS);
}

static void the_process_ends_with_its_last_thread(void **)
{
    skip_if_emulated("its own thread looks like one of the program's, and never ends");
    struct loaded *loaded = record("main_thread_leaves 1000");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "step"), 1001);
    assert_int_equal(loaded->trace->processes.items[0]->ending, ENDING_EXITED);
}

static void a_fiber_records_on_the_thread_that_runs_it(void **)
{
    struct loaded *loaded = record("migrates");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]), "step");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[1]), "step step");
}

static void a_limited_address_space_is_left_to_the_program(void **)
{
    skip_if_emulated("it does not fit in the limit itself");
    for (int mb = 200; mb <= 800; mb *= 4) {
        run_ok("rm -f t.tandem; ulimit -s 8192; ulimit -v %d; TANDEM_OUTPUT=t.tandem "
               "lifetime-program allocates %d",
               mb << 10, mb / 2);
        assert_contains(run_ok("tandem stats t.tandem").out, "1,000,000");
    }
}

static void the_drain_takes_no_descriptor_from_the_program(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem descriptor-program");
}

static void a_pending_cancellation_does_not_stop_an_exit(void **)
{
    assert_int_equal(record("exits_while_cancelled")->trace->processes.items[0]->ending,
                     ENDING_EXITED);
}

#define SHORT_THREADS (EMULATED ? 2000 : 100000)
#else
#define SHORT_THREADS 3000
#endif

/* Each gets the pthread_t and TLS of the last, and where pid_max is 32768, an earlier one's id. */
static void short_lived_threads(void **)
{
    struct loaded *loaded = record(keep(text_format("short_threads %d", SHORT_THREADS), free));
    assert_int_equal(loaded->trace->tracks.count, SHORT_THREADS);
    assert_int_equal(loaded->zones.count, SHORT_THREADS);
    for (size_t i = 0; i < SHORT_THREADS; i++) {
        struct reader value =
            reader_of(trace_attribute(loaded->zones.items[i].attributes, ATTRIBUTE_VALUE));
        assert_int_equal(get_varint(&value), i);
    }
    assert_in_range(next_printed(), 1, 22000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifndef SANITIZED
        SCRATCH_TEST(a_child_has_its_own_stream),
#endif
        SCRATCH_TEST(zones_in_a_signal_handler),
        SCRATCH_TEST(signals_around_a_first_zone),
        SCRATCH_TEST(threads_still_record_as_main_returns),
        SCRATCH_TEST(a_program_may_close_every_descriptor),
        SCRATCH_TEST(two_thousand_live_threads),
        SCRATCH_TEST(short_lived_threads),
        SCRATCH_TEST(a_plugin_is_replaced_at_its_address),
        SCRATCH_TEST(a_full_spool_waits_or_drops_and_counts),
        SCRATCH_TEST(a_failed_write_lets_the_program_run_on),
        SCRATCH_TEST(the_spool_grows_when_no_file_can_be_opened),
        SCRATCH_TEST(recording_goes_on_after_the_spool_was_full),
        SCRATCH_TEST(long_records_share_a_small_spool),
#ifndef SANITIZED
        SCRATCH_TEST(zones_in_malloc_and_the_earliest_code),
        SCRATCH_TEST(zones_in_thread_destructors),
        SCRATCH_TEST(the_process_ends_with_its_last_thread),
        SCRATCH_TEST(a_fiber_records_on_the_thread_that_runs_it),
        SCRATCH_TEST(a_limited_address_space_is_left_to_the_program),
        SCRATCH_TEST(the_drain_takes_no_descriptor_from_the_program),
        SCRATCH_TEST(a_pending_cancellation_does_not_stop_an_exit),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
