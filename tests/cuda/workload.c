/* A program on the driver API, for a real GPU or the double. It is built with zones, and with
 * TANDEM_DISABLE as an unmodified program. It prints what it did, for cuda-verify. */
#include <cuda.h>
#include <cudaProfiler.h>
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <tandem/cuda.h>

#include "tests/cuda/kernels.h"

#define SPIN "spin(unsigned long long, unsigned long long*)"
#define MS UINT64_C(1000000)

#define CHECK(call) check(call, #call)
static void check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "%s failed with %d\n", call, (int)result);
    exit(1);
}

/* What cuda.h calls cuLaunchKernel in a file compiled for per-thread default streams. */
typeof(cuLaunchKernel) cuLaunchKernel_ptsz;

static tandem_cuda_context *context;
static CUcontext cuda;
static CUfunction tick_kernel, spin_kernel;
static CUstream first, second;
static long count; /* the second argument */

static void use_device(CUdevice device)
{
    CUmodule module;
    CHECK(cuDevicePrimaryCtxRetain(&cuda, device));
    CHECK(cuCtxSetCurrent(cuda));
    CHECK(cuModuleLoadData(&module, kernels_ptx));
    CHECK(cuModuleGetFunction(&tick_kernel, module, "tick"));
    CHECK(cuModuleGetFunction(&spin_kernel, module, "_Z4spinyPy"));
}

static void create_streams(void)
{
    CHECK(cuStreamCreate(&first, CU_STREAM_DEFAULT));
    CHECK(cuStreamCreate(&second, CU_STREAM_DEFAULT));
}

static void tick(CUstream stream)
{
    CHECK(cuLaunchKernel(tick_kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
}

static void spin(CUstream stream, uint64_t ns, CUdeviceptr times)
{
    CHECK(cuLaunchKernel(spin_kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns, &times}, NULL));
}

static void join(CUstream stream, CUstream other)
{
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, other));
    CHECK(cuStreamWaitEvent(stream, event, 0));
    CHECK(cuEventDestroy(event));
}

/* Two ticks on one branch and a spin on the other. It lingers, so that a collector polls
 * meanwhile, and with a count it tries zones too. */
static CUgraphExec capture_graph(void)
{
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    if (count) {
        TANDEM_CUDA_ZONE(context, "captured", first);
        TANDEM_CUDA_ZONE(context, "beside the capture", NULL);
    }
    usleep(70000);
    join(second, first);
    tick(first);
    spin(second, MS / 2, 0);
    tick(first);
    join(first, second);
    CHECK(cuStreamEndCapture(first, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

/* ---- Scenarios ------------------------------------------------------------------------------ */

static void mixed(void)
{
    static char pageable[4096];
    CUdeviceptr memory;
    void *pinned;
    CHECK(cuMemAlloc(&memory, 1 << 20));
    CHECK(cuMemAllocHost(&pinned, 1 << 16));
    {
        TANDEM_CUDA_ZONE(context, "upload", first);
        CHECK(cuMemcpyHtoDAsync(memory, pinned, 1 << 16, first));
        CHECK(cuMemsetD8Async(memory, 0, 512, first));
        spin(first, 2 * MS, 0);
    }
    join(second, first);
    CUlaunchConfig config = {128, 2, 1, 32, 4, 2, 1024, second, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, tick_kernel, NULL, NULL));
    CHECK(cuStreamSynchronize(second));

    CUgraphExec graph = capture_graph();
    TANDEM_CUDA_ZONE_BEGIN(context, graphs, "graphs", first);
    for (int i = 0; i < 3; i++) {
        TANDEM_CUDA_ZONE(context, "graph", first);
        CHECK(cuGraphLaunch(graph, first));
    }
    TANDEM_CUDA_ZONE_END(graphs);
    CUevent done;
    CHECK(cuEventCreate(&done, CU_EVENT_DEFAULT));
    CHECK(cuEventRecord(done, first));
    CHECK(cuEventSynchronize(done));
    CHECK(cuMemcpyDtoH(pageable, memory, sizeof pageable));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(memory));
    puts("work 7 tick\nwork 4 " SPIN "\nwork 1 Memcpy HtoD\nwork 1 Memcpy DtoH\nwork 1 Memset");
    puts("zone 1 upload\nzone 1 graphs\nzone 3 graph\nbeneath upload");
}

/* Kernels that time themselves, each in a zone. */
static void timed(void)
{
    enum {
        KERNELS = 40
    };
    unsigned long long times[KERNELS][2];
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, sizeof times));
    for (size_t i = 0; i < KERNELS; i++) {
        {
            TANDEM_CUDA_ZONE(context, "timed", first);
            spin(first, MS / 2 + i * MS / 20, memory + i * sizeof *times);
        }
        if (i % 8 == 7) {
            CHECK(cuStreamSynchronize(first));
            usleep((unsigned)count * 1000);
        }
    }
    CHECK(cuMemcpyDtoH(times, memory, sizeof times));
    printf("work %d " SPIN "\nzone %d timed\n", KERNELS, KERNELS);
    for (size_t i = 0; i < KERNELS; i++)
        printf("ran-work %llu %llu " SPIN "\nran-zone %llu %llu timed\n", times[i][0], times[i][1],
               times[i][0], times[i][1]);
}

