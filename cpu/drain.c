#include "cpu/drain.h"

#include <errno.h>
#include <stdlib.h>

#include "cpu/background.h"
#include "cpu/pool.h"
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/sink.h"
#include "cpu/thread.h"

#define FLUSH_NS (200 * NS_PER_MS)
#define POLL_NS NS_PER_MS

enum {
    THREADS_MAX = 32,
    FLUSHES_PER_REAP = 5,
    QUIET_POLLS_MAX = 8,
    BLOCK_WORDS = 1 << 17 /* a block is written, and its pages freed, after this much input */
};

struct drained_stream {
    struct stream_state state;
    struct spool_stream *slot;
    struct drained_stream *next; /* in a worker's list */
    uint64_t end_before;
    bool gone; /* its thread has ended */
};

struct worker {
    pthread_t thread;
    struct encoder *encoder;
    struct block block;
    struct drained_stream *in_block; /* claimed until the block has been written */
    uint64_t block_words;
    bool added_helper;
};

enum pass_kind {
    PASS_WHOLE_CHUNKS,
    PASS_WHOLE_PAGES, /* the pool is filling up with many threads' small backlogs */
    PASS_EVERYTHING
};

static struct drain {
    struct worker workers[THREADS_MAX];
    _Atomic unsigned worker_count;
    _Atomic bool running, idle, finishing;
    _Atomic uint32_t wakes, helper_wakes;
    bool complete;
} drain;

/* ---- One pass over the streams -------------------------------------------------------------- */

static void release_stream(struct drained_stream *stream)
{
    struct spool_stream *slot = stream->slot;
    if (stream->gone) {
        stream_state_free(&stream->state);
        heap_resize(stream, sizeof *stream, 0);
        slot->drained = NULL;
        pool_close_stream(slot);
    }
    atomic_store_explicit(&slot->claimed, false, memory_order_release);
}

/* Writes the block, and only then frees the pages that went into it. `busy` stays claimed. */
static void commit(struct worker *worker, struct drained_stream *busy)
{
    bool written = sink_write(worker->encoder, &worker->block);
    worker->block_words = 0;
    if (busy && written)
        sink_free_pages(busy->slot, &busy->state);
    while (worker->in_block) {
        struct drained_stream *stream = worker->in_block;
        worker->in_block = stream->next;
        stream->gone &= written;
        if (written)
            sink_free_pages(stream->slot, &stream->state);
        release_stream(stream);
    }
    pool_wake_waiters();
}

static struct drained_stream *claim(struct spool_stream *slot)
{
    if (!atomic_load_explicit(&slot->id, memory_order_relaxed) ||
        atomic_exchange_explicit(&slot->claimed, true, memory_order_acquire))
        return NULL;
    uint32_t id = atomic_load_explicit(&slot->id, memory_order_acquire);
    if (id && !slot->drained) {
        slot->drained = heap_resize(NULL, 0, sizeof *slot->drained);
        if (slot->drained)
            *slot->drained = (struct drained_stream){
                .state = {.id = id, .flags = slot->flags, .page = slot->head}, .slot = slot};
        else
            sink_fail(ENOMEM);
    }
    if (!slot->drained)
        atomic_store_explicit(&slot->claimed, false, memory_order_release);
    return slot->drained;
}

/* Returns whether it took anything. */
static bool take_stream(struct worker *worker, struct drained_stream *stream, enum pass_kind kind,
                        bool reap)
{
    struct spool_stream *slot = stream->slot;
    struct stream_state *state = &stream->state;
    /* In this order: a thread that has gone publishes nothing more. */
    stream->gone = reap && (slot->flags & STREAM_FIBER ? slot->closed
                                                       : !os_thread_exists(session.pid, slot->tid));
    uint64_t end = spool_stream_end(&pool_spool, slot), from = state->position;
    uint64_t least = kind == PASS_WHOLE_CHUNKS ? CHUNK_EDGES_MAX : SPOOL_PAGE_WORDS;
    if (kind == PASS_EVERYTHING || stream->gone)
        least = 1;

    while (end >= state->position + least && sink_is_open()) {
        uint64_t before = state->position;
        if (!encoder_add_chunk(worker->encoder, &worker->block, &pool_spool, state, end))
            sink_fail(ENOMEM);
        worker->block_words += state->position - before + 32;
        if (worker->block_words >= BLOCK_WORDS)
            commit(worker, stream);
    }
    if (least == 1)
        encoder_add_drops(&worker->block, slot, state);
    /* A thread that has recorded nothing since the last such pass gives up its spare pages. */
    if (kind != PASS_WHOLE_CHUNKS) {
        if (end == stream->end_before)
            pool_give(atomic_exchange(&slot->spare, 0), 0);
        stream->end_before = end;
    }

    bool took = state->position != from;
    if (took || stream->gone) {
        stream->next = worker->in_block;
        worker->in_block = stream;
    } else {
        release_stream(stream);
    }
    return took;
}

