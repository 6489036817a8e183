/* Launches work on a pretended device as fast as it can: `report-launches COUNT ZONES`.
 * Every launch leaves a gap with ZONES more zones in it, is waited for, and depends on the last. */
#include <stdlib.h>

#include "bench/workload.h"
#include "gpu/backend.h"
#include "trace/format/clock.h"

int main(int argc, char **argv)
{
    TANDEM_SITE(site, "kernel");
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    uint64_t zones = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){.period = 1, .type = TANDEM_GPU_CUSTOM});
    uint32_t context = tandem_gpu_context_number(0);
    uint64_t previous = 0;
    for (long i = 0; i < count; i++) {
        TANDEM_ZONE("step");
        workload_run(WORKLOAD_EMPTY, zones);
        struct gpu_launch launch = {0};
        TANDEM_ZONE_BEGIN(call, "launch");
        tandem_gpu_submit(&launch, &site, context, 0);
        if (previous)
            tandem_gpu_dependency(launch.span.id, previous);
        previous = launch.span.id;
        TANDEM_ZONE_END(call);

        TANDEM_ZONE("wait");
        uint64_t before = tandem_gpu_host_ticks();
        struct gpu_result result = {.work = GPU_WORK_KERNEL};
        result.start = clock_read_ns(CLOCK_MONOTONIC_RAW);
        result.end = clock_read_ns(CLOCK_MONOTONIC_RAW);
        result.seen_ticks = tandem_gpu_host_ticks();
        if (i % 10000 == 0)
            tandem_gpu_calibration(&(tandem_gpu_calibration_data){
                .gpuTime = (int64_t)result.start, .bracket = {before, result.seen_ticks}});
        tandem_gpu_complete(&launch, &result);
        tandem_gpu_host_wait(before, context, 0);
    }
    return 0;
}
