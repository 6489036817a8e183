/* Contexts, their clock samples, and completed work. */
#include "gpu/context.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "cpu/session.h"

enum {
    DESCRIPTION_MAX = 255
};

static struct contexts {
    pthread_mutex_t mutex;
    struct table by_id;
    uint32_t last_number;
    bool forked;
} contexts = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* A driver does not survive a fork, and the parent's contexts are not in the child's trace. */
static void after_fork_in_child(void)
{
    contexts = (struct contexts){.mutex = PTHREAD_MUTEX_INITIALIZER, .forked = true};
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

struct context *context_lock(uint32_t id)
{
    if (!session_start())
        return NULL;
    pthread_mutex_lock(&contexts.mutex);
    struct context *context = table_get(&contexts.by_id, id);
    if (!context) {
        context_unlock();
        tandem_recorder_problem(0,
                                contexts.forked
                                    ? "a GPU event named a context that this child did not create"
                                    : "a GPU event named a context that does not exist",
                                1);
    }
    return context;
}

void context_unlock(void)
{
    pthread_mutex_unlock(&contexts.mutex);
}

static void forget(uint32_t id)
{
    struct context *context = table_remove(&contexts.by_id, id);
    if (context)
        context_drop_queries(context);
    free(context);
}

void tandem_gpu_context_forget(uint32_t context)
{
    pthread_mutex_lock(&contexts.mutex);
    forget(context);
    context_unlock();
}

uint32_t tandem_gpu_context_number(uint32_t context)
{
    pthread_mutex_lock(&contexts.mutex);
    const struct context *found = table_get(&contexts.by_id, context);
    uint32_t number = found ? found->number : 0;
    context_unlock();
    return number;
}

uint32_t tandem_gpu_context_id(void)
{
    static _Atomic uint32_t next = UINT32_C(1) << 31;
    return next++;
}

uint64_t tandem_gpu_host_ticks(void)
{
    session_start();
    return counter_read_ordered(session.counter);
}

static void note_sample(uint32_t clock, int64_t device_ticks, tandem_gpu_bracket bracket,
                        uint64_t flags)
{
    if (!bracket.before || bracket.after < bracket.before) {
        bracket.before = bracket.after = tandem_gpu_host_ticks();
        flags |= SAMPLE_ONE_SIDED;
    }
    uint64_t fields[] = {[SAMPLE_CONTEXT] = clock,
                         [SAMPLE_DEVICE_TICKS] = (uint64_t)device_ticks,
                         [SAMPLE_AFTER_TICKS] = bracket.after,
                         [SAMPLE_WIDTH_TICKS] = bracket.after - bracket.before,
                         [SAMPLE_FLAGS] = flags};
    tandem_recorder_note(NOTE_GPU_SAMPLE, fields, SAMPLE_FIELDS, NO_BYTES);
}

static uint8_t *put_description(uint8_t *out, const char *text)
{
    return put_bytes(out, bytes_of(text, text ? strnlen(text, DESCRIPTION_MAX) : 0));
}

static void note_context(const struct context *context, const tandem_gpu_new_context_data *data)
{
    uint8_t texts[2 * DESCRIPTION_MAX + 1], *end = put_description(texts, data->device);
    *end++ = '\0';
    end = put_description(end, data->method);
    uint64_t fields[] = {[CONTEXT_ID] = context->number,
                         [CONTEXT_CLOCK] = context->clock,
                         [CONTEXT_VALID_BITS] = context->valid_bits,
                         [CONTEXT_TYPE] = data->type,
                         [CONTEXT_FLAGS] = data->flags};
    double period = data->period;
    memcpy(&fields[CONTEXT_PERIOD_BITS], &period, sizeof period);
    tandem_recorder_note(NOTE_GPU_CONTEXT, fields, CONTEXT_FIELDS,
                         bytes_of(texts, (size_t)(end - texts)));
}

void tandem_gpu_new_context(const tandem_gpu_new_context_data *data)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!session_start())
        return;
    if (!isfinite(data->period) || data->period <= 0 || data->validBits > 64) {
        tandem_recorder_problem(0, "a GPU context has an impossible period or number of bits", 1);
        return;
    }
    int saved_errno = errno;
    pthread_once(&once, watch_forks);
    struct context *context = calloc(1, sizeof *context), copy = {0};
    pthread_mutex_lock(&contexts.mutex);
    const struct context *shared =
        data->sharesClock ? table_get(&contexts.by_id, data->clockContext) : NULL;
    copy.number = ++contexts.last_number;
    copy.valid_bits = data->validBits ? data->validBits : 64;
    copy.clock = shared ? shared->clock : copy.number;
    forget(data->context);
    if (context && table_put(&contexts.by_id, data->context, context))
        *context = copy;
    else
        free(context);
    context_unlock();

    if (data->gpuTime)
        note_sample(copy.clock, data->gpuTime, data->bracket, 0);
    note_context(&copy, data);
    errno = saved_errno;
}

void tandem_gpu_context_name(const tandem_gpu_context_name_data *data)
{
    struct context *context = context_lock(data->context);
    if (!context)
        return;
    uint64_t number = context->number;
    context_unlock();
    tandem_recorder_note(NOTE_GPU_NAME, &number, 1,
                         bytes_of(data->name, data->name ? data->len : 0));
}

static void sample(uint32_t id, int64_t device_ticks, tandem_gpu_bracket bracket, uint64_t flags)
{
    struct context *context = context_lock(id);
    if (!context)
        return;
    uint32_t clock = context->clock;
    context_unlock();
    /* A clock that has just been reset may really read zero. */
    if (device_ticks || flags & SAMPLE_RESTART)
        note_sample(clock, device_ticks, bracket, flags);
    else
        tandem_recorder_problem(0, "a GPU clock sample was zero", 1);
}

void tandem_gpu_calibration(const tandem_gpu_calibration_data *data)
{
    sample(data->context, data->gpuTime, data->bracket, 0);
}

void tandem_gpu_time_sync(const tandem_gpu_time_sync_data *data)
{
    sample(data->context, data->gpuTime, data->bracket, SAMPLE_RESTART);
}

void tandem_gpu_complete(const struct gpu_launch *launch, const struct gpu_result *result)
{
    if (!launch->span.id)
        return;
    const char *failure = result->failure;
    if (!failure && (!result->start || !result->end))
        failure = "GPU work was not timed: the driver gave a zero timestamp";
    if (failure)
        tandem_recorder_problem(launch->span.site, failure, 1);
    uint64_t begin = launch->span.begin_ticks;
    uint64_t fields[] = {[SPAN_TICKS] = result->seen_ticks,
                         [SPAN_ID] = launch->span.id,
                         [SPAN_CONTEXT] = launch->context,
                         [SPAN_DEPTH] = launch->depth,
                         [SPAN_STREAM] = launch->span.stream,
                         [SPAN_BEGIN_TICKS] = begin,
                         [SPAN_SUBMIT_WIDTH_TICKS] =
                             launch->submit_end_ticks ? launch->submit_end_ticks - begin : 0,
                         [SPAN_WORK] = result->work,
                         [SPAN_OUTCOME] = failure ? GPU_UNTIMED : GPU_TIMED,
                         [SPAN_DEVICE_START] = result->start,
                         [SPAN_DEVICE_LENGTH] = result->end - result->start,
                         [SPAN_DEVICE_QUEUED] = launch->submit_end_ticks ? result->queued : 0,
                         [SPAN_DEVICE_CHILD] = result->child};
    tandem_recorder_event(EVENT_SPAN_END, launch->span.site, fields, SPAN_GPU_END_FIELDS,
                          result->attributes);
}
