#include "gpu/opencl/clock.h"

#include "trace/format/clock.h"

#define PATIENCE_NS (2 * NS_PER_MS)
#define FIRST_PATIENCE_NS (100 * NS_PER_MS)
/* Some drivers round QUEUED to a millisecond. A timer on another clock is off by far more. */
#define AGREEMENT_NS (2 * NS_PER_MS)

enum {
    TRIES = 4,
    CLOCK_READ_NS = 20,
    VERSION_MAX = 256,
    NAP_NS = 20000
};

/* A coarse clock's readings, the commands' included, are up to one step old. A bracket is wider by
 * a step on each side, so that the stated error covers that. */
static void wait_one_step(const struct device_clock *clock)
{
    if (clock->resolution_ns <= CLOCK_READ_NS)
        return;
    uint64_t until_ns =
        clock_read_ns(CLOCK_MONOTONIC_RAW) + MIN(clock->resolution_ns, (uint64_t)NS_PER_MS);
    while (clock_read_ns(CLOCK_MONOTONIC_RAW) < until_ns)
        continue;
}

static uint64_t open_bracket(const struct device_clock *clock)
{
    uint64_t before = tandem_gpu_host_ticks();
    wait_one_step(clock);
    return before;
}

/* Returns whether the bracket is the narrowest so far, and if so keeps it. */
static bool close_bracket(const struct device_clock *clock, tandem_gpu_bracket *best,
                          uint64_t before)
{
    wait_one_step(clock);
    uint64_t after = tandem_gpu_host_ticks();
    bool narrowest = !best->before || after - before < best->after - best->before;
    if (narrowest)
        *best = (tandem_gpu_bracket){before, after};
    return narrowest;
}

static void report(const struct device_clock *clock, uint64_t ticks, tandem_gpu_bracket bracket)
{
    if (ticks)
        tandem_gpu_calibration(&(tandem_gpu_calibration_data){
            .gpuTime = (int64_t)ticks, .context = clock->id, .bracket = bracket});
    else
        tandem_recorder_problem(0, "an OpenCL device's clock could not be sampled", 1);
}

static uint64_t read_timer(const struct device_clock *clock)
{
    cl_ulong device_ticks = 0, host_ticks = 0;
    return DRIVER->clGetDeviceAndHostTimer(clock->device, &device_ticks, &host_ticks)
               ? 0
               : device_ticks;
}

static void sample_timer(const struct device_clock *clock)
{
    tandem_gpu_bracket best = {0};
    uint64_t best_ticks = 0;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = open_bracket(clock), ticks = read_timer(clock);
        if (ticks && close_bracket(clock, &best, before))
            best_ticks = ticks;
    }
    report(clock, best_ticks, best);
}

static void drop_marker(struct device_clock *clock)
{
    if (clock->marker)
        DRIVER->clReleaseEvent(clock->marker);
    clock->marker = NULL;
}

/* A marker that can run at once wakes a driver thread, which may take our core for ten times as
 * long as the call does. So the tries queue up behind a user event. Returns that, or NULL. */
static cl_event hold_probe(const struct device_clock *clock)
{
    cl_event gate = clock->can_hold ? DRIVER->clCreateUserEvent(clock->probe_context, NULL) : NULL;
    if (gate)
        DRIVER->clEnqueueMarkerWithWaitList(clock->probe, 1, &gate, NULL);
    return gate;
}

