#include "tool/viewer/source.h"

#include <sys/stat.h>

#include "trace/format/clock.h"
#include "trace/parts.h"
#include "trace/progress.h"

#define PATIENCE_NS (300 * NS_PER_MS) /* before the page is served with a progress bar */
#define POLL_NS (300 * NS_PER_MS)
#define RECHECK_NS (2 * NS_PER_S) /* a process that is killed changes no file */
#define LAG_NS (5 * NS_PER_S)     /* how long a slow page may keep its edition from being retired */

enum {
    REST_FACTOR = 4, /* following a live trace takes a fifth of a core at most */
    RECENT_SECONDS = 5
};

struct source {
    const char *const *paths;
    size_t path_count;
    void (*say)(const char *text);
    pthread_t thread;
    struct progress progress;
    pthread_mutex_t files_lock;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct edition *editions[2]; /* the latest, and the one that a page may still be showing */
    uint64_t behind_ns; /* when the older was last asked for, or 0 once the latest has been */
    bool live, settled;
    char *failure;
};

/* What can be seen of the files without opening them. */
struct look {
    uint64_t signature;
    bool has_parts, recent;
};

static void look_at(struct look *look, const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return;
    look->signature = 31 * look->signature + status.st_ino + (uint64_t)status.st_size;
    look->has_parts |= S_ISDIR(status.st_mode);
    look->recent |= time(NULL) - status.st_mtime < RECENT_SECONDS;
}

static struct look look_at_files(const struct source *source)
{
    struct look look = {0};
    for (size_t i = 0; i < source->path_count; i++) {
        char *folder = text_format("%s" PARTS_SUFFIX "/", source->paths[i]);
        glob_t parts = parts_list(source->paths[i]);
        bool had_parts = look.has_parts;
        look_at(&look, source->paths[i]);
        look.has_parts = had_parts;
        look_at(&look, folder);
        for (size_t part = 0; part < parts.gl_pathc; part++)
            look_at(&look, parts.gl_pathv[part]);
        globfree(&parts);
        free(folder);
    }
    return look;
}

static struct edition *edition_create(struct trace *trace, uint32_t number)
{
    struct edition *edition = allocate(1, sizeof *edition);
    *edition = (struct edition){.number = number,
                                .trace = trace,
                                .symbols = symbols_create(trace),
                                .pixels_lock = PTHREAD_MUTEX_INITIALIZER,
                                .pixels = pixels_create(trace),
                                .users = 1};
    return edition;
}

void edition_release(struct edition *edition)
{
    if (!edition || --edition->users)
        return;
    if (edition->events)
        events_destroy(edition->events);
    pixels_destroy(edition->pixels);
    symbols_destroy(edition->symbols);
    trace_close(edition->trace);
    free(edition);
}

/* The first edition is shown before its events are ready. Later ones wait for theirs, so that no
 * track comes and goes. */
static void publish(struct source *source, struct trace *trace, bool live)
{
    const struct edition *latest = source->editions[0];
    struct edition *edition = edition_create(trace, latest ? latest->number + 1 : 1);
    if (latest)
        edition->events = events_build(trace);
    for (size_t i = 0; !latest && !live && i < trace->notices.count; i++)
        source->say(trace->notices.items[i]);
    pthread_mutex_lock(&source->lock);
    struct edition *retired = source->editions[1];
    source->editions[1] = source->editions[0];
    source->editions[0] = edition;
    source->live = live;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    edition_release(retired);
    if (!edition->events)
        edition->events = events_build(trace);
}

static bool is_running(const struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++)
        if (trace->processes.items[i]->ending == ENDING_RUNNING)
            return true;
    return false;
}

/* With the lock held. */
static void wait_for_change(struct source *source, uint64_t ns)
{
    uint64_t until_ns = clock_read_ns(CLOCK_MONOTONIC) + ns;
    struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};
    pthread_cond_timedwait(&source->changed, &source->lock, &until);
}

