/* What is in these pixels: a band of one track's rows, at the detail that a screen can show.
 *
 * Zones wide enough to tell apart come back as boxes, and the rest are added up in cells. Pieces
 * are read, the most telling first, until a budget is spent; summaries stand in for the others. */
#ifndef TANDEM_TRACE_PIXELS_H
#define TANDEM_TRACE_PIXELS_H

#include "trace/format/dictionary.h"
#include "trace/query.h"

enum {
    PIXELS_COLUMNS_MAX = 8192,
    PIXELS_ROWS_MAX = 64,
    PIXELS_BOX_COLUMNS = 3,   /* the narrowest box */
    PIXELS_ARROW_COLUMNS = 24 /* of launches nearer than this, the longest work's is kept */
};

/* A tint is PIXELS_OWN_COLOR plus the zone's own 0xRRGGBB, or else a 24-bit hash of its name. */
#define PIXELS_OWN_COLOR (UINT32_C(1) << 24)
uint32_t pixels_tint(uint32_t site_color, struct bytes name);

struct pixel_query {
    const struct trace_track *track;
    uint32_t first_row, rows;
    int64_t from_ns, step_ns; /* column i is [from + i * step, from + (i + 1) * step) */
    uint32_t columns;
    uint64_t budget; /* about how many zones may be read */
};

/* The zones too short for a box that touch one column of one row. */
struct pixel_cell {
    int64_t busy_ns;
    int64_t longest_ns; /* -1: the cell is empty */
    int64_t longest_start_ns;
    uint32_t tint; /* the longest's */
};

enum pixel_box_flags {
    BOX_UNFINISHED = 1,
    /* Too short for a box, and counted in its cells, but far longer than the zones around it.
     * It has no name. */
    BOX_STANDS_OUT = 2
};

struct pixel_box {
    int64_t start_ns, end_ns;
    uint32_t row, tint;
    uint32_t name; /* its number in pixel_answer.names; 0 if it has none */
    uint32_t flags;
};

/* A launch, and the GPU work that it led to. */
struct pixel_arrow {
    const struct trace_track *origin;
    int64_t submit_ns, start_ns, end_ns;
    uint32_t row;
};

/* Valid until the next call with the same `pixels`. */
struct pixel_answer {
    const struct pixel_cell *cells; /* row by row; NULL if all are empty */
    ARRAY(struct pixel_box) boxes;  /* by row, then start */
    struct dictionary names;        /* cut to a length that a label can show */
    ARRAY(struct pixel_arrow) arrows;
    ARRAY(struct trace_stall) stalls; /* those less than a column apart are joined */
    uint64_t spent;                   /* of the budget */
    /* A larger budget would change the picture: a summary was spread over more than a box's
     * width, or gave a box, which then has its site's name and colour in place of its own.
     * Otherwise nothing is further than PIXELS_BOX_COLUMNS from its place. Rows from
     * SUMMARY_DEPTHS down have no summaries, and show only what was read. */
    bool coarse;
};

/* For one thread at a time. The trace must have been opened with TRACE_SUMMARIES. */
struct pixels *pixels_create(struct trace *trace);
void pixels_destroy(struct pixels *pixels);

const struct pixel_answer *pixels_query(struct pixels *pixels, const struct pixel_query *query);

/* The length from which a zone is a box. */
static inline int64_t pixels_box_ns(int64_t step_ns)
{
    return step_ns > 1 ? PIXELS_BOX_COLUMNS * step_ns : 1;
}

/* Valid until the next call with the same `pixels`. */
struct pixel_pick {
    struct trace_batch batch;
    const struct trace_zone *zone; /* in the batch; NULL if nothing is there */
    uint32_t tint;
};

/* The zone that a pointer at `at_ns` means: the box there, or else the longest of the shorter
 * zones within two columns. It is always read, never guessed from a summary. */
struct pixel_pick pixels_pick(struct pixels *pixels, const struct trace_track *track, uint32_t row,
                              int64_t at_ns, int64_t step_ns);

#endif
