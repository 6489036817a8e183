/* ITT and Advisor's annotations, from programs built on Intel's headers and library. */
#include "tests/annotations/describe.h"

static void tasks_and_early_handles(void **)
{
    const struct loaded *loaded = record("itt-program tasks");
    assert_string_equal(describe(loaded),
                        "app:early\n"
                        " other:early\n"
                        " app:exported_function\n"
                        "app:never ended?\n"
                        "message app:here\n"
                        "plot app: count = 1\n"
                        "plot app: count = 5\n"
                        "problem 1 an ITT task, region or event was ended that is not open\n");
    assert_string_equal(loaded->zones.items[0].track->name, "boss");
}

static void overlapped_tasks_regions_and_events(void **)
{
    assert_described("itt-program overlapped",
                     "~app:first key='text'\n~app:second\n~app:region\n~event\n"
                     "message event\nmessage tick\n");
}

static void metadata(void **)
{
    assert_described("itt-program metadata",
                     "app:outer u64=7\n"
                     " app:inner s16='[-1,2]' real='0.5' text='abc' metadata='tile 4'\n"
                     "message app:version version='1.0'\n"
                     "message app:alone alone='2'\n"
                     "problem 1 ITT metadata was left out: it has no data or an unknown type\n");
}

static void frames_counters_locks_and_heaps(void **)
{
    assert_described(
        "itt-program others",
        "frame app begin\nframe app end\nframe app begin\nframe app end\nframe app begin\nframe "
        "app end\n"
        "plot app: load = 0.25\nplot level = -4\nplot app: items = 3\nplot app: items = 2\n"
        "lock create\nlock name Mutex queue\nlock wait\nlock give up\nlock wait\n"
        "lock acquired\nlock release\nlock name renamed\nlock destroy\n"
        "lock name step\nlock wait\nlock give up\n"
        "lock wait\nlock give up\nlock wait\nlock acquired\nlock release\n"
        "allocate arena\nfree arena\n");
}

static void pauses(void **)
{
    assert_described("itt-program pauses", "app:across\n app:seen\n");
}

/* The thread may be preempted between reading the program's clock and the recorder's. */
static void a_clock_of_the_programs(void **)
{
    int64_t error_ns = INT64_MAX;
    for (int try = 0; try < 5 && error_ns > 100000; try++) {
        char *rest;
        int64_t begin_ns =
            strtoll(run_ok("tandem record --force -o t.tandem itt-program clocks").out, &rest, 10);
        const struct zone *zone = find_zone(load("t.tandem"), "earlier");
        error_ns = llabs(zone->start_ns - begin_ns) + llabs(zone->end_ns - strtoll(rest, NULL, 10));
    }
    assert_in_range(error_ns, 0, 100000);
}

static void every_advisor_annotation(void **)
{
    assert_described("advisor-program everything",
                     "(observation disabled)\n" /* Intel's header does that as it starts */
                     "loop\n row\n  inner\n   cell\n row\n  inner\n   cell\n"
                     "(observation disabled)\n(collection disabled)\n"
                     "message induction uses address='0x10' size=4\n"
                     "message reduction uses address='0x20' size=8\n"
                     "message observe uses address='0x30' size=8589934592\n"
                     "message clear uses address='0x30'\n"
                     "message aggregate task count=5\n"
                     "lock name Advisor lock 0x0\nlock acquired\nlock release\n"
                     "allocate Advisor\nfree Advisor\n");
    json_t *result = suitability("");
    assert_int_equal(json_array_size(json_object_get(result, "sites")), 2);
    assert_int_equal(json_array_size(json_object_get(result, "problems")), 0);
    assert_true(json_integer_value(json_object_get(result, "paused_ns")) >= 20000000);
}

static void advisor_mistakes_are_reported(void **)
{
    record("advisor-program mistakes");
    const char *out = run_ok("tandem suitability t.tandem --cores 4").out;
    assert_contains(out, "  a site was ended when none was open\n");
    assert_contains(out, "  a task began outside any site: \"homeless\"\n");
    assert_contains(out, "  a task was ended when none was open in the site: \"locks\"\n");
    assert_contains(out, "  a task was still open when its site ended: \"forgetful\"\n");
    assert_contains(out, "  lock 0x2 was released when it was not held\n");
    assert_contains(out, "  lock 0x1 was still held when the task \"forgetful\" ended\n");
    assert_contains(out, "  the site \"endless\" never ended\n");
    assert_contains(out,
                    "  locks are taken in a cycle, which can deadlock: 0x1, then 0x2, then 0x1\n");
    assert_int_equal(json_array_size(json_object_get(suitability(""), "problems")), 8);
}

/* The program cannot time its own loading, which a busy machine may stretch. */
static void the_time_before_the_first_annotation_counts(void **)
{
    double expected = 0;
    json_t *result = NULL;
    for (int try = 0; try < 5; try++) {
        expected =
            strtod(run_ok("tandem record --force -o t.tandem advisor-program amdahl").out, NULL);
        result = suitability("--cores 4");
        double ratio = json_number_value(json_object_get(result, "speedup")) / expected;
        if (ratio > 0.98 && ratio < 1.02)
            break;
    }
    assert_speedup(result, expected, "serial part");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(tasks_and_early_handles),
                                       SCRATCH_TEST(overlapped_tasks_regions_and_events),
                                       SCRATCH_TEST(metadata),
                                       SCRATCH_TEST(frames_counters_locks_and_heaps),
                                       SCRATCH_TEST(pauses),
                                       SCRATCH_TEST(a_clock_of_the_programs),
                                       SCRATCH_TEST(every_advisor_annotation),
                                       SCRATCH_TEST(advisor_mistakes_are_reported),
                                       SCRATCH_TEST(the_time_before_the_first_annotation_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
