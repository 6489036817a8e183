/* Each version of CUPTI appends to these records. They are read as CUDA 12.0 laid them out, and
 * CUPTI steps from one to the next. */
#include "gpu/cuda/records.h"

#include <stdlib.h>

#include "gpu/cuda/launches.h"
#include "trace/format/table.h"

/* From the C++ runtime. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

enum {
    BATCH = 64 /* records for each turn at the lock */
};

/* gridX to dynamicSharedMemory, which lie together. */
#define SHAPE_OFFSET offsetof(CUpti_ActivityKernel9, gridX)
#define SHAPE_SIZE (offsetof(CUpti_ActivityKernel9, localMemoryPerThread) - SHAPE_OFFSET)

struct kernel {
    uint32_t site;
    uint64_t checked; /* the buffer for which `name` was last compared */
    /* Most kernels are launched with the same shape again. */
    uint8_t shape[SHAPE_SIZE];
    uint16_t registers;
    size_t attributes_size;
    uint8_t attributes[WORK_ATTRIBUTES_MAX];
    char name[];
};

/* By the address of the name, which CUPTI shares between records. Guarded by the engine's lock. */
static struct table kernels;

static struct kernel *learn_kernel(const char *name)
{
    size_t size = strlen(name) + 1;
    struct kernel *kernel = calloc(1, sizeof *kernel + size);
    free(table_remove(&kernels, (uintptr_t)name));
    if (!kernel || !table_put(&kernels, (uintptr_t)name, kernel)) {
        free(kernel);
        engine_out_of_memory();
        return NULL;
    }
    memcpy(kernel->name, name, size);
    /* A C name such as "f" would be taken for a type. */
    char *plain = strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, NULL);
    kernel->site = tandem_recorder_site(&(tandem_site){.name = plain ? plain : name});
    free(plain);
    return kernel;
}

/* An address may serve another name after a module is unloaded. */
static struct kernel *find_kernel(const char *name, uint64_t buffer)
{
    struct kernel *kernel = table_get(&kernels, (uintptr_t)name);
    if (!kernel || (kernel->checked != buffer && strcmp(kernel->name, name) != 0))
        kernel = learn_kernel(name);
    if (kernel)
        kernel->checked = buffer;
    return kernel;
}

static uint8_t *put_dimensions(uint8_t *out, const char *key, int32_t x, int32_t y, int32_t z)
{
    return gpu_put_sizes(out, key, (uint64_t[]){(uint32_t)x, (uint32_t)y, (uint32_t)z}, 3);
}

static void describe_kernel(struct kernel *kernel, const CUpti_ActivityKernel9 *record)
{
    const uint8_t *shape = (const uint8_t *)record + SHAPE_OFFSET;
    if (kernel->attributes_size && kernel->registers == record->registersPerThread &&
        !memcmp(kernel->shape, shape, SHAPE_SIZE))
        return;
    memcpy(kernel->shape, shape, SHAPE_SIZE);
    kernel->registers = record->registersPerThread;
    uint8_t *out = kernel->attributes;
    out = put_dimensions(out, "grid", record->gridX, record->gridY, record->gridZ);
    out = put_dimensions(out, "block", record->blockX, record->blockY, record->blockZ);
    out = put_number_attribute(out, "registers", record->registersPerThread);
    out = put_number_attribute(out, "shared",
                               (uint64_t)record->staticSharedMemory +
                                   (uint64_t)record->dynamicSharedMemory);
    kernel->attributes_size = (size_t)(out - kernel->attributes);
}

/* These fields have the same names, at different offsets, in each kind of record. */
#define WORK_OF(record, kind, seen)                     \
    {.result = {.work = (kind),                         \
                .start = (record)->start,               \
                .end = (record)->end,                   \
                .seen_ticks = (seen)},                  \
     .place = {(record)->deviceId, (record)->streamId}, \
     .context = (record)->contextId,                    \
     .correlation = (record)->correlationId}

static void read_kernel(const CUpti_ActivityKernel9 *record, uint64_t buffer, uint64_t seen_ticks)
{
    struct kernel *kernel = find_kernel(record->name ? record->name : "(unnamed kernel)", buffer);
    if (!kernel)
        return;
    describe_kernel(kernel, record);
    struct work work = WORK_OF(record, GPU_WORK_KERNEL, seen_ticks);
    work.site = kernel->site;
    work.result.attributes = bytes_of(kernel->attributes, kernel->attributes_size);
    launches_add_work(&work);
}

