/* Traces whose checksums are right and whose contents are not. Each is a real trace that has been
 * unpacked, changed at random and packed again; the reader must get through all of it.
 * HOSTILE_ROUNDS and HOSTILE_SEED give a longer or another run. */
#include <fcntl.h>
#include <lz4.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "tool/analysis/replay.h"
#include "tool/analysis/report.h"
#include "tool/analysis/stats.h"
#include "tool/analysis/symbols.h"
#include "trace/blocks.h"
#include "trace/format/checksum.h"
#include "trace/format/writer.h"

/* A note and, if it describes a chunk, that chunk's plain bytes. Both blobs are our own. */
struct item {
    uint64_t instance;
    struct note note;
    struct bytes chunk;
};

static ARRAY(struct item) items;

static struct bytes kept_copy(struct bytes bytes)
{
    return bytes_of(keep(text_copy(bytes), free), bytes.size);
}

static void unpack_block(void *context, const struct found_block *block)
{
    const struct block_walk *walk = context;
    uint64_t offset = block->body_offset;
    struct reader head = reader_of(block->head);
    for (struct item item = {block->instance, {0}, {0}}; note_next(&head, &item.note);) {
        item.note.blob = kept_copy(item.note.blob);
        size_t packed = item.note.type == NOTE_CHUNK ? item.note.fields[CHUNK_PACKED_SIZE] : 0;
        size_t size = packed ? item.note.fields[CHUNK_SIZE] : 0;
        char *stored = keep(allocate(packed, 1), free), *plain = stored;
        assert_true(read_at(walk->fd, stored, packed, offset));
        if (packed != size) {
            plain = keep(allocate(size, 1), free);
            assert_int_equal(LZ4_decompress_safe(stored, plain, (int)packed, (int)size), size);
        }
        offset += packed;
        item.chunk = bytes_of(plain, size);
        *ARRAY_ADD(items) = item;
    }
}

static void spoil_bytes(struct buffer *copy, struct bytes *bytes, uint64_t *seed)
{
    copy->size = 0;
    buffer_append(copy, bytes->data, bytes->size);
    for (uint64_t i = 0, count = 1 + random_next(seed) % 3; i < count && copy->size; i++) {
        /* What steers the decoding is mostly near the start. */
        size_t reach = random_next(seed) % 2 ? copy->size : MIN(copy->size, 40);
        size_t at = random_next(seed) % reach, run = 1 + random_next(seed) % 9;
        run = MIN(run, copy->size - at);
        if (random_next(seed) % 4)
            copy->data[at] = (uint8_t)(random_next(seed) >> random_next(seed) % 2 * 45);
        else
            memset(copy->data + at, 0xff, run);
    }
    *bytes = buffer_bytes(copy);
}

static void spoil(struct item *item, struct buffer *copy, uint64_t *seed)
{
    uint64_t *field =
        &item->note.fields[random_next(seed) % (item->chunk.size ? FORMAT_FIELDS_MAX : 6)];
    const uint64_t values[] = {
        0,          *field + 1, *field - 1, random_next(seed) % 300,
        UINT32_MAX, UINT64_MAX, INT64_MAX,  random_next(seed) << random_next(seed) % 17};
    uint64_t choice = random_next(seed) % 8;
    if (choice < 3)
        *field = values[random_next(seed) % COUNT_OF(values)];
    else if (choice == 3)
        item->note.type = random_next(seed) % 24;
    else
        spoil_bytes(copy, item->chunk.size && choice > 4 ? &item->chunk : &item->note.blob, seed);
}

