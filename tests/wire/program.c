/* Programs for the tests of `tandem tracy` to record. */
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tandem/gpu.h>
#include <tandem/tandem.h>

#include "tests/support/scenario.h"
#include "trace/format/bytes.h"

static int64_t now_ns(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
}

/* Tracy's statistics leave out zones of no length. */
static void spin(void)
{
    for (int64_t until_ns = now_ns() + 200; now_ns() < until_ns;)
        ;
}

static void nest(int depth)
{
    TANDEM_ZONE("nest");
    spin();
    if (depth)
        nest(depth - 1);
}

static void named(const char *stem, int number)
{
    char name[32];
    snprintf(name, sizeof name, "%s %d", stem, number);
    TANDEM_ZONE_DYNAMIC(name);
    spin();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *hold_once(void *unused)
{
    tandem_lock_wait(&mutex, TANDEM_EXCLUSIVE);
    pthread_mutex_lock(&mutex);
    tandem_lock_acquired(&mutex, TANDEM_EXCLUSIVE);
    spin();
    tandem_lock_release(&mutex, TANDEM_EXCLUSIVE);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *work(void *unused)
{
    TANDEM_ZONE("work");
    tandem_thread_set_name("worker");
    for (int i = 0; i < 5000; i++) {
        nest(i % 4);
        named("job", i % 3);
        if (i % 50 == 0)
            hold_once(NULL);
    }
    return unused;
}

static void *give_up(void *lock)
{
    tandem_lock_wait(lock, TANDEM_EXCLUSIVE);
    tandem_lock_give_up(lock);
    return NULL;
}

static void odd_locks(void)
{
    static int table, never_held;
    TANDEM_SITE(site, "lookup");
    TANDEM_LOCK_CREATE(&table, "table");
    tandem_lock_set_name(&table, "users", TANDEM_STRLEN);
    tandem_lock_acquired(&table, TANDEM_SHARED);
    tandem_lock_release(&table, TANDEM_SHARED);
    for (int i = 0; i < 300; i++)
        tandem_lock_acquired(&table, TANDEM_EXCLUSIVE);
    tandem_lock_mark(&table, &site);
    pthread_join(start_thread(give_up, &table), NULL);
    for (int i = 0; i < 300; i++)
        tandem_lock_release(&table, TANDEM_EXCLUSIVE);
    tandem_lock_destroy(&table);
    tandem_lock_release(&never_held, TANDEM_EXCLUSIVE);
}

static __attribute__((noinline)) void described(void)
{
    static char long_text[1000];
    memset(long_text, 'x', sizeof long_text);
    TANDEM_ZONE_AS(zone, "described");
    tandem_zone_set_text(zone, "some text", TANDEM_STRLEN);
    tandem_zone_set_color(zone, 0x123456);
    tandem_zone_set_value(zone, 42);
    tandem_zone_set_callstack(zone, 4);
    tandem_message("careful", TANDEM_STRLEN, TANDEM_SEVERITY_WARNING, 0xff8000, 4);
    tandem_message(long_text, sizeof long_text, TANDEM_SEVERITY_INFO, 0, 0);
    tandem_memory_alloc(NULL, long_text, 100, 4);
    tandem_memory_alloc(NULL, long_text, 30, 0);
    tandem_memory_free(NULL, long_text + 1, 4);
    tandem_memory_discard("never used");
    tandem_memory_alloc("arena", long_text, 1000, 4);
    tandem_memory_discard("arena");
    tandem_memory_alloc("arena", long_text, 7, 0);
    tandem_memory_alloc("arena", long_text + 8, 8, 0);
    tandem_memory_free("arena", long_text + 8, 4);
    spin();
}

/* Red on the left, blue on the right. */
static void picture(uint16_t width, uint16_t height, uint8_t frames_ago)
{
    uint8_t *pixels = calloc((size_t)width * height, 4);
    REQUIRE(pixels);
    for (size_t i = 0; i < (size_t)width * height; i++)
        pixels[4 * i + (i % width < 2 ? 0 : 2)] = 255;
    tandem_frame_image(pixels, width, height, frames_ago, false);
    free(pixels);
}

static void frames(void)
{
    tandem_plot_configure("load", TANDEM_PLOT_PERCENT, true, false, 0x00ff00);
    tandem_frame_end("audio");
    for (int i = 0; i < 10; i++) {
        tandem_frame_mark(NULL);
        tandem_frame_mark("physics");
        tandem_frame_begin("audio");
        tandem_plot("load", i == 3 ? NAN : 0.5);
        tandem_plot_int("step", i);
        tandem_frame_end("audio");
    }
    tandem_frame_begin("audio");
    picture(1024, 1024, 1);
    picture(8, 6, 0);
    picture(8, 8, 0);
    picture(8, 8, 200);
}

static tandem_fiber *fiber;
static tandem_zone migrating;

static void *resume(void *unused)
{
    tandem_fiber_enter(fiber);
    nest(0);
    TANDEM_MESSAGE("from the fiber");
    tandem_zone_end(&migrating);
    tandem_fiber_leave();
    nest(0);
    return unused;
}

static void fibers(void)
{
    fiber = tandem_fiber_create("task");
    tandem_fiber_enter(fiber);
    TANDEM_ZONE_BEGIN(zone, "migrating");
    migrating = zone;
    tandem_fiber_leave();
    nest(0);
    pthread_join(start_thread(resume, NULL), NULL);
    tandem_fiber_destroy(fiber);
}

static void asynchronous(void)
{
    tandem_async first, second;
    TANDEM_ASYNC_BEGIN(first, "request");
    TANDEM_ASYNC_BEGIN(second, "request");
    spin();
    TANDEM_ASYNC_END(first);
    TANDEM_ASYNC_END(second);
}

/* ---- A device whose clock is the host's ------------------------------------------------------ */

static void create_queue(uint32_t context)
{
    tandem_gpu_new_context_data data = {
        .period = 1, .context = context, .type = TANDEM_GPU_OPENCL, .device = "simulator"};
    data.bracket.before = tandem_gpu_host_ticks();
    data.gpuTime = now_ns();
    data.bracket.after = tandem_gpu_host_ticks();
    tandem_gpu_new_context(&data);
    tandem_gpu_context_name(&(tandem_gpu_context_name_data){context, "queue", 5});
}

/* Zones a(b) and c, where c overlaps a's end. */
static void launch(uint32_t context)
{
    TANDEM_SITE(a, "pass");
    TANDEM_SITE(b, "kernel");
    TANDEM_SITE(c, "copy");
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&a, 0, context});
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&b, 1, context});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){2, context});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){4, context});
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&c, 3, context});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){5, context});
    int64_t times[6];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        spin();
        times[i] = now_ns();
    }
    for (uint32_t i = 0; i < COUNT_OF(times); i++)
        tandem_gpu_time(&(tandem_gpu_time_data){times[i], i, context});
}

