/* The driver gives only the time between two events, as a float, which is off by 250 us at an
 * hour. So each event is measured from a recent anchor event, and each anchor from the one before
 * it. The anchors, recorded on a stream of their own, are also the clock samples. */
#include "gpu/cuda/timer.h"

#include <stdlib.h>

#include "gpu/cuda/clock.h"
#include "trace/format/clock.h"

#define ZONE_LOST "a CUDA zone was not timed: its context was destroyed or had failed"
#define FIRST_ANCHOR_NS (INT64_C(1) << 50) /* so that no earlier event comes out as zero */
#define PROBE_WAIT_NS 100000
#define ANCHOR_AGE_MAX_NS (2 * GPU_BUSY_SAMPLE_NS)

enum {
    PROBE_TRIES = 3
};

struct stamp {
    struct stamp *next;
    CUevent event;
    cuda_zone *zone;
    uint64_t *time; /* where in the zone the result goes */
};

/* A stream that has zones in progress. Its events finish in order. */
struct queue {
    struct queue *next;
    struct timer *timer;
    uint32_t track;
    cuda_zone *open;
    struct stamp *first, **last;
    size_t users; /* zones whose end is not yet in the list */
};

struct timer {
    struct gpu_source source;
    struct timer *older;
    CUcontext cuda;
    unsigned long long cuda_id; /* a reset keeps the handle and changes this */
    _Atomic bool sample_wanted; /* an idle timer leaves the driver alone */
    _Atomic bool dead;          /* its events have gone with the context, and must not be used */

    /* Guarded by the engine's lock. Only collect() removes a queue, or a stamp from one. */
    struct device_clock clock;
    struct queue *queues;
    struct table by_track; /* the same queues */
    struct stamp *spare;

    /* Used by the source's calls, which come one at a time. */
    CUstream stream;
    CUevent anchor, probe;
    int64_t anchor_ns;    /* 0: no anchor yet */
    uint64_t sampled_ns;  /* on CLOCK_MONOTONIC */
    uint64_t probe_ticks; /* when the probe was recorded; 0 if it is not in flight */
};

/* Makes the context current. Polling an event would break another thread's capture unless this
 * thread's capture mode is relaxed. */
static bool enter(struct timer *timer, CUstreamCaptureMode *mode)
{
    unsigned long long id = 0;
    if (timer->dead || driver.cuCtxGetId(timer->cuda, &id) != CUDA_SUCCESS ||
        id != timer->cuda_id || driver.cuCtxPushCurrent(timer->cuda) != CUDA_SUCCESS) {
        timer->dead = true;
        return false;
    }
    *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(mode);
    return true;
}

static void leave(CUstreamCaptureMode mode)
{
    CUcontext popped;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    driver.cuCtxPopCurrent(&popped);
}

/* ---- The clock ------------------------------------------------------------------------------ */

static CUresult read_event(const struct timer *timer, CUevent event, int64_t *ns)
{
    float milliseconds = 0;
    CUresult result = driver.cuEventQuery(event);
    if (result == CUDA_SUCCESS && timer->anchor_ns)
        result = driver.cuEventElapsedTime(&milliseconds, timer->anchor, event);
    double offset_ns = (double)milliseconds * 1e6;
    *ns = (timer->anchor_ns ? timer->anchor_ns : FIRST_ANCHOR_NS) +
          (int64_t)(offset_ns + (offset_ns < 0 ? -0.5 : 0.5));
    return result;
}

/* Makes the probe the anchor, if it has finished. */
static struct clock_sample land_probe(struct timer *timer)
{
    struct clock_sample sample = {.bracket.before = timer->probe_ticks};
    if (!timer->probe_ticks || read_event(timer, timer->probe, &sample.ns) != CUDA_SUCCESS)
        return (struct clock_sample){0};
    sample.bracket.after = tandem_gpu_host_ticks();
    CUevent old = timer->anchor;
    timer->anchor = timer->probe;
    timer->anchor_ns = sample.ns;
    timer->probe = old;
    timer->probe_ticks = 0;
    return sample;
}

static void add_sample(struct timer *timer, struct clock_sample sample)
{
    engine_lock();
    device_clock_add_sample(&timer->clock, sample);
    engine_unlock();
}

/* A probe can be held up behind the program's work. It is then left for collect() to land. */
static void take_sample(struct timer *timer)
{
    timer->sampled_ns = clock_read_ns(CLOCK_MONOTONIC);
    struct clock_sample best = land_probe(timer);
    for (int i = 0; i < PROBE_TRIES && !timer->probe_ticks; i++) {
        uint64_t before = tandem_gpu_host_ticks();
        if (driver.cuEventRecord(timer->probe, timer->stream) != CUDA_SUCCESS)
            break;
        timer->probe_ticks = before;
        uint64_t deadline_ns = clock_read_ns(CLOCK_MONOTONIC) + PROBE_WAIT_NS;
        do
            best = clock_sample_narrower(best, land_probe(timer));
        while (timer->probe_ticks && clock_read_ns(CLOCK_MONOTONIC) < deadline_ns);
    }
    add_sample(timer, best);
}

