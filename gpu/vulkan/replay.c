/* Pairs the marks that have run into zones, and writes them to the trace. */
#include "gpu/vulkan/engine.h"

enum {
    DEPTH_MAX = 256
};

/* How far `ticks` lies after `origin`, on a clock that wraps. */
static int64_t ticks_after(const struct queue *queue, uint64_t origin, uint64_t ticks)
{
    unsigned spare = 64 - queue->valid_bits;
    return (int64_t)((ticks - origin) << spare) >> spare;
}

static void remove_zone(struct zone_stack *stack, size_t index)
{
    struct open_zone *zone = &stack->open.items[index];
    stack->left_out -= !zone->launch.span.id;
    memmove(zone, zone + 1, (--stack->open.count - index) * sizeof *zone);
}

static void abandon(struct zone_stack *stack, size_t index)
{
    const struct open_zone *zone = &stack->open.items[index];
    if (zone->launch.span.id)
        tandem_recorder_problem(zone->mark.site, "a Vulkan zone was never ended", 1);
    remove_zone(stack, index);
}

void replay_abandon(struct zone_stack *stack, size_t kept)
{
    while (stack->open.count > kept)
        abandon(stack, stack->open.count - 1);
}

static void note_stamp(struct zone_stack *stack, uint64_t ticks)
{
    stack->last_stamp = ticks;
    for (size_t i = stack->open.count; i-- && stack->open.items[i].mark.stamp == STAMP_NEXT;) {
        stack->open.items[i].mark.stamp = STAMP_OWN;
        stack->open.items[i].start = ticks;
    }
}

static struct open_zone *open_zone(struct zone_stack *stack, const struct mark *mark,
                                   const struct gpu_launch *launch)
{
    if (stack->open.count == DEPTH_MAX)
        abandon(stack, 0);
    if (!VECTOR_RESERVE(stack->open, 1)) {
        tandem_recorder_problem(mark->site, ZONE_DROPPED_MEMORY, 1);
        return NULL;
    }
    struct open_zone *zone = &stack->open.items[stack->open.count];
    memset(zone, 0, offsetof(struct open_zone, attributes));
    zone->launch = *launch;
    zone->launch.depth = (uint32_t)(stack->open.count++ - stack->left_out);
    stack->left_out += !launch->span.id;
    zone->mark = *mark;
    zone->start = stack->last_stamp;
    return zone;
}

static void close_zone(const struct replay *replay, struct zone_stack *stack, size_t index,
                       const char *failure)
{
    struct open_zone *zone = &stack->open.items[index];
    /* A label may begin inside it and end outside. */
    if (index + 1 < stack->open.count && zone[1].mark.stamp != STAMP_NEXT)
        gpu_cover_add(&zone->inner, zone[1].start, stack->last_stamp, replay->queue->valid_bits);
    int64_t length = ticks_after(replay->queue, zone->start, stack->last_stamp);
    struct gpu_result result = {.work = zone->mark.work,
                                .start = zone->start,
                                .end = stack->last_stamp,
                                .child = MIN(zone->inner.covered, (uint64_t)MAX(length, 0)),
                                .seen_ticks = replay->seen_ticks,
                                .attributes = {zone->attributes, zone->mark.text_size},
                                .failure = zone->failure ? zone->failure : failure};
    /* A queue label with no submit inside it holds no work. */
    if (zone->mark.stamp != STAMP_NEXT)
        tandem_gpu_complete(&zone->launch, &result);
    if (index && zone->mark.stamp != STAMP_NEXT && !result.failure)
        gpu_cover_add(&zone[-1].inner, result.start, result.end, replay->queue->valid_bits);
    remove_zone(stack, index);
}

static const char *failure_of(const struct step *step)
{
    if (step->mark->stamp == STAMP_BARRED)
        return "a Vulkan zone was not timed: no timestamp is allowed where it begins or ends";
    if (step->mark->stamp != STAMP_OWN)
        return NULL;
    if (step->piece->overwritten)
        return "a Vulkan zone was not timed: its command buffer ran twice at once";
    return step->reading.available ? NULL : "a Vulkan zone was not timed: its query has no result";
}

void replay_step(const struct replay *replay, struct zone_stack *stack, const struct step *step)
{
    const struct mark *mark = step->mark;
    const char *failure = failure_of(step);
    if (mark->stamp == STAMP_OWN && !failure)
        note_stamp(stack, step->reading.ticks);

    if (!mark->begins) {
        for (size_t i = stack->open.count; i--;) {
            const struct open_zone *zone = &stack->open.items[i];
            if (zone->mark.site == mark->site && zone->owner == step->piece->recording) {
                close_zone(replay, stack, i, failure);
                return;
            }
        }
        return;
    }

    struct gpu_launch launch = {.span = {.begin_ticks = mark->ticks, .stream = mark->stream}};
    if (replay->batch)
        launch = replay->batch->launch;
    bool paused = replay->batch ? replay->batch->paused : mark->paused;
    launch.span.id = paused ? 0 : tandem_recorder_span_id();
    launch.span.site = mark->site;
    launch.context = replay->queue->number;
    struct open_zone *zone = open_zone(stack, mark, &launch);
    if (!zone)
        return;
    zone->owner = step->piece->recording;
    zone->failure = failure;
    if (mark->text_size)
        memcpy(zone->attributes, step->piece->slab->text + mark->text_at, mark->text_size);
}

