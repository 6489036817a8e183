/* Appends records to a stream. One thread at a time owns a stream. */
#ifndef TANDEM_CPU_STREAM_H
#define TANDEM_CPU_STREAM_H

#include "cpu/pool.h"

struct stream {
    struct spool_stream *slot; /* NULL until opened */
    struct spool_page *page;   /* the one that the cursor is in */
    uint64_t refilled_ticks;
    uint64_t dropping_since_ticks; /* 0 unless it is dropping */
    uint64_t next_span_id;
    uint32_t id;
    uint16_t batch; /* how many pages to take at once; follows the thread's rate */
    bool overdrawn; /* it took a page past the budget, which new zones must not use */
};

bool stream_open(struct stream *stream, uint32_t tid, uint32_t flags, enum pool_need need);

/* Makes room for `words` more. A wait for the drain goes on the timeline. */
bool stream_reserve(struct stream *stream, size_t words, enum pool_need need);

static inline size_t stream_room(const struct stream *stream)
{
    return (size_t)(stream->page->words + SPOOL_PAGE_WORDS - stream->slot->cursor.next);
}

static inline bool stream_has_room(const struct stream *stream, size_t words)
{
    return words <= stream_room(stream) && !stream->overdrawn;
}

/* Appends `words`, then `blob` padded to a word, into reserved room, and publishes them. */
void stream_write_across(struct stream *stream, const uint64_t *words, size_t count,
                         struct bytes blob);

static inline void stream_write(struct stream *stream, const uint64_t *words, size_t count,
                                struct bytes blob)
{
    size_t size = count + (blob.size + 7) / 8;
    if (TANDEM_UNLIKELY(size > stream_room(stream))) {
        stream_write_across(stream, words, count, blob);
        return;
    }
    uint64_t *next = stream->slot->cursor.next;
    for (size_t i = 0; i < count; i++) {
        next[i] = words[i];
        __asm__(""); /* keeps these few stores from becoming a call to memcpy */
    }
    put_bytes((uint8_t *)(next + count), blob);
    /* Release: pairs with the acquire in spool_stream_end(). */
    __atomic_store_n(&stream->slot->cursor.next, next + size, __ATOMIC_RELEASE);
}

/* Reserves and writes. False if there was no room, or the record is too large. */
bool stream_add(struct stream *stream, const struct record *record, enum pool_need need);

/* Counts a zone, or another record, that was not written. */
void stream_count_drop(struct stream *stream, bool zone);

#endif
