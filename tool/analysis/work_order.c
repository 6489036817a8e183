#include "tool/analysis/work_order.h"

#include <pthread.h>

#include "tool/analysis/grouping.h"
#include "trace/priority.h"
#include "trace/progress.h"

enum {
    READ_AHEAD = 16 /* pieces */
};

struct planned_piece {
    int64_t first_ns;
    size_t queue, index;
};

struct open_piece {
    struct work *all, *next, *end;
};

/* What one of a batch's attribute strings says. */
struct description {
    bool known, named, nccl, blocking, pageable;
};

struct work_order {
    struct trace_cursor *cursor;
    struct progress *progress;
    struct trace_track *const *queues;
    bool *zones_are_ranges; /* for each queue */
    bool *nccl_sites;
    ARRAY(struct planned_piece) plan;
    size_t opened;
    ARRAY(struct open_piece) heap;
    ARRAY(struct description) descriptions;

    /* Placing work on the host's clock costs as much as all that is done with it, so where there
     * is much, a thread reads ahead. The cursor, the descriptions and the ranges are then its. */
    bool reads_ahead, abandoned;
    pthread_t reader;
    pthread_mutex_t mutex; /* guards `opened`, `read`, `ready` and `abandoned` */
    pthread_cond_t changed;
    size_t read;
    struct open_piece ready[READ_AHEAD];
};

static bool has_commands(const struct trace_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->spans[i].work != GPU_WORK_ZONE)
            return true;
    return false;
}

/* A zone around recorded commands says nothing of the time between them, and an OpenCL zone is
 * never more than that. A Vulkan batch does: the device ran it from end to end. */
static bool zones_are_ranges(const struct trace_batch *batch)
{
    const char *api = batch->track->api;
    return strcmp(api, "Vulkan") != 0 && (!strcmp(api, "OpenCL") || has_commands(batch));
}

static void plan_queue(struct work_order *order, size_t number, struct trace_window window)
{
    const struct trace_track *queue = order->queues[number];
    struct planned_piece before = {0}, after = {.first_ns = INT64_MAX};
    int64_t before_ns = INT64_MIN;
    for (size_t i = 0; i < trace_piece_count(queue); i++) {
        struct trace_piece piece = trace_piece(queue, i);
        struct planned_piece planned = {piece.first_ns, number, i};
        if (piece.first_ns > window.to_ns) {
            after = piece.first_ns < after.first_ns ? planned : after;
        } else if (piece.last_ns >= window.from_ns) {
            *ARRAY_ADD(order->plan) = planned;
        } else if (piece.last_ns > before_ns) {
            before = planned;
            before_ns = piece.last_ns;
        }
    }
    if (before_ns != INT64_MIN)
        *ARRAY_ADD(order->plan) = before;
    if (after.first_ns != INT64_MAX)
        *ARRAY_ADD(order->plan) = after;
    if (trace_piece_count(queue)) {
        struct trace_batch first = trace_read_piece(order->cursor, queue, 0);
        order->zones_are_ranges[number] = zones_are_ranges(&first);
    }
}

static int compare_pieces(const void *left, const void *right)
{
    const struct planned_piece *a = left, *b = right;
    return COMPARE(a->first_ns, b->first_ns);
}

static struct description describe(struct bytes attributes)
{
    struct bytes name = trace_attribute(attributes, ATTRIBUTE_NAME);
    return (struct description){true, name.data != NULL, name_is_nccl_kernel(name),
                                attribute_number(attributes, "blocking") != 0,
                                attribute_number(attributes, "pageable") != 0};
}

static enum work_role role_of(const struct trace_zone *zone, enum gpu_work work, bool nccl)
{
    if (work == GPU_WORK_WAIT)
        return ROLE_MARKER;
    if (work == GPU_WORK_COPY)
        return ROLE_TRANSFER;
    if (work == GPU_WORK_ZONE && zone->self_ns < zone->end_ns - zone->start_ns)
        return ROLE_ENCLOSING;
    return nccl ? ROLE_COMMUNICATION : ROLE_COMPUTE;
}

static bool is_earlier(const struct open_piece *a, const struct open_piece *b)
{
    return a->next->start_ns < b->next->start_ns ||
           (a->next->start_ns == b->next->start_ns && a->next->id < b->next->id);
}

PRIORITY_QUEUE(pieces, struct open_piece, is_earlier)

/* A piece's work is already in order. */
static struct open_piece read_piece(struct work_order *order, struct planned_piece planned)
{
    const struct trace_track *queue = order->queues[planned.queue];
    struct trace_batch batch = trace_read_piece(order->cursor, queue, planned.index);
    if (!batch.count)
        return (struct open_piece){0};
    bool *ranges = &order->zones_are_ranges[planned.queue];
    *ranges = *ranges || zones_are_ranges(&batch);
    ARRAY_RESERVE(order->descriptions, batch.string_count);
    memset(order->descriptions.items, 0, batch.string_count * sizeof(struct description));

