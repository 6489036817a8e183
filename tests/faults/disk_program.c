/* Records while its disk is slow, fills up or goes away. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/faults/program.h"

enum {
    THREADS = 64,
    STEPS_EACH = 40000
};

static _Atomic bool stalled;

/* The recorder's writes come here, and wait while the disk is stalled. */
__attribute__((visibility("default"))) ssize_t writev(int fd, const struct iovec *parts, int count)
{
    while (stalled)
        sleep_ms(1);
    return syscall(SYS_writev, fd, parts, count);
}

static _Atomic long progress;

static void *produce(void *unused)
{
    for (int i = 0; i < STEPS_EACH / 100; i++, progress++) {
        TANDEM_ZONE("batch");
        steps(99);
    }
    return unused;
}

/* The disk is stalled until the threads have ended or come to a halt. */
static void slow_disk(void)
{
    pthread_t threads[THREADS];
    stalled = true;
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(produce, NULL);
    for (long before = -1; progress != before || progress < THREADS * STEPS_EACH / 100 / 4;) {
        before = progress;
        sleep_ms(150);
    }
    stalled = false;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Runs the argument between two stretches of zones. */
static void around(void)
{
    steps(1000);
    /* NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): the test's own command */
    REQUIRE(!system(scenario_argument));
    steps(MANY);
}

/* A zone that does not compress. */
static void noisy_step(void)
{
    static uint64_t noise = 1;
    TANDEM_ZONE_AS(zone, "step");
    tandem_zone_set_value(zone, noise = noise * 6364136223846793005U + 1);
}

/* Writes 160 kB or a little more. */
static void noisy(void)
{
    for (int i = 0; i < 20000; i++)
        noisy_step();
}

static void until_stopped(void)
{
    while (tandem_is_recording())
        noisy_step();
    steps(1000);
}

static void lowers_its_file_size_limit(void)
{
    steps(1000);
    REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}));
    until_stopped();
}

/* Its next file takes the number of stderr. */
static void reuses_stderr(void)
{
    close(STDERR_FILENO);
    REQUIRE(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
    lowers_its_file_size_limit();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(slow_disk),
                                                SCENARIO(around),
                                                SCENARIO(noisy),
                                                SCENARIO(until_stopped),
                                                SCENARIO(lowers_its_file_size_limit),
                                                SCENARIO(reuses_stderr)};
    return run_to_the_end(argc, argv, scenarios, COUNT_OF(scenarios));
}
