/* A timed command queue, as the engine's own files see it. */
#ifndef TANDEM_GPU_OPENCL_QUEUE_H
#define TANDEM_GPU_OPENCL_QUEUE_H

#include "gpu/opencl/engine.h"
#include "trace/format/table.h"

/* Records that may await their results on one queue. The driver holds several times as much for
 * each as we do, so this is only reached when the queue has stopped making progress. */
#define QUEUE_PENDING_MAX (UINT64_C(1) << 20)

/* Records, one after another, from the word `first` up to `count`. */
struct log {
    uint64_t *words;
    size_t first, count, capacity;
};

struct tandem_cl_context {
    /* Fixed. */
    cl_command_queue handle;
    cl_context context; /* retained */
    struct device_clock *clock;
    uint32_t id, number;
    uint32_t generation; /* queue_generation, for as long as the queue is of this process */
    bool in_order;

    /* The launching threads'. The queue is freed once it has no holds and the counts agree. */
    _Atomic uint32_t holds;
    _Atomic uint64_t admitted, settled;
    pthread_mutex_t mutex; /* for these two */
    struct log incoming;
    bool awake; /* the collector polls it, or is about to. So it does from the last hold on */

    /* The collector's. */
    struct tandem_cl_context *next_awake;
    struct tandem_cl_context *next_of_clock, **clock_link; /* NULL until it is first polled */
    uint32_t polls;
    struct log taken, pending;
    struct table groups; /* a zone's span id -> what has finished inside it */
};

/* Counts forks, from 1. */
extern uint32_t queue_generation;

static inline bool queue_is_live(const tandem_cl_context *queue)
{
    return queue && queue->generation == queue_generation;
}

static inline void queue_cancel(tandem_cl_context *queue)
{
    queue->settled++;
}

/* Reserves a place for one record, which queue_push() must then fill or queue_cancel() give up. */
static inline bool queue_admit(tandem_cl_context *queue)
{
    uint64_t settled = atomic_load_explicit(&queue->settled, memory_order_relaxed);
    uint64_t admitted = atomic_fetch_add_explicit(&queue->admitted, 1, memory_order_relaxed);
    if (TANDEM_LIKELY((int64_t)(admitted - settled) < (int64_t)QUEUE_PENDING_MAX))
        return true;
    queue_cancel(queue);
    return false;
}

/* ---- log.c ---------------------------------------------------------------------------------- */

/* Appends a copy of `record`, and of what follows it in memory. */
void queue_push(tandem_cl_context *queue, const struct record *record);

/* Completes what has finished. Unless `thorough`, it may overlook some behind a long backlog.
 * Returns whether the queue had any records. */
bool queue_collect(tandem_cl_context *queue, bool thorough);

void queue_free_logs(tandem_cl_context *queue);

/* ---- queue.c -------------------------------------------------------------------------------- */

/* Has the collector poll the queue. For the thread that has just set `awake`. */
void queue_wake(tandem_cl_context *queue);

void queue_set_name(const tandem_cl_context *queue, const char *name);
void queue_calibrate(tandem_cl_context *queue);

/* ---- result.c ------------------------------------------------------------------------------- */

/* If the record's work has ended, completes it, releases its event and returns true. */
bool record_settle(tandem_cl_context *queue, const struct record *record);

/* ---- spans.c -------------------------------------------------------------------------------- */

bool spans_add(cl_event event, uint64_t id);
void spans_remove(cl_event event);
void spans_after_fork(void);

#endif
