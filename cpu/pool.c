#include "cpu/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cpu/drain.h"
#include "cpu/os.h"
#include "cpu/recorder.h"
#include "cpu/say.h"
#include "trace/format/host.h"

enum {
    MAPPED_PAGES = 1 << 17, /* 512 MB of addresses: a page each for over 100,000 live threads */
    ADDRESS_SHARE = 16, /* of a limit on the address space, the spool takes one part in this many */
    BUDGET_PAGES = 4096, /* 16 MB, beyond the page that each live thread holds */
    OVERDRAFT_PAGES = 512,
    FIRST_PAGES = 32,
    FIRST_FILE_PAGES = 6144, /* a hole: the budget, the overdraft, and 1,500 threads */
    KEPT_PAGES = 4,          /* for notes and the ends of zones, when the spool cannot grow */
    WOKEN_PAGES = 32,
    GROWTH_PAGES = 256,
    UNREAPED_STREAMS = 256
};

struct spool pool_spool;

static struct pool {
    struct os_lock lock;
    char path[PATH_MAX];
    uint32_t length; /* of the file, in pages */
    uint32_t dealt;  /* pages that have ever been used */
    uint32_t fixed;  /* of those, the header and the pages of slots */
    uint32_t unused; /* a list of pages */
    uint32_t last_stream_id;
    struct spool_stream *unused_slots;
    bool closed;
    /* Changed under the lock, and read without it as hints. */
    _Atomic uint32_t used, budget, streams, streams_at_reap;
    _Atomic uint32_t refills; /* changes when waiting threads should try again */
    uint32_t waiting;
} pool = {.lock = OS_LOCK_INIT};

/* As many of `pages` as a limit in bytes leaves room for. */
static uint32_t within_limit(uint32_t pages, int resource, unsigned share)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit))
        return pages;
    return (uint32_t)MIN(pages, limit.rlim_cur / share / SPOOL_PAGE_SIZE);
}

static uint32_t mapped_pages(void)
{
    return within_limit(MAPPED_PAGES, RLIMIT_AS, ADDRESS_SHARE);
}

static int lengthen(int fd, uint32_t pages)
{
    pages = within_limit(pages, RLIMIT_FSIZE, 1);
    if (pages < pool.length + FIRST_PAGES)
        return EFBIG; /* and not SIGXFSZ */
    if (ftruncate(fd, (off_t)pages * SPOOL_PAGE_SIZE))
        return errno;
    pool.length = pages;
    return 0;
}

/* The file is opened afresh, because a program may close descriptors that it did not open. That
 * fails once it has dropped privileges, changed its root or used up its descriptors, which is why
 * the file starts out long enough for most. */
static bool grow(void)
{
    uint32_t pages = MIN(pool.length + GROWTH_PAGES, pool_spool.pages);
    if (pages < pool.length + FIRST_PAGES)
        return false;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(pool.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    bool grown = fd >= 0 && !lengthen(fd, pages);
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancel_state, NULL);
    return grown;
}

