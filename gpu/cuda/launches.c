/* CUPTI does not say how many records a copy or a graph gives, and delivers them late and in any
 * order. It does set them aside during the call. So such a launch stays open until every buffer
 * that was out when the call returned has come back, and a little longer. */
#include "gpu/cuda/launches.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "gpu/cuda/buffers.h"
#include "trace/format/clock.h"

#define QUIET_NS (100 * NS_PER_MS)
#define STILL_IN_CALL UINT64_MAX

enum {
    LOG_SLOTS = 1 << 15,
    LAUNCHES_MAX = 1 << 20,
    CROWDED = 1 << 15,
    SLAB = 256,
    YIELDS_MAX = 100,
    NAPS_MAX = 2000,
    BUCKETS = 524287 /* a prime, since a program's launches may be any fixed number of ids apart */
};

/* ---- The log: any thread writes, and whoever has the lock reads ----------------------------- */

static struct {
    alignas(64) _Atomic uint32_t claimed;
    alignas(64) _Atomic uint32_t read;
    alignas(64) struct slot {
        uint64_t ticks, stream_key;
        uint32_t correlation, thread, kind;
        _Atomic uint32_t written; /* its position plus one, once the rest is there */
    } slots[LOG_SLOTS];
} calls;

static bool is_written(uint32_t at)
{
    /* Acquire: pairs with the release in launches_log(). */
    return atomic_load_explicit(&calls.slots[at % LOG_SLOTS].written, memory_order_acquire) ==
           at + 1;
}

/* A slot's writer needs only a few stores more, unless a signal handler has interrupted it and
 * called exit(). So each slot is waited for once, for about two seconds. */
static bool wait_until_written(uint32_t at)
{
    static uint64_t waited_for = UINT64_MAX;
    for (int i = 0; i < YIELDS_MAX + NAPS_MAX && waited_for != at && !is_written(at); i++)
        if (i < YIELDS_MAX)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    if (is_written(at))
        return true;
    if (waited_for != at)
        tandem_recorder_problem(
            0, "some GPU work may lack its launch: a thread was held up inside one", 1);
    waited_for = at;
    return false;
}

/* Off the hot path: the reader has fallen behind, so this thread does its work. */
__attribute__((noinline)) static void make_room(void)
{
    int saved_errno = errno;
    launches_lock();
    engine_unlock();
    errno = saved_errno;
}

void launches_log(const struct launch_call *call)
{
    /* A slot is claimed only when it is free, because the reader waits for a claimed one. */
    uint32_t at = atomic_load_explicit(&calls.claimed, memory_order_relaxed);
    do {
        while (TANDEM_UNLIKELY(at - atomic_load_explicit(&calls.read, memory_order_acquire) >=
                               LOG_SLOTS)) {
            make_room();
            at = calls.claimed;
        }
    } while (!atomic_compare_exchange_weak(&calls.claimed, &at, at + 1));
    struct slot *slot = &calls.slots[at % LOG_SLOTS];
    slot->ticks = call->ticks;
    slot->stream_key = call->stream_key;
    slot->correlation = call->correlation;
    slot->thread = call->thread;
    slot->kind = call->kind;
    /* Release: pairs with the acquire in is_written(). */
    atomic_store_explicit(&slot->written, at + 1, memory_order_release);
}

/* ---- Open launches -------------------------------------------------------------------------- */

/* Whoever waits for a launch names its id, so of a graph's records the one that ends last has to
 * get that id. It is held back until the launch closes. */
struct held_work {
    struct work work;
    uint8_t attributes[WORK_ATTRIBUTES_MAX];
};

/* What few kernel launches need. */
struct details {
    enum launch_kind kind;
    uint32_t seen_context;
    uint64_t seen_ticks;
    struct causes *causes;
    uint64_t first_id, first_start; /* of the record that starts first; the causes are its */
    uint64_t horizon;               /* the newest buffer that may hold one of its records */
    uint64_t served_ns;             /* when it last got a record */
    struct held_work *held;
    bool id_used;
};

/* One cache line, since one thread may open it and another close it. */
struct launch {
    alignas(64) struct launch *next;
    struct launch *previous, *same_bucket;
    uint64_t id; /* 0: it was made during a pause */
    uint64_t ticks;
    uint32_t correlation, thread;
    cuda_zone *zone;
    struct details *details; /* NULL: a kernel launch with nothing more to it */
};

/* The lists are rings, oldest first, through a head that is no launch. */
static struct {
    struct launch waiting, served;
    struct launch *spare;
    size_t count;
    bool active;
} launches = {.waiting = {.next = &launches.waiting, .previous = &launches.waiting},
              .served = {.next = &launches.served, .previous = &launches.served}};

/* Ids come in order, so their remainders walk through memory. A hash would miss the cache for
 * each, which costs more than all else that is done for a record. */
