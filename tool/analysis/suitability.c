/* Reads each thread's model steps, checks its use of locks, and has each site scheduled. */
#include "tool/analysis/suitability.h"

#include <inttypes.h>

#include "tool/analysis/suitability_schedule.h"
#include "trace/format/dictionary.h"

/* An open site or task. */
struct frame {
    bool is_site;
    const char *name;
    size_t site; /* its own or its innermost site's index in the result */
    size_t first_step;
    int64_t start_ns;
    int64_t in_tasks_ns; /* the time inside it that is in some task, so far */
    bool has_locks;
};

struct hold {
    uint32_t lock; /* its number in `lock_ids`, less one */
    uint32_t count;
    size_t depth; /* how many frames were open when it was taken */
    int64_t clock_ns;
};

struct lock_pair {
    uint32_t first, second;
};

struct thread {
    ARRAY(struct frame) frames;
    ARRAY(struct step) steps; /* since the outermost site began */
    ARRAY(struct hold) holds;
    int64_t now_ns;     /* with pauses left out */
    int64_t stepped_ns; /* the same, at the last step */
    int64_t clock_ns;   /* the trace's time of the last event */
    size_t next_pause;
    bool has_sites;
};

struct replay {
    const struct suitability_options *options;
    struct suitability result;
    struct scheduler *scheduler;
    struct dictionary site_names, finding_texts;
    ARRAY(size_t) open_instances; /* of each site, on the thread that is being read */

    const struct trace_process *process;
    const struct trace_track *track; /* the one thread whose events are wanted */
    struct thread thread;
    struct dictionary lock_ids, lock_pairs;
    int64_t start_ns;
    double in_sites_ns;
};

static void report(struct replay *replay, const char *kind, char *text, uint64_t count)
{
    uint32_t number = dictionary_add(&replay->finding_texts, bytes_of_text(text));
    must(number);
    if (number > replay->result.findings.count)
        *ARRAY_ADD(replay->result.findings) = (struct finding){kind, text, 0};
    else
        free(text);
    replay->result.findings.items[number - 1].count += count;
}

static struct frame *innermost(const struct thread *thread)
{
    return thread->frames.count ? &thread->frames.items[thread->frames.count - 1] : NULL;
}

static void add_step(struct thread *thread, enum step_action action, uint32_t argument)
{
    if (!thread->frames.count)
        return;
    int64_t work_ns = thread->now_ns - thread->stepped_ns;
    if (work_ns > UINT32_MAX)
        *ARRAY_ADD(thread->steps) = (struct step){0, STEP_NOTHING, (uint32_t)(work_ns >> 32)};
    *ARRAY_ADD(thread->steps) = (struct step){(uint32_t)work_ns, action, argument};
    thread->stepped_ns = thread->now_ns;
}

/* ---- Locks ---------------------------------------------------------------------------------- */

static uint64_t id_of_lock(const struct replay *replay, uint32_t lock)
{
    uint64_t id;
    memcpy(&id, dictionary_get(&replay->lock_ids, lock + 1).data, sizeof id);
    return id;
}

static void drop_hold(struct thread *thread, struct hold *hold)
{
    if (hold->depth)
        add_step(thread, STEP_RELEASE, hold->lock);
    memmove(hold, hold + 1,
            (size_t)(thread->holds.items + --thread->holds.count - hold) * sizeof *hold);
}

static struct hold *find_hold(const struct thread *thread, uint32_t lock)
{
    for (size_t i = thread->holds.count; i--;)
        if (thread->holds.items[i].lock == lock)
            return &thread->holds.items[i];
    return NULL;
}

