/* The limits on hostile traces must not cost a real one, however well it compresses. */
#include "tests/support/support.h"

static void close_trace(void *trace)
{
    trace_close(trace);
}

static struct loaded *record(const char *scenario, uint64_t count)
{
    run_ok("rm -f t; TANDEM_OUTPUT=t repeat-program %s %lu", scenario, count);
    char *error;
    struct loaded *loaded = keep(allocate(1, sizeof *loaded), free);
    loaded->trace = keep(trace_open(&(const char *){"t"}, 1, TRACE_SUMMARIES, &error), close_trace);
    if (error)
        fail_msg("%s", error);
    return loaded;
}

static uint64_t count_unfinished(const struct loaded *loaded)
{
    uint64_t count = count_problems(loaded, "unfinished zones were left out");
    for (size_t i = 0; i < loaded->trace->tracks.count; i++)
        count += loaded->trace->tracks.items[i]->unfinished;
    return count;
}

static void unfinished_zones_are_kept_or_counted(void **)
{
    assert_int_equal(count_unfinished(record("unended", 3000000)), 3000000);
    assert_int_equal(count_unfinished(record("open_texts", 150)), 150 * 16);
}

static void the_last_setting_counts(void **)
{
    const struct trace_process *process = record("settings", 3000000)->trace->processes.items[0];
    assert_int_equal(process->plot_styles.items[process->plot_styles.count - 1].color, 1);
}

static void lines_of_info_are_kept_or_counted(void **)
{
    const struct loaded *loaded = record("info", 2000000);
    assert_int_equal(loaded->trace->processes.items[0]->app_info.count +
                         count_problems(loaded, "application info was left out"),
                     2000000);
}

static void switches_and_contexts_are_kept(void **)
{
    const struct loaded *loaded = record("switches", 1000000);
    assert_int_equal(loaded->trace->processes.items[0]->pauses.count, 1000000);
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_true(record("contexts", 1000000)->trace->tracks.count > 100000);
    assert_true(record("fibers", 100000)->trace->tracks.count >= 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(unfinished_zones_are_kept_or_counted),
                                       SCRATCH_TEST(the_last_setting_counts),
                                       SCRATCH_TEST(lines_of_info_are_kept_or_counted),
                                       SCRATCH_TEST(switches_and_contexts_are_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
