#include "cpu/pass.h"

#include <errno.h>

#include "cpu/pool.h"
#include "cpu/session.h"
#include "cpu/sink.h"

enum {
    BLOCK_WORDS = 1 << 17 /* a block is written, and its pages freed, after this much input */
};

struct drained_stream {
    struct stream_state state;
    struct spool_stream *slot;
    struct drained_stream *next; /* in a worker's list */
    uint64_t end_before;
    bool gone; /* its thread has ended */
};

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

bool pass_run(struct worker *worker, enum pass_kind kind, bool reap)
{
    if (!worker->encoder && !(worker->encoder = encoder_create()))
        sink_fail(ENOMEM);
    if (!sink_is_open())
        return false;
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
