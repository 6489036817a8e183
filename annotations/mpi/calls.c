/* The preloaded library: it wraps each MPI call that may wait for another rank, for C and for
 * Fortran. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "annotations/mpi/mpi.h"

/* MPI's error classes are small positive numbers. */
#define NO_MPI_LIBRARY 1

static void *next_definition(_Atomic(void *) *known, const char *name, const void *ours)
{
    void *next = atomic_load_explicit(known, memory_order_acquire);
    if (!next)
        atomic_store_explicit(known, next = mpi_find(name, ours), memory_order_release);
    return next;
}

static const struct mpi_recorder *recorder;

/* Not before the first call, so that the shells and launchers around the program record nothing. */
static void load_recorder(void)
{
    int saved_errno = errno;
    Dl_info own = {.dli_fname = ""};
    dladdr(&recorder, &own);
    const char *slash = strrchr(own.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" MPI_RECORDER_LIBRARY,
             slash ? (int)(slash + 1 - own.dli_fname) : 0, own.dli_fname);
    void *library = dlopen(path, RTLD_NOW);
    recorder = library ? dlsym(library, "tandem_mpi_recorder") : NULL;
    if (!recorder)
        fprintf(stderr, "tandem: MPI calls are not recorded: %s\n", dlerror());
    errno = saved_errno;
}

static tandem_zone enter(tandem_site *site, enum role role)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_recorder);
    return recorder ? recorder->enter(site, role) : (tandem_zone){0};
}

static void leave(tandem_zone zone, enum role role)
{
    if (recorder)
        recorder->leave(zone, role);
}

#define PARAMETER(n) word argument##n
#define PARAMETER_NONE void
#define ARGUMENT(n) argument##n
#define ARGUMENT_NONE
#define WORDS_0(each) each##_NONE
#define WORDS_1(each) each(1)
#define WORDS_2(each) WORDS_1(each), each(2)
#define WORDS_3(each) WORDS_2(each), each(3)
#define WORDS_4(each) WORDS_3(each), each(4)
#define WORDS_5(each) WORDS_4(each), each(5)
#define WORDS_6(each) WORDS_5(each), each(6)
#define WORDS_7(each) WORDS_6(each), each(7)
#define WORDS_8(each) WORDS_7(each), each(8)
#define WORDS_9(each) WORDS_8(each), each(9)
#define WORDS_10(each) WORDS_9(each), each(10)
#define WORDS_11(each) WORDS_10(each), each(11)
#define WORDS_12(each) WORDS_11(each), each(12)
#define WORDS_13(each) WORDS_12(each), each(13)