static struct launch *buckets[BUCKETS];

static struct launch **link_to(uint32_t correlation)
{
    struct launch **link = &buckets[correlation % BUCKETS];
    while (*link && (*link)->correlation != correlation)
        link = &(*link)->same_bucket;
    return link;
}

static void list_remove(struct launch *launch)
{
    launch->previous->next = launch->next;
    launch->next->previous = launch->previous;
}

static void list_append(struct launch *head, struct launch *launch)
{
    launch->next = head;
    launch->previous = head->previous;
    head->previous = head->previous->next = launch;
}

static enum launch_kind kind_of(const struct launch *launch)
{
    return launch->details ? launch->details->kind : LAUNCH_KERNEL;
}

/* NULL if memory ran out. */
static struct details *details_of(struct launch *launch)
{
    if (!launch->details)
        launch->details = calloc(1, sizeof *launch->details);
    if (!launch->details)
        engine_out_of_memory();
    return launch->details;
}

static void note_details(struct details *details, struct work *work, uint64_t id)
{
    if (details->seen_ticks && (!details->seen_context || details->seen_context == work->context))
        work->result.seen_ticks = MIN(work->result.seen_ticks, details->seen_ticks);
    if (work->result.start && (!details->first_id || work->result.start < details->first_start)) {
        details->first_id = id;
        details->first_start = work->result.start;
    }
}

/* `launch` is NULL for work that no known call launched. */
static void emit(struct launch *launch, struct work *work, uint64_t id)
{
    if (launch && launch->details)
        note_details(launch->details, work, id);
    if (launch && launch->zone)
        zone_include(launch->zone, &work->result);
    if (launch ? !launch->id : tandem_is_paused())
        return;
    struct gpu_launch origin = {.span = {.id = id, .site = work->site},
                                .context = place_track(work->place)};
    if (launch) {
        origin.span.begin_ticks = launch->ticks;
        origin.span.stream = launch->thread;
    }
    /* The driver runs the branches of a graph on streams of its own. */
    if (launch && launch->zone && launch->zone->launch.context == origin.context)
        origin.depth = launch->zone->launch.depth + 1;
    if (origin.context)
        tandem_gpu_complete(&origin, &work->result);
}

static void close_details(struct launch *launch, struct details *details)
{
    if (details->held)
        emit(launch, &details->held->work, launch->id);
    for (size_t i = 0;
         launch->id && details->causes && details->first_id && i < details->causes->count; i++)
        tandem_gpu_dependency(details->first_id, details->causes->items[i].id);
    free(details->held);
    free(details->causes);
    free(details);
    launch->details = NULL;
}

static void close_launch(struct launch *launch)
{
    if (launch->details)
        close_details(launch, launch->details);
    if (launch->zone)
        zone_release(launch->zone);
    *link_to(launch->correlation) = launch->same_bucket;
    launches.count--;
    list_remove(launch);
    launch->next = launches.spare;
    launches.spare = launch;
}

/* Closes a launch whether or not its records have come. */
static void give_up(struct launch *launch)
{
    if (launch->id && kind_of(launch) == LAUNCH_KERNEL)
        tandem_recorder_problem(0, "CUDA work is missing: no record came for a kernel launch", 1);
    close_launch(launch);
}

static struct launch *oldest(void)
{
    if (launches.served.next != &launches.served)
        return launches.served.next;
    return launches.waiting.next;
}

/* They are made a slab at a time, and kept. */
static struct launch *new_launch(void)
{
    if (launches.count >= LAUNCHES_MAX)
        give_up(oldest());
    if (!launches.spare) {
        struct launch *slab = aligned_alloc(alignof(struct launch), SLAB * sizeof *slab);
        if (!slab)
            return NULL;
        for (size_t i = 0; i < SLAB; i++)
            slab[i].next = i + 1 < SLAB ? &slab[i + 1] : NULL;
        launches.spare = slab;
    }
    struct launch *launch = launches.spare;
    launches.spare = launch->next;
    __builtin_prefetch(launches.spare, 1);
    return launch;
}

