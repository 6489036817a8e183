/* What OpenCL zones and the OpenCL layer cost. */
#include "bench/harness.h"

#define LAUNCHES "100000 100 0"
#define RECORDED "tandem record --force -o launch.tandem "

/* What launch_main.c prints. */
enum {
    BARE_CPU,
    ADDED_CPU,
    BARE_WALL,
    WALL_RATIO
};

/* The spins that make a kernel take about 100 µs here. */
static double calibrate_spins(void)
{
    const double spins = 1e6;
    return spins * 100e3 / bench_run("launch-plain 50 1 %.0f", spins).printed[BARE_WALL];
}

int main(void)
{
    bench_begin("OpenCL: 100,000 one-item kernels, with clFinish after every 100");
    enum tracy_setup tracy = bench_tracy_setup("launch-tracy");
    double spins = calibrate_spins();
    struct series bare = {0}, control = {0}, idle = {0}, zones = {0}, peer = {0}, layer = {0};
    struct series long_bare = {0}, slowdown = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement plain = bench_run("launch-plain " LAUNCHES);
        series_add(&bare, plain.printed[BARE_CPU]);
        series_add(&control, plain.printed[ADDED_CPU]);
        series_add(&idle, bench_run("launch-tandem " LAUNCHES).printed[ADDED_CPU]);
        series_add(
            &zones,
            bench_run("rm -f zones.tandem; TANDEM_OUTPUT=zones.tandem launch-tandem " LAUNCHES)
                .printed[ADDED_CPU]);
        if (tracy != TRACY_ABSENT)
            series_add(&peer, bench_run_tracy("launch-tracy " LAUNCHES).printed[ADDED_CPU]);
        series_add(&layer, bench_run(RECORDED "launch-plain " LAUNCHES).printed[ADDED_CPU]);
        struct measurement slow = bench_run(RECORDED "launch-plain 5000 10 %.0f", spins);
        series_add(&long_bare, slow.printed[BARE_WALL] / 1e3);
        series_add(&slowdown, 100 * (slow.printed[WALL_RATIO] - 1));
    }

    bench_report("Bare launch, CPU of the launching thread", series_median(&bare), "ns");
    bench_report("Added by a profiling queue and no profiler", series_median(&control), "ns");
    bench_report("Added by a CPU and a GPU zone, not recording", series_median(&idle), "ns");
    bench_report("Added by a CPU and a GPU zone", series_median(&zones), "ns");
    bench_report("Added by Tracy's", series_median(&peer), "ns");
    bench_at_most("Zones against Tracy's", series_median(&zones) / series_median(&peer), "x", 0.5);
    bench_at_most("Added by the layer", series_median(&layer), "ns", 150);
    bench_report("File, for a CPU and a GPU zone", bench_file_bytes("zones.tandem") / 1e5, "bytes");
    bench_report("Longer kernels, ten to a wait", series_median(&long_bare), "us each");
    bench_at_most("Their slowdown under the layer", series_median(&slowdown), "%", 3);
    return bench_status();
}
