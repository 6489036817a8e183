/* Hands records from the launching threads to the collector, and keeps the unfinished ones. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/opencl/queue.h"

enum {
    LINE_WORDS = 8,
    AHEAD_WORDS = 4 * LINE_WORDS,
    /* An in-order queue is swept until this many records in a row are unfinished, and to its end
     * only now and then: threads log their commands in another order than they enqueue them. */
    PATIENCE_RECORDS = 64,
    THOROUGH_EVERY = 128,
    LOG_FIRST_WORDS = 512,
    LOG_KEPT_WORDS = 1 << 17 /* a log that a burst made larger than this is freed once empty */
};

static __attribute__((noinline)) bool log_grow(struct log *log, size_t extra)
{
    int saved_errno = errno;
    size_t capacity = MAX(MAX(2 * log->capacity, log->count + extra), LOG_FIRST_WORDS);
    uint64_t *words = realloc(log->words, capacity * sizeof *words);
    if (words) {
        log->words = words;
        log->capacity = capacity;
    }
    errno = saved_errno;
    return words;
}

static void log_free(struct log *log)
{
    free(log->words);
    *log = (struct log){0};
}

static inline bool log_append(struct log *log, const struct record *record)
{
    if (TANDEM_UNLIKELY(record->words > log->capacity - log->count) &&
        !log_grow(log, record->words))
        return false;
    uint64_t *at = log->words + log->count;
    log->count += record->words;
    /* The collector's core had these lines last. */
    __builtin_prefetch(at + AHEAD_WORDS, 1);
    __builtin_prefetch(at + AHEAD_WORDS + LINE_WORDS, 1);
    if (record->words == RECORD_WORDS(sizeof *record))
        memcpy(at, record, sizeof *record);
    else
        memcpy(at, record, record->words * sizeof *at);
    return true;
}

/* The work stays in the trace as unfinished. */
static void lose(tandem_cl_context *queue, const struct record *record)
{
    tandem_recorder_problem(record->launch.span.site, "OpenCL work was dropped: out of memory", 1);
    if (record->flags & RECORD_PUBLISHED)
        spans_remove(record->event);
    if (record->event)
        DRIVER->clReleaseEvent(record->event);
    queue_cancel(queue);
}

void queue_push(tandem_cl_context *queue, const struct record *record)
{
    pthread_mutex_lock(&queue->mutex);
    bool appended = log_append(&queue->incoming, record), was_awake = queue->awake;
    queue->awake = true;
    pthread_mutex_unlock(&queue->mutex);
    if (TANDEM_UNLIKELY(!was_awake))
        queue_wake(queue);
    if (TANDEM_UNLIKELY(!appended))
        lose(queue, record);
}

struct sweep {
    size_t patience, unfinished; /* in a row */
    uint64_t settled;
};

/* Tries the records, oldest first, and keeps those that are not settled. */
static void sweep_log(struct sweep *sweep, tandem_cl_context *queue, struct log *log)
{
    size_t kept = log->first, at = log->first;
    for (size_t words; at < log->count && sweep->unfinished < sweep->patience; at += words) {
        const struct record *record = (const struct record *)(log->words + at);
        words = record->words;
        if (record_settle(queue, record)) {
            sweep->settled++;
            sweep->unfinished = 0;
            continue;
        }
        sweep->unfinished++;
        if (kept != at)
            memmove(log->words + kept, record, words * sizeof *log->words);
        kept += words;
    }
    if (kept == at)
        return;

    /* The gap is closed from the front, since what was not tried may be long. */
    size_t size = kept - log->first;
    memmove(log->words + at - size, log->words + log->first, size * sizeof *log->words);
    log->first = at - size;
    if (2 * log->first >= log->count) {
        log->count -= log->first;
        memmove(log->words, log->words + log->first, log->count * sizeof *log->words);
        log->first = 0;
    }
}

static void trim(struct log *log)
{
    if (!log->count && log->capacity > LOG_KEPT_WORDS)
        log_free(log);
}

bool queue_collect(tandem_cl_context *queue, bool thorough)
{
    struct log *taken = &queue->taken, spare = *taken;
    pthread_mutex_lock(&queue->mutex);
    *taken = queue->incoming;
    queue->incoming = spare;
    pthread_mutex_unlock(&queue->mutex);
    if (!taken->count && !queue->pending.count)
        return false;

    /* Oldest first: a zone's record follows those inside it, so one pass settles them all. */
    thorough |= !queue->in_order || ++queue->polls % THOROUGH_EVERY == 0;
    struct sweep sweep = {.patience = thorough ? SIZE_MAX : PATIENCE_RECORDS};
    sweep_log(&sweep, queue, &queue->pending);
    sweep_log(&sweep, queue, taken);
    for (size_t at = taken->first; at < taken->count;) {
        const struct record *record = (const struct record *)(taken->words + at);
        at += record->words;
        if (!log_append(&queue->pending, record))
            lose(queue, record);
    }
    taken->first = taken->count = 0;
    trim(taken);
    trim(&queue->pending);
    queue->settled += sweep.settled;
    return true;
}

void queue_free_logs(tandem_cl_context *queue)
{
    log_free(&queue->incoming);
    log_free(&queue->taken);
    log_free(&queue->pending);
    for (size_t i = 0; i < queue->groups.capacity; i++)
        free(queue->groups.slots[i].value);
    table_free(&queue->groups);
}
