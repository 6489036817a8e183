/* Zones through Tracy's interfaces, and the other events beside Tracy. An argument picks one part:
 * zones, names, or one kind of event. */
#include <math.h>
#include <stdio.h>

#include "bench/harness.h"
#include "trace/format/bytes.h"

#define ZONES 10000000
#define RECORD "exec tandem record --force -o run.tandem "

static void zones(void)
{
    static const struct {
        const char *program, *what;
        double target;
    } ways[] = {{"as-tracy-c", "C macros", 1.2},
                {"as-tracy-cxx", "C++ macros", 1.2},
                {"as-tracy-calls", "exported functions", 1.35},
                {"as-tracy-shared", "exported functions, from a shared library", 1.35},
                {"as-tracy-fortran", "Fortran, with a run-time location", 2}};
    puts(" Empty zones, thread CPU");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct series ratio = {0};
        bool built = bench_run("command -v %s | wc -l", ways[i].program).printed[0] > 0;
        for (int round = 0; built && round < bench_rounds(); round++) {
            double floor_ns = bench_run("exec zones-floor empty %d 1", ZONES).printed[0];
            series_add(&ratio,
                       bench_run(RECORD "%s empty %d 1", ways[i].program, ZONES).printed[0] /
                           floor_ns);
        }
        bench_at_most(ways[i].what, series_median(&ratio), "x floor", ways[i].target);
    }
}

struct kind {
    const char *name, *what;
    int count;
};

/* What each program costs with no events is taken off, since Tracy's start is slow. */
static void events(struct kind kind, enum tracy_setup tracy)
{
    struct series native = {0}, translated = {0}, peer = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        double idle_ns = bench_run(RECORD "events-native %s 1", kind.name).cpu_ns;
        series_add(&native,
                   bench_run(RECORD "events-native %s %d", kind.name, kind.count).cpu_ns - idle_ns);
        series_add(&translated,
                   bench_run(RECORD "events-as-tracy %s %d", kind.name, kind.count).cpu_ns -
                       idle_ns);
        if (tracy == TRACY_ABSENT)
            continue;
        idle_ns = bench_run_tracy("events-tracy %s 1", kind.name).cpu_ns;
        series_add(&peer,
                   bench_run_tracy("events-tracy %s %d", kind.name, kind.count).cpu_ns - idle_ns);
    }
    double peer_ns = series_median(&peer);
    printf(" %s, CPU of all threads and processes\n", kind.what);
    bench_report("Tandem", series_median(&native) / kind.count, "ns");
    bench_report(tracy == TRACY_UNCAPTURED ? "Tracy, with no capture" : "Tracy",
                 peer_ns / kind.count, "ns");
    /* The target counts Tracy's capture process. */
    if (tracy != TRACY_CAPTURED)
        peer_ns = NAN;
    bench_at_most("native calls", series_median(&native) / peer_ns, "x Tracy", 0.5);
    bench_at_most("Tracy's macros", series_median(&translated) / peer_ns, "x Tracy", 0.5);
}

static void names(void)
{
    enum {
        SITES = 100000,
        NAMES = 3000000
    };
    struct measurement recorded = bench_run(RECORD "many-names %d %d", SITES, NAMES);
    struct measurement opened = bench_run("exec tandem info run.tandem");
    struct measurement stats =
        bench_run("tandem stats run.tandem --format csv | tail -n +2 | wc -l");
    puts(" 100,000 sites and 3 million distinct run-time names");
    bench_report("recording", recorded.wall_ns / 1e9, "s");
    bench_report("recording, memory", recorded.peak_bytes / 1e6, "MB");
    bench_report("info", opened.wall_ns / 1e9, "s");
    bench_report("stats", stats.wall_ns / 1e9, "s");
    bench_report("stats, memory", stats.peak_bytes / 1e6, "MB");
    bench_at_least("rows of stats", stats.printed[0] / 1e6, "M", (SITES + NAMES) / 1e6);
}

int main(int argc, char **argv)
{
    static const struct kind kinds[] = {{"plot", "A plot's point", 3000000},
                                        {"message", "A message", 3000000},
                                        {"text", "A zone with text", 2000000},
                                        {"memory", "An allocation and its free", 1000000},
                                        {"lock", "A lock's wait, hold and release", 1000000},
                                        {"stack", "A zone with a 16-deep call stack", 200000}};
    const char *part = argc > 1 ? argv[1] : NULL;
    bench_begin("Tracy's interfaces, and events");
    enum tracy_setup tracy = bench_tracy_setup("events-tracy");
    if (!part || !strcmp(part, "zones"))
        zones();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!part || !strcmp(part, kinds[i].name))
            events(kinds[i], tracy);
    if (!part || !strcmp(part, "names"))
        names();
    return bench_status();
}
