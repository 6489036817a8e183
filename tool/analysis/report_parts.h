/* What the report's parts share. */
#ifndef TANDEM_TOOL_ANALYSIS_REPORT_PARTS_H
#define TANDEM_TOOL_ANALYSIS_REPORT_PARTS_H

#include "tool/analysis/probes.h"
#include "tool/json.h"
#include "trace/progress.h"

struct tally {
    uint64_t count;
    int64_t ns;
    struct stretch longest;
};

static inline int64_t stretch_ns(struct stretch stretch)
{
    return stretch.end_ns - stretch.start_ns;
}

static inline void tally_add(struct tally *into, struct tally from)
{
    if (!(into->count || into->ns) || stretch_ns(from.longest) > stretch_ns(into->longest))
        into->longest = from.longest;
    into->count += from.count;
    add_ns(&into->ns, from.ns);
}

/* What is measured for each path of CPU zones. */
enum measure {
    MEASURE_IDLE,    /* a device had nothing to do while it ran */
    MEASURE_BLOCKED, /* it waited for a device */
    /* The others are about the work that it launched. */
    MEASURE_GPU,
    MEASURE_TINY, /* the time is the device's idle time just before each */
    MEASURE_TRANSFER,
    MEASURE_BLOCKING,
    MEASURE_PAGEABLE,
    MEASURES
};

enum probe_kind {
    PROBE_IDLE,    /* tag: the device */
    PROBE_BLOCKED, /* tag: 1 unless it continues a wait that was counted */
    PROBE_LAUNCH,  /* tag: a bit for each measure; ns: its length; other_ns: the gap before it */
    PROBE_BATCH,   /* the same, of what encloses launches: its own time counts, but it does not */
    PROBE_NCCL
};

/* The length of a union of intervals that come in order of their starts. */
struct cover {
    int64_t until_ns, ns;
};

/* Of a device, or of one queue. */
struct activity {
    int64_t first_ns;
    struct cover busy, compute, transfer, either; /* either: compute or transfer */
    uint64_t commands;
    /* These add up to the time between the first and the last command that it was not busy. */
    int64_t unsubmitted_ns, latency_ns, waiting_ns, pacing_ns, paused_ns;
};

struct device {
    const struct trace_track *first_queue;
    struct activity activity;
};

struct stall {
    struct stretch stretch;
    uint32_t path;
};

/* How one process waited for others. */
struct communication {
    const struct trace_track *mpi_thread; /* the one that was longest in MPI */
    int64_t mpi_ns, nccl_ns, both_ns;
};

struct report {
    struct trace *trace;
    struct trace_window window;
    struct progress *progress; /* the caller's, or NULL */
    struct paths *paths;
    struct probes *probes;

    ARRAY(struct device) devices;
    struct activity *queues;             /* by track */
    uint32_t *device_of;                 /* by track */
    struct communication *communication; /* by process */

    ARRAY(struct tally) by_path[MEASURES];
    struct tally patterns[MEASURES];    /* from MEASURE_TINY on, with a GPU track's example */
    const struct trace_site *tiny_site; /* the commonest tiny kernel, if one is most of them */
    uint64_t tiny_votes, launches;
    int64_t restart_ns; /* idle time between a host's wait and the start of the next work */

    ARRAY(struct stall) stalls; /* the longest stretches of MEASURE_IDLE */
    int64_t least_stall_ns;
};

static inline int64_t report_clip(const struct report *report, int64_t ns)
{
    return MIN(MAX(ns, report->window.from_ns), report->window.to_ns);
}

static inline int64_t report_length(const struct report *report, int64_t from_ns, int64_t to_ns)
{
    return report_clip(report, to_ns) - report_clip(report, from_ns);
}

static inline int64_t activity_idle_ns(const struct activity *of)
{
    return of->unsubmitted_ns + of->latency_ns + of->waiting_ns + of->pacing_ns;
}

/* report_gpu.c: goes through every device's work and every wait for it, and asks the probes. */
void report_sweep(struct report *report);
void report_add_devices(const struct report *report, json_t *out);

/* report_zones.c: takes the probes' answers, and makes rows of them. */
probe_answer report_take_answer;
void report_add_zones(struct report *report, json_t *out);
json_t *report_rows(struct report *report, enum measure measure, size_t most);

/* report_host.c */
void report_add_locks(const struct report *report, json_t *out);
void report_add_frames(const struct report *report, json_t *out);

/* report_ranks.c. The visitor is NULL unless there are several ranks; it must see every batch
 * before report_take_mpi() frees it. */
struct trace_visitor *report_mpi_visitor(struct report *report);
void report_take_mpi(struct report *report, struct trace_visitor *visitor);
void report_add_ranks(const struct report *report, json_t *out);

/* report_findings.c: from the other parts' results in `out`. */
void report_add_findings(struct report *report, json_t *out);

/* Sets `track`, `start_ns` and `end_ns`. */
void set_stretch(json_t *object, struct stretch stretch);

/* Sets `pid`, `process` and `rank`. */
void set_process(json_t *object, const struct trace_process *process);

/* Puts `row`, which it takes over, among the `most` rows with the greatest `key`. */
void keep_greatest(json_t *rows, json_t *row, const char *key, size_t most);

#endif
