/* ITT's sync objects, as locks.
 *
 * Runtimes also use these calls to say only that one thing happens before another, on addresses
 * that are no locks and are never released. So an address is taken to be held only if it was
 * declared, or if the thread announced a wait for it that was no mere spin. */
#include "annotations/itt/itt.h"

enum {
    SYNC_BARRIER = 1,
    UNDECLARED_MAX = 8
};

static thread_local struct {
    const void *awaited, *spun_on;
    const void *undeclared[UNDECLARED_MAX]; /* that it holds */
    unsigned next;
} self;

/* The label of an address has its lock for data. A barrier is waited for and never held. Runtimes
 * declare one afresh for each use, so all those of one name are one lock: that name's label. */
static struct label_key key_of(const void *address)
{
    static const char kind[] = "ITT sync object";
    return (struct label_key){.kind = kind, .number = (uintptr_t)address};
}

static const void *declared(const void *address)
{
    struct label_key key = key_of(address);
    const struct label *known = label_find(&key);
    return known ? known->data : NULL;
}

static const void *lock_at(const void *address)
{
    const void *lock = declared(address);
    return lock ? lock : address;
}

static void create(void *address, const char *type, const char *name, int attributes)
{
    static const char barrier_kind[] = "ITT barrier";
    struct buffer text = {0};
    struct bytes first = recorder_text(type, TANDEM_STRLEN),
                 second = recorder_text(name, TANDEM_STRLEN);
    buffer_append(&text, first.data, first.size);
    buffer_append(&text, " ", first.size && second.size);
    buffer_append(&text, second.data, second.size);
    void *lock = address;
    if (attributes & SYNC_BARRIER)
        lock = label_get(&(struct label_key){.kind = barrier_kind, .text = buffer_bytes(&text)});
    else
        tandem_lock_create(address, NULL);
    struct label_key key = key_of(address);
    struct label *known = label_get(&key);
    if (label_is_real(known))
        known->data = lock;
    tandem_lock_set_name(lock, (const char *)text.data, text.size);
    buffer_free(&text);
}

static void destroy(const void *address)
{
    struct label_key key = key_of(address);
    struct label *known = label_find(&key);
    if (known && atomic_exchange(&known->data, NULL) == address)
        tandem_lock_destroy(address);
}

static void set_name(const void *address, const char *name)
{
    tandem_lock_set_name(lock_at(address), name, TANDEM_STRLEN);
}

static void prepare(const void *address)
{
    self.awaited = address;
    tandem_lock_wait(lock_at(address), TANDEM_EXCLUSIVE);
}

static void cancel(const void *address)
{
    self.awaited = NULL;
    tandem_lock_give_up(lock_at(address));
}

static void acquired(const void *address)
{
    const void *lock = declared(address);
    if (!lock && self.awaited == address)
        lock = self.undeclared[self.next++ % UNDECLARED_MAX] = address;
    if (self.awaited == address)
        self.awaited = NULL;
    if (lock == address)
        tandem_lock_acquired(address, TANDEM_EXCLUSIVE);
    else if (lock)
        tandem_lock_give_up(lock);
}

static void releasing(const void *address)
{
    bool held = declared(address) == address;
    for (size_t i = 0; !held && i < UNDECLARED_MAX; i++) {
        held = self.undeclared[i] == address;
        if (held)
            self.undeclared[i] = NULL;
    }
    if (held)
        tandem_lock_release(address, TANDEM_EXCLUSIVE);
}

/* LLVM's OpenMP runtime reports the spin inside a wait as well, which adds nothing. */
static void prepare_spin(const void *address)
{
    if (self.awaited == address)
        return;
    self.spun_on = address;
    tandem_lock_wait(lock_at(address), TANDEM_EXCLUSIVE);
}

static void cancel_spin(const void *address)
{
    if (self.spun_on != address)
        return;
    self.spun_on = NULL;
    tandem_lock_give_up(lock_at(address));
}

static void acquired_by_spin(const void *address)
{
    if (self.awaited == address || declared(address) != address) {
        cancel_spin(address);
        return;
    }
    self.spun_on = NULL;
    tandem_lock_acquired(address, TANDEM_EXCLUSIVE);
}

const struct itt_entry itt_sync_entries[] = {
    ITT_ENTRY(sync_create, create),       ITT_ENTRY(sync_rename, set_name),
    ITT_ENTRY(sync_destroy, destroy),     ITT_ENTRY(sync_prepare, prepare),
    ITT_ENTRY(sync_cancel, cancel),       ITT_ENTRY(sync_acquired, acquired),
    ITT_ENTRY(sync_releasing, releasing), {0}};

const struct itt_entry itt_spin_entries[] = {ITT_ENTRY(sync_prepare, prepare_spin),
                                             ITT_ENTRY(sync_cancel, cancel_spin),
                                             ITT_ENTRY(sync_acquired, acquired_by_spin),
                                             ITT_ENTRY(sync_releasing, releasing),
                                             {0}};
