/* Names of threads, streams and other resources, and sync objects. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "annotations/nvtx/nvtx.h"

/* From the CUDA headers of NVTX, which need the driver's and the runtime's. */
enum {
    RESOURCE_CUDA_STREAM = 4 << 16 | 3,
    RESOURCE_CUDART_STREAM = 5 << 16 | 1
};

/* ---- Threads -------------------------------------------------------------------------------- */

/* Many programs pass the low half of pthread_self() instead of the system's id. */
void nvtx_name_thread(uint32_t id, const char *name)
{
    if (id == (uint32_t)syscall(SYS_gettid) || id == (uint32_t)pthread_self())
        tandem_thread_set_name(name);
    else if (name && id)
        tandem_recorder_note(NOTE_THREAD, (uint64_t[THREAD_FIELDS]){[THREAD_TID] = id},
                             THREAD_FIELDS, recorder_text(name, TANDEM_STRLEN));
}

void nvtx_name_thread_wide(uint32_t id, const wchar_t *name)
{
    nvtx_name_thread(id, (const char *)nvtx_wide_text(name).data);
}

/* The kernel makes a thread's clock id from its thread id. */
static uint32_t id_of_pthread(pthread_t thread)
{
    clockid_t clock = 0;
    return thread && !pthread_getcpuclockid(thread, &clock) ? ~(uint32_t)clock >> 3 : 0;
}

/* ---- Resources ------------------------------------------------------------------------------ */

/* What has no track or lock to carry its name gets a message. */
static void note_name(struct label *domain, const char *what, uint64_t identifier, const char *name)
{
    struct buffer details = {0};
    if (name && !tandem_is_paused()) {
        details_add_address(&details, what, identifier);
        details_mark(&details, (struct mark){.source = domain->data,
                                             .text = recorder_text(name, TANDEM_STRLEN),
                                             .minor = true});
    }
    buffer_free(&details);
}

/* Tandem's CUDA library is in the process only if it is being traced. */
static void name_stream(void *stream, const char *name)
{
    int saved_errno = errno;
    void *library = name ? dlopen("libtandem-cuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool (*set_name)(void *, const char *) = NULL;
    if (library)
        *(void **)&set_name = dlsym(library, "tandem_cuda_name_stream");
    if (!set_name || !set_name(stream, name))
        note_name(nvtx_default_domain, "stream", (uintptr_t)stream, name);
    if (library)
        dlclose(library);
    errno = saved_errno;
}

static void name_stream_wide(void *stream, const wchar_t *name)
{
    name_stream(stream, (const char *)nvtx_wide_text(name).data);
}

static void name_device(int device, const char *name)
{
    note_name(nvtx_default_domain, "device", (uint32_t)device, name);
}

static void name_device_wide(int device, const wchar_t *name)
{
    name_device(device, (const char *)nvtx_wide_text(name).data);
}

static void name_object(const void *object, const char *name)
{
    note_name(nvtx_default_domain, "resource", (uintptr_t)object, name);
}

static void name_object_wide(const void *object, const wchar_t *name)
{
    name_object(object, (const char *)nvtx_wide_text(name).data);
}

nvtxResourceHandle_t nvtx_resource_create(nvtxDomainHandle_t domain,
                                          const nvtxResourceAttributes_t *attributes)
{
    if (!attributes)
        return NULL;
    const char *name =
        (const char *)nvtx_message_text(attributes->messageType, attributes->message).data;
    uint32_t type = (uint32_t)attributes->identifierType;
    uint64_t identifier = attributes->identifier.ullValue;
    if (type == NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE)
        nvtx_name_thread((uint32_t)identifier, name);
    else if (type == NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX)
        nvtx_name_thread(id_of_pthread(identifier), name);
    else if (type == RESOURCE_CUDA_STREAM || type == RESOURCE_CUDART_STREAM)
        name_stream((void *)attributes->identifier.pValue, name);
    else if (type >> 16 == NVTX_RESOURCE_CLASS_SYNC_OS ||
             type >> 16 == NVTX_RESOURCE_CLASS_SYNC_PTHREAD)
        tandem_lock_set_name(attributes->identifier.pValue, name, TANDEM_STRLEN);
    else
        note_name(nvtx_domain(domain), "resource", identifier, name);
    /* There is nothing to destroy, so any handle will do. */
    return (nvtxResourceHandle_t)nvtx_domain(domain);
}

/* ---- Sync objects --------------------------------------------------------------------------- */

/* A lock is known by its address, so the handle is a byte that serves as one. */
static void *create_sync(nvtxDomainHandle_t, const nvtxSyncUserAttributes_t *attributes)
{
    void *lock = collector_allocate(1);
    tandem_lock_create(lock, NULL);
    struct bytes name =
        attributes ? nvtx_message_text(attributes->messageType, attributes->message) : NO_BYTES;
    if (name.size)
        tandem_lock_set_name(lock, (const char *)name.data, name.size);
    return lock;
}

static void destroy_sync(void *lock)
{
    tandem_lock_destroy(lock);
    free(lock);
}

static void start_acquiring(const void *lock)
{
    tandem_lock_wait(lock, TANDEM_EXCLUSIVE);
}

static void acquired(const void *lock)
{
    tandem_lock_acquired(lock, TANDEM_EXCLUSIVE);
}

static void releasing(const void *lock)
{
    tandem_lock_release(lock, TANDEM_EXCLUSIVE);
}

static const nvtx_function sync_calls[] = {
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserCreate, create_sync),
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserDestroy, destroy_sync),
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserAcquireStart, start_acquiring),
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserAcquireFailed, tandem_lock_give_up),
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserAcquireSuccess, acquired),
    NVTX_ENTRY(NVTX_CBID_SYNC_DomainSyncUserReleasing, releasing)};

static const nvtx_function cuda_calls[] = {
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuDeviceA, name_device),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuDeviceW, name_device_wide),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuContextA, name_object),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuContextW, name_object_wide),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuStreamA, name_stream),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuStreamW, name_stream_wide),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuEventA, name_object),
    NVTX_ENTRY(NVTX_CBID_CUDA_NameCuEventW, name_object_wide)};

static const nvtx_function cudart_calls[] = {
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaDeviceA, name_device),
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaDeviceW, name_device_wide),
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaStreamA, name_stream),
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaStreamW, name_stream_wide),
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaEventA, name_object),
    NVTX_ENTRY(NVTX_CBID_CUDART_NameCudaEventW, name_object_wide)};

const struct nvtx_table nvtx_sync_table = {sync_calls, COUNT_OF(sync_calls)};
const struct nvtx_table nvtx_cuda_table = {cuda_calls, COUNT_OF(cuda_calls)};
const struct nvtx_table nvtx_cudart_table = {cudart_calls, COUNT_OF(cudart_calls)};
