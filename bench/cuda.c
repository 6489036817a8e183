/* Tandem's own cost under CUPTI, through the test double: the same launches with Tandem and with a
 * CUPTI client that does nothing. What the real driver and CUPTI cost is not in it; see
 * scripts/check-gpu for that. */
#include <stdlib.h>

#include "bench/harness.h"

#define LAUNCHES 2000000
#define ZONES 500000
#define ON_DOUBLE "LD_LIBRARY_PATH=" TEST_PROGRAMS "/cuda-double "
#define PLAIN TEST_PROGRAMS "/cuda-plain cost %d"
#define ZONED TEST_PROGRAMS "/cuda-zoned zone-cost %d"
#define RECORD "tandem record --force -o t.tandem "

/* What the workload prints, per launch. */
enum {
    CALL_WALL_NS,
    CALL_CPU_NS,
    CPU_NS,
    DRAIN_CPU_NS
};

int main(void)
{
    bench_begin("CUDA, through the test double");
    struct series launch = {0}, record = {0}, engine = {0}, drain = {0}, bytes = {0};
    struct series zone = {0};
    for (int round = 0; round < bench_rounds(); round++) {
        struct measurement bare = bench_run(ON_DOUBLE "CUDA_INJECTION64_PATH=" TEST_PROGRAMS
                                                      "/libcuda-bare-client.so " PLAIN,
                                            LAUNCHES);
        struct measurement traced = bench_run(ON_DOUBLE RECORD PLAIN, LAUNCHES);
        series_add(&bytes, bench_file_bytes("t.tandem") / LAUNCHES);
        struct measurement zoned = bench_run(ON_DOUBLE RECORD ZONED, ZONES);
        double launch_ns = traced.printed[CALL_CPU_NS] - bare.printed[CALL_CPU_NS];
        double record_ns = traced.printed[CPU_NS] - bare.printed[CPU_NS] - launch_ns;
        series_add(&launch, launch_ns);
        series_add(&record, record_ns);
        series_add(&engine, record_ns - traced.printed[DRAIN_CPU_NS]);
        series_add(&drain, traced.printed[DRAIN_CPU_NS]);
        series_add(&zone, zoned.printed[CALL_CPU_NS] - traced.printed[CALL_CPU_NS]);
    }
    bench_at_most("CPU added to a launch, on its thread", series_median(&launch), "ns", 50);
    bench_at_most("Per record: all other CPU time, on any thread", series_median(&record), "ns",
                  100);
    bench_report("  reading it, linking it and recording it", series_median(&engine), "ns");
    bench_report("  the drain, compressing it and its launch's zone", series_median(&drain), "ns");
    bench_report("Added by a zone around the launch", series_median(&zone), "ns");
    bench_report("File per kernel and its launch", series_median(&bytes), "B");
    return bench_status();
}
