/* scale-shapes SHAPE N: records N of one thing, each with a fixed amount of work. */
#include <sys/wait.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "tests/support/scenario.h"

static long count;

static void *zeroed(size_t size)
{
    void *memory = calloc((size_t)count, size);
    REQUIRE(memory);
    return memory;
}

/* Valid until the next call. */
static const char *numbered(long number)
{
    static char name[32];
    snprintf(name, sizeof name, "thing %ld", number);
    return name;
}

static void some_zones(void)
{
    for (int i = 0; i < 10; i++) {
        TANDEM_ZONE("outer");
        TANDEM_ZONE("inner");
    }
}

static void sites(void)
{
    static tandem_site *list;
    list = zeroed(sizeof *list);
    for (long i = 0; i < count; i++)
        list[i] = (tandem_site){strdup(numbered(i)), __func__, __FILE__, (uint32_t)i + 1, 0, 0};
    for (long i = 0; i < 10 * count; i++) {
        tandem_zone zone = tandem_zone_begin(&list[i % count]);
        tandem_zone_end(&zone);
    }
}

static void names(void)
{
    char name[300];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "void kernel<%0250d, %ld>(float *)", 0, i);
        TANDEM_ZONE_DYNAMIC(name);
    }
}

static void depth(void)
{
    TANDEM_SITE(site, "level");
    tandem_zone *zones = zeroed(sizeof *zones);
    for (long i = 0; i < count; i++)
        zones[i] = tandem_zone_begin(&site);
    for (long i = count; i--;)
        tandem_zone_end(&zones[i]);
    free(zones);
}

static void *run_thread(void *barrier)
{
    some_zones();
    pthread_barrier_wait(barrier);
    return NULL;
}

static void threads(void)
{
    pthread_t *list = zeroed(sizeof *list);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        list[i] = start_thread(run_thread, &barrier);
    for (long i = 0; i < count; i++)
        pthread_join(list[i], NULL);
    free(list);
}

static void processes(void)
{
    for (long i = 0; i < count; i++) {
        if (!fork()) {
            some_zones();
            exit(0);
        }
        wait(NULL);
    }
}

static void fibers(void)
{
    tandem_fiber **list = zeroed(sizeof(tandem_fiber *));
    for (long i = 0; i < 3 * count; i++) {
        if (i < count)
            list[i] = tandem_fiber_create(numbered(i));
        tandem_fiber_enter(list[i % count]);
        some_zones();
    }
    tandem_fiber_leave();
    for (long i = 0; i < count; i++)
        tandem_fiber_destroy(list[i]);
    free(list);
}

/* All open at once. */
static void async(void)
{
    tandem_async *zones = zeroed(sizeof *zones);
    for (long i = 0; i < count; i++)
        TANDEM_ASYNC_BEGIN(zones[i], "request");
    for (long i = 0; i < count; i++)
        TANDEM_ASYNC_END(zones[i]);
    free(zones);
}

static int64_t device_clock(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
}

static void calibrate(uint32_t context)
{
    tandem_gpu_calibration_data sample = {.context = context};
    sample.bracket.before = tandem_gpu_host_ticks();
    sample.gpuTime = device_clock();
    sample.bracket.after = tandem_gpu_host_ticks();
    tandem_gpu_calibration(&sample);
}

static void open_queue(uint32_t context)
{
    tandem_gpu_new_context(
        &(tandem_gpu_new_context_data){.period = 1, .context = context, .type = TANDEM_GPU_CUSTOM});
    calibrate(context);
}

static void submit(uint32_t context, uint32_t query)
{
    TANDEM_ZONE("launch");
    TANDEM_SITE(site, "kernel");
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&site, 2 * query, context});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){2 * query + 1, context});
}

static void stamp(uint32_t context, uint32_t id)
{
    tandem_gpu_time(&(tandem_gpu_time_data){device_clock(), id, context});
}

static void launch(uint32_t context)
{
    submit(context, 0);
    stamp(context, 0);
    stamp(context, 1);
}

/* Each with a clock of its own. */
static void contexts(void)
{
    for (long i = 0; i < 20 * count; i++) {
        if (i < count)
            open_queue((uint32_t)i);
        launch((uint32_t)(i % count));
    }
}

/* Launches on a few queues in turn. */
static void streams(void)
{
    enum {
        STREAMS = 32
    };
    for (long i = 0; i < count; i++) {
        if (i < STREAMS)
            open_queue((uint32_t)i);
        launch((uint32_t)(i % STREAMS));
        if (i % 1001 == 0)
            calibrate((uint32_t)(i % STREAMS));
    }
}

static void launches(void)
{
    open_queue(0);
    for (long i = 0; i < count; i++) {
        launch(0);
        if (i % 1000 == 0)
            calibrate(0);
    }
}

/* GPU zones that all run at once. */
static void overlap(void)
{
    open_queue(0);
    for (uint32_t i = 0; i < count; i++)
        submit(0, i);
    for (uint32_t i = 0; i < 2 * count; i++)
        stamp(0, i < count ? 2 * i : 2 * (i - (uint32_t)count) + 1);
}

static void plots(void)
{
    some_zones();
    for (long i = 0; i < 20 * count; i++)
        tandem_plot_int(numbered(i % count), i);
}

static void frames(void)
{
    for (long i = 0; i < count; i++) {
        TANDEM_ZONE("frame");
        TANDEM_MESSAGE(numbered(i));
        tandem_plot_int("frame", i);
        tandem_frame_mark(NULL);
    }
}

/* All live at once. */
static void allocations(void)
{
    some_zones();
    char *blocks = zeroed(16);
    for (long i = 0; i < count; i++)
        tandem_memory_alloc(NULL, blocks + 16 * i, 16, 0);
    for (long i = 0; i < count; i += 2)
        tandem_memory_free(NULL, blocks + 16 * i, 0);
    free(blocks);
}

static void locks(void)
{
    some_zones();
    char *list = zeroed(1);
    for (long i = 0; i < 5 * count; i++) {
        tandem_lock_wait(list + i % count, TANDEM_EXCLUSIVE);
        tandem_lock_acquired(list + i % count, TANDEM_EXCLUSIVE);
        tandem_lock_release(list + i % count, TANDEM_EXCLUSIVE);
    }
    free(list);
}

int main(int argc, char **argv)
{
    static const struct scenario shapes[] = {
        SCENARIO(sites),       SCENARIO(names),   SCENARIO(depth),  SCENARIO(threads),
        SCENARIO(processes),   SCENARIO(fibers),  SCENARIO(async),  SCENARIO(contexts),
        SCENARIO(launches),    SCENARIO(overlap), SCENARIO(plots),  SCENARIO(frames),
        SCENARIO(allocations), SCENARIO(locks),   SCENARIO(streams)};
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    return scenario_main(argc, argv, shapes, COUNT_OF(shapes));
}
