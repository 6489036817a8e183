/* The reader's private picture of a trace, and the steps that build it. */
#ifndef TANDEM_TRACE_INDEX_H
#define TANDEM_TRACE_INDEX_H

#include <pthread.h>

#include "trace/allowance.h"
#include "trace/blocks.h"
#include "trace/events.h"
#include "trace/format/dictionary.h"
#include "trace/format/table.h"
#include "trace/gpu_fit.h"
#include "trace/host_clock.h"

struct source_file {
    char *path;
    uint64_t size;
    struct block_walk walk; /* its fd is -1 once the file has been put aside */
    uint32_t index;         /* in trace_index.files */
    struct trace *trace;
};

/* Where a chunk is. */
struct chunk_ref {
    uint64_t offset;
    uint32_t file;
    uint32_t packed_size, size, checksum;
};

/* A chunk that has zones' edges in it: a piece of a thread's track. */
struct zone_chunk {
    struct chunk_ref ref;
    uint64_t first_ticks;
    uint64_t summary_offset; /* in process_index.summaries, of its length and rows */
    uint32_t span_ticks, zones, floor, kept, depth;
};

struct event_chunk {
    struct chunk_ref ref;
    uint64_t types;
    uint64_t first_ticks, last_ticks; /* of its events */
    uint32_t stream;
};

/* One track's share of an event chunk's spans. */
struct span_piece {
    struct trace_piece bounds;
    uint32_t chunk;
    uint32_t first, end; /* among the chunk's placed spans */
    uint32_t lane_count, row_count;
    size_t lanes_offset; /* in track_index.lane_ends: when each lane was free before this piece */
    size_t rows_offset;  /* in track_index.rows */
};

struct lane {
    int64_t end_ns;
    uint32_t depth, row;
};

/* Notes that are kept as they are until the host's clock has been fitted. */
struct stall_note {
    uint64_t fields[STALL_FIELDS];
};
struct sample_note {
    uint64_t fields[SAMPLE_FIELDS];
};

struct track_index {
    /* A thread. */
    ARRAY(struct zone_chunk) chunks;
    ARRAY(struct stall_note) stalls;
    uint64_t position, last_ticks, dropped_zones, dropped_others;
    uint32_t flags;
    bool named;

    /* A GPU queue, or the asynchronous zones. */
    uint32_t clock; /* the context that owns the fit */
    struct gpu_clock_kind clock_kind;
    ARRAY(struct sample_note) samples;
    struct gpu_fit *fit;
    double error_sum_ns;
    ARRAY(struct span_piece) pieces;
    ARRAY(struct lane) lanes;
    ARRAY(int64_t) lane_ends;
    ARRAY(struct trace_summary) rows; /* `row` is the lane until the lanes have been ordered */

    bool listed; /* it is, or is going to be, in trace.tracks */
    ARRAY(struct trace_zone) unfinished;
    ARRAY(struct trace_span) unfinished_spans;
    ARRAY(struct bytes) unfinished_strings;
};

struct piece_ref {
    const struct trace_track *track;
    size_t index;
};

typedef ARRAY(struct trace_track *) track_list;

/* Blocks that were not found: from `from` up to, and not including, `to`. */
struct sequence_gap {
    uint64_t from, to;
};

/* At `ns` on this host, another's clock was `offset_ns` ahead, give or take `error_ns`. */
struct clock_exchange {
    uint64_t ns, offset_ns;
    double error_ns;
};

/* Maps a time t to t + shift_ns + slope * (t - at_ns), modulo 2^64. */
struct clock_line {
    uint64_t at_ns, shift_ns;
    double slope;
};

struct process_index {
    struct trace *trace;
    struct source_file *file; /* that holds its last block */
    uint64_t instance, next_sequence;
    ARRAY(struct sequence_gap) gaps;
    uint64_t notes, missing_blocks, missing_zones;

