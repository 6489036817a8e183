/* How busy each device and queue was, and what each gap in its work was made of. */
#include "tool/analysis/report_parts.h"
#include "tool/analysis/work_order.h"
#include "trace/events.h"

enum {
    TINY_NS = 10000,
    TINY_GAP_NS = 50000,  /* a longer gap before a tiny kernel has some other cause */
    RESTART_NS = 1000000, /* likewise, a longer wait for the work that ends a gap */
    SWAPCHAIN_NS = 500000,
    SPAN_SLOTS = 1 << 17, /* how far apart, in launches, a dependency's two sides may be */
    CAUSES_MAX = 6
};

/* What is remembered of the span whose id ends in this slot's number. */
struct span_slot {
    uint64_t id;
    int64_t end_ns;
    uint64_t causes[CAUSES_MAX]; /* the latest of the spans that it waited for */
};

struct sweep {
    struct report *report;
    const struct trace_process *process;
    struct work_order *order;
    struct probes *waits;     /* apart from the work's probes, which trail them */
    struct span_slot *slots;  /* NULL if the process has no dependencies */
    int64_t *held_until_ns;   /* by track: what a barrier in the queue waited for */
    int64_t *waited_until_ns; /* by track */
    struct cover nccl;
    bool presents;
};

static const struct activity unused = {.first_ns = INT64_MIN,
                                       .busy.until_ns = INT64_MIN,
                                       .compute.until_ns = INT64_MIN,
                                       .transfer.until_ns = INT64_MIN,
                                       .either.until_ns = INT64_MIN};

static inline void cover_add(struct cover *cover, const struct report *report,
                             const struct work *work)
{
    if (work->end_ns <= cover->until_ns)
        return;
    cover->ns += report_length(report, MAX(work->start_ns, cover->until_ns), work->end_ns);
    cover->until_ns = work->end_ns;
}

static inline void add_work(struct activity *to, const struct report *report,
                            const struct work *work, bool counted)
{
    if (to->first_ns == INT64_MIN)
        to->first_ns = work->start_ns;
    to->commands += counted;
    cover_add(&to->busy, report, work);
    if (work->role > ROLE_TRANSFER)
        return;
    cover_add(work->role == ROLE_COMPUTE ? &to->compute : &to->transfer, report, work);
    cover_add(&to->either, report, work);
}

static struct span_slot *slot_for(const struct sweep *sweep, uint64_t id)
{
    struct span_slot *slot = &sweep->slots[id % SPAN_SLOTS];
    if (slot->id != id)
        *slot = (struct span_slot){.id = id, .end_ns = INT64_MIN};
    return slot;
}

/* When the last of the work that this waited for ended. */
static int64_t ready_ns(struct sweep *sweep, const struct work *work)
{
    if (!sweep->slots)
        return INT64_MIN;
    int64_t *held_ns = &sweep->held_until_ns[work->queue->index], ready = *held_ns;
    struct span_slot *slot = slot_for(sweep, work->id);
    for (size_t i = 0; i < CAUSES_MAX && slot->causes[i]; i++) {
        const struct span_slot *cause = &sweep->slots[slot->causes[i] % SPAN_SLOTS];
        if (cause->id == slot->causes[i])
            ready = MAX(ready, cause->end_ns);
    }
    slot->end_ns = work->end_ns;
    if (work->role == ROLE_MARKER)
        *held_ns = ready;
    return ready;
}

