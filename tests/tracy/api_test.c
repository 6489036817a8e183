/* Tracy's interfaces, from the calls to the trace. An argument names an optional part to test. */
#include <stdlib.h>

#include "tests/tracy/support.h"

static char *output;

static struct loaded *record(const char *command)
{
    output = (char *)run_ok("TANDEM_OUTPUT=t.tandem %s", command).out;
    return load("t.tandem");
}

/* What the C, C++ and Fortran programs have in common. */
static struct loaded *record_everything(const char *program, const char *tree)
{
    assert_string_equal(run_ok("%s && ls *.tandem 2>/dev/null | wc -l", program).out, "0\n0\n");
    struct loaded *loaded = record(program);
    assert_string_equal(output, "1\n");
    const struct trace_track *thread = find_zone(loaded, "zones")->track;
    assert_string_equal(thread->name, "the main thread by name");
    assert_string_equal(zone_tree(loaded, thread), tree);
    assert_string_equal(zone_text(loaded, "painted"), "102030 'one' 'two' #ff0000 =42");
    assert_contains(zone_text(loaded, "deep"), " ^2");
    assert_true(find_zone(loaded, "away")->track->fiber);
    assert_string_equal(find_zone(loaded, "away")->track->name, "fiber");

    assert_string_equal(events_text(loaded, EVENT_FRAME), "- 0; audio 1; audio 2; ");
    assert_string_equal(events_text(loaded, EVENT_FRAME_IMAGE), "- 4x4 1; ");
    assert_string_equal(events_text(loaded, EVENT_PLOT), "load 0.5; load 1.5; count -3; ");
    assert_string_equal(events_text(loaded, EVENT_MESSAGE),
                        "- 2 #0 'plain'; - 2 #ff00 ^2 'stacked'; ");
    assert_string_equal(events_text(loaded, EVENT_ALLOC), "- 8; arena 16 ^2; ");
    assert_string_equal(events_text(loaded, EVENT_FREE), "-; arena ^2; ");
    assert_string_equal(events_text(loaded, EVENT_DISCARD), "arena; ");
    const struct trace_plot_style *style = thread->process->plot_styles.items;
    assert_true(style->unit == 2 && style->steps && !style->filled && style->color == 0xff);
    assert_string_equal(thread->process->app_info.items[0], "v1");
    assert_int_equal(count_stacks_from_program(loaded), 4);
    assert_int_equal(count_problems(loaded, ""), 0);
    return loaded;
}

static void check_c(const char *program)
{
    struct loaded *loaded = record_everything(program, "zones(painted deep)");
    assert_string_equal(events_text(loaded, EVENT_LOCK),
                        "events 5; - 6 'queue'; - 0; - 1; events 4; - 2; - 7; ");
    assert_contains(find_zone(loaded, "painted")->site->file, "c_program.c");
}

static void the_c_macros_record(void **)
{
    check_c("tracy-c");
}

static void the_cxx_macros_record(void **)
{
    struct loaded *loaded =
        record_everything("tracy-cxx", "zones(painted) transient(run_time_names(deep(own)))");
    assert_string_equal(zone_text(loaded, "transient"), "11");
    assert_int_equal(count_zones(loaded, TRACK_ASYNC, "level 2"), 1);
    assert_string_equal(find_zone(loaded, "level 2")->site->function, "levels");
    assert_string_equal(
        events_text(loaded, EVENT_LOCK),
        "std::mutex plain 5; table 5; - 0; - 1; locks 4; - 17; - 18; - 2; - 7; - 7; ");
}

static void without_tracy_enable_nothing_is_linked(void **)
{
    assert_string_equal(run_ok("export TANDEM_OUTPUT=t.tandem; tracy-c-disabled && "
                               "tracy-cxx-disabled && test ! -e t.tandem")
                            .out,
                        "0\n0\n");
    /* Nor is a GPU engine that the program does not use. */
    assert_string_equal(
        run_ok("ldd " TEST_PROGRAMS "/tracy-cxx | grep -o 'libtandem[a-z-]*' | sort -u").out,
        "libtandem\nlibtandem-tracy\n");
}

/* 0.13.1 has 71, and 0.14 adds 17. The sampling pair has a second spelling. */
static void every_function_is_exported(void **)
{
    assert_string_equal(
        run_ok("nm -D --defined-only " TRACY_LIBRARY " | grep -c ' T ___tracy_'").out, "90\n");
}

static void older_and_newer_spellings_work(void **)
{
    struct loaded *loaded = record("tracy-calls versions");
    assert_string_equal(zone_tree(loaded, loaded->zones.items[0].track),
                        "step 3(colourless red stacked)");
    assert_int_equal(strlen(zone_text(loaded, "step 3")), strlen("0 ^2 ''") + 600);
    assert_string_equal(zone_text(loaded, "colourless"), "0");
    assert_string_equal(zone_text(loaded, "red"), "ff0000");
    assert_string_equal(find_zone(loaded, "stacked")->site->file, "file.c");
    assert_string_equal(events_text(loaded, EVENT_ALLOC), "new 1; old 2 ^1; ");
    assert_string_equal(events_text(loaded, EVENT_MESSAGE), "- 4 #1 ^1 'no'; ");
    assert_string_equal(events_text(loaded, EVENT_LOCK), "versions 5; - 16; - 17; - 18; ");
    assert_int_equal(count_stacks_from_program(loaded), 4);
}

