/* Predicts how a serial run with Advisor's annotations would speed up on several cores.
 * docs/suitability.md states the model. */
#ifndef TANDEM_TOOL_ANALYSIS_SUITABILITY_H
#define TANDEM_TOOL_ANALYSIS_SUITABILITY_H

#include "trace/events.h"

#define SUITABILITY_CORES_MAX 4096
#define SUITABILITY_COUNTS_MAX 16

/* What a parallel runtime adds to each instance. */
struct overheads {
    int64_t site_ns, task_ns, lock_ns;
};

struct suitability_options {
    unsigned cores[SUITABILITY_COUNTS_MAX]; /* the core counts to predict for */
    size_t count;
    size_t chosen; /* the one of them for which the time lost is explained */
    struct overheads overheads;
};

enum limit {
    LIMIT_SERIAL,
    LIMIT_IMBALANCE,
    LIMIT_LOCKS,
    LIMIT_SMALL_TASKS,
    LIMITS,
    LIMIT_NONE = LIMITS
};

struct prediction {
    double serial_ns;
    double parallel_ns[SUITABILITY_COUNTS_MAX]; /* for each of the core counts */
    double lost_ns[LIMITS];                     /* what each adds to a perfect speed-up's time */
};

/* Sites of one name are one. An instance inside another of the same site is part of that one. */
struct site_prediction {
    const char *name;
    uint64_t instances, tasks;
    double task_ns; /* of the tasks directly inside it */
    struct prediction prediction;
};

struct finding {
    const char *kind; /* "unbalanced", "lock order", "lock held" or "not serial" */
    char *text;
    uint64_t count;
};

struct suitability {
    struct prediction program;
    double paused_ns;                    /* left out of every time */
    ARRAY(struct site_prediction) sites; /* longest first */
    ARRAY(struct finding) findings;
};

/* Its texts last while the trace is open. */
struct suitability suitability_compute(struct trace *trace,
                                       const struct suitability_options *options);
void suitability_free(struct suitability *suitability);

static inline double prediction_speedup(const struct prediction *prediction, size_t index)
{
    return prediction->parallel_ns[index] > 0
               ? prediction->serial_ns / prediction->parallel_ns[index]
               : 1;
}

/* The greatest loss, unless all of them together are under a tenth of the time. */
enum limit prediction_limit(const struct prediction *prediction, size_t chosen);

#endif