static bool overlaps_pause(const struct trace_process *process, int64_t from_ns, int64_t to_ns)
{
    size_t low = 0;
    for (size_t high = process->pauses.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (process->pauses.items[middle].end_ns <= from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < process->pauses.count && process->pauses.items[low].start_ns < to_ns;
}

/* A gap's parts, in the order in which they happen. */
struct gap {
    int64_t start_ns, submitted_ns, ready_ns, end_ns;
};

/* Splits the gap that `work` ends, if there is one. It is empty otherwise. */
static inline struct gap add_gap(const struct sweep *sweep, struct activity *to,
                                 const struct work *work, int64_t ready)
{
    const struct report *report = sweep->report;
    if (to->first_ns == INT64_MIN || work->start_ns <= to->busy.until_ns)
        return (struct gap){0};
    struct gap gap = {.start_ns = report_clip(report, to->busy.until_ns),
                      .end_ns = report_clip(report, work->start_ns)};
    /* Work that was launched during a pause is not in the trace. */
    if (overlaps_pause(sweep->process, to->busy.until_ns, work->start_ns)) {
        add_ns(&to->paused_ns, gap.end_ns - gap.start_ns);
        return (struct gap){0};
    }
    gap.submitted_ns = MIN(MAX(work->submit_ns, gap.start_ns), gap.end_ns);
    gap.ready_ns = MIN(MAX(ready, gap.submitted_ns), gap.end_ns);
    add_ns(&to->unsubmitted_ns, gap.submitted_ns - gap.start_ns);
    add_ns(&to->waiting_ns, gap.ready_ns - gap.submitted_ns);
    /* No event says when the display gave a swapchain's image back. */
    bool paced = sweep->presents && work->start_ns - MAX(work->submit_ns, ready) > SWAPCHAIN_NS &&
                 !strcmp(work->queue->api, "Vulkan");
    if (paced) {
        add_ns(&to->pacing_ns, gap.end_ns - gap.ready_ns);
        gap.ready_ns = gap.end_ns;
    }
    add_ns(&to->latency_ns, gap.end_ns - gap.ready_ns);
    return gap;
}

static uint32_t add_pattern(struct report *report, enum measure measure, const struct work *work,
                            int64_t ns)
{
    tally_add(&report->patterns[measure],
              (struct tally){1, ns, {work->queue, work->start_ns, work->end_ns}});
    return 1U << measure;
}

static void add_launch(struct report *report, const struct work *work, struct gap gap)
{
    int64_t ns = report_length(report, work->start_ns, work->end_ns);
    int64_t gap_ns = gap.end_ns - gap.start_ns <= TINY_GAP_NS ? gap.end_ns - gap.start_ns : 0;
    uint32_t measures = 1U << MEASURE_GPU;
    if (work->role == ROLE_ENCLOSING) {
        ns = MIN(ns, work->self_ns);
    } else if (work->role == ROLE_TRANSFER) {
        measures |= add_pattern(report, MEASURE_TRANSFER, work, ns);
        measures |= work->blocking ? add_pattern(report, MEASURE_BLOCKING, work, ns) : 0;
        measures |= work->pageable ? add_pattern(report, MEASURE_PAGEABLE, work, ns) : 0;
    } else {
        report->launches++;
    }
    if (work->role == ROLE_COMPUTE && work->end_ns - work->start_ns < TINY_NS) {
        measures |= add_pattern(report, MEASURE_TINY, work, gap_ns);
        const struct trace_site *site = trace_site(work->queue->process, work->site);
        if (!report->tiny_votes)
            report->tiny_site = site;
        report->tiny_votes =
            report->tiny_site == site ? report->tiny_votes + 1 : report->tiny_votes - 1;
    }
    probes_add(report->probes, work->origin,
               (struct probe){work->submit_ns, work->submit_ns + 1, ns, gap_ns,
                              .kind = work->role == ROLE_ENCLOSING ? PROBE_BATCH : PROBE_LAUNCH,
                              .tag = measures});
}

static void add_nccl(struct sweep *sweep, const struct work *work)
{
    struct report *report = sweep->report;
    probes_add(report->probes, report->communication[sweep->process->index].mpi_thread,
               (struct probe){report_clip(report, MAX(work->start_ns, sweep->nccl.until_ns)),
                              report_clip(report, work->end_ns), .kind = PROBE_NCCL});
    cover_add(&sweep->nccl, report, work);
}

static void take_work(struct sweep *sweep, const struct work *work)
{
    struct report *report = sweep->report;
    int64_t ready = ready_ns(sweep, work);
    if (work->role == ROLE_MARKER)
        return;
    uint32_t number = report->device_of[work->queue->index];
    struct activity *device = &report->devices.items[number].activity;
    struct activity *queue = &report->queues[work->queue->index];

    /* A queue also waits for its device to finish another queue's work. */
    int64_t free_ns = device->busy.until_ns <= work->start_ns ? device->busy.until_ns : INT64_MIN;
    add_gap(sweep, queue, work, MAX(ready, free_ns));
    struct gap gap = add_gap(sweep, device, work, ready);
    if (gap.submitted_ns > gap.start_ns) {
        add_ns(&report->restart_ns, MIN(gap.end_ns - gap.ready_ns, RESTART_NS));
        probes_add(report->probes, work->origin,
                   (struct probe){gap.start_ns, gap.submitted_ns, .kind = PROBE_IDLE, .tag = number,
                                  .pooled = true});
    }

    bool inside = work->start_ns <= report->window.to_ns && work->end_ns >= report->window.from_ns;
    add_work(device, report, work, inside && work->role != ROLE_ENCLOSING);
    add_work(queue, report, work, inside && work->role != ROLE_ENCLOSING);
    if (inside)
        add_launch(report, work, gap);
    if (work->role == ROLE_COMMUNICATION)
        add_nccl(sweep, work);
}

static void take_work_before(struct sweep *sweep, uint64_t id)
{
    for (const struct work *work; (work = work_order_peek(sweep->order)) && work->id < id;
         work_order_pop(sweep->order))
        take_work(sweep, work);
}

/* Dependencies are recorded before or after their work runs, so the work trails them by half the
 * slots. */
static void take_dependency(struct sweep *sweep, const struct timed_event *timed)
{
    uint64_t id = timed->event->fields[DEPENDENCY_SPAN];
    if (id > SPAN_SLOTS / 2)
        take_work_before(sweep, id - SPAN_SLOTS / 2);
    uint64_t *causes = slot_for(sweep, id)->causes, *earliest = causes;
    for (uint64_t *cause = causes; cause != causes + CAUSES_MAX; cause++)
        earliest = *cause < *earliest ? cause : earliest;
    *earliest = MAX(*earliest, timed->event->fields[DEPENDENCY_ON_SPAN]);
}

/* One call that waits for several things records a wait for each. */
static void take_host_wait(struct sweep *sweep, const struct timed_event *timed)
{
    struct report *report = sweep->report;
    int64_t begin_ns = trace_time_ns(sweep->process, timed->event->fields[HOST_WAIT_BEGIN_TICKS]);
    int64_t *until_ns = &sweep->waited_until_ns[timed->thread->index];
    probes_add(sweep->waits, timed->thread,
               (struct probe){report_clip(report, MAX(begin_ns, *until_ns)),
                              report_clip(report, timed->ns), .kind = PROBE_BLOCKED,
                              .tag = begin_ns >= *until_ns});
    *until_ns = timed->ns;
}

static bool take_event(void *sweep, const struct timed_event *timed)
{
    if (timed->event->type == EVENT_GPU_DEPENDENCY)
        take_dependency(sweep, timed);
    else if (timed->thread)
        take_host_wait(sweep, timed);
    return true;
}

static void number_devices(struct report *report, struct trace_track *const *queues, size_t count)
{
    struct dictionary ids = {0};
    size_t first = report->devices.count;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *id = &queues[i]->device_id;
        size_t number = first + dictionary_add(&ids, bytes_of(id, sizeof *id)) - 1;
        if (number == report->devices.count)
            *ARRAY_ADD(report->devices) = (struct device){queues[i], unused};
        report->device_of[queues[i]->index] = (uint32_t)number;
        report->queues[queues[i]->index] = unused;
    }
    dictionary_free(&ids);
}

static void sweep_process(struct sweep sweep, struct trace_track *const *queues, size_t count)
{
    struct report *report = sweep.report;
    const struct trace_process *process = sweep.process = queues[0]->process;
    number_devices(report, queues, count);
    for (uint32_t site = 0; site < process->sites.count; site++)
        sweep.presents |= name_is_present(bytes_of_text(trace_site(process, site)->name));
    sweep.order = work_order_create(report->trace, queues, count, report->window);
    if (trace_event_types(process) & EVENT_BIT(EVENT_GPU_DEPENDENCY))
        sweep.slots = allocate(SPAN_SLOTS, sizeof *sweep.slots);
    trace_merge_events(report->trace, process,
                       EVENT_BIT(EVENT_GPU_DEPENDENCY) | EVENT_BIT(EVENT_GPU_HOST_WAIT),
                       TRACE_WHOLE, take_event, &sweep);
    take_work_before(&sweep, UINT64_MAX);
    work_order_destroy(sweep.order);
    free(sweep.slots);
    report->communication[process->index].nccl_ns = sweep.nccl.ns;
}

void report_sweep(struct report *report)
{
    struct trace_track *const *tracks = report->trace->tracks.items;
    size_t count = report->trace->tracks.count;
    struct sweep sweep = {.report = report,
                          .waits = probes_create(report->paths, report_take_answer, report),
                          .held_until_ns = allocate(count, sizeof(int64_t)),
                          .waited_until_ns = allocate(count, sizeof(int64_t)),
                          .nccl.until_ns = INT64_MIN};
    /* A process's queues are its last tracks. */
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        if (tracks[first]->kind != TRACK_GPU)
            continue;
        end = first + trace_process_tracks(report->trace, first);
        sweep_process(sweep, tracks + first, end - first);
    }
    probes_finish(sweep.waits);
    FREE_ALL(sweep.held_until_ns, sweep.waited_until_ns);
}