static void shut_down_pauses_and_start_up_resumes(void **)
{
    struct loaded *loaded = record("tracy-calls lifetime");
    assert_string_equal(zone_tree(loaded, loaded->zones.items[0].track), "first second");
}

static void a_location_that_changes_gets_its_new_name(void **)
{
    struct loaded *loaded = record("tracy-calls reloads " TEST_PROGRAMS);
    assert_string_equal(zone_tree(loaded, loaded->zones.items[0].track), "one two one two a b");
}

static void run_time_names_are_all_kept_but_not_as_sites(void **)
{
    struct loaded *loaded = record("tracy-calls names");
    size_t seen[2] = {0};
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const char *name = loaded->zones.items[i].name;
        if (*name != 'w')
            assert_int_equal(strtoul(name + 1, NULL, 10), seen[*name == 'b']++);
    }
    assert_true(seen[0] == 5000 && seen[1] == 5000);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "waiting"), 100);
    assert_int_equal(count_problems(loaded, "was used before"), 1);
    assert_true(loaded->trace->processes.items[0]->sites.count < 1100);
}

static void gpu_events_land_within_their_bound(void **)
{
    struct loaded *loaded = record("tracy-calls gpu");
    assert_string_equal(zone_tree(loaded, loaded->zones.items[0].track),
                        "static static allocated allocated static static allocated allocated");
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        assert_in_range(llabs(zone->start_ns - strtoll(output, &output, 10)), 0,
                        zone->span.error_ns);
        assert_in_range(zone->end_ns - zone->start_ns, 990000, 1010000);
    }
    assert_string_equal(loaded->zones.items[0].track->name, "device");
    assert_int_equal(count_stacks_from_program(loaded), 4);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void an_object_built_with_tracys_header_runs(void **)
{
    check_c("tracy-c-foreign");
}

static void the_fortran_module_records(void **)
{
    struct loaded *loaded = record_everything("tracy-fortran", "zones(painted deep) own");
    assert_string_equal(find_zone(loaded, "zones")->site->file, "program.f90");
    assert_string_equal(zone_tree(loaded, find_zone(loaded, "away")->track),
                        "away (suspended) away");
    const struct zone *kernel = find_zone(loaded, "kernel");
    assert_string_equal(kernel->track->name, "device");
    assert_in_range(kernel->end_ns - kernel->start_ns, 990000, 1010000);
}

static void opencl_zones_go_to_their_queues(void **)
{
    struct loaded *loaded = record("tracy-opencl");
    assert_int_equal(count_zones(loaded, TRACK_GPU, NULL), 40);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "transient"), 20);
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        assert_true(zone->span.submit_ns <= zone->start_ns && !zone->track->clock.samples_rejected);
        assert_int_equal(zone->track->zones, 20);
        assert_string_equal(zone->track->name, "device");
    }
    assert_int_equal(count_stacks_from_program(loaded), 20);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void cuda_kernels_are_collected(void **)
{
    struct loaded *loaded = record("env -u CUDA_INJECTION64_PATH LD_LIBRARY_PATH=" TEST_PROGRAMS
                                   "/cuda-double tracy-cuda");
    assert_int_equal(count_zones(loaded, TRACK_GPU, "tick"), 5);
    assert_int_equal(count_problems(loaded, ""), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_c_macros_record),
                                       SCRATCH_TEST(the_cxx_macros_record),
                                       SCRATCH_TEST(without_tracy_enable_nothing_is_linked),
                                       SCRATCH_TEST(every_function_is_exported),
                                       SCRATCH_TEST(older_and_newer_spellings_work),
                                       SCRATCH_TEST(shut_down_pauses_and_start_up_resumes),
                                       SCRATCH_TEST(a_location_that_changes_gets_its_new_name),
                                       SCRATCH_TEST(run_time_names_are_all_kept_but_not_as_sites),
                                       SCRATCH_TEST(gpu_events_land_within_their_bound)};
    const struct {
        const char *name;
        struct CMUnitTest test[1];
    } parts[] = {{"c-foreign", {SCRATCH_TEST(an_object_built_with_tracys_header_runs)}},
                 {"fortran", {SCRATCH_TEST(the_fortran_module_records)}},
                 {"opencl", {SCRATCH_TEST(opencl_zones_go_to_their_queues)}},
                 {"cuda", {SCRATCH_TEST(cuda_kernels_are_collected)}}};
    for (size_t i = 0; argc > 1 && i < COUNT_OF(parts); i++)
        if (!strcmp(argv[1], parts[i].name))
            return cmocka_run_group_tests(parts[i].test, NULL, NULL);
    return argc > 1 ? 2 : cmocka_run_group_tests(tests, NULL, NULL);
}
