#include "cpu/session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu/drain.h"
#include "cpu/heap.h"
#include "cpu/intercept.h"
#include "cpu/notes.h"
#include "cpu/output.h"
#include "cpu/recorder.h"
#include "cpu/say.h"
#include "cpu/sink.h"
#include "cpu/thread.h"
#include "trace/format/host.h"

/* Set from the start, so that a zone that runs before our constructor takes the slow path and
 * starts the recording. */
uint32_t tandem_v1_recording = RECORDING_ARMED;

struct session session = {.lock = OS_LOCK_INIT};

static bool configured;
static _Atomic bool constructed; /* the C library is far enough along to start threads */
static bool threadless;          /* it was not told of the fork that made this process */
static _Atomic enum session_state unwiped_state;

static void set_state(enum session_state state)
{
    session.state = state;
    unwiped_state = state;
}

/* With no `path`, the environment says whether and where to record. */
static bool configure(const char *path)
{
    os_find_environment();
    if (!output_configure(path))
        return false;
    const char *on_full = secure_getenv("TANDEM_ON_FULL");
    session.drop_when_full = on_full && !strcmp(on_full, "drop");
    if (on_full && !session.drop_when_full && strcmp(on_full, "wait") != 0)
        tandem_recorder_say("TANDEM_ON_FULL is neither wait nor drop; using wait");
    const char *clock = secure_getenv("TANDEM_CLOCK");
    session.counter = clock && !strcmp(clock, "os") ? COUNTER_RAW_NS : os_best_counter();
    /* One drain thread keeps up with about three producers that do nothing else. */
    const char *threads = secure_getenv("TANDEM_DRAIN_THREADS");
    session.drain_threads = threads ? (unsigned)strtoul(threads, NULL, 10) : host_cpu_count() / 3;
    capture_configure();
    configured = true;
    return true;
}

static bool open_files(void)
{
    uint64_t instance = session.instance = os_random();
    session.pid = (uint32_t)getpid();
    if (!output_create(instance))
        return false;
    bool pooled = pool_create(instance, output_path());
    struct spool_stream *notes = pooled ? notes_open() : NULL;
    if (notes && sink_open(instance, notes))
        return true;
    if (pooled && !notes)
        say_not_recording("the spool has no room");
    output_close();
    unlink(output_path());
    if (pooled)
        unlink(pool_path());
    return false;
}

/* The lock keeps the table of sites whole, for the child to take over. */
void session_before_fork(void)
{
    os_lock(&session.lock);
    thread_mute();
}

static void after_fork_in_parent(void)
{
    thread_unmute();
    os_unlock(&session.lock);
}

/* Most children go on to exec, so this one gets a file only when it records something. */
static void after_fork_in_child(void)
{
    int saved_errno = errno;
    heap_after_fork();
    thread_after_fork();
    drain_after_fork();
    pool_after_fork();
    output_close();
    session.epoch++;
    session.span_runs = session.lost = 0;
    session.pid = (uint32_t)getpid();
    set_state(unwiped_state == SESSION_RECORDING ? SESSION_UNSTARTED : unwiped_state);
    capture_after_fork();
    os_unlock(&session.lock);
    errno = saved_errno;
}

void session_after_bare_fork(bool in_child)
{
    threadless |= in_child;
    (in_child ? after_fork_in_child : after_fork_in_parent)();
}

void session_check_stray_slow(void)
{
    /* In this order, against set_state(). */
    if (unwiped_state == SESSION_UNSTARTED || session.state != SESSION_UNSTARTED)
        return;
    bool was_recording = unwiped_state == SESSION_RECORDING;
    thread_mute();
    session.epoch++;
    session.lock = (struct os_lock)OS_LOCK_INIT;
    session_abandon();
    if (was_recording) {
        pool_disown();
        say_not_recording("process %d was cloned behind the C library's back, and its first zones "
                          "may show as its parent's",
                          getpid());
    }
}

bool session_is_ours(void)
{
    return !session.pid || session.pid == (uint32_t)getpid();
}

/* A process ends with its last thread, so ours have to go if they cannot tell when that is. */
static void main_thread_exits(void *)
{
    if (os_can_count_threads())
        return;
    drain_leave();
    drain_return(false);
}