static void acquire(struct replay *replay, uint32_t lock)
{
    struct thread *thread = &replay->thread;
    struct hold *hold = find_hold(thread, lock);
    if (hold) {
        hold->count++;
        return;
    }
    /* The pairs that are left out follow from the others, so no cycle is missed. */
    const size_t pairs_max = 8;
    for (size_t i = thread->holds.count - MIN(thread->holds.count, pairs_max);
         i < thread->holds.count; i++) {
        struct lock_pair pair = {thread->holds.items[i].lock, lock};
        must(dictionary_add(&replay->lock_pairs, bytes_of(&pair, sizeof pair)));
    }
    *ARRAY_ADD(thread->holds) = (struct hold){lock, 1, thread->frames.count, thread->clock_ns};
    add_step(thread, STEP_ACQUIRE, lock);
    if (innermost(thread))
        innermost(thread)->has_locks = true;
}

static void release(struct replay *replay, uint32_t lock)
{
    struct hold *hold = find_hold(&replay->thread, lock);
    if (hold && hold->count > 1)
        hold->count--;
    else if (hold && hold->depth == replay->thread.frames.count)
        drop_hold(&replay->thread, hold);
    else if (hold || !trace_paused_between(replay->process, INT64_MIN, replay->thread.clock_ns))
        report(
            replay, "unbalanced",
            text_format("lock 0x%" PRIx64 " was released %s", id_of_lock(replay, lock),
                        hold ? "inside another site or task than took it" : "when it was not held"),
            1);
}

