/* CUPTI's buffers. A record is set aside when its work is submitted. A worker thread returns a
 * buffer once it is full and all its work has ended, and a flush returns part-filled ones too. */
#include <unistd.h>

#include "tests/cuda/double/cupti.h"

enum {
    BACKLOG_MAX = 16 /* a real launch is too slow to leave the worker far behind */
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used;
    uint64_t end_ns;
    pthread_t thread;
    bool full;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* held while asking for a buffer */
static pthread_mutex_t delivering = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *buffers; /* newest first */
static _Atomic size_t dropped, full_count;
static _Atomic bool kinds[CUPTI_ACTIVITY_KIND_COUNT];
static int64_t record_count;
static pid_t owner;
static thread_local bool in_callback;

static bool stalled(void)
{
    return options.stall && now_ns() - options.start_ns < (uint64_t)options.stall * 1000000;
}

/* The oldest that may go, or when shuffling the newest. */
static struct buffer *take_ready(bool any_fill, bool forced, uint64_t ns)
{
    struct buffer **found = NULL;
    pthread_mutex_lock(&mutex);
    for (struct buffer **link = &buffers; *link && !(found && options.shuffle);
         link = &(*link)->next)
        if (forced || ((any_fill || (*link)->full) && (*link)->end_ns <= ns))
            found = link;
    struct buffer *buffer = found ? *found : NULL;
    if (buffer) {
        *found = buffer->next;
        full_count -= buffer->full;
    }
    pthread_mutex_unlock(&mutex);
    return buffer;
}

static void deliver(bool any_fill, bool forced)
{
    pthread_mutex_lock(&delivering);
    uint64_t ns = now_ns();
    for (struct buffer *buffer; !stalled() && (buffer = take_ready(any_fill, forced, ns));) {
        records_finish(buffer->bytes, buffer->used, forced ? now_ns() : ns);
        in_callback = true;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        in_callback = false;
        free(buffer);
    }
    pthread_mutex_unlock(&delivering);
}

static void *work(void *unused)
{
    while (!dead) {
        nanosleep(&(struct timespec){.tv_nsec = options.shuffle ? 7000000 : 1000000}, NULL);
        deliver(false, false);
    }
    return unused;
}

/* From CUDA 13 each thread has its own. */
static struct buffer *buffer_with_room(size_t size)
{
    struct buffer *buffer = buffers;
    while (buffer && (buffer->full || (options.version >= 130000 &&
                                       !pthread_equal(buffer->thread, pthread_self()))))
        buffer = buffer->next;
    if (buffer && buffer->used + size <= buffer->size &&
        buffer->used + size <= (size_t)options.buffer)
        return buffer;
    if (buffer) {
        buffer->full = true;
        full_count++;
    }

    struct buffer fresh = {.next = buffers, .thread = pthread_self()};
    size_t records_max = 0;
    in_callback = true;
    request(&fresh.bytes, &fresh.size, &records_max);
    in_callback = false;
    require(fresh.bytes || options.version >= 27, "this version crashes if refused a buffer");
    require((uintptr_t)fresh.bytes % 8 == 0, "a buffer is not aligned");
    if (!fresh.bytes)
        return NULL;
    buffers = malloc(sizeof *buffers);
    require(buffers, "out of memory");
    *buffers = fresh;
    return buffers;
}

static bool append(const struct command *command)
{
    size_t size = record_size(command->kind);
    struct buffer *buffer = size ? buffer_with_room(size) : NULL;
    if (!buffer)
        return false;
    record_write(buffer->bytes + buffer->used, command);
    buffer->used += size;
    if (command->start_ns + command->length_ns > buffer->end_ns)
        buffer->end_ns = command->start_ns + command->length_ns;
    return true;
}

void activity_add(const struct command *command)
{
    if (!kinds[command->kind] || dead)
        return;
    while (full_count > BACKLOG_MAX && !options.stall)
        usleep(100);
    pthread_mutex_lock(&mutex);
    struct command altered = *command;
    record_count++;
    if (options.zero && record_count % options.zero == 0)
        altered.start_ns = 0;
    if (options.orphan && record_count % options.orphan == 0)
        altered.correlation = 0;
    if (record_count == options.fatal)
        die();
    dropped += !append(&altered);
    /* Kinds that another client enabled, or that a later version adds. */
    if (options.shuffle && record_count % 3 == 0) {
        append(&(struct command){.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION});
        append(&(struct command){.kind = (CUpti_ActivityKind)200});
    }
    pthread_mutex_unlock(&mutex);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    require(!double_option("subscribe", 0), "another tool's buffer callbacks were replaced");
    request = on_request;
    complete = on_complete;
    owner = getpid();
    pthread_t worker;
    require(!pthread_create(&worker, NULL, work, NULL), "cannot start a thread");
    pthread_detach(worker);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    require(kind != CUPTI_ACTIVITY_KIND_KERNEL, "this kind makes kernels run one at a time");
    if (kind == CUPTI_ACTIVITY_KIND_MEMSET && double_option("enable", 0))
        return (CUptiResult)double_option("enable", 0);
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    require(!in_callback, "a flush from a buffer callback would deadlock");
    require(getpid() == owner, "a flush in a forked child would hang");
    if (dead)
        return CUPTI_ERROR_NOT_INITIALIZED;
    deliver(true, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *count)
{
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
