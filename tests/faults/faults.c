#include "tests/faults/faults.h"

#include <glob.h>

const char *const ways[WAYS] = {"tandem record -o out/t.tandem", "env TANDEM_OUTPUT=out/t.tandem"};

const char *run_recorded(int way, const char *wrapper, const char *command)
{
    setenv("RECORD", ways[way], 1);
    setenv("SCRIPT", command, 1);
    struct outcome outcome =
        run_ok("rm -rf out; mkdir out; timeout -s KILL 100 %s sh -ec \"$SCRIPT\"", wrapper);
    if (strcmp(outcome.out, "done\n") != 0)
        fail_msg("`%s` printed:\n%s%s", command, outcome.out, outcome.err);
    return outcome.err;
}

struct totals totals_of(const char *pattern)
{
    glob_t paths;
    assert_int_equal(glob(pattern, 0, NULL, &paths), 0);
    char *error;
    struct trace *trace =
        trace_open((const char *const *)paths.gl_pathv, paths.gl_pathc, 0, &error);
    globfree(&paths);
    if (!trace) {
        fail_msg("%s", error);
        return (struct totals){0};
    }
    trace_verify(trace);
    assert_int_equal(trace->damaged_chunks, 0);
    struct totals totals = {.processes = trace->processes.count, .notices = trace->notices.count};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        totals.zones += trace->tracks.items[i]->zones;
        totals.unfinished += trace->tracks.items[i]->unfinished;
        totals.stalls += trace->tracks.items[i]->stalls.count;
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        totals.dropped += trace->processes.items[i]->dropped_zones;
        totals.problems += trace->processes.items[i]->problems.count;
    }
    trace_close(trace);
    return totals;
}

void assert_recorded(size_t processes, uint64_t zones)
{
    struct totals totals = totals_of("out/*.tandem");
    assert_int_equal(totals.zones, zones);
    assert_int_equal(totals.processes, processes);
    assert_int_equal(totals.dropped + totals.problems + totals.notices, 0);
    assert_string_equal(run_ok("find spool out -mindepth 1 ! -name '*.tandem'").out, "");
}

void assert_records(const char *command, size_t processes, uint64_t zones)
{
    for (int way = 0; way < WAYS; way++) {
        const char *err = run_recorded(way, "", keep(text_format("$RECORD %s", command), free));
        if (strstr(err, "not record") || strstr(err, "stopped"))
            fail_msg("`%s` said:\n%s", command, err);
        assert_recorded(processes, zones);
    }
}

size_t count_text(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

bool has_namespaces(void)
{
    /* NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): a fixed command */
    return !system("unshare --map-root-user --mount true");
}
