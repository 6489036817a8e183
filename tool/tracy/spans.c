/* GPU and asynchronous zones. They overlap freely, and Tracy wants each row nested and in order,
 * so they are sorted through a window of fixed size and dealt onto lanes. */
#include <stdio.h>
#include <tandem/gpu.h>

#include "tool/tracy/feed.h"

enum {
    WINDOW = 1 << 17,
    CONTEXTS_MAX = 256,
    SPARE_LANES_MAX = 1024,
    PERIOD_OF_ONE = 0x3f800000, /* as a float */
    CONTEXT_CALIBRATED = 1
};

/* Tracy takes a GPU time that is 2^31 before the last for a counter that wrapped. */
#define GPU_BACKSTEP_MAX (INT64_C(1) << 30)

struct span {
    int64_t start_ns, end_ns, submit_ns;
    const struct trace_track *origin;
    uint32_t site, depth;
    struct bytes attributes; /* a copy */
    bool unfinished;
};

struct dealer {
    struct feed *feed;
    const struct trace_track *track;
    struct lanes *lanes;
    ARRAY(struct span) window;
};

/* ---- Contexts ------------------------------------------------------------------------------- */

static tandem_gpu_type type_of(const char *api)
{
    static const struct {
        const char *api;
        tandem_gpu_type type;
    } types[] = {{"OpenGL", TANDEM_GPU_OPENGL},
                 {"Vulkan", TANDEM_GPU_VULKAN},
                 {"OpenCL", TANDEM_GPU_OPENCL},
                 {"Direct3D 12", TANDEM_GPU_DIRECT3D12},
                 {"Direct3D 11", TANDEM_GPU_DIRECT3D11},
                 {"Metal", TANDEM_GPU_METAL},
                 {"CUDA", TANDEM_GPU_CUDA},
                 {"ROCm", TANDEM_GPU_ROCPROF}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!strcmp(api, types[i].api))
            return types[i].type;
    return TANDEM_GPU_CUSTOM;
}

static struct lanes *add_lanes(struct feed *feed, const struct trace_track *track)
{
    bool gpu = track->kind == TRACK_GPU, shared = gpu && feed->contexts >= CONTEXTS_MAX - 1;
    feed->folds[FOLD_QUEUES] += shared;
    if (shared && feed->contexts == CONTEXTS_MAX)
        return feed->last_context;
    struct lanes *lanes = allocate(1, sizeof *lanes);
    *ARRAY_ADD(feed->lanes) = lanes;
    if (!gpu)
        return lanes;
    /* The times are on the host's clock already, so the two clocks are declared equal. */
    lanes->context = (uint8_t)feed->contexts++;
    LINK_SEND(feed->link, ITEM_GPU_CONTEXT, 0, 0, 0, PERIOD_OF_ONE, lanes->context,
              CONTEXT_CALIBRATED, shared ? TANDEM_GPU_CUSTOM : type_of(track->api));
    link_text(feed->link, bytes_of_text(shared ? "(other queues)" : track->name));
    LINK_SEND(feed->link, ITEM_GPU_NAME, lanes->context);
    return feed->last_context = lanes;
}

/* Each edge is given its time at once, so one query number serves for all. */
static void send_gpu_time(struct link *link, struct lanes *lanes, int64_t ns)
{
    if (ns < lanes->last_gpu_ns - GPU_BACKSTEP_MAX)
        LINK_SEND(link, ITEM_GPU_SYNC, 0, 0, lanes->context);
    lanes->last_gpu_ns = ns;
    LINK_SEND(link, ITEM_GPU_TIME, link_step(&link->gpu_ns, ns), 0, lanes->context);
}

/* ---- Lanes ---------------------------------------------------------------------------------- */

/* Ends the lane's GPU zones that are over by `ns`. */
static void end_until(struct dealer *dealer, struct fed_lane *lane, int64_t ns)
{
    struct link *link = dealer->feed->link;
    while (lane->open.count && lane->open.items[lane->open.count - 1].end_ns <= ns) {
        const struct lane_zone *zone = &lane->open.items[--lane->open.count];
        LINK_SEND(link, ITEM_GPU_END, link_step(&link->thread_ns, zone->submit_ns), lane->thread, 0,
                  dealer->lanes->context);
        send_gpu_time(link, dealer->lanes, zone->end_ns);
        lane->free_ns = zone->end_ns;
    }
}

static bool fits(struct dealer *dealer, struct fed_lane *lane, const struct span *span)
{
    end_until(dealer, lane, span->start_ns);
    const struct lane_zone *around =
        lane->open.count ? &lane->open.items[lane->open.count - 1] : NULL;
    return lane->free_ns <= span->start_ns &&
           (!around || (around->depth < span->depth && around->end_ns >= span->end_ns));
}

static struct fed_lane *add_lane(struct lanes *lanes, uint32_t thread, bool spare)
{
    struct fed_lane *lane = ARRAY_ADD(lanes->list);
    *lane = (struct fed_lane){.thread = thread, .spare = spare};
    lanes->spares += spare;
    return lane;
}