struct step step_of(const struct piece *piece, uint32_t index, const struct reading *readings)
{
    struct step step = {.piece = piece, .mark = &piece->slab->marks[index]};
    if (step.mark->views)
        step.reading = readings[piece->reading + step.mark->query - piece->query];
    return step;
}

static void replay_in_order(const struct replay *replay, const struct piece *pieces, size_t count,
                            const struct reading *readings)
{
    for (const struct piece *piece = pieces; piece != pieces + count; piece++)
        for (uint32_t i = piece->from; i < piece->to; i++) {
            struct step step = step_of(piece, i, readings);
            replay_step(replay, &replay->queue->stack, &step);
        }
}

void replay_labels(struct queue *queue, const struct piece *pieces, size_t count,
                   const struct batch *batch)
{
    struct reading none = {0};
    replay_in_order(&(struct replay){queue, batch, tandem_gpu_host_ticks()}, pieces, count, &none);
}

static int by_time(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

/* Takes the marks of one recording that ran. Those from before the batch went through a plain
 * submit, and are replayed at once; the others join the device's steps. */
static void gather(const struct replay *replay, const struct batch *batch,
                   const struct piece *pieces, size_t count)
{
    struct device *device = replay->queue->device;
    struct recording *recording = pieces->recording;
    struct replay plain = {replay->queue, NULL, replay->seen_ticks};
    uint64_t first_position = UINT64_MAX;
    int64_t time = -1;
    for (const struct piece *piece = pieces; piece != pieces + count; piece++)
        for (uint32_t i = piece->from; i < piece->to; i++) {
            struct step step = step_of(piece, i, batch->readings);
            if (!step.reading.available)
                continue;
            first_position = MIN(first_position, piece->slab->position + i);
            int64_t after = ticks_after(replay->queue, batch->readings->ticks, step.reading.ticks);
            if (time < 0 && !piece->overwritten &&
                (!step.mark->begins || after < 0 || (!after && recording->plain.open.count))) {
                replay_step(&plain, &recording->plain, &step);
                continue;
            }
            step.time = time = MAX(MAX(time, after), 0);
            step.order = device->steps.count;
            if (!VECTOR_ADD(device->steps, step))
                tandem_recorder_problem(step.mark->site, ZONE_DROPPED_MEMORY, 1);
        }

    /* What precedes the first mark that ran is left from before the buffer was reset. */
    pthread_mutex_lock(&device->mutex);
    if (first_position != UINT64_MAX && recording->queue)
        recording_drop_before(recording, first_position);
    pthread_mutex_unlock(&device->mutex);
}

/* The macros alone do not see where a secondary is executed, so the times give the order. */
static void replay_by_time(const struct replay *replay, const struct batch *batch)
{
    struct device *device = replay->queue->device;
    const struct piece *pieces = batch->pieces.items;
    size_t sources = 0;
    device->steps.count = 0;
    for (size_t from = 0, to = 0; from < batch->pieces.count; from = to) {
        size_t before = device->steps.count;
        while (to < batch->pieces.count && pieces[to].recording == pieces[from].recording)
            to++;
        gather(replay, batch, pieces + from, to - from);
        sources += device->steps.count > before;
    }
    if (sources > 1)
        qsort(device->steps.items, device->steps.count, sizeof *device->steps.items, by_time);
    for (size_t i = 0; i < device->steps.count; i++)
        replay_step(replay, &replay->queue->stack, &device->steps.items[i]);
}

static void replay_contents(const struct replay *replay, const struct batch *batch)
{
    if (!replay->queue->device->layered)
        replay_by_time(replay, batch);
    else if (batch->pieces.count)
        replay_in_order(replay, batch->pieces.items + batch->labels,
                        batch->pieces.count - batch->labels, batch->readings);
}

void replay_batch(struct batch *batch, uint64_t seen_ticks)
{
    struct queue *queue = batch->queue;
    struct zone_stack *stack = &queue->stack;
    struct replay replay = {queue, batch, seen_ticks};
    const struct reading *own = batch->readings;
    if (batch->labels)
        replay_labels(queue, batch->pieces.items, batch->labels, batch);
    if (batch->probe) {
        if (own[1].available && !queue->device->vk.GetCalibratedTimestamps)
            tandem_gpu_calibration(&(tandem_gpu_calibration_data){
                .gpuTime = (int64_t)own[1].ticks,
                .context = queue->id,
                .bracket = {batch->launch.span.begin_ticks, seen_ticks}});
        replay_contents(&replay, batch);
        return;
    }

    note_stamp(stack, own[0].available ? own[0].ticks : 0);
    struct mark mark = {
        .site = batch->launch.span.site, .text_size = batch->attributes_size, .work = batch->work};
    struct open_zone *zone = open_zone(stack, &mark, &batch->launch);
    if (zone)
        memcpy(zone->attributes, batch->attributes, batch->attributes_size);
    replay_contents(&replay, batch);
    note_stamp(stack, own[1].available ? own[1].ticks : 0);
    for (size_t i = stack->open.count; i--;) {
        zone = &stack->open.items[i];
        if (zone->launch.span.id == batch->launch.span.id && !zone->mark.begins)
            close_zone(&replay, stack, i, NULL);
        else if (!zone->mark.spans_batches)
            abandon(stack, i);
    }
}