/* A Fortran subroutine returns nothing, and its caller ignores what this one does. */
#define WRAPPER(symbol, site, count, role)                                 \
    TANDEM_API int symbol(WORDS_##count(PARAMETER))                        \
    {                                                                      \
        static _Atomic(void *) known;                                      \
        typeof(&(symbol)) next = next_definition(&known, #symbol, symbol); \
        if (!next)                                                         \
            return NO_MPI_LIBRARY;                                         \
        tandem_zone zone = enter(&(site), role);                           \
        int status = next(WORDS_##count(ARGUMENT));                        \
        leave(zone, role);                                                 \
        return status;                                                     \
    }

/* For C; for mpif.h and the mpi module; and for the mpi_f08 module, in its two forms. */
#define CALL_AS(role, call, lower, count, fortran_count)           \
    static tandem_site site_##lower = {.name = "MPI_" #call};      \
    WRAPPER(MPI_##call, site_##lower, count, role)                 \
    WRAPPER(mpi_##lower##_, site_##lower, fortran_count, role)     \
    WRAPPER(mpi_##lower##_f08_, site_##lower, fortran_count, role) \
    WRAPPER(mpi_##lower##_f08ts_, site_##lower, fortran_count, role)
#define CALL(...) CALL_AS(ORDINARY, __VA_ARGS__)

CALL_AS(STARTS_MPI, Init, init, 2, 1)
CALL_AS(STARTS_MPI, Init_thread, init_thread, 4, 3)
CALL_AS(ENDS_MPI, Finalize, finalize, 0, 1)

/* Between two ranks. */
CALL(Send, send, 6, 7)
CALL(Bsend, bsend, 6, 7)
CALL(Ssend, ssend, 6, 7)
CALL(Rsend, rsend, 6, 7)
CALL(Recv, recv, 7, 8)
CALL(Mrecv, mrecv, 5, 6)
CALL(Sendrecv, sendrecv, 12, 13)
CALL(Sendrecv_replace, sendrecv_replace, 9, 10)
CALL(Probe, probe, 4, 5)
CALL(Mprobe, mprobe, 5, 6)
CALL(Iprobe, iprobe, 5, 6)
CALL(Improbe, improbe, 6, 7)

/* Completion. A loop around a test is a wait too. */
CALL(Wait, wait, 2, 3)
CALL(Waitall, waitall, 3, 4)
CALL(Waitany, waitany, 4, 5)
CALL(Waitsome, waitsome, 5, 6)
CALL(Test, test, 3, 4)
CALL(Testall, testall, 4, 5)
CALL(Testany, testany, 5, 6)
CALL(Testsome, testsome, 5, 6)

/* Collectives. */
CALL(Barrier, barrier, 1, 2)
CALL(Bcast, bcast, 5, 6)
CALL(Gather, gather, 8, 9)
CALL(Gatherv, gatherv, 9, 10)
CALL(Scatter, scatter, 8, 9)
CALL(Scatterv, scatterv, 9, 10)
CALL(Allgather, allgather, 7, 8)
CALL(Allgatherv, allgatherv, 8, 9)
CALL(Alltoall, alltoall, 7, 8)
CALL(Alltoallv, alltoallv, 9, 10)
CALL(Alltoallw, alltoallw, 9, 10)
CALL(Reduce, reduce, 7, 8)
CALL(Allreduce, allreduce, 6, 7)
CALL(Reduce_scatter, reduce_scatter, 6, 7)
CALL(Reduce_scatter_block, reduce_scatter_block, 6, 7)
CALL(Scan, scan, 6, 7)
CALL(Exscan, exscan, 6, 7)
CALL(Neighbor_allgather, neighbor_allgather, 7, 8)
CALL(Neighbor_allgatherv, neighbor_allgatherv, 8, 9)
CALL(Neighbor_alltoall, neighbor_alltoall, 7, 8)
CALL(Neighbor_alltoallv, neighbor_alltoallv, 9, 10)
CALL(Neighbor_alltoallw, neighbor_alltoallw, 9, 10)

/* Communicators and windows, which are made collectively. */
CALL(Comm_dup, comm_dup, 2, 3)
CALL(Comm_create, comm_create, 3, 4)
CALL(Comm_split, comm_split, 4, 5)
CALL(Comm_split_type, comm_split_type, 5, 6)
CALL(Cart_create, cart_create, 6, 7)
CALL(Win_create, win_create, 6, 7)
CALL(Win_allocate, win_allocate, 6, 7)
CALL(Win_free, win_free, 1, 2)

/* One-sided synchronisation. */
CALL(Win_fence, win_fence, 2, 3)
CALL(Win_start, win_start, 3, 4)
CALL(Win_complete, win_complete, 1, 2)
CALL(Win_wait, win_wait, 1, 2)
CALL(Win_lock, win_lock, 4, 5)
CALL(Win_unlock, win_unlock, 2, 3)
CALL(Win_lock_all, win_lock_all, 2, 3)
CALL(Win_unlock_all, win_unlock_all, 1, 2)
CALL(Win_flush, win_flush, 2, 3)
CALL(Win_flush_all, win_flush_all, 1, 2)

/* Collective input and output. */
CALL(File_read_all, file_read_all, 5, 6)
CALL(File_write_all, file_write_all, 5, 6)
CALL(File_read_at_all, file_read_at_all, 6, 7)
CALL(File_write_at_all, file_write_at_all, 6, 7)
