/* The driver's start, its devices, contexts, modules and memory. */
#include <dlfcn.h>

#include "tests/cuda/double/driver.h"

enum {
    DEVICES = 2
};

const struct tool *_Atomic double_tool;
pthread_mutex_t driver_mutex = PTHREAD_MUTEX_INITIALIZER;
thread_local CUcontext current_context;
thread_local uint32_t current_correlation;

static thread_local CUcontext pushed[8];
static thread_local unsigned pushed_count;
static struct CUctx_st primary[DEVICES];
static uint32_t last_context_id;
static _Atomic uint32_t next_correlation;
static _Atomic bool initialised;

const char *double_option_text(const char *name)
{
    size_t length = strlen(name);
    for (const char *at = getenv("CUDA_DOUBLE"); at; at = strchr(at, ',')) {
        at += *at == ',';
        if (!strncmp(at, name, length) && at[length] == '=')
            return at + length + 1;
    }
    return NULL;
}

int64_t double_option(const char *name, int64_t otherwise)
{
    const char *text = double_option_text(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

void *new_object(size_t size)
{
    static struct object {
        struct object *older;
        alignas(16) char bytes[];
    } *volatile newest;
    struct object *object = calloc(1, sizeof *object + size);
    require(object, "out of memory");
    object->older = newest;
    newest = object;
    return object->bytes;
}

void traced_enter(struct traced *call, CUpti_CallbackId id, const void *arguments)
{
    call->id = id;
    call->data = (CUpti_CallbackData){.callbackSite = CUPTI_API_ENTER,
                                      .functionParams = arguments,
                                      .context = current_context,
                                      .correlationData = &call->scratch};
    /* Every call takes an id, traced or not. */
    do
        call->data.correlationId = next_correlation++;
    while (!call->data.correlationId);
    const struct tool *tool = double_tool;
    if (tool)
        tool->call(id, &call->data);
    current_correlation = call->data.correlationId;
    pthread_mutex_lock(&driver_mutex);
}

CUresult traced_exit(struct traced *call, CUresult result)
{
    pthread_mutex_unlock(&driver_mutex);
    call->result = result;
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &call->result;
    const struct tool *tool = double_tool;
    if (tool)
        tool->call(call->id, &call->data);
    return result;
}

static void initialise(void)
{
    next_correlation = (uint32_t)double_option("first_id", 1);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    require(!path || library, "cannot load the injection library");
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    require(!library || (inject && inject()), "InitializeInjection is missing or failed");
    initialised = true;
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUresult result = flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)double_option("init", 0);
    if (result == CUDA_SUCCESS)
        pthread_once(&once, initialise);
    return result;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = double_option("version", 130001) < 130000 ? 12090 : 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "an error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    require(initialised, "a call from inside cuInit() would deadlock");
    *count = DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal >= 0 && ordinal < DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Test double %d", device);
    LOCKED(CUDA_SUCCESS);
}

static CUresult retain(CUcontext *context, CUdevice device)
{
    *context = &primary[device];
    if (!(*context)->id) {
        (*context)->device = (uint32_t)device;
        (*context)->id = ++last_context_id;
        (*context)->legacy = new_stream(*context, true);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    LOCKED(retain(context, device));
}

static CUresult synchronise(CUcontext context)
{
    sleep_until(context_free_ns(context));
    return CUDA_SUCCESS;
}

static CUresult reset(CUcontext context)
{
    synchronise(context);
    context->id = 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    TRACED(cuDevicePrimaryCtxReset_v2, reset(&primary[device]), device);
}

CUresult cuCtxSynchronize(void)
{
    CALLED(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL, synchronise(current_context));
}

CUresult cuProfilerStart(void)
{
    CALLED(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, NULL, CUDA_SUCCESS);
}

CUresult cuProfilerStop(void)
{
    CALLED(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, NULL, CUDA_SUCCESS);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = current_context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    require(pushed_count < 8, "contexts are pushed and not popped");
    pushed[pushed_count++] = current_context;
    return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    require(pushed_count, "a context was popped that was not pushed");
    *context = current_context;
    return cuCtxSetCurrent(pushed[--pushed_count]);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    if (!current_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = (CUdevice)current_context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    *id = context->id;
    return *id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

static CUresult find_function(CUfunction *function, const char *ptx, const char *name)
{
    if (!strstr(ptx, name))
        return CUDA_ERROR_NOT_FOUND;
    *function = new_object(sizeof **function);
    snprintf((*function)->name, sizeof(*function)->name, "%s", name);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    LOCKED(find_function(function, (const char *)module, name));
}

/* Device memory is host memory. */
static CUresult allocate(void *result, size_t bytes)
{
    if (bytes > (size_t)1 << 40)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *memory = new_object(bytes);
    memcpy(result, &memory, sizeof memory);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    TRACED(cuMemAlloc_v2, allocate(address, bytes), address, bytes);
}

CUresult cuMemFree(CUdeviceptr address)
{
    TRACED(cuMemFree_v2, CUDA_SUCCESS, address);
}

void *last_pinned;

CUresult cuMemAllocHost(void **memory, size_t bytes)
{
    TRACED(cuMemAllocHost_v2, (allocate(memory, bytes), last_pinned = *memory, CUDA_SUCCESS),
           memory, bytes);
}