static void *follow(void *argument)
{
    struct source *source = argument;
    progress_watch(&source->progress);
    uint64_t opened_signature = 0, opened_ns = 0;
    for (bool running = false, going = true; going;) {
        char *error = NULL;
        struct trace *trace = NULL;
        pthread_mutex_lock(&source->files_lock);
        struct look look = look_at_files(source);
        uint64_t began_ns = clock_read_ns(CLOCK_MONOTONIC);
        if (!source->editions[0] || look.signature != opened_signature ||
            (running && began_ns - opened_ns > RECHECK_NS))
            trace = trace_open(source->paths, source->path_count, TRACE_SUMMARIES, &error);
        pthread_mutex_unlock(&source->files_lock);
        running = trace ? is_running(trace) : running;
        bool live = running || (look.has_parts && look.recent);
        if (trace) {
            opened_signature = look.signature;
            opened_ns = began_ns;
            publish(source, trace, live);
        }
        uint64_t took_ns = clock_read_ns(CLOCK_MONOTONIC) - began_ns;

        pthread_mutex_lock(&source->lock);
        source->live = live;
        /* A recording that has only just begun has nothing to open yet. */
        if (!source->editions[0] && !live)
            source->failure = error;
        else
            free(error);
        source->settled = source->failure || (!running && !look.has_parts);
        pthread_cond_broadcast(&source->changed);
        if (!source->settled && !source->progress.stopped)
            wait_for_change(source, MAX(POLL_NS, REST_FACTOR * took_ns));
        while (!source->settled && !source->progress.stopped && source->behind_ns &&
               clock_read_ns(CLOCK_MONOTONIC) - source->behind_ns < LAG_NS)
            wait_for_change(source, POLL_NS);
        going = !source->settled && !source->progress.stopped;
        pthread_mutex_unlock(&source->lock);
    }
    return NULL;
}

struct source *source_open(const char *const *paths, size_t count, void (*say)(const char *text))
{
    struct source *source = allocate(1, sizeof *source);
    *source = (struct source){.paths = paths,
                              .path_count = count,
                              .say = say,
                              .files_lock = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&source->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    /* It changes the environment the first time only, which must not be on the other thread. */
    symbols_destroy(symbols_create(&(struct trace){0}));
    pthread_mutex_lock(&source->lock);
    must(!pthread_create(&source->thread, NULL, follow, source));
    do
        wait_for_change(source, PATIENCE_NS);
    while (!source->editions[0] && !source->failure && !source->live && !source->progress.done);
    pthread_mutex_unlock(&source->lock);
    return source;
}

void source_close(struct source *source)
{
    pthread_mutex_lock(&source->lock);
    source->progress.stopped = true;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    pthread_join(source->thread, NULL);
    for (size_t i = 0; i < COUNT_OF(source->editions); i++)
        edition_release(source->editions[i]);
    FREE_ALL(source->failure, source);
}

struct source_state source_state(struct source *source)
{
    pthread_mutex_lock(&source->lock);
    struct source_state state = {progress_fraction(&source->progress), source->live,
                                 source->settled, source->failure};
    pthread_mutex_unlock(&source->lock);
    return state;
}

struct edition *source_take(struct source *source, uint32_t number)
{
    pthread_mutex_lock(&source->lock);
    struct edition *edition = source->editions[0];
    if (number && edition && edition->number != number)
        edition = source->editions[1] && source->editions[1]->number == number ? source->editions[1]
                                                                               : NULL;
    if (edition && number)
        source->behind_ns = edition == source->editions[0] ? 0 : clock_read_ns(CLOCK_MONOTONIC);
    if (edition)
        edition->users++;
    pthread_mutex_unlock(&source->lock);
    return edition;
}

void source_hold(struct source *source)
{
    pthread_mutex_lock(&source->files_lock);
}

void source_resume(struct source *source)
{
    pthread_mutex_unlock(&source->files_lock);
}
