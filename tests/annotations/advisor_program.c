/* Uses Intel's own advisor-annotate.h, and knows nothing of Tandem. */
#include <advisor-annotate.h>

#include "tests/support/scenario.h"

static char *const first_lock = (char *)1, *const second_lock = (char *)2;

static void everything(void)
{
    ANNOTATE_SITE_BEGIN(loop);
    ANNOTATE_INDUCTION_USES((void *)0x10, 4);
    ANNOTATE_REDUCTION_USES((void *)0x20, 8);
    ANNOTATE_OBSERVE_USES((void *)0x30, (size_t)1 << 33);
    ANNOTATE_CLEAR_USES((void *)0x30);
    ANNOTATE_AGGREGATE_TASK(5);
    for (int i = 0; i < 2; i++) {
        ANNOTATE_ITERATION_TASK(row);
        ANNOTATE_SITE_BEGIN(inner);
        ANNOTATE_TASK_BEGIN(cell);
        ANNOTATE_TASK_END();
        ANNOTATE_SITE_END();
    }
    ANNOTATE_LOCK_ACQUIRE(NULL);
    ANNOTATE_LOCK_RELEASE(NULL);
    ANNOTATE_RECORD_ALLOCATION((void *)0x40, 4);
    ANNOTATE_RECORD_DEALLOCATION((void *)0x40);
    ANNOTATE_SITE_END();
    ANNOTATE_DISABLE_OBSERVATION_PUSH;
    ANNOTATE_SITE_BEGIN(unobserved);
    ANNOTATE_SITE_END();
    ANNOTATE_DISABLE_OBSERVATION_POP;
    ANNOTATE_DISABLE_COLLECTION_PUSH;
    ANNOTATE_SITE_BEGIN(paused);
    sleep_ms(20);
    ANNOTATE_SITE_END();
    ANNOTATE_DISABLE_COLLECTION_POP;
}

static void take_both(char *outer, char *inner)
{
    ANNOTATE_TASK_BEGIN(both);
    ANNOTATE_LOCK_ACQUIRE(outer);
    sleep_ms(1);
    ANNOTATE_LOCK_ACQUIRE(inner);
    ANNOTATE_LOCK_RELEASE(inner);
    ANNOTATE_LOCK_RELEASE(outer);
    ANNOTATE_TASK_END();
}

static void mistakes(void)
{
    ANNOTATE_SITE_END();
    ANNOTATE_TASK_BEGIN(homeless);
    ANNOTATE_TASK_END();
    ANNOTATE_SITE_BEGIN(locks);
    take_both(first_lock, second_lock);
    take_both(second_lock, first_lock);
    ANNOTATE_TASK_END();
    ANNOTATE_LOCK_RELEASE(second_lock);
    ANNOTATE_TASK_BEGIN(forgetful);
    ANNOTATE_LOCK_ACQUIRE(first_lock);
    ANNOTATE_SITE_END();
    ANNOTATE_SITE_BEGIN(endless);
}

static uint64_t timed_sleep(long ms)
{
    uint64_t before_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    sleep_ms(ms);
    return clock_read_ns(CLOCK_MONOTONIC_RAW) - before_ns;
}

/* The first serial part comes before anything loads the collector. With a core for each task the
 * site takes as long as the longest. Prints the speed-up that follows from its own times. */
static void amdahl(void)
{
    uint64_t start_ns = clock_read_ns(CLOCK_MONOTONIC_RAW), sum_ns = 0, longest_ns = 0;
    sleep_ms(600);
    ANNOTATE_SITE_BEGIN(parallel);
    for (int i = 0; i < 4; i++) {
        ANNOTATE_ITERATION_TASK(part);
        uint64_t ns = timed_sleep(100);
        sum_ns += ns, longest_ns = MAX(longest_ns, ns);
    }
    ANNOTATE_SITE_END();
    sleep_ms(100);
    double whole_ns = (double)(clock_read_ns(CLOCK_MONOTONIC_RAW) - start_ns);
    printf("%f\n", whole_ns / (whole_ns - (double)(sum_ns - longest_ns)));
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(everything), SCENARIO(mistakes),
                                           SCENARIO(amdahl)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
