/* An open trace: its processes and tracks, and what went wrong. Opening reads the index and the
 * GPU records; zones are read on demand, through trace/query.h.
 *
 * Times are nanoseconds on the first host's CLOCK_MONOTONIC_RAW. Texts are the program's bytes:
 * they may hold anything, and need not be UTF-8. Once open, a trace may be read by many threads. */
#ifndef TANDEM_TRACE_TRACE_H
#define TANDEM_TRACE_TRACE_H

#include <stdatomic.h>

#include "trace/array.h"
#include "trace/format/note.h"

/* Adds to a sum of lengths. Times lie within 2^60 of 0, but a file may hold any number of lengths.
 * So a sum stops at 2^61, or 73 years, and a few sums can still be added up. */
static inline void add_ns(int64_t *sum_ns, int64_t ns)
{
    const int64_t most = INT64_C(1) << 61;
    *sum_ns = MAX(MIN(*sum_ns + ns, most), -most);
}

struct trace_site {
    char *name, *function, *file;
    uint32_t line, color;
};

struct trace_module {
    char *path, *build_id;
    uint64_t bias, start, size;
    int64_t seen_ns; /* an address belongs to the last module seen there before its zone ended */
};

struct trace_problem {
    char *text;
    uint32_t site; /* 0: no particular place */
    uint64_t count;
};

/* A time during which the recorder made a thread wait, or dropped its records. */
struct trace_stall {
    int64_t start_ns, end_ns;
    bool dropped;
};

struct trace_plot_style {
    uint32_t site; /* whose name is the plot's */
    uint32_t unit; /* tandem_plot_unit */
    uint32_t color;
    bool steps, filled;
};

struct trace_pause {
    int64_t start_ns, end_ns;
};

/* A stretch in which a fiber ran. */
struct trace_fiber_run {
    int64_t start_ns, end_ns;
    int64_t ran_before_ns; /* in the earlier runs */
    const struct trace_track *thread;
};

enum trace_ending {
    ENDING_MISSING, /* the trace stops short: the file was cut, or the spool is not here */
    ENDING_RUNNING,
    ENDING_EXITED,
    ENDING_RECOVERED /* it died or called exec, and its spool was folded in */
};

struct trace_process {
    uint32_t index; /* in trace.processes */
    uint32_t pid, parent_pid;
    int32_t rank;        /* under torchrun, MPI or Slurm, or -1 */
    uint32_t host_index; /* in trace.hosts */
    char *host;
    char *label;        /* "rank 3 on node7", or "pid 512 on node7" if it has no rank */
    char *command;      /* the arguments, joined by spaces */
    char *name;         /* the program's file name */
    bool forked;        /* from a process that was recording, with no exec since */
    bool counts_cycles; /* its zones are timed by the cycle counter, and not by the OS clock */
    enum trace_ending ending;
    int64_t start_ns, end_ns;
    int64_t wall_start_ns; /* CLOCK_REALTIME when it began to record */
    uint64_t dropped_zones, dropped_others;
    ARRAY(struct trace_site) sites; /* by id; use trace_site() */
    ARRAY(struct trace_module) modules;
    ARRAY(struct trace_problem) problems;
    ARRAY(struct trace_plot_style) plot_styles; /* the last for a name counts */
    ARRAY(char *) app_info;
    ARRAY(struct trace_pause) pauses; /* in time order */
    struct process_index *contents;   /* private to trace/ */
};

enum trace_track_kind {
    TRACK_THREAD,
    TRACK_ASYNC, /* a process's asynchronous zones */
    TRACK_GPU    /* one queue */
};

/* How well a GPU's clock is known. */
struct trace_gpu_clock {
    uint64_t samples;
    uint32_t segments;      /* more than 1: the clock stepped, or was synchronised afresh */
    double drift_ppm;       /* of the device's clock against its nominal period */
    double drift_limit_ppm; /* the error bounds hold while the rate stays this near that */
    bool samples_rejected;  /* the driver's calibration contradicted causality */
};

struct trace_track {
    uint32_t index; /* in trace.tracks */
    enum trace_track_kind kind;
    struct trace_process *process;
    char *name;
    uint64_t zones;      /* finished */
    uint64_t unfinished; /* open, or submitted and not completed, when the trace ends */
    uint32_t rows;       /* one more than the greatest trace_zone.row */
    int64_t first_ns, last_ns;