static void drop_holds_of_frame(struct replay *replay, const struct frame *frame)
{
    struct thread *thread = &replay->thread;
    while (thread->holds.count &&
           thread->holds.items[thread->holds.count - 1].depth >= thread->frames.count) {
        struct hold *hold = &thread->holds.items[thread->holds.count - 1];
        if (!trace_paused_between(replay->process, hold->clock_ns, thread->clock_ns))
            report(replay, "lock held",
                   text_format("lock 0x%" PRIx64 " was still held when the %s \"%s\" ended",
                               id_of_lock(replay, hold->lock), frame->is_site ? "site" : "task",
                               frame->name),
                   1);
        drop_hold(thread, hold);
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct lock_pair *a = left, *b = right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

struct visit {
    uint32_t lock;
    size_t next_pair;
};

static void report_cycle(struct replay *replay, const struct visit *path, size_t count)
{
    char *text = text_format("locks are taken in a cycle, which can deadlock: 0x%" PRIx64,
                             id_of_lock(replay, path->lock));
    for (size_t i = 1; i <= count; i++) {
        char *longer =
            text_format("%s, then 0x%" PRIx64, text, id_of_lock(replay, path[i % count].lock));
        free(text);
        text = longer;
    }
    report(replay, "lock order", text, 1);
}

/* A depth-first search of the pairs "taken while holding". An edge back into the path is a cycle.
 */
static void find_inversions(struct replay *replay)
{
    enum {
        CYCLES_MAX = 20
    };
    size_t count = replay->lock_pairs.count, locks = replay->lock_ids.count, cycles = 0;
    struct lock_pair *pairs = allocate(count + 1, sizeof *pairs);
    for (size_t i = 0; i < count; i++)
        memcpy(&pairs[i], dictionary_get(&replay->lock_pairs, (uint32_t)i + 1).data, sizeof *pairs);
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    size_t *first_pair = allocate(locks + 1, sizeof *first_pair);
    for (size_t i = count; i--;)
        first_pair[pairs[i].first] = i;
    size_t *place = allocate(locks + 1, sizeof *place); /* 0: unseen; or from 1 in the path */
    struct visit *path = allocate(locks + 1, sizeof *path);
    for (uint32_t root = 0; root < locks; root++) {
        size_t depth = 0;
        if (!place[root])
            path[0] = (struct visit){root, first_pair[root]}, place[root] = depth = 1;
        while (depth) {
            struct visit *at = &path[depth - 1];
            if (at->next_pair == count || pairs[at->next_pair].first != at->lock) {
                place[path[--depth].lock] = SIZE_MAX;
                continue;
            }
            uint32_t next = pairs[at->next_pair++].second;
            if (!place[next])
                path[depth] = (struct visit){next, first_pair[next]}, place[next] = ++depth;
            else if (place[next] != SIZE_MAX && cycles++ < CYCLES_MAX)
                report_cycle(replay, &path[place[next] - 1], depth - place[next] + 1);
        }
    }
    FREE_ALL(pairs, first_pair, place, path);
}

/* ---- Sites and tasks ------------------------------------------------------------------------ */

/* Each cause of loss is what taking it away saves, in turn: overheads, then locks. What remains
 * is the serial part as far as Amdahl's law explains it, and otherwise imbalance. */
static struct prediction predict(struct replay *replay, const struct frame *frame)
{
    const struct suitability_options *options = replay->options;
    const struct step *site = &replay->thread.steps.items[frame->first_step];
    struct prediction prediction = {.serial_ns = (double)(replay->thread.now_ns - frame->start_ns)};
    struct machine machine = {.overheads = options->overheads, .ignores_locks = !frame->has_locks};
    for (size_t i = 0; i < options->count; i++) {
        machine.cores = options->cores[i];
        prediction.parallel_ns[i] = (double)scheduler_run(replay->scheduler, site, machine);
    }
    machine = (struct machine){options->cores[options->chosen], {0}, machine.ignores_locks};
    double bare_ns = (double)scheduler_run(replay->scheduler, site, machine), unlocked_ns = bare_ns;
    machine.ignores_locks = true;
    if (frame->has_locks)
        unlocked_ns = (double)scheduler_run(replay->scheduler, site, machine);
    double in_tasks_ns = (double)frame->in_tasks_ns;
    double amdahl_ns =
        MIN(prediction.serial_ns - in_tasks_ns + in_tasks_ns / machine.cores, unlocked_ns);
    prediction.lost_ns[LIMIT_SMALL_TASKS] = prediction.parallel_ns[options->chosen] - bare_ns;
    prediction.lost_ns[LIMIT_LOCKS] = bare_ns - unlocked_ns;
    prediction.lost_ns[LIMIT_IMBALANCE] = unlocked_ns - amdahl_ns;
    prediction.lost_ns[LIMIT_SERIAL] = amdahl_ns - prediction.serial_ns / machine.cores;
    return prediction;
}

static void add_prediction(struct prediction *sum, const struct prediction *part)
{
    sum->serial_ns += part->serial_ns;
    for (size_t i = 0; i < SUITABILITY_COUNTS_MAX; i++)
        sum->parallel_ns[i] += part->parallel_ns[i];
    for (size_t i = 0; i < LIMITS; i++)
        sum->lost_ns[i] += MAX(part->lost_ns[i], 0);
}

static size_t site_named(struct replay *replay, const char *name)
{
    uint32_t number = dictionary_add(&replay->site_names, bytes_of_text(name));
    must(number);
    if (number > replay->result.sites.count) {
        *ARRAY_ADD(replay->result.sites) = (struct site_prediction){.name = name};
        *ARRAY_ADD(replay->open_instances) = 0;
    }
    return number - 1;
}

static void begin(struct replay *replay, bool is_site, uint32_t site)
{
    struct thread *thread = &replay->thread;
    const struct frame *outer = innermost(thread);
    if (!is_site && !outer)
        return;
    const char *name = trace_site(replay->process, site)->name;
    size_t index = is_site ? site_named(replay, name) : outer->site;
    if (!outer)
        thread->stepped_ns = thread->now_ns;
    *ARRAY_ADD(thread->frames) = (struct frame){is_site, name, index, 0, thread->now_ns, 0, false};
    add_step(thread, is_site ? STEP_SITE : STEP_TASK, 0);
    innermost(thread)->first_step = thread->steps.count - 1;
    replay->open_instances.items[index] += is_site;
    thread->has_sites = true;
}

static void end(struct replay *replay)
{
    struct thread *thread = &replay->thread;
    struct frame frame = *innermost(thread);
    drop_holds_of_frame(replay, &frame);
    add_step(thread, frame.is_site ? STEP_SITE_END : STEP_TASK_END, 0);
    thread->frames.count--;
    struct site_prediction *site = &replay->result.sites.items[frame.site];
    struct frame *outer = innermost(thread);
    int64_t length_ns = thread->now_ns - frame.start_ns;
    if (outer) {
        outer->in_tasks_ns += frame.is_site ? frame.in_tasks_ns : length_ns;
        outer->has_locks |= frame.has_locks;
    }
    if (!frame.is_site) {
        size_t steps = thread->steps.count - 1 - frame.first_step;
        must(steps <= STEP_ARGUMENT_MAX);
        thread->steps.items[frame.first_step].argument = (uint32_t)steps;
        site->tasks++;
        site->task_ns += (double)length_ns;
        return;
    }
    site->instances++;
    if (--replay->open_instances.items[frame.site])
        return;
    struct prediction prediction = predict(replay, &frame);
    add_prediction(&site->prediction, &prediction);
    if (!outer) {
        add_prediction(&replay->result.program, &prediction);
        replay->in_sites_ns += prediction.serial_ns;
        thread->steps.count = 0;
    }
}

/* Moves the thread's time on to `ns`. Frames beyond `depth` ended in a pause, if there was one. */
static void pass_time(struct replay *replay, int64_t ns, uint64_t depth)
{
    struct thread *thread = &replay->thread;
    const struct trace_process *process = replay->process;
    for (; thread->next_pause < process->pauses.count; thread->next_pause++) {
        struct trace_pause pause = process->pauses.items[thread->next_pause];
        if (pause.start_ns >= ns)
            break;
        thread->now_ns += MAX(pause.start_ns - thread->clock_ns, 0);
        thread->clock_ns = MAX(thread->clock_ns, pause.end_ns);
        while (thread->frames.count > depth)
            end(replay);
    }
    thread->now_ns += MAX(ns - thread->clock_ns, 0);
    thread->clock_ns = MAX(thread->clock_ns, ns);
    while (thread->frames.count > depth)
        end(replay);
}

static bool take_step(void *context, const struct trace_track *track,
                      const struct trace_event *event, const struct bytes *)
{
    struct replay *replay = context;
    const uint64_t *fields = event->fields;
    uint64_t step = fields[MODEL_STEP];
    int64_t ns = trace_time_ns(replay->process, fields[MODEL_TICKS]);
    if (track != replay->track)
        return true;
    if (step == MODEL_START) {
        replay->start_ns = ns - (int64_t)MIN(fields[MODEL_VALUE], INT64_MAX / 4);
        return true;
    }
    pass_time(replay, MIN(ns, replay->process->end_ns), fields[MODEL_DEPTH] + (step == MODEL_END));
    if (step == MODEL_SITE || step == MODEL_TASK) {
        begin(replay, step == MODEL_SITE, event->site);
    } else if (step == MODEL_END && replay->thread.frames.count > fields[MODEL_DEPTH]) {
        end(replay);
    } else if (step == MODEL_ACQUIRE || step == MODEL_RELEASE) {
        uint32_t number = dictionary_add(&replay->lock_ids, bytes_of(&fields[MODEL_VALUE], 8));
        must(number && number <= STEP_ARGUMENT_MAX);
        (step == MODEL_ACQUIRE ? acquire : release)(replay, number - 1);
    }
    return true;
}

/* ---- Processes ------------------------------------------------------------------------------ */

/* Returns whether it has sites. */
static bool replay_thread(struct replay *replay, struct trace_cursor *cursor)
{
    const struct trace_process *process = replay->process;
    struct thread *thread = &replay->thread;
    *thread = (struct thread){.clock_ns = process->start_ns};
    trace_scan_events(cursor, process, EVENT_MODEL, take_step, replay);
    for (size_t i = 0; i < thread->frames.count; i++)
        if (!trace_paused_between(process, thread->clock_ns, INT64_MAX))
            report(replay, "unbalanced",
                   text_format("the %s \"%s\" never ended",
                               thread->frames.items[i].is_site ? "site" : "task",
                               thread->frames.items[i].name),
                   1);
    pass_time(replay, process->end_ns, 0);
    FREE_ALL(thread->frames.items, thread->steps.items, thread->holds.items);
    return thread->has_sites;
}

static bool note_thread(void *context, const struct trace_track *track, const struct trace_event *,
                        const struct bytes *)
{
    if (track)
        ((bool *)context)[track->index] = true;
    return true;
}

static void add_time_outside_sites(struct replay *replay)
{
    const struct suitability_options *options = replay->options;
    const struct trace_process *process = replay->process;
    double paused_ns = 0;
    for (size_t i = 0; i < process->pauses.count; i++)
        paused_ns += (double)(process->pauses.items[i].end_ns - process->pauses.items[i].start_ns);
    replay->result.paused_ns += paused_ns;
    double ns =
        MAX((double)(process->end_ns - replay->start_ns) - paused_ns - replay->in_sites_ns, 0);
    struct prediction outside = {
        .serial_ns = ns, .lost_ns[LIMIT_SERIAL] = ns - ns / options->cores[options->chosen]};
    for (size_t i = 0; i < options->count; i++)
        outside.parallel_ns[i] = ns;
    add_prediction(&replay->result.program, &outside);
}

static void replay_process(struct replay *replay, struct trace *trace,
                           const struct trace_process *process)
{
    replay->process = process;
    replay->start_ns = process->start_ns;
    replay->in_sites_ns = 0;
    for (size_t i = 0; i < process->problems.count; i++) {
        const struct trace_problem *problem = &process->problems.items[i];
        if (strncmp(problem->text, MODEL_PROBLEM, strlen(MODEL_PROBLEM)) != 0)
            continue;
        const char *what = problem->text + strlen(MODEL_PROBLEM);
        report(replay, "unbalanced",
               problem->site
                   ? text_format("%s: \"%s\"", what, trace_site(process, problem->site)->name)
                   : text_format("%s", what),
               problem->count);
    }
    struct trace_cursor *cursor = trace_cursor_create(trace);
    bool *has_steps = allocate(trace->tracks.count + 1, sizeof *has_steps);
    trace_scan_events(cursor, process, EVENT_MODEL, note_thread, has_steps);
    unsigned threads = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        replay->track = trace->tracks.items[i];
        threads += has_steps[i] && replay_thread(replay, cursor);
    }
    if (threads > 1)
        report(
            replay, "not serial",
            text_format("%u threads of process %u have sites; each is replayed as if it ran alone",
                        threads, process->pid),
            1);
    if (threads)
        add_time_outside_sites(replay);
    find_inversions(replay);
    dictionary_free(&replay->lock_ids);
    dictionary_free(&replay->lock_pairs);
    trace_cursor_destroy(cursor);
    free(has_steps);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_prediction *a = left, *b = right;
    int order = COMPARE(b->prediction.serial_ns, a->prediction.serial_ns);
    return order ? order : strcmp(a->name, b->name);
}

struct suitability suitability_compute(struct trace *trace,
                                       const struct suitability_options *options)
{
    struct replay replay = {.options = options, .scheduler = scheduler_create()};
    for (size_t i = 0; i < trace->processes.count; i++)
        replay_process(&replay, trace, trace->processes.items[i]);
    scheduler_destroy(replay.scheduler);
    dictionary_free(&replay.site_names);
    dictionary_free(&replay.finding_texts);
    free(replay.open_instances.items);
    ARRAY_SORT(replay.result.sites, compare_sites);
    return replay.result;
}

void suitability_free(struct suitability *suitability)
{
    for (size_t i = 0; i < suitability->findings.count; i++)
        free(suitability->findings.items[i].text);
    FREE_ALL(suitability->findings.items, suitability->sites.items);
}

enum limit prediction_limit(const struct prediction *prediction, size_t chosen)
{
    size_t greatest = 0;
    double lost_ns = 0;
    for (size_t i = 0; i < LIMITS; i++) {
        lost_ns += prediction->lost_ns[i];
        greatest = prediction->lost_ns[i] > prediction->lost_ns[greatest] ? i : greatest;
    }
    return lost_ns > prediction->parallel_ns[chosen] / 10 ? (enum limit)greatest : LIMIT_NONE;
}
