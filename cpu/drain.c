#include "cpu/drain.h"

#include <stdlib.h>

#include "cpu/background.h"
#include "cpu/output.h"
#include "cpu/pass.h"
#include "cpu/pool.h"
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/sink.h"
#include "cpu/thread.h"

#define FLUSH_NS (200 * NS_PER_MS)
#define POLL_NS NS_PER_MS

enum {
    THREADS_MAX = 32,
    FLUSHES_PER_REAP = 5,
    QUIET_POLLS_MAX = 8
};

struct drain_thread {
    pthread_t handle;
    _Atomic uint32_t tid;
    struct worker worker;
    bool added_helper;
};

static struct drain {
    struct os_lock control; /* for starting and ending the threads */
    struct os_lock turn;    /* for the first thread's worker, while there is no such thread */
    struct drain_thread watcher, threads[THREADS_MAX];
    _Atomic unsigned thread_count;
    _Atomic bool running, threaded, idle, leaving, finishing;
    _Atomic uint32_t wakes, helper_wakes, watcher_wakes;
    bool watched, complete;
} drain = {.control = OS_LOCK_INIT, .turn = OS_LOCK_INIT};

/* ---- The threads ---------------------------------------------------------------------------- */

/* Before a thread's start returns, since the program's next call may depend on drain_thread_id().
 */
static void enter(void *argument)
{
    struct drain_thread *thread = argument;
    thread_mute();
    thread->tid = os_thread_id();
    if (thread != &drain.watcher)
        output_make_private();
}

static int add_thread(void *(*run)(void *))
{
    unsigned count = drain.thread_count;
    if (count && count >= MIN(session.drain_threads, THREADS_MAX))
        return 0;
    struct drain_thread *thread = &drain.threads[count];
    thread->added_helper = false;
    int error = background_start(&thread->handle, "tandem-drain", enter, run, thread);
    if (!error)
        drain.thread_count = count + 1;
    return error;
}

/* Helpers sleep until there is a backlog. The newest starts another when it finds one, and the
 * first thread never does: pthread_create() allocates, and could wait for a producer that holds
 * the allocator's lock while it waits for the drain. */
static void *run_helper(void *argument)
{
    struct drain_thread *thread = argument;
    struct worker *worker = &thread->worker;
    for (uint32_t wakes = drain.helper_wakes; !drain.leaving; wakes = drain.helper_wakes) {
        bool backlog = pool_is_filled(2) && sink_is_open();
        if (backlog && !worker->encoder)
            worker->encoder = encoder_create();
        if (backlog && !thread->added_helper && thread == &drain.threads[drain.thread_count - 1]) {
            thread->added_helper = true;
            add_thread(run_helper);
        }
        if (!backlog || !worker->encoder || !pass_run(worker, PASS_WHOLE_CHUNKS, false))
            os_wait(&drain.helper_wakes, wakes, 3600 * NS_PER_S);
    }
    return NULL;
}

static void write_the_rest(void)
{
    struct worker *worker = &drain.threads[0].worker;
    os_lock(&drain.turn);
    pass_run(worker, PASS_EVERYTHING, false);
    drain.complete = sink_is_open() && sink_close(worker->encoder, &worker->block);
    drain.running = false;
    os_unlock(&drain.turn);
}

static void set_threaded(bool threaded)
{
    os_lock(&drain.turn);
    drain.threaded = threaded;
    os_unlock(&drain.turn);
}

static void drain_until_leaving(struct worker *worker)
{
    uint64_t flush_ns = clock_read_ns(CLOCK_MONOTONIC) + FLUSH_NS;
    unsigned flushes = 0, quiet_polls = QUIET_POLLS_MAX;
    for (uint32_t wakes = drain.wakes; !drain.leaving; wakes = drain.wakes) {
        uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
        enum pass_kind kind = pool_is_filled(6) ? PASS_WHOLE_PAGES : PASS_WHOLE_CHUNKS;
        bool reap = pool_wants_reaping();
        uint64_t change_ns = capture_poll(now_ns);
        if (now_ns >= flush_ns) {
            kind = PASS_EVERYTHING;
            flush_ns = now_ns + FLUSH_NS;
            reap |= ++flushes % FLUSHES_PER_REAP == 0;
        }
        if (drain.thread_count > 1 && pool_is_filled(2))
            os_signal(&drain.helper_wakes);
        bool took = pass_run(worker, kind, reap);
        if (took && pool_is_filled(1))
            continue;

        quiet_polls = took && kind != PASS_EVERYTHING ? 0 : quiet_polls + 1;
        int64_t sleep_ns = (int64_t)(MIN(flush_ns, change_ns) - clock_read_ns(CLOCK_MONOTONIC));
        drain.idle = quiet_polls >= QUIET_POLLS_MAX;
        os_wait(&drain.wakes, wakes, drain.idle ? MAX(sleep_ns, 0) : POLL_NS);
        if (drain.wakes != wakes)
            quiet_polls = 0;
    }
}

