/* What the benchmarks share: running a program and measuring it, medians, and the table of
 * targets. A benchmark exits with bench_status(). */
#ifndef TANDEM_BENCH_HARNESS_H
#define TANDEM_BENCH_HARNESS_H

#include <stddef.h>

/* Moves into a scratch folder that is removed at exit, puts the command and the benchmarks'
 * programs on PATH, and prints `title`. */
void bench_begin(const char *title);

/* How many times to repeat each measurement: BENCH_ROUNDS, or 5. At most BENCH_ROUNDS_MAX. Take
 * the things to be compared in turn within each round, so that noise falls on all alike. */
#define BENCH_ROUNDS_MAX 64
int bench_rounds(void);

struct measurement {
    double wall_ns;
    double cpu_ns;     /* of all its threads and processes */
    double peak_bytes; /* of its largest process */
    double printed[4]; /* the first numbers on its stdout */
};

/* Runs a shell command line. If it fails, shows its stderr and exits. */
__attribute__((format(printf, 1, 2))) struct measurement bench_run(const char *format, ...);

/* Tracy's client listens and broadcasts, so it runs only in a network namespace of its own. */
enum tracy_setup {
    TRACY_ABSENT,     /* the program was not built, or no namespace can be made */
    TRACY_UNCAPTURED, /* no tracy-capture on PATH: its queue only grows, which is unfair to it */
    TRACY_CAPTURED
};
enum tracy_setup bench_tracy_setup(const char *program);

/* The same as bench_run(), for a program linked to Tracy. A capture goes to ./peer.tracy. */
__attribute__((format(printf, 1, 2))) struct measurement bench_run_tracy(const char *format, ...);

/* One quantity over the rounds. Zero-initialised is empty. */
struct series {
    double values[BENCH_ROUNDS_MAX];
    int count;
};
void series_add(struct series *series, double value);

/* NAN if it is empty. */
double series_median(const struct series *series);

double bench_file_bytes(const char *path);

/* A row of the table. A value of NAN shows as skipped, and is neither met nor missed. */
void bench_report(const char *what, double value, const char *unit);
void bench_at_most(const char *what, double value, const char *unit, double target);
void bench_at_least(const char *what, double value, const char *unit, double target);

/* 1 if a target was missed. */
int bench_status(void);

#endif
