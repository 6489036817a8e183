/* Small traces that are made to cost much. Every command gets each under a cap on memory and on
 * processor time, and either refuses it or gets through. tests/fuzz looks for other faults. */
#include "tests/fuzz/unpacked.h"
#include "tests/support/support.h"
#include "trace/format/column.h"
#include "trace/format/note.h"

#ifdef SANITIZED /* which needs address space without limit, and is slow */
#define CAPS "ulimit -t 120; "
#else
#define CAPS "ulimit -d 400000; ulimit -t 20; "
#endif

enum {
    FILE_SIZE_MAX = 400 << 10,
    FAR_ID = 1 << 17
};

static unpacked_trace notes;

#define LIST(...) ((const uint64_t[]){__VA_ARGS__})
#define FIELDS(...) LIST(__VA_ARGS__), COUNT_OF(LIST(__VA_ARGS__))
#define NO_BLOB bytes_of(NULL, 0)

/* ---- Making them ---------------------------------------------------------------------------- */

static struct unpacked_note *add(uint64_t instance, enum note_type type, const uint64_t *fields,
                                 size_t count, struct bytes blob)
{
    struct unpacked_note *note = unpacked_add(&notes, instance, type, blob);
    memcpy(note->fields, fields, count * sizeof *fields);
    return note;
}

static struct bytes kept_bytes(struct buffer buffer)
{
    return bytes_of(keep(buffer.data, free), buffer.size);
}

static struct bytes varints(const uint64_t *values, size_t count)
{
    struct buffer out = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append_varint(&out, values[i]);
    return kept_bytes(out);
}

static struct bytes repeated(struct bytes part, size_t times)
{
    struct buffer out = {0};
    while (times--)
        buffer_append(&out, part.data, part.size);
    return kept_bytes(out);
}

static struct bytes joined(struct bytes first, struct bytes second)
{
    struct buffer out = {0};
    buffer_append(&out, first.data, first.size);
    buffer_append(&out, second.data, second.size);
    return kept_bytes(out);
}

static struct bytes sized(struct bytes content)
{
    return joined(varints(FIELDS(content.size)), content);
}

static struct bytes zeros(size_t size)
{
    return bytes_of(keep(allocate(size, 1), free), size);
}

/* A chunk of `zones` zones that follow each other, and leave `open` ones open. All of them, and its
 * events, may use its one string. */
struct content {
    uint64_t stream, ticks, unit, zones, open, types;
    struct bytes string, events;
};

static struct bytes column(uint32_t first, uint32_t rest, size_t count)
{
    static uint32_t values[CHUNK_EDGES_MAX + COLUMN_GROUP];
    for (size_t i = 0; i < count; i++)
        values[i] = i ? rest : first;
    uint8_t *out = keep(allocate(COLUMN_BOUND(count), 1), free);
    return bytes_of(out, (size_t)(put_column(out, values, count) - out));
}

static void add_chunk(uint64_t instance, struct content is)
{
    const struct bytes parts[] = {
        varints(FIELDS([BODY_UNIT_TICKS] = MAX(is.unit, 1), [BODY_BEGINS] = is.zones,
                       [BODY_HAS_ATTRIBUTES] = 1, [BODY_STRINGS] = 1)),
        sized(sized(is.string)),
        sized(NO_BLOB),
        sized(repeated(varints(FIELDS(0, 0, 0, 1)), is.open)),
        sized(is.events),
        column(0, 1, is.zones),
        repeated(column(1, 1, is.zones), 4)};
    struct unpacked_note *note =
        add(instance, NOTE_CHUNK,
            FIELDS([CHUNK_STREAM] = MAX(is.stream, 1), [CHUNK_FIRST_TICKS] = is.ticks,
                   [CHUNK_SPAN_TICKS] = 2 * is.zones, [CHUNK_DEPTH] = is.open,
                   [CHUNK_PEAK] = MAX(is.open, 1), [CHUNK_ZONES] = is.zones,
                   [CHUNK_EVENT_TYPES] = is.types, [CHUNK_EVENTS_FIRST_TICKS] = is.ticks),
            NO_BLOB);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(&note->chunk, parts[i].data, parts[i].size);
}