/* `head` may be a peer copy, which starts as any other does. */
static void read_copy(struct work *work, const CUpti_ActivityMemcpy5 *head)
{
    static struct direction {
        tandem_site site;
        const char *text;
    } directions[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = {{.name = "Memcpy"}, "unknown"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = {{.name = "Memcpy HtoD"}, "host to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = {{.name = "Memcpy DtoH"}, "device to host"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = {{.name = "Memcpy HtoA"}, "host to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = {{.name = "Memcpy AtoH"}, "device to host"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = {{.name = "Memcpy AtoA"}, "device to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = {{.name = "Memcpy AtoD"}, "device to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = {{.name = "Memcpy DtoA"}, "device to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = {{.name = "Memcpy DtoD"}, "device to device"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = {{.name = "Memcpy HtoH"}, "host to host"},
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = {{.name = "Memcpy PtoP"}, "peer to peer"}};
    struct direction *direction =
        &directions[head->copyKind < COUNT_OF(directions) ? head->copyKind : 0];
    uint8_t attributes[WORK_ATTRIBUTES_MAX], *out = attributes;
    out = put_number_attribute(out, "bytes", head->bytes);
    out = put_string_attribute(out, "direction", bytes_of_text(direction->text));
    out = put_number_attribute(out, "blocking", !(head->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC));
    out = put_number_attribute(out, "pageable",
                               head->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                                   head->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
    if (head->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)head;
        out = put_number_attribute(out, "from_device", peer->srcDeviceId);
        out = put_number_attribute(out, "to_device", peer->dstDeviceId);
    }
    work->site = tandem_recorder_site(&direction->site);
    work->result.attributes = bytes_of(attributes, (size_t)(out - attributes));
    launches_add_work(work);
}

static void read_fill(const CUpti_ActivityMemset4 *record, uint64_t seen_ticks)
{
    static tandem_site site = {.name = "Memset"};
    uint8_t attributes[WORK_ATTRIBUTES_MAX];
    uint8_t *end = put_number_attribute(attributes, "bytes", record->bytes);
    struct work work = WORK_OF(record, GPU_WORK_FILL, seen_ticks);
    work.site = tandem_recorder_site(&site);
    work.result.attributes = bytes_of(attributes, (size_t)(end - attributes));
    launches_add_work(&work);
}

static void read_record(const CUpti_Activity *any, uint64_t buffer, uint64_t seen_ticks)
{
    const void *record = any;
    if (any->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
        any->kind == CUPTI_ACTIVITY_KIND_KERNEL) {
        read_kernel(record, buffer, seen_ticks);
    } else if (any->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy5 *copy = record;
        read_copy(&(struct work)WORK_OF(copy, GPU_WORK_COPY, seen_ticks), record);
    } else if (any->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP4 *copy = record;
        read_copy(&(struct work)WORK_OF(copy, GPU_WORK_COPY, seen_ticks), record);
    } else if (any->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        read_fill(record, seen_ticks);
    }
}

void records_read(uint8_t *buffer, size_t size)
{
    static _Atomic uint64_t buffers_read;
    uint64_t number = ++buffers_read, seen_ticks = tandem_gpu_host_ticks();
    CUpti_Activity *record = NULL, *batch[BATCH];
    CUptiResult result = CUPTI_SUCCESS;
    while (result == CUPTI_SUCCESS) {
        size_t count = 0;
        while (count < BATCH) {
            result = cupti.cuptiActivityGetNextRecord(buffer, size, &record);
            if (result != CUPTI_SUCCESS)
                break;
            batch[count++] = record;
            /* Another core wrote them, and stepping has touched only each one's first line. */
            for (size_t ahead = 64; ahead <= 256; ahead += 64)
                __builtin_prefetch((const char *)record + ahead);
        }
        launches_lock();
        for (size_t i = 0; i < count; i++)
            read_record(batch[i], number, seen_ticks);
        engine_unlock();
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        tandem_recorder_problem(0, "CUDA work is missing: CUPTI could not read its own buffer", 1);
}
