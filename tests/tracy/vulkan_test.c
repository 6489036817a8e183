/* TracyVulkan.hpp on lavapipe. */
#include "tests/vulkan/support.h"

static void check(const char *prefix, const char *kind, size_t frames, size_t zones)
{
    struct outcome outcome =
        run_ok("rm -f run.tandem; %s tracy-vk %s %zu %zu", prefix, kind, frames, zones);
    assert_string_equal(outcome.out, ""); /* where the validation layer reports */
    const struct loaded *loaded = load("run.tandem");
    assert_gpu_zones(loaded, "frame", frames);
    assert_gpu_zones(loaded, "transient", frames);
    assert_gpu_zones(loaded, "empty", frames * zones);
    assert_gpu_zones(loaded, "inactive", 0);
    assert_int_equal(count_problems(loaded, ""), 0);
    const struct zone *work = find_zone(loaded, "transient");
    assert_string_equal(work->track->name, "device");
    assert_int_equal(work->depth, 1);
    assert_true(work->span.submit_ns <= work->start_ns && work->start_ns < work->end_ns);
}

static void every_kind_of_context_is_valid_without_the_layer(void **)
{
    check(VALIDATED MACROS, "plain", 5, 2);
    check(VALIDATED MACROS, "calibrated", 5, 2);
    check(VALIDATED MACROS, "host", 5, 2);
}

static void queries_are_used_again(void **)
{
    check(MACROS, "plain", 15, 5000);
}

static void the_zones_stand_beside_the_layers(void **)
{
    check(LAYER, "calibrated", 5, 2);
}

int main(void)
{
    use_lavapipe();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_kind_of_context_is_valid_without_the_layer),
        SCRATCH_TEST(queries_are_used_again), SCRATCH_TEST(the_zones_stand_beside_the_layers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