/* An event that uses the string, with fields that differ so from the previous event's. */
static struct bytes event(enum event_type type, const uint64_t *steps, size_t count)
{
    struct bytes out = varints(FIELDS(type, 0, 1, count));
    for (size_t i = 0; i < count; i++)
        out = joined(out, varints(FIELDS(zigzag(steps[i]))));
    return out;
}

/* The first event, and then the next one many times. */
static void add_events(struct content is, struct bytes first, struct bytes next, size_t count)
{
    is.events = joined(first, repeated(next, count - 1));
    is.types = UINT64_C(1) << *first.data | UINT64_C(1) << *next.data;
    add_chunk(1, is);
}

static struct bytes payload(uint64_t layout, struct bytes content)
{
    return joined(varints(FIELDS(ATTRIBUTE_PAYLOAD)),
                  sized(joined(varints(FIELDS(layout)), content)));
}

/* ---- Running them --------------------------------------------------------------------------- */

static void save(struct bytes file)
{
    assert_in_range(file.size, 1, FILE_SIZE_MAX);
    FILE *out = fopen("hostile.tandem", "we");
    assert_int_equal(fwrite(file.data, 1, file.size, out), file.size);
    assert_int_equal(fclose(out), 0);
}

static struct bytes packed(bool indexed)
{
    struct buffer file = unpacked_write(&notes, SIZE_MAX, indexed);
    unpacked_free(&notes);
    return kept_bytes(file);
}

static void assert_refused_as(struct bytes file, const char *why)
{
    save(file);
    struct outcome outcome = run(CAPS "tandem info hostile.tandem");
    assert_contains(outcome.err, "tandem: hostile.tandem is refused: ");
    assert_contains(outcome.err, why);
    assert_int_equal(outcome.status, 1);
}

static void assert_refused(void)
{
    assert_refused_as(packed(false), "more than 64 MB and 256 times its size");
}

static void assert_opened_with(const char *part)
{
    save(packed(false));
    assert_contains(run_ok(CAPS "tandem info hostile.tandem").out, part);
}

/* The fuzz target gives it to every command and to both servers. Returns what they said. */
static const char *assert_read(void)
{
    save(packed(false));
    run_ok(CAPS "tandem stats hostile.tandem");
    return run_ok(CAPS "fuzz-trace hostile.tandem").err;
}

/* ---- What is refused ------------------------------------------------------------------------ */

static void far_ids_in_many_processes(void **)
{
    const enum note_type types[] = {NOTE_SITE, NOTE_THREAD, NOTE_GPU_NAME, NOTE_FIELD};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (uint64_t instance = 1; instance <= 4000; instance++)
            add(instance, types[t], FIELDS(FAR_ID / 2), NO_BLOB);
        assert_refused();
    }
}

static void layouts_ever_further_on(void **)
{
    for (uint64_t i = 1; i <= 10000; i++)
        add(1, NOTE_FIELD, FIELDS(i * FAR_ID / 2), NO_BLOB);
    assert_refused();
}

static void millions_of_notes(void **)
{
    /* One blob that an index takes for a block's head holds them all. */
    struct bytes head = repeated(repeated(varints(FIELDS(NOTE_MODULE, 0, 0)), 1000), 10000);
    add(1, NOTE_BLOCK, FIELDS(0), head);
    struct bytes file = packed(false);
    struct block_header *header = (struct block_header *)file.data;
    header->kind = BLOCK_INDEX;
    *header = block_with_checksum(file);
    file.size = sizeof *header + header->head_packed;
    assert_refused_as(file, "more than 64 MB");
}

