/* Uses each call of <tandem/events.h>, and pauses. It is also built with TANDEM_DISABLE. */
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "tests/support/scenario.h"

static void *end_load(void *unused)
{
    tandem_frame_end("load");
    return unused;
}

static void frames(void)
{
    static uint8_t pixels[100][200][4];
    for (size_t y = 0; y < 100; y++)
        memset(pixels[y], (int)y, sizeof pixels[y]);
    tandem_app_info("version 7", TANDEM_STRLEN);
    for (int i = 0; i < 6; i++) {
        char name[] = {'t', 'i', 'c', 'k', 0}; /* the text names it, wherever it is */
        tandem_frame_mark(NULL);
        tandem_frame_mark(i % 2 ? name : "tick");
        sleep_ms(i == 3 ? 30 : 1);
    }
    tandem_frame_begin("load");
    tandem_frame_image(pixels, 200, 100, 1, true);
    pthread_join(start_thread(end_load, NULL), NULL);
    tandem_frame_end("load");
}

static void *plot_numbers(void *unused)
{
    for (int i = 1; i <= 20000; i++)
        tandem_plot_int("count", -i);
    return unused;
}

static void plots(void)
{
    pthread_t other = start_thread(plot_numbers, NULL);
    plot_numbers(NULL);
    pthread_join(other, NULL);
    tandem_plot_configure("load", TANDEM_PLOT_PERCENT, true, false, 0xff0000);
    const double values[] = {0.25, __builtin_nan(""), 99.5};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        tandem_plot("load", values[i]);
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "plot %d", i % 500);
        tandem_plot(name, i);
    }
}

__attribute__((always_inline)) static inline void inlined_logger(void)
{
    tandem_message("disk is slow!", 12, TANDEM_SEVERITY_WARNING, 0x00ff00, 3);
}

__attribute__((noinline)) static void outer_logger(void)
{
    TANDEM_ZONE_AS(zone, "logging");
    tandem_zone_set_callstack(zone, 1);
    inlined_logger();
}

static void messages(void)
{
    TANDEM_MESSAGE("started");
    outer_logger();
    TANDEM_MESSAGE(NULL);
}

static char heap[100];

static void *free_first(void *unused)
{
    tandem_memory_free(NULL, &heap[0], 0);
    return unused;
}

__attribute__((noinline)) static void leaker(void)
{
    for (volatile size_t i = 10; i < 13; i++)
        tandem_memory_alloc(NULL, &heap[i], 7, 1);
}

static void memory(void)
{
    tandem_memory_alloc(NULL, &heap[0], 1000, 0);
    tandem_memory_alloc(NULL, &heap[1], 5, 0);
    pthread_join(start_thread(free_first, NULL), NULL);
    leaker();
    tandem_memory_free(NULL, NULL, 0);
    tandem_memory_free(NULL, &heap[0], 0);
    for (size_t i = 0; i < 4; i++)
        tandem_memory_alloc("arena", &heap[i], 10, 0);
    tandem_memory_discard("arena");
    tandem_memory_alloc("arena", &heap[0], 3, 0);
}

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t waiting;

static void *read_table(void *name)
{
    tandem_thread_set_name(name);
    tandem_lock_wait(&table, TANDEM_SHARED);
    sem_post(&waiting);
    pthread_rwlock_rdlock(&table);
    tandem_lock_acquired(&table, TANDEM_SHARED);
    sleep_ms(10);
    tandem_lock_release(&table, TANDEM_SHARED);
    pthread_rwlock_unlock(&table);
    return NULL;
}

static void locks(void)
{
    tandem_thread_set_name("writer");
    sem_init(&waiting, 0, 0);
    TANDEM_LOCK_CREATE(&table, "table");
    pthread_rwlock_wrlock(&table);
    tandem_lock_acquired(&table, TANDEM_EXCLUSIVE);
    pthread_t readers[] = {start_thread(read_table, "reader"), start_thread(read_table, "reader")};
    sem_wait(&waiting);
    sem_wait(&waiting);
    sleep_ms(30);
    tandem_lock_release(&table, TANDEM_EXCLUSIVE);
    pthread_rwlock_unlock(&table);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_join(readers[i], NULL);
    tandem_lock_destroy(&table);

    /* Another lock at that address, taken recursively, and never given back. */
    tandem_lock_set_name(&table, "second", TANDEM_STRLEN);
    tandem_lock_wait(&table, TANDEM_EXCLUSIVE);
    tandem_lock_give_up(&table);
    for (int i = 0; i < 2; i++)
        tandem_lock_acquired(&table, TANDEM_EXCLUSIVE);
    TANDEM_SITE(here, "marked");
    tandem_lock_mark(&table, &here);
    tandem_lock_release(&table, TANDEM_EXCLUSIVE);
}

static void *contend(void *mutex)
{
    for (int i = 0; i < 200000; i++) {
        tandem_lock_wait(mutex, TANDEM_EXCLUSIVE);
        pthread_mutex_lock(mutex);
        tandem_lock_acquired(mutex, TANDEM_EXCLUSIVE);
        for (volatile int spins = i % 300; spins; spins--)
            ;
        tandem_lock_release(mutex, TANDEM_EXCLUSIVE);
        pthread_mutex_unlock(mutex);
        for (volatile int spins = i % 1777; spins; spins--)
            ;
    }
    return NULL;
}

static void contended(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t other = start_thread(contend, &mutex);
    contend(&mutex);
    pthread_join(other, NULL);
}

static tandem_fiber *job;
static tandem_zone job_zone;

