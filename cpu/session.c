#include "cpu/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu/drain.h"
#include "cpu/heap.h"
#include "cpu/notes.h"
#include "cpu/output.h"
#include "cpu/recorder.h"
#include "cpu/sink.h"
#include "cpu/thread.h"
#include "trace/format/host.h"

/* Set from the start, so that a zone that runs before our constructor takes the slow path and
 * starts the recording. */
uint32_t tandem_v1_recording = RECORDING_ARMED;

struct session session = {.lock = OS_LOCK_INIT};

static bool configured;
static _Atomic bool constructed; /* the C library is far enough along to start threads */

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
    uint64_t instance = os_random();
    session.pid = (uint32_t)getpid();
    if (!output_create(instance))
        return false;
    bool pooled = pool_create(instance, output_path());
    struct spool_stream *notes = pooled ? notes_open() : NULL;
    if (notes && sink_open(instance, notes))
        return true;
    output_close();
    unlink(output_path());
    if (pooled)
        unlink(pool_path());
    return false;
}

/* The lock keeps the table of sites whole, for the child to take over. */
static void before_fork(void)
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
    if (session.state == SESSION_RECORDING)
        session.state = SESSION_UNSTARTED;
    capture_after_fork();
    os_unlock(&session.lock);
    errno = saved_errno;
}

/* The part of starting that allocates. */
static void start_threads(void)
{
    static bool watches_forks;
    thread_mute();
    if (!watches_forks)
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    watches_forks = true;
    /* Not on the drain, where its descriptors would race with a program that arranges its own. */
    if (!session.epoch)
        spool_sweep(NULL);
    drain_start();
    thread_unmute();
}

/* Starts from the state `from`, unless another thread just has. */
static bool start(enum session_state from, const char *path)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    os_lock(&session.lock);
    bool starting = session.state == from;
    if (starting) {
        thread_mute();
        if (((configured && !path) || configure(path)) && open_files()) {
            session.state = SESSION_RECORDING;
        } else {
            session_abandon();
            if (!pool_spool.header)
                session.state = SESSION_OFF;
        }
        thread_unmute();
    }
    os_unlock(&session.lock);
    if (starting && session.state == SESSION_RECORDING) {
        capture_refresh();
        if (constructed)
            start_threads();
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return session.state == SESSION_RECORDING;
}

bool session_start_slow(void)
{
    return start(SESSION_UNSTARTED, NULL);
}

void session_abandon(void)
{
    session.state = SESSION_OVER;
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
    /* A child of vfork() that calls exit() must not end its parent's recording. */
    if (session.state == SESSION_RECORDING && session.pid != (uint32_t)getpid())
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

void tandem_recorder_say(const char *format, ...)
{
    char line[PATH_MAX + 512] = "tandem: ";
    size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used - 1, format, arguments);
    va_end(arguments);
    used = strlen(line);
    line[used++] = '\n';
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (void)!write(STDERR_FILENO, line, used);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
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
