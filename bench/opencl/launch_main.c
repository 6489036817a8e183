/* launch-X LAUNCHES BATCH SPINS: launches kernels that spin SPINS times, with a wait after each
 * BATCH. Prints, per launch: the thread's CPU time bare, what instrumenting adds to it, the wall
 * time bare, and instrumented wall time as a ratio to that.
 *
 * A launch varies by far more than a profiler adds, so the same process takes turns between bare
 * and instrumented stretches, and the medians are over neighbouring pairs. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/harness.h"
#include "bench/opencl/launch.h"
#include "trace/format/clock.h"

enum {
    PAIRS = 50
};

static const char source[] = "kernel void spin(global uint *cell, uint spins) {\n"
                             "    uint x = *cell;\n"
                             "    while (spins--)\n"
                             "        x = (x ^ x >> 7) * 2654435761u + 1;\n"
                             "    *cell = x;\n"
                             "}\n";

static void check(cl_int error)
{
    if (error) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(1);
    }
}

/* Every OpenCL object starts with its driver's table, which no layer stands in front of. */
static const cl_icd_dispatch *driver_of(const void *object)
{
    return *(const cl_icd_dispatch *const *)object;
}

static void bare_batch(const struct launcher *launcher, int count)
{
    const cl_icd_dispatch *driver = driver_of(launcher->queue);
    const size_t one = 1;
    for (int i = 0; i < count; i++)
        driver->clEnqueueNDRangeKernel(launcher->queue, launcher->kernel, 1, NULL, &one, NULL, 0,
                                       NULL, NULL);
    check(driver->clFinish(launcher->queue));
}

static struct launcher set_up(cl_uint spins)
{
    struct launcher launcher;
    cl_platform_id platform;
    cl_int error;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &launcher.device, NULL));
    launcher.context = clCreateContext(NULL, 1, &launcher.device, NULL, NULL, &error);
    check(error);
    launcher.queue =
        clCreateCommandQueue(launcher.context, launcher.device, CL_QUEUE_PROFILING_ENABLE, &error);
    check(error);
    cl_program program =
        clCreateProgramWithSource(launcher.context, 1, &(const char *){source}, NULL, &error);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    launcher.kernel = clCreateKernel(program, "spin", &error);
    cl_mem cell = clCreateBuffer(launcher.context, CL_MEM_READ_WRITE, sizeof spins, NULL, &error);
    check(clSetKernelArg(launcher.kernel, 0, sizeof(cl_mem), &cell));
    check(clSetKernelArg(launcher.kernel, 1, sizeof spins, &spins));
    return launcher;
}

struct cost {
    double cpu_ns, wall_ns;
};

static struct cost measure(void (*batch)(const struct launcher *, int),
                           const struct launcher *launcher, int batches, int size)
{
    uint64_t wall_ns = clock_read_ns(CLOCK_MONOTONIC);
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < batches; i++)
        batch(launcher, size);
    cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    wall_ns = clock_read_ns(CLOCK_MONOTONIC) - wall_ns;
    return (struct cost){(double)cpu_ns / batches / size, (double)wall_ns / batches / size};
}

int main(int argc, char **argv)
{
    int size = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (size <= 0) {
        fprintf(stderr, "usage: %s LAUNCHES BATCH SPINS\n", argv[0]);
        return 2;
    }
    int batches = MAX((int)strtol(argv[1], NULL, 10) / PAIRS / size, 1);
    struct launcher launcher = set_up((cl_uint)strtoul(argv[3], NULL, 10)), bare = launcher;
    bare.queue = driver_of(bare.context)->clCreateCommandQueue(bare.context, bare.device, 0, NULL);
    measure(bare_batch, &bare, batches, size);
    instrument_begin(&launcher);

    struct series bare_cpu = {0}, added_cpu = {0}, bare_wall = {0}, wall_ratio = {0};
    for (int pair = 0; pair < PAIRS; pair++) {
        struct cost without = measure(bare_batch, &bare, batches, size);
        struct cost with = measure(instrument_batch, &launcher, batches, size);
        series_add(&bare_cpu, without.cpu_ns);
        series_add(&added_cpu, with.cpu_ns - without.cpu_ns);
        series_add(&bare_wall, without.wall_ns);
        series_add(&wall_ratio, with.wall_ns / without.wall_ns);
    }
    instrument_end();
    printf("%f %f %f %f\n", series_median(&bare_cpu), series_median(&added_cpu),
           series_median(&bare_wall), series_median(&wall_ratio));
    return 0;
}