static void open_launch(const struct slot *call, struct stream *stream)
{
    if (!stream || stream->capture || !call->correlation)
        return;
    struct launch *launch = *link_to(call->correlation);
    if (launch && stream->last.correlation == call->correlation) {
        /* One call of the runtime's made several to the driver, under one id. */
        if (details_of(launch))
            launch->details->kind = MAX(launch->details->kind, LAUNCH_TRANSFER);
        return;
    }
    if (launch)
        give_up(launch); /* the ids have wrapped since */
    launch = new_launch();
    if (!launch) {
        engine_out_of_memory();
        return;
    }

    /* Work from a thread with no zone here, such as an autograd worker, joins the newest one. */
    cuda_zone *zone = stream->open ? zone_of_thread(stream->open, call->thread) : NULL;
    zone = zone ? zone : stream->open;
    if (zone)
        zone->holds++;
    *launch = (struct launch){.id = call->thread ? tandem_recorder_span_id() : 0,
                              .ticks = call->ticks,
                              .correlation = call->correlation,
                              .thread = call->thread,
                              .zone = zone};
    if ((call->kind != LAUNCH_KERNEL || stream->causes) && details_of(launch)) {
        *launch->details =
            (struct details){.kind = call->kind,
                             .causes = stream->causes,
                             .horizon = call->kind == LAUNCH_KERNEL ? 0 : STILL_IN_CALL};
        stream->causes = NULL;
    }
    *link_to(call->correlation) = launch;
    launches.count++;
    list_append(&launches.waiting, launch);
    stream->last = (struct mark){launch->id, call->correlation, call->thread};
}

void launches_lock(void)
{
    engine_lock();
    uint32_t at = atomic_load_explicit(&calls.read, memory_order_relaxed), end = calls.claimed;
    if (at == end)
        return;
    struct stream *stream = NULL;
    for (uint64_t key = 0; at != end; at++) {
        const struct slot *slot = &calls.slots[at % LOG_SLOTS];
        if (TANDEM_UNLIKELY(!is_written(at)) && !wait_until_written(at))
            break;
        if (!stream || slot->stream_key != key) {
            key = slot->stream_key;
            stream = stream_get(key);
        }
        open_launch(slot, stream);
    }
    /* Release: the slots are done with. Pairs with the acquire in launches_log(). */
    atomic_store_explicit(&calls.read, at, memory_order_release);
    launches.active = true;
}

uint64_t launches_returned(uint32_t correlation, bool succeeded)
{
    struct launch *launch = *link_to(correlation);
    if (!launch)
        return 0;
    if (!succeeded) {
        close_launch(launch);
        return 0;
    }
    if (launch->details)
        launch->details->horizon = buffers_lent();
    return launch->id;
}

void launches_seen(struct mark mark, uint32_t context, uint64_t ticks)
{
    struct launch *launch = *link_to(mark.correlation);
    if (launch && mark.id && launch->id == mark.id && details_of(launch) &&
        !launch->details->seen_ticks) {
        launch->details->seen_ticks = ticks;
        launch->details->seen_context = context;
    }
}

/* Returns false if the work has to be written now. */
static bool hold(struct launch *launch, const struct work *work)
{
    struct details *details = launch->details;
    if (!details->held) {
        details->held = malloc(sizeof *details->held);
        if (!details->held)
            return false;
    } else if (work->result.end > details->held->work.result.end) {
        emit(launch, &details->held->work, tandem_recorder_span_id());
    } else {
        return false;
    }
    details->held->work = *work;
    put_bytes(details->held->attributes, work->result.attributes);
    details->held->work.result.attributes.data = details->held->attributes;
    return true;
}

static void add_one_of_several(struct launch *launch, struct work *work)
{
    struct details *details = launch->details;
    if (details->kind == LAUNCH_TRANSFER && !details->id_used) {
        details->id_used = true;
        emit(launch, work, launch->id);
    } else if (details->kind == LAUNCH_TRANSFER || !hold(launch, work)) {
        emit(launch, work, tandem_recorder_span_id());
    }
    details->served_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    list_remove(launch);
    list_append(&launches.served, launch);
}

void launches_add_work(struct work *work)
{
    launches.active = true;
    if (!work->result.start || !work->result.end)
        work->result.failure = "CUDA work was not timed: CUPTI gave zero timestamps, as it does "
                               "for work still running at exit";
    struct launch *launch = *link_to(work->correlation);
    if (launch && kind_of(launch) != LAUNCH_KERNEL) {
        add_one_of_several(launch, work);
    } else if (launch && work->result.work == GPU_WORK_KERNEL) {
        emit(launch, work, launch->id);
        close_launch(launch);
    } else {
        /* It has no launch, or the driver copied or filled on behalf of a kernel's first run. */
        emit(launch, work, tandem_recorder_span_id());
    }
}

bool launches_tidy(uint64_t returned)
{
    launches_lock();
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    while (launches.served.next != &launches.served) {
        struct launch *launch = launches.served.next;
        /* A kernel that never ends keeps its buffer out, which must not hold up every zone. */
        bool more_may_come = launch->details->horizon > returned && launches.count < CROWDED;
        if (more_may_come || now_ns - launch->details->served_ns < QUIET_NS)
            break;
        close_launch(launch);
    }
    bool active = launches.active;
    launches.active = false;
    engine_unlock();
    return active;
}

void launches_finish(void)
{
    launches_lock();
    while (launches.count)
        give_up(oldest());
    engine_unlock();
}
