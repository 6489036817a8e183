/* Locks. Tracy needs every hold to be a wait, an obtain and a release, by one of 64 threads. */
#include <inttypes.h>

#include "tool/tracy/feed.h"

#define PART_THREADS 64

struct user {
    uint32_t thread;
    uint32_t part;  /* in fed_lock.parts */
    uint32_t depth; /* of its hold. Tracy hears only of the outermost */
    bool waiting, shared;
};

/* What Tracy takes for a lock. */
struct part {
    uint32_t id;
    struct user *obtainer; /* the last exclusive one, whom Tracy takes for the holder */
};

struct fed_lock {
    uint32_t site;
    char *name; /* NULL: the site's */
    int64_t created_ns, last_ns;
    int64_t last_trace_ns;
    struct table users; /* by thread */
    ARRAY(struct part) parts;
};

static void send_name(struct feed *feed, const struct fed_lock *lock, const struct part *part)
{
    if (!lock->name)
        return;
    names_send_text(feed, bytes_of_text(lock->name), NULL);
    LINK_SEND(feed->link, ITEM_LOCK_NAME, part->id);
}

/* Whether a lock will ever be shared is not known yet, so all are announced as able to be. */
static void add_part(struct feed *feed, struct fed_lock *lock)
{
    static const struct trace_site unnamed = {"Lock", "Lock", "", 0, 0};
    feed->folds[FOLD_LOCK_THREADS] += lock->parts.count == 1;
    struct part *part = ARRAY_ADD(lock->parts);
    *part = (struct part){.id = ++feed->locks};
    if (!lock->site && !feed->unnamed_lock)
        feed->unnamed_lock = names_location(feed, &unnamed);
    LINK_SEND(feed->link, ITEM_LOCK_CREATE, part->id, (uint64_t)lock->created_ns,
              lock->site ? names_site(feed, lock->site) : feed->unnamed_lock, true);
    send_name(feed, lock, part);
}

static struct user *add_user(struct feed *feed, struct fed_lock *lock, uint32_t thread)
{
    if (lock->users.count % PART_THREADS == 0)
        add_part(feed, lock);
    struct user *user = allocate(1, sizeof *user);
    *user = (struct user){.thread = thread, .part = (uint32_t)lock->parts.count - 1};
    must(table_put(&lock->users, thread, user));
    return user;
}

/* ---- Steps, at the lock's last time --------------------------------------------------------- */

static void send_step(struct link *link, const struct fed_lock *lock, const struct user *user,
                      enum item item)
{
    uint64_t id = lock->parts.items[user->part].id;
    uint64_t step = link_step(&link->serial_ns, lock->last_ns);
    if (item == ITEM_LOCK_RELEASE || item == ITEM_SHARED_RELEASE)
        LINK_SEND(link, item, id, step, user->thread);
    else
        LINK_SEND(link, item, user->thread, id, step);
}

static void begin_wait(struct link *link, const struct fed_lock *lock, struct user *user)
{
    if (!user->waiting)
        send_step(link, lock, user, user->shared ? ITEM_SHARED_WAIT : ITEM_LOCK_WAIT);
    user->waiting = true;
}

static void obtain(struct link *link, struct fed_lock *lock, struct user *user)
{
    begin_wait(link, lock, user);
    send_step(link, lock, user, user->shared ? ITEM_SHARED_OBTAIN : ITEM_LOCK_OBTAIN);
    user->waiting = false;
    if (!user->shared)
        lock->parts.items[user->part].obtainer = user;
}

/* Makes a holder the last obtainer again, after another thread has been. */
static void restore_holder(struct link *link, struct fed_lock *lock, struct user *holder)
{
    if (!holder || !holder->depth || holder->shared ||
        lock->parts.items[holder->part].obtainer == holder)
        return;
    obtain(link, lock, holder);
    send_step(link, lock, holder, ITEM_LOCK_RELEASE);
}

static void release(struct link *link, struct fed_lock *lock, struct user *user)
{
    restore_holder(link, lock, user);
    send_step(link, lock, user, user->shared ? ITEM_SHARED_RELEASE : ITEM_LOCK_RELEASE);
    user->depth = 0;
}

/* Only an obtain ends a wait in Tracy. */
static void give_up(struct feed *feed, struct fed_lock *lock, struct user *user)
{
    struct user *holder = lock->parts.items[user->part].obtainer;
    obtain(feed->link, lock, user);
    release(feed->link, lock, user);
    restore_holder(feed->link, lock, holder);
    feed->folds[FOLD_LOCK_GIVEN_UP]++;
}

static void end_uses(struct feed *feed, struct fed_lock *lock)
{
    for (size_t i = 0; i < lock->users.capacity; i++) {
        struct user *user = lock->users.slots[i].value;
        if (user && user->waiting)
            give_up(feed, lock, user);
        else if (user && user->depth)
            release(feed->link, lock, user);
    }
}

