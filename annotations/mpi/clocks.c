/* Compares each host's clock with that of rank 0's, by round trips on a communicator of our own. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "annotations/mpi/environment.h"
#include "annotations/mpi/mpi.h"
#include "cpu/recorder.h"
#include "trace/format/clock.h"
#include "trace/format/host.h"

enum {
    ROUND_TRIPS = 24,
    PATIENCE_S = 20,
    /* MPICH's ABI, which Intel MPI, MVAPICH and Cray's share. */
    MPICH_WORLD = 0x44000000,
    MPICH_BYTE = 0x4c00010d
};

/* Room for any implementation's MPI_Status. */
struct status {
    word words[8];
};

struct rank {
    struct boot_id boot;
    bool leads; /* it is the first on its host, and that is not rank 0's */
    uint64_t exchange[EXCHANGE_FIELDS];
};

static struct {
    int (*Initialized)(int *flag);
    int (*Comm_idup)(word comm, word *copy, word *request);
    int (*Test)(word *request, int *done, struct status *status);
    int (*Comm_rank)(word comm, int *rank);
    int (*Comm_size)(word comm, int *size);
    int (*Comm_free)(word *comm);
    int (*Send)(const void *data, int count, word type, int to, int tag, word comm);
    int (*Recv)(void *data, int count, word type, int from, int tag, word comm,
                struct status *status);
    int (*Allgather)(const void *data, int count, word type, void *all, int each, word all_type,
                     word comm);
    word world, byte;
    word comm; /* 0 unless the clocks are being compared */
} mpi;

#define FIND(name) (mpi.name = mpi_find("PMPI_" #name, NULL))

static bool find_library(void)
{
    mpi.world = (word)mpi_find("ompi_mpi_comm_world", NULL);
    mpi.byte = (word)mpi_find("ompi_mpi_byte", NULL);
    if (!mpi.world && mpi_find("MPIR_Dup_fn", NULL)) {
        mpi.world = MPICH_WORLD;
        mpi.byte = MPICH_BYTE;
    }
    return mpi.world && mpi.byte && FIND(Initialized) && FIND(Comm_idup) && FIND(Test) &&
           FIND(Comm_rank) && FIND(Comm_size) && FIND(Comm_free) && FIND(Send) && FIND(Recv) &&
           FIND(Allgather);
}

/* Not MPI_Comm_dup(), so that a wait for ranks that will never join can be explained. */
static bool copy_world(void)
{
    word request = 0;
    int done = 0, failed = mpi.Comm_idup(mpi.world, &mpi.comm, &request);
    uint64_t patient_until = clock_read_ns(CLOCK_MONOTONIC) + PATIENCE_S * NS_PER_S;
    while (!failed && !done) {
        failed = mpi.Test(&request, &done, &(struct status){0});
        sched_yield();
        if (clock_read_ns(CLOCK_MONOTONIC) > patient_until) {
            tandem_recorder_say("still waiting for the other ranks to compare clocks. To record "
                                "only some of the ranks, use --mpi=no-sync");
            patient_until = UINT64_MAX;
        }
    }
    return !failed;
}

static void answer(int rank, uint64_t namespace_ns)
{
    for (int i = 0; i < ROUND_TRIPS; i++) {
        uint64_t ns;
        mpi.Recv(&ns, sizeof ns, mpi.byte, rank, 0, mpi.comm, &(struct status){0});
        ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - namespace_ns;
        mpi.Send(&ns, sizeof ns, mpi.byte, rank, 0, mpi.comm);
    }
}

/* Keeps the shortest round trip. */
static void ask(uint64_t exchange[EXCHANGE_FIELDS], uint64_t namespace_ns)
{
    for (int i = 0; i < ROUND_TRIPS; i++) {
        uint64_t peer_ns = 0, before_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        bool failed =
            mpi.Send(&peer_ns, sizeof peer_ns, mpi.byte, 0, 0, mpi.comm) ||
            mpi.Recv(&peer_ns, sizeof peer_ns, mpi.byte, 0, 0, mpi.comm, &(struct status){0});
        uint64_t width_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - before_ns + 1;
        if (failed || (exchange[EXCHANGE_WIDTH_NS] && exchange[EXCHANGE_WIDTH_NS] <= width_ns))
            continue;
        exchange[EXCHANGE_BEFORE_NS] = before_ns - namespace_ns;
        exchange[EXCHANGE_WIDTH_NS] = width_ns;
        exchange[EXCHANGE_PEER_NS] = peer_ns;
    }
}

static bool share(const struct rank *own, struct rank *all)
{
    return !mpi.Allgather(own, sizeof *own, mpi.byte, all, sizeof *own, mpi.byte, mpi.comm);
}

/* One rank on each host asks, and all of them note its result, so that any of their files will do.
 */
static void exchange_among(struct rank *all, int rank, int size)
{
    uint64_t namespace_ns = (uint64_t)host_namespace_offset_ns();
    struct rank own = {.boot = host_boot_id()};
    if (!share(&own, all))
        return;
    int leader = 0;
    while (leader < rank && strcmp(all[leader].boot.text, own.boot.text) != 0)
        leader++;
    own.leads = leader && leader == rank;
    if (!share(&own, all))
        return;
    for (int other = 1; !rank && other < size; other++)
        if (all[other].leads)
            answer(other, namespace_ns);
    if (own.leads)
        ask(own.exchange, namespace_ns);
    if (share(&own, all) && all[leader].exchange[EXCHANGE_WIDTH_NS])
        tandem_recorder_note(NOTE_EXCHANGE, all[leader].exchange, EXCHANGE_FIELDS,
                             bytes_of_text(all[0].boot.text));
}

/* The ranks wait for each other here, so one that has no memory would leave the rest waiting. */
static void exchange(void)
{
    int rank = 0, size = 1;
    mpi.Comm_rank(mpi.comm, &rank);
    mpi.Comm_size(mpi.comm, &size);
    struct rank *all = calloc((size_t)size, sizeof *all);
    if (all)
        exchange_among(all, rank, size);
    else
        tandem_recorder_say("out of memory, so the ranks cannot compare their clocks");
    free(all);
}

void mpi_clocks_begin(void)
{
    int saved_errno = errno, started = 0;
    if (mpi.comm || secure_getenv(MPI_NO_SYNC_VARIABLE))
        return;
    if (!find_library())
        tandem_recorder_problem(0, "hosts' clocks were not compared: this MPI's ABI is unknown", 1);
    else if (!mpi.Initialized(&started) && started && copy_world())
        exchange();
    else
        mpi.comm = 0;
    errno = saved_errno;
}

void mpi_clocks_end(void)
{
    if (!mpi.comm)
        return;
    int saved_errno = errno;
    exchange();
    mpi.Comm_free(&mpi.comm);
    mpi.comm = 0;
    errno = saved_errno;
}
