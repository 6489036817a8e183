/* CUPTI's records, in the layouts of several versions. */
#include <dlfcn.h>

#include "tests/cuda/double/cupti.h"

#define FUTURE_KIND ((CUpti_ActivityKind)200)

size_t record_size(CUpti_ActivityKind kind)
{
    size_t growth = options.version > 130099 ? 24 : 0;
    switch ((int)kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return growth + (options.version < 130000 ? sizeof(CUpti_ActivityKernel9)
                                                  : sizeof(CUpti_ActivityKernel10));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return growth + (options.version < 26 ? sizeof(CUpti_ActivityMemcpy5)
                                              : sizeof(CUpti_ActivityMemcpy6));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return growth + sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return growth + sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
        return sizeof(CUpti_ActivityExternalCorrelation);
    case FUTURE_KIND:
        return growth ? 64 : 0;
    default:
        return 0;
    }
}

#define SET_COMMON(record, command)                                                            \
    ((record)->start = (command)->start_ns,                                                    \
     (record)->end = (command)->start_ns + (command)->length_ns,                               \
     (record)->deviceId = (command)->device, (record)->contextId = (command)->context,         \
     (record)->streamId = (command)->stream, (record)->correlationId = (command)->correlation, \
     (record)->graphId = (command)->graph)

#define SET_COPY(record, command)                                                    \
    (SET_COMMON(record, command), (record)->bytes = (command)->bytes,                \
     (record)->copyKind = (command)->direction, (record)->srcKind = (command)->from, \
     (record)->dstKind = (command)->to, (record)->flags = (command)->flags)

static void write_kernel(CUpti_ActivityKernel10 *kernel, const struct command *command)
{
    SET_COMMON(kernel, command);
    kernel->name = command->function->name;
    kernel->gridX = (int32_t)command->grid[0];
    kernel->gridY = (int32_t)command->grid[1];
    kernel->gridZ = (int32_t)command->grid[2];
    kernel->blockX = (int32_t)command->block[0];
    kernel->blockY = (int32_t)command->block[1];
    kernel->blockZ = (int32_t)command->block[2];
    kernel->registersPerThread = 16;
    kernel->staticSharedMemory = 64;
    kernel->dynamicSharedMemory = (int32_t)command->shared;
}

void record_write(void *record, const struct command *command)
{
    memset(record, 0, record_size(command->kind));
    ((CUpti_Activity *)record)->kind = command->kind;
    if (command->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        write_kernel(record, command);
    } else if (command->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        CUpti_ActivityMemcpy6 *copy = record;
        SET_COPY(copy, command);
    } else if (command->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        CUpti_ActivityMemcpyPtoP4 *copy = record;
        SET_COPY(copy, command);
        copy->srcDeviceId = command->device;
        copy->dstDeviceId = 1 - command->device;
    } else if (command->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        CUpti_ActivityMemset4 *fill = record;
        SET_COMMON(fill, command);
        fill->bytes = command->bytes;
    }
}

static size_t size_at(const uint8_t *record)
{
    return record_size(((const CUpti_Activity *)record)->kind);
}

static void shuffle(uint8_t *buffer, size_t size)
{
    uint8_t *copy = malloc(size);
    size_t *offsets = malloc(size), count = 0;
    require(copy && offsets, "out of memory");
    memcpy(copy, buffer, size);
    for (size_t at = 0; at < size; at += size_at(copy + at))
        offsets[count++] = at;
    for (unsigned seed = (unsigned)size; count; count--) {
        size_t pick = (size_t)rand_r(&seed) % count, length = size_at(copy + offsets[pick]);
        memcpy(buffer, copy + offsets[pick], length);
        buffer += length;
        offsets[pick] = offsets[count - 1];
    }
    free(copy);
    free(offsets);
}

void records_finish(uint8_t *buffer, size_t size, uint64_t until_ns)
{
    if (options.shuffle && size)
        shuffle(buffer, size);
    for (uint8_t *at = buffer; at < buffer + size; at += size_at(at)) {
        /* Every kind of work has its times where a fill does. */
        CUpti_ActivityMemset4 *work = (CUpti_ActivityMemset4 *)at;
        if (work->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION || work->kind == FUTURE_KIND)
            continue;
        bool timed = work->start && work->end <= until_ns;
        uint64_t length = (work->end - work->start) * (uint64_t)(1000000 + options.drift) / 1000000;
        work->start = timed ? cupti_time(work->start) + (uint64_t)options.skew : 0;
        work->end = timed ? work->start + length : 0;
    }
}

static typeof(cuptiActivityGetNextRecord) *real_next_record;

static void load_real(void)
{
    const char *option = double_option_text("real");
    if (!option)
        return;
    char *path = strndup(option, strcspn(option, ","));
    void *library = dlopen(path, RTLD_NOW);
    free(path);
    require(library, "cannot load the real CUPTI");
    real_next_record = (typeof(real_next_record))dlsym(library, "cuptiActivityGetNextRecord");
    require(real_next_record && real_next_record != cuptiActivityGetNextRecord, "it is not real");
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_real);
    CUpti_Activity *real = *record;
    uint8_t *next = *record ? (uint8_t *)*record + size_at((uint8_t *)*record) : buffer;
    CUptiResult result = next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (result == CUPTI_SUCCESS)
        *record = (CUpti_Activity *)next;
    if (real_next_record)
        require(real_next_record(buffer, size, &real) == result &&
                    (result != CUPTI_SUCCESS || real == *record),
                "the real CUPTI reads this buffer differently");
    return result;
}
