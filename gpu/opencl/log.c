/* Hands records from the launching threads to the collector, and keeps the unfinished ones. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/opencl/queue.h"

enum {
    LINE_WORDS = 8,
    AHEAD_WORDS = 4 * LINE_WORDS,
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
    bool appended = log_append(&queue->incoming, record);
    pthread_mutex_unlock(&queue->mutex);
    if (TANDEM_UNLIKELY(!appended))
        lose(queue, record);
}

/* Commands finish in any order, so every record is tried. Returns how many were settled. */
static uint64_t sweep(tandem_cl_context *queue, struct log *log)
{
    uint64_t settled = 0;
    size_t kept = 0;
    for (size_t at = 0, words; at < log->count; at += words) {
        const struct record *record = (const struct record *)(log->words + at);
        words = record->words;
        if (record_settle(queue, record)) {
            settled++;
            continue;
        }
        if (kept != at)
            memmove(log->words + kept, record, words * sizeof *log->words);
        kept += words;
    }
    log->count = kept;
    return settled;
}

static void trim(struct log *log)
{
    if (!log->count && log->capacity > LOG_KEPT_WORDS)
        log_free(log);
}

bool queue_collect(tandem_cl_context *queue)
{
    struct log *taken = &queue->taken, spare = *taken;
    pthread_mutex_lock(&queue->mutex);
    *taken = queue->incoming;
    queue->incoming = spare;
    pthread_mutex_unlock(&queue->mutex);
    if (!taken->count && !queue->pending.count)
        return false;

    /* Oldest first: a zone's record follows those inside it, so one pass settles them all. */
    uint64_t settled = sweep(queue, &queue->pending);
    settled += sweep(queue, taken);
    for (size_t at = 0; at < taken->count;) {
        const struct record *record = (const struct record *)(taken->words + at);
        at += record->words;
        if (!log_append(&queue->pending, record))
            lose(queue, record);
    }
    taken->count = 0;
    trim(taken);
    trim(&queue->pending);
    queue->settled += settled;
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