static void false_starts(void **)
{
    const char *why = "it is full of false starts of blocks";
    struct block_header header = {.head_packed = FILE_SIZE_MAX / 2};
    memcpy(header.magic, BLOCK_MAGIC, MAGIC_SIZE);
    assert_refused_as(repeated(bytes_of(&header, sizeof header), FILE_SIZE_MAX / sizeof header),
                      why);
    assert_refused_as(repeated(bytes_of_text(BLOCK_MAGIC), FILE_SIZE_MAX / MAGIC_SIZE), why);

    /* Each trailer has the one block unpacked again. */
    add(1, NOTE_APP_INFO, FIELDS(0), zeros(16 << 20));
    struct buffer file = {0};
    struct bytes block = packed(false);
    buffer_append(&file, block.data, block.size);
    for (struct index_trailer trailer; file.size + sizeof trailer <= FILE_SIZE_MAX;) {
        memcpy(trailer.magic, TRAILER_MAGIC, MAGIC_SIZE);
        trailer.block_size = file.size + sizeof trailer;
        buffer_append(&file, &trailer, sizeof trailer);
    }
    assert_refused_as(kept_bytes(file), why);
}

/* ---- What is read --------------------------------------------------------------------------- */

static void millions_of_unfinished_zones(void **)
{
    for (uint64_t stream = 1; stream <= 12; stream++)
        add_chunk(1, (struct content){.stream = stream, .open = ZONE_DEPTH_MAX});
    assert_opened_with("unfinished zones were left out");

    add_chunk(1, (struct content){.open = ZONE_DEPTH_MAX, .string = zeros(1 << 20)});
    assert_opened_with("262,144");
}

static void millions_of_unfinished_spans(void **)
{
    struct bytes begin = event(EVENT_SPAN_BEGIN, FIELDS(0));
    for (int i = 0; i < 60; i++)
        add_events((struct content){0}, begin, begin, 50000);
    assert_opened_with("unfinished zones were left out");
}

static void one_long_name_for_many_threads(void **)
{
    add(1, NOTE_THREAD, FIELDS(0, 7), repeated(bytes_of_text("name"), 1 << 18));
    for (uint64_t stream = 1; stream <= 2000; stream++)
        add(1, NOTE_THREAD, FIELDS(stream, 7), NO_BLOB);
    save(packed(false));
    run_ok(CAPS "tandem stats hostile.tandem");
}

static void chunks_that_no_recorder_writes(void **)
{
    struct bytes attributes = zeros(8 << 20), message = event(EVENT_MESSAGE, FIELDS(1));
    add_chunk(1, (struct content){.zones = CHUNK_EDGES_MAX / 2, .string = attributes});
    add_events((struct content){.string = attributes}, message, message, 50000);
    struct bytes end = event(EVENT_SPAN_END, FIELDS(0));
    add_events((struct content){0}, end, repeated(end, 1000), 2000);
    assert_contains(assert_read(), "4,224 zones are missing, from 3 unreadable chunks");
}

static void far_span_ids(void **)
{
    struct bytes end = event(EVENT_SPAN_END, FIELDS(2, UINT32_MAX, 0, 0, 0, 1));
    add_events((struct content){0}, end, end, 1000);
    assert_read();
    assert_int_equal(count_zones(load("hostile.tandem"), TRACK_ASYNC, NULL), 1000);
}

static void counts_that_are_only_declared(void **)
{
    for (uint64_t i = 0; i < 20000; i++)
        add(1, NOTE_CHUNK,
            FIELDS([CHUNK_STREAM] = 1 + i % 200, [CHUNK_FIRST_TICKS] = (i / 200) << 56,
                   [CHUNK_SPAN_TICKS] = UINT32_MAX, [CHUNK_DEPTH] = ZONE_DEPTH_MAX,
                   [CHUNK_PEAK] = ZONE_DEPTH_MAX, [CHUNK_ZONES] = CHUNK_EDGES_MAX,
                   [CHUNK_EVENT_TYPES] = UINT64_MAX),
            NO_BLOB);
    assert_contains(assert_read(), "the trace is damaged");
}

