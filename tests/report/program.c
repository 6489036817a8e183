/* A program that feeds a device and stalls in known places. It prints how long they took. The
 * device is PoCL's or, without WITH_OPENCL, a pretended one behind <tandem/gpu.h>. */
#include <string.h>

#include <tandem/gpu.h>

#include "trace/format/clock.h"

static int64_t now_ns(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
}

#ifdef WITH_OPENCL

#include "tests/opencl/device.h"

static cl_command_queue queue;

static void open_device(void)
{
    device_open();
    queue = device_queue(0);
}

/* The device starts when all are queued, however the host is scheduled. */
static void compute(int launches)
{
    TANDEM_ZONE("compute");
    cl_event gate = device_gate();
    const size_t items = 100000;
    for (int i = 0; i < launches; i++)
        CHECK(clEnqueueNDRangeKernel(queue, device.count, 1, NULL, &items, NULL, 1, &gate, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    CHECK(clReleaseEvent(gate));
}

#else

#include "tests/support/scenario.h"

static void open_device(void)
{
    uint64_t before = tandem_gpu_host_ticks();
    int64_t ns = now_ns();
    tandem_gpu_new_context(
        &(tandem_gpu_new_context_data){.gpuTime = ns,
                                       .period = 1,
                                       .type = TANDEM_GPU_CUSTOM,
                                       .bracket = {before, tandem_gpu_host_ticks()}});
}

static void compute(int launches)
{
    TANDEM_ZONE("compute");
    TANDEM_SITE(site, "kernel");
    for (uint32_t i = 0; i < (uint32_t)launches; i++) {
        tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&site, 2 * i, 0});
        tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){2 * i + 1, 0});
    }
    int64_t start_ns = now_ns();
    sleep_ms(launches);
    int64_t each_ns = (now_ns() - start_ns) / launches;
    for (uint32_t query = 0; query < 2 * (uint32_t)launches; query++)
        tandem_gpu_time(&(tandem_gpu_time_data){start_ns + (query + 1) / 2 * each_ns, query, 0});
}

#endif

static int64_t stall(long ms)
{
    int64_t start_ns = now_ns();
    sleep_ms(ms);
    return now_ns() - start_ns;
}

int main(int argc, char **argv)
{
    open_device();
    if (argc > 1 && !strcmp(argv[1], "healthy")) {
        compute(40);
        return 0;
    }
    int64_t load_ns = 0, log_ns = 0;
    for (int i = 0; i < 3; i++) {
        TANDEM_ZONE("step");
        compute(2);
        TANDEM_ZONE_BEGIN(load, "load batch");
        load_ns += stall(150);
        TANDEM_ZONE_END(load);
        TANDEM_ZONE_BEGIN(log, "write log");
        log_ns += stall(50);
        TANDEM_ZONE_END(log);
    }
    compute(2);
    printf("%lld %lld\n", (long long)load_ns, (long long)log_ns);
    return 0;
}
