#include "cpu/thread.h"

#include <errno.h>

#include "cpu/drain.h"
#include "cpu/os.h"
#include "cpu/recorder.h"
#include "cpu/session.h"

thread_local struct tandem_v1_cursor *tandem_v1_thread __attribute__((tls_model("initial-exec")));

/* There is no destructor. Setting one may allocate, and zones may come from later destructors
 * anyway, so the drain frees a stream when it finds that the thread has gone. */
static thread_local struct thread {
    struct stream main, second;
    struct stream *current; /* `main`, or a fiber's: the one that the cursor belongs to */
    struct tandem_v1_cursor *muted_cursor;
    volatile bool main_claimed; /* from when the main stream starts to be opened */
    volatile bool second_busy;
    volatile uint8_t muted;
    bool forked;
} self __attribute__((tls_model("initial-exec")));

enum pool_need thread_need(const struct stream *stream, enum record_role role)
{
    if (!drain_is_running())
        return POOL_ESSENTIAL;
    bool reentrant = stream == &self.second;
    if (!session.drop_when_full && !reentrant)
        return POOL_WAIT;
    if (role == ROLE_END)
        return POOL_ESSENTIAL;
    return role == ROLE_BEGIN && !reentrant ? POOL_REFUSE : POOL_OVERDRAW;
}

static bool add_name(struct stream *stream, struct bytes name)
{
    uint64_t fields[] = {[THREAD_STREAM] = stream->id,
                         [THREAD_TID] = stream->slot->tid,
                         [THREAD_FLAGS] = stream->slot->flags};
    struct record record = {RECORD_NOTE, NOTE_THREAD, 0, THREAD_FIELDS, fields, name};
    return stream_add(stream, &record, thread_need(stream, ROLE_DETAIL));
}

static bool open_named(struct stream *stream, uint32_t tid, uint32_t flags, struct bytes name)
{
    int saved_errno = errno;
    if (stream_open(stream, tid, flags | (self.forked ? STREAM_FORKED : 0),
                    thread_need(stream, ROLE_DETAIL)))
        add_name(stream, name);
    else
        session_count_lost();
    errno = saved_errno;
    return stream->slot;
}

static bool open_stream(struct stream *stream, enum record_role role)
{
    /* An end here is a forked child leaving its parent's zone, which is no reason to record. */
    if ((role == ROLE_END && self.forked) || !session_start())
        return false;
    char name[16];
    os_thread_name(name);
    return open_named(stream, os_thread_id(), stream == &self.second ? STREAM_REENTRANT : 0,
                      bytes_of_text(name));
}

static void set_cursor(struct tandem_v1_cursor *cursor)
{
    atomic_signal_fence(memory_order_seq_cst);
    __atomic_store_n(&tandem_v1_thread, cursor, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
}

__attribute__((cold, noinline)) static struct stream *acquire_slow(enum record_role role)
{
    if (self.muted)
        return NULL;
    if (!self.main_claimed) {
        self.main_claimed = true;
        set_cursor(NULL); /* a signal handler may have opened it just before the claim... */
        if (self.main.slot || open_stream(&self.main, role))
            return self.current = &self.main;
        self.main_claimed = false;
        return NULL;
    }
    /* ...or just after the caller found no cursor. */
    if (__atomic_load_n(&tandem_v1_thread, __ATOMIC_RELAXED)) {
        set_cursor(NULL);
        return self.current;
    }
    if (self.second_busy) {
        if (role != ROLE_END)
            session_count_lost();
        return NULL;
    }
    self.second_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (self.second.slot || open_stream(&self.second, role))
        return &self.second;
    self.second_busy = false;
    return NULL;
}

struct stream *thread_acquire(enum record_role role)
{
    if (TANDEM_UNLIKELY(!__atomic_load_n(&tandem_v1_thread, __ATOMIC_RELAXED)))
        return acquire_slow(role);
    set_cursor(NULL);
    return self.current;
}

void thread_release(struct stream *stream)
{
    if (stream != &self.second) {
        set_cursor(&stream->slot->cursor);
        return;
    }
    atomic_signal_fence(memory_order_seq_cst);
    self.second_busy = false;
}

struct stream *thread_own_stream(const struct stream *acquired)
{
    return acquired == &self.second ? NULL : &self.main;
}

void thread_open_fiber(struct stream *stream, struct bytes name)
{
    open_named(stream, 0, STREAM_FIBER, name);
}

void thread_switch(struct stream *stream)
{
    self.current = stream;
    thread_release(stream);
}

bool thread_leave_fiber(const struct stream *stream)
{
    if (self.current != stream)
        return false;
    set_cursor(NULL);
    thread_switch(&self.main);
    return true;
}

bool thread_add(const struct record *record, enum record_role role)
{
    struct stream *stream = thread_acquire(role);
    if (!stream)
        return false;
    bool added = stream_add(stream, record, thread_need(stream, role));
    if (!added)
        stream_count_drop(stream, false);
    thread_release(stream);
    return added;
}

void thread_mute(void)
{
    if (self.muted++)
        return;
    self.muted_cursor = tandem_v1_thread;
    set_cursor(NULL);
}

void thread_unmute(void)
{
    if (self.muted == 1)
        set_cursor(self.muted_cursor);
    self.muted--;
}

void thread_after_fork(void)
{
    set_cursor(NULL);
    self = (struct thread){.forked = true};
}

void tandem_thread_set_name(const char *name)
{
    struct stream *stream = name && session_start() ? thread_acquire(ROLE_DETAIL) : NULL;
    if (!stream)
        return;
    if (!add_name(stream == &self.second ? stream : &self.main, recorder_text(name, TANDEM_STRLEN)))
        stream_count_drop(stream, false);
    thread_release(stream);
}

uint32_t tandem_recorder_stream(void)
{
    struct stream *stream = session_start() ? thread_acquire(ROLE_DETAIL) : NULL;
    if (!stream)
        return 0;
    thread_release(stream);
    return stream->id;
}
