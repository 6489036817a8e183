/* `tandem record` on Vulkan programs: real ones, the examples, children, and the user's layers. */
#include "tests/vulkan/support.h"

#define PROGRAM "vulkan-program commands bare"
#define NEVER_STARTED "Tandem's layer never started"

static void vkcube_gives_as_many_frames_as_it_drew(void **)
{
    struct outcome outcome = run_ok(VALIDATED "VK_LOADER_DEBUG=layer xvfb-run -a " LAYER
                                              "env LD_PRELOAD=" SANITIZER_LIBRARY ":$LD_PRELOAD "
                                              "vkcube --c 25 --width 64 --height 64");
    assert_contains(outcome.err, "Inserted device layer \"" VALIDATION_LAYER);
    assert_null(strstr(outcome.out, "Validation Error"));
    assert_null(strstr(outcome.out, "Validation Warning"));
    const struct loaded *loaded = load("run.tandem");
    assert_int_equal(events_of(loaded, EVENT_FRAME).count, 25);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "vkQueuePresentKHR"), 25);
    assert_gpu_zones(loaded, "vkCmdBeginRenderPass", 25);
    assert_gpu_zones(loaded, "vkQueueSubmit", count_zones(loaded, TRACK_THREAD, "vkQueueSubmit"));
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void children_are_followed(void **)
{
    struct outcome outcome =
        run_ok(LAYER "sh -c '" PROGRAM " && XDG_DATA_DIRS=/usr/share " VALIDATED PROGRAM "'");
    assert_null(strstr(outcome.err, NEVER_STARTED));
    const struct loaded *loaded = load("run.tandem");
    assert_gpu_zones(loaded, "logistic", 2);
    assert_int_equal(loaded->trace->processes.count, 2);
    assert_string_equal(run_ok("ls").out, "run.tandem\nspool\n");
}

/* Tests that put the fault layer underneath set VK_LAYER_PATH. */
static void the_users_layer_settings_still_apply(void **)
{
    run_ok("VK_ADD_LAYER_PATH=" TEST_PROGRAMS "/vulkan-faults VK_LOADER_LAYERS_ENABLE='*faults' "
           "VK_LOADER_LAYERS_DISABLE=~all~ " LAYER "vulkan-program results bare && test -s truth");
    assert_gpu_zones(load("run.tandem"), "vkCmdDispatch", 20);
}

static void a_layer_that_never_started_is_reported(void **)
{
    assert_null(strstr(run_ok(LAYER "true; rm -f run.tandem").err, NEVER_STARTED));
    struct outcome off = run_ok("TANDEM_NO_VULKAN_LAYER=1 " LAYER "vulkan-cxx");
    assert_null(strstr(off.err, NEVER_STARTED));
    assert_gpu_zones(load("run.tandem"), "vkCmdDispatch", 0);
    assert_contains(run_ok("rm run.tandem; " LAYER "env -u XDG_CONFIG_DIRS " PROGRAM).err,
                    NEVER_STARTED);
}

static void a_layer_with_nothing_to_record_stands_aside(void **)
{
    run_ok(FAULTS("") LAYER "env -u TANDEM_PARTS -u TANDEM_OUTPUT vulkan-program results");
    assert_string_equal(run_ok("cat query-pools").out, "0 0\n");
}

static void the_examples_run(void **)
{
    assert_string_equal(run_ok(MACROS "tandem-example-vulkan").out, "the values settle at 0.600\n");
    assert_gpu_zones(load("run.tandem"), "refine", 100);
#ifdef WITH_MIXED_EXAMPLE
    assert_string_equal(run_ok("tandem record -o mixed.tandem tandem-example-mixed").out,
                        "the values settle at 0.600\n");
    const struct loaded *loaded = load("mixed.tandem");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "seed"), 40);
    assert_int_equal(count_problems(loaded, ""), 0);
    for (size_t i = 0; i < 40; i++)
        assert_true(gpu_zone(loaded, "squeeze batch", i)->end_ns <
                    gpu_zone(loaded, "iterate batch", i)->start_ns);
#endif
}

int main(void)
{
    use_lavapipe();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(vkcube_gives_as_many_frames_as_it_drew),
        SCRATCH_TEST(children_are_followed),
        SCRATCH_TEST(the_users_layer_settings_still_apply),
        SCRATCH_TEST(a_layer_that_never_started_is_reported),
        SCRATCH_TEST(a_layer_with_nothing_to_record_stands_aside),
        SCRATCH_TEST(the_examples_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