static void calibrate(struct gpu_source *source)
{
    struct timer *timer = (struct timer *)source;
    CUstreamCaptureMode mode;
    if (atomic_exchange(&timer->sample_wanted, false) && enter(timer, &mode)) {
        take_sample(timer);
        leave(mode);
    }
}

/* ---- Collecting ----------------------------------------------------------------------------- */

/* Called with the lock, and lets go of it around each call to the driver. A stream that is as fast
 * as this loop must not keep it going, so it stops at the stamp that was last when it began. */
static void collect_queue(struct timer *timer, struct queue *queue, bool alive)
{
    struct stamp **const stop = queue->last;
    for (bool more = true; more && queue->first;) {
        struct stamp *stamp = queue->first;
        int64_t ns = 0;
        engine_unlock();
        CUresult result = alive ? read_event(timer, stamp->event, &ns) : CUDA_ERROR_UNKNOWN;
        uint64_t seen_ticks = tandem_gpu_host_ticks();
        engine_lock();
        if (result == CUDA_ERROR_NOT_READY)
            return;
        more = &stamp->next != stop;
        queue->first = stamp->next;
        if (!queue->first)
            queue->last = &queue->first;
        if (result != CUDA_SUCCESS)
            stamp->zone->result.failure = ZONE_LOST;
        *stamp->time = (uint64_t)ns;
        stamp->zone->result.seen_ticks = seen_ticks;
        zone_release(stamp->zone);
        stamp->next = timer->spare;
        timer->spare = stamp;
    }
}

static bool collect(struct gpu_source *source)
{
    struct timer *timer = (struct timer *)source;
    engine_lock();
    struct queue *queues = timer->queues;
    engine_unlock();
    if (!queues)
        return false;

    CUstreamCaptureMode mode;
    bool alive = enter(timer, &mode);
    timer->sample_wanted = true;
    if (alive && clock_read_ns(CLOCK_MONOTONIC) - timer->sampled_ns > ANCHOR_AGE_MAX_NS)
        take_sample(timer);
    else if (alive)
        add_sample(timer, land_probe(timer));
    engine_lock();
    for (struct queue *queue = queues; queue && (timer->anchor_ns || !alive); queue = queue->next)
        collect_queue(timer, queue, alive);
    for (struct queue **link = &timer->queues; *link;) {
        struct queue *queue = *link;
        if (queue->first || queue->users) {
            link = &queue->next;
        } else {
            *link = queue->next;
            free(table_remove(&timer->by_track, queue->track));
        }
    }
    engine_unlock();
    if (alive)
        leave(mode);
    return true;
}

static void finish(struct gpu_source *source)
{
    engine_method = METHOD_NONE;
    collect(source);
    /* A retired timer is not released at exit. This keeps it from looking like a leak. */
    static struct timer *volatile retired;
    if (source->retired) {
        ((struct timer *)source)->older = retired;
        retired = (struct timer *)source;
    }
}

/* ---- A timer's life ------------------------------------------------------------------------- */

static void release(struct gpu_source *source)
{
    struct timer *timer = (struct timer *)source;
    CUstreamCaptureMode mode;
    bool alive = enter(timer, &mode);
    for (struct stamp *stamp = timer->spare, *next; stamp; stamp = next) {
        next = stamp->next;
        if (alive && stamp->event)
            driver.cuEventDestroy(stamp->event);
        free(stamp);
    }
    if (alive) {
        if (timer->anchor)
            driver.cuEventDestroy(timer->anchor);
        if (timer->probe)
            driver.cuEventDestroy(timer->probe);
        if (timer->stream)
            driver.cuStreamDestroy(timer->stream);
        leave(mode);
    }
    tandem_gpu_context_forget(timer->clock.id);
    table_free(&timer->clock.tracks);
    table_free(&timer->by_track);
    free(timer);
}

