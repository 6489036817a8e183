/* What known programs record. */
#include "tests/support/support.h"

#define TREE "root(leaf(late) pair(leaf recurse(recurse(recurse))) item 0 item 1)"

static struct loaded *record(const char *scenario)
{
    run_ok("tandem record --force -o t.tandem api-program %s", scenario);
    return load("t.tandem");
}

static const char *first_tree(const struct loaded *loaded)
{
    return zone_tree(loaded, loaded->trace->tracks.items[0]);
}

static void gives_the_exact_tree(void **)
{
    struct loaded *loaded = record("tree");
    assert_int_equal(loaded->trace->tracks.count, 1);
    assert_string_equal(first_tree(loaded), TREE);
    assert_string_equal(loaded->trace->tracks.items[0]->name, "the main thread, with a long name");
    assert_int_equal(count_problems(loaded, ""), 0);
    assert_int_equal(loaded->trace->notices.count, 0);
    const struct trace_site *site = find_zone(loaded, "late")->site;
    assert_string_equal(site->function, "leaf");
    assert_contains(run_ok("sed -n %up '%s'", site->line, site->file).out, "TANDEM_ZONE(\"late\")");
    assert_string_equal(run_ok("ls -A . spool").out, ".:\nspool\nt.tandem\n\nspool:\n");
}

static void records_without_the_command_and_on_either_clock(void **)
{
    assert_string_equal(run_ok("TANDEM_OUTPUT=a.tandem api-program tree").err, "");
    assert_string_equal(first_tree(load("a.tandem")), TREE);
    run_ok("TANDEM_CLOCK=os TANDEM_OUTPUT=b.tandem api-program tree");
    assert_string_equal(first_tree(load("b.tandem")), TREE);
}

static void times_are_on_the_raw_clock(void **)
{
    const char *clocks[] = {"cycles", "os"};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        char *at = (char *)run_ok("TANDEM_CLOCK=%s TANDEM_OUTPUT=%s api-program timed", clocks[i],
                                  clocks[i])
                       .out;
        uint64_t ns[4];
        for (int n = 0; n < 4; n++)
            ns[n] = strtoull(at, &at, 10);
        struct loaded *loaded = load(clocks[i]);
        const struct zone *zone = find_zone(loaded, "timed");
        assert_in_range(zone->start_ns, ns[0] - 200, ns[1] + 200);
        assert_in_range(zone->end_ns, ns[2] - 200, ns[3] + 200);
        int64_t self_ns = zone->end_ns - zone->start_ns;
        for (int n = 1; n <= 4; n++)
            self_ns -= zone[n].end_ns - zone[n].start_ns;
        assert_int_equal(zone->self_ns, self_ns);
    }
}

static void keeps_what_describes_a_zone(void **)
{
    uint64_t caller =
        strtoull(run_ok("TANDEM_OUTPUT=t.tandem api-program described").out, NULL, 10);
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(first_tree(loaded), "renamed(inner stack huge)");
    const char *csv = run_ok("tandem export t.tandem --format csv").out;
    assert_contains(csv, ",\"one\ntwo\",,,,,");
    assert_contains(csv, ",,18446744073709551615,#12ab34,,,");
    assert_int_equal(trace_attribute(find_zone(loaded, "huge")->attributes, ATTRIBUTE_TEXT).size,
                     65535);

    uint64_t frames[2];
    struct bytes stack =
        trace_attribute(find_zone(loaded, "stack")->attributes, ATTRIBUTE_CALLSTACK);
    assert_int_equal(stack.size, sizeof frames);
    memcpy(frames, stack.data, sizeof frames);
    assert_int_equal(frames[1], caller);
    const struct trace_process *process = loaded->trace->processes.items[0];
    const struct trace_module *program = &process->modules.items[0];
    assert_contains(program->path, "api-program");
    assert_contains(run_ok("readelf -n '%s'", program->path).out, program->build_id);
    assert_int_equal(strlen(program->build_id), 40);
    assert_in_range(frames[0], program->start, program->start + program->size);
}