    struct work *all = heap_resize(NULL, 0, batch.count * sizeof *all), *end = all;
    for (size_t i = 0; i < batch.count; i++) {
        const struct trace_zone *zone = &batch.zones[i];
        const struct trace_span *span = &batch.spans[i];
        struct description *said = &order->descriptions.items[zone->attributes];
        if (!said->known)
            *said = describe(batch.strings[zone->attributes]);
        enum work_role role =
            role_of(zone, span->work, said->named ? said->nccl : order->nccl_sites[zone->site]);
        if (role != ROLE_ENCLOSING || !*ranges)
            *end++ = (struct work){zone->start_ns, zone->end_ns,   zone->self_ns, span->submit_ns,
                                   span->id,       queue,          span->origin,  zone->site,
                                   (uint8_t)role,  said->blocking, said->pageable};
    }
    return (struct open_piece){all, all, end};
}

static void *read_ahead(void *argument)
{
    struct work_order *order = argument;
    bool abandoned = false;
    for (size_t i = 0; i < order->plan.count && !abandoned; i++) {
        struct open_piece piece = read_piece(order, order->plan.items[i]);
        pthread_mutex_lock(&order->mutex);
        order->ready[order->read++ % READ_AHEAD] = piece;
        pthread_cond_signal(&order->changed);
        while (order->read - order->opened == READ_AHEAD && !order->abandoned)
            pthread_cond_wait(&order->changed, &order->mutex);
        abandoned = order->abandoned;
        pthread_mutex_unlock(&order->mutex);
    }
    return NULL;
}

static struct open_piece next_piece(struct work_order *order)
{
    if (!order->reads_ahead)
        return read_piece(order, order->plan.items[order->opened++]);
    pthread_mutex_lock(&order->mutex);
    while (order->read == order->opened)
        pthread_cond_wait(&order->changed, &order->mutex);
    struct open_piece piece = order->ready[order->opened++ % READ_AHEAD];
    if (order->read - order->opened == READ_AHEAD / 2)
        pthread_cond_signal(&order->changed);
    pthread_mutex_unlock(&order->mutex);
    return piece;
}

struct work_order *work_order_create(struct trace *trace, struct trace_track *const *queues,
                                     size_t count, struct trace_window window)
{
    const struct trace_process *process = queues[0]->process;
    struct work_order *order = allocate(1, sizeof *order);
    order->cursor = trace_cursor_create(trace);
    order->queues = queues;
    order->zones_are_ranges = allocate(count, sizeof(bool));
    order->nccl_sites = allocate(process->sites.count, sizeof(bool));
    for (uint32_t site = 0; site < process->sites.count; site++)
        order->nccl_sites[site] =
            name_is_nccl_kernel(bytes_of_text(trace_site(process, site)->name));
    for (size_t i = 0; i < count; i++)
        plan_queue(order, i, window);
    ARRAY_SORT(order->plan, compare_pieces);
    order->progress = progress_begin(order->plan.count);
    pthread_mutex_init(&order->mutex, NULL);
    pthread_cond_init(&order->changed, NULL);
    order->reads_ahead =
        order->plan.count > READ_AHEAD && !pthread_create(&order->reader, NULL, read_ahead, order);
    return order;
}

void work_order_destroy(struct work_order *order)
{
    pthread_mutex_lock(&order->mutex);
    order->abandoned = true;
    pthread_cond_signal(&order->changed);
    pthread_mutex_unlock(&order->mutex);
    if (order->reads_ahead)
        pthread_join(order->reader, NULL);
    for (size_t i = order->opened; i < order->read; i++)
        free(order->ready[i % READ_AHEAD].all);
    for (size_t i = 0; i < order->heap.count; i++)
        free(order->heap.items[i].all);
    trace_cursor_destroy(order->cursor);
    FREE_ALL(order->zones_are_ranges, order->nccl_sites, order->plan.items, order->heap.items,
             order->descriptions.items, order);
}

static void push_piece(struct work_order *order, struct open_piece piece)
{
    if (piece.next == piece.end) {
        free(piece.all);
        return;
    }
    *ARRAY_ADD(order->heap) = piece;
    pieces_rise(order->heap.items, order->heap.count);
}

const struct work *work_order_peek(struct work_order *order)
{
    while (order->opened < order->plan.count &&
           (!order->heap.count ||
            order->plan.items[order->opened].first_ns <= order->heap.items->next->start_ns) &&
           progress_advance(order->progress, 1))
        push_piece(order, next_piece(order));
    return order->heap.count ? order->heap.items->next : NULL;
}

void work_order_pop(struct work_order *order)
{
    struct open_piece *first = order->heap.items;
    if (++first->next == first->end)
        free(pieces_take(first, &order->heap.count).all);
    else
        pieces_sink(first, order->heap.count);
}
