/* The cursor, and reading one chunk into it. */
#ifndef TANDEM_TRACE_CHUNK_H
#define TANDEM_TRACE_CHUNK_H

#include "trace/format/column.h"
#include "trace/index.h"

/* An unpacked chunk's parts. Its strings are in the cursor. */
struct chunk {
    uint64_t fields[BODY_FIELDS];
    struct reader carried, left, events, columns;
};

/* A zone that is open while a thread's chunks are read. */
struct open_level {
    int64_t start_ns, child_ns;
    uint32_t site;
};

/* A span of the event chunk that was read last. */
struct placed_span {
    struct trace_zone zone;
    struct trace_span span;
    uint32_t context;
    bool timed;
    bool explained; /* if not timed: the recorder has counted a problem for it */
};

enum {
    COLUMN_POPS,
    COLUMN_SITES,
    COLUMN_BEGIN_GAPS,
    COLUMN_END_GAPS,
    COLUMN_ATTRIBUTES,
    COLUMNS
};

struct carried_zone {
    uint32_t row;
    int64_t own_from_ns; /* its start plus its child time */
};

struct trace_cursor {
    struct trace *trace;
    struct buffer packed, plain, expanded;
    uint64_t packed_size; /* of the chunk that was read last */
    ARRAY(struct bytes) strings;
    ARRAY(struct trace_zone) zones;
    ARRAY(struct trace_span) spans;

    /* After a thread's chunk, its successor. The levels from `exact_from` up began in the chunks
     * just read, so their child time is a sum of nanoseconds and not of rounded ticks. */
    const struct zone_chunk *next_chunk;
    ARRAY(struct open_level) levels;
    uint32_t exact_from;
    ARRAY(struct carried_zone) carried; /* the chunk's from below `exact_from`, innermost first */

    /* The event chunk whose spans these are, by context and then start. */
    const struct event_chunk *placed_chunk;
    ARRAY(struct placed_span) placed;

    uint32_t columns[COLUMNS][CHUNK_EDGES_MAX + COLUMN_GROUP];
};

/* Reads the packed bytes and checks them. A failure is counted, with `zones`, in the trace. */
bool chunk_verify(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones);

/* The same, then unpacks them. */
bool chunk_read(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones,
                struct chunk *chunk);

/* Whether the strings just read are so long that `uses` of them could come to more than
 * CHUNK_USED_MAX. A recorder's chunk stays within that: a string takes room in the spool each time
 * that it is used, and the zones that were open before hold 1 MB. */
#define CHUNK_USED_MAX (2 << 20)
bool chunk_may_use_too_much(const struct trace_cursor *cursor, size_t uses);

/* layouts.c: replaces each payload in the strings just read by attributes for its fields. */
void chunk_expand_payloads(struct trace_cursor *cursor, const struct trace_process *process);

/* Counts a chunk that turned out to be malformed. Returns false. */
bool chunk_damaged(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones);

/* Goes through a chunk's events. */
struct event_reader {
    struct reader in;
    uint64_t types_seen;
    size_t string_count;
    struct trace_event events[EVENT_TYPES_MAX]; /* the last of each type */
};

/* A damaged chunk has no events. The next one is NULL at the end. */
void chunk_open_events(struct trace_cursor *cursor, const struct trace_process *process,
                       const struct event_chunk *from, struct event_reader *reader);
const struct trace_event *chunk_next_event(const struct trace_process *process,
                                           struct event_reader *reader);

/* zones.c: a thread's chunk as a batch. */
struct trace_batch zones_read(struct trace_cursor *cursor, const struct trace_track *track,
                              const struct zone_chunk *from);

struct left_zone {
    uint64_t begin_ticks, child_ticks;
    uint32_t site, depth;
    struct bytes attributes; /* the caller frees the data */
};
typedef ARRAY(struct left_zone) left_zones;

/* zones.c: the zones that are open after a thread's last chunk, outermost first. Those whose
 * chunk is lost are missing. */
left_zones zones_left_open(struct trace_cursor *cursor, const struct trace_track *track);

/* spans.c */
struct gpu_command span_command(const struct trace_process *process,
                                const struct trace_event *event);

/* The fit that serves a context, or NULL. */
struct gpu_fit *span_fit(const struct trace_process *process, uint64_t context);

/* Fills cursor->placed. */
void spans_place(struct trace_cursor *cursor, const struct trace_process *process,
                 const struct event_chunk *from);

/* Puts the span on the first of `*count` lanes that has its depth and is free, adding one if
 * need be, and returns that lane. `lanes` has room for LANES_MAX. */
#define LANES_MAX 256
uint32_t spans_take_lane(struct lane *lanes, size_t *count, const struct placed_span *placed);

struct trace_batch spans_read(struct trace_cursor *cursor, const struct trace_track *track,
                              const struct span_piece *piece);

#endif
