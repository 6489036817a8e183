/* Is signalled, stopped and continued. Each scenario prints a line when it is ready for that. */
#include <signal.h>
#include <stdatomic.h>

#include "tests/faults/program.h"

static void say_ready(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
}

static void sleeps(void)
{
    TANDEM_ZONE("sleeping");
    steps(1000);
    say_ready();
    getchar();
}

/* A zone for each signal until SIGRTMAX, which comes last of those that are pending. */
static void counts_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (*scenario_argument)
        REQUIRE(!setpgid(0, 0));
    say_ready();
    for (int got = 0; !sigwait(&all, &got) && got != SIGRTMAX; say_ready())
        steps(1);
}

static _Atomic bool enough;
static _Atomic long total;

static void *produce(void *unused)
{
    for (; !enough; total += 100)
        steps(100);
    return unused;
}

static void keeps_busy(void)
{
    pthread_t threads[] = {start_thread(produce, NULL), start_thread(produce, NULL)};
    say_ready();
    getchar();
    enough = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)total);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(sleeps), SCENARIO(counts_signals),
                                                SCENARIO(keeps_busy)};
    return scenario_main(argc, argv, scenarios, COUNT_OF(scenarios));
}
