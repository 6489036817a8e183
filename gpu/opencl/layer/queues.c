/* Turns profiling on for every queue, and answers queries as if it had not. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/opencl/layer/layer.h"
#include "trace/format/table.h"

/* A disguised queue's entry outlives the program's last reference, because its events may. The
 * next queue at that address replaces it. */
struct watched {
    tandem_cl_context *queue; /* NULL once the program has let go */
    uint32_t references;      /* the program's */
    bool disguised;           /* the program has not asked for profiling */
    bool list_changed;
    size_t list_size; /* in bytes: the properties as the program gave them */
    cl_queue_properties list[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table watched_queues;

/* Takes the lock, whatever it returns. */
static struct watched *lock_queue(cl_command_queue handle)
{
    pthread_mutex_lock(&mutex);
    return table_get(&watched_queues, (uintptr_t)handle);
}

static bool is_disguised(cl_command_queue handle)
{
    const struct watched *watched = lock_queue(handle);
    bool disguised = watched && watched->disguised;
    pthread_mutex_unlock(&mutex);
    return disguised;
}

/* ---- Creating and releasing ----------------------------------------------------------------- */

/* `asked` is the program's CL_QUEUE_PROPERTIES, and `list` what it passed, if that was changed. */
static void watch(cl_command_queue handle, cl_command_queue_properties asked,
                  const struct bytes *list)
{
    int saved_errno = errno;
    struct watched *watched = calloc(1, sizeof *watched + (list ? list->size : 0));
    if (watched) {
        watched->references = 1;
        watched->disguised = !(asked & CL_QUEUE_PROFILING_ENABLE);
        watched->list_changed = list;
        if (list) {
            watched->list_size = list->size;
            put_bytes((uint8_t *)watched->list, *list);
        }
        tandem_cl_engine_open(handle, &watched->queue);
    }
    free(lock_queue(handle));
    table_remove(&watched_queues, (uintptr_t)handle);
    if (watched && !table_put(&watched_queues, (uintptr_t)handle, watched))
        free(watched);
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
}

static cl_command_queue hook_clCreateCommandQueue(cl_context context, cl_device_id device,
                                                  cl_command_queue_properties asked, cl_int *error)
{
    CALL_ZONE(clCreateCommandQueue);
    cl_command_queue handle =
        DRIVER->clCreateCommandQueue(context, device, asked | CL_QUEUE_PROFILING_ENABLE, error);
    if (handle)
        watch(handle, asked, NULL);
    return handle;
}

cl_command_queue queue_create(queue_creator *create, cl_context context, cl_device_id device,
                              const cl_queue_properties *properties, cl_int *error)
{
    size_t count = 0, at = SIZE_MAX;
    for (; properties && properties[count]; count += 2)
        if (properties[count] == CL_QUEUE_PROPERTIES)
            at = count;
    cl_command_queue_properties asked = at == SIZE_MAX ? 0 : properties[at + 1];
    /* Only kernels can enqueue to a queue on the device. */
    if (asked & CL_QUEUE_ON_DEVICE)
        return create(context, device, properties, error);

    struct bytes list = bytes_of(properties, properties ? (count + 1) * sizeof *properties : 0);
    cl_queue_properties *changed = calloc(count + 3, sizeof *changed);
    if (!changed)
        return create(context, device, properties, error);
    put_bytes((uint8_t *)changed, list);
    at = MIN(at, count);
    changed[at] = CL_QUEUE_PROPERTIES;
    changed[at + 1] = asked | CL_QUEUE_PROFILING_ENABLE;
    cl_command_queue handle = create(context, device, changed, error);
    free(changed);
    if (handle)
        watch(handle, asked, &list);
    return handle;
}

static cl_command_queue hook_clCreateCommandQueueWithProperties(cl_context context,
                                                                cl_device_id device,
                                                                const cl_queue_properties *list,
                                                                cl_int *error)
{
    CALL_ZONE(clCreateCommandQueueWithProperties);
    return queue_create(DRIVER->clCreateCommandQueueWithProperties, context, device, list, error);
}

static cl_int hook_clRetainCommandQueue(cl_command_queue handle)
{
    cl_int result = DRIVER->clRetainCommandQueue(handle);
    struct watched *watched = lock_queue(handle);
    if (watched && watched->references && result == CL_SUCCESS)
        watched->references++;
    pthread_mutex_unlock(&mutex);
    return result;
}

static cl_int hook_clReleaseCommandQueue(cl_command_queue handle)
{
    struct watched *watched = lock_queue(handle);
    tandem_cl_context *closed = NULL;
    if (watched && watched->references && !--watched->references) {
        closed = watched->queue;
        watched->queue = NULL;
        if (!watched->disguised)
            free(table_remove(&watched_queues, (uintptr_t)handle));
    }
    pthread_mutex_unlock(&mutex);
    if (closed) {
        /* A driver may flush only at the last release, which the events that we hold put off. */
        DRIVER->clFlush(handle);
        tandem_cl_engine_close(closed);
    }
    return DRIVER->clReleaseCommandQueue(handle);
}

/* ---- The disguise --------------------------------------------------------------------------- */

static cl_int query_list(cl_command_queue handle, size_t size, void *value, size_t *size_out)
{
    /* A driver older than OpenCL 3.0 refuses the query, and so must the layer. */
    size_t driver_size;
    cl_int result =
        DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &driver_size);
    const struct watched *watched = lock_queue(handle);
    bool changed = result == CL_SUCCESS && watched && watched->list_changed;
    if (changed)
        result = answer_query(bytes_of(watched->list, watched->list_size), size, value, size_out);
    pthread_mutex_unlock(&mutex);
    return changed ? result
                   : DRIVER->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES_ARRAY, size, value,
                                                   size_out);
}

