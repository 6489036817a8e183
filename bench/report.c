/* The speed of `report` beside `stats`, and how often `diff` is wrong about real runs. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/harness.h"

enum {
    PAIRS = 50
};

static void speed(const char *title, const char *program)
{
    bench_run("rm -f run.tandem; TANDEM_OUTPUT=run.tandem exec %s", program);
    struct series stats = {0}, report = {0}, memory = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        series_add(&stats, bench_run("exec tandem stats run.tandem").wall_ns);
        struct measurement run = bench_run("exec tandem report run.tandem");
        series_add(&report, run.wall_ns);
        series_add(&memory, run.peak_bytes / 1e6);
    }
    printf(" %s\n", title);
    bench_report("stats", series_median(&stats) / 1e6, "ms");
    bench_at_least("report's speed", series_median(&stats) / series_median(&report), "x stats",
                   0.5);
    bench_at_most("report, memory", series_median(&memory), "MB", 64);
}

static int gate_status(const char *other)
{
    return (int)bench_run("tandem diff old %s --fail-above 10 >/dev/null; echo $?", other)
        .printed[0];
}

/* Each run is compared with the next, and with one whose CPU zone or kernel does 25% more. */
static void gate(void)
{
    double alarms = NAN, misses = NAN;
    if (bench_run("command -v report-steps | wc -l").printed[0] > 0) {
        alarms = misses = 0;
        bench_run("tandem record -o old report-steps 100 100");
        for (int pair = 0; pair < PAIRS; pair++) {
            bench_run("tandem record --force -o new report-steps 100 100");
            bench_run("tandem record --force -o slow report-steps %s",
                      pair % 2 ? "125 100" : "100 125");
            alarms += gate_status("new") != 0;
            misses += gate_status("slow") != 3;
            bench_run("mv new old");
        }
    }
    printf(" diff --fail-above 10, on %d pairs of runs on PoCL\n", PAIRS);
    bench_at_most("identical runs that failed", alarms, "pairs", 0);
    bench_at_most("25% slowdowns that passed", misses, "pairs", 0);
}

/* An argument of `speed` or `gate` runs only that part. */
int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "";
    bench_begin("report and diff");
    if (strcmp(part, "gate") != 0) {
        speed("20 M irregular CPU zones", "zones-tandem irregular 20000000 1");
        speed("2 M launches, each with a gap, a wait and a dependency", "report-launches 2000000");
        speed("20 M zones, all while the GPU is idle", "report-launches 20000 1000");
    }
    if (strcmp(part, "speed") != 0)
        gate();
    return bench_status();
}
