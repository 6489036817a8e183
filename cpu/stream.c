#include "cpu/stream.h"

#include <errno.h>

#include "cpu/drain.h"
#include "cpu/recorder.h"
#include "cpu/session.h"

enum {
    BATCH_MAX = 32,
    BRISK_TICKS = 1 << 24 /* a thread that refills within a few milliseconds gets more at once */
};

/* The inline path runs only while it has a limit. */
static void set_limit(struct stream *stream)
{
    bool inline_path = session.counter == COUNTER_CYCLES && !stream->overdrawn;
    stream->slot->cursor.limit = inline_path ? stream->page->words + SPOOL_PAGE_WORDS : NULL;
}

static void note_stall(const struct stream *stream, uint64_t begin_ticks, bool dropped)
{
    uint64_t fields[] = {[STALL_STREAM] = stream->id,
                         [STALL_BEGIN_TICKS] = begin_ticks,
                         [STALL_SPAN_TICKS] = tandem_recorder_ticks() - begin_ticks,
                         [STALL_DROPPED] = dropped};
    tandem_recorder_note(NOTE_STALL, fields, STALL_FIELDS, NO_BYTES);
}

bool stream_open(struct stream *stream, uint32_t tid, uint32_t flags, enum pool_need need)
{
    uint64_t waited_ticks = 0;
    uint32_t page = pool_take(1, 1, need, &waited_ticks);
    struct spool_stream *slot = page ? pool_open_stream(page, tid, flags) : NULL;
    if (!slot)
        return false;
    *stream = (struct stream){
        .slot = slot, .page = spool_page(&pool_spool, page), .id = slot->id, .batch = 1};
    set_limit(stream);
    if (waited_ticks)
        note_stall(stream, tandem_recorder_ticks() - waited_ticks, false);
    return true;
}

/* Exactly `count` pages, or if that is one, a batch. */
static uint32_t refill(struct stream *stream, uint32_t count, enum pool_need need)
{
    int saved_errno = errno;
    uint64_t now = tandem_recorder_ticks(), waited_ticks = 0;
    bool brisk = now - stream->refilled_ticks < BRISK_TICKS;
    stream->batch = brisk ? MIN(2 * stream->batch, BATCH_MAX) : (stream->batch + 1) / 2;
    stream->refilled_ticks = now;
    uint32_t pages = pool_take(count, count > 1 ? count : stream->batch, need, &waited_ticks);
    if (stream->batch == BATCH_MAX)
        drain_wake_if_idle();
    if (waited_ticks)
        note_stall(stream, now, false);
    if (need != POOL_WAIT && pool_is_filled(8)) {
        stream->overdrawn = true;
        set_limit(stream);
    }
    errno = saved_errno;
    return pages;
}

static uint32_t take_page(struct stream *stream, enum pool_need need)
{
    /* The drain takes an idle stream's spare pages by the same exchange. */
    uint32_t page = atomic_exchange_explicit(&stream->slot->spare, 0, memory_order_acquire);
    if (!page && !(page = refill(stream, 1, need)))
        return 0;
    struct spool_page *taken = spool_page(&pool_spool, page);
    atomic_store_explicit(&stream->slot->spare, taken->link, memory_order_release);
    taken->link = 0;
    return page;
}

bool stream_reserve(struct stream *stream, size_t words, enum pool_need need)
{
    if (stream->overdrawn) {
        if (!pool_is_filled(6)) {
            stream->overdrawn = false;
            set_limit(stream);
            if (stream->dropping_since_ticks)
                note_stall(stream, stream->dropping_since_ticks, true);
            stream->dropping_since_ticks = 0;
        } else if (need == POOL_REFUSE) {
            return false;
        }
    }
    struct spool_page *page = stream->page;
    for (size_t room = stream_room(stream); room < words; room += SPOOL_PAGE_WORDS) {
        if (!page->link) {
            /* All at once: threads that each held some while waiting for more could wait for ever.
             */
            uint32_t count = (uint32_t)((words - room - 1) / SPOOL_PAGE_WORDS + 1);
            page->link = count > 1 ? refill(stream, count, need) : take_page(stream, need);
            if (!page->link)
                return false;
        }
        uint64_t position = page->position + SPOOL_PAGE_WORDS;
        page = spool_page(&pool_spool, page->link);
        page->position = position;
    }
    return true;
}

/* Copies `bytes` to `next`, on across pages, and returns the word after them. */
static uint64_t *copy(struct stream *stream, uint64_t *next, struct bytes bytes)
{
    while (bytes.size) {
        size_t room = (size_t)(stream->page->words + SPOOL_PAGE_WORDS - next) * sizeof *next;
        if (!room) {
            stream->page = spool_page(&pool_spool, stream->page->link);
            next = stream->page->words;
            set_limit(stream);
            continue;
        }
        size_t size = MIN(room, bytes.size);
        memcpy(next, bytes.data, size);
        next += (size + 7) / 8;
        bytes = bytes_of(bytes.data + size, bytes.size - size);
    }
    return next;
}

void stream_write_across(struct stream *stream, const uint64_t *words, size_t count,
                         struct bytes blob)
{
    uint64_t *next =
        copy(stream, stream->slot->cursor.next, bytes_of(words, count * sizeof *words));
    /* Release: pairs with the acquire in spool_stream_end(). */
    __atomic_store_n(&stream->slot->cursor.next, copy(stream, next, blob), __ATOMIC_RELEASE);
}

bool stream_add(struct stream *stream, const struct record *record, enum pool_need need)
{
    if (record->blob.size > RECORD_BLOB_MAX || record->field_count > FORMAT_FIELDS_MAX)
        return false;
    uint64_t words[1 + FORMAT_FIELDS_MAX];
    words[0] = record_header(record);
    for (size_t i = 0; i < record->field_count; i++)
        words[1 + i] = record->fields[i];
    if (!stream_has_room(stream, record_words(words[0])) &&
        !stream_reserve(stream, record_words(words[0]), need))
        return false;
    stream_write(stream, words, 1 + (size_t)record->field_count, record->blob);
    return true;
}

void stream_count_drop(struct stream *stream, bool zone)
{
    _Atomic uint64_t *count = zone ? &stream->slot->dropped_zones : &stream->slot->dropped_others;
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    if (stream->overdrawn && !stream->dropping_since_ticks)
        stream->dropping_since_ticks = tandem_recorder_ticks();
}