static void *launch_many(void *stream)
{
    CHECK(cuCtxSetCurrent(cuda));
    for (long i = 0; i < count / 2; i += 100) {
        TANDEM_CUDA_ZONE(context, "hundred", stream);
        for (int j = 0; j < 100; j++)
            tick(stream);
    }
    CHECK(cuStreamSynchronize(stream));
    return NULL;
}

static void many(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, launch_many, second))
        exit(1);
    launch_many(first);
    pthread_join(thread, NULL);
    printf("work %ld tick\nzone %ld hundred\n", count, count / 100);
}

/* The same, and then it waits for a CUPTI that has stalled. */
static void many_and_wait(void)
{
    many();
    usleep(1200000);
}

static double read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_line(const char *folder, const char *name, char line[64])
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, 64, file))
        *line = '\0';
    if (file)
        fclose(file);
}

/* The CPU time of the recorder's threads that compress the trace and write it. */
static double drain_ns(void)
{
    glob_t threads = {0};
    double ns = 0;
    glob("/proc/self/task/*", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char name[64], statistics[64];
        read_line(threads.gl_pathv[i], "comm", name);
        read_line(threads.gl_pathv[i], "schedstat", statistics);
        ns += strstr(name, "tandem-drain") ? strtod(statistics, NULL) : 0;
    }
    globfree(&threads);
    return ns;
}

/* Prints the nanoseconds per launch: the call's wall and CPU time, all threads' CPU time, and the
 * drain's. The calls are timed apart from the waits, which keep the driver's queue from filling. */
static void measure(bool with_zones)
{
    enum {
        BATCH = 500
    };
    tick(first);
    CHECK(cuStreamSynchronize(first));
    double wall = 0, own = 0, all = -read_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < count; i += BATCH) {
        own -= read_ns(CLOCK_THREAD_CPUTIME_ID);
        wall -= read_ns(CLOCK_MONOTONIC);
        for (int j = 0; j < BATCH && !with_zones; j++)
            tick(first);
        for (int j = 0; j < BATCH && with_zones; j++) {
            TANDEM_CUDA_ZONE(context, "one", first);
            tick(first);
        }
        wall += read_ns(CLOCK_MONOTONIC);
        own += read_ns(CLOCK_THREAD_CPUTIME_ID);
        CHECK(cuStreamSynchronize(first));
    }
    usleep(300000); /* for the last records */
    all += read_ns(CLOCK_PROCESS_CPUTIME_ID);
    double launches = (double)count;
    printf("%.1f %.1f %.1f %.1f\n", wall / launches, own / launches, all / launches,
           drain_ns() / launches);
}

static void cost(void)
{
    measure(false);
}

static void zone_cost(void)
{
    measure(true);
}

static void reset(void)
{
    for (int round = 0; round < 2; round++) {
        {
            TANDEM_CUDA_ZONE(context, "round", first);
            spin(first, MS, 0);
        }
        CHECK(cuStreamSynchronize(first));
        usleep((unsigned)count * 1000);
        CHECK(cuDevicePrimaryCtxReset(0));
        use_device(0);
        create_streams();
    }
    puts("work 2 " SPIN "\nzone 2 round");
}

static void forked(void)
{
    TANDEM_CUDA_ZONE_BEGIN(context, across, "across", first);
    spin(first, MS, 0);
    /* New threads allocate, and the child would inherit a sanitizer's allocator locked. */
    usleep(100000);
    pid_t child = fork();
    TANDEM_CUDA_ZONE_END(across);
    if (!child) {
        {
            TANDEM_CUDA_ZONE(context, "in the child", first);
        }
        tandem_cuda_calibrate(context);
        tandem_cuda_context_destroy(context);
        exit(0);
    }
    int status = 1;
    if (waitpid(child, &status, 0) != child || status)
        exit(1);
    tick(first);
    CHECK(cuStreamSynchronize(first));
    puts("work 1 " SPIN "\nwork 1 tick\nzone 1 across");
}

/* Exits with a kernel still running, and with the context not destroyed. */
static void abrupt(void)
{
    {
        TANDEM_CUDA_ZONE(context, "finished", first);
        tick(first);
    }
    CHECK(cuStreamSynchronize(first));
    {
        TANDEM_CUDA_ZONE(context, "running", first);
        spin(first, (uint64_t)count * MS, 0);
    }
    exit(0);
}

