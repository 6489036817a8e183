/* Reading zones. They come in batches, each from one track and in no particular order. */
#ifndef TANDEM_TRACE_QUERY_H
#define TANDEM_TRACE_QUERY_H

#include "trace/trace.h"

struct trace_zone {
    int64_t start_ns, end_ns; /* an unfinished zone runs to its process's end */
    int64_t self_ns;          /* less the time in zones directly inside it */
    uint32_t site;
    uint32_t row;        /* its depth on a thread; elsewhere a lane, so that none overlap */
    uint32_t attributes; /* an index into trace_batch.strings; 0 is empty */
};

/* What a zone on a GPU or asynchronous track has besides. */
struct trace_span {
    uint64_t id;                      /* unique within the process */
    const struct trace_track *origin; /* the thread that began it; NULL if unknown */
    int64_t submit_ns;                /* when it did; start_ns if unknown */
    int64_t error_ns;                 /* the true start and end are within this of the given ones */
    uint32_t depth;
    enum gpu_work work;
};

/* Valid until the next read with the same cursor. */
struct trace_batch {
    const struct trace_track *track;
    size_t count;
    const struct trace_zone *zones;
    const struct trace_span *spans; /* NULL on a thread; otherwise one for each zone */
    const struct bytes *strings;    /* attributes, to be read with attribute_next() */
    size_t string_count;
    bool unfinished; /* all of these zones are. Unfinished GPU work starts at its submit */
};

static inline uint32_t trace_zone_depth(const struct trace_batch *batch, size_t i)
{
    return batch->spans ? batch->spans[i].depth : batch->zones[i].row;
}

/* The payload of the last attribute of `type`. Its data is NULL if there is none. */
struct bytes trace_attribute(struct bytes attributes, enum attribute_type type);

/* The name given at run time, or else the site's. */
struct bytes trace_zone_name(const struct trace_batch *batch, const struct trace_zone *zone);

/* ---- Scanning ------------------------------------------------------------------------------- */

/* Selects the zones that overlap it, ends included. They are never clipped. */
struct trace_window {
    int64_t from_ns, to_ns;
};
#define TRACE_WHOLE ((struct trace_window){INT64_MIN, INT64_MAX})

struct trace_visitor {
    /* Called from `workers` threads at once; `worker` is below that. False stops the scan. */
    bool (*visit)(void *context, unsigned worker, const struct trace_batch *batch);
    /* May be NULL. Called on the same worker after each stretch of a few batches, one call at a
     * time and in the same order at every scan, so that output can be made in parallel. */
    bool (*flush)(void *context, unsigned worker);
    void *context;
    unsigned workers;
};

/* How many workers this machine rewards. */
#define TRACE_WORKERS_MAX 16
unsigned trace_scan_workers(void);

/* Visits every zone in the window once. False if the visitor stopped it. */
bool trace_scan(struct trace *trace, struct trace_window window,
                const struct trace_visitor *visitor);

/* ---- Reading one track, piece by piece ------------------------------------------------------ */

/* A track's finished zones are stored in pieces of a few thousand at most.
 *
 * On a thread, pieces follow each other in time, and a zone is in the piece in which it ENDS. Its
 * start may lie long before first_ns. A zone at row r that is open after piece i is in the first
 * later piece whose floor is at most r, or else unfinished.
 *
 * On other tracks first_ns and last_ns enclose the piece's zones, pieces may overlap and are only
 * roughly in time order, and floor and depth are 0. */
struct trace_piece {
    int64_t first_ns, last_ns;
    int64_t first_submit_ns; /* the earliest submit_ns in it; first_ns on a thread */
    uint32_t zones;
    uint32_t floor; /* the least number of zones that were open during it */
    uint32_t depth; /* the number open at its end */
    uint32_t cost;  /* reading it takes about as long as this many of a thread's zones */
};

size_t trace_piece_count(const struct trace_track *track);
struct trace_piece trace_piece(const struct trace_track *track, size_t index);

/* The zones of one row in one piece. */
struct trace_summary {
    uint32_t row;
    uint32_t longest_site;
    uint64_t count;
    int64_t busy_ns; /* the sum of their whole lengths */
    int64_t longest_start_ns, longest_end_ns;
};

/* Fills in the piece's rows that have zones, in ascending order, and returns how many. It reads
 * nothing from the file, and needs TRACE_SUMMARIES. A piece has SUMMARY_DEPTHS at most: on a
 * thread, the rows from that depth down have none. */
size_t trace_piece_summary(const struct trace_track *track, size_t index,
                           struct trace_summary rows[SUMMARY_DEPTHS]);

/* One thread's buffers for reading. */
struct trace_cursor;
struct trace_cursor *trace_cursor_create(struct trace *trace);
void trace_cursor_destroy(struct trace_cursor *cursor);

/* A damaged piece gives an empty batch, and is counted in the trace. */
struct trace_batch trace_read_piece(struct trace_cursor *cursor, const struct trace_track *track,
                                    size_t index);

/* Reads the next piece that overlaps the window, of any of the process's GPU and asynchronous
 * tracks. `*position` starts at 0; false at the end. Each track's pieces come in their order.
 * Queues share chunks, so this is much faster than reading them one by one. */
bool trace_next_spans(struct trace_cursor *cursor, const struct trace_process *process,
                      struct trace_window window, size_t *position, struct trace_batch *batch);

/* Held in memory, and valid while the trace is open. */
struct trace_batch trace_unfinished(const struct trace_track *track);

/* ---- Events --------------------------------------------------------------------------------- */

struct trace_event {
    enum event_type type;
    uint32_t site;
    uint32_t attributes;                /* an index into the strings that come with it */
    uint64_t fields[FORMAT_FIELDS_MAX]; /* as recorded: trace_time_ns() converts host ticks */
};

/* Visits the process's events of one type, a thread's in the order written. `thread` is NULL for
 * one of Tandem's own. False from `visit` stops it. */
void trace_scan_events(struct trace_cursor *cursor, const struct trace_process *process,
                       enum event_type type,
                       bool (*visit)(void *context, const struct trace_track *thread,
                                     const struct trace_event *event, const struct bytes *strings),
                       void *context);

int64_t trace_time_ns(const struct trace_process *process, uint64_t ticks);

#endif
