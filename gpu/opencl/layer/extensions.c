/* Functions that a program fetches by name. They are the driver's own, and so pass by the loader's
 * table unless the lookup hands out a wrapper. */
#include "gpu/opencl/layer/layer.h"
#include "trace/format/table.h"

/* From cl_khr_command_buffer, which newer headers hide while it is provisional. */
typedef void *command_buffer_creator(cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
typedef cl_int command_buffer_enqueue(cl_uint, cl_command_queue *, void *, WAITS);

/* From cl_intel_unified_shared_memory. */
typedef cl_int usm_copy(cl_command_queue, cl_bool, void *, const void *, size_t, WAITS);
typedef cl_int usm_fill(cl_command_queue, void *, const void *, size_t, size_t, WAITS);

enum extension {
    CREATE_QUEUE,
    CREATE_COMMAND_BUFFER,
    ENQUEUE_COMMAND_BUFFER,
    USM_COPY,
    USM_FILL,
    EXTENSIONS
};

/* A wrapper serves the first driver that it was fetched from. */
static void *_Atomic originals[EXTENSIONS];

/* Each command buffer's first queue, until another is created at its address. A driver can be
 * asked for that, but PoCL 3.1 gives a wrong answer. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table buffer_queues;

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties *properties, cl_int *error)
{
    CALL_ZONE(clCreateCommandQueueWithPropertiesKHR);
    return queue_create(originals[CREATE_QUEUE], context, device, properties, error);
}

static void *create_command_buffer(cl_uint count, const cl_command_queue *queues,
                                   const cl_ulong *properties, cl_int *error)
{
    command_buffer_creator *original = originals[CREATE_COMMAND_BUFFER];
    void *buffer = original(count, queues, properties, error);
    pthread_mutex_lock(&mutex);
    if (buffer)
        table_put(&buffer_queues, (uintptr_t)buffer, queues[0]);
    pthread_mutex_unlock(&mutex);
    return buffer;
}

static cl_int enqueue_command_buffer(cl_uint count, cl_command_queue *queues, void *buffer, WAITS)
{
    pthread_mutex_lock(&mutex);
    cl_command_queue queue =
        count && queues ? queues[0] : table_get(&buffer_queues, (uintptr_t)buffer);
    pthread_mutex_unlock(&mutex);
    command_buffer_enqueue *original = originals[ENQUEUE_COMMAND_BUFFER];
    ENQUEUE(clEnqueueCommandBufferKHR, work_of(GPU_WORK_ZONE, 0));
    return enqueue_end(&enqueue, original(count, queues, buffer, WAITS_DOWN));
}

static cl_int copy_usm(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t size, WAITS)
{
    usm_copy *original = originals[USM_COPY];
    ENQUEUE(clEnqueueMemcpyINTEL, transfer_of(DIRECTION_NONE, blocking, size));
    return enqueue_end(&enqueue, original(queue, blocking, to, from, size, WAITS_DOWN));
}

static cl_int fill_usm(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                       size_t size, WAITS)
{
    usm_fill *original = originals[USM_FILL];
    ENQUEUE(clEnqueueMemFillINTEL, work_of(GPU_WORK_FILL, size));
    return enqueue_end(&enqueue, original(queue, to, pattern, pattern_size, size, WAITS_DOWN));
}

static const struct {
    const char *name;
    void *wrapper;
} extensions[EXTENSIONS] = {
    [CREATE_QUEUE] = {"clCreateCommandQueueWithPropertiesKHR", create_queue},
    [CREATE_COMMAND_BUFFER] = {"clCreateCommandBufferKHR", create_command_buffer},
    [ENQUEUE_COMMAND_BUFFER] = {"clEnqueueCommandBufferKHR", enqueue_command_buffer},
    [USM_COPY] = {"clEnqueueMemcpyINTEL", copy_usm},
    [USM_FILL] = {"clEnqueueMemFillINTEL", fill_usm}};

static void *wrap(const char *name, void *original)
{
    if (!original || !name)
        return original;
    for (size_t i = 0; i < EXTENSIONS; i++) {
        void *first = NULL;
        if (!strcmp(name, extensions[i].name) &&
            (atomic_compare_exchange_strong(&originals[i], &first, original) || first == original))
            return extensions[i].wrapper;
    }
    /* The loader answers for the OpenGL and EGL commands with entry points of its own. */
    if (!strncmp(name, "clEnqueue", strlen("clEnqueue")) && !strstr(name, "GLObjects"))
        tandem_recorder_problem(tandem_recorder_site(site_named(name)),
                                "the program fetched an OpenCL command that Tandem does not time",
                                1);
    return original;
}

static void *hook_clGetExtensionFunctionAddress(const char *name)
{
    return wrap(name, DRIVER->clGetExtensionFunctionAddress(name));
}

static void *hook_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                           const char *name)
{
    return wrap(name, DRIVER->clGetExtensionFunctionAddressForPlatform(platform, name));
}

void extensions_hook(cl_icd_dispatch *table)
{
    HOOK(table, clGetExtensionFunctionAddress);
    HOOK(table, clGetExtensionFunctionAddressForPlatform);
}