/* Is killed once the first zone has had time to be collected, with the second still running. */
static void killed(void)
{
    {
        TANDEM_CUDA_ZONE(context, "finished", first);
        tick(first);
    }
    CHECK(cuStreamSynchronize(first));
    usleep(500000);
    {
        TANDEM_CUDA_ZONE(context, "running", first);
        spin(first, 1000 * MS, 0);
    }
    raise(SIGKILL);
}

static void *on_own_stream(void *unused)
{
    CHECK(cuCtxSetCurrent(cuda));
    TANDEM_CUDA_ZONE(context, "own stream", CU_STREAM_PER_THREAD);
    CHECK(cuLaunchKernel_ptsz(tick_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return unused;
}

static void *help(void *unused)
{
    CHECK(cuCtxSetCurrent(cuda));
    spin(NULL, MS, 0);
    return unused;
}

static void default_streams(void)
{
    pthread_t threads[3];
    {
        TANDEM_CUDA_ZONE(context, "legacy", NULL);
        tick(first);
        tick(NULL);
        for (int i = 0; i < 3; i++)
            if (pthread_create(&threads[i], NULL, i ? on_own_stream : help, NULL))
                exit(1);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    }
    CHECK(cuCtxSynchronize());
    puts("work 4 tick\nwork 1 " SPIN "\nzone 1 legacy\nzone 2 own stream");
    puts("beneath legacy\nbeneath own stream");
}

/* The same, then a second device and a peer copy. */
static void places(void)
{
    default_streams();
    CUdeviceptr here, there;
    CUcontext other = cuda;
    CHECK(cuMemAlloc(&there, 256));
    use_device(1);
    CHECK(cuMemAlloc(&here, 256));
    {
        TANDEM_CUDA_ZONE(context, "peer", NULL);
        CHECK(cuMemcpyPeerAsync(there, other, here, cuda, 256, NULL));
    }
    CHECK(cuCtxSynchronize());
    puts("work 1 Memcpy PtoP\nzone 1 peer");
}

/* Work before, in and after a capture range. None is waited for until the end. */
static void range(void)
{
    CUgraphExec graph = capture_graph();
    for (int part = 0; part < 3; part++) {
        if (part == 1)
            CHECK(cuProfilerStart());
        TANDEM_CUDA_ZONE(context, "part", first);
        CHECK(cuGraphLaunch(graph, first));
        tick(first);
        if (part == 1)
            CHECK(cuProfilerStop());
    }
    CHECK(cuCtxSynchronize());
    puts("work 3 tick\nwork 1 " SPIN "\nzone 1 part");
}

static void misuse(void)
{
    CUdeviceptr memory;
    TANDEM_CUDA_ZONE_BEGIN(context, empty, "empty", first);
    if (cuLaunchKernel(tick_kernel, 0, 1, 1, 1, 1, 1, 0, first, NULL, NULL) == CUDA_SUCCESS ||
        cuMemAlloc(&memory, (size_t)1 << 50) == CUDA_SUCCESS)
        exit(1);
    TANDEM_CUDA_ZONE_END(empty);
    TANDEM_CUDA_ZONE_END(empty);

    TANDEM_CUDA_ZONE_BEGIN(context, outlives, "outlives the context", first);
    tick(first);
    tandem_cuda_context_destroy(context);
    context = NULL;
    TANDEM_CUDA_ZONE_END(outlives);
    TANDEM_CUDA_ZONE(context, "no context", first);
    CHECK(cuStreamSynchronize(first));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"mixed", mixed},         {"timed", timed},
                     {"many", many},           {"cost", cost},
                     {"reset", reset},         {"many-and-wait", many_and_wait},
                     {"fork", forked},         {"abrupt", abrupt},
                     {"zone-cost", zone_cost}, {"places", places},
                     {"misuse", misuse},       {"killed", killed},
                     {"range", range},         {"default-streams", default_streams}};
    size_t chosen = 0, known = sizeof scenarios / sizeof *scenarios;
    while (chosen < known && (argc < 2 || strcmp(argv[1], scenarios[chosen].name) != 0))
        chosen++;
    if (chosen == known) {
        fputs("usage: cuda-workload SCENARIO [NUMBER [LIBRARY TO LOAD FIRST]]\n", stderr);
        return 2;
    }
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (argc > 3 && !dlopen(argv[3], RTLD_NOW))
        return 1;

    CHECK(cuInit(0));
    use_device(0);
    if (tandem_cuda_context_create(&context) != TANDEM_OK)
        return 1;
    create_streams();
    scenarios[chosen].run();
    tandem_cuda_calibrate(context);
    tandem_cuda_context_destroy(context);
    return 0;
}
