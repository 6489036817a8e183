/* Reads, from the host, the zones of command buffers that went through a plain vkQueueSubmit.
 *
 * A recording has three positions. The marks before `read` are done with. Those before `ran` have
 * either run or never will, since a later one had run at the last poll. Those before `aged` were
 * there at the last poll; younger ones are left alone, as they are seldom done. */
#include "gpu/vulkan/engine.h"

/* A recording that shows nothing new is polled ever less often, down to once in this many. */
enum {
    QUIET_PERIOD_MAX = 16
};

struct poll {
    struct queue *queue;
    uint64_t submits; /* if this changes, a batch may have swept up what was read */
    VECTOR(struct piece) pieces;
    VECTOR(struct reading) readings;
};

/* Under the device's mutex. Takes the marks between two positions. */
static bool take_pieces(struct poll *poll, const struct recording *recording, uint64_t from,
                        uint64_t to)
{
    poll->pieces.count = poll->readings.count = 0;
    if (!VECTOR_RESERVE(poll->pieces, recording->slabs.count) ||
        !VECTOR_RESERVE(poll->readings, recording->slabs.count * SLAB_QUERIES) ||
        !poll->readings.items)
        return false;
    for (size_t i = 0; i < recording->slabs.count; i++) {
        struct slab *slab = recording->slabs.items[i];
        uint64_t first = MAX(from, slab->position), end = MIN(to, slab->position + slab->count);
        if (first >= end || slab->dirty)
            continue;
        struct piece *piece = &poll->pieces.items[poll->pieces.count++];
        *piece =
            piece_of(slab, (uint32_t)(first - slab->position), (uint32_t)(end - slab->position));
        piece->recording = (struct recording *)recording;
        piece->reading = (uint32_t)poll->readings.count;
        poll->readings.count += piece->queries;
    }
    return true;
}

static bool read_pieces(const struct poll *poll)
{
    const struct device *device = poll->queue->device;
    for (size_t i = 0; i < poll->pieces.count; i++) {
        const struct piece *piece = &poll->pieces.items[i];
        struct reading *readings = poll->readings.items + piece->reading;
        for (uint32_t k = 0; k < piece->queries; k++)
            readings[k].available = 0;
        if (device->vk.GetQueryPoolResults(
                device->handle, piece->slab->pool, piece->slab->first_query + piece->query,
                piece->queries, piece->queries * sizeof *readings, readings, sizeof *readings,
                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) < 0)
            return false;
    }
    return true;
}

/* Under the device's mutex. Replays what ran before `final`, and moves the positions on. */
static void apply(const struct poll *poll, struct recording *recording, uint64_t final)
{
    struct replay replay = {poll->queue, NULL, tandem_gpu_host_ticks()};
    for (size_t i = 0; i < poll->pieces.count; i++) {
        const struct piece *piece = &poll->pieces.items[i];
        for (uint32_t k = piece->from; k < piece->to; k++) {
            struct step step = step_of(piece, k, poll->readings.items);
            uint64_t position = piece->slab->position + k;
            if (!step.reading.available)
                continue;
            piece->slab->polled = true;
            if (position < final)
                replay_step(&replay, &recording->plain, &step);
            recording->ran = MAX(recording->ran, position + 1);
        }
    }
    /* The slabs that were just read stay until more has run. Were the buffer submitted again,
     * against the rules, it would then spoil no other's times. */
    uint64_t read = MIN(final, recording->ran);
    if (read > recording->read) {
        recording_drop_before(recording, recording->read);
        recording->read = read;
    }
}

static bool undisturbed(const struct poll *poll)
{
    const struct queue *queue = poll->queue;
    return queue->timing == TIMING_HOST ||
           (queue->submits == poll->submits && !(poll->submits & 1) && !queue->pending);
}

static bool is_due(struct recording *recording, uint64_t end)
{
    if (end != recording->aged || recording->ran > recording->read)
        recording->quiet_polls = 0;
    uint32_t quiet = recording->quiet_polls++;
    return quiet < QUIET_PERIOD_MAX || quiet % QUIET_PERIOD_MAX == 0;
}

/* Under the device's mutex, which it lets go while the driver is asked. */
static bool poll_recording(struct poll *poll, struct recording *recording, bool thorough)
{
    struct device *device = poll->queue->device;
    const struct slab *last =
        recording->slabs.count ? recording->slabs.items[recording->slabs.count - 1] : NULL;
    uint64_t end = last ? last->position + last->count : recording->read;
    /* A buffer that has been reset or freed is not running, so one look at it is final. */
    bool over = recording->forgotten;
    if (!is_due(recording, end) && !thorough)
        return false;
    uint64_t to = thorough || over ? end : recording->aged, read = recording->read;
    recording->aged = end;
    if (!take_pieces(poll, recording, read, to))
        return false;

    pthread_mutex_unlock(&device->mutex);
    bool valid = read_pieces(poll);
    pthread_mutex_lock(&device->mutex);
    valid = valid && undisturbed(poll) && recording->queue == poll->queue;
    if (valid)
        apply(poll, recording, over ? end : recording->ran);
    for (size_t i = 0; i < poll->pieces.count; i++)
        slab_release(device, poll->pieces.items[i].slab);
    if (valid && over)
        recording_set_loose(recording, NULL);
    return recording->ran > read;
}

static bool poll_round(struct poll *poll, bool thorough)
{
    struct queue *queue = poll->queue;
    /* The list may change whenever the mutex is let go. Counting as a batch keeps each alive. */
    VECTOR(struct recording *) held = {0};
    for (struct recording *loose = queue->loose; loose && VECTOR_ADD(held, loose);
         loose = loose->next_loose)
        loose->batches++;
    bool any = false;
    for (size_t i = 0; i < held.count; i++) {
        struct recording *recording = held.items[i];
        if (undisturbed(poll) && recording->queue == queue)
            any |= poll_recording(poll, recording, thorough);
        recording->batches--;
        recording_free_if_done(recording);
    }
    free(held.items);
    return any;
}

bool poll_loose(struct queue *queue, bool thorough)
{
    if (!queue_is_polled(queue))
        return false;
    pthread_mutex_lock(&queue->device->mutex);
    struct poll poll = {.queue = queue, .submits = queue->submits};
    bool any = undisturbed(&poll) && poll_round(&poll, thorough);
    if (any && thorough)
        poll_round(&poll, true);
    pthread_mutex_unlock(&queue->device->mutex);
    free(poll.pieces.items);
    free(poll.readings.items);
    return any;
}
