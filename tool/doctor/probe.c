/* The probe's start, and the subjects that need no GPU. */
#include "tool/doctor/probe.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/format/clock.h"

static void *library;

bool probe_load(const char *file)
{
    library = dlopen(file, RTLD_NOW);
    if (!library)
        puts(dlerror());
    return library;
}

void (*probe_function(const char *name))(void)
{
    void *address = dlsym(library, name);
    if (!address) {
        puts(dlerror());
        exit(PROBE_FAILED);
    }
    void (*function)(void);
    memcpy(&function, &address, sizeof function);
    return function;
}

bool probe_succeeded(const char *name, int error)
{
    if (error)
        printf("%s gives error %d\n", name, error);
    return !error;
}

static enum probe_result probe_zones(void)
{
    for (int batch = 0; batch < 20; batch++) {
        TANDEM_ZONE(PROBE_BATCH);
        for (int i = 0; i < PROBE_BATCH_ZONES; i++) {
            TANDEM_ZONE("empty");
        }
    }
    return PROBE_DONE;
}

static void *read_clock(void *unused)
{
    for (int i = 0; i < 100; i++) {
        TANDEM_ZONE_AS(zone, PROBE_READING);
        tandem_zone_set_value(zone, clock_read_ns(CLOCK_MONOTONIC_RAW));
    }
    return unused;
}

/* A thread on each processor, because each has a counter of its own. */
static enum probe_result probe_clock(void)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return PROBE_FAILED;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        pthread_t thread;
        if (sched_setaffinity(0, sizeof one, &one) ||
            pthread_create(&thread, NULL, read_clock, NULL))
            return PROBE_FAILED;
        pthread_join(thread, NULL);
    }
    return PROBE_DONE;
}

/* Exported, so that its name outlasts stripping. */
__attribute__((visibility("default"))) enum probe_result probe_stacks(void);
enum probe_result probe_stacks(void)
{
    TANDEM_ZONE_AS(zone, PROBE_STACK);
    tandem_zone_set_callstack(zone, 4);
    return PROBE_DONE;
}

static enum probe_result probe_usage(void)
{
    for (uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
         clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < 20 * NS_PER_MS;)
        ;
    return PROBE_DONE;
}

/* Does what an annotated program does first. Another tool's collector is left alone. */
static enum probe_result load_collector(const char *variable, const char *entry)
{
    const char *file = getenv(variable);
    if (!file || !strstr(basename(file), "tandem") || !probe_load(file))
        return PROBE_FAILED;
    probe_function(entry);
    return PROBE_DONE;
}

static enum probe_result probe_nvtx(void)
{
    return load_collector("NVTX_INJECTION64_PATH", "InitializeInjectionNvtx2");
}

static enum probe_result probe_itt(void)
{
    return load_collector("INTEL_LIBITTNOTIFY64", "__itt_api_init");
}

static enum probe_result probe_mpi(void)
{
    library = RTLD_DEFAULT;
    probe_function("MPI_Wait");
    return PROBE_DONE;
}

static const struct {
    const char *subject;
    enum probe_result (*run)(void);
} probes[] = {
    {"zones", probe_zones},   {"clock", probe_clock}, {"stacks", probe_stacks},
    {"threads", probe_usage}, {"NVTX", probe_nvtx},   {"ITT", probe_itt},
    {"MPI", probe_mpi},
#if ATTACH_CUDA
    {"CUDA", probe_cuda},
#endif
#if ATTACH_OPENCL
    {"OpenCL", probe_opencl},
#endif
#if ATTACH_VULKAN
    {"Vulkan", probe_vulkan},
#endif
};

int main(int argc, char **argv)
{
    alarm(PROBE_SECONDS_MAX);
    setvbuf(stdout, NULL, _IOLBF, 0);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    for (size_t i = 0; argc == 2 && i < COUNT_OF(probes); i++)
        if (!strcmp(argv[1], probes[i].subject))
            return (int)probes[i].run();
    puts("This program is for `tandem doctor` to run.");
    return PROBE_FAILED;
}