static void *run_first(void *argument)
{
    struct drain_thread *thread = argument;
    drain_until_leaving(&thread->worker);
    if (!drain.finishing)
        set_threaded(false);
    os_signal(&drain.helper_wakes);
    for (unsigned i = 1; i < drain.thread_count; i++)
        pthread_join(drain.threads[i].handle, NULL);
    if (drain.finishing)
        write_the_rest();
    return NULL;
}

/* Does what needs the program's descriptors, which the other threads do not have. */
static void *run_watcher(void *)
{
    for (uint32_t wakes = drain.watcher_wakes; !drain.leaving; wakes = drain.watcher_wakes) {
        sink_say_failure();
        os_wait(&drain.watcher_wakes, wakes, NS_PER_S);
        if (!drain.leaving && background_is_all_that_runs()) {
            thread_unmute();
            exit(0);
        }
    }
    return NULL;
}

/* The next two need the control lock. */
static void start_threads(void)
{
    drain.leaving = false;
    drain.thread_count = 0;
    drain.watched = !background_start(&drain.watcher.handle, "tandem-watch", enter, run_watcher,
                                      &drain.watcher);
    set_threaded(drain.watched);
    if (!drain.watched || add_thread(run_first))
        set_threaded(false);
    else
        add_thread(run_helper);
    capture_refresh();
}

static void end_threads(void)
{
    drain.leaving = true;
    os_signal(&drain.wakes);
    os_signal(&drain.watcher_wakes);
    if (drain.watched && drain.thread_count)
        pthread_join(drain.threads[0].handle, NULL);
    if (drain.watched && !pthread_equal(pthread_self(), drain.watcher.handle))
        pthread_join(drain.watcher.handle, NULL);
    drain.threaded = drain.watched = false;
}

void drain_start(bool with_threads)
{
    os_lock(&drain.control);
    if (!atomic_exchange(&drain.running, true) && with_threads)
        start_threads();
    os_unlock(&drain.control);
}

bool drain_leave(void)
{
    thread_mute();
    os_lock(&drain.control);
    if (!drain.watched)
        return false;
    end_threads();
    os_thread_wait_until_gone(session.pid, drain.watcher.tid);
    for (unsigned i = 0; i < drain.thread_count; i++)
        os_thread_wait_until_gone(session.pid, drain.threads[i].tid);
    os_lock(&drain.turn);
    output_descriptor(); /* theirs have gone with them, and the path may not lead there for long */
    os_unlock(&drain.turn);
    return true;
}

void drain_return(bool with_threads)
{
    if (with_threads && session.state == SESSION_RECORDING)
        start_threads();
    else if (session.state == SESSION_RECORDING)
        capture_refresh();
    os_unlock(&drain.control);
    thread_unmute();
}

bool drain_finish(void)
{
    os_lock(&drain.control);
    drain.finishing = true;
    end_threads();
    if (drain.running) {
        struct os_hush hush = os_hush_begin();
        write_the_rest();
        os_hush_end(&hush);
    }
    os_unlock(&drain.control);
    return drain.complete;
}

/* ---- For the program's threads -------------------------------------------------------------- */

bool drain_is_running(void)
{
    return atomic_load_explicit(&drain.running, memory_order_relaxed);
}

bool drain_has_threads(void)
{
    return atomic_load_explicit(&drain.threaded, memory_order_relaxed);
}

uint32_t drain_thread_id(void)
{
    return drain.leaving ? 0 : drain.watcher.tid;
}

uint64_t drain_stand_in(bool urgent)
{
    capture_poll(clock_read_ns(CLOCK_MONOTONIC));
    if (!urgent && !pool_is_filled(2) && !pool_wants_reaping())
        return 0;
    uint64_t before_ticks = tandem_recorder_ticks();
    struct os_hush hush = os_hush_begin();
    os_lock(&drain.turn);
    if (drain.running && !drain.threaded)
        pass_run(&drain.threads[0].worker, PASS_EVERYTHING, true);
    os_unlock(&drain.turn);
    os_hush_end(&hush);
    sink_say_failure();
    return tandem_recorder_ticks() - before_ticks;
}

void drain_wake(void)
{
    os_signal(&drain.wakes);
}

void drain_wake_if_idle(void)
{
    if (drain.idle && atomic_exchange(&drain.idle, false))
        drain_wake();
}

void drain_wake_watcher(void)
{
    os_signal(&drain.watcher_wakes);
}

void drain_after_fork(void)
{
    drain = (struct drain){.control = OS_LOCK_INIT, .turn = OS_LOCK_INIT};
    background_after_fork();
    sink_after_fork();
}