    /* TRACK_THREAD */
    uint32_t tid; /* 0 for a fiber */
    bool fiber;
    ARRAY(struct trace_fiber_run) runs; /* a fiber's, in time order */
    ARRAY(struct trace_stall) stalls;   /* in time order */

    /* TRACK_GPU */
    const char *api; /* "OpenCL", "CUDA" and so on */
    char *device, *method;
    uint32_t device_id; /* the same for the queues of a process that share a device's clock */
    struct trace_gpu_clock clock;
    uint64_t untimed; /* work that failed or had no usable stamps; it is in no batch */
    int64_t error_mean_ns, error_max_ns;

    struct track_index *contents; /* private to trace/ */
};

/* Running totals since the thread began. */
struct trace_usage_sample {
    int64_t ns;
    int64_t running_ns, queued_ns; /* on a processor; ready, and waiting for one */
    uint64_t minor_faults, major_faults;
};

/* How one thread was scheduled, as `tandem record` saw it from outside. */
struct trace_usage {
    uint32_t pid, tid;
    char *boot_id, *process_name, *name;
    const struct trace_process *process; /* NULL if it recorded nothing itself */
    const struct trace_track *track;     /* likewise */
    ARRAY(struct trace_usage_sample) samples;
};

/* The bound on a host's error holds while two hosts' clocks run within the first of these of each
 * other, and their ratio stays within the second of its mean. */
#define HOST_DRIFT_LIMIT_PPM 200
#define HOST_WANDER_LIMIT_PPM 2

/* One boot of a machine. Its processes share a clock. */
struct trace_host {
    const struct trace_process *first; /* in the order of the files */
    /* The host that exchanges tie it to. If that is itself, then only its wall clock places it
     * against the first host, with an error that is not known, and the rest is 0. */
    uint32_t reference;
    int64_t error_ns;      /* the most that its times are off against that host's */
    double drift_ppm;      /* how much faster its clock is */
    int64_t wall_ahead_ns; /* how far its wall clock was ahead */
};

struct trace {
    ARRAY(struct trace_host) hosts;          /* times are on the first one's clock */
    ARRAY(struct trace_process *) processes; /* in order of start */
    /* By process: threads in order of their first record, asynchronous zones, then GPU queues.
     * Threads that did nothing, and Tandem's own, are left out. */
    ARRAY(struct trace_track *) tracks;
    ARRAY(struct trace_usage) usage;
    int64_t start_ns, end_ns;
    uint64_t file_bytes;
    ARRAY(char *) notices; /* what the user should be told: damage found, spools folded in */
    bool damaged;          /* bytes or whole blocks were found missing when it was opened */
    /* Chunks that failed their checksum when read, and the zones in them. Each counts once. */
    _Atomic uint64_t damaged_chunks, damaged_zones;
    struct trace_index *contents; /* private to trace/ */
};

enum trace_open_flags {
    TRACE_SUMMARIES = 1, /* keep what trace_piece_summary() needs */
    TRACE_NO_FIELDS = 2  /* faster: payloads are not decoded into numbers and strings */
};

/* Opens the files as one timeline, after folding in what dead processes left beside them.
 * On failure returns NULL and sets `*error` to a message that the caller frees. */
struct trace *trace_open(const char *const *paths, size_t count, unsigned flags, char **error);
void trace_close(struct trace *trace);

/* Only folds in the spools of the file's dead processes. */
void trace_recover(const char *path);

/* Never NULL: a site whose definition was lost is named "(unknown)". */
const struct trace_site *trace_site(const struct trace_process *process, uint32_t id);

/* How many tracks from `first` on belong to its process. */
static inline size_t trace_process_tracks(const struct trace *trace, size_t first)
{
    size_t end = first + 1;
    while (end < trace->tracks.count &&
           trace->tracks.items[end]->process == trace->tracks.items[first]->process)
        end++;
    return end - first;
}

/* Whether a pause began between two moments, so that events in between may be missing. */
bool trace_paused_between(const struct trace_process *process, int64_t from_ns, int64_t to_ns);

/* How much of the time between two moments a fiber was suspended. */
int64_t trace_suspended_ns(const struct trace_track *fiber, int64_t from_ns, int64_t to_ns);

/* Checks every chunk's checksum, and counts the failures in the trace. */
void trace_verify(struct trace *trace);

#endif