static void *resume_job(void *unused)
{
    tandem_thread_set_name("second");
    TANDEM_ZONE("scheduler");
    tandem_fiber_enter(job);
    {
        TANDEM_ZONE("after");
    }
    tandem_zone_end(&job_zone);
    tandem_fiber_leave();
    return unused;
}

static void fibers(void)
{
    TANDEM_SITE(site, "job");
    tandem_thread_set_name("first");
    job = tandem_fiber_create("fiber");
    TANDEM_ZONE("scheduler");
    tandem_fiber_enter(job);
    job_zone = tandem_zone_begin(&site);
    for (int i = 0; i < 3000; i++) {
        tandem_fiber *brief = tandem_fiber_create("brief");
        tandem_fiber_enter(brief);
        {
            TANDEM_ZONE("brief work");
        }
        tandem_fiber_destroy(brief);
    }
    {
        TANDEM_ZONE("idle");
        sleep_ms(40);
    }
    pthread_join(start_thread(resume_job, NULL), NULL);
}

static void gpu_zone(tandem_site *site, uint32_t query)
{
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)site, query, 1});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){query + 1, 1});
}

static void gpu_times(uint32_t query)
{
    for (uint32_t i = 0; i < 2; i++)
        tandem_gpu_time(
            &(tandem_gpu_time_data){(int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW), query + i, 1});
}

static void pauses(void)
{
    TANDEM_SITE(kernel, "kernel");
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){.period = 1, .context = 1});
    TANDEM_ZONE_BEGIN(before, "begun before");
    gpu_zone(&kernel, 1);
    tandem_frame_mark(NULL);
    tandem_lock_acquired(heap, TANDEM_EXCLUSIVE);
    tandem_pause();
    printf("%d", tandem_is_paused());
    gpu_times(1);
    gpu_zone(&kernel, 3);
    tandem_lock_release(heap, TANDEM_EXCLUSIVE);
    tandem_memory_alloc(NULL, heap, 1, 0);
    tandem_plot("hidden", 1);
    TANDEM_ZONE_END(before);
    TANDEM_ZONE_BEGIN(during, "begun during");
    sleep_ms(20);
    tandem_resume();
    printf("%d", tandem_is_paused());
    gpu_times(3);
    tandem_memory_free(NULL, heap, 0);
    tandem_frame_mark(NULL);
    {
        TANDEM_ZONE("after");
    }
    TANDEM_ZONE_END(during);
}

static void *background(void *unused)
{
    TANDEM_ZONE("other thread");
    return unused;
}

static void steps(void)
{
    for (uint64_t i = 0; i < 6; i++) {
        {
            TANDEM_ZONE("between");
        }
        TANDEM_ZONE_AS(step, "step");
        tandem_zone_set_value(step, i);
        TANDEM_ZONE_DYNAMIC(i == 4 ? "special" : "inner");
        pthread_join(start_thread(background, NULL), NULL);
    }
}

/* For 0.6 s, and with an argument in a child too. */
/* Until well after --duration is over, however long the program took to start. */
static void ticks(void)
{
    const char *last_ns = getenv("TANDEM_CAPTURE_TO_NS");
    REQUIRE(last_ns);
    uint64_t end_ns = strtoull(last_ns, NULL, 10) + 600 * NS_PER_MS;
    pid_t child = *scenario_argument ? fork() : 0;
    while (clock_read_ns(CLOCK_MONOTONIC) < end_ns) {
        TANDEM_ZONE("tick");
        sleep_ms(1);
    }
    if (child)
        waitpid(child, NULL, 0);
}

static void manual(void)
{
    TANDEM_ZONE("too early");
    int statuses[5];
    statuses[0] = tandem_start("no/such/file");
    statuses[1] = tandem_start("manual.tandem");
    TANDEM_ZONE("open at the stop");
    background(NULL);
    statuses[2] = tandem_stop();
    background(NULL);
    statuses[3] = tandem_start("again.tandem");
    statuses[4] = tandem_is_recording();
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        printf("%d", statuses[i]);
    fflush(stdout);
    _exit(0);
}

/* A little of what the other scenarios make much of, for tests/format. */
static void brief_then_killed(void)
{
    tandem_plot_configure("load", TANDEM_PLOT_PERCENT, true, false, 0xff0000);
    tandem_plot("load", 0.25);
    tandem_plot_int("count", -3);
    tandem_fiber *fiber = tandem_fiber_create("fiber");
    tandem_fiber_enter(fiber);
    TANDEM_ZONE("on the fiber");
    tandem_fiber_leave();
    tandem_fiber_enter(fiber);
    raise(SIGKILL);
}

/* Works for 150 ms of CPU time, touches 2,000 pages, and sleeps for 200 ms. */
static void works_then_sleeps(void)
{
    char *pages =
        mmap(NULL, 2000UL << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 2000UL << 12, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < 2000; i++)
        pages[i << 12] = 1;
    TANDEM_ZONE("work");
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < 150 * NS_PER_MS)
        ;
    sleep_ms(200);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(frames),
                                                SCENARIO(plots),
                                                SCENARIO(messages),
                                                SCENARIO(memory),
                                                SCENARIO(locks),
                                                SCENARIO(contended),
                                                SCENARIO(fibers),
                                                SCENARIO(pauses),
                                                SCENARIO(steps),
                                                SCENARIO(ticks),
                                                SCENARIO(manual),
                                                SCENARIO(works_then_sleeps),
                                                SCENARIO(brief_then_killed)};
    return scenario_main(argc, argv, scenarios, COUNT_OF(scenarios));
}
