/* CPU zones and `stats`, beside the floor and Tracy. */
#include <stdio.h>

#include "bench/harness.h"

#define ZONES 50000000
#define RECORDED "rm -f run.tandem; TANDEM_OUTPUT=run.tandem exec "
#define MB 1e6

static enum tracy_setup tracy;

static double ratio(const struct series *a, const struct series *b)
{
    return series_median(a) / series_median(b);
}

static void zone_cost(int threads)
{
    struct series floor = {0}, program = {0}, library = {0}, peer = {0};
    struct series floor_total = {0}, total = {0}, peer_total = {0};
    int zones = ZONES / threads;
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement run = bench_run("exec zones-floor empty %d %d", zones, threads);
        series_add(&floor, run.printed[0]);
        series_add(&floor_total, run.cpu_ns / ZONES);
        run = bench_run("exec tandem record --force -o run.tandem zones-tandem empty %d %d", zones,
                        threads);
        series_add(&program, run.printed[0]);
        series_add(&total, run.cpu_ns / ZONES);
        series_add(&library,
                   bench_run(RECORDED "zones-shared empty %d %d", zones, threads).printed[0]);
        if (tracy == TRACY_ABSENT)
            continue;
        run = bench_run_tracy("zones-tracy empty %d %d", zones, threads);
        series_add(&peer, run.printed[0]);
        series_add(&peer_total, run.cpu_ns / ZONES);
    }
    printf(" Empty zones, %d thread%s\n", threads, threads > 1 ? "s" : "");
    bench_report("floor", series_median(&floor), "ns");
    bench_at_most("thread CPU, from an executable", ratio(&program, &floor), "x floor", 1.15);
    bench_at_most("thread CPU, from a shared library", ratio(&library, &floor), "x floor", 1.15);
    bench_report("thread CPU, Tracy", ratio(&peer, &floor), "x floor");
    bench_at_most("CPU of all threads and processes", ratio(&total, &floor_total), "x floor", 1.75);
    bench_report("CPU of all threads and processes, Tracy", ratio(&peer_total, &floor_total),
                 "x floor");
}

static void overheads(void)
{
    enum {
        LIVE_THREADS = 2000
    };
    struct series off = {0}, memory = {0}, crowded = {0}, per_thread = {0};
    struct series start = {0}, record = {0}, peer_start = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement idle = bench_run("exec zones-tandem empty %d 1", 10 * ZONES);
        series_add(&off, idle.printed[0]);
        series_add(&memory, bench_run(RECORDED "zones-tandem empty %d 1", 2 * ZONES).peak_bytes -
                                idle.peak_bytes);
        series_add(&crowded, bench_run(RECORDED "zones-tandem empty %d 64", ZONES / 64).peak_bytes -
                                 bench_run("exec zones-tandem empty 10 64").peak_bytes);
        series_add(&per_thread,
                   bench_run(RECORDED "zones-tandem empty 10 %d", LIVE_THREADS).peak_bytes -
                       bench_run("exec zones-tandem empty 10 %d", LIVE_THREADS).peak_bytes);

        bench_run("rm -f run.tandem");
        double bare_ns = bench_run("exec zones-floor empty 10 1").wall_ns;
        series_add(&start,
                   bench_run("TANDEM_OUTPUT=run.tandem exec zones-tandem empty 10 1").wall_ns -
                       bare_ns);
        series_add(
            &record,
            bench_run("exec tandem record --force -o run.tandem zones-tandem empty 10 1").wall_ns -
                bare_ns);
        if (tracy != TRACY_ABSENT)
            series_add(&peer_start, bench_run_tracy("zones-tracy empty 10 1").wall_ns - bare_ns);
    }
    puts(" Other costs");
    bench_at_most("a zone when not recording", series_median(&off), "ns", 1);
    bench_at_most("memory added, 1 thread flat out", series_median(&memory) / MB, "MB", 32);
    bench_at_most("memory added, 64 threads flat out", series_median(&crowded) / MB, "MB", 32);
    bench_at_most("memory added for each of 2,000 live threads",
                  series_median(&per_thread) / LIVE_THREADS / 1e3, "kB", 8);
    bench_at_most("start plus exit", series_median(&start) / 1e6, "ms", 10);
    bench_at_most("start plus exit, under `tandem record`", series_median(&record) / 1e6, "ms", 10);
    bench_report("start plus exit, Tracy", series_median(&peer_start) / 1e6, "ms");
}

/* `size_target` is 0 where there is none. */
static void file_and_stats(const char *workload, double size_target, double speed_target)
{
    bench_run(RECORDED "zones-tandem %s %d 1", workload, ZONES);
    bench_run("rm -f peer.tracy");
    if (tracy == TRACY_CAPTURED)
        bench_run_tracy("zones-tracy %s %d 1", workload, ZONES);
    bool peer_stats =
        tracy == TRACY_CAPTURED && bench_run("command -v tracy-csvexport | wc -l").printed[0] > 0;
    struct series stats = {0}, memory = {0}, csv = {0}, peer = {0}, peer_memory = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement run = bench_run("exec tandem stats run.tandem");
        series_add(&stats, ZONES * 1e3 / run.wall_ns);
        series_add(&memory, run.peak_bytes / MB);
        run = bench_run("exec tandem export run.tandem --format csv >/dev/null");
        series_add(&csv, ZONES * 1e3 / run.wall_ns);
        if (!peer_stats)
            continue;
        run = bench_run("exec tracy-csvexport peer.tracy");
        series_add(&peer, ZONES * 1e3 / run.wall_ns);
        series_add(&peer_memory, run.peak_bytes / MB);
    }
    double bytes = bench_file_bytes("run.tandem"), peer_bytes = bench_file_bytes("peer.tracy");
    printf(" The %s workload\n", workload);
    bench_report("file", bytes / ZONES, "bytes/zone");
    if (size_target > 0)
        bench_at_most("file, against Tracy's", bytes / peer_bytes, "x", size_target);
    else
        bench_report("file, against Tracy's", bytes / peer_bytes, "x");
    bench_at_least("stats", series_median(&stats), "M zones/s", speed_target);
    bench_at_most("stats, memory", series_median(&memory), "MB", 64);
    bench_report("tracy-csvexport", series_median(&peer), "M zones/s");
    bench_report("tracy-csvexport, memory", series_median(&peer_memory), "MB");
    bench_at_least("export as CSV, to /dev/null", series_median(&csv), "M zones/s", 10);
}

int main(void)
{
    bench_begin("CPU zones");
    tracy = bench_tracy_setup("zones-tracy");
    zone_cost(1);
    zone_cost(2);
    overheads();
    file_and_stats("work", 1.4, 150);
    file_and_stats("irregular", 0, 100);
    return bench_status();
}