static void write_spoiled(const char *path, uint64_t instance, uint64_t *seed)
{
    struct writer writer = {.fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600),
                            .instance = instance};
    struct block block = {0};
    struct buffer copy = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct item item = items.items[i];
        if (item.instance != instance)
            continue;
        if (random_next(seed) % (item.chunk.size ? 3 : 25) == 0)
            spoil(&item, &copy, seed);
        if (item.chunk.size) {
            item.note.fields[CHUNK_PACKED_SIZE] = item.note.fields[CHUNK_SIZE] = item.chunk.size;
            item.note.fields[CHUNK_CHECKSUM] = (uint32_t)checksum_of(item.chunk);
            buffer_append(&block.body, item.chunk.data, item.chunk.size);
        }
        note_append(&block.head, item.note.type, item.note.fields, FORMAT_FIELDS_MAX,
                    item.note.blob);
    }
    assert_int_equal(writer_add_block(&writer, &block), 0);
    close(writer.fd);
    writer_free(&writer);
    block_free(&block);
    buffer_free(&copy);
}

static bool check_batch(void *zones, unsigned worker, const struct trace_batch *batch)
{
    (void)worker;
    for (size_t i = 0; i < batch->count; i++) {
        assert_true(batch->zones[i].attributes < batch->string_count);
        assert_true(batch->zones[i].site < batch->track->process->sites.count);
        assert_true(batch->zones[i].row < batch->track->rows);
        assert_true(batch->zones[i].end_ns >= batch->zones[i].start_ns);
        assert_non_null(trace_zone_name(batch, &batch->zones[i]).data);
    }
    *(uint64_t *)zones += batch->count;
    return true;
}

static void read_events(struct trace *trace, const struct trace_process *process)
{
    frame_series_list frames = frames_replay(trace, process, NULL, NULL);
    frames_free(&frames);
    frame_images_replay(trace, process, TRACE_WHOLE, NULL, NULL);
    free(plots_replay(trace, process, NULL, NULL).items);
    memory_pool_list pools = memory_replay(trace, process, NULL, NULL);
    memory_free(&pools);
    lock_list locks = locks_replay(trace, process, NULL, NULL);
    locks_free(&locks);
}

static uint64_t read_everything(const char *path)
{
    char *error;
    uint64_t zones = 0;
    struct trace *trace = trace_open(&path, 1, TRACE_SUMMARIES, &error);
    assert_non_null(trace);
    trace_scan(trace, TRACE_WHOLE, &(struct trace_visitor){check_batch, NULL, &zones, 1});
    stats_rows rows = stats_compute(trace, TRACE_WHOLE);
    stats_free(&rows);
    static unsigned reads;
    if (reads++ % 4 == 0) /* it starts threads, which is slow under a sanitizer */
        json_decref(report_compute(trace, TRACE_WHOLE, &(struct grouping){.by = GROUP_PARENT}));
    for (size_t t = 0; t < trace->tracks.count; t++)
        for (size_t i = 0; i < trace_piece_count(trace->tracks.items[t]); i++)
            trace_piece_summary(trace->tracks.items[t], i,
                                (struct trace_summary[SUMMARY_DEPTHS]){0});
    for (size_t i = 0; i < trace->processes.count; i++)
        read_events(trace, trace->processes.items[i]);
    symbols_destroy(symbols_create(trace));
    trace_close(trace);
    return zones;
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void the_reader_survives(void **state)
{
    (void)state;
    struct block_walk walk = {
        .fd = open(FORMAT_1_TRACE, O_RDONLY), .visit = unpack_block, .context = &walk};
    blocks_walk(&walk, (uint64_t)lseek(walk.fd, 0, SEEK_END));
    close(walk.fd);
    assert_true(items.count > 100);

    uint64_t zones = 0, first = setting("HOSTILE_SEED", 1), rounds = setting("HOSTILE_ROUNDS", 400);
    for (uint64_t round = first; round < first + rounds; round++) {
        uint64_t seed = round;
        unlink("hostile.tandem");
        for (int i = 0; i < 2; i++)
            write_spoiled("hostile.tandem", items.items[random_next(&seed) % items.count].instance,
                          &seed);
        zones += read_everything("hostile.tandem");
        if (round % 100 == 0)
            run_ok("tandem info hostile.tandem && tandem export hostile.tandem --format csv");
    }
    assert_true(zones > rounds); /* so the changes were not simply all refused */
    free(items.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_reader_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
