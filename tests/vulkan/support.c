#include "tests/vulkan/support.h"

#include <glob.h>

void use_lavapipe(void)
{
    glob_t found;
    if (glob("/usr/share/vulkan/icd.d/lvp_icd*.json", 0, NULL, &found)) {
        puts("skipped: lavapipe is not installed");
        exit(77);
    }
    setenv("VK_ICD_FILENAMES", found.gl_pathv[found.gl_pathc - 1], 1);
    globfree(&found);
    setenv("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT", 1);
    setenv("NODEVICE_SELECT", "1", 1);
    setenv("LP_NUM_THREADS", "1", 1);
    if (!*SANITIZER_LIBRARY)
        return;
    setenv("LD_PRELOAD", TEST_PROGRAMS "/libvulkan-keep-loaded.so", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    setenv("LSAN_OPTIONS", "print_suppressions=0:suppressions=" SOURCE_FOLDER "/leaks.supp", 1);
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0:suppressions=" SOURCE_FOLDER "/threads.supp", 1);
}

struct loaded *record(const char *prefix, const char *arguments)
{
    run_ok("rm -f run.tandem; %svulkan-program %s >printed", prefix, arguments);
    return load("run.tandem");
}

struct loaded *record_cleanly(const char *prefix, const char *arguments)
{
    struct loaded *loaded = record(prefix, arguments);
    size_t unfinished = 0;
    for (size_t i = 0; i < loaded->zones.count; i++)
        unfinished += loaded->zones.items[i].unfinished;
    if (count_problems(loaded, "") || unfinished)
        fail_msg("%s%s:\n%s", prefix, arguments, run("tandem info run.tandem").out);
    return loaded;
}

const struct zone *gpu_zone(const struct loaded *loaded, const char *name, size_t index)
{
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track->kind == TRACK_GPU && !strcmp(zone->name, name) && !index--)
            return zone;
    }
    fail_msg("too few GPU zones are named %s", name);
    abort();
}

static bool add_event(void *context, const struct trace_track *, const struct trace_event *event,
                      const struct bytes *)
{
    struct events *events = context;
    *ARRAY_ADD(*events) = *event;
    return true;
}

struct events events_of(const struct loaded *loaded, enum event_type type)
{
    struct events events = {0};
    struct trace_cursor *cursor = trace_cursor_create(loaded->trace);
    for (size_t i = 0; i < loaded->trace->processes.count; i++)
        trace_scan_events(cursor, loaded->trace->processes.items[i], type, add_event, &events);
    trace_cursor_destroy(cursor);
    keep(events.items, free);
    return events;
}