static void many_processes(void **)
{
    for (uint64_t i = 1; i <= 2000; i++) {
        add(i, NOTE_PROCESS, FIELDS([PROCESS_PID] = i, [PROCESS_RANK] = i), NO_BLOB);
        add_chunk(i, (struct content){.ticks = i << 40, .zones = 1});
    }
    assert_read();
}

static void many_tracks(void **)
{
    for (uint64_t i = 1; i <= 10000; i++) {
        add(1, NOTE_GPU_NAME, FIELDS(i), NO_BLOB);
        add_chunk(1, (struct content){.stream = i, .zones = 1});
    }
    assert_read();
}

static void deep_zones(void **)
{
    add_chunk(1, (struct content){.open = ZONE_DEPTH_MAX});
    assert_read();
    assert_int_equal(load("hostile.tandem")->trace->tracks.items[0]->unfinished, ZONE_DEPTH_MAX);
}

/* Times go up to 2^60 ns, so that a few lengths add up to more than 64 bits hold. */
static void lengths_that_add_up_to_too_much(void **)
{
    const uint64_t late = (UINT64_C(1) << 60) - 1000, one = UINT64_C(0x3ff0000000000000);
    for (uint64_t rank = 1; rank <= 12; rank++) {
        add(rank, NOTE_PROCESS, FIELDS([PROCESS_PID] = rank, [PROCESS_RANK] = rank), NO_BLOB);
        add(rank, NOTE_SITE, FIELDS(1), bytes_of_text("zone"));
        add(rank, NOTE_END, FIELDS(late), NO_BLOB);
        add_chunk(rank, (struct content){.open = 20});
        add_chunk(rank, (struct content){.stream = 2, .zones = 40, .unit = late / 100});
    }
    for (uint64_t i = 1; i <= 20; i++) {
        add(1, NOTE_GPU_CONTEXT, FIELDS(i, i, one, 64, 0, i % 2 ? CONTEXT_PREMAPPED : 0), NO_BLOB);
        add(1, NOTE_GPU_SAMPLE, FIELDS(i, 1, 1, 1), NO_BLOB);
        add(1, NOTE_STALL, FIELDS(1, 0, late), NO_BLOB);
        add(0, NOTE_USAGE, FIELDS(1, i),
            joined(zeros(3), varints(FIELDS(1, 0, 0, 0, 0, late, late, late, late, late))));
        const struct bytes events[] = {
            event(EVENT_LOCK, FIELDS(i, 0, i % 4 ? LOCK_WAIT : LOCK_ACQUIRED)),
            event(EVENT_SPAN_BEGIN, FIELDS(i, 100 + i, i % 2)),
            event(EVENT_SPAN_END, FIELDS(late, i, 0, 0, 2 + i, 1)),
            event(EVENT_SPAN_END, FIELDS(0, 20, i, 0, 0, 0, 1, 1, 0, late / 2, late / 4)),
            event(EVENT_SPAN_END, FIELDS(0, 20, 1 - i, 0, 0, 0, 0, 0, 0, 0, 0)),
            event(EVENT_GPU_HOST_WAIT, FIELDS(late, 1)),
            event(EVENT_FRAME, FIELDS(i % 2 * late)),
            event(EVENT_ALLOC, FIELDS(i, i, INT64_MAX)),
            event(EVENT_MODEL, FIELDS(1, MODEL_SITE)),
            event(EVENT_MODEL, FIELDS(0, 1, 1)),
            event(EVENT_MODEL, FIELDS(late, 1, 0)),
            event(EVENT_MODEL, FIELDS(0, 0, (uint64_t)-1))};
        struct content is = {.stream = 2 + i, .zones = 8, .unit = late / 20};
        for (size_t e = 0; e < COUNT_OF(events); e++) {
            is.events = joined(is.events, events[e]);
            is.types |= UINT64_C(1) << *events[e].data;
        }
        add_chunk(1, is);
    }
    assert_read();
}

