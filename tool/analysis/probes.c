#include "tool/analysis/probes.h"

#include "trace/parallel.h"
#include "trace/priority.h"

enum {
    MEMO_SIZE = 256,
    PROBES_MAX = 1 << 16,
    PIECES_PER_WORKER = 8, /* fewer do not pay for a thread */
    READERS_MAX = 3,       /* the walk keeps up with no more */
    DISORDER_MAX = 16      /* how far back a probe is inserted before sorting is left for later */
};

#define UNRESOLVED UINT32_MAX

/* ---- Walking a thread backwards ------------------------------------------------------------- */

/* A zone that is open at the walk's present. Its path is worked out only if it is asked for. */
struct level {
    int64_t start_ns;
    const struct trace_zone *zone; /* in the current batch, while `path` is UNRESOLVED */
    uint32_t row, path;
};

typedef const struct probe *probe_pointer;

static bool begins_later(const probe_pointer *a, const probe_pointer *b)
{
    return (*a)->from_ns > (*b)->from_ns;
}

PRIORITY_QUEUE(pool, probe_pointer, begins_later)

struct walk {
    struct paths *paths;
    struct trace_batch batch;
    ARRAY(struct level) levels;
    int64_t now_ns;
    struct memo {
        uint32_t parent, site, path;
    } memos[MEMO_SIZE];

    /* Either these... */
    const struct probes *asker;
    const struct probe *first, *waiting; /* the probes before `waiting` have not been reached */
    ARRAY(probe_pointer) active, pool;   /* those that reach back past the present */
    /* From this time to the present, no probe begins or ends, and one answer serves all that are
     * active. Short stretches are then only added up. */
    int64_t quiet_from_ns;
    struct probe_part sums[MEMO_SIZE]; /* by a path's low bits */
    uint32_t summed[MEMO_SIZE], summed_count;
    /* ...or these. */
    void (*visit)(void *context, const struct trace_batch *batch, const struct trace_zone *zone,
                  uint32_t parent);
    void *context;
    struct trace_window window;
};

struct thread_probes {
    ARRAY(struct probe) list;
    bool unsorted;
};

struct probes {
    struct paths *paths;
    probe_answer *answer;
    void *context;
    struct thread_probes *by_track;
    ARRAY(const struct trace_track *) asked;
    size_t count;
};

static inline uint32_t path_under(struct walk *walk, uint32_t parent, const struct trace_zone *zone)
{
    struct memo *memo = &walk->memos[(parent * 37 + zone->site) % MEMO_SIZE];
    if (memo->parent == parent && memo->site == zone->site && memo->path && !zone->attributes)
        return memo->path;
    uint32_t path = paths_child(walk->paths, parent, paths_label(walk->paths, &walk->batch, zone));
    if (!zone->attributes)
        *memo = (struct memo){parent, zone->site, path};
    return path;
}

static uint32_t present_path(struct walk *walk)
{
    struct level *levels = walk->levels.items;
    size_t known = walk->levels.count;
    while (known && levels[known - 1].path == UNRESOLVED)
        known--;
    uint32_t path = known ? levels[known - 1].path : PATH_NONE;
    for (; known < walk->levels.count; known++)
        path = levels[known].path = path_under(walk, path, levels[known].zone);
    return path;
}

/* For a part that lies inside every active probe. */
static void answer_active(struct walk *walk, struct probe_part part)
{
    const struct probes *asker = walk->asker;
    for (size_t i = 0; i < walk->active.count; i++)
        asker->answer(asker->context, walk->active.items[i], &part);
    size_t answers = walk->pool.count;
    if (answers > 1 && !paths_last(walk->paths, part.path)->present) {
        part.ns = (int64_t)((uint64_t)part.ns * answers);
        part.count *= answers;
        answers = 1;
    }
    for (size_t i = 0; i < answers; i++)
        asker->answer(asker->context, walk->pool.items[i], &part);
}

