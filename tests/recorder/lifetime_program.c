/* Records at awkward moments in the life of a process and its threads. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "cpu/recorder.h"
#include "tests/support/scenario.h"

static void some_zones(long count)
{
    for (long i = 0; i < count; i++) {
        TANDEM_ZONE("step");
    }
}

static long argument(void)
{
    return strtol(scenario_argument, NULL, 10);
}

static void *thread_zones(void *unused)
{
    some_zones(argument());
    return unused;
}

/* ---- Dying ---------------------------------------------------------------------------------- */

static void dies(void)
{
    TANDEM_ZONE_AS(outer, "outer");
    tandem_zone_set_text(outer, "last words", TANDEM_STRLEN);
    TANDEM_ZONE_BEGIN(long_one, "long");
    some_zones(50000);
    sleep_ms(250); /* the first half reaches the file, and the second only the spool */
    some_zones(1000);
    TANDEM_ZONE_END(long_one);
    TANDEM_ZONE("inner");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    if (!strcmp(scenario_argument, "kill"))
        raise(SIGKILL);
    if (!strcmp(scenario_argument, "segv"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    if (!strcmp(scenario_argument, "abort"))
        abort();
    if (!strcmp(scenario_argument, "exec"))
        execlp("api-program", "api-program", "tree", (char *)NULL);
    _exit(7);
}

/* Counts its finished zones where the test can see them after a kill. */
static void *count_for_ever(void *count)
{
    TANDEM_ZONE("for ever");
    for (uint64_t done = 1;; done++) {
        some_zones(1);
        atomic_store_explicit((_Atomic uint64_t *)count, done, memory_order_relaxed);
    }
    return NULL;
}

static uint64_t *start_counting_threads(void)
{
    int fd = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(!ftruncate(fd, 4096));
    uint64_t *counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    for (size_t i = 0; i < 2; i++) {
        pthread_detach(start_thread(count_for_ever, &counts[16 * i]));
        while (!__atomic_load_n(&counts[16 * i], __ATOMIC_RELAXED))
            sleep_ms(1);
    }
    return counts;
}

static void killed_while_busy(void)
{
    start_counting_threads();
    usleep((useconds_t)argument());
    kill(getpid(), SIGKILL);
}

static void returns_while_busy(void)
{
    uint64_t *counts = start_counting_threads();
    sleep_ms(5);
    printf("%" PRIu64 "\n", __atomic_load_n(&counts[0], __ATOMIC_RELAXED) +
                                __atomic_load_n(&counts[16], __ATOMIC_RELAXED));
}

static void main_thread_leaves(void)
{
    some_zones(1);
    pthread_detach(start_thread(thread_zones, NULL));
    pthread_exit(NULL);
}

static void waits_for_input(void)
{
    TANDEM_ZONE("waiting");
    some_zones(3);
    puts("ready");
    fflush(stdout);
    getchar();
}

/* ---- Forking -------------------------------------------------------------------------------- */

static void forks(void)
{
    pthread_t threads[] = {start_thread(thread_zones, NULL), start_thread(thread_zones, NULL)};
    TANDEM_ZONE("around the forks");
    some_zones(1);
    for (int i = 0; i < 12; i++) {
        pid_t child = fork();
        if (!child && i % 3 == 2)
            _exit(0); /* records nothing, so it gets no file */
        if (!child) {
            some_zones(100);
            TANDEM_ZONE("child");
            if (i % 3)
                _exit(0);
            return;
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && !status);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* What daemons do: close every descriptor, open others in their place, and leave the folder. */
static void closes_everything(void)
{
    some_zones(10);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    int own = open("own", O_WRONLY | O_CREAT, 0600);
    for (int fd = own + 1; fd < 950; fd++)
        dup2(own, fd);
    REQUIRE(!chdir("/"));
    some_zones(500000);
}

/* ---- Signals, fibers and thread ends -------------------------------------------------------- */

static _Atomic long handled;

static void handler(int)
{
    TANDEM_ZONE_AS(zone, "handler");
    tandem_zone_set_text(zone, "from a signal", TANDEM_STRLEN);
    TANDEM_ZONE("inside the handler");
    handled++;
}

static void signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long steps = 0;
    for (; handled < 500; steps += 100)
        some_zones(100);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", steps, (long)handled);
}

static _Atomic bool interrupted_enough;

static void *first_zone(void *unused)
{
    some_zones(1);
    while (!interrupted_enough)
        sched_yield();
    return unused;
}

/* Signals land around each new thread's first zone, while its stream is being opened. */
static void signals_at_first_zones(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    for (int i = 0; i < 300; i++) {
        interrupted_enough = false;
        pthread_t thread = start_thread(first_zone, NULL);
        for (int sent = 0; sent < 40; sent++)
            pthread_kill(thread, SIGUSR1);
        interrupted_enough = true;
        pthread_join(thread, NULL);
    }
    printf("%ld\n", (long)handled);
}

static pthread_key_t key;

/* Sets the key again each time, so that it also runs in the last round of destructors. */
static void destructor(void *value)
{
    TANDEM_ZONE("destructor");
    pthread_setspecific(key, value);
}

static void *set_key(void *value)
{
    pthread_setspecific(key, value);
    return NULL;
}

static void destructors(void)
{
    pthread_key_create(&key, destructor);
    for (int i = 0; i < 10; i++)
        pthread_join(start_thread(set_key, &key), NULL);
}

static void *short_life(void *number)
{
    TANDEM_ZONE_AS(zone, "life");
    tandem_zone_set_value(zone, *(uint64_t *)number);
    return NULL;
}

static void print_spool_kb(void)
{
    fflush(stdout);
    /* NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): a fixed command */
    REQUIRE(!system("du -k spool | cut -f1"));
}

static void short_threads(void)
{
    for (uint64_t i = 0; i < (uint64_t)argument(); i++)
        pthread_join(start_thread(short_life, &i), NULL);
    print_spool_kb();
}

static pthread_barrier_t barrier;

static void *stay(void *unused)
{
    TANDEM_ZONE("alive");
    some_zones(600);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void run_threads(void *(*run)(void *), long count)
{
    static pthread_t threads[2000];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        REQUIRE(!pthread_create(&threads[i], &small, run, NULL));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void live_threads(void)
{
    run_threads(stay, argument());
    print_spool_kb();
}

static void flat_out(void)
{
    pthread_t threads[32];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(thread_zones, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    print_spool_kb();
}

static ucontext_t fiber, host;

static void run_fiber(void)
{
    some_zones(1);
    swapcontext(&fiber, &host);
    some_zones(2);
    swapcontext(&fiber, &host);
}

static void *resume_fiber(void *name)
{
    tandem_thread_set_name(name);
    swapcontext(&host, &fiber);
    return NULL;
}

static void migrates(void)
{
    static char stack[256 << 10];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, run_fiber, 0);
    resume_fiber("first");
    pthread_join(start_thread(resume_fiber, "second"), NULL);
}

/* ---- Limits --------------------------------------------------------------------------------- */

/* As after dropping privileges or chroot(), no file can be opened any more. */
static void loses_its_files(void)
{
    struct rlimit before;
    REQUIRE(!getrlimit(RLIMIT_NOFILE, &before));
    REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}));
    run_threads(stay, argument());
    REQUIRE(!setrlimit(RLIMIT_NOFILE, &before));
}

static void allocates(void)
{
    some_zones(1000000);
    REQUIRE(mmap(NULL, (size_t)argument() << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
            MAP_FAILED);
}

static void too_many_fibers(void)
{
    static tandem_fiber *fibers[400];
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        tandem_fiber_enter(fibers[i] = tandem_fiber_create("fiber"));
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        tandem_fiber_destroy(fibers[i]);
    sleep_ms(2000); /* the drain looks for ended streams every second */
    some_zones(50000);
}

static void *write_long_texts(void *unused)
{
    static const char text[TANDEM_TEXT_MAX];
    some_zones(1);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 20; i++) {
        TANDEM_ZONE_AS(zone, "long");
        tandem_zone_set_text(zone, text, sizeof text);
    }
    return unused;
}

static void long_texts(void)
{
    run_threads(write_long_texts, argument());
}

static void *exit_cancelled(void *)
{
    some_zones(5);
    pthread_cancel(pthread_self());
    exit(0);
}

static void exits_while_cancelled(void)
{
    pthread_join(start_thread(exit_cancelled, NULL), NULL);
    _exit(1);
}

/* ---- Plugins -------------------------------------------------------------------------------- */

static void plugins(void)
{
    const char *names[] = {TEST_PLUGIN_A, TEST_PLUGIN_B, TEST_PLUGIN_A};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        void *plugin = dlopen(names[i], RTLD_NOW);
        REQUIRE(plugin);
        void *address = dlsym(plugin, "plugin_run"), (*run)(void);
        memcpy(&run, &address, sizeof run);
        run();
        printf("%p\n", address);
        dlclose(plugin);
    }
}

/* Dies with a second description of itself in its spool, which gives a file as the spool's path. */
static void names_a_file_and_dies(void)
{
    static const char texts[] = "host\0boot\0bystander\0impostor";
    TANDEM_ZONE("last");
    tandem_recorder_note(NOTE_PROCESS, (uint64_t[]){1}, 1, bytes_of(texts, sizeof texts));
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(dies),
                                                SCENARIO(killed_while_busy),
                                                SCENARIO(returns_while_busy),
                                                SCENARIO(forks),
                                                SCENARIO(closes_everything),
                                                SCENARIO(main_thread_leaves),
                                                SCENARIO(signals),
                                                SCENARIO(destructors),
                                                SCENARIO(short_threads),
                                                SCENARIO(live_threads),
                                                SCENARIO(flat_out),
                                                SCENARIO(migrates),
                                                SCENARIO(plugins),
                                                SCENARIO(waits_for_input),
                                                SCENARIO(signals_at_first_zones),
                                                SCENARIO(loses_its_files),
                                                SCENARIO(allocates),
                                                SCENARIO(too_many_fibers),
                                                SCENARIO(long_texts),
                                                SCENARIO(exits_while_cancelled),
                                                SCENARIO(names_a_file_and_dies)};
    return scenario_main(argc, argv, scenarios, COUNT_OF(scenarios));
}
