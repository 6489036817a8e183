#include "cpu/sink.h"

#include <errno.h>
#include <unistd.h>

#include "cpu/drain.h"
#include "cpu/output.h"
#include "cpu/pool.h"
#include "cpu/recorder.h"
#include "cpu/say.h"
#include "cpu/session.h"

#define PAIR_INTERVAL_MAX_NS NS_PER_S
#define INDEX_INTERVAL_MIN_NS (100 * NS_PER_MS)
#define INDEX_INTERVAL_MAX_NS (10 * NS_PER_S)

static struct sink {
    pthread_mutex_t mutex;
    struct writer writer;
    struct spool_stream *notes;
    struct stream_state notes_state;
    struct clock_pair first_pair;
    int64_t pair_age_ns, index_age_ns; /* when each was last written, since the first pair */
    _Atomic uint32_t grain;
    _Atomic int failed; /* an errno value */
    struct os_lock saying;
    bool said;
} sink = {.mutex = PTHREAD_MUTEX_INITIALIZER, .saying = OS_LOCK_INIT};

static int write_block(struct block *block)
{
    sink.writer.fd = output_descriptor();
    return sink.writer.fd < 0 ? errno : writer_add_block(&sink.writer, block);
}

bool sink_open(uint64_t instance, struct spool_stream *notes)
{
    sink.writer = (struct writer){.live = true, .instance = instance};
    sink.notes = notes;
    sink.notes_state = (struct stream_state){.id = notes->id, .page = notes->head};
    sink.first_pair = clock_pair_read(session.counter);
    struct block block = {0};
    /* A process starts at its first pair, the one time that a reader can place without a second. */
    os_describe_process(&block.head, session.counter, sink.first_pair.fields[CLOCK_BEFORE_TICKS],
                        pool_path());
    clock_pair_append(&block.head, &sink.first_pair);
    int error = write_block(&block);
    block_free(&block);
    if (error)
        say_not_recording("cannot write %s: %s", output_path(), strerror(error));
    return !error;
}

bool sink_is_open(void)
{
    return !sink.failed;
}

bool sink_is_notes(const struct spool_stream *slot)
{
    return slot == sink.notes;
}

static int64_t age_ns(void)
{
    return (int64_t)(clock_read_ns(CLOCK_MONOTONIC_RAW) - sink.first_pair.fields[CLOCK_RAW_NS]);
}

uint32_t sink_grain(void)
{
    if (sink.grain)
        return sink.grain;
    struct clock_pair pair = clock_pair_read(session.counter);
    uint32_t grain = MAX(clock_grain(&sink.first_pair, &pair), 1);
    if (age_ns() > NS_PER_MS)
        sink.grain = grain;
    return grain;
}

void sink_free_pages(struct spool_stream *slot, struct stream_state *state)
{
    uint32_t first = slot->head, kept = first;
    while (spool_page(&pool_spool, kept)->position + SPOOL_PAGE_WORDS < state->position)
        kept = spool_page(&pool_spool, kept)->link;
    slot->head = state->page = kept;
    pool_give(first, kept);
}

void sink_fail(int error)
{
    if (!atomic_compare_exchange_strong(&sink.failed, &(int){0}, error))
        return;
    pool_spool.header->stop_error = error;
    if (output_is_deleted()) /* there is no trace left to fold it into */
        unlink(pool_path());
    drain_wake_watcher();
    session_abandon();
    pool_close();
}

void sink_say_failure(void)
{
    if (!sink.failed)
        return;
    os_lock(&sink.saying);
    if (!sink.said)
        tandem_recorder_say("recording stopped: cannot write %s: %s", output_path(),
                            strerror(sink.failed));
    sink.said = true;
    os_unlock(&sink.saying);
}

static void add_process_notes(struct encoder *encoder, struct block *block)
{
    uint64_t end = spool_stream_end(&pool_spool, sink.notes);
    while (sink.notes_state.position < end && !sink.failed)
        if (!encoder_add_chunk(encoder, block, &pool_spool, &sink.notes_state, end))
            sink_fail(ENOMEM);
    uint64_t fields[PROBLEM_FIELDS] = {[PROBLEM_COUNT] = atomic_exchange(&session.lost, 0)};
    if (fields[PROBLEM_COUNT])
        note_append(&block->head, NOTE_PROBLEM, fields, PROBLEM_FIELDS,
                    bytes_of_text("records were lost: the spool was full, or signals nested"));
}

/* Clock readings and indexes are frequent at first, so that a short or cut trace has enough. */
static bool write_due(struct encoder *encoder, struct block *block, bool last)
{
    pthread_mutex_lock(&sink.mutex);
    add_process_notes(encoder, block);
    int64_t age = age_ns();
    if (last ||
        (block->head.size && age - sink.pair_age_ns >= MIN(age / 4, PAIR_INTERVAL_MAX_NS))) {
        struct clock_pair pair = clock_pair_read(session.counter);
        clock_pair_append(&block->head, &pair);
        sink.pair_age_ns = age;
    }
    int error = sink.failed || !block->head.size ? 0 : write_block(block);
    int64_t interval = MIN(MAX(age / 2, INDEX_INTERVAL_MIN_NS), INDEX_INTERVAL_MAX_NS);
    if (!error && !sink.failed && sink.writer.index.size &&
        (last || age - sink.index_age_ns >= interval)) {
        sink.writer.fd = output_descriptor();
        error = sink.writer.fd < 0 ? errno : writer_add_index(&sink.writer);
        sink.index_age_ns = age;
    }
    if (error)
        sink_fail(error);
    bool written = !sink.failed;
    if (written)
        sink_free_pages(sink.notes, &sink.notes_state);
    pthread_mutex_unlock(&sink.mutex);
    return written;
}

bool sink_write(struct encoder *encoder, struct block *block)
{
    return write_due(encoder, block, false);
}

bool sink_close(struct encoder *encoder, struct block *block)
{
    uint64_t fields[END_FIELDS] = {[END_TICKS] = tandem_recorder_ticks()};
    note_append(&block->head, NOTE_END, fields, END_FIELDS, NO_BYTES);
    return write_due(encoder, block, true);
}

void sink_after_fork(void)
{
    sink = (struct sink){.mutex = PTHREAD_MUTEX_INITIALIZER, .saying = OS_LOCK_INIT};
}