static void answer_sums(struct walk *walk)
{
    while (walk->summed_count) {
        struct probe_part *sum = &walk->sums[walk->summed[--walk->summed_count]];
        answer_active(walk, *sum);
        sum->count = 0;
    }
}

static void begin_sum(struct walk *walk, uint32_t path, int64_t start_ns)
{
    struct probe_part *sum = &walk->sums[path % MEMO_SIZE];
    if (sum->count)
        answer_active(walk, *sum);
    else
        walk->summed[walk->summed_count++] = path % MEMO_SIZE;
    *sum = (struct probe_part){
        {walk->batch.track, start_ns, walk->now_ns}, walk->now_ns - start_ns, 1, path};
}

static void answer_one(const struct walk *walk, const struct probe *probe, struct probe_part part)
{
    part.example.start_ns = MAX(part.example.start_ns, probe->from_ns);
    part.example.end_ns = MIN(part.example.end_ns, probe->to_ns);
    part.ns = part.example.end_ns - part.example.start_ns;
    walk->asker->answer(walk->asker->context, probe, &part);
}

static void answer_probes(struct walk *walk, int64_t start_ns, int64_t end_ns)
{
    answer_sums(walk);
    struct probe_part part = {{walk->batch.track, start_ns, end_ns}, 0, 1, present_path(walk)};
    while (walk->pool.count && walk->pool.items[0]->from_ns >= start_ns)
        answer_one(walk, pool_take(walk->pool.items, &walk->pool.count), part);
    size_t kept = 0;
    for (size_t i = 0; i < walk->active.count; i++)
        if (walk->active.items[i]->from_ns >= start_ns)
            answer_one(walk, walk->active.items[i], part);
        else
            walk->active.items[kept++] = walk->active.items[i];
    walk->active.count = kept;
    if (walk->active.count || walk->pool.count) {
        part.ns = end_ns - start_ns;
        answer_active(walk, part);
    }

    while (walk->waiting != walk->first && walk->waiting[-1].to_ns > start_ns) {
        const struct probe *probe = --walk->waiting;
        answer_one(walk, probe, part);
        if (probe->from_ns < start_ns && probe->pooled) {
            *ARRAY_ADD(walk->pool) = probe;
            pool_rise(walk->pool.items, walk->pool.count);
        } else if (probe->from_ns < start_ns) {
            *ARRAY_ADD(walk->active) = probe;
        }
    }
    walk->quiet_from_ns = INT64_MAX;
    if (walk->active.count + (walk->pool.count > 0) == 1)
        walk->quiet_from_ns =
            (walk->pool.count ? walk->pool.items : walk->active.items)[0]->from_ns;
    if (walk->waiting != walk->first)
        walk->quiet_from_ns = MAX(walk->quiet_from_ns, walk->waiting[-1].to_ns);
}

/* The open zones do not change between `ns` and the present. */
__attribute__((always_inline)) static inline void go_back_to(struct walk *walk, int64_t ns)
{
    if (ns >= walk->now_ns)
        return;
    if (ns > walk->quiet_from_ns && walk->now_ns - ns < PART_SHORT_NS) {
        uint32_t path =
            walk->levels.count ? walk->levels.items[walk->levels.count - 1].path : PATH_NONE;
        path = path == UNRESOLVED ? present_path(walk) : path;
        struct probe_part *sum = &walk->sums[path % MEMO_SIZE];
        if (sum->count && sum->path == path) {
            sum->count++;
            add_ns(&sum->ns, walk->now_ns - ns);
        } else {
            begin_sum(walk, path, ns);
        }
    } else if (walk->active.count || walk->pool.count ||
               (walk->waiting != walk->first && walk->waiting[-1].to_ns > ns)) {
        answer_probes(walk, ns, walk->now_ns);
    }
    walk->now_ns = ns;
}

