/* What a process's events mean. Each call goes through them in time order and reports as it goes,
 * so that memory follows what is live at once and not the length of the trace.
 *
 * Each gives a list of the things it found, numbered in order of appearance, with their totals.
 * `visit` may be NULL; what it is passed lasts for the call only. */
#ifndef TANDEM_TOOL_ANALYSIS_REPLAY_H
#define TANDEM_TOOL_ANALYSIS_REPLAY_H

#include "tool/analysis/histogram.h"
#include "trace/events.h"

/* ---- Frames --------------------------------------------------------------------------------- */

struct frame_series {
    const char *name; /* "Frames" for the main one */
    bool main, continuous;
    uint64_t marks;     /* calls that marked, or began, a frame */
    uint64_t count;     /* frames with both a start and an end */
    uint64_t unmatched; /* begins with no end, and ends with no begin */
    uint64_t total_ns, min_ns, max_ns;
    struct histogram durations;
    int64_t open_ns; /* the start of the frame that the trace ends in, or INT64_MIN */
};
typedef ARRAY(struct frame_series) frame_series_list;

struct frame {
    uint32_t series;
    uint64_t number; /* from 0; a continuous series' first frame starts at its first mark */
    int64_t start_ns, end_ns;
    const char *name; /* its series' */
};

frame_series_list frames_replay(struct trace *trace, const struct trace_process *process,
                                void (*visit)(void *context, const struct frame *frame),
                                void *context);
void frames_free(frame_series_list *list);

struct frame_image {
    int64_t ns; /* when it was recorded */
    uint32_t width, height, frames_ago;
    const uint8_t *pixels; /* RGBA, from the top row */
};

/* Visits the whole images that were recorded in the window, and returns how many there were. */
uint64_t frame_images_replay(struct trace *trace, const struct trace_process *process,
                             struct trace_window window,
                             void (*visit)(void *context, const struct frame_image *image),
                             void *context);

/* ---- Plots ---------------------------------------------------------------------------------- */

struct plot {
    const char *name;
    struct trace_plot_style style;
    uint64_t count;
    double min, max, sum, last; /* of the finite values */
};
typedef ARRAY(struct plot) plot_list; /* free(list.items) frees it */

struct plot_point {
    uint32_t plot;
    int64_t ns;
    double value;
    const struct plot *so_far;
};

plot_list plots_replay(struct trace *trace, const struct trace_process *process,
                       void (*visit)(void *context, const struct plot_point *point), void *context);

/* The value of an EVENT_PLOT. */
double plot_value(const struct trace_event *event);

/* ---- Messages ------------------------------------------------------------------------------- */

static inline const char *message_severity(const struct trace_event *event)
{
    static const char *const words[] = {"trace", "debug", "info", "warning", "error", "fatal"};
    return words[MIN(event->fields[MESSAGE_SEVERITY], COUNT_OF(words) - 1)];
}

/* ---- Memory --------------------------------------------------------------------------------- */

/* Allocations that are still live at the end, and have the same call stack or none. */
struct live_group {
    uint64_t count, bytes;
    int64_t first_ns;
    struct bytes callstack;
};

struct memory_pool {
    const char *name; /* "Memory" for the default one */
    uint64_t allocations, frees, allocated_bytes;
    uint64_t live_count, live_bytes, peak_bytes;
    int64_t peak_ns;
    /* Misuse. A pause hides one half of a pair, so after one these are not counted. */
    uint64_t unknown_frees, double_allocations;
    ARRAY(struct live_group) live; /* most bytes first */
};
typedef ARRAY(struct memory_pool) memory_pool_list;

struct memory_change {
    uint32_t pool;
    int64_t ns;
    uint64_t live_bytes; /* afterwards */
    const char *name;    /* its pool's */
};

memory_pool_list memory_replay(struct trace *trace, const struct trace_process *process,
                               void (*visit)(void *context, const struct memory_change *change),
                               void *context);
void memory_free(memory_pool_list *list);

/* ---- Locks ---------------------------------------------------------------------------------- */

/* How long one thread waited while another held the lock. Shared holders split the time,
 * while they and the waiters make at most this many pairs; otherwise the holder is NULL. */
#define LOCK_PAIRS_MAX 4096
struct lock_blame {
    const struct trace_track *waiter, *holder;
    int64_t ns;
};

struct lock {
    char *name; /* its address, if it was given none */
    uint32_t site;
    uint64_t acquisitions, contended; /* contended: another thread held it during the wait */
    int64_t wait_ns, max_wait_ns, hold_ns, max_hold_ns;
    ARRAY(struct lock_blame) blames; /* longest first */
};
typedef ARRAY(struct lock) lock_list;

/* Reported when it ends. */
struct lock_interval {
    uint32_t lock;
    const struct trace_track *thread;
    const struct trace_track *blocker; /* of a wait: the last thread to hold the lock during it */
    int64_t start_ns, end_ns;
    uint32_t site; /* of a hold that was marked */
    bool waiting, shared, unfinished;
};

lock_list locks_replay(struct trace *trace, const struct trace_process *process,
                       void (*visit)(void *context, const struct lock_interval *interval),
                       void *context);
void locks_free(lock_list *list);

#endif
