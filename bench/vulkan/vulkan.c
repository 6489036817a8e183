/* What Vulkan zones and the layer cost, beside bare timestamps and Tracy. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/harness.h"
#include "trace/format/bytes.h"

#define MACROS "rm -f run.tandem; TANDEM_OUTPUT=run.tandem exec "
#define LAYER "exec tandem record --force -o run.tandem "

enum {
    GROUP = 64,
    VALUES_MAX = 65536
};

static void recording_cost(void)
{
    struct series floor = {0}, zone = {0}, macros = {0}, layer = {0}, off = {0}, peer = {0};
    bool tracy = bench_tracy_setup("vulkan-tracy") != TRACY_ABSENT;
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement run = bench_run(MACROS "vulkan-tandem record");
        series_add(&floor, run.printed[1]);
        series_add(&zone, run.printed[0]);
        series_add(&macros, run.printed[0] / run.printed[1]);
        run = bench_run(LAYER "vulkan-tandem record");
        series_add(&layer, run.printed[0] / run.printed[1]);
        series_add(&off, bench_run("exec vulkan-tandem record").printed[0]);
        if (!tracy)
            continue;
        bench_run("rm -f run.tandem");
        run = bench_run_tracy("env TANDEM_OUTPUT=run.tandem vulkan-tracy record");
        series_add(&peer, run.printed[0] / run.printed[1]);
    }
    puts(" Recording a zone");
    bench_report("floor: two vkCmdWriteTimestamp and a CPU zone", series_median(&floor), "ns");
    bench_report("a zone", series_median(&zone), "ns");
    bench_at_most("a zone", series_median(&macros), "x floor", 1.25);
    bench_at_most("a zone, under the layer", series_median(&layer), "x floor", 1.25);
    bench_report("a zone, Tracy", series_median(&peer), "x floor");
    bench_report("a zone when not recording", series_median(&off), "ns");
}

static double dispatch_ns(const char *prefix, const char *mode, int values)
{
    return bench_run("%svulkan-tandem run %s %d", prefix, mode, values).printed[0];
}

static void slowdown(double wanted_ns, const char *setting)
{
    int values = GROUP;
    for (double ns; values < VALUES_MAX && (ns = dispatch_ns("exec ", "none", values)) < wanted_ns;)
        values = (int)MIN(VALUES_MAX, ceil(values * wanted_ns / ns / GROUP) * GROUP);
    struct series alone = {0}, stamps = {0}, macros = {0}, layer = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        double ns = dispatch_ns("exec ", "none", values);
        series_add(&alone, ns);
        series_add(&stamps, 100 * (dispatch_ns("exec ", "stamps", values) / ns - 1));
        series_add(&macros, 100 * (dispatch_ns(MACROS, "zones", values) / ns - 1));
        series_add(&layer, 100 * (dispatch_ns(LAYER, "none", values) / ns - 1));
    }
    printf(" Dispatches of %.0f us, ten to a submit%s\n", series_median(&alone) / 1e3, setting);
    bench_report("slowdown from two bare timestamps each", series_median(&stamps), "%");
    bench_at_most("slowdown from a zone each", series_median(&macros), "%", 3);
    bench_at_most("slowdown from the layer", series_median(&layer), "%", 3);
}

int main(void)
{
    bench_begin("Vulkan");
    recording_cost();
    slowdown(100e3, "");
    slowdown(2e6, "");
    /* On lavapipe a timestamp otherwise costs a round trip to its worker threads. */
    setenv("LP_NUM_THREADS", "0", 1);
    slowdown(100e3, ", with LP_NUM_THREADS=0");
    return bench_status();
}
