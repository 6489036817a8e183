/* The life of a recording in one process: start, fork and exit. */
#ifndef TANDEM_CPU_SESSION_H
#define TANDEM_CPU_SESSION_H

#include "cpu/capture.h"
#include "cpu/os.h"

enum session_state {
    SESSION_UNSTARTED, /* also a forked child, until it records something */
    SESSION_RECORDING,
    SESSION_OFF, /* nobody asked for a recording, though tandem_start() still may */
    SESSION_OVER
};

enum {
    SESSION_PAGE_SIZE = 4096
};

extern struct session {
    /* It has a page to itself, which any kind of fork wipes in the child. */
    alignas(SESSION_PAGE_SIZE) _Atomic enum session_state state;
    alignas(SESSION_PAGE_SIZE) _Atomic uint64_t span_runs;
    _Atomic uint64_t lost; /* records that had no stream to go to */
    /* Its size keeps the counters above off the cache line of what every event reads below. */
    struct os_lock lock; /* for starting, and for the notes. Taken before the pool's */
    /* Fixed once the state has left SESSION_UNSTARTED. */
    enum counter_kind counter;
    bool drop_when_full;
    unsigned drain_threads;
    uint32_t pid;
    uint32_t epoch;
    uint64_t instance;
    void (*_Atomic before_stop)(void); /* set by gpu/, to collect its last results */
} session;

bool session_start_slow(void);

/* Starts the recording if it was asked for and has not started. Returns whether it is running,
 * paused or not. */
static inline bool session_start(void)
{
    enum session_state state = atomic_load_explicit(&session.state, memory_order_acquire);
    return TANDEM_LIKELY(state == SESSION_RECORDING) ||
           (state == SESSION_UNSTARTED && session_start_slow());
}

/* The same, but false during a pause: whether something may begin now. */
static inline bool session_wanted(void)
{
    return tandem_v1_is_awake() && session_start() &&
           (TANDEM_LIKELY(__atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED) ==
                          RECORDING_ALL) ||
            capture_catch_up());
}

/* False in a child of vfork(), which must leave its parent's recording alone. */
bool session_is_ours(void);

/* Around a fork that runs no pthread_atfork() handlers. Such a child may start no thread. */
void session_before_fork(void);
void session_after_bare_fork(bool in_child);

/* For what writes without calling session_start(): ends the recording in the child of a fork that
 * those did not see, before it touches its parent's spool. */
__attribute__((cold)) void session_check_stray_slow(void);

static inline void session_check_stray(void)
{
    if (atomic_load_explicit(&session.state, memory_order_relaxed) == SESSION_UNSTARTED)
        session_check_stray_slow();
}

/* A forked child starts now, while it can still create its files. */
void session_start_early(void);

/* Ends the recording for every thread. What is in the spool stays there. */
void session_abandon(void);

static inline void session_count_lost(void)
{
    atomic_fetch_add_explicit(&session.lost, 1, memory_order_relaxed);
}

#endif
