/* Follows who holds and who waits for each lock. */
#include <inttypes.h>

#include "tool/analysis/replay.h"
#include "trace/format/dictionary.h"
#include "trace/format/table.h"

/* A thread that holds a lock or waits for it. One that upgrades a shared hold does both. */
struct user {
    struct lock_interval interval;
    uint32_t depth; /* of a recursive hold */
};

struct lock_state {
    uint32_t number;
    int64_t last_ns; /* of its last event */
    ARRAY(struct user) users;
};

struct locks {
    const struct trace_process *process;
    lock_list list;
    struct table by_address;
    struct dictionary blame_keys;
    ARRAY(size_t) blame_places;                  /* for each key, in its lock's blames */
    ARRAY(const struct lock_interval *) holders; /* scratch */
    void (*visit)(void *context, const struct lock_interval *interval);
    void *context;
};

static void blame(struct locks *locks, uint32_t number, struct lock_blame added)
{
    struct lock *lock = &locks->list.items[number];
    uintptr_t key[] = {number, (uintptr_t)added.waiter, (uintptr_t)added.holder};
    uint32_t place = dictionary_add(&locks->blame_keys, bytes_of(key, sizeof key));
    if (place > locks->blame_places.count) {
        *ARRAY_ADD(locks->blame_places) = lock->blames.count;
        *ARRAY_ADD(lock->blames) = added;
    } else {
        add_ns(&lock->blames.items[locks->blame_places.items[place - 1]].ns, added.ns);
    }
}

static bool blocks(const struct lock_interval *holder, const struct lock_interval *waiter)
{
    return holder->thread != waiter->thread && !(holder->shared && waiter->shared);
}

/* Unless it is `shared_out`, the time is charged to no holder in particular. */
static void charge(struct locks *locks, uint32_t number, struct lock_interval *waiter, int64_t ns,
                   bool shared_out)
{
    int64_t blockers = 0;
    for (size_t i = locks->holders.count; i-- && (shared_out || !blockers);)
        if (blocks(locks->holders.items[i], waiter) && !blockers++)
            waiter->blocker = locks->holders.items[i]->thread;
    if (blockers && !shared_out)
        blame(locks, number, (struct lock_blame){waiter->thread, NULL, ns});
    for (size_t i = 0; blockers && shared_out && i < locks->holders.count; i++)
        if (blocks(locks->holders.items[i], waiter))
            blame(locks, number,
                  (struct lock_blame){waiter->thread, locks->holders.items[i]->thread,
                                      ns / blockers});
}

/* Charges the time since the lock's last event to those who held it. */
static void pass_time(struct locks *locks, struct lock_state *state, int64_t ns)
{
    if (ns <= state->last_ns)
        return;
    struct user *users = state->users.items;
    bool exclusive = false;
    locks->holders.count = 0;
    for (size_t i = 0; i < state->users.count; i++)
        if (!users[i].interval.waiting) {
            *ARRAY_ADD(locks->holders) = &users[i].interval;
            exclusive |= !users[i].interval.shared;
        }
    size_t holders = locks->holders.count, waiters = state->users.count - holders;
    for (size_t i = 0; holders && i < state->users.count; i++)
        if (users[i].interval.waiting && (exclusive || !users[i].interval.shared))
            charge(locks, state->number, &users[i].interval, ns - state->last_ns,
                   holders == 1 || holders * waiters <= LOCK_PAIRS_MAX);
    state->last_ns = ns;
}

static void end_use(struct locks *locks, struct lock_state *state, struct user *user, int64_t ns)
{
    struct lock *lock = &locks->list.items[state->number];
    struct lock_interval interval = user->interval;
    *user = state->users.items[--state->users.count];
    interval.end_ns = MAX(ns, interval.start_ns);
    int64_t length = interval.end_ns - interval.start_ns;
    int64_t *longest = interval.waiting ? &lock->max_wait_ns : &lock->max_hold_ns;
    *longest = MAX(*longest, length);
    add_ns(interval.waiting ? &lock->wait_ns : &lock->hold_ns, length);
    lock->contended += interval.blocker != NULL;
    if (locks->visit)
        locks->visit(locks->context, &interval);
}

static void end_all(struct locks *locks, struct lock_state *state, int64_t ns)
{
    pass_time(locks, state, ns);
    while (state->users.count) {
        state->users.items->interval.unfinished = true;
        end_use(locks, state, state->users.items, ns);
    }
}

/* What was in progress when a pause began is known only up to there. */
static void stop_at_pause(struct locks *locks, struct lock_state *state, int64_t ns)
{
    const struct trace_process *process = locks->process;
    if (!state->users.count || !trace_paused_between(process, state->last_ns, ns))
        return;
    const struct trace_pause *pause = process->pauses.items;
    while (pause->start_ns < state->last_ns)
        pause++;
    end_all(locks, state, pause->start_ns);
}