/* Leaves the zones that are not around one at `row` which starts at `start_ns`. */
__attribute__((always_inline)) static inline void leave_levels(struct walk *walk, uint32_t row,
                                                               int64_t start_ns)
{
    for (; walk->levels.count; walk->levels.count--) {
        const struct level *top = &walk->levels.items[walk->levels.count - 1];
        if (top->row < row && top->start_ns <= start_ns)
            break;
        go_back_to(walk, top->start_ns);
    }
}

static void walk_batch(struct walk *walk, struct trace_batch batch)
{
    walk->batch = batch;
    for (size_t i = 0; i < batch.count; i++) {
        /* Unfinished zones are listed outermost first. */
        const struct trace_zone *zone = &batch.zones[batch.unfinished ? i : batch.count - 1 - i];
        leave_levels(walk, zone->row, zone->start_ns);
        go_back_to(walk, zone->end_ns);
        if (walk->visit && zone->start_ns <= walk->window.to_ns &&
            zone->end_ns >= walk->window.from_ns)
            walk->visit(walk->context, &batch, zone, present_path(walk));
        uint32_t path = UNRESOLVED;
        size_t depth = walk->levels.count;
        if (walk->quiet_from_ns != INT64_MAX && depth &&
            walk->levels.items[depth - 1].path != UNRESOLVED)
            path = path_under(walk, walk->levels.items[depth - 1].path, zone);
        *ARRAY_ADD(walk->levels) = (struct level){zone->start_ns, zone, zone->row, path};
    }
    present_path(walk); /* while the batch lasts */
}

