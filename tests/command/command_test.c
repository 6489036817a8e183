/* The command's arguments, statuses and output formats. */
#include "tests/support/support.h"
#include "tool/text.h"

static void release_json(void *json)
{
    json_decref(json);
}

static json_t *parse(const char *text)
{
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);
    if (!json)
        fail_msg("%s in:\n%s", error.text, text);
    return keep(json, release_json);
}

static json_int_t number(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

static json_t *row_named(json_t *rows, const char *name)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!strcmp(json_string_value(json_object_get(json_array_get(rows, i), "name")), name))
            return json_array_get(rows, i);
    return NULL;
}

static void bad_usage_is_status_2_and_names_the_cause(void **)
{
    const char *cases[][2] = {{"", "Usage"},
                              {"frobnicate", "no command \"frobnicate\""},
                              {"record", "needs a command"},
                              {"record -o", "-o needs a value"},
                              {"record --on-full maybe true", "wait or drop, not \"maybe\""},
                              {"stats", "needs a trace file"},
                              {"stats t --fast", "no option --fast"},
                              {"stats t -x", "no option -x"},
                              {"stats t --format xml", "table, json or csv, not \"xml\""},
                              {"stats t --from 5", "a time with a unit"},
                              {"stats t --to -1s", "a time with a unit"},
                              {"stats t --from 2s --to 1s", "later than --to"},
                              {"export t", "needs --format"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = run("tandem %s", cases[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_string_equal(outcome.out, "");
        assert_contains(outcome.err, cases[i][1]);
    }
    assert_contains(run_ok("tandem stats --help").out, "Example: tandem stats");
    assert_contains(run_ok("tandem --version").out, "trace format 1");
}

static void record_is_transparent(void **)
{
    struct outcome outcome = run("echo in | tandem record -o t.tandem sh -c 'cat; exit 42'");
    assert_int_equal(outcome.status, 42);
    assert_string_equal(outcome.out, "in\n");
    assert_contains(outcome.err, "has no annotations");
    assert_int_equal(json_array_size(parse(run_ok("tandem stats t.tandem --format json").out)), 0);

    const char *probes[] = {"grep -E 'SigBlk|SigIgn' /proc/self/status", "ls /proc/self/fd"};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_string_equal(run_ok("trap '' USR1; tandem record %s", probes[i]).out,
                            run_ok("trap '' USR1; %s", probes[i]).out);
}

static void record_gathers_children_into_one_file(void **)
{
    run_ok("mkdir 'a földer' && cd 'a földer' && tandem record -o 'r [1].tandem' -- "
           "sh -c 'api-program tree & cd /; sh -c \"api-program tree\"; wait'");
    assert_string_equal(run_ok("ls 'a földer'").out, "r [1].tandem\n");
    struct loaded *loaded = load("a földer/r [1].tandem");
    assert_int_equal(loaded->trace->processes.count, 2);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "root"), 2);
}

static void record_leaves_a_lingering_child_its_file(void **)
{
    struct outcome outcome =
        run_ok("mkfifo in out; exec 3<>in; tandem record -o t.tandem sh -c "
               "'lifetime-program waits_for_input <in >out 3>&- & read -r ready <out'; "
               "exec 4<spool/$(ls spool); echo >&3; flock 4");
    assert_contains(outcome.err, "still in t.tandem.parts");
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, NULL), 4);
    assert_string_equal(run_ok("ls -d t.*").out, "t.tandem\n");
}

static void record_names_its_file_and_overwrites_only_when_told(void **)
{
    run_ok("tandem record api-program tree && test -s api-program.tandem");
    run_ok("SLURM_PROCID=17 tandem record -o r.%%r.%%h.%%%% true && test -s r.17.$(uname -n).%%");
    run_ok("sh -c 'echo $$ >pid; exec tandem record -o p.%%p true' && test -s p.$(cat pid)");

    run_ok("echo mine >t.tandem");
    assert_contains(run_ok("tandem record -o t.tandem api-program tree").err, "t.tandem exists");
    struct outcome outcome = run("tandem record --force -o t.tandem ./absent");
    assert_int_equal(outcome.status, 127);
    assert_string_equal(outcome.err, "tandem: cannot run ./absent: No such file or directory\n");
    assert_string_equal(run_ok("cat t.tandem; ls -d t.* | wc -l").out, "mine\n2\n");
    run_ok("tandem record --force -o t.tandem api-program tree");
    assert_int_equal(load("t.tandem")->trace->notices.count, 0);

    outcome = run("tandem record -o no/t.tandem touch ran");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "cannot create no/t.tandem");
    run_ok("test ! -e ran");
}

static void stats_has_the_documented_fields(void **)
{
    run_ok("tandem record -o t.tandem api-program timed");
    json_t *rows = parse(run_ok("tandem stats t.tandem --format json").out);
    json_t *timed = json_array_get(rows, 0), *nap = row_named(rows, "nap");
    assert_string_equal(json_string_value(json_object_get(nap, "kind")), "cpu");
    assert_int_equal(number(nap, "count"), 4);
    assert_int_equal(number(timed, "self_ns"), number(timed, "total_ns") - number(nap, "total_ns"));
    assert_int_equal(number(nap, "mean_ns"), (number(nap, "total_ns") + 2) / 4);
    assert_in_range(number(nap, "p50_ns"), number(nap, "min_ns"), number(nap, "max_ns") - 1);
    assert_int_equal(number(nap, "p90_ns"), number(nap, "max_ns"));
    assert_int_equal(number(nap, "p99_ns"), number(nap, "max_ns"));
    assert_contains(run_ok("tandem stats t.tandem --format csv").out,
                    "kind,name,count,total_ns,self_ns,min_ns,mean_ns,p50_ns,p90_ns,p99_ns,max_ns,");

    struct loaded *loaded = load("t.tandem");
    int64_t from_ns = loaded->zones.items[3].start_ns + 1000 - loaded->trace->start_ns;
    rows = parse(run_ok("tandem stats t.tandem --format json --from %ldns --to %.6fms", from_ns,
                        (double)from_ns / 1e6 + 1)
                     .out);
    assert_int_equal(number(row_named(rows, "nap"), "total_ns"),
                     loaded->zones.items[3].end_ns - loaded->zones.items[3].start_ns);
    assert_contains(run_ok("tandem stats t.tandem --from 1h").err, "before --from");
}