static int map(uint32_t pages, int flags, int fd)
{
    void *memory =
        mmap(NULL, (size_t)pages * SPOOL_PAGE_SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    pool_spool = (struct spool){memory, pages};
    return 0;
}

static int create_in(const char *folder, uint64_t instance)
{
    char absolute[PATH_MAX];
    if (!realpath(folder, absolute))
        return errno;
    if (snprintf(pool.path, sizeof pool.path, "%s/" SPOOL_NAME_PREFIX "%016lx", absolute,
                 instance) >= (int)sizeof pool.path)
        return ENAMETOOLONG;
    int fd = open(pool.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    host_let_owner_in(fd);
    /* The mapping keeps the lock alive, so the lock says whether this process still runs. */
    pool.length = 0;
    uint32_t pages = within_limit(mapped_pages(), RLIMIT_FSIZE, 1);
    int error = flock(fd, LOCK_EX) ? errno : lengthen(fd, MIN(FIRST_FILE_PAGES, pages));
    if (!error)
        error = posix_fallocate(fd, 0, (off_t)FIRST_PAGES * SPOOL_PAGE_SIZE);
    if (!error)
        error = map(pages, MAP_SHARED, fd);
    close(fd);
    if (error)
        unlink(pool.path);
    return error;
}

/* The last resort, which does not outlive the process. */
static bool create_in_memory(int folder_error)
{
    *pool.path = '\0';
    pool.length = mapped_pages();
    int error = map(pool.length, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (error)
        say_not_recording("cannot map the spool: %s", strerror(error));
    else
        tandem_recorder_say("a crash, _exit() or exec would lose the last events of process %d: no "
                            "local folder takes the spool (%s); set TANDEM_SPOOL_DIR to one with "
                            "20 MB free",
                            getpid(), strerror(folder_error));
    return !error;
}

/* What the streams leave of the mapping, less a share to overdraw. */
static void reset_budget(void)
{
    uint32_t held = pool.streams + pool.streams / SPOOL_PAGE_SLOTS;
    pool.budget = MIN(BUDGET_PAGES, (pool_spool.pages - MIN(held, pool_spool.pages)) / 4 * 3);
}

bool pool_create(uint64_t instance, const char *trace_path)
{
    uint64_t room = (uint64_t)(BUDGET_PAGES + OVERDRAFT_PAGES) * SPOOL_PAGE_SIZE;
    const char *folder;
    int error = ENOSPC;
    for (size_t i = 0; error && (folder = spool_folder(i)); i++)
        if (os_folder_is_local(folder, room))
            error = create_in(folder, instance);
    if (error && !create_in_memory(error))
        return false;
    struct spool_header *header = pool_spool.header;
    header->instance = instance;
    header->address = (uintptr_t)header;
    snprintf(header->trace_path, sizeof header->trace_path, "%s", trace_path);
    memcpy(header->magic, SPOOL_MAGIC, MAGIC_SIZE);
    pool.dealt = pool.fixed = 1;
    reset_budget();
    return true;
}

const char *pool_path(void)
{
    return pool.path;
}

void pool_close(void)
{
    os_lock(&pool.lock);
    pool.closed = true;
    os_unlock(&pool.lock);
    os_signal(&pool.refills);
}

void pool_after_fork(void)
{
    if (pool_spool.header)
        munmap(pool_spool.header, (size_t)pool_spool.pages * SPOOL_PAGE_SIZE);
    pool_spool = (struct spool){0};
    pool = (struct pool){.lock = OS_LOCK_INIT};
}

void pool_disown(void)
{
    (void)mmap(pool_spool.header, (size_t)pool_spool.pages * SPOOL_PAGE_SIZE,
               PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
               0);
}

/* Fails unless that leaves `kept` unused pages, after `taken` that are not yet counted as used. */
static uint32_t take_page(uint32_t taken, uint32_t kept)
{
    while (pool.dealt - pool.fixed - pool.used - taken <= kept) {
        if ((pool.dealt == pool.length && !grow()) ||
            !os_back_page(spool_page(&pool_spool, pool.dealt)))
            return 0;
        spool_page(&pool_spool, pool.dealt)->link = pool.unused;
        pool.unused = pool.dealt++;
    }
    uint32_t page = pool.unused;
    pool.unused = spool_page(&pool_spool, page)->link;
    return page;
}

/* Threads that may have gone count towards the budget once there are many of them. */
static uint32_t unreaped_max(void)
{
    return MAX(UNREAPED_STREAMS, pool.streams_at_reap / 2);
}

static uint32_t allowance(enum pool_need need)
{
    if (need == POOL_ESSENTIAL)
        return MAPPED_PAGES;
    uint32_t live = MIN(pool.streams, pool.streams_at_reap + 2 * unreaped_max());
    return pool.budget + live + (need == POOL_OVERDRAW ? OVERDRAFT_PAGES : 0);
}

static uint32_t take_pages(uint32_t least, uint32_t most, enum pool_need need, bool waited)
{
    uint32_t limit = allowance(need), used = pool.used, first = 0, *link = &first, count = 0;
    if (pool.closed || used >= limit)
        return 0;
    /* The fuller the pool, the less one thread may put by. One that has had to wait gets enough
     * to be worth the waking. */
    uint32_t plenty = allowance(POOL_REFUSE), spare = plenty - MIN(used, plenty);
    most = MAX(least, MIN(most, waited ? spare : 1 + spare / 32));
    uint32_t kept = need == POOL_ESSENTIAL ? 0 : KEPT_PAGES;
    for (; count < most && (*link = take_page(count, kept)); count++)
        link = &spool_page(&pool_spool, *link)->link;
    if (count >= least) {
        *link = 0;
        pool.used = used + count;
        return first;
    }
    *link = pool.unused;
    pool.unused = first;
    /* The spool cannot grow, so the drain has to work within what there is. */
    pool.budget = MIN(pool.budget, used - MIN(used, pool.streams));
    return 0;
}

uint32_t pool_take(uint32_t least, uint32_t most, enum pool_need need, uint64_t *waited_ticks)
{
    os_lock(&pool.lock);
    uint32_t first;
    bool waited = false;
    while (
        !(first = take_pages(least, waited && most > least ? WOKEN_PAGES : most, need, waited)) &&
        need == POOL_WAIT && !pool.closed && pool.budget) {
        uint32_t refills = pool.refills;
        uint64_t before = tandem_recorder_ticks();
        bool first_to_wait = !pool.waiting++;
        os_unlock(&pool.lock);
        if (!drain_has_threads())
            drain_stand_in(true);
        else if (first_to_wait)
            drain_wake();
        os_wait(&pool.refills, refills, NS_PER_S);
        *waited_ticks += tandem_recorder_ticks() - before;
        waited = true;
        os_lock(&pool.lock);
        pool.waiting--;
    }
    os_unlock(&pool.lock);
    if (!drain_has_threads() && need != POOL_ESSENTIAL)
        *waited_ticks += drain_stand_in(false);
    else if (pool_is_filled(1) || pool_wants_reaping())
        drain_wake_if_idle();
    return first;
}

void pool_give(uint32_t first, uint32_t stop)
{
    if (first == stop)
        return;
    uint32_t count = 1;
    struct spool_page *last = spool_page(&pool_spool, first);
    for (; last->link != stop; count++)
        last = spool_page(&pool_spool, last->link);

    /* Only the drain gives, and its signals are always blocked. */
    pthread_mutex_lock(&pool.lock.mutex);
    last->link = pool.unused;
    pool.unused = first;
    pool.used -= count;
    pthread_mutex_unlock(&pool.lock.mutex);
}

/* Waking them all would have a thousand threads fight over a few pages, and starve the drain. */
void pool_wake_waiters(void)
{
    pthread_mutex_lock(&pool.lock.mutex);
    uint32_t limit = allowance(POOL_WAIT), spare = limit - MIN(pool.used, limit);
    uint32_t count = MIN(pool.waiting, (spare + WOKEN_PAGES - 1) / WOKEN_PAGES);
    pthread_mutex_unlock(&pool.lock.mutex);
    if (count)
        os_signal_some(&pool.refills, count);
}

static void add_slots(void)
{
    uint32_t index = take_page(0, 0);
    if (!index)
        return;
    pool.fixed++;
    struct spool_slot_page *page = (void *)spool_page(&pool_spool, index);
    memset(page, 0, sizeof *page);
    for (size_t i = 0; i < SPOOL_PAGE_SLOTS; i++) {
        page->slots[i].next_free = pool.unused_slots;
        pool.unused_slots = &page->slots[i];
    }
    page->link = pool_spool.header->slot_page;
    /* Release: pairs with the acquire in spool_next_slot(). */
    atomic_store_explicit(&pool_spool.header->slot_page, index, memory_order_release);
}

struct spool_stream *pool_open_stream(uint32_t page, uint32_t tid, uint32_t flags)
{
    struct spool_page *first = spool_page(&pool_spool, page);
    os_lock(&pool.lock);
    if (!pool.unused_slots)
        add_slots();
    struct spool_stream *stream = pool.unused_slots;
    if (stream) {
        pool.unused_slots = stream->next_free;
        pool.streams++;
        first->position = 0;
        stream->cursor = (struct tandem_v1_cursor){.next = first->words};
        stream->dropped_zones = stream->dropped_others = 0;
        stream->closed = false;
        stream->tid = tid;
        stream->flags = flags;
        stream->head = page;
        /* Release: the drain takes a slot with an id to be complete. */
        atomic_store_explicit(&stream->id, ++pool.last_stream_id, memory_order_release);
    } else {
        first->link = pool.unused;
        pool.unused = page;
        pool.used--;
    }
    os_unlock(&pool.lock);
    return stream;
}

void pool_close_stream(struct spool_stream *stream)
{
    stream->id = 0;
    pool_give(atomic_exchange(&stream->spare, 0), 0);
    pool_give(stream->head, 0);
    pthread_mutex_lock(&pool.lock.mutex);
    stream->next_free = pool.unused_slots;
    pool.unused_slots = stream;
    pool.streams--;
    pthread_mutex_unlock(&pool.lock.mutex);
}

bool pool_is_filled(unsigned eighths)
{
    uint32_t used = pool.used, streams = pool.streams;
    return used - MIN(used, streams) >= pool.budget / 8 * eighths;
}

bool pool_wants_reaping(void)
{
    return pool.streams >= pool.streams_at_reap + unreaped_max();
}

void pool_reaped(void)
{
    pthread_mutex_lock(&pool.lock.mutex);
    pool.streams_at_reap = pool.streams;
    reset_budget(); /* whatever kept the spool from growing may have passed */
    pthread_mutex_unlock(&pool.lock.mutex);
}