/* The first piece that ends at or after `ns`. */
static size_t piece_reaching(const struct trace_track *thread, int64_t ns)
{
    size_t low = 0;
    for (size_t high = trace_piece_count(thread); low < high;) {
        size_t middle = (low + high) / 2;
        if (trace_piece(thread, middle).last_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Workers decode the pieces, and take turns to walk them. */
struct reading {
    struct walk *walk;
    const struct trace_track *thread;
    ARRAY(size_t) pieces;
    struct trace_cursor *cursors[READERS_MAX];
    struct trace_batch batches[READERS_MAX];
};

static bool decode_piece(void *context, unsigned worker, size_t job)
{
    struct reading *reading = context;
    reading->batches[worker] =
        trace_read_piece(reading->cursors[worker], reading->thread, reading->pieces.items[job]);
    return true;
}

static bool walk_piece(void *context, unsigned worker, size_t)
{
    struct reading *reading = context;
    walk_batch(reading->walk, reading->batches[worker]);
    return true;
}

static void walk_pieces(struct reading *reading)
{
    size_t jobs = reading->pieces.count;
    unsigned workers = (unsigned)MIN(jobs / PIECES_PER_WORKER, READERS_MAX);
    workers = workers > 1 ? MIN(workers, trace_scan_workers()) : 1;
    reading->cursors[0] = reading->walk->paths->cursor;
    for (unsigned i = 1; i < workers; i++)
        reading->cursors[i] = trace_cursor_create(reading->walk->paths->trace);
    parallel_run(&(struct parallel){jobs, workers, decode_piece, walk_piece, reading});
    for (unsigned i = 1; i < workers; i++)
        trace_cursor_destroy(reading->cursors[i]);
}

/* Reads the pieces that the probes touch, and those that end a zone which these leave open. What
 * the walk makes of the time in other pieces is wrong, and never asked for. */
static void walk_thread(struct walk *walk, const struct trace_track *thread,
                        const struct probe *probes, size_t count)
{
    int64_t from_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        from_ns = MIN(from_ns, probes[i].from_ns);
    size_t pieces = trace_piece_count(thread), first = piece_reaching(thread, from_ns);
    size_t end = piece_reaching(thread, probes[count - 1].to_ns);
    end += end < pieces;

    bool *wanted = allocate(pieces - first, sizeof *wanted);
    from_ns = INT64_MAX;
    for (size_t i = end; i-- > first;) {
        int64_t after_ns = i ? trace_piece(thread, i - 1).last_ns : INT64_MIN;
        for (; count && probes[count - 1].to_ns > after_ns; count--)
            from_ns = MIN(from_ns, probes[count - 1].from_ns);
        wanted[i - first] = from_ns <= trace_piece(thread, i).last_ns;
    }
    uint32_t open = 0;
    for (size_t i = first; i < pieces && (open || i < end); i++) {
        struct trace_piece piece = trace_piece(thread, i);
        bool touched = wanted[i - first];
        wanted[i - first] |= piece.floor < open;
        open = touched ? piece.depth : MIN(open, piece.floor);
    }

    walk->now_ns = walk->quiet_from_ns = INT64_MAX;
    walk_batch(walk, trace_unfinished(thread));
    struct reading reading = {.walk = walk, .thread = thread};
    for (size_t i = pieces; i-- > first;)
        if (wanted[i - first])
            *ARRAY_ADD(reading.pieces) = i;
    walk_pieces(&reading);
    leave_levels(walk, 0, INT64_MIN);
    go_back_to(walk, INT64_MIN);
    FREE_ALL(wanted, reading.pieces.items, walk->levels.items, walk->active.items,
             walk->pool.items);
}

void paths_each_zone(struct paths *paths, const struct trace_track *thread,
                     struct trace_window window,
                     void (*visit)(void *context, const struct trace_batch *batch,
                                   const struct trace_zone *zone, uint32_t parent),
                     void *context)
{
    struct walk walk = {.paths = paths, .visit = visit, .context = context, .window = window};
    struct probe all = {.from_ns = window.from_ns, .to_ns = MIN(window.to_ns, INT64_MAX - 1) + 1};
    walk_thread(&walk, thread, &all, 1);
}

/* ---- Probes --------------------------------------------------------------------------------- */

struct probes *probes_create(struct paths *paths, probe_answer *answer, void *context)
{
    struct probes *probes = allocate(1, sizeof *probes);
    *probes = (struct probes){.paths = paths, .answer = answer, .context = context};
    probes->by_track = allocate(paths->trace->tracks.count, sizeof *probes->by_track);
    return probes;
}

static int compare_ends(const void *a, const void *b)
{
    return COMPARE(((const struct probe *)a)->to_ns, ((const struct probe *)b)->to_ns);
}

static void answer_all(struct probes *probes)
{
    for (size_t i = 0; i < probes->asked.count; i++) {
        const struct trace_track *thread = probes->asked.items[i];
        struct thread_probes *own = &probes->by_track[thread->index];
        if (own->unsorted)
            ARRAY_SORT(own->list, compare_ends);
        struct walk walk = {.paths = probes->paths,
                            .asker = probes,
                            .first = own->list.items,
                            .waiting = own->list.items + own->list.count};
        walk_thread(&walk, thread, own->list.items, own->list.count);
        free(own->list.items);
        *own = (struct thread_probes){0};
    }
    probes->asked.count = probes->count = 0;
}

void probes_add(struct probes *probes, const struct trace_track *thread, struct probe probe)
{
    if (probe.to_ns <= probe.from_ns)
        return;
    if (!thread) {
        probes->answer(
            probes->context, &probe,
            &(struct probe_part){
                {NULL, probe.from_ns, probe.to_ns}, probe.to_ns - probe.from_ns, 1, PATH_NONE});
        return;
    }
    struct thread_probes *own = &probes->by_track[thread->index];
    if (!own->list.count)
        *ARRAY_ADD(probes->asked) = thread;
    struct probe *place = ARRAY_ADD(own->list);
    for (int moves = 0; !own->unsorted && place != own->list.items && place[-1].to_ns > probe.to_ns;
         place--) {
        *place = place[-1];
        own->unsorted = ++moves == DISORDER_MAX;
    }
    *place = probe;
    if (++probes->count == PROBES_MAX)
        answer_all(probes);
}

void probes_finish(struct probes *probes)
{
    answer_all(probes);
    FREE_ALL(probes->by_track, probes->asked.items, probes);
}
