/* The thread that polls the back ends for results and samples their clocks. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu/pool.h"
#include "cpu/session.h"
#include "gpu/backend.h"

#define BUSY_POLL_NS (5 * NS_PER_MS)
#define IDLE_POLL_NS (25 * NS_PER_MS)
#define POLL_MAX_NS (100 * NS_PER_MS)
#define PATIENCE_S 3

/* A round that was slow, because much is pending, is followed by a pause this many times longer. */
enum {
    REST_FACTOR = 4
};

static struct collector {
    pthread_mutex_t mutex; /* held during every call to a source */
    struct gpu_source *sources;
    pthread_t thread;
    _Atomic pid_t pid;
    _Atomic bool started, stopping, stuck;
    _Atomic uint32_t wakes;
} collector = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void calibrate(struct gpu_source *source)
{
    if (source->calibrate)
        source->calibrate(source);
    source->sampled_ns = clock_read_ns(CLOCK_MONOTONIC);
    source->worked = false;
}

/* Returns whether any source had work. */
static bool poll_sources(void)
{
    bool busy = false;
    pthread_mutex_lock(&collector.mutex);
    for (struct gpu_source **link = &collector.sources; *link && session_start();) {
        struct gpu_source *source = *link;
        bool worked = source->collect(source), done = source->retired && !worked;
        busy |= worked;
        source->worked |= worked;
        int64_t since_ns = (int64_t)(clock_read_ns(CLOCK_MONOTONIC) - source->sampled_ns);
        if (done || since_ns >= (source->worked ? GPU_BUSY_SAMPLE_NS : GPU_IDLE_SAMPLE_NS))
            calibrate(source);
        if (!done) {
            link = &source->next;
            continue;
        }
        *link = source->next;
        if (source->release)
            source->release(source);
    }
    pthread_mutex_unlock(&collector.mutex);
    return busy;
}

static void finish_sources(void)
{
    pthread_mutex_lock(&collector.mutex);
    for (struct gpu_source *source = collector.sources; source; source = source->next) {
        if (source->finish)
            source->finish(source);
        else
            source->collect(source);
        calibrate(source);
    }
    collector.sources = NULL;
    pthread_mutex_unlock(&collector.mutex);
}

static void *run(void *unused)
{
    int64_t sleep_ns = BUSY_POLL_NS;
    for (;;) {
        uint32_t wakes = collector.wakes;
        if (!collector.stopping)
            os_wait(&collector.wakes, wakes, sleep_ns);
        if (collector.stopping) {
            finish_sources();
            return unused;
        }
        uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        sleep_ns = poll_sources() ? BUSY_POLL_NS : IDLE_POLL_NS;
        int64_t took_ns = (int64_t)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
        sleep_ns = MIN(MAX(sleep_ns, REST_FACTOR * took_ns), POLL_MAX_NS);
    }
}

/* Waits for the thread for as long as it runs or is held up by the drain. A program that calls
 * exit() from a signal handler may hold a lock, ours or the driver's, that the thread needs. */
static bool join_unless_stuck(void)
{
    clockid_t clock;
    bool timed = !pthread_getcpuclockid(collector.thread, &clock);
    uint64_t used_ns = 0;
    for (int still = 0; still < PATIENCE_S; still++) {
        uint64_t before_ns = used_ns;
        struct timespec until, used = {0};
        if (timed)
            clock_gettime(clock, &used);
        used_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
        if (used_ns != before_ns || (session_start() && pool_is_filled(6)))
            still = 0;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (!pthread_timedjoin_np(collector.thread, NULL, &until))
            return true;
    }
    return false;
}

static void stop(void)
{
    if (collector.pid != getpid()) /* a child that fork() did not make has no such thread */
        return;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    collector.stopping = true;
    if (atomic_exchange(&collector.started, false)) {
        os_signal(&collector.wakes);
        collector.stuck = pthread_equal(pthread_self(), collector.thread) || !join_unless_stuck();
        if (collector.stuck)
            tandem_recorder_problem(
                0, "the last GPU work was not timed: the driver was blocked at exit", 1);
    }
    if (!collector.stuck)
        finish_sources(); /* those that no thread polled */
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void after_fork_in_child(void)
{
    collector = (struct collector){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void tandem_gpu_source_add(struct gpu_source *source)
{
    /* One exit handler for each back end, told apart by their collect functions: a driver that
     * starts later registers its own handler later, and ours has to run before that one. */
    static bool (*known[8])(struct gpu_source *);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&collector.mutex);
    size_t kind = 0;
    while (kind < COUNT_OF(known) && known[kind] && known[kind] != source->collect)
        kind++;
    if (kind < COUNT_OF(known) && !known[kind]) {
        known[kind] = source->collect;
        atexit(stop);
    }
    source->next = collector.sources;
    source->sampled_ns = clock_read_ns(CLOCK_MONOTONIC);
    source->worked = source->retired = false;
    session.before_stop = stop;
    collector.pid = getpid();
    collector.sources = source;
    if (!collector.started && !collector.stopping) {
        int error = tandem_recorder_start_thread(&collector.thread, "tandem-gpu", run, NULL);
        collector.started = !error;
        if (error)
            tandem_recorder_say("GPU work is collected only at exit: cannot start a thread: %s",
                                strerror(error));
    }
    pthread_mutex_unlock(&collector.mutex);
    errno = saved_errno;
}

/* Takes the lock. Returns the link to the source, which points to NULL if it is not polled. */
static struct gpu_source **lock_source(const struct gpu_source *source)
{
    pthread_mutex_lock(&collector.mutex);
    struct gpu_source **link = &collector.sources;
    while (*link && *link != source)
        link = &(*link)->next;
    return link;
}

void tandem_gpu_source_remove(struct gpu_source *source)
{
    struct gpu_source **link = lock_source(source);
    if (*link) {
        source->collect(source);
        calibrate(source);
        *link = source->next;
    }
    pthread_mutex_unlock(&collector.mutex);
}

void tandem_gpu_source_retire(struct gpu_source *source)
{
    struct gpu_source **link = lock_source(source);
    if (*link) {
        /* The first call reports the work that it has just completed. */
        source->collect(source);
        source->retired = true;
        if (!source->collect(source)) {
            calibrate(source);
            *link = source->next;
            if (source->release)
                source->release(source);
        }
    }
    pthread_mutex_unlock(&collector.mutex);
}

void tandem_gpu_source_calibrate(struct gpu_source *source)
{
    if (*lock_source(source))
        calibrate(source);
    pthread_mutex_unlock(&collector.mutex);
}
