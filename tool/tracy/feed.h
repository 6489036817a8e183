/* Tells one connection what is in a trace. A growing trace is fed in passes, each from a new
 * opening of it, so nothing here keeps a pointer into a trace from one pass to the next. */
#ifndef TANDEM_TOOL_TRACY_FEED_H
#define TANDEM_TOOL_TRACY_FEED_H

#include "tool/analysis/symbols.h"
#include "tool/tracy/link.h"
#include "tool/tracy/texts.h"
#include "trace/edges.h"
#include "trace/follow.h"
#include "trace/format/dictionary.h"
#include "trace/format/table.h"

/* Ways in which a trace can exceed what Tracy holds. feed.c has the words for each. */
enum fold {
    FOLD_NAMES,
    FOLD_SITES,
    FOLD_THREADS,
    FOLD_THREADS_LOST,
    FOLD_QUEUES,
    FOLD_OVERLAP_LOST,
    FOLD_GPU_UNFINISHED,
    FOLD_LOCK_THREADS,
    FOLD_LOCK_GIVEN_UP,
    FOLD_IMAGE_SIZE,
    FOLD_IMAGE_LOST,
    FOLD_TIME,
    FOLD_TEXTS,
    FOLDS
};

/* Tracy keeps times and sizes in 48 signed bits. */
#define TRACY_NUMBER_MAX ((INT64_C(1) << 47) - 1)

/* A plot, a pool or a series of frames. */
enum series_kind {
    SERIES_PLOT,
    SERIES_POOL,
    SERIES_FRAMES,
    SERIES_KINDS
};
struct series {
    const struct fed_process *owner;
    uint32_t name; /* a string's key; 0 for Tracy's default pool and main frames */
    bool announced, continuous, begun;
    int64_t last_ns, begin_ns;
};

/* A row for zones that need not nest: Tracy can draw only those that do. */
struct lane_zone {
    int64_t end_ns, submit_ns;
    uint32_t depth;
};
struct fed_lane {
    uint32_t thread;
    bool spare; /* it is for any thread's overlapping work */
    int64_t free_ns;
    ARRAY(struct lane_zone) open;
};
struct lanes {
    ARRAY(struct fed_lane) list;
    uint32_t spares;
    uint8_t context;
    int64_t last_gpu_ns;
};

struct fed_track {
    /* A thread or a fiber. Tracy's threads and fibers are numbered from 1. */
    bool placed;
    uint32_t thread, fiber;
    struct edge_walk walk;
    size_t pieces_seen;
    int64_t last_ns;
    size_t run;     /* the fiber's current one */
    int64_t run_ns; /* how far its runs have been sent */

    struct lanes *lanes; /* another kind of track; the feed owns them */
};

struct fed_process {
    struct trace_mark mark;
    struct table tracks;       /* by number */
    ARRAY(uint32_t) locations; /* by site; 0: not known yet */
    struct table series;       /* by site and kind; the feed owns them */
    struct table locks;        /* by address */
    size_t styles_sent, infos_sent;
};

struct pending_image {
    int64_t trace_ns;
    uint32_t frame;
};

/* One of those at a return address, innermost first. */
struct fed_function {
    uint32_t name, file, module; /* strings' keys */
    uint32_t line;
};

struct shared_thread {
    uint32_t thread;
    int64_t free_ns;
};

struct feed {
    struct link *link;
    int64_t start_ns;
    uint64_t folds[FOLDS];
    struct table processes; /* by id */
    const struct fed_process *first_process;
    struct buffer scratch;

    /* What Tracy may ask for. Its keys are the numbers in these, never addresses. */
    struct dictionary strings, locations, places;
    ARRAY(uint32_t) thread_names; /* of fibers too */
    ARRAY(size_t) place_starts;   /* in `functions` */
    ARRAY(struct fed_function) functions;
    uint32_t frame_names_owed;

    struct text_tally texts;
    struct dictionary named_locations; /* those that were sent with their zones */
    ARRAY(struct shared_thread) shared_threads;
    uint32_t other_thread; /* for events whose own has no row */
    struct dictionary series_keys;
    ARRAY(struct series *) series;
    ARRAY(struct lanes *) lanes;
    struct lanes *last_context;
    uint32_t contexts, locks;
    uint32_t unnamed_lock; /* a location */

    uint32_t frames;
    uint32_t pictured[UINT8_MAX + 1]; /* recent frames that have an image, plus one */
    ARRAY(struct pending_image) images;

