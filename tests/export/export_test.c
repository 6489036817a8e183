/* `tandem export`, in every format. */
#include <inttypes.h>

#include "tests/export/readers.h"
#include "tests/trace/synthetic.h"

#define BAD "\xef\xbf\xbd"
#define CLEAN_NAME "=\"a\\\",\n\x01" BAD BAD BAD BAD "'; --\xc3\xa9" BAD "z"

static const struct format {
    const char *name;
    size_t (*read)(const char *path, FILE *rows);
    bool is_timeline;
} formats[] = {{"perfetto", read_perfetto, true},
               {"chrome", read_chrome, true},
               {"sqlite", read_sqlite, false},
               {"csv", read_csv, false}};

/* Exports t.tandem to files named after the formats, and compares each with the trace's zones. */
static void check_zones(const struct loaded *loaded, struct trace_window window, size_t flows)
{
    FILE *rows = fopen("expected", "w");
    int64_t origin_ns = loaded->trace->start_ns;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->start_ns - origin_ns <= window.to_ns &&
            zone->end_ns - origin_ns >= window.from_ns)
            write_row(rows, zone->name, zone->start_ns, zone->end_ns, zone->unfinished);
    }
    assert_true(ftell(rows) > 0);
    fclose(rows);
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        run_ok("tandem export t.tandem --format %s -o %s --from %" PRId64 "ns --to %" PRId64 "ns",
               format->name, format->name, window.from_ns, window.to_ns);
        rows = fopen("found", "w");
        assert_int_equal(format->read(format->name, rows), format->is_timeline ? flows : 0);
        fclose(rows);
        run_ok("export LC_ALL=C; sort -o expected expected; "
               "grep -v '^Frames|' found | sort | diff expected - >&2 # %s",
               format->name);
    }
}

static const struct trace_window whole = {0, INT64_C(1) << 58};

static const char *query(const char *sql)
{
    return run_ok("sqlite3 sqlite \"%s\"", sql).out;
}

static void deep_threads_survive_to_the_nanosecond(void **)
{
    synthetic_write("t.tandem", (struct recipe){7, 2, 22000, 1, 3}); /* with many ties */
    const struct loaded *loaded = load("t.tandem");
    check_zones(loaded, whole, 0);
    assert_string_equal(
        query("SELECT count(*) FROM zones c LEFT JOIN zones p ON p.id = c.parent_id WHERE c.depth "
              "AND NOT coalesce(p.depth = c.depth - 1 AND p.track_id = c.track_id AND p.start_ns "
              "<= c.start_ns AND (p.end_ns IS NULL OR p.end_ns >= c.end_ns), 0)"),
        "0\n");
    for (size_t i = 1; i < 8; i += 2) {
        const struct zone *zone = &loaded->zones.items[i * loaded->zones.count / 8];
        int64_t from_ns = zone->start_ns - loaded->trace->start_ns;
        check_zones(loaded, (struct trace_window){from_ns, from_ns + (int64_t)(i - 1) * 9000}, 0);
    }
}

static json_t *find_event(json_t *events, const char *name)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        if (!strcmp(json_string_value(json_object_get(event, "name")), name))
            return event;
    }
    fail_msg("no event is named %s", name);
    return NULL;
}

static const char *arguments_of(json_t *events, const char *name)
{
    return keep(json_dumps(json_object_get(find_event(events, name), "args"), JSON_COMPACT), free);
}

static void check_perfetto_details(void)
{
    const char *text = run_ok("protoc --decode_raw <perfetto | tr -s ' \\n' ' '").out;
    assert_contains(text, "4 { 10: \"text\" 6: \"one\\ntwo\" } 4 { 10: \"value\" 3: "
                          "18446744073709551615 } 4 { 10: \"color\" 6: \"#ff8000\" } 4 { 10: "
                          "\"callstack\" 6: \"everything (");
    assert_contains(text, "60 { 8 { 3: 3 } 2: \"scratch in use\"");
    assert_contains(text, "44: 0x4004000000000000"); /* 2.5 */
    assert_contains(text, "44: 0x40b0000000000000"); /* 4096 */
    assert_contains(text, " running\"");
    assert_contains(text, "23: \"warm now\" 4 { 10: \"severity\" 6: \"warning\" }");
}

