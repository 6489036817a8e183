#include "tests/opencl/traces.h"

int set_up_sanitizers(void **)
{
    return setenv("TSAN_OPTIONS", "die_after_fork=0:atexit_sleep_ms=0", 1);
}

const struct loaded *load_checked(void)
{
    const struct loaded *loaded = load("t.tandem");
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track->kind == TRACK_GPU) {
            assert_true(zone->start_ns >= zone->span.submit_ns);
            assert_non_null(zone->span.origin);
        }
    }
    return loaded;
}

size_t count_gpu_tracks(const struct loaded *loaded)
{
    size_t count = 0;
    for (size_t i = 0; i < loaded->trace->tracks.count; i++)
        count += loaded->trace->tracks.items[i]->kind == TRACK_GPU;
    return count;
}

const struct trace_track *only_gpu_track(const struct loaded *loaded)
{
    assert_int_equal(count_gpu_tracks(loaded), 1);
    struct trace_track **track = loaded->trace->tracks.items;
    while ((*track)->kind != TRACK_GPU)
        track++;
    return *track;
}

const struct zone *find_gpu_zone(const struct loaded *loaded, const char *name)
{
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track->kind == TRACK_GPU && !strcmp(zone->name, name))
            return zone;
    }
    fail_msg("no GPU zone is named %s", name);
    abort();
}

void assert_true_times(const struct loaded *loaded, const char *name, const char *stamps)
{
    char *next = (char *)stamps;
    int64_t worst_ns = 0;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (strcmp(zone->name, name) != 0)
            continue;
        int64_t start_off_ns = llabs(zone->start_ns - strtoll(next, &next, 10));
        int64_t end_off_ns = llabs(zone->end_ns - strtoll(next, &next, 10));
        assert_in_range(MAX(start_off_ns, end_off_ns), 0, zone->span.error_ns);
        worst_ns = MAX(worst_ns, MAX(start_off_ns, end_off_ns));
    }
    assert_string_equal(next, "\n");
    print_message("worst error: %lld ns\n", (long long)worst_ns);
#ifndef __SANITIZE_THREAD__ /* which makes the driver calls that a sample brackets take 3 µs */
    assert_in_range(worst_ns, 0, 2000);
#endif
}
