/* Resolves query ids: zone_begin, zone_end and time become one submit and one completion. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/context.h"

/* Bounds the memory of a program that never reports its times. */
enum {
    QUERIES_MAX = 1 << 18
};

struct query_zone {
    struct gpu_launch launch; /* span.id is 0 if it is not being recorded */
    struct query_zone *older; /* while open */
    struct query_zone *outer;
    struct gpu_cover inner;
    uint32_t unsettled_inner;
    unsigned valid_bits;
    pthread_t thread;
    uint64_t start, end, seen_ticks;
    uint32_t begin_query;
    bool open, awaits_start, awaits_end, broken;
    uint16_t attributes_size;
    uint8_t attributes[];
};

/* Completes and frees the zone if nothing more is to come, and then the zones around it. */
static void settle(struct query_zone *zone)
{
    while (zone && !zone->open && !zone->awaits_start && !zone->awaits_end &&
           !zone->unsettled_inner) {
        struct gpu_result result = {.start = zone->start,
                                    .end = zone->end,
                                    .child = zone->inner.covered,
                                    .seen_ticks = zone->seen_ticks,
                                    .attributes = {zone->attributes, zone->attributes_size}};
        if (zone->broken)
            result.failure = "GPU work was not timed: a query id was reused before its time came";
        tandem_gpu_complete(&zone->launch, &result);
        struct query_zone *outer = zone->outer;
        if (outer) {
            gpu_cover_add(&outer->inner, zone->start, zone->end, zone->valid_bits);
            outer->unsettled_inner--;
        }
        free(zone);
        zone = outer;
    }
}

static void answer(struct query_zone *zone, uint32_t query, uint64_t ticks)
{
    if (zone->awaits_start && query == zone->begin_query) {
        zone->awaits_start = false;
        zone->start = ticks;
    } else {
        zone->awaits_end = false;
        zone->end = ticks;
    }
    zone->seen_ticks = tandem_gpu_host_ticks();
    settle(zone);
}

/* Returns whether a time for `query` will now reach `zone`. */
static bool await(struct context *context, struct query_zone *zone, uint32_t query)
{
    struct query_zone *earlier = table_remove(&context->queries, query);
    if (earlier) {
        earlier->broken = true;
        answer(earlier, query, 0);
    }
    return table_put(&context->queries, query, zone);
}

/* The calling thread's innermost open zone; the list's end if it has none. */
static struct query_zone **own_zone(struct context *context)
{
    struct query_zone **link = &context->open;
    while (*link && !pthread_equal((*link)->thread, pthread_self()))
        link = &(*link)->older;
    return link;
}

static void begin(uint64_t srcloc, uint32_t query, uint32_t context_id, struct bytes callstack)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the field is a number in Tracy's layout */
    tandem_site *site = (tandem_site *)(uintptr_t)srcloc;
    struct context *context = context_lock(context_id);
    if (!context)
        return;
    int saved_errno = errno;
    struct query_zone *zone =
        malloc(sizeof *zone + (callstack.size ? ATTRIBUTE_OVERHEAD + callstack.size : 0));
    if (zone) {
        struct query_zone *outer = *own_zone(context);
        if (outer)
            outer->unsettled_inner++;
        uint32_t depth = outer ? outer->launch.depth + 1 : 0;
        *zone = (struct query_zone){.launch.depth = depth,
                                    .older = context->open,
                                    .outer = outer,
                                    .valid_bits = context->valid_bits,
                                    .thread = pthread_self(),
                                    .begin_query = query,
                                    .open = true};
        context->open = zone;
        if (callstack.size)
            zone->attributes_size =
                (uint16_t)(put_attribute(zone->attributes, ATTRIBUTE_CALLSTACK, callstack) -
                           zone->attributes);
        zone->awaits_start = context->queries.count < QUERIES_MAX && await(context, zone, query);
        if (zone->awaits_start)
            tandem_gpu_submit(&zone->launch, site, context->number, depth);
    }
    if (!zone || !zone->awaits_start)
        tandem_recorder_problem(tandem_recorder_site(site),
                                "a GPU zone was dropped: too many are waiting for their times", 1);
    context_unlock();
    errno = saved_errno;
}

void tandem_gpu_zone_begin(const tandem_gpu_zone_begin_data *data)
{
    begin(data->srcloc, data->queryId, data->context, NO_BYTES);
}

void tandem_gpu_zone_begin_callstack(const tandem_gpu_zone_begin_callstack_data *data)
{
    uint64_t frames[TANDEM_CALLSTACK_MAX];
    size_t count = tandem_recorder_callstack(frames, data->depth, __builtin_return_address(0));
    begin(data->srcloc, data->queryId, data->context, bytes_of(frames, count * sizeof *frames));
}

void tandem_gpu_zone_end(const tandem_gpu_zone_end_data *data)
{
    struct context *context = context_lock(data->context);
    if (!context)
        return;
    int saved_errno = errno;
    struct query_zone **link = own_zone(context);
    if (!*link)
        link = &context->open;
    struct query_zone *zone = *link;
    if (zone) {
        *link = zone->older;
        zone->launch.submit_end_ticks = tandem_recorder_ticks();
        bool wanted = zone->launch.span.id || context->queries.count < QUERIES_MAX;
        zone->awaits_end = wanted && await(context, zone, data->queryId);
        zone->open = false;
        settle(zone);
    } else {
        tandem_recorder_problem(0, "a GPU zone was ended that is not open", 1);
    }
    context_unlock();
    errno = saved_errno;
}

void tandem_gpu_time(const tandem_gpu_time_data *data)
{
    struct context *context = context_lock(data->context);
    if (!context)
        return;
    struct query_zone *zone = table_remove(&context->queries, data->queryId);
    if (zone)
        answer(zone, data->queryId, (uint64_t)data->gpuTime);
    else
        tandem_recorder_problem(0, "a GPU time named a query that no zone is waiting for", 1);
    context_unlock();
}

void context_drop_queries(struct context *context)
{
    /* With no id they write no completion, and so stay unfinished. */
    for (size_t i = 0; i < context->queries.capacity; i++) {
        struct table_slot *slot = &context->queries.slots[i];
        if (slot->value) {
            ((struct query_zone *)slot->value)->launch.span.id = 0;
            answer(slot->value, (uint32_t)slot->key, 0);
        }
    }
    table_free(&context->queries);
    while (context->open) {
        struct query_zone *zone = context->open;
        context->open = zone->older;
        zone->launch.span.id = 0;
        zone->open = false;
        settle(zone);
    }
}
