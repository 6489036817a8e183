/* Ranks that take turns to work and to meet. Rank 1 is the slow one. */
#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/scenario.h"

#define EXPORTED __attribute__((visibility("default")))

static long host;

/* No namespace hides another host's uptime from the recorder, or gives it a wrong wall clock. */
EXPORTED __attribute__((no_sanitize("thread", "address", "undefined"))) int
clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-*)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += host * (clock == CLOCK_REALTIME ? 3 : clock == CLOCK_MONOTONIC_RAW ? 7 : 0);
    return status;
}

static void find_host(int, char **, char **environment)
{
    for (; *environment; environment++)
        if (!strncmp(*environment, "TEST_HOST=", 10))
            host = (*environment)[10] - '0';
}
#ifndef mpi_plugin_EXPORTS
__attribute__((section(".preinit_array"), used)) static typeof(&find_host) early = find_host;
#endif

static void step(int rank, int size)
{
    {
        TANDEM_ZONE("work");
        sleep_ms(rank == 1 ? 100 : 5);
    }
    int sum = 0, from = -1, left = (rank + size - 1) % size;
    REQUIRE(!MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    MPI_Status status;
    REQUIRE(!MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 5, &from, 1, MPI_INT, left,
                          MPI_ANY_TAG, MPI_COMM_WORLD, &status));
    REQUIRE(sum == size * (size - 1) / 2 && from == left && status.MPI_TAG == 5);
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    REQUIRE(!MPI_Wait(&request, MPI_STATUS_IGNORE)); // NOLINT(*MPI-Checker): it lacks Ibarrier
}

EXPORTED int main(int argc, char **argv)
{
    int rank, size;
    (void)find_host;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 5; i++)
        step(rank, size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
    return MPI_Finalize();
}