static void asynchronous_zones_overlap_and_cross_threads(void **)
{
    struct loaded *loaded = record("asynchronous");
    assert_int_equal(count_zones(loaded, TRACK_ASYNC, "request"), 2);
    const struct zone *request = find_zone(loaded, "request");
    assert_true(request->end_ns - request->start_ns >= 9900000);
    assert_int_not_equal(request[0].row, request[1].row);
    assert_string_equal(request->span.origin->name, "origin");
    assert_true(find_zone(loaded, "forgotten")->unfinished);
}

static void misuse_is_counted_and_the_rest_stands(void **)
{
    struct loaded *loaded = record("misuse");
    assert_string_equal(first_tree(loaded), "root(twice outer(inner) here leaf)");
    assert_int_equal(count_problems(loaded, "ended twice"), 1);
    assert_int_equal(count_problems(loaded, "described after its end"), 1);
    assert_int_equal(count_problems(loaded, "still open"), 1);
    assert_int_equal(count_problems(loaded, "not open on that thread"), 2);
    assert_contains(run_ok("tandem info t.tandem").out, "a zone was ended twice (\"twice\" at ");
    assert_contains(run_ok("tandem stats t.tandem").err, "problems while recording: 5");
}

static void nests_very_deep(void **)
{
    struct loaded *loaded = record("deep 100000");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "level"), 100000);
    for (uint32_t i = 0; i < 100000; i++)
        assert_int_equal(loaded->zones.items[i].depth, i);
    assert_true(loaded->trace->file_bytes < 100000 * (uint64_t)20);

    loaded = record("deep 300000");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "level"), 300000);
    assert_int_equal(count_problems(loaded, "cut short"), 300000 - ZONE_DEPTH_MAX);
}

static void never_changes_errno(void **)
{
    assert_int_equal(count_zones(record("keeps_errno"), TRACK_THREAD, "zone"), 300000);
}

static void does_nothing_unless_asked(void **)
{
    /* The emulator has a thread of its own. */
    const char *idle =
        keep(text_format("recording=0 evaluations=0 threads=%d\n", 1 + EMULATED), free);
    assert_string_equal(run_ok("api-program footprint").out, idle);
    assert_string_equal(run_ok("TANDEM_OUTPUT=t.tandem api-disabled footprint").out, idle);
    run_ok("TANDEM_OUTPUT=t.tandem api-disabled described && TANDEM_OUTPUT=t.tandem cpp-disabled");
    assert_string_equal(run_ok("ls -A . spool").out, ".:\nspool\n\nspool:\n");
    assert_contains(run_ok("TANDEM_OUTPUT=t.tandem api-program footprint").out,
                    "recording=1 evaluations=1");
}

static void never_overwrites_a_file(void **)
{
    struct outcome outcome = run_ok("echo mine >t.tandem; TANDEM_OUTPUT=t.tandem api-program tree");
    assert_contains(outcome.err, "t.tandem exists, so process");
    assert_string_equal(run_ok("cat t.tandem; mv t.*.tandem other").out, "mine\n");
    assert_string_equal(first_tree(load("other")), TREE);
    outcome = run_ok("TANDEM_OUTPUT=no/such/t.tandem api-program tree");
    assert_contains(outcome.err, "not recording: cannot create");
    assert_contains(outcome.err, "No such file or directory");
}

static void works_in_cpp(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem cpp-program");
    assert_string_equal(
        first_tree(load("t.tandem")),
        "constructed main(tries(throws) caught on purpose lambda(twice twice)) destroyed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(gives_the_exact_tree),
        SCRATCH_TEST(records_without_the_command_and_on_either_clock),
        SCRATCH_TEST(times_are_on_the_raw_clock),
        SCRATCH_TEST(keeps_what_describes_a_zone),
        SCRATCH_TEST(asynchronous_zones_overlap_and_cross_threads),
        SCRATCH_TEST(misuse_is_counted_and_the_rest_stands),
        SCRATCH_TEST(nests_very_deep),
        SCRATCH_TEST(never_changes_errno),
        SCRATCH_TEST(does_nothing_unless_asked),
        SCRATCH_TEST(never_overwrites_a_file),
        SCRATCH_TEST(works_in_cpp)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