/* A queue has a lane for each thread that submits to it. NULL if there is no room anywhere. */
static struct fed_lane *choose_lane(struct dealer *dealer, const struct span *span)
{
    struct lanes *lanes = dealer->lanes;
    bool gpu = dealer->track->kind == TRACK_GPU;
    if (gpu) {
        uint32_t thread = names_event_thread(dealer->feed, span->origin);
        size_t own = 0;
        while (own < lanes->list.count && lanes->list.items[own].thread != thread)
            own++;
        if (own == lanes->list.count)
            return add_lane(lanes, thread, false);
        if (fits(dealer, &lanes->list.items[own], span))
            return &lanes->list.items[own];
    }
    for (size_t i = 0; i < lanes->list.count; i++)
        if (lanes->list.items[i].spare && fits(dealer, &lanes->list.items[i], span))
            return &lanes->list.items[i];
    if (lanes->spares == SPARE_LANES_MAX)
        return NULL;
    char suffix[16];
    snprintf(suffix, sizeof suffix, " %u", lanes->spares + 1);
    uint32_t thread =
        names_add_thread(dealer->feed, gpu ? "Overlapping work" : dealer->track->name, suffix);
    return thread ? add_lane(lanes, thread, true) : NULL;
}

static void send_span(struct dealer *dealer, const struct span *span)
{
    struct feed *feed = dealer->feed;
    struct link *link = feed->link;
    struct fed_lane *lane = choose_lane(dealer, span);
    if (!lane) {
        feed->folds[FOLD_OVERLAP_LOST]++;
    } else if (dealer->track->kind == TRACK_GPU) {
        stacks_send(feed, span->attributes, feed->start_ns + span->submit_ns, ITEM_STACK);
        uint32_t shown, location = names_zone(feed, span->site, span->attributes, &shown);
        LINK_SEND(link, location ? ITEM_GPU_BEGIN : ITEM_GPU_BEGIN_HERE,
                  link_step(&link->thread_ns, span->submit_ns), lane->thread, 0,
                  dealer->lanes->context, location);
        send_gpu_time(link, dealer->lanes, span->start_ns);
        *ARRAY_ADD(lane->open) = (struct lane_zone){span->end_ns, span->submit_ns, span->depth};
        lane->free_ns = span->start_ns;
    } else {
        struct trace_edge edge = {.end_ns = feed->start_ns + span->end_ns,
                                  .site = span->site,
                                  .attributes = span->attributes};
        link_thread(link, lane->thread);
        uint32_t shown = zones_begin(feed, &edge, span->start_ns);
        if (!span->unfinished)
            zones_end(feed, &edge, span->end_ns, shown);
        lane->free_ns = span->unfinished ? INT64_MAX : span->end_ns;
    }
}

/* ---- The window ----------------------------------------------------------------------------- */

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->end_ns, b->end_ns);
}

/* Sends all but the `kept` latest. */
static void send_earliest(struct dealer *dealer, size_t kept)
{
    ARRAY_SORT(dealer->window, compare_spans);
    struct span *spans = dealer->window.items;
    size_t count = dealer->window.count - kept;
    for (size_t i = 0; i < count; i++) {
        send_span(dealer, &spans[i]);
        free((void *)spans[i].attributes.data);
    }
    if (kept)
        memmove(spans, spans + count, kept * sizeof *spans);
    dealer->window.count = kept;
}

static void take_batch(struct dealer *dealer, const struct trace_batch *batch)
{
    struct feed *feed = dealer->feed;
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        struct bytes attributes = batch->strings[zone->attributes];
        struct span *span = ARRAY_ADD(dealer->window);
        *span = (struct span){
            .start_ns = feed_time(feed, zone->start_ns),
            .end_ns = feed_time(feed, MAX(zone->end_ns, zone->start_ns)),
            .submit_ns = feed_time(feed, batch->spans[i].submit_ns),
            .origin = batch->spans[i].origin,
            .site = zone->site,
            .depth = batch->spans[i].depth,
            .attributes = bytes_of(attributes.size ? text_copy(attributes) : NULL, attributes.size),
            .unfinished = batch->unfinished};
    }
    if (dealer->window.count >= WINDOW)
        send_earliest(dealer, WINDOW / 2);
}

struct piece_start {
    int64_t ns;
    size_t index;
};

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct piece_start *)a)->ns, ((const struct piece_start *)b)->ns);
}

void spans_send(struct feed *feed, const struct trace_track *track)
{
    ARRAY(struct piece_start) pieces = {0};
    for (size_t i = trace_first_new_piece(track, &feed->fed->mark); i < trace_piece_count(track);
         i++)
        *ARRAY_ADD(pieces) = (struct piece_start){trace_piece(track, i).first_ns, i};
    ARRAY_SORT(pieces, compare_starts);

    bool gpu = track->kind == TRACK_GPU;
    if (gpu && feed->last)
        feed->folds[FOLD_GPU_UNFINISHED] += track->unfinished;
    if (gpu && !pieces.count)
        return;
    struct fed_track *fed = feed->tracks[track->index];
    if (!fed->lanes)
        fed->lanes = add_lanes(feed, track);
    struct dealer dealer = {.feed = feed, .track = track, .lanes = fed->lanes};
    for (size_t i = 0; i < pieces.count && !feed->link->ended; i++) {
        struct trace_batch batch = trace_read_piece(feed->cursor, track, pieces.items[i].index);
        take_batch(&dealer, &batch);
    }
    if (!gpu && feed->last) {
        struct trace_batch batch = trace_unfinished(track);
        take_batch(&dealer, &batch);
    }
    send_earliest(&dealer, 0);
    for (size_t i = 0; i < dealer.lanes->list.count; i++)
        end_until(&dealer, &dealer.lanes->list.items[i], INT64_MAX);
    FREE_ALL(dealer.window.items, pieces.items);
}
