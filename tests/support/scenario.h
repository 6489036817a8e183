/* For a program that tests record: its first argument names the function to run. */
#ifndef TANDEM_TESTS_SCENARIO_H
#define TANDEM_TESTS_SCENARIO_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/format/clock.h"

struct scenario {
    const char *name;
    void (*run)(void);
};
#define SCENARIO(function) {#function, function}

/* The second argument, or "". */
static const char *scenario_argument = "";

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

static inline int scenario_main(int argc, char **argv, const struct scenario *list, size_t count)
{
    if (argc > 2)
        scenario_argument = argv[2];
    for (size_t i = 0; argc > 1 && i < count; i++)
        if (!strcmp(argv[1], list[i].name)) {
            list[i].run();
            return 0;
        }
    return 2;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, run, argument));
    return thread;
}

static inline void sleep_ms(long ms)
{
    struct timespec left = {ms / 1000, ms % 1000 * NS_PER_MS};
    while (nanosleep(&left, &left))
        ;
}

#endif