static cl_int hook_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name,
                                         size_t size, void *value, size_t *size_out)
{
    if (name == CL_QUEUE_PROPERTIES_ARRAY)
        return query_list(handle, size, value, size_out);
    /* Some drivers count events as references to their queue. */
    if (name == CL_QUEUE_REFERENCE_COUNT)
        tandem_cl_engine_collect();
    cl_int result = DRIVER->clGetCommandQueueInfo(handle, name, size, value, size_out);
    if (result == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && value && is_disguised(handle))
        *(cl_command_queue_properties *)value &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

static cl_int hook_clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value,
                                  size_t *size_out)
{
    if (name != CL_EVENT_REFERENCE_COUNT || !value)
        return DRIVER->clGetEventInfo(event, name, size, value, size_out);
    /* Afterwards a finished command's event is not held, so the answer cannot race the release. */
    tandem_cl_engine_collect();
    cl_int result = DRIVER->clGetEventInfo(event, name, size, value, size_out);
    if (result == CL_SUCCESS && tandem_cl_engine_span(event))
        --*(cl_uint *)value;
    return result;
}

static cl_int hook_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size,
                                           void *value, size_t *size_out)
{
    cl_command_queue handle = NULL;
    DRIVER->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    if (is_disguised(handle))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return DRIVER->clGetEventProfilingInfo(event, name, size, value, size_out);
}

/* OpenCL 1.0 lets a program turn profiling on and off later. */
static cl_int hook_clSetCommandQueueProperty(cl_command_queue handle,
                                             cl_command_queue_properties which, cl_bool enable,
                                             cl_command_queue_properties *before)
{
    const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;
    cl_int result = DRIVER->clSetCommandQueueProperty(handle, enable ? which : which & ~profiling,
                                                      enable, before);
    struct watched *watched = lock_queue(handle);
    if (watched && result == CL_SUCCESS) {
        if (before && watched->disguised)
            *before &= ~profiling;
        if (which & profiling)
            watched->disguised = !enable;
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

void queues_hook(cl_icd_dispatch *table)
{
    HOOK(table, clCreateCommandQueue);
    HOOK(table, clCreateCommandQueueWithProperties);
    HOOK(table, clRetainCommandQueue);
    HOOK(table, clReleaseCommandQueue);
    HOOK(table, clGetCommandQueueInfo);
    HOOK(table, clGetEventInfo);
    HOOK(table, clGetEventProfilingInfo);
    HOOK(table, clSetCommandQueueProperty);
}
