/* Tracy's C functions, called directly, and the macros of versions other than 0.13.1. */
#define TRACY_CALLSTACK 2
#define TRACY_MANUAL_LIFETIME
#define TRACY_ON_DEMAND
#include <tracy/TracyC.h>

#include <dlfcn.h>

#include "tests/support/scenario.h"

#define GPU(call, data, ...) ___tracy_emit_gpu_##call((struct ___tracy_gpu_##data){__VA_ARGS__})

static uint64_t named(const char *name)
{
    return ___tracy_alloc_srcloc_name(7, "file.c?", 6, "solve", 5, name, strlen(name));
}

static void zone_at(uint64_t location)
{
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(location, 1));
}

static void versions(void)
{
    static char bytes[2];
    TracyCZone(outer, 1);
    TracyCZoneNameF(outer, "step %d", 3);
    TracyCZoneTextF(outer, "%600d", 1);
    zone_at(___tracy_alloc_srcloc(1, "f", 1, "colourless", 10));
    zone_at(___tracy_alloc_srcloc_name(1, "f", 1, "g", 1, "red", 3, 0xff0000));
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc_callstack(named("stacked"), 1, 1));
    TracyCZoneEnd(outer);
    ___tracy_emit_memory_alloc_named(bytes, 1, "new");
    ___tracy_emit_memory_alloc_callstack_named(bytes + 1, 2, 1, 0, "old");
    ___tracy_emit_logString(TracyMessageSeverityError, 1, 1, 2, "no!");

    TracyCSharedLockCtx lock;
    TracyCSharedLockAnnounce(lock);
    TracyCSharedLockBeforeSharedLock(lock);
    TracyCSharedLockAfterSharedLock(lock);
    TracyCSharedLockAfterSharedUnlock(lock);
    REQUIRE(!TracyCBeginSamplingProfiling());
}

static void lifetime(void)
{
    REQUIRE(!TracyCIsStarted);
    ___tracy_startup_profiler();
    REQUIRE(TracyCIsStarted && TracyCIsConnected);
    zone_at(named("first"));
    ___tracy_shutdown_profiler();
    REQUIRE(!TracyCIsStarted && !TracyCIsConnected);
    zone_at(named("unseen"));
    uint64_t early = named("second");
    ___tracy_startup_profiler();
    zone_at(early);
}

static void reloads(void)
{
    for (int i = 0; i < 4; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/libtracy-plugin-%s.so", scenario_argument,
                 i % 2 ? "two" : "one");
        void *library = dlopen(path, RTLD_NOW);
        REQUIRE(library);
        void *symbol = dlsym(library, "plugin_run");
        const void *(*plugin_run)(void);
        memcpy(&plugin_run, &symbol, sizeof symbol);
        plugin_run();
        dlclose(library);
    }
    /* The same address with other contents, whatever the loader does. */
    static char name[] = "a";
    static const struct ___tracy_source_location_data location = {name, "f", "f.c", 1, 0};
    for (; *name < 'c'; ++*name)
        ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 1));
}

static void *name_zones(void *prefix)
{
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%d", (const char *)prefix, i);
        zone_at(named(name));
    }
    return NULL;
}

static void names(void)
{
    pthread_t other = start_thread(name_zones, "b");
    name_zones("a");
    pthread_join(other, NULL);

    uint64_t waiting[100];
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        waiting[i] = named("waiting");
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        zone_at(waiting[i]);
    zone_at(waiting[0]);
}

/* A clock of 2 ns ticks that starts at 0, with two query ids that are used again and again. */
static void gpu(void)
{
    static const struct ___tracy_source_location_data location = {"static", "f", "f.c", 1, 0};
    int64_t origin_ns = (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
#define NOW (((int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW) - origin_ns) / 2)
    GPU(new_context, new_context_data, 0, 2, 255, 1, 7);
    GPU(context_name_serial, context_name_data, 255, "device?", 6);
    for (int i = 0; i < 8; i++) {
        if (i == 4) {
            origin_ns = (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
            GPU(time_sync, time_sync_data, 0, 255);
        }
        if (i % 4 == 0)
            GPU(zone_begin, zone_begin_data, (uintptr_t)&location, 65535, 255);
        else if (i % 4 == 1)
            GPU(zone_begin_callstack_serial, zone_begin_callstack_data, (uintptr_t)&location, 2,
                65535, 255);
        else if (i % 4 == 2)
            GPU(zone_begin_alloc_serial, zone_begin_data, named("allocated"), 65535, 255);
        else
            GPU(zone_begin_alloc_callstack, zone_begin_callstack_data, named("allocated"), 2, 65535,
                255);
        GPU(zone_end, zone_end_data, 0, 255);
        int64_t start = NOW;
        sleep_ms(2);
        GPU(time, time_data, start + 500000, 0, 255);
        GPU(time_serial, time_data, start, 65535, 255);
        GPU(calibration, calibration_data, NOW, 2000000, 255);
        printf("%ld\n", origin_ns + 2 * start);
    }
}

int main(int argc, char **argv)
{
    const struct scenario list[] = {SCENARIO(versions), SCENARIO(lifetime), SCENARIO(reloads),
                                    SCENARIO(names), SCENARIO(gpu)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
