#include "bench/harness.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/array.h"
#include "trace/format/clock.h"
#include "trace/format/host.h"

static char *scratch;
static int missed;

/* Returns the wait status. The output goes to files in the scratch folder. */
static int run_line(const char *line, struct measurement *measured)
{
    fflush(stdout);
    uint64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (!child) {
        if (freopen("stdout.txt", "w", stdout) && freopen("stderr.txt", "w", stderr))
            execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    int status = -1;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    *measured = (struct measurement){
        .wall_ns = (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns),
        .cpu_ns = 1e9 * (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                  1e3 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
        .peak_bytes = 1024.0 * (double)usage.ru_maxrss};
    char text[256], *at = text;
    host_read_text("stdout.txt", text, sizeof text);
    for (size_t i = 0; i < COUNT_OF(measured->printed); i++)
        measured->printed[i] = strtod(at, &at);
    return status;
}

static bool succeeds(char *line)
{
    bool success = !run_line(line, &(struct measurement){0});
    free(line);
    return success;
}

static void remove_scratch(void)
{
    setenv("BENCH_SCRATCH", scratch, 1);
    succeeds(text_format("rm -rf \"$BENCH_SCRATCH\""));
}

void bench_begin(const char *title)
{
    const char *temporary = getenv("TMPDIR"), *path = getenv("PATH");
    scratch = text_format("%s/tandem-bench-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch) || chdir(scratch)) {
        perror(scratch);
        exit(2);
    }
    atexit(remove_scratch);
    char *longer = text_format(BENCH_PATH ":%s", path ? path : "/usr/bin");
    setenv("PATH", longer, 1);
    free(longer);
    unsetenv("TANDEM_OUTPUT");
    unsetenv("TANDEM_PARTS");
    printf("\n%s (medians of %d)\n", title, bench_rounds());
}

int bench_rounds(void)
{
    const char *text = getenv("BENCH_ROUNDS");
    long rounds = text ? strtol(text, NULL, 10) : 5;
    return (int)MIN(MAX(rounds, 1), BENCH_ROUNDS_MAX);
}

__attribute__((format(printf, 2, 0))) static struct measurement
run_or_exit(const char *prefix, const char *format, va_list arguments)
{
    char *command = NULL;
    if (vasprintf(&command, format, arguments) < 0)
        exit(2);
    char *line = text_format("%s%s", prefix, command);
    struct measurement measured;
    if (run_line(line, &measured)) {
        char errors[4096];
        host_read_text("stderr.txt", errors, sizeof errors);
        fprintf(stderr, "`%s` failed:\n%s", line, errors);
        exit(2);
    }
    FREE_ALL(line, command);
    return measured;
}

struct measurement bench_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct measurement measured = run_or_exit("", format, arguments);
    va_end(arguments);
    return measured;
}

struct measurement bench_run_tracy(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct measurement measured = run_or_exit("with-tracy ", format, arguments);
    va_end(arguments);
    return measured;
}

enum tracy_setup bench_tracy_setup(const char *program)
{
    if (!succeeds(text_format("command -v %s && with-tracy", program))) {
        puts("  Tracy's rows are skipped: they need its client and a network namespace");
        return TRACY_ABSENT;
    }
    if (succeeds(text_format("command -v tracy-capture")))
        return TRACY_CAPTURED;
    puts("  Tracy runs with no tracy-capture, so its queue only grows, which is unfair to it");
    return TRACY_UNCAPTURED;
}

void series_add(struct series *series, double value)
{
    if (series->count < BENCH_ROUNDS_MAX)
        series->values[series->count++] = value;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double series_median(const struct series *series)
{
    struct series sorted = *series;
    qsort(sorted.values, (size_t)sorted.count, sizeof(double), compare_values);
    return sorted.count
               ? (sorted.values[sorted.count / 2] + sorted.values[(sorted.count - 1) / 2]) / 2
               : NAN;
}

double bench_file_bytes(const char *path)
{
    struct stat status;
    return stat(path, &status) ? NAN : (double)status.st_size;
}

static void print_row(const char *what, double value, const char *unit, const char *relation,
                      double target, bool met)
{
    if (isnan(value)) {
        printf("  %-58s %10s\n", what, "skipped");
    } else if (!relation) {
        printf("  %-58s %10.2f %s\n", what, value, unit);
    } else {
        printf("  %-58s %10.2f %-10s %s %g: %s\n", what, value, unit, relation, target,
               met ? "met" : "MISSED");
        missed |= !met;
    }
}

void bench_report(const char *what, double value, const char *unit)
{
    print_row(what, value, unit, NULL, 0, true);
}

void bench_at_most(const char *what, double value, const char *unit, double target)
{
    print_row(what, value, unit, "at most", target, value <= target);
}

void bench_at_least(const char *what, double value, const char *unit, double target)
{
    print_row(what, value, unit, "at least", target, value >= target);
}

int bench_status(void)
{
    return missed;
}
