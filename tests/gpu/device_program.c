/* An accelerator of one's own, on the eight events of <tandem/gpu.h>. */
#include <inttypes.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "gpu/backend.h"
#include "tests/support/scenario.h"

#define CONTEXT 70000 /* ids are 32 bits */
#define HALFWAY_NS (600 * NS_PER_MS)

static int64_t first_ns;
static uint32_t next_query = 100000;

static int64_t now_ns(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
}

/* 100 ppm fast, then 100 ppm slow; 36 bits, which wrap 300 ms in. */
static int64_t device_ticks(int64_t ns)
{
    int64_t age = ns - first_ns, gained = MIN(age, HALFWAY_NS) - MAX(age - HALFWAY_NS, 0);
    return (age + gained / 10000 - 300 * NS_PER_MS) & ((INT64_C(1) << 36) - 1);
}

/* The narrowest of a few tries, as a back end would take. */
static tandem_gpu_calibration_data sample(long stall_ms)
{
    tandem_gpu_calibration_data best = {.bracket.after = UINT64_MAX};
    for (int i = 0; i < (stall_ms ? 1 : 4); i++) {
        tandem_gpu_calibration_data data = {.context = CONTEXT};
        data.bracket.before = tandem_gpu_host_ticks();
        data.gpuTime = device_ticks(now_ns());
        if (stall_ms)
            sleep_ms(stall_ms);
        data.bracket.after = tandem_gpu_host_ticks();
        if (data.bracket.after - data.bracket.before < best.bracket.after - best.bracket.before)
            best = data;
    }
    return best;
}

static void create(void)
{
    first_ns = now_ns();
    tandem_gpu_calibration_data first = sample(0);
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){.gpuTime = first.gpuTime,
                                                          .period = 1,
                                                          .context = CONTEXT,
                                                          .flags = TANDEM_GPU_CALIBRATED,
                                                          .type = TANDEM_GPU_CUSTOM,
                                                          .validBits = 36,
                                                          .bracket = first.bracket,
                                                          .device = "simulator"});
    tandem_gpu_context_name(&(tandem_gpu_context_name_data){CONTEXT, "queue one and more", 9});
}

static uint32_t begin(tandem_site *site)
{
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)site, next_query, CONTEXT});
    return next_query++;
}

static uint32_t end(void)
{
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){next_query, CONTEXT});
    return next_query++;
}

static void report(uint32_t query, int64_t ticks)
{
    tandem_gpu_time(&(tandem_gpu_time_data){ticks, query, CONTEXT});
}

/* Prints the true start and end of each zone that has both stamps. */
static void drifts(void)
{
    TANDEM_SITE(site, "work");
    create();
    for (int64_t i = 1, samples = 0, sampled_ns = first_ns; now_ns() - first_ns < 2 * HALFWAY_NS;
         i++) {
        next_query = 100000 + 2 * (uint32_t)(i % 3); /* ids are used again */
        uint32_t from = begin(&site);
        int64_t start_ns = now_ns();
        uint32_t to = end();
        usleep(300);
        int64_t end_ns = now_ns();
        usleep(300);
        report(to, i % 50 ? device_ticks(end_ns) : 0);
        report(from, device_ticks(start_ns));
        if (i % 50)
            printf("%" PRId64 " %" PRId64 "\n", start_ns, end_ns);
        if (now_ns() - sampled_ns > 25 * NS_PER_MS) {
            tandem_gpu_calibration_data data = sample(++samples % 7 ? 0 : 2);
            data.gpuTime = samples == 3 ? 0 : data.gpuTime;
            tandem_gpu_calibration(&data);
            sampled_ns = now_ns();
        }
    }
}

static void nests(void)
{
    TANDEM_SITE(frame, "frame");
    TANDEM_SITE(pass, "pass");
    TANDEM_SITE(pending, "pending");
    create();
    tandem_thread_set_name("submitter");
    tandem_gpu_zone_begin_callstack(
        &(tandem_gpu_zone_begin_callstack_data){(uintptr_t)&frame, 3, 1, CONTEXT});
    uint32_t queries[] = {1, 0, 0, 0, 0, 0};
    queries[1] = begin(&pass);
    queries[2] = end();
    queries[3] = begin(&pass);
    queries[4] = end();
    queries[5] = end();
    begin(&pending);
    end();
    /* The two passes overlap. The frame's times come first. */
    const int64_t offsets_us[] = {100, 200, 600, 400, 900, 1100}, ns = now_ns();
    const int order[] = {5, 0, 4, 1, 3, 2};
    sleep_ms(3);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        report(queries[order[i]], device_ticks(ns + 1000 * offsets_us[order[i]]));
}

/* The clock is reset between two zones, whose true starts are printed. */
static void resynchronises(void)
{
    TANDEM_SITE(site, "work");
    create();
    for (int i = 0; i < 2; i++) {
        uint32_t from = begin(&site), to = end();
        int64_t ns = now_ns();
        sleep_ms(2);
        report(from, device_ticks(ns));
        report(to, device_ticks(ns + 1000));
        printf("%" PRId64 "\n", ns);
        first_ns -= 20 * NS_PER_S;
        tandem_gpu_calibration_data data = sample(0);
        tandem_gpu_time_sync(&(tandem_gpu_time_sync_data){data.gpuTime, CONTEXT, data.bracket});
    }
}

static void misuse(void)
{
    TANDEM_SITE(site, "work");
    create();
    end();
    report(5, 1);
    tandem_gpu_time(&(tandem_gpu_time_data){1, 1, 12345});
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){.period = 0, .context = 2});
    for (int i = 0; i < 2; i++) {
        next_query = 1;
        begin(&site);
        end();
    }
    int64_t ns = now_ns();
    report(1, device_ticks(ns));
    report(2, device_ticks(ns));
    uint32_t from = begin(&site), to = end();
    report(from, device_ticks(ns));
    report(to, device_ticks(ns - 5000));
}

static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

static bool collect(struct gpu_source *)
{
    pthread_mutex_lock(&driver_lock);
    pthread_mutex_unlock(&driver_lock);
    return false;
}

/* As a signal handler does that has interrupted a call to the driver. */
static void exits_in_the_driver(void)
{
    static struct gpu_source source = {.collect = collect};
    tandem_gpu_source_add(&source);
    pthread_mutex_lock(&driver_lock);
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(drifts), SCENARIO(nests),
                                                SCENARIO(resynchronises), SCENARIO(misuse),
                                                SCENARIO(exits_in_the_driver)};
    return scenario_main(argc, argv, scenarios, COUNT_OF(scenarios));
}