static void overlaps_flows_counters_and_arguments(void **)
{
    run_ok("RANK=3 tandem record -o t.tandem export-program everything");
    const struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_zones(loaded, TRACK_GPU, "work"), 600);
    check_zones(loaded, whole, 601);
    check_perfetto_details();
    assert_contains(run_ok("cat csv").out, ",submit,3,");

    json_t *events = chrome_events("chrome");
    assert_contains(arguments_of(events, "process_name"), "export-program (rank 3 on ");
    assert_contains(arguments_of(events, "with arguments"),
                    "\"text\":\"one\\ntwo\",\"value\":\"18446744073709551615\","
                    "\"color\":\"#ff8000\",\"callstack\":\"everything (");
    assert_contains(arguments_of(events, "work"), "\"error_ns\":");
    assert_string_equal(arguments_of(events, "speed"), "{\"value\":2.5}");
    assert_string_equal(arguments_of(events, "scratch in use"), "{\"value\":4096}");
    assert_string_equal(arguments_of(events, "warm now"), "{\"severity\":\"warning\"}");
    assert_string_equal(arguments_of(events, "Frames"), "{\"number\":0}");

    assert_string_equal(query("SELECT key, value FROM arguments WHERE key != 'callstack'"),
                        "color|#ff8000\ntext|one\ntwo\nvalue|18446744073709551615\n");
    const char *samples = "SELECT name, value FROM samples JOIN series ON id = series_id "
                          "WHERE kind != 'thread'";
    assert_string_equal(query(samples),
                        "speed|2.5\nspeed|-7.0\nscratch in use|4096.0\nscratch in use|0.0\n");
    assert_string_equal(
        query("SELECT count(*), count(error_ns), count(thread_id) FROM launches;"
              "SELECT severity, text FROM messages; SELECT DISTINCT rank FROM zones;"
              "SELECT end_ns - start_ns >= 150e6 FROM frames"),
        "601|600|601\nwarning|warm now\n3\n1\n");
    const char *answers =
        run_ok("sed -n '/^```sql/,/^```$/{/^```/!p}' " EXPORT_MANUAL " | sqlite3 -bail sqlite").out;
    assert_contains(answers, "submit|600|");

    /* A counter keeps the value that it had as the window opened. */
    int64_t during_ns =
        find_zone(loaded, "with arguments")->end_ns - loaded->trace->start_ns + 100000000;
    run_ok("tandem export t.tandem --format sqlite -o sqlite --from %" PRId64 "ns --to %" PRId64
           "ns",
           during_ns, during_ns);
    assert_string_equal(query(samples), "speed|2.5\nscratch in use|4096.0\n");
}

static void any_name_gives_valid_output(void **)
{
    run_ok("tandem record -o t.tandem export-program names && for format in perfetto chrome sqlite "
           "csv; do tandem export t.tandem --format $format -o $format || exit; done");
    assert_contains(arguments_of(chrome_events("chrome"), CLEAN_NAME), "\"text\":\"=\\\"a");
    assert_contains(query("SELECT name FROM zones WHERE depth = 0"), CLEAN_NAME "\n");
    assert_string_equal(query("SELECT text FROM messages"), CLEAN_NAME "\n");
    const char *decoded = run_ok("protoc --decode_raw <perfetto").out;
    assert_contains(decoded, "\\303\\251\\357\\277\\275z\"");
    assert_null(strstr(decoded, "\\377"));
    assert_contains(run_ok("python3 -X utf8 -c 'import csv\n"
                           "for row in csv.reader(open(\"csv\", newline=\"\"), strict=True):\n"
                           "    assert not any(cell.startswith(tuple(\"=+-@\")) for cell in row)\n"
                           "    print(row[3])'")
                        .out,
                    "'" CLEAN_NAME "\n");
}

static void processes_with_one_pid_stay_apart(void **)
{
    synthetic_write("a", (struct recipe){1, 1, 500, 1, 3});
    synthetic_write("b", (struct recipe){2, 1, 500, 1, 3});
    run_ok("cat a b >t.tandem");
    check_zones(load("t.tandem"), whole, 0);
    assert_string_equal(run_ok("grep process_name chrome | cut -d, -f2").out,
                        "\"pid\":42\n\"pid\":4194304\n");
}

static void a_failure_leaves_no_file(void **)
{
    synthetic_write("t.tandem", (struct recipe){3, 1, 20000, 1, 3});
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *name = formats[i].name;
        struct outcome outcome =
            run("echo old >out; ulimit -f 100; tandem export t.tandem --format %s -o out", name);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.err, "cannot write out: File too large");
        assert_string_equal(run_ok("ls; cat out").out, "out\nspool\nt.tandem\nold\n");
    }
    assert_int_equal(run("tandem export t.tandem --format sqlite").status, 2);
    assert_int_equal(run("tandem export t.tandem --format sqlite -o /dev/null").status, 2);
    run_ok("tandem export t.tandem --format sqlite -o 'file:x?mode=memory' && test -s file:x*");
}

static void a_slow_export_shows_progress(void **)
{
    synthetic_write("t.tandem", (struct recipe){4, 1, 60000, 1, 3});
    const char *said = run_ok("tandem export t.tandem --format chrome | "
                              "(head -c 1; sleep 1.1; cat) >/dev/null")
                           .err;
    assert_contains(said, "%\ntandem: exported 100%\n");
}

#ifndef SANITIZED
static void output_streams_in_little_memory(void **)
{
    run_ok("tandem record -o t.tandem export-program long_plot_name");
    assert_string_equal(
        run_ok("ulimit -d 64000; tandem export t.tandem --format chrome | grep -c xxxx").out,
        "50000\n");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(deep_threads_survive_to_the_nanosecond),
                                       SCRATCH_TEST(overlaps_flows_counters_and_arguments),
                                       SCRATCH_TEST(any_name_gives_valid_output),
                                       SCRATCH_TEST(processes_with_one_pid_stay_apart),
                                       SCRATCH_TEST(a_failure_leaves_no_file),
#ifndef SANITIZED
                                       SCRATCH_TEST(output_streams_in_little_memory),
#endif
                                       SCRATCH_TEST(a_slow_export_shows_progress)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