static void a_model_that_holds_thousands_of_locks(void **)
{
    add(1, NOTE_END, FIELDS(100000), NO_BLOB);
    struct bytes first = joined(event(EVENT_MODEL, FIELDS(1, MODEL_SITE)),
                                event(EVENT_MODEL, FIELDS(1, MODEL_ACQUIRE - MODEL_SITE, 1)));
    add_events((struct content){0}, first, event(EVENT_MODEL, FIELDS(1, 0, 0, 1)), 10000);
    assert_read();
    assert_contains(run("tandem suitability hostile.tandem").out, "was still held");
}

/* A layout that holds itself many times, and one that searches 4,096 constants for each byte. */
static void layouts_that_never_end(void **)
{
    for (uint64_t i = 0; i < 4096; i++) {
        add(1, NOTE_FIELD, FIELDS(1, FIELD_RECORD, [FIELD_INNER] = 1), NO_BLOB);
        add(1, NOTE_FIELD, FIELDS(3, FIELD_CONSTANT, [FIELD_COUNT] = 1), NO_BLOB);
        add(1, NOTE_FIELD,
            FIELDS(2, FIELD_UNSIGNED, 1, [FIELD_REPEAT] = REPEAT_TO_END, [FIELD_INNER] = 3),
            NO_BLOB);
    }
    add_chunk(1, (struct content){.zones = 1, .string = repeated(payload(1, NO_BLOB), 200000)});
    add_chunk(1, (struct content){.ticks = 10, .zones = 1, .string = payload(2, zeros(60000))});
    assert_read();
    assert_contains(run_ok("tandem export hostile.tandem --format csv").out, "bytes=0000");
}

/* The inverse of the multiplier in trace/format/table.c. */
static void addresses_that_collide(void **)
{
    const uint64_t step = UINT64_C(0xf1de83e19937733d), each = 8000;
    for (uint64_t i = 0; i < 30; i++)
        add_events((struct content){0}, event(EVENT_ALLOC, FIELDS(0, i * each * step)),
                   event(EVENT_ALLOC, FIELDS(0, step)), each);
    assert_read();
    assert_contains(run_ok("tandem info hostile.tandem").out, "240,000");
}

static void a_lock_with_thousands_of_holders_and_waiters(void **)
{
    for (uint64_t i = 1; i <= 4000; i++) {
        struct bytes step =
            event(EVENT_LOCK, FIELDS(i, 0, i % 2 ? LOCK_WAIT : LOCK_ACQUIRED + LOCK_SHARED));
        add_events((struct content){.stream = i, .ticks = i}, step, step, 1);
    }
    assert_read();
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(far_ids_in_many_processes),
                                       SCRATCH_TEST(layouts_ever_further_on),
                                       SCRATCH_TEST(millions_of_notes),
                                       SCRATCH_TEST(millions_of_unfinished_zones),
                                       SCRATCH_TEST(millions_of_unfinished_spans),
                                       SCRATCH_TEST(one_long_name_for_many_threads),
                                       SCRATCH_TEST(false_starts),
                                       SCRATCH_TEST(chunks_that_no_recorder_writes),
                                       SCRATCH_TEST(far_span_ids),
                                       SCRATCH_TEST(counts_that_are_only_declared),
                                       SCRATCH_TEST(many_processes),
                                       SCRATCH_TEST(many_tracks),
                                       SCRATCH_TEST(deep_zones),
                                       SCRATCH_TEST(lengths_that_add_up_to_too_much),
                                       SCRATCH_TEST(a_model_that_holds_thousands_of_locks),
                                       SCRATCH_TEST(layouts_that_never_end),
                                       SCRATCH_TEST(addresses_that_collide),
                                       SCRATCH_TEST(a_lock_with_thousands_of_holders_and_waiters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