static void send_markers(struct device_clock *clock, cl_context context)
{
    if (!clock->probe) {
        clock->probe =
            DRIVER->clCreateCommandQueue(context, clock->device, CL_QUEUE_PROFILING_ENABLE, NULL);
        clock->probe_context = context;
    }
    clock->bracket = (tandem_gpu_bracket){0};
    if (!clock->probe)
        return;
    cl_event gate = hold_probe(clock);
    for (int i = 0; i < TRIES; i++) {
        cl_event marker = NULL;
        uint64_t before = open_bracket(clock);
        if (DRIVER->clEnqueueMarker(clock->probe, &marker))
            break;
        if (close_bracket(clock, &clock->bracket, before)) {
            drop_marker(clock);
            clock->marker = marker;
        } else {
            DRIVER->clReleaseEvent(marker);
        }
    }
    if (gate) {
        DRIVER->clSetUserEventStatus(gate, CL_COMPLETE);
        DRIVER->clReleaseEvent(gate);
    }
    DRIVER->clFlush(clock->probe);
}

/* False if the marker has not run in time. Otherwise `*queued` is its stamp, or 0. */
static bool take_marker(struct device_clock *clock, uint64_t patience_ns, cl_ulong *queued)
{
    uint64_t until_ns = clock_read_ns(CLOCK_MONOTONIC) + patience_ns;
    cl_int status;
    while (!DRIVER->clGetEventInfo(clock->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                   &status, NULL) &&
           status > CL_COMPLETE) {
        if (clock_read_ns(CLOCK_MONOTONIC) >= until_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    if (DRIVER->clGetEventProfilingInfo(clock->marker, CL_PROFILING_COMMAND_QUEUED, sizeof *queued,
                                        queued, NULL))
        *queued = 0;
    drop_marker(clock);
    return true;
}

static void report_marker(struct device_clock *clock, uint64_t patience_ns)
{
    cl_ulong queued;
    if (clock->marker && take_marker(clock, patience_ns, &queued))
        report(clock, queued, clock->bracket);
}

/* Asking first matters: a driver older than OpenCL 2.1 has no such entry point. */
static bool offers_timer(cl_device_id device)
{
    cl_platform_id platform;
    cl_ulong resolution = 0;
    return !DRIVER->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                                    NULL) &&
           !DRIVER->clGetPlatformInfo(platform, CL_PLATFORM_HOST_TIMER_RESOLUTION,
                                      sizeof resolution, &resolution, NULL) &&
           resolution;
}

/* Some drivers' timers read another clock than their commands' stamps, so a marker checks it. */
static bool timer_works(struct device_clock *clock, cl_context context)
{
    uint64_t before = offers_timer(clock->device) ? read_timer(clock) : 0;
    if (!before)
        return false;
    send_markers(clock, context);
    uint64_t after = read_timer(clock);
    cl_ulong queued = 0;
    if (clock->marker && !take_marker(clock, FIRST_PATIENCE_NS, &queued))
        return false;
    return after &&
           (!queued || (queued + AGREEMENT_NS >= before && queued <= after + AGREEMENT_NS));
}

void clock_open(struct device_clock *clock, cl_device_id device, cl_context context)
{
    size_t resolution_ns = 0;
    DRIVER->clGetDeviceInfo(device, CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof resolution_ns,
                            &resolution_ns, NULL);
    char version[VERSION_MAX] = "";
    DRIVER->clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    clock->device = device;
    clock->can_hold = strcmp(version, "OpenCL 1.2") >= 0;
    clock->resolution_ns = resolution_ns;
    clock->has_timer = timer_works(clock, context);
    if (clock->has_timer)
        clock_drop_probe(clock);
}

void clock_sample(struct device_clock *clock, cl_context context, bool wait)
{
    if (clock->has_timer) {
        sample_timer(clock);
        return;
    }
    clock_poll(clock);
    if (!clock->marker)
        send_markers(clock, context);
    if (!clock->marker)
        report(clock, 0, clock->bracket);
    else if (wait)
        report_marker(clock, PATIENCE_NS);
}

void clock_poll(struct device_clock *clock)
{
    report_marker(clock, 0);
}

void clock_drop_probe(struct device_clock *clock)
{
    drop_marker(clock);
    if (clock->probe)
        DRIVER->clReleaseCommandQueue(clock->probe);
    clock->probe = NULL;
    clock->probe_context = NULL;
}