static void set_activity(json_t *object, const struct activity *of)
{
    set_number(object, "commands", of->commands);
    set_ns(object, "span_ns", of->busy.ns + activity_idle_ns(of));
    set_ns(object, "busy_ns", of->busy.ns);
    set_ns(object, "idle_ns", activity_idle_ns(of));
    set_ns(object, "compute_ns", of->compute.ns);
    set_ns(object, "transfer_ns", of->transfer.ns);
    set_ns(object, "overlap_ns", of->compute.ns + of->transfer.ns - of->either.ns);
    set_ns(object, "waiting_ns", of->waiting_ns);
    set_ns(object, "latency_ns", of->latency_ns);
    set_ns(object, "paused_ns", of->paused_ns);
}

void report_add_devices(const struct report *report, json_t *out)
{
    json_t *devices = add_array(out, "devices");
    for (size_t i = 0; i < report->devices.count; i++) {
        const struct device *device = &report->devices.items[i];
        const struct trace_track *queue = device->first_queue;
        json_t *object = add_object(devices);
        set_text(object, "device", queue->device && *queue->device ? queue->device : queue->name);
        set_text(object, "api", queue->api);
        set_process(object, queue->process);
        set_activity(object, &device->activity);
        set_ns(object, "unsubmitted_ns", device->activity.unsubmitted_ns);
        set_ns(object, "pacing_ns", device->activity.pacing_ns);
        add_array(object, "queues");
    }
    for (size_t i = 0; i < report->trace->tracks.count; i++) {
        const struct trace_track *track = report->trace->tracks.items[i];
        if (track->kind != TRACK_GPU || !report->queues[i].commands)
            continue;
        json_t *object =
            add_object(json_object_get(json_array_get(devices, report->device_of[i]), "queues"));
        set_text(object, "name", track->name);
        set_number(object, "track", i);
        set_activity(object, &report->queues[i]);
    }
    for (size_t i = json_array_size(devices); i--;)
        if (!get_number(json_array_get(devices, i), "span_ns"))
            json_array_remove(devices, i);
}