    bool described;
    uint64_t facts[PROCESS_FIELDS];
    char *boot_id, *spool_path;
    uint64_t last_ticks;
    ARRAY(struct clock_reading) readings;
    const struct host_clock *clock;
    ARRAY(struct clock_exchange) exchanges;
    char *peer_boot_id;         /* of the host that those were with */
    struct clock_line to_trace; /* from its host's CLOCK_MONOTONIC_RAW */

    track_list streams;  /* by id; with NULLs */
    track_list contexts; /* by number; with NULLs. Number 0 is the asynchronous zones */
    ARRAY(struct event_chunk) event_chunks;
    ARRAY(struct piece_ref) span_pieces; /* in the order of their chunks */
    struct buffer summaries;
    struct dictionary problem_keys;
    ARRAY(struct loaded_layout *) layouts; /* by id; with NULLs */
    struct table style_places; /* by site: the index of its last plot style, as a size_t */

    struct table given_names; /* that threads gave to others, by thread id */
};

struct trace_index {
    unsigned flags;
    struct allowance allowance;
    ARRAY(struct source_file *) files;
    struct dictionary instances; /* numbers the processes, in their order of appearance */
    ARRAY(struct host_clock *) clocks;
    struct dictionary usage_keys, symbol_keys;
    ARRAY(struct bytes) symbols;
    pthread_mutex_t damage_mutex;
    struct dictionary damaged; /* the chunks that have been counted */
};

static inline struct trace_track *track_at(const track_list *list, uint64_t id)
{
    return id < list->count ? list->items[id] : NULL;
}

static inline bool process_afford(const struct process_index *contents, uint64_t bytes)
{
    return allowance_take(&contents->trace->contents->allowance, bytes);
}

static inline bool process_spare(const struct process_index *contents, enum spare_account account,
                                 uint64_t bytes)
{
    return allowance_spare(&contents->trace->contents->allowance, account, bytes);
}

/* Problems, for what could not be spared. */
#define UNFINISHED_LEFT_OUT "unfinished zones were left out: there are too many to hold"

/* Whether an array that has an item for each id, and `count` now, may grow to hold `id`. */
static inline bool process_afford_id(const struct process_index *contents, uint64_t id,
                                     size_t count, size_t item_size)
{
    return id < count || process_afford(contents, (id + 1 - count) * item_size);
}

/* trace.c */
struct trace *trace_create(unsigned flags);

/* Loads one file and recovers its dead processes. NULL, or an error for the caller to free. */
char *trace_add_file(struct trace *trace, const char *path);

/* load.c. Adding takes over `fd`; catching up reads what has been appended since. */
struct source_file *load_add_source(struct trace *trace, const char *path, int fd);
void load_catch_up(struct source_file *file);
struct trace_track *load_track(struct trace_process *process, track_list *list, uint64_t id,
                               enum trace_track_kind kind);
void load_problem(struct trace_process *process, uint64_t site, struct bytes text, uint64_t count);

/* layouts.c */
void layouts_load_field(struct process_index *contents, const struct note *note);
void layouts_free(struct process_index *contents);

/* files.c. A file that has been loaded is closed if many are open, and opened for each read. */
void files_put_aside(struct source_file *file);
bool files_read(const struct trace *trace, const struct chunk_ref *ref, void *memory);

/* hosts.c. Fits every process's counter to the trace's times; and gives the trace's time for a
 * reading of a host's CLOCK_MONOTONIC_RAW, outside any time namespace. */
void hosts_fit_clocks(struct trace *trace);
int64_t hosts_time_ns(const struct trace_process *process, uint64_t raw_ns);

/* recover.c. If the process's spool is here, folds it in or finds the process to be running. */
void recover_process(struct trace_process *process);

/* shared_notes.c. Linking ties each thread's usage to its process and track, if it has those. */
void shared_notes_load(struct trace *trace, struct bytes head);
void shared_notes_link(struct trace *trace);

/* fibers.c. Finds when each fiber ran, and where. */
void fibers_index(struct trace_cursor *cursor, struct trace_process *process);

/* span_index.c. Fits the GPU clocks, and builds the pieces of the GPU and asynchronous tracks. */
void span_index_build(struct trace_cursor *cursor, struct trace_process *process);

#endif
