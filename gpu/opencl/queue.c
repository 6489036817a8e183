/* The life of a timed queue, and the one source through which the collector polls them all. */
#include "gpu/opencl/queue.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/opencl/clock.h"

enum {
    DEVICE_NAME_MAX = 1024,
    RECENT_BITS = 4
};

uint32_t queue_generation = 1;

/* A handle may stand for another queue once this has changed. */
static _Atomic uint64_t closings;

static struct engine {
    /* Never held during a call that might run one of the program's callbacks. */
    pthread_mutex_t mutex;
    struct table held;   /* by handle */
    struct table clocks; /* by device */
    tandem_cl_context *arrivals;
    uint32_t opened;
    bool polled;

    /* Held while collecting or sampling, on whichever thread. Taken before `mutex`. */
    pthread_mutex_t collecting;
    struct gpu_source source;
    tandem_cl_context *queues;
    uint64_t round;
    _Atomic bool exiting;
} engine = {.mutex = PTHREAD_MUTEX_INITIALIZER, .collecting = PTHREAD_MUTEX_INITIALIZER};

/* Releasing an object may run the program's destructor callbacks, which may release a queue. */
static __thread bool is_collecting;

/* ---- Collecting ----------------------------------------------------------------------------- */

static void enter(void)
{
    pthread_mutex_lock(&engine.collecting);
    is_collecting = true;
    pthread_mutex_lock(&engine.mutex);
    while (engine.arrivals) {
        tandem_cl_context *queue = engine.arrivals;
        engine.arrivals = queue->next;
        queue->next = engine.queues;
        engine.queues = queue;
    }
    pthread_mutex_unlock(&engine.mutex);
}

static void leave(void)
{
    is_collecting = false;
    pthread_mutex_unlock(&engine.collecting);
}

static void destroy(tandem_cl_context *queue)
{
    struct device_clock *clock = queue->clock;
    pthread_mutex_lock(&engine.mutex);
    bool last = !--clock->queues;
    if (last)
        table_remove(&engine.clocks, (uintptr_t)clock->device);
    pthread_mutex_unlock(&engine.mutex);

    if (last && !engine.exiting)
        clock_sample(clock, queue->context, true);
    if (last || clock->probe_context == queue->context)
        clock_drop_probe(clock);
    if (queue->id != clock->id)
        tandem_gpu_context_forget(queue->id);
    if (last) {
        tandem_gpu_context_forget(clock->id);
        free(clock);
    }
    DRIVER->clReleaseContext(queue->context);
    queue_free_logs(queue);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

static bool collect(struct gpu_source *source)
{
    (void)source;
    bool worked = false;
    enter();
    for (tandem_cl_context **link = &engine.queues; *link;) {
        tandem_cl_context *queue = *link;
        worked |= queue_collect(queue);
        clock_poll(queue->clock);
        if (queue->holds || queue->settled != queue->admitted) {
            link = &queue->next;
        } else {
            *link = queue->next;
            destroy(queue);
        }
    }
    leave();
    return worked;
}

static void sample_clocks(bool wait)
{
    enter();
    engine.round++;
    for (tandem_cl_context *queue = engine.queues; queue; queue = queue->next) {
        struct device_clock *clock = queue->clock;
        if (clock->round != engine.round)
            clock_sample(clock, queue->context, atomic_exchange(&clock->asked, false) || wait);
        clock->round = engine.round;
    }
    leave();
}

static void calibrate(struct gpu_source *source)
{
    (void)source;
    if (!engine.exiting)
        sample_clocks(false);
}

static void finish(struct gpu_source *source)
{
    collect(source);
    sample_clocks(true);
    engine.exiting = true;
}

void tandem_cl_engine_collect(void)
{
    int saved_errno = errno;
    if (!is_collecting)
        collect(&engine.source);
    errno = saved_errno;
}

void tandem_cl_engine_waited(void)
{
    if (engine.exiting)
        tandem_cl_engine_collect();
}

void queue_calibrate(tandem_cl_context *queue)
{
    queue->clock->asked = true;
    if (!is_collecting)
        tandem_gpu_source_calibrate(&engine.source);
}

/* ---- Opening and closing -------------------------------------------------------------------- */

/* A driver does not survive a fork: the child leaves the parent's queues alone. */
static void after_fork_in_child(void)
{
    queue_generation++;
    closings++;
    engine = (struct engine){.mutex = PTHREAD_MUTEX_INITIALIZER,
                             .collecting = PTHREAD_MUTEX_INITIALIZER};
    spans_after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void queue_set_name(const tandem_cl_context *queue, const char *name)
{
    tandem_gpu_context_name(
        &(tandem_gpu_context_name_data){queue->id, name, (uint16_t)strnlen(name, TANDEM_TEXT_MAX)});
}

static void announce(tandem_cl_context *queue)
{
    const struct device_clock *clock = queue->clock;
    char device[DEVICE_NAME_MAX] = "", name[32];
    DRIVER->clGetDeviceInfo(clock->device, CL_DEVICE_NAME, sizeof device - 1, device, NULL);
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){
        .period = 1,
        .context = queue->id,
        .flags = TANDEM_GPU_CALIBRATED,
        .type = TANDEM_GPU_OPENCL,
        .sharesClock = clock->id != queue->id,
        .clockContext = clock->id,
        .device = device,
        .method = clock->has_timer ? "profiling events, calibrated by clGetDeviceAndHostTimer"
                                   : "profiling events, calibrated by markers"});
    queue->number = tandem_gpu_context_number(queue->id);
    snprintf(name, sizeof name, "OpenCL queue %u", ++engine.opened);
    queue_set_name(queue, name);
}

