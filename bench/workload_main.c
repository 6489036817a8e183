/* Usage: PROGRAM empty|work|irregular ZONES THREADS
 * Each thread makes ZONES zones, and stays until all have. Prints the threads' own CPU time per
 * zone, in nanoseconds. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/workload.h"
#include "trace/format/clock.h"

static enum workload workload;
static uint64_t zones;
static pthread_barrier_t all_done;
static _Atomic uint64_t cpu_ns;

static void *run(void *unused)
{
    uint64_t before = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    workload_run(workload, zones);
    cpu_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    pthread_barrier_wait(&all_done);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    workload = !strcmp(argv[1], "empty")  ? WORKLOAD_EMPTY
               : !strcmp(argv[1], "work") ? WORKLOAD_WORK
                                          : WORKLOAD_IRREGULAR;
    zones = strtoull(argv[2], NULL, 10);
    unsigned count = (unsigned)strtoul(argv[3], NULL, 10);
    static pthread_t threads[10000];
    if (!count || count > COUNT_OF(threads))
        return 2;
    pthread_barrier_init(&all_done, NULL, count);
    for (unsigned i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, NULL))
            return 1;
    run(NULL);
    for (unsigned i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (double)cpu_ns / (double)zones / count);
    return 0;
}
