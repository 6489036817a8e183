/* Where zones land, against the true times that the fault layer writes down. */
#include "tests/vulkan/support.h"

#define NEAR_NS 2000

struct edge {
    int64_t ns, error_ns;
};

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct edge *)a)->ns, ((const struct edge *)b)->ns);
}

struct placement {
    const struct trace_track *track;
    int64_t worst_ns;
};

/* Checks that every edge is within its stated bound of the truth. */
static struct placement place(const char *prefix, const char *arguments)
{
    const struct loaded *loaded = record_cleanly(prefix, arguments);
    assert_gpu_zones(loaded, "inner", 300);
    ARRAY(struct edge) edges = {0}, truths = {0};
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track->kind != TRACK_GPU || !strcmp(zone->name, "vkQueueSubmit"))
            continue;
        *ARRAY_ADD(edges) = (struct edge){zone->start_ns, zone->span.error_ns};
        *ARRAY_ADD(edges) = (struct edge){zone->end_ns, zone->span.error_ns};
    }
    for (char *line = (char *)run_ok("cat truth").out; *line; line++)
        *ARRAY_ADD(truths) = (struct edge){strtoll(line, &line, 10), 0};
    keep(edges.items, free);
    keep(truths.items, free);
    assert_int_equal(edges.count, truths.count);
    ARRAY_SORT(edges, by_time);
    ARRAY_SORT(truths, by_time);

    struct placement placement = {gpu_zone(loaded, "inner", 0)->track, 0};
    for (size_t i = 0; i < MIN(edges.count, truths.count); i++) {
        int64_t off_ns = llabs(edges.items[i].ns - truths.items[i].ns);
        assert_in_range(off_ns, 0, edges.items[i].error_ns);
        placement.worst_ns = MAX(placement.worst_ns, off_ns);
    }
    print_message("off by at most %ld ns, within a bound of %ld ns\n", placement.worst_ns,
                  placement.track->error_max_ns);
    return placement;
}

static void assert_near(struct placement placement)
{
    assert_in_range(placement.worst_ns, 0, NEAR_NS);
    assert_contains(placement.track->method, "calibrated timestamps");
    assert_false(placement.track->clock.samples_rejected);
    assert_int_equal(placement.track->clock.segments, 1);
}

static void zones_land_within_2_us(void **)
{
    assert_near(place(FAULTS("") MACROS, "once calibrated"));
    assert_near(place(FAULTS("") LAYER, "once"));
}

static void drift_and_wrap_are_followed(void **)
{
    struct placement placement = place(FAULTS("drift wrap") MACROS, "once calibrated slow");
    assert_near(placement);
    assert_in_range(llabs((long long)placement.track->clock.drift_ppm), 90, 110);
    assert_near(place(FAULTS("drift wrap") LAYER, "once slow"));
}

static void a_deviation_that_never_settles_does_no_harm(void **)
{
    assert_near(place(FAULTS("unsettled") MACROS, "once calibrated"));
}

static void the_khr_extension_serves_too(void **)
{
    assert_near(place(FAULTS("khr") LAYER, "once"));
}

static void a_wrong_calibration_is_rejected(void **)
{
    static const char *const prefixes[] = {FAULTS("offset") MACROS, FAULTS("offset") LAYER};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct placement placement = place(prefixes[i], "once calibrated");
        assert_true(placement.track->clock.samples_rejected);
        assert_in_range(placement.worst_ns, 0, 10000000);
    }
}

static void without_the_extension_the_clock_is_measured(void **)
{
    static const char *const prefixes[] = {FAULTS("drift wrap") MACROS,
                                           FAULTS("drift wrap uncalibrated") LAYER};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct placement placement = place(prefixes[i], "once slow");
        assert_contains(placement.track->method, "timed empty submits");
        assert_true(placement.track->clock.samples >= 3);
        assert_in_range(placement.worst_ns, 0, 10000000);
    }
}

int main(void)
{
    use_lavapipe();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(zones_land_within_2_us),
        SCRATCH_TEST(drift_and_wrap_are_followed),
        SCRATCH_TEST(a_deviation_that_never_settles_does_no_harm),
        SCRATCH_TEST(the_khr_extension_serves_too),
        SCRATCH_TEST(a_wrong_calibration_is_rejected),
        SCRATCH_TEST(without_the_extension_the_clock_is_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