static bool pass(struct worker *worker, enum pass_kind kind, bool reap)
{
    encoder_set_grain(worker->encoder, sink_grain());
    bool took = false;
    struct spool_iterator slots = {0};
    struct spool_stream *slot;
    while ((slot = spool_next_slot(&pool_spool, &slots))) {
        struct drained_stream *stream = sink_is_notes(slot) ? NULL : claim(slot);
        if (stream)
            took |= take_stream(worker, stream, kind, reap);
    }
    if (worker->in_block || kind == PASS_EVERYTHING)
        commit(worker, NULL);
    if (reap)
        pool_reaped();
    pool_wake_waiters();
    return took;
}

/* ---- The threads ---------------------------------------------------------------------------- */

static void *run_helper(void *argument);

static int add_worker(void *(*run)(void *))
{
    unsigned count = drain.worker_count;
    if (count && count >= MIN(session.drain_threads, THREADS_MAX))
        return 0;
    struct worker *worker = &drain.workers[count];
    int error = tandem_recorder_start_thread(&worker->thread, "tandem-drain", run, worker);
    if (!error)
        drain.worker_count = count + 1;
    return error;
}

/* Helpers sleep until there is a backlog. The newest starts another when it finds one, and the
 * first worker never does: pthread_create() allocates, and could wait for a producer that holds
 * the allocator's lock while it waits for the drain. */
static void *run_helper(void *argument)
{
    struct worker *worker = argument;
    thread_mute();
    for (uint32_t wakes = drain.helper_wakes; !drain.finishing; wakes = drain.helper_wakes) {
        bool backlog = pool_is_filled(2) && sink_is_open();
        if (backlog && !worker->encoder)
            worker->encoder = encoder_create();
        if (backlog && !worker->added_helper && worker == &drain.workers[drain.worker_count - 1]) {
            worker->added_helper = true;
            add_worker(run_helper);
        }
        if (!backlog || !worker->encoder || !pass(worker, PASS_WHOLE_CHUNKS, false))
            os_wait(&drain.helper_wakes, wakes, 3600 * NS_PER_S);
    }
    return NULL;
}

static void finish(struct worker *worker)
{
    os_signal(&drain.helper_wakes);
    for (unsigned i = 1; i < drain.worker_count; i++)
        pthread_join(drain.workers[i].thread, NULL);
    if (!worker->encoder)
        return;
    pass(worker, PASS_EVERYTHING, false);
    drain.complete = sink_close(worker->encoder, &worker->block);
}

static void *run_first_worker(void *argument)
{
    struct worker *worker = argument;
    thread_mute();
    worker->encoder = encoder_create();
    if (!worker->encoder)
        sink_fail(ENOMEM);
    uint64_t flush_ns = clock_read_ns(CLOCK_MONOTONIC) + FLUSH_NS;
    unsigned flushes = 0, quiet_polls = QUIET_POLLS_MAX;

    for (uint32_t wakes = drain.wakes; !drain.finishing; wakes = drain.wakes) {
        uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
        enum pass_kind kind = pool_is_filled(6) ? PASS_WHOLE_PAGES : PASS_WHOLE_CHUNKS;
        bool reap = pool_wants_reaping();
        uint64_t change_ns = capture_poll(now_ns);
        if (now_ns >= flush_ns) {
            kind = PASS_EVERYTHING;
            flush_ns = now_ns + FLUSH_NS;
            reap |= ++flushes % FLUSHES_PER_REAP == 0;
            if (flushes % FLUSHES_PER_REAP == 0 && background_is_all_that_runs()) {
                thread_unmute();
                exit(0);
            }
        }
        if (drain.worker_count > 1 && pool_is_filled(2))
            os_signal(&drain.helper_wakes);
        bool took = sink_is_open() && pass(worker, kind, reap);
        if (took && pool_is_filled(1))
            continue;

        quiet_polls = took && kind != PASS_EVERYTHING ? 0 : quiet_polls + 1;
        int64_t sleep_ns = (int64_t)(MIN(flush_ns, change_ns) - clock_read_ns(CLOCK_MONOTONIC));
        drain.idle = quiet_polls >= QUIET_POLLS_MAX;
        os_wait(&drain.wakes, wakes, drain.idle ? MAX(sleep_ns, 0) : POLL_NS);
        if (drain.wakes != wakes)
            quiet_polls = 0;
    }
    finish(worker);
    return NULL;
}

void drain_start(void)
{
    if (drain.running)
        return;
    int error = add_worker(run_first_worker);
    if (error) {
        tandem_recorder_say("not recording: cannot start a thread: %s", strerror(error));
        session_abandon();
        return;
    }
    drain.running = true;
    add_worker(run_helper);
}

bool drain_is_running(void)
{
    return atomic_load_explicit(&drain.running, memory_order_relaxed);
}

void drain_wake(void)
{
    os_signal(&drain.wakes);
}

void drain_wake_if_idle(void)
{
    if (drain.idle && atomic_exchange(&drain.idle, false))
        drain_wake();
}

bool drain_finish(void)
{
    if (!drain.running)
        return false;
    drain.finishing = true;
    drain_wake();
    if (pthread_equal(pthread_self(), drain.workers[0].thread))
        finish(&drain.workers[0]);
    else
        pthread_join(drain.workers[0].thread, NULL);
    return drain.complete;
}

void drain_after_fork(void)
{
    drain = (struct drain){0};
    background_after_fork();
    sink_after_fork();
}