/* ---- Scenarios ------------------------------------------------------------------------------ */

static void step(void)
{
    pthread_t workers[] = {start_thread(work, NULL), start_thread(work, NULL)};
    for (int i = 0; i < 100; i++)
        launch(1);
    fibers();
    asynchronous();
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(workers[i], NULL);
}

/* With an argument, it stops halfway, inside a zone, until that file exists. */
static void everything(void)
{
    tandem_thread_set_name("main");
    tandem_app_info("version 1", TANDEM_STRLEN);
    TANDEM_LOCK_CREATE(&mutex, "mutex");
    TANDEM_ZONE_BEGIN(never_ends, "never ends");
    (void)never_ends;
    TANDEM_ZONE("whole");
    create_queue(1);
    step();
    TANDEM_MESSAGE("halfway");
    for (int i = 0; *scenario_argument && access(scenario_argument, F_OK) && i < 6000; i++)
        sleep_ms(10);
    step();
    described();
    frames();
    odd_locks();
}

/* A parent and its child, which use the same names. */
static void family(void)
{
    tandem_frame_mark(NULL);
    tandem_plot("load", 1);
    tandem_memory_alloc(NULL, &mutex, 10, 0);
    nest(0);
    if (*scenario_argument)
        return;
    char *arguments[] = {"wire-program", "family", "child", NULL};
    pid_t child;
    REQUIRE(!posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ));
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static void too_much(void)
{
    static tandem_site sites[33000];
    for (uint32_t i = 0; i < COUNT_OF(sites); i++) {
        named("name", (int)i);
        sites[i] = (tandem_site){.name = "site", .function = "", .file = "", .line = i};
        tandem_zone zone = tandem_zone_begin(&sites[i]);
        spin();
        tandem_zone_end(&zone);
    }
    for (int i = 0; i < 70; i++)
        pthread_join(start_thread(hold_once, NULL), NULL);
    for (uint32_t context = 1; context <= 260; context++) {
        create_queue(context);
        launch(context);
    }
}

static void many_fibers(void)
{
    for (int i = 0; i < 66000; i++) {
        tandem_fiber *brief = tandem_fiber_create("brief");
        tandem_fiber_enter(brief);
        nest(0);
        tandem_fiber_destroy(brief);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(everything), SCENARIO(family),
                                           SCENARIO(too_much), SCENARIO(many_fibers)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