/* The part of starting that allocates. */
static void start_threads(void)
{
    static bool watching;
    static pthread_key_t main_key;
    thread_mute();
    if (!watching) {
        watching = true;
        pthread_atfork(session_before_fork, after_fork_in_parent, after_fork_in_child);
        pthread_key_create(&main_key, main_thread_exits);
        os_wipe_on_fork(&session.state, SESSION_PAGE_SIZE);
        intercept_install(!constructed);
        spool_sweep(NULL);
    }
    if (!threadless && os_thread_id() == session.pid)
        pthread_setspecific(main_key, &main_key);
    drain_start(!threadless);
    thread_unmute();
}

/* Starts from the state `from`, unless another thread just has. */
static bool start(enum session_state from, const char *path)
{
    struct os_hush hush = os_hush_begin();
    session_check_stray();
    os_lock(&session.lock);
    bool starting = session.state == from;
    if (starting) {
        thread_mute();
        if (((configured && !path) || configure(path)) && open_files()) {
            set_state(SESSION_RECORDING);
        } else {
            session_abandon();
            if (!pool_spool.header)
                set_state(SESSION_OFF);
        }
        thread_unmute();
    }
    os_unlock(&session.lock);
    if (starting && session.state == SESSION_RECORDING) {
        capture_refresh();
        if (constructed)
            start_threads();
    }
    os_hush_end(&hush);
    return session.state == SESSION_RECORDING;
}

bool session_start_slow(void)
{
    return start(SESSION_UNSTARTED, NULL);
}

void session_start_early(void)
{
    /* A bare fork's child may be on a stack that is too small. */
    if (!threadless && session_is_ours())
        session_start();
}

void session_abandon(void)
{
    set_state(SESSION_OVER);
    __atomic_store_n(&tandem_v1_recording, 0, __ATOMIC_RELAXED);
}

__attribute__((constructor)) static void construct(void)
{
    int saved_errno = errno;
    if (session_start())
        start_threads();
    constructed = true;
    errno = saved_errno;
}

tandem_status tandem_start(const char *path)
{
    if (!path || !*path)
        return TANDEM_ERROR_ARGUMENT;
    if (session_start())
        return TANDEM_OK;
    if (session.state == SESSION_OVER)
        return TANDEM_ERROR_STATE;
    return start(SESSION_OFF, path) ? TANDEM_OK : TANDEM_ERROR_OUTPUT;
}

tandem_status tandem_stop(void)
{
    if (!session_is_ours())
        return TANDEM_ERROR_STATE;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    void (*before_stop)(void) = atomic_exchange(&session.before_stop, NULL);
    if (before_stop)
        before_stop();
    os_lock(&session.lock);
    enum session_state state = session.state;
    if (state != SESSION_OFF)
        session_abandon();
    os_unlock(&session.lock);
    tandem_status status = TANDEM_ERROR_STATE;
    if (state == SESSION_RECORDING) {
        thread_mute();
        pool_close();
        status = drain_finish() ? TANDEM_OK : TANDEM_ERROR_OUTPUT;
        if (status == TANDEM_OK)
            unlink(pool_path());
        thread_unmute();
    }
    sink_say_failure();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return status;
}

/* Runs after the destructors of everything that links to this library. */
__attribute__((destructor)) static void destruct(void)
{
    session.before_stop = NULL; /* the drivers may be gone; gpu/ has an exit handler for this */
    tandem_stop();
}

bool tandem_is_recording(void)
{
    return session_start();
}

uint64_t tandem_recorder_ticks(void)
{
    return counter_read(session.counter);
}

uint32_t tandem_recorder_epoch(void)
{
    return session.epoch;
}

const char *tandem_status_text(tandem_status status)
{
    static const char *const texts[] = {
        [TANDEM_OK] = "success",
        [TANDEM_ERROR_ARGUMENT] = "an argument is NULL or out of range",
        [TANDEM_ERROR_MEMORY] = "out of memory",
        [TANDEM_ERROR_UNSUPPORTED] = "this device or queue cannot be timed",
        [TANDEM_ERROR_DRIVER] = "a driver call failed",
        [TANDEM_ERROR_STATE] = "not possible at this point in the recording",
        [TANDEM_ERROR_OUTPUT] = "the trace cannot be written"};
    return (size_t)status < COUNT_OF(texts) ? texts[status] : "unknown status";
}