static void retire(struct locks *locks, struct lock_state *state, int64_t ns)
{
    if (!state)
        return;
    stop_at_pause(locks, state, ns);
    end_all(locks, state, ns);
    FREE_ALL(state->users.items, state);
}

static struct lock_state *state_of(struct locks *locks, uint64_t address)
{
    struct lock_state *state = table_get(&locks->by_address, address);
    if (!state) {
        state = allocate(1, sizeof *state);
        *state = (struct lock_state){.number = (uint32_t)locks->list.count, .last_ns = INT64_MIN};
        *ARRAY_ADD(locks->list) = (struct lock){.name = text_format("0x%" PRIx64, address)};
        must(table_put(&locks->by_address, address, state));
    }
    return state;
}

static struct user *find_user(struct lock_state *state, const struct trace_track *thread,
                              bool waiting)
{
    for (size_t i = 0; i < state->users.count; i++) {
        struct user *user = &state->users.items[i];
        if (user->interval.thread == thread && user->interval.waiting == waiting)
            return user;
    }
    return NULL;
}

static void use(struct locks *locks, struct lock_state *state, const struct timed_event *timed,
                uint64_t step)
{
    struct user begun = {{.lock = state->number,
                          .thread = timed->thread,
                          .start_ns = timed->ns,
                          .waiting = step == LOCK_WAIT,
                          .shared = (timed->event->fields[LOCK_STEP] & LOCK_SHARED) != 0},
                         1};
    struct user *wait = find_user(state, timed->thread, true);
    if (wait && step != LOCK_RELEASE && step != LOCK_MARK)
        end_use(locks, state, wait, timed->ns);
    struct user *hold = find_user(state, timed->thread, false);
    locks->list.items[state->number].acquisitions += step == LOCK_ACQUIRED;
    if (step == LOCK_WAIT || (step == LOCK_ACQUIRED && !hold))
        *ARRAY_ADD(state->users) = begun;
    else if (step == LOCK_ACQUIRED)
        hold->depth++;
    else if (step == LOCK_MARK && hold)
        hold->interval.site = timed->event->site;
    else if (step == LOCK_RELEASE && hold && !--hold->depth)
        end_use(locks, state, hold, timed->ns);
}

static bool add_event(void *context, const struct timed_event *timed)
{
    struct locks *locks = context;
    uint64_t address = timed->event->fields[LOCK_ADDRESS];
    uint64_t step = timed->event->fields[LOCK_STEP] & ~(uint64_t)LOCK_SHARED;
    if (step == LOCK_CREATE || step == LOCK_DESTROY)
        retire(locks, table_remove(&locks->by_address, address), timed->ns);
    if (step >= LOCK_DESTROY)
        return true;
    struct lock_state *state = state_of(locks, address);
    struct lock *lock = &locks->list.items[state->number];
    stop_at_pause(locks, state, timed->ns);
    pass_time(locks, state, timed->ns);
    if (step != LOCK_CREATE && step != LOCK_NAME) {
        use(locks, state, timed, step);
        return true;
    }
    struct bytes name = trace_attribute(timed->attributes, ATTRIBUTE_TEXT);
    if (timed->event->site) {
        lock->site = timed->event->site;
        name = bytes_of_text(trace_site(locks->process, lock->site)->name);
    }
    if (name.size) {
        free(lock->name);
        lock->name = text_copy(name);
    }
    return true;
}

static int compare_blames(const void *a, const void *b)
{
    return COMPARE(((const struct lock_blame *)b)->ns, ((const struct lock_blame *)a)->ns);
}

lock_list locks_replay(struct trace *trace, const struct trace_process *process,
                       void (*visit)(void *context, const struct lock_interval *interval),
                       void *context)
{
    struct locks locks = {.process = process, .visit = visit, .context = context};
    trace_merge_events(trace, process, EVENT_BIT(EVENT_LOCK), TRACE_WHOLE, add_event, &locks);
    for (size_t i = 0; i < locks.by_address.capacity; i++)
        retire(&locks, locks.by_address.slots[i].value, process->end_ns);
    for (size_t i = 0; i < locks.list.count; i++)
        ARRAY_SORT(locks.list.items[i].blames, compare_blames);
    table_free(&locks.by_address);
    dictionary_free(&locks.blame_keys);
    FREE_ALL(locks.blame_places.items, locks.holders.items);
    return locks.list;
}

void locks_free(lock_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        FREE_ALL(list->items[i].name, list->items[i].blames.items);
    free(list->items);
}