static void csv_has_a_row_for_each_zone(void **)
{
    run_ok("tandem record -o t.tandem device-program nests && "
           "tandem export t.tandem --format csv -o out.csv");
    const char *csv = run_ok("cat out.csv").out;
    assert_string_equal(csv, run_ok("tandem export --format csv t.tandem").out);
    assert_contains(csv, "kind,pid,track,name,start_ns,end_ns,depth,submit_ns,error_ns,");
    assert_string_equal(run_ok("wc -l <out.csv").out, "5\n");
    struct loaded *loaded = load("t.tandem");
    const struct zone *pass = find_zone(loaded, "pass"), *pending = find_zone(loaded, "pending");
    assert_contains(csv, keep(text_format("\ngpu,%u,queue one,pass,%ld,%ld,1,%ld,%ld,",
                                          pass->track->process->pid, pass->start_ns, pass->end_ns,
                                          pass->span.submit_ns, pass->span.error_ns),
                              free));
    assert_contains(
        csv,
        keep(text_format(",pending,%ld,,0,%ld,,", pending->start_ns, pending->start_ns), free));

    struct outcome outcome = run("tandem export t.tandem --format csv -o t.tandem");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "is a trace");
    assert_int_equal(run("tandem export t.tandem --format csv >/dev/full").status, 1);
    assert_int_not_equal(run("ulimit -f 0; tandem export t.tandem --format csv -o new.csv").status,
                         0);
    assert_string_equal(run_ok("ls").out, "out.csv\nspool\nt.tandem\n");
}

static void names_stay_text_everywhere(void **)
{
    run_ok("tandem record -o t.tandem api-program awkward_names");
    json_t *rows = parse(run_ok("tandem stats t.tandem --format json").out);
    const char *names[] = {"a,b", "say \"hi\"", "=1+1", "two\nlines", "bad\uFFFD\uFFFD", "日本語"};
    const char *cells[] = {",\"a,b\",",        ",\"say \"\"hi\"\"\",", ",'=1+1,",
                           ",\"two\nlines\",", ",bad\uFFFD\uFFFD,",    ",日本語,"};
    const char *zones = run_ok("tandem export t.tandem --format csv").out;
    const char *stats = run_ok("tandem stats t.tandem --format csv").out;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_non_null(row_named(rows, names[i]));
        assert_contains(zones, cells[i]);
        assert_contains(stats, cells[i]);
    }
    assert_contains(zones, ",'@thread,");
    const char *table = run_ok("tandem stats t.tandem").out;
    assert_null(strchr(table, '\x1b'));
    assert_contains(table, "\\x1b[31mred");
}

static void info_describes_the_trace(void **)
{
    run_ok("tandem record -o t.tandem device-program nests");
    json_t *root = parse(run_ok("tandem info t.tandem --format json").out);
    json_t *process = json_array_get(json_object_get(root, "processes"), 0);
    assert_string_equal(json_string_value(json_object_get(process, "command")),
                        "device-program nests");
    assert_int_equal(number(process, "gpu_zones"), 3);
    assert_int_equal(number(process, "unfinished"), 1);
    assert_non_null(row_named(json_object_get(process, "threads"), "submitter"));
    json_t *queue = row_named(json_object_get(process, "gpu_contexts"), "queue one");
    assert_in_range(number(queue, "error_mean_ns"), 1, number(queue, "error_max_ns"));
    const char *table = run_ok("tandem info t.tandem").out;
    assert_contains(table, "clock error at most");
    assert_contains(table, "Nothing was dropped or misused");
}

static void quantities_read_well(void **)
{
    assert_string_equal(text_duration(999).text, "999 ns");
    assert_string_equal(text_duration(999600).text, "1.00 ms");
    assert_string_equal(text_duration(12345678900).text, "12.3 s");
    assert_string_equal(text_count(1234567).text, "1,234,567");
    int64_t ns;
    assert_true(text_parse_duration("259200.000000001s", &ns));
    assert_int_equal(ns, 259200000000001);
    assert_false(text_parse_duration("1e30s", &ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bad_usage_is_status_2_and_names_the_cause),
        SCRATCH_TEST(record_is_transparent),
        SCRATCH_TEST(record_gathers_children_into_one_file),
        SCRATCH_TEST(record_leaves_a_lingering_child_its_file),
        SCRATCH_TEST(record_names_its_file_and_overwrites_only_when_told),
        SCRATCH_TEST(stats_has_the_documented_fields),
        SCRATCH_TEST(csv_has_a_row_for_each_zone),
        SCRATCH_TEST(names_stay_text_everywhere),
        SCRATCH_TEST(info_describes_the_trace),
        cmocka_unit_test(quantities_read_well)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
