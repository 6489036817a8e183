/* The tracks that are not made of zones. Building them replays each process's events once, into
 * series that can be read by the pixel. Once built, they may be read by many threads. */
#ifndef TANDEM_VIEWER_EVENTS_H
#define TANDEM_VIEWER_EVENTS_H

#include "tool/analysis/replay.h"
#include "tool/analysis/series.h"
#include "trace/pixels.h"

/* What an item's value and detail are. */
enum event_track_kind {
    EVENTS_FRAMES,   /* the length; the frame's number */
    EVENTS_MESSAGES, /* the severity; where the store has a message_head and the attributes */
    EVENTS_LOCK,     /* the length; a lock_detail. There is a row for each thread */
    EVENTS_PLOT,     /* the value */
    EVENTS_MEMORY,   /* the live bytes */
    EVENTS_USAGE     /* a rate that holds until the next item. The rows are enum usage_row */
};

enum usage_row {
    USAGE_RUNNING, /* percent */
    USAGE_QUEUED,  /* percent */
    USAGE_FAULTS,  /* each second */
    USAGE_ROWS
};

#define NO_THREAD ((UINT32_C(1) << 29) - 1)

struct message_head {
    uint32_t thread; /* in trace.tracks, or NO_THREAD */
    uint32_t color;
};

union lock_detail {
    uint64_t bits;
    struct {
        uint32_t lock;
        uint32_t other : 29; /* a wait's blocker in trace.tracks, or NO_THREAD; a hold's site */
        uint32_t waiting : 1, shared : 1, unfinished : 1;
    };
};

struct event_row {
    struct series series;
    const struct trace_track *thread; /* of a lock's row; may be NULL */
};

struct event_track {
    enum event_track_kind kind;
    const struct trace_process *process; /* NULL for the usage of one that recorded nothing */
    const char *name;
    ARRAY(struct event_row) rows;
    union {
        struct frame_series *frames;
        const struct lock *lock; /* NULL for the track that the least busy locks share */
        const struct plot *plot;
        const struct memory_pool *pool;
        const struct trace_usage *usage;
    };
};

struct process_events {
    frame_series_list frames;
    lock_list locks;
    plot_list plots;
    memory_pool_list pools;
    struct series images; /* an item's times are its frame's number; its detail is its time */
};

struct events {
    struct trace *trace;
    struct series_store store;
    ARRAY(struct event_track *) tracks; /* the page numbers them on from trace.tracks */
    struct process_events *processes;
    struct series gpu_busy; /* the stretches in which any queue was working */
};

struct events *events_build(struct trace *trace);
void events_destroy(struct events *events);

static inline bool events_are_plotted(const struct event_track *track)
{
    return track->kind >= EVENTS_PLOT;
}

struct message {
    struct message_head head;
    struct bytes text, callstack;
};

/* The result points into `buffer`. */
struct message events_message(const struct events *events, const struct series_item *item,
                              struct buffer *buffer);

/* ---- event_pixels.c ------------------------------------------------------------------------- */

/* More flags for a pixel_box. */
enum {
    BOX_MESSAGE = 4,
    BOX_WAIT = 8
};

/* The points of one row that fall in one column. */
struct plot_column {
    double ns, row, least, most, latest;
};

struct event_answer {
    struct pixel_answer pixels;
    ARRAY(struct pixel_cell) cells;
    ARRAY(struct plot_column) plot; /* by row, with the nearest point on each side of the window */
};

/* The query's track and budget are not used. */
void events_query(const struct events *events, const struct event_track *track,
                  const struct pixel_query *query, struct event_answer *answer);
void event_answer_free(struct event_answer *answer);

/* The item that a pointer at `at_ns` means. False if there is none. */
bool events_pick(const struct events *events, const struct event_track *track, uint32_t row,
                 int64_t at_ns, int64_t step_ns, struct series_item *item);

uint32_t events_tint(const struct events *events, const struct event_track *track,
                     const struct series_item *item);

/* The caller frees it. */
char *events_name(const struct events *events, const struct event_track *track,
                  const struct series_item *item);

#endif
