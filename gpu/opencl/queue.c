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
    uint32_t opened;
    bool polled;

    tandem_cl_context *_Atomic woken; /* pushed by any thread, and taken all at once */

    /* Held while collecting or sampling, on whichever thread. Taken before `mutex`. */
    pthread_mutex_t collecting;
    struct gpu_source source;
    tandem_cl_context *awake;
    struct device_clock *sampled;
    _Atomic bool exiting;
} engine = {.mutex = PTHREAD_MUTEX_INITIALIZER, .collecting = PTHREAD_MUTEX_INITIALIZER};

/* Releasing an object may run the program's destructor callbacks, which may release a queue. */
static thread_local bool is_collecting;

/* ---- Collecting ----------------------------------------------------------------------------- */

void queue_wake(tandem_cl_context *queue)
{
    queue->next_awake = engine.woken;
    while (!atomic_compare_exchange_weak(&engine.woken, &queue->next_awake, queue))
        continue;
}

static void join_clock(tandem_cl_context *queue)
{
    struct device_clock *clock = queue->clock;
    if (clock->known) {
        clock->known->clock_link = &queue->next_of_clock;
    } else {
        clock->next = engine.sampled;
        engine.sampled = clock;
    }
    queue->next_of_clock = clock->known;
    queue->clock_link = &clock->known;
    clock->known = queue;
}

static void leave_clock(const tandem_cl_context *queue)
{
    *queue->clock_link = queue->next_of_clock;
    if (queue->next_of_clock)
        queue->next_of_clock->clock_link = queue->clock_link;
    if (queue->clock->known)
        return;
    struct device_clock **link = &engine.sampled;
    while (*link != queue->clock)
        link = &(*link)->next;
    *link = queue->clock->next;
}

static void enter(void)
{
    pthread_mutex_lock(&engine.collecting);
    is_collecting = true;
    for (tandem_cl_context *next, *queue = atomic_exchange(&engine.woken, NULL); queue;
         queue = next) {
        next = queue->next_awake;
        queue->next_awake = engine.awake;
        engine.awake = queue;
        if (!queue->clock_link)
            join_clock(queue);
    }
}

static void leave(void)
{
    is_collecting = false;
    pthread_mutex_unlock(&engine.collecting);
}

static void destroy(tandem_cl_context *queue)
{
    struct device_clock *clock = queue->clock;
    leave_clock(queue);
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

/* Returns whether the queue is no longer to be polled. Another thread may wake it at once. */
static bool fall_asleep(tandem_cl_context *queue)
{
    pthread_mutex_lock(&queue->mutex);
    bool idle = queue->holds && !queue->incoming.count;
    queue->awake = !idle;
    pthread_mutex_unlock(&queue->mutex);
    return idle;
}

static bool collect_queues(bool thorough)
{
    bool worked = false;
    enter();
    for (struct device_clock *clock = engine.sampled; clock; clock = clock->next)
        clock_poll(clock);
    for (tandem_cl_context **link = &engine.awake; *link;) {
        tandem_cl_context *queue = *link, *next = queue->next_awake;
        bool had_work = queue_collect(queue, thorough);
        worked |= had_work;
        if (!queue->holds && queue->settled == queue->admitted) {
            *link = next;
            destroy(queue);
        } else if (!had_work && fall_asleep(queue)) {
            *link = next;
        } else {
            link = &queue->next_awake;
        }
    }
    leave();
    return worked;
}

static bool collect(struct gpu_source *)
{
    return collect_queues(false);
}

static void sample_clocks(bool wait)
{
    enter();
    for (struct device_clock *clock = engine.sampled; clock; clock = clock->next)
        clock_sample(clock, clock->known->context, atomic_exchange(&clock->asked, false) || wait);
    leave();
}

static void calibrate(struct gpu_source *)
{
    if (!engine.exiting)
        sample_clocks(false);
}

static void finish(struct gpu_source *)
{
    collect_queues(true);
    sample_clocks(true);
    engine.exiting = true;
}

void tandem_cl_engine_collect(void)
{
    int saved_errno = errno;
    if (!is_collecting)
        collect_queues(true);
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
    cl_command_queue_properties properties;
    if (DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                      NULL) ||
        DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                                      NULL) ||
        DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL))
        return TANDEM_ERROR_DRIVER;
    tandem_cl_context *queue = malloc(sizeof *queue);
    if (queue)
        *queue =
            (tandem_cl_context){.handle = handle,
                                .context = context,
                                .id = tandem_gpu_context_id(),
                                .generation = queue_generation,
                                .in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                                .holds = 1,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .awake = true};
    if (!queue || !table_put(&engine.held, (uintptr_t)handle, queue) ||
        !(queue->clock = share_clock(queue, device))) {
        table_remove(&engine.held, (uintptr_t)handle);
        free(queue);
        return TANDEM_ERROR_MEMORY;
    }
    DRIVER->clRetainContext(context);
    announce(queue);
    /* The collector cannot reach a new clock until its first queue is awake. */
    if (queue->clock->id == queue->id)
        clock_sample(queue->clock, context, true);
    *created = queue;
    queue_wake(queue);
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
    /* Under its own mutex too, so that it cannot fall asleep for good. If it is awake, the
     * collector may free it as soon as it has the engine's. */
    pthread_mutex_lock(&queue->mutex);
    queue->holds--;
    bool was_awake = queue->awake;
    queue->awake = true;
    pthread_mutex_unlock(&queue->mutex);
    if (!was_awake)
        queue_wake(queue);
    pthread_mutex_unlock(&engine.mutex);
    /* At once, so that the driver frees the queue and its context when the program expects. */
    if (last)
        tandem_cl_engine_collect();
}

tandem_cl_context *tandem_cl_engine_find(cl_command_queue handle)
{
    static thread_local struct found {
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
