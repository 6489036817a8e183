/* A test double of libcuda and libcupti, built on the real headers. No work runs: each command is
 * given a start and an end on CLOCK_MONOTONIC_RAW when it is submitted, and has finished once that
 * end has passed. Where the real libraries would crash or corrupt memory, these abort.
 *
 * CUDA_DOUBLE holds comma-separated NAME=VALUE options:
 *   version=N    CUPTI's: 18 (12.1), 28 (12.9), 130001 (the default), 130400 (longer records)
 *   init=N       cuInit() fails with N            subscribe=N, enable=N  CUPTI fails with N
 *   drift=PPM    of both device clocks            step=NS, step_at=MS    CUPTI's clock steps
 *   first_id=N   the first correlation id         shuffle=1   records and buffers out of order
 *   buffer=N     uses N bytes of each buffer      stall=MS    returns no buffer until then
 *   zero=N       every Nth record has no times    orphan=N    ... has no correlation id
 *   fatal=N      CUPTI dies at the Nth record     probe=MS    delays the first stream's work
 *   coarse=MS    elapsed times beyond this are as coarse as a float is at an hour
 *   skew=NS      the error with which CUPTI maps GPU times onto its clock
 *   real=PATH    a real CUPTI, which has to step through each buffer as this one does */
#ifndef TANDEM_TESTS_CUDA_DOUBLE_H
#define TANDEM_TESTS_CUDA_DOUBLE_H

#pragma GCC visibility push(default)
#include <cudaProfiler.h>
#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct CUctx_st {
    uint32_t device;
    _Atomic uint32_t id; /* 0 while it is destroyed */
    CUstream legacy;
};

struct CUstream_st {
    CUcontext context;
    uint32_t context_id, id;
    bool blocking, destroyed;
    uint64_t free_ns; /* when its work so far ends */
    CUgraph capture;
    uint32_t branch; /* of the graph that it is captured into */
};

struct CUfunc_st {
    char name[64];
};

struct command {
    CUpti_ActivityKind kind;
    uint64_t length_ns, bytes;
    CUfunction function;
    unsigned grid[3], block[3], shared;
    uint64_t *own_times; /* where a kernel that times itself writes */
    uint8_t direction, from, to, flags;
    uint32_t branch;

    /* Set when it is submitted. */
    uint64_t start_ns;
    uint32_t device, context, stream, correlation, graph;
};

/* How the driver reaches CUPTI. */
struct tool {
    void (*call)(CUpti_CallbackId id, CUpti_CallbackData *data);
    void (*command)(const struct command *command);
};
extern const struct tool *_Atomic double_tool;

/* The value's text, which runs to a comma, or NULL. */
const char *double_option_text(const char *name);
int64_t double_option(const char *name, int64_t otherwise);

/* NULL is the current context's default stream. Returns NULL if there is no such context. */
CUstream double_stream(CUstream stream, bool per_thread);
#pragma GCC visibility pop

static inline uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "CUDA double: %s\n", what);
    abort();
}

#endif