static void use(struct feed *feed, struct fed_lock *lock, const struct timed_event *timed,
                uint64_t step)
{
    struct link *link = feed->link;
    bool shared = timed->event->fields[LOCK_STEP] & LOCK_SHARED;
    bool takes = step == LOCK_WAIT || step == LOCK_ACQUIRED;
    uint32_t thread = names_event_thread(feed, timed->thread);
    struct user *user = table_get(&lock->users, thread);
    if (!user && !takes)
        return;
    if (!user)
        user = add_user(feed, lock, thread);
    if (user->waiting && (step == LOCK_GIVE_UP || (takes && shared != user->shared)))
        give_up(feed, lock, user);

    if (takes && !user->depth) {
        user->shared = shared;
        begin_wait(link, lock, user);
        if (step == LOCK_ACQUIRED)
            obtain(link, lock, user);
    }
    if (step == LOCK_ACQUIRED)
        user->depth++;
    else if (step == LOCK_RELEASE && user->depth == 1)
        release(link, lock, user);
    else if (step == LOCK_RELEASE && user->depth)
        user->depth--;
    else if (step == LOCK_MARK && user->depth)
        LINK_SEND(link, ITEM_LOCK_MARK, thread, lock->parts.items[user->part].id,
                  names_site(feed, timed->event->site));
}

/* ---- Lifetimes ------------------------------------------------------------------------------ */

static void free_lock(struct fed_lock *lock)
{
    for (size_t i = 0; i < lock->users.capacity; i++)
        free(lock->users.slots[i].value);
    table_free(&lock->users);
    FREE_ALL(lock->name, lock->parts.items, lock);
}

void locks_forget(struct table *locks)
{
    for (size_t i = 0; i < locks->capacity; i++)
        if (locks->slots[i].value)
            free_lock(locks->slots[i].value);
    table_free(locks);
}

/* What happened during a pause is not known, so what was in progress ends where it began. */
static void move_to(struct feed *feed, struct fed_lock *lock, int64_t ns)
{
    if (trace_paused_between(feed->process, lock->last_trace_ns, ns)) {
        const struct trace_pause *pause = feed->process->pauses.items;
        while (pause->start_ns < lock->last_trace_ns)
            pause++;
        feed_time_after(feed, pause->start_ns, &lock->last_ns);
        end_uses(feed, lock);
    }
    lock->last_trace_ns = ns;
    feed_time_after(feed, ns, &lock->last_ns);
}

static void destroy(struct feed *feed, struct fed_lock *lock)
{
    end_uses(feed, lock);
    for (size_t i = 0; i < lock->parts.count; i++)
        LINK_SEND(feed->link, ITEM_LOCK_DESTROY, lock->parts.items[i].id, (uint64_t)lock->last_ns);
    free_lock(lock);
}

static struct fed_lock *create(struct feed *feed, const struct timed_event *timed, uint32_t site)
{
    uint64_t address = timed->event->fields[LOCK_ADDRESS];
    struct fed_lock *lock = allocate(1, sizeof *lock);
    int64_t ns = feed_time(feed, timed->ns);
    *lock = (struct fed_lock){.site = site,
                              .name = site ? NULL : text_format("0x%" PRIx64, address),
                              .created_ns = ns,
                              .last_ns = ns,
                              .last_trace_ns = timed->ns};
    must(table_put(&feed->fed->locks, address, lock));
    return lock;
}

void locks_send(struct feed *feed, const struct timed_event *timed)
{
    const struct trace_event *event = timed->event;
    uint64_t step = event->fields[LOCK_STEP] & ~(uint64_t)LOCK_SHARED;
    struct fed_lock *lock = table_get(&feed->fed->locks, event->fields[LOCK_ADDRESS]);
    if (lock)
        move_to(feed, lock, timed->ns);
    if (lock && (step == LOCK_CREATE || step == LOCK_DESTROY)) {
        destroy(feed, table_remove(&feed->fed->locks, event->fields[LOCK_ADDRESS]));
        lock = NULL;
    }
    if (step >= LOCK_DESTROY)
        return;
    if (!lock)
        lock = create(feed, timed, step == LOCK_CREATE ? event->site : 0);

    struct bytes name = trace_attribute(timed->attributes, ATTRIBUTE_TEXT);
    if (step < LOCK_CREATE) {
        use(feed, lock, timed, step);
    } else if (name.size) {
        free(lock->name);
        lock->name = text_copy(name);
        for (size_t i = 0; i < lock->parts.count; i++)
            send_name(feed, lock, &lock->parts.items[i]);
    }
}
