/* Imbalance between ranks. They all take about as long, since they wait for each other, so the
 * straggler is the one that spends the most time not waiting. */
#include "tool/analysis/report_parts.h"

struct mpi_times {
    struct trace_visitor visitor;
    const struct report *report;
    bool **mpi_sites;    /* by process; NULL for one with none */
    _Atomic int64_t *ns; /* by track */
};

static bool add_batch(void *context, unsigned, const struct trace_batch *batch)
{
    struct mpi_times *times = context;
    const bool *mpi_sites = times->mpi_sites[batch->track->process->index];
    if (!mpi_sites || batch->track->kind != TRACK_THREAD)
        return true;
    int64_t ns = 0;
    for (const struct trace_zone *zone = batch->zones; zone != batch->zones + batch->count; zone++)
        if (mpi_sites[zone->site])
            add_ns(&ns,
                   MIN(zone->self_ns, report_length(times->report, zone->start_ns, zone->end_ns)));
    times->ns[batch->track->index] += ns;
    return true;
}

static bool has_several_ranks(const struct trace *trace)
{
    int32_t seen = -1;
    for (size_t i = 0; i < trace->processes.count; i++) {
        int32_t rank = trace->processes.items[i]->rank;
        if (rank >= 0 && seen >= 0 && rank != seen)
            return true;
        seen = MAX(seen, rank);
    }
    return false;
}

struct trace_visitor *report_mpi_visitor(struct report *report)
{
    const struct trace *trace = report->trace;
    if (!has_several_ranks(trace))
        return NULL;
    struct mpi_times *times = allocate(1, sizeof *times);
    *times = (struct mpi_times){{.visit = add_batch, .context = times},
                                report,
                                allocate(trace->processes.count, sizeof(bool *)),
                                allocate(trace->tracks.count, sizeof *times->ns)};
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct trace_process *process = trace->processes.items[p];
        for (uint32_t site = 0; site < process->sites.count; site++) {
            if (!name_is_mpi_call(bytes_of_text(trace_site(process, site)->name)))
                continue;
            if (!times->mpi_sites[p])
                times->mpi_sites[p] = allocate(process->sites.count, sizeof(bool));
            times->mpi_sites[p][site] = true;
        }
    }
    return &times->visitor;
}

void report_take_mpi(struct report *report, struct trace_visitor *visitor)
{
    if (!visitor)
        return;
    struct mpi_times *times = visitor->context;
    for (size_t i = 0; i < report->trace->tracks.count; i++) {
        const struct trace_track *track = report->trace->tracks.items[i];
        struct communication *of = &report->communication[track->process->index];
        if (times->ns[i] > of->mpi_ns)
            *of = (struct communication){.mpi_thread = track, .mpi_ns = times->ns[i]};
    }
    free_each((void *const *)times->mpi_sites, report->trace->processes.count);
    FREE_ALL(times->mpi_sites, (void *)times->ns, times);
}

struct rank {
    const struct trace_process *process;
    int64_t span_ns, waiting_ns;
};

/* A rank's own process comes before its wrapper scripts and helpers. */
static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    int order = COMPARE(a->process->rank, b->process->rank);
    order = order ? order : COMPARE(b->waiting_ns, a->waiting_ns);
    return order ? order : COMPARE(b->span_ns, a->span_ns);
}

static const struct trace_track *main_track(const struct report *report,
                                            const struct trace_process *process)
{
    const struct trace_track *track = report->communication[process->index].mpi_thread;
    for (size_t i = 0; !track && i < report->trace->tracks.count; i++)
        if (report->trace->tracks.items[i]->process == process)
            track = report->trace->tracks.items[i];
    return track;
}

static int64_t working_ns(const struct rank *rank)
{
    return rank->span_ns - rank->waiting_ns;
}

static json_t *imbalance_json(const struct report *report, const struct rank *ranks, size_t count)
{
    const struct rank *straggler = ranks;
    int64_t total_ns = 0;
    for (const struct rank *rank = ranks; rank != ranks + count; rank++) {
        straggler = working_ns(rank) > working_ns(straggler) ? rank : straggler;
        add_ns(&total_ns, working_ns(rank));
    }
    const struct trace_process *process = straggler->process;
    json_t *object = json_object();
    set_number(object, "straggler", (uint64_t)process->rank);
    set_text(object, "host", process->host);
    set_ns(object, "working_ns", working_ns(straggler));
    set_ns(object, "others_mean_ns", (total_ns - working_ns(straggler)) / (int64_t)(count - 1));
    set_stretch(object, (struct stretch){main_track(report, process),
                                         report_clip(report, process->start_ns),
                                         report_clip(report, process->end_ns)});
    return object;
}

void report_add_ranks(const struct report *report, json_t *out)
{
    json_t *rows = add_array(out, "ranks");
    json_object_set_new(out, "imbalance", json_null());
    if (!has_several_ranks(report->trace))
        return;
    ARRAY(struct rank) ranks = {0};
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        const struct trace_process *process = report->trace->processes.items[i];
        const struct communication *of = &report->communication[i];
        int64_t span_ns = report_length(report, process->start_ns, process->end_ns);
        if (process->rank >= 0)
            *ARRAY_ADD(ranks) = (struct rank){process, span_ns,
                                              MIN(of->mpi_ns + of->nccl_ns - of->both_ns, span_ns)};
    }
    ARRAY_SORT(ranks, compare_ranks);
    size_t count = 0;
    bool waited = false;
    for (size_t i = 0; i < ranks.count; i++) {
        struct rank rank = ranks.items[i];
        if (count && rank.process->rank == ranks.items[count - 1].process->rank)
            continue;
        ranks.items[count++] = rank;
        waited |= rank.waiting_ns > 0;
        json_t *row = add_object(rows);
        set_process(row, rank.process);
        set_text(row, "host", rank.process->host);
        set_ns(row, "span_ns", rank.span_ns);
        set_ns(row, "working_ns", working_ns(&rank));
        set_ns(row, "waiting_ns", rank.waiting_ns);
        set_ns(row, "mpi_ns", report->communication[rank.process->index].mpi_ns);
        set_ns(row, "nccl_ns", report->communication[rank.process->index].nccl_ns);
    }
    if (waited && count > 1)
        json_object_set_new(out, "imbalance", imbalance_json(report, ranks.items, count));
    free(ranks.items);
}
