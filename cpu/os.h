/* What the recorder needs from the operating system. All of it is async-signal-safe. */
#ifndef TANDEM_CPU_OS_H
#define TANDEM_CPU_OS_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "trace/format/clock.h"

/* A lock that is held with signals blocked, so that a handler may take it too. */
struct os_lock {
    pthread_mutex_t mutex;
    sigset_t holder_signals;
};
#define OS_LOCK_INIT {.mutex = PTHREAD_MUTEX_INITIALIZER}

void os_lock(struct os_lock *lock);
void os_unlock(struct os_lock *lock);

/* Between these calls a thread of the program may write as one of Tandem's does: it takes no signal
 * and is not cancelled, and a write that fails leaves no SIGPIPE or SIGXFSZ behind. */
struct os_hush {
    sigset_t blocked, pending;
    int cancel_state, saved_errno;
};
struct os_hush os_hush_begin(void);
void os_hush_end(const struct os_hush *hush);

/* Sleeps while `*word` is `expected`, for at most `ns`. May return early. */
void os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t ns);

/* Increments `*word` and wakes up to `count` of those who wait on it, or all of them. */
void os_signal_some(_Atomic uint32_t *word, uint32_t count);

static inline void os_signal(_Atomic uint32_t *word)
{
    os_signal_some(word, INT32_MAX);
}

uint32_t os_thread_id(void);
bool os_thread_exists(uint32_t pid, uint32_t tid);

/* A thread that has been joined still counts for a moment. */
void os_thread_wait_until_gone(uint32_t pid, uint32_t tid);

/* The effective capabilities of a thread, or with 0 of the caller. */
uint64_t os_thread_capabilities(uint32_t tid);

void os_thread_name(char name[16]);
void os_thread_set_name(const char *name);

/* Whether the main thread has exited and only `ours` other threads are left. */
bool os_only_threads_left(unsigned ours);

/* Whether os_only_threads_left() can tell. */
bool os_can_count_threads(void);

/* Has a child of any kind of fork find this memory zeroed, if it is one whole page. */
void os_wipe_on_fork(void *memory, size_t size);

/* Has the device find space for a page of a mapped file, and spoils the page's first bytes. False
 * if it is full, where a store to the page would raise SIGBUS. */
bool os_back_page(void *page);

/* The cycle counter if the kernel keeps time by it. */
enum counter_kind os_best_counter(void);

/* Makes getenv() work before the C library has initialised. */
void os_find_environment(void);

uint64_t os_random(void);

/* Whether `folder` is on this machine and has `bytes` free. */
bool os_folder_is_local(const char *folder, uint64_t bytes);

/* Appends the NOTE_PROCESS that describes this process. */
void os_describe_process(struct buffer *head, enum counter_kind counter, uint64_t start_ticks,
                         const char *spool_path);

#endif
