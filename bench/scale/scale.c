/* Whether time and memory grow faster than the job: each command on a trace with N of one thing,
 * and on one with ten times as many. Usage: bench-scale [SHAPE...]. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/harness.h"
#include "trace/array.h"

/* Ten times, with room for a sort's logarithm and for outgrowing the processor's caches. */
#define TIME_GROWTH_MAX 20
#define MEMORY_GROWTH_MAX 10

static const struct shape {
    const char *name, *program;
    long count; /* the larger */
} shapes[] = {
    {"sites", "scale-shapes", 200000},        {"names", "scale-shapes", 200000},
    {"depth", "scale-shapes", 100000},        {"threads", "scale-shapes", 10000},
    {"processes", "scale-shapes", 2000},      {"fibers", "scale-shapes", 20000},
    {"async", "scale-shapes", 200000},        {"contexts", "scale-shapes", 10000},
    {"launches", "scale-shapes", 1000000},    {"overlap", "scale-shapes", 100000},
    {"plots", "scale-shapes", 20000},         {"frames", "scale-shapes", 1000000},
    {"allocations", "scale-shapes", 2000000}, {"locks", "scale-shapes", 200000},
    {"streams", "scale-shapes", 1000000},     {"domains", "scale-nvtx", 50000},
    {"queues", "scale-opencl", 2000},
};

static const struct command {
    const char *name, *line; /* the first makes the trace */
} commands[] = {
    {"record", "tandem record --force -o t $PROGRAM"},
    {"stats", "tandem stats t"},
    {"info", "tandem info t"},
    {"report", "tandem report t"},
    {"diff", "tandem diff t t"},
    {"perfetto", "tandem export t --format perfetto"},
    {"chrome", "tandem export t --format chrome"},
    {"csv", "tandem export t --format csv"},
    {"sqlite", "tandem export t --format sqlite -o t.sqlite"},
    {"view", "scale-view t"},
};

struct cost {
    double cpu_ms, megabytes;
};

static void measure(const struct shape *shape, long count, struct cost costs[COUNT_OF(commands)])
{
    char *program = text_format("%s %s %ld", shape->program, shape->name, count);
    setenv("PROGRAM", program, 1);
    free(program);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct series cpu = {0}, memory = {0};
        for (int round = 0; round < bench_rounds(); round++) {
            struct measurement run = bench_run("exec %s >/dev/null", commands[i].line);
            series_add(&cpu, run.cpu_ns / 1e6);
            series_add(&memory, run.peak_bytes / 1e6);
        }
        costs[i] = (struct cost){series_median(&cpu), series_median(&memory)};
    }
}

static void compare(const struct shape *shape)
{
    printf(" %ld and %ld %s\n", shape->count / 10, shape->count, shape->name);
    double time_growth = NAN, memory_growth = NAN;
    if (bench_run("command -v %s | wc -l", shape->program).printed[0] > 0) {
        struct cost small[COUNT_OF(commands)], large[COUNT_OF(commands)];
        measure(shape, shape->count / 10, small);
        measure(shape, shape->count, large);
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            printf("    %-9s %7.0f and %7.0f ms of CPU, %5.0f and %5.0f MB\n", commands[i].name,
                   small[i].cpu_ms, large[i].cpu_ms, small[i].megabytes, large[i].megabytes);
            time_growth = fmax(time_growth, large[i].cpu_ms / small[i].cpu_ms);
            memory_growth = fmax(memory_growth, large[i].megabytes / small[i].megabytes);
        }
    }
    bench_at_most("worst growth of time", time_growth, "x", TIME_GROWTH_MAX);
    bench_at_most("worst growth of memory", memory_growth, "x", MEMORY_GROWTH_MAX);
}

int main(int argc, char **argv)
{
    bench_begin("Ten times the size");
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        bool wanted = argc == 1;
        for (int a = 1; a < argc; a++)
            wanted |= !strcmp(argv[a], shapes[i].name);
        if (wanted)
            compare(&shapes[i]);
    }
    return bench_status();
}
