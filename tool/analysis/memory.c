/* Follows each pool's live allocations. */
#include "tool/analysis/names.h"
#include "tool/analysis/replay.h"
#include "trace/format/table.h"

struct allocation {
    uint64_t size;
    int64_t ns;
    uint32_t callstack; /* in memory.callstacks */
    bool freed;         /* then `size` is the number of the next that is */
};

/* A pool's live allocations. They are numbered from 1, and those that were freed are used again. */
struct live {
    struct table by_address; /* holds numbers */
    ARRAY(struct allocation) list;
    uint64_t first_freed;
};

struct memory {
    struct name_numbers numbers;
    memory_pool_list list;
    ARRAY(struct live) live; /* for each pool */
    struct dictionary callstacks;
    bool complete; /* nothing was left out, so that a free with no allocation is misuse */
    void (*visit)(void *context, const struct memory_change *change);
    void *context;
};

static bool take_out(struct memory_pool *pool, struct live *live, uint64_t address)
{
    uintptr_t number = (uintptr_t)table_remove(&live->by_address, address);
    if (!number)
        return false;
    struct allocation *allocation = &live->list.items[number - 1];
    pool->live_count--;
    pool->live_bytes -= allocation->size;
    *allocation = (struct allocation){.size = live->first_freed, .freed = true};
    live->first_freed = number;
    return true;
}

static void empty(struct live *live)
{
    table_free(&live->by_address);
    free(live->list.items);
    *live = (struct live){0};
}

static void put_in(struct memory *memory, struct memory_pool *pool, struct live *live,
                   const struct timed_event *timed)
{
    const uint64_t *fields = timed->event->fields;
    pool->double_allocations += take_out(pool, live, fields[MEMORY_ADDRESS]) && memory->complete;
    struct allocation *allocation =
        live->first_freed ? &live->list.items[live->first_freed - 1] : ARRAY_ADD(live->list);
    live->first_freed = live->first_freed ? allocation->size : 0;
    struct bytes callstack = trace_attribute(timed->attributes, ATTRIBUTE_CALLSTACK);
    *allocation = (struct allocation){
        fields[MEMORY_SIZE], timed->ns,
        callstack.size ? dictionary_add(&memory->callstacks, callstack) : 0, false};
    uintptr_t number = (uintptr_t)(allocation - live->list.items) + 1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed */
    must(table_put(&live->by_address, fields[MEMORY_ADDRESS], (void *)number));
    pool->allocations++;
    pool->allocated_bytes += allocation->size;
    pool->live_count++;
    pool->live_bytes += allocation->size;
    if (pool->live_bytes > pool->peak_bytes) {
        pool->peak_bytes = pool->live_bytes;
        pool->peak_ns = timed->ns;
    }
}

static bool add_event(void *context, const struct timed_event *timed)
{
    struct memory *memory = context;
    const struct trace_event *event = timed->event;
    uint32_t number = name_number(&memory->numbers, event->site);
    if (number == memory->list.count) {
        *ARRAY_ADD(memory->list) =
            (struct memory_pool){.name = name_of(&memory->numbers, event->site)};
        *ARRAY_ADD(memory->live) = (struct live){0};
    }
    struct memory_pool *pool = &memory->list.items[number];
    struct live *live = &memory->live.items[number];
    if (event->type == EVENT_ALLOC) {
        put_in(memory, pool, live, timed);
    } else if (event->type == EVENT_DISCARD) {
        pool->frees += pool->live_count;
        pool->live_count = pool->live_bytes = 0;
        empty(live);
    } else if (take_out(pool, live, event->fields[MEMORY_ADDRESS])) {
        pool->frees++;
    } else {
        pool->unknown_frees += memory->complete;
    }
    if (memory->visit)
        memory->visit(memory->context,
                      &(struct memory_change){number, timed->ns, pool->live_bytes, pool->name});
    return true;
}

static int compare_groups(const void *left, const void *right)
{
    const struct live_group *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->first_ns, b->first_ns);
}

static void group_live(const struct memory *memory, struct memory_pool *pool,
                       const struct live *live)
{
    struct dictionary groups = {0};
    for (size_t i = 0; i < live->list.count; i++) {
        const struct allocation *allocation = &live->list.items[i];
        if (allocation->freed)
            continue;
        uint32_t stack = allocation->callstack;
        uint32_t number = dictionary_add(&groups, bytes_of(&stack, sizeof stack));
        if (number > pool->live.count) {
            struct bytes frames =
                stack ? dictionary_get(&memory->callstacks, stack) : bytes_of("", 0);
            *ARRAY_ADD(pool->live) = (struct live_group){
                .first_ns = allocation->ns, .callstack = bytes_of(text_copy(frames), frames.size)};
        }
        struct live_group *group = &pool->live.items[number - 1];
        group->count++;
        group->bytes += allocation->size;
        group->first_ns = MIN(group->first_ns, allocation->ns);
    }
    dictionary_free(&groups);
    ARRAY_SORT(pool->live, compare_groups);
}

memory_pool_list memory_replay(struct trace *trace, const struct trace_process *process,
                               void (*visit)(void *context, const struct memory_change *change),
                               void *context)
{
    /* A forked child may free what its parent allocated. */
    struct memory memory = {.numbers = {.process = process, .unnamed = "Memory"},
                            .complete = !process->pauses.count && !process->dropped_others &&
                                        !process->forked,
                            .visit = visit,
                            .context = context};
    trace_merge_events(trace, process,
                       EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE) | EVENT_BIT(EVENT_DISCARD),
                       TRACE_WHOLE, add_event, &memory);
    for (size_t i = 0; i < memory.live.count; i++) {
        group_live(&memory, &memory.list.items[i], &memory.live.items[i]);
        empty(&memory.live.items[i]);
    }
    free(memory.live.items);
    dictionary_free(&memory.callstacks);
    name_numbers_free(&memory.numbers);
    return memory.list;
}

void memory_free(memory_pool_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        for (size_t group = 0; group < list->items[i].live.count; group++)
            free((void *)list->items[i].live.items[group].callstack.data);
        free(list->items[i].live.items);
    }
    free(list->items);
}
