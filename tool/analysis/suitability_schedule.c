/* A core that meets a task runs it, and leaves the rest of what it was doing for the next free
 * core. So tasks start in their serial order, and few are waiting at any time. */
#include "tool/analysis/suitability_schedule.h"

#include "trace/priority.h"

/* A site's or task's own code, less the tasks inside it. */
struct strand {
    const struct step *at;
    struct strand *next;  /* in a queue, or among the spare ones */
    struct strand *site;  /* a site's is itself */
    struct strand *outer; /* of a site: the strand that goes on when it ends */
    uint32_t tasks;       /* of a site: those that have begun and not ended */
    bool joining;         /* a site that is at its end, and has no core */
    uint32_t awaited;     /* one more than the lock whose queue it is in, or 0 */
};

struct queue {
    struct strand *first, *last;
};

struct lock {
    uint32_t holders; /* more than one only after a deadlock was broken */
    struct queue waiters;
};

/* A strand that has a core, and when it gets to the action of its step. */
struct running {
    int64_t ns;
    struct strand *strand;
};

struct scheduler {
    struct machine machine;
    int64_t now_ns;
    unsigned free_cores;
    ARRAY(struct running) heap;
    struct queue ready;
    ARRAY(struct lock) locks;
    ARRAY(struct strand *) strands; /* all that were ever made */
    struct strand *spare;
};

struct scheduler *scheduler_create(void)
{
    return allocate(1, sizeof(struct scheduler));
}

void scheduler_destroy(struct scheduler *scheduler)
{
    free_each((void *const *)scheduler->strands.items, scheduler->strands.count);
    FREE_ALL(scheduler->strands.items, scheduler->heap.items, scheduler->locks.items, scheduler);
}

static void enqueue(struct queue *queue, struct strand *strand)
{
    strand->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = strand;
    queue->last = strand;
}

static struct strand *dequeue(struct queue *queue)
{
    struct strand *strand = queue->first;
    if (strand)
        queue->first = strand->next;
    return strand;
}

static struct strand *new_strand(struct scheduler *scheduler, const struct step *at)
{
    struct strand *strand = scheduler->spare;
    if (strand)
        scheduler->spare = strand->next;
    else
        strand = *ARRAY_ADD(scheduler->strands) = allocate(1, sizeof *strand);
    *strand = (struct strand){.at = at, .site = strand};
    return strand;
}

static void retire(struct scheduler *scheduler, struct strand *strand)
{
    strand->next = scheduler->spare;
    scheduler->spare = strand;
}

/* The earlier step goes first in a tie, so that the result is the same at every run. */
static bool is_before(const struct running *a, const struct running *b)
{
    return a->ns < b->ns || (a->ns == b->ns && a->strand->at < b->strand->at);
}

PRIORITY_QUEUE(running, struct running, is_before)

/* The strand, which has a core, goes on to its next step after `delay_ns`. */
static void proceed(struct scheduler *scheduler, struct strand *strand, int64_t delay_ns)
{
    strand->at++;
    *ARRAY_ADD(scheduler->heap) =
        (struct running){scheduler->now_ns + delay_ns + strand->at->work_ns, strand};
    running_rise(scheduler->heap.items, scheduler->heap.count);
}

static void offer(struct scheduler *scheduler, struct strand *strand)
{
    if (scheduler->free_cores) {
        scheduler->free_cores--;
        proceed(scheduler, strand, 0);
    } else {
        enqueue(&scheduler->ready, strand);
    }
}

static void free_core(struct scheduler *scheduler)
{
    struct strand *strand = dequeue(&scheduler->ready);
    scheduler->free_cores++;
    if (strand)
        offer(scheduler, strand);
}

/* The core that ends a site goes on with what is around it. */
static void end_site(struct scheduler *scheduler, struct strand *site)
{
    if (site->outer) {
        site->outer->at = site->at;
        proceed(scheduler, site->outer, 0);
    }
    retire(scheduler, site);
}

static void end_task(struct scheduler *scheduler, struct strand *task)
{
    struct strand *site = task->site;
    retire(scheduler, task);
    if (!--site->tasks && site->joining)
        end_site(scheduler, site);
    else
        free_core(scheduler);
}

static void grant(struct scheduler *scheduler, struct lock *lock)
{
    struct strand *strand = dequeue(&lock->waiters);
    if (!strand)
        return;
    lock->holders++;
    strand->awaited = 0;
    proceed(scheduler, strand, scheduler->machine.overheads.lock_ns);
}

static void use_lock(struct scheduler *scheduler, struct strand *strand)
{
    uint32_t number = strand->at->argument;
    while (scheduler->locks.count <= number)
        *ARRAY_ADD(scheduler->locks) = (struct lock){0};
    struct lock *lock = &scheduler->locks.items[number];
    if (strand->at->action == STEP_ACQUIRE) {
        strand->awaited = number + 1;
        enqueue(&lock->waiters, strand);
    } else {
        lock->holders--;
        proceed(scheduler, strand, 0);
    }
    if (!lock->holders)
        grant(scheduler, lock);
}

static void act(struct scheduler *scheduler, struct strand *strand)
{
    const struct step *step = strand->at;
    struct strand *inner;
    switch (step->action) {
    case STEP_SITE:
        inner = new_strand(scheduler, step);
        inner->outer = strand;
        proceed(scheduler, inner, scheduler->machine.overheads.site_ns);
        break;
    case STEP_SITE_END:
        strand->joining = true;
        if (strand->tasks)
            free_core(scheduler);
        else
            end_site(scheduler, strand);
        break;
    case STEP_TASK:
        inner = new_strand(scheduler, step);
        inner->site = strand->site;
        inner->site->tasks++;
        proceed(scheduler, inner, scheduler->machine.overheads.task_ns);
        strand->at += step->argument;
        offer(scheduler, strand);
        break;
    case STEP_TASK_END:
        end_task(scheduler, strand);
        break;
    case STEP_NOTHING:
        proceed(scheduler, strand, (int64_t)step->argument << 32);
        break;
    default:
        if (scheduler->machine.ignores_locks)
            proceed(scheduler, strand, 0);
        else
            use_lock(scheduler, strand);
    }
}

/* When every core waits for a lock, one gets it anyway. The cause is reported as a finding. */
static bool break_deadlock(struct scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->strands.count; i++) {
        uint32_t awaited = scheduler->strands.items[i]->awaited;
        if (awaited) {
            grant(scheduler, &scheduler->locks.items[awaited - 1]);
            return true;
        }
    }
    return false;
}

int64_t scheduler_run(struct scheduler *scheduler, const struct step *site, struct machine machine)
{
    scheduler->machine = machine;
    scheduler->now_ns = 0;
    scheduler->free_cores = machine.cores - 1;
    proceed(scheduler, new_strand(scheduler, site), machine.overheads.site_ns);
    while (scheduler->heap.count || (!machine.ignores_locks && break_deadlock(scheduler))) {
        struct running next = running_take(scheduler->heap.items, &scheduler->heap.count);
        scheduler->now_ns = next.ns;
        act(scheduler, next.strand);
    }
    return scheduler->now_ns;
}
