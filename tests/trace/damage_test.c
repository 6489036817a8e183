/* Files that are cut, damaged, joined, or no trace at all. */
#include "tests/trace/synthetic.h"
#include "trace/format/checksum.h"

static const struct recipe recipe = {11, 3, 20000, 1, 1};

static struct bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    uint8_t *data = keep(allocate(1 << 20, 1), free);
    struct bytes bytes = {data, fread(data, 1, 1 << 20, file)};
    assert_true(feof(file));
    fclose(file);
    return bytes;
}

static void write_file(const char *path, struct bytes first, struct bytes second)
{
    FILE *file = fopen(path, "wb");
    fwrite(first.data, 1, first.size, file);
    fwrite(second.data, 1, second.size, file);
    fclose(file);
}

static struct bytes slice(struct bytes bytes, size_t from, size_t to)
{
    return bytes_of(bytes.data + from, to - from);
}

/* Every finished zone must be one that was written, under its name. Returns how many there are. */
static size_t count_true_zones(const struct loaded *loaded, const struct expected *expected)
{
    size_t count = 0;
    const struct expected_zone *want = expected->zones.items, *end = want + expected->zones.count;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *got = &loaded->zones.items[i];
        if (got->unfinished)
            continue;
        while (want < end && (want->start_ns != got->start_ns || want->end_ns != got->end_ns))
            want++;
        assert_true(want < end);
        assert_string_equal(got->name, synthetic_name(want));
        assert_int_equal(got->depth, want->depth);
        count++;
    }
    return count;
}

static void a_cut_file_gives_its_good_blocks(void **)
{
    const struct expected *expected = synthetic_write("whole", recipe);
    struct bytes whole = read_file("whole");
    size_t all = count_true_zones(load("whole"), expected), before = 0;
    for (size_t size = whole.size / 4; size < whole.size; size += whole.size / 17) {
        write_file("cut", slice(whole, 0, size), bytes_of("", 0));
        struct loaded *loaded = load("cut");
        size_t count = count_true_zones(loaded, expected);
        assert_true(count >= before && count > 0);
        assert_true(loaded->trace->notices.count > 0);
        before = count;
    }
    assert_true(before > all * 3 / 4);
    struct outcome outcome = run_ok("tandem stats cut");
    assert_contains(outcome.err, "cut is cut short or damaged: its last");
    assert_contains(outcome.err, "the end of its trace is missing");

    write_file("cut", slice(whole, 0, whole.size - 1), bytes_of("", 0));
    assert_int_equal(count_true_zones(load("cut"), expected), all);
}

/* Wherever the damage is, the first block included, the other zones keep their names and times. */
static void damage_costs_only_what_it_hit_and_is_reported(void **)
{
    const struct expected *expected = synthetic_write("whole", recipe);
    struct bytes whole = read_file("whole");
    size_t all = count_true_zones(load("whole"), expected);
    uint64_t seed = 3;
    for (int round = 0; round < 60; round++) {
        size_t at = round < 6 ? (size_t)round * 13 : random_next(&seed) % (whole.size - 50);
        if (round % 3 == 0) { /* bytes go missing, which moves all that follows */
            write_file("bad", slice(whole, 0, at), slice(whole, at + 7, whole.size));
        } else {
            ((uint8_t *)whole.data)[at] ^= 0x10;
            write_file("bad", whole, bytes_of("", 0));
            ((uint8_t *)whole.data)[at] ^= 0x10;
        }
        struct loaded *loaded = load("bad");
        size_t count = count_true_zones(loaded, expected);
        assert_true(count > all / 3);
        if (count < all)
            assert_true(loaded->trace->notices.count ||
                        loaded->trace->damaged_zones == all - count);
    }
    ((uint8_t *)whole.data)[whole.size / 3] ^= 1;
    write_file("bad", whole, bytes_of("", 0));
    assert_contains(run_ok("tandem stats bad").err, "zones are missing");
    assert_contains(run_ok("tandem info bad").err, "zones are missing");
}

static void files_concatenate_and_repeats_count_once(void **)
{
    size_t zones = synthetic_write("a", recipe)->zones.count +
                   synthetic_write("b", (struct recipe){12, 1, 5000, 1, 1})->zones.count;
    run_ok("cat a b a >joined");
    struct loaded *loaded = load("joined");
    assert_int_equal(loaded->trace->processes.count, 2);
    assert_int_equal(loaded->trace->notices.count, 0);
    assert_int_equal(loaded->zones.count, zones);
    assert_string_equal(run_ok("tandem stats joined --format csv").out,
                        run_ok("tandem stats a b --format csv").out);
}

static void write_empty_block(const char *path, struct block_header header)
{
    size_t skip = offsetof(struct block_header, instance);
    memcpy(header.magic, BLOCK_MAGIC, MAGIC_SIZE);
    header.checksum = checksum_of(bytes_of((uint8_t *)&header + skip, sizeof header - skip));
    write_file(path, bytes_of(&header, sizeof header), bytes_of("body", header.body_size));
}

static void unknown_blocks_are_skipped_and_newer_formats_refused(void **)
{
    size_t zones = synthetic_write("a", recipe)->zones.count;
    write_empty_block("unknown", (struct block_header){.version = 1, .kind = 99, .body_size = 4});
    run_ok("cat unknown a unknown >joined");
    struct loaded *loaded = load("joined");
    assert_int_equal(loaded->zones.count, zones);
    assert_int_equal(loaded->trace->notices.count, 0);

    write_empty_block("newer", (struct block_header){.version = 2, .kind = BLOCK_DATA});
    struct outcome outcome = run("tandem stats newer");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "newer is in format 2");
}

static void what_is_no_trace_gets_a_clear_error(void **)
{
    run_ok("touch empty; seq 100000 >text; truncate -s 200G huge; mkfifo pipe");
    const char *cases[][2] = {{"empty", "empty is not a Tandem trace: it is empty"},
                              {"text", "text is not a Tandem trace"},
                              {"huge", "huge is not a Tandem trace"},
                              {"pipe", "not a regular file"},
                              {"spool", "not a regular file"},
                              {"absent", "cannot open absent: No such file"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = run("tandem info %s", cases[i][0]);
        assert_int_equal(outcome.status, 1);
        assert_string_equal(outcome.out, "");
        assert_contains(outcome.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_cut_file_gives_its_good_blocks),
        SCRATCH_TEST(damage_costs_only_what_it_hit_and_is_reported),
        SCRATCH_TEST(files_concatenate_and_repeats_count_once),
        SCRATCH_TEST(unknown_blocks_are_skipped_and_newer_formats_refused),
        SCRATCH_TEST(what_is_no_trace_gets_a_clear_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