    /* During a pass. */
    struct trace *trace;
    struct trace_cursor *cursor;
    struct symbols *symbols;   /* NULL until needed */
    struct fed_track **tracks; /* by index */
    const struct trace_process *process;
    struct fed_process *fed;
    bool last; /* the trace will not be opened again */
};

/* ---- feed.c --------------------------------------------------------------------------------- */

/* Welcomes the peer. */
struct feed *feed_create(struct link *link, const struct trace *trace);
void feed_destroy(struct feed *feed);

/* Sends what has not been sent. */
void feed_pass(struct feed *feed, struct trace *trace, bool last);

/* Says what was folded, to the peer and through `say`, and answers until the peer has all.
 * False if the connection failed before that. */
bool feed_finish(struct feed *feed, void (*say)(const char *format, ...));

/* A trace's time as Tracy's. */
static inline int64_t feed_time(struct feed *feed, int64_t ns)
{
    uint64_t since = ns > feed->start_ns ? (uint64_t)ns - (uint64_t)feed->start_ns : 0;
    feed->folds[FOLD_TIME] += since > TRACY_NUMBER_MAX;
    return (int64_t)MIN(since, TRACY_NUMBER_MAX);
}

/* The same, but not before `*last_ns`, which it becomes. */
static inline int64_t feed_time_after(struct feed *feed, int64_t ns, int64_t *last_ns)
{
    ns = feed_time(feed, ns);
    return *last_ns = MAX(ns, *last_ns);
}

/* ---- names.c -------------------------------------------------------------------------------- */

bool names_answer(void *feed, enum query query, uint64_t key);

uint32_t names_string(struct feed *feed, const char *text);

/* link_text() for a text of which a trace may have any number. Tracy joins a zone's texts, and
 * keeps each result too: `joined` stands for those so far, from 0, or is NULL for another kind. */
void names_send_text(struct feed *feed, struct bytes text, uint64_t *joined);

/* The key of a source location: any, or that of a site of the current process. */
uint32_t names_location(struct feed *feed, const struct trace_site *site);
uint32_t names_site(struct feed *feed, uint32_t site);

/* The key of a zone's location, or 0 if the location has just been sent. `*shown` becomes the
 * names_hash() of the name that Tracy will show, or 0 for the site's. */
uint32_t names_zone(struct feed *feed, uint32_t site, struct bytes attributes, uint32_t *shown);
uint32_t names_hash(struct bytes name);
#define SHOWN_FOLDED 1

/* A new thread of the current process, named after `track`, or 0 if Tracy can take no more. */
uint32_t names_add_thread(struct feed *feed, const char *track, const char *suffix);

/* The thread that stands for a track, or 0. A fiber has one for its events. */
uint32_t names_thread(struct feed *feed, const struct trace_track *track);

/* The same for an event's thread, but never 0. */
uint32_t names_event_thread(struct feed *feed, const struct trace_track *track);

/* A number for a fiber, or 0 if it has to be shown as a thread. */
uint32_t names_add_fiber(struct feed *feed, const struct trace_track *track);

/* The current process's series that a site names. Site 0 is Tracy's default one, if it is free. */
struct series *names_series(struct feed *feed, enum series_kind kind, uint32_t site);
#define SITE_MAIN_WITH_GAPS UINT32_MAX

/* ---- stacks.c ------------------------------------------------------------------------------- */

/* Sends the attributes' call stack, if they have one. `ns` is as for symbols_resolve(). */
void stacks_send(struct feed *feed, struct bytes attributes, int64_t ns, enum item item);
bool stacks_answer(struct feed *feed, uint64_t key);

/* ---- zones.c, spans.c ----------------------------------------------------------------------- */

void zones_send(struct feed *feed, const struct trace_track *thread);

/* On the link's thread. The begin's result is for the end. */
uint32_t zones_begin(struct feed *feed, const struct trace_edge *edge, int64_t ns);
void zones_end(struct feed *feed, const struct trace_edge *edge, int64_t ns, uint32_t shown);

void spans_send(struct feed *feed, const struct trace_track *track);

/* ---- events.c, frames.c, locks.c ------------------------------------------------------------ */

void events_send(struct feed *feed);
void events_send_info(struct feed *feed, const char *text);

void frames_send_edge(struct feed *feed, const struct timed_event *timed);
void frames_note_image(struct feed *feed, const struct timed_event *timed);
void frames_send_images(struct feed *feed);

void locks_send(struct feed *feed, const struct timed_event *timed);
void locks_forget(struct table *locks);

#endif
