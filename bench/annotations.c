/* What NVTX and ITT ranges cost, and how near `tandem suitability` comes to OpenMP. With an
 * argument, `ranges` or `suitability`, it runs that half alone. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/harness.h"

#define ZONES 5000000
#define RECORD "exec tandem record --force -o run.tandem "

static bool is_built(const char *program)
{
    return bench_run("command -v %s | wc -l", program).printed[0] > 0;
}

static void range_cost(const char *what, const char *program, double target)
{
    struct series ratios = {0};
    for (int round = 0; is_built(program) && round < bench_rounds(); round++) {
        double floor_ns = bench_run("exec zones-floor empty %d 1", ZONES).printed[0];
        series_add(&ratios,
                   bench_run(RECORD "%s empty %d 1", program, ZONES).printed[0] / floor_ns);
    }
    bench_at_most(what, series_median(&ratios), "x floor", target);
}

static void stats_speed(void)
{
    struct series speeds = {0};
    for (int round = 0; is_built("nvtx-payload") && round < bench_rounds(); round++)
        series_add(&speeds, ZONES * 1e3 / bench_run("exec tandem stats run.tandem").wall_ns);
    bench_report("stats, with a different payload in each", series_median(&speeds), "M zones/s");
}

static void prediction(const char *name)
{
    struct series predicted = {0}, measured = {0};
    for (int round = 0; is_built("parallel-programs") && round < bench_rounds(); round++) {
        bench_run(RECORD "serial-programs %s", name);
        series_add(&predicted, bench_run("tandem suitability run.tandem --cores 2 --format csv | "
                                         "grep ^program,,2, | cut -d, -f4")
                                   .printed[0]);
        double serial_ns = bench_run("exec serial-programs %s", name).wall_ns;
        series_add(
            &measured,
            serial_ns /
                bench_run("OMP_NUM_THREADS=2 OMP_PROC_BIND=spread exec parallel-programs %s", name)
                    .wall_ns);
    }
    printf(" The %s program on 2 cores\n", name);
    bench_report("predicted", series_median(&predicted), "x");
    bench_report("measured with OpenMP", series_median(&measured), "x");
    bench_at_most("error", 100 * fabs(series_median(&predicted) / series_median(&measured) - 1),
                  "%", 10);
}

int main(int argc, char **argv)
{
    bench_begin("NVTX, ITT and Advisor");
    if (argc < 2 || !strcmp(argv[1], "ranges")) {
        puts(" Empty ranges, thread CPU");
        range_cost("ITT, string handle", "itt-registered", 1.5);
        range_cost("ITT, handle looked up each time", "itt-plain", 2);
        range_cost("NVTX, registered string", "nvtx-registered", 1.5);
        range_cost("NVTX, plain string", "nvtx-plain", 2);
        range_cost("NVTX, 32-byte payload", "nvtx-payload", 2.5);
        stats_speed();
    }
    if (argc < 2 || !strcmp(argv[1], "suitability")) {
        prediction("mandelbrot");
        prediction("stencil");
        prediction("histogram");
    }
    return bench_status();
}