static struct device_clock *share_clock(const tandem_cl_context *queue, cl_device_id device)
{
    struct device_clock *clock = table_get(&engine.clocks, (uintptr_t)device);
    if (!clock) {
        clock = calloc(1, sizeof *clock);
        if (!clock || !table_put(&engine.clocks, (uintptr_t)device, clock)) {
            free(clock);
            return NULL;
        }
        clock->id = queue->id;
        clock_open(clock, device, queue->context);
    }
    clock->queues++;
    return clock;
}

static tandem_status create(cl_command_queue handle, tandem_cl_context **created)
{
    cl_device_id device;
    cl_context context;
    if (DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                                      NULL) ||
        DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL))
        return TANDEM_ERROR_DRIVER;
    tandem_cl_context *queue = malloc(sizeof *queue);
    if (queue)
        *queue = (tandem_cl_context){.handle = handle,
                                     .context = context,
                                     .id = tandem_gpu_context_id(),
                                     .generation = queue_generation,
                                     .holds = 1,
                                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                                     .next = engine.arrivals};
    if (!queue || !table_put(&engine.held, (uintptr_t)handle, queue) ||
        !(queue->clock = share_clock(queue, device))) {
        table_remove(&engine.held, (uintptr_t)handle);
        free(queue);
        return TANDEM_ERROR_MEMORY;
    }
    DRIVER->clRetainContext(context);
    announce(queue);
    /* The collector cannot reach a new clock until its first queue has arrived. */
    if (queue->clock->id == queue->id)
        clock_sample(queue->clock, context, true);
    *created = engine.arrivals = queue;
    return TANDEM_OK;
}

tandem_status tandem_cl_engine_open(cl_command_queue handle, tandem_cl_context **queue)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, watch_forks);
    tandem_status status = TANDEM_OK;
    pthread_mutex_lock(&engine.mutex);
    *queue = table_get(&engine.held, (uintptr_t)handle);
    if (*queue)
        (*queue)->holds++;
    else
        status = create(handle, queue);
    bool first = *queue && !engine.polled;
    engine.polled |= first;
    pthread_mutex_unlock(&engine.mutex);
    if (first) {
        engine.source.collect = collect;
        engine.source.calibrate = calibrate;
        engine.source.finish = finish;
        tandem_gpu_source_add(&engine.source);
    }
    errno = saved_errno;
    return status;
}

void tandem_cl_engine_close(tandem_cl_context *queue)
{
    if (!queue_is_live(queue))
        return;
    pthread_mutex_lock(&engine.mutex);
    bool last = queue->holds == 1;
    if (last) {
        table_remove(&engine.held, (uintptr_t)queue->handle);
        closings++;
    }
    queue->holds--;
    pthread_mutex_unlock(&engine.mutex);
    /* At once, so that the driver frees the queue and its context when the program expects. */
    if (last)
        tandem_cl_engine_collect();
}

tandem_cl_context *tandem_cl_engine_find(cl_command_queue handle)
{
    static __thread struct found {
        cl_command_queue handle;
        tandem_cl_context *queue;
        uint64_t closings;
    } recent[1 << RECENT_BITS];
    struct found *found = &recent[handle_hash(handle, RECENT_BITS)];
    if (TANDEM_LIKELY(found->handle == handle && found->queue && found->closings == closings))
        return found->queue;
    pthread_mutex_lock(&engine.mutex);
    *found = (struct found){handle, table_get(&engine.held, (uintptr_t)handle), closings};
    pthread_mutex_unlock(&engine.mutex);
    return found->queue;
}

uint32_t tandem_cl_engine_number(const tandem_cl_context *queue)
{
    return queue->number;
}
