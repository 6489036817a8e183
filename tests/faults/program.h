/* What the programs of these tests share. */
#ifndef TANDEM_TESTS_FAULTS_PROGRAM_H
#define TANDEM_TESTS_FAULTS_PROGRAM_H

#include <sys/wait.h>
#include <unistd.h>

#include <tandem/tandem.h>

#include "tests/support/scenario.h"

__attribute__((noinline, unused)) static void steps(long count)
{
    for (long i = 0; i < count; i++) {
        TANDEM_ZONE("step");
    }
}

static inline void wait_for_success(pid_t child)
{
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && !status);
}

/* Runs the scenario, and then shows the test that the program ran on to its end. */
static inline int run_to_the_end(int argc, char **argv, const struct scenario *list, size_t count)
{
    int status = scenario_main(argc, argv, list, count);
    signal(SIGCHLD, SIG_DFL); /* LeakSanitizer waits for a child of its own */
    puts("done");
    return status;
}

#endif
