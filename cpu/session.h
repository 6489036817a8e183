/* The life of a recording in one process: start, fork and exit. */
#ifndef TANDEM_CPU_SESSION_H
#define TANDEM_CPU_SESSION_H

#include "cpu/os.h"

enum session_state {
    SESSION_UNSTARTED, /* also a forked child, until it records something */
    SESSION_RECORDING,
    SESSION_OVER
};

extern struct session {
    struct os_lock lock; /* for starting, and for the notes. Taken before the pool's */
    _Atomic enum session_state state;
    /* Fixed once the state has left SESSION_UNSTARTED. */
    enum counter_kind counter;
    bool drop_when_full;
    unsigned drain_threads;
    uint32_t pid;
    uint32_t epoch;

    _Alignas(64) _Atomic uint64_t span_runs;
    _Atomic uint64_t lost; /* records that had no stream to go to */
} session;

/* The cheap test: false means that nothing is recorded. */
static inline bool session_wanted(void)
{
    return __atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED);
}

/* Starts the recording if it is wanted and has not started. Returns whether it is running. */
bool session_start(void);

/* Ends the recording for every thread. What is in the spool stays there. */
void session_abandon(void);

static inline void session_count_lost(void)
{
    atomic_fetch_add_explicit(&session.lost, 1, memory_order_relaxed);
}

#endif