static struct timer *create(CUcontext cuda, unsigned long long cuda_id)
{
    struct timer *timer = malloc(sizeof *timer);
    if (!timer)
        return NULL;
    *timer = (struct timer){.source = {.collect = collect,
                                       .calibrate = calibrate,
                                       .finish = finish,
                                       .release = release},
                            .cuda = cuda,
                            .sample_wanted = true,
                            .cuda_id = cuda_id,
                            .clock.method = "event pairs"};
    CUstreamCaptureMode mode;
    CUdevice device = 0;
    bool made = enter(timer, &mode);
    if (made) {
        made = driver.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
               driver.cuStreamCreate(&timer->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
               driver.cuEventCreate(&timer->anchor, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
               driver.cuEventCreate(&timer->probe, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
        leave(mode);
    }
    if (!made) {
        release(&timer->source);
        return NULL;
    }
    timer->clock.device = (uint32_t)device;
    calibrate(&timer->source);
    tandem_gpu_source_add(&timer->source);
    return timer;
}

static struct timer *find(const struct timers *timers, unsigned long long cuda_id)
{
    struct timer *timer = timers->newest;
    while (timer && timer->cuda_id != cuda_id)
        timer = timer->older;
    return timer;
}

struct timer *timers_prepare(struct timers *timers, CUcontext cuda)
{
    static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
    unsigned long long cuda_id = 0;
    if (driver.cuCtxGetId(cuda, &cuda_id) != CUDA_SUCCESS)
        return NULL;
    struct timer *timer = find(timers, cuda_id);
    if (timer)
        return timer;
    pthread_mutex_lock(&creating);
    timer = find(timers, cuda_id);
    if (!timer) {
        timer = create(cuda, cuda_id);
        if (timer) {
            timer->older = timers->newest;
            timers->newest = timer;
        }
    }
    pthread_mutex_unlock(&creating);
    return timer;
}

void timers_calibrate(struct timers *timers)
{
    for (struct timer *timer = timers->newest; timer; timer = timer->older) {
        timer->sample_wanted = true;
        tandem_gpu_source_calibrate(&timer->source);
    }
}

void timers_retire(struct timers *timers)
{
    for (struct timer *timer = timers->newest, *older; timer; timer = older) {
        older = timer->older;
        tandem_gpu_source_retire(&timer->source);
    }
    timers->newest = NULL;
}

/* ---- Zones ---------------------------------------------------------------------------------- */

/* Needs the lock. */
static struct queue *queue_of(struct timer *timer, uint64_t stream_id)
{
    uint32_t track = device_clock_track(&timer->clock, stream_id);
    struct queue *queue = table_get(&timer->by_track, track);
    if (queue)
        return queue;
    queue = malloc(sizeof *queue);
    if (!queue || !table_put(&timer->by_track, track, queue)) {
        free(queue);
        engine_out_of_memory();
        return NULL;
    }
    *queue = (struct queue){timer->queues, timer, track, .last = &queue->first};
    return timer->queues = queue;
}

/* Records an event whose time will go to `*time`. Called with the lock, and lets go of it around
 * the calls to the driver. */
static void add_stamp(cuda_zone *zone, uint64_t *time)
{
    struct queue *queue = zone->queue;
    struct timer *timer = queue->timer;
    struct stamp *stamp = timer->spare;
    if (stamp)
        timer->spare = stamp->next;
    engine_unlock();
    stamp = stamp ? stamp : calloc(1, sizeof *stamp);
    bool recorded =
        stamp &&
        (stamp->event || driver.cuEventCreate(&stamp->event, CU_EVENT_DEFAULT) == CUDA_SUCCESS) &&
        driver.cuEventRecord(stamp->event, zone->stream) == CUDA_SUCCESS;
    engine_lock();
    if (recorded) {
        *stamp = (struct stamp){NULL, stamp->event, zone, time};
        *queue->last = stamp;
        queue->last = &stamp->next;
        zone->holds++;
        return;
    }
    zone->result.failure = ZONE_LOST;
    if (stamp) {
        stamp->next = timer->spare;
        timer->spare = stamp;
    }
}

cuda_zone *timers_zone_begin(struct timers *timers, tandem_site *site, CUcontext cuda,
                             CUstream stream)
{
    struct timer *timer = timers_prepare(timers, cuda);
    CUstreamCaptureMode mode;
    if (!timer || !enter(timer, &mode)) {
        tandem_recorder_problem(tandem_recorder_site(site), ZONE_LOST, 1);
        return NULL;
    }
    cuda_zone *zone = NULL;
    unsigned long long stream_id = 0;
    if (driver.cuStreamGetId(stream, &stream_id) == CUDA_SUCCESS) {
        engine_lock();
        struct queue *queue = queue_of(timer, stream_id);
        zone = queue ? zone_open(&queue->open, site, queue->track) : NULL;
        if (zone) {
            zone->queue = queue;
            zone->stream = stream;
            queue->users++;
            add_stamp(zone, &zone->result.start);
        }
        engine_unlock();
    } else {
        tandem_recorder_problem(tandem_recorder_site(site), ZONE_BAD_STREAM, 1);
    }
    leave(mode);
    return zone;
}

void timers_zone_end(cuda_zone *zone)
{
    CUstreamCaptureMode mode;
    bool alive = enter(zone->queue->timer, &mode);
    bool captured = alive && stream_is_captured(zone->stream);
    engine_lock();
    if (alive && !captured)
        add_stamp(zone, &zone->result.end);
    else
        zone->result.failure = captured ? ZONE_CAPTURED : ZONE_LOST;
    zone->queue->users--;
    zone_close(zone);
    zone_release(zone);
    engine_unlock();
    if (alive)
        leave(mode);
}
