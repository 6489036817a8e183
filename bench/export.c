/* `tandem export` in each format, and opening many ranks' files. */
#include <stdio.h>

#include "bench/harness.h"

#define MB 1e6
#define MEMORY_TARGET_MB 128
#define RECORDED "rm -f run.tandem; TANDEM_OUTPUT=run.tandem exec "

static const struct format {
    const char *name, *output;
    double target;
} formats[] = {{"perfetto", "/dev/null", 10},
               {"csv", "/dev/null", 10},
               {"chrome", "/dev/null", 5},
               {"sqlite", "out.sqlite", 1}};

/* The speed is only reported unless `has_targets`. */
static void export_all(const char *title, double zones, bool has_targets)
{
    puts(title);
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const struct format *format = &formats[i];
        struct series speed = {0}, memory = {0};
        for (int round = 0; round < bench_rounds(); round++) {
            bench_run("rm -f out.sqlite");
            struct measurement run = bench_run("exec tandem export run.tandem --format %s -o %s",
                                               format->name, format->output);
            series_add(&speed, zones * 1e3 / run.wall_ns);
            series_add(&memory, run.peak_bytes / MB);
        }
        char what[64];
        snprintf(what, sizeof what, "%s, to %s", format->name, format->output);
        if (has_targets)
            bench_at_least(what, series_median(&speed), "M zones/s", format->target);
        else
            bench_report(what, series_median(&speed), "M zones/s");
        snprintf(what, sizeof what, "%s, memory", format->name);
        bench_at_most(what, series_median(&memory), "MB", MEMORY_TARGET_MB);
    }
}

static double stats_ns(const char *files)
{
    struct series times = {0};
    for (int round = 0; round < bench_rounds(); round++)
        series_add(&times, bench_run("ulimit -n 1024; exec tandem stats %s", files).wall_ns);
    return series_median(&times);
}

static void many_ranks(void)
{
    puts(" Ranks of 1,000 zones, a file each, with at most 1,024 open");
    bench_run("mkdir 0 1 2 3; for rank in $(seq 0 1023); do RANK=$rank "
              "TANDEM_OUTPUT=$((rank %% 4))/$rank.tandem zones-tandem empty 1000 1; done");
    double quarter_ns = stats_ns("0/*"), whole_ns = stats_ns("[0-3]/*");
    bench_report("stats of 1,024", whole_ns / 1e6, "ms");
    bench_at_most("stats of 1,024, against 4 times that of 256", whole_ns / quarter_ns / 4, "x",
                  1.25);
}

int main(void)
{
    enum {
        ZONES = 4000000,
        LAUNCHES = 250000,
        WORDY_ZONES = 50000
    };
    bench_begin("Exports");
    bench_run(RECORDED "zones-tandem irregular %d 1", ZONES);
    export_all(" The irregular workload", ZONES, true);
    bench_run(RECORDED EXPORT_PROGRAM " launches %d", LAUNCHES);
    export_all(" A GPU zone and its flow for each CPU zone", 2 * LAUNCHES, false);
    bench_run(RECORDED EXPORT_PROGRAM " long_texts %d", WORDY_ZONES);
    export_all(" Zones with 4 kB of text", WORDY_ZONES, false);
    many_ranks();
    return bench_status();
}
