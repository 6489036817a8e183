/* Puts the hosts on one clock: the first process's CLOCK_MONOTONIC_RAW. A host is one boot.
 *
 * Hosts that exchanged clock readings with the same hub form a group, and are placed against its
 * first member. That member, like a host in no group, is placed by its wall clock. */
#include <math.h>

#include "trace/index.h"

#define PPM 1e-6

struct boot {
    const struct process_index *first;
    int64_t from_ns, to_ns;        /* that its processes cover */
    struct clock_exchange ends[2]; /* the earliest and the latest */
    uint32_t hub;                  /* the boot that those were with, or 0 */
    uint32_t anchor;               /* of a hub: the first boot in its group */
    struct clock_line to_hub, to_trace;
    double error_ns; /* of to_hub */
};
typedef ARRAY(struct boot) boot_list;

/* Times from a file may be anything, so they are subtracted modulo 2^64. */
static double difference(uint64_t a, uint64_t b)
{
    return (double)(int64_t)(a - b);
}

static uint64_t rounded(double ns)
{
    return (uint64_t)llround(fmax(fmin(ns, 0x1p62), -0x1p62));
}

static uint64_t drift_at(const struct clock_line *line, uint64_t ns)
{
    return rounded(line->slope * difference(ns, line->at_ns));
}

int64_t hosts_time_ns(const struct trace_process *process, uint64_t raw_ns)
{
    const struct clock_line *line = &process->contents->to_trace;
    return (int64_t)(raw_ns + line->shift_ns + drift_at(line, raw_ns));
}

/* ---- Boots ---------------------------------------------------------------------------------- */

static uint32_t boot_number(struct dictionary *ids, boot_list *boots, struct bytes id)
{
    uint32_t number = dictionary_add(ids, id);
    if (number > boots->count)
        *ARRAY_ADD(*boots) = (struct boot){.from_ns = INT64_MAX, .to_ns = INT64_MIN};
    return number;
}

static uint64_t outside_namespace(const struct process_index *contents, int64_t ns)
{
    return (uint64_t)ns - contents->facts[PROCESS_NAMESPACE_OFFSET_NS];
}

static void add_exchanges(struct boot *boot, const struct process_index *contents, uint32_t hub)
{
    if (!boot->hub) {
        boot->hub = hub;
        boot->ends[0] = boot->ends[1] = contents->exchanges.items[0];
    }
    for (size_t i = 0; boot->hub == hub && i < contents->exchanges.count; i++) {
        struct clock_exchange exchange = contents->exchanges.items[i];
        if (difference(exchange.ns, boot->ends[0].ns) < 0)
            boot->ends[0] = exchange;
        if (difference(exchange.ns, boot->ends[1].ns) > 0)
            boot->ends[1] = exchange;
    }
}

/* The boots of the processes come first, in order, and then hubs that are not in the trace. */
static boot_list find_boots(struct trace *trace)
{
    struct dictionary ids = {0};
    boot_list boots = {0};
    ARRAY_RESERVE(boots, 1);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        const struct process_index *contents = process->contents;
        struct bytes id = bytes_of_text(contents->boot_id);
        process->host_index =
            boot_number(&ids, &boots, id.size ? id : bytes_of(&contents->instance, 8)) - 1;
        struct boot *boot = &boots.items[process->host_index];
        if (!boot->first) {
            boot->first = contents;
            *ARRAY_ADD(trace->hosts) = (struct trace_host){.first = process};
        }
        for (size_t r = 0; r < contents->readings.count; r++) {
            int64_t ns = (int64_t)outside_namespace(contents, contents->readings.items[r].ns);
            boot->from_ns = MIN(boot->from_ns, ns);
            boot->to_ns = MAX(boot->to_ns, ns);
        }
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        if (!process->contents->exchanges.count)
            continue;
        uint32_t hub = boot_number(&ids, &boots, bytes_of_text(process->contents->peer_boot_id));
        add_exchanges(&boots.items[process->host_index], process->contents, hub);
    }
    dictionary_free(&ids);
    return boots;
}

/* ---- Alignment ------------------------------------------------------------------------------ */

/* The line through both exchanges' brackets that has the least slope, so that a slow round trip in
 * a short run does not stretch every zone. */
static void fit_to_hub(struct boot *boot)
{
    const struct clock_exchange *first = &boot->ends[0], *last = &boot->ends[1];
    double span = fabs(difference(last->ns, first->ns));
    double change = difference(last->offset_ns, first->offset_ns);
    double rise = fmax(fabs(change) - first->error_ns - last->error_ns, 0);
    rise = copysign(fmin(rise, 10 * HOST_DRIFT_LIMIT_PPM * PPM * span), change);
    double start = (fmax(-first->error_ns, change - rise - last->error_ns) +
                    fmin(first->error_ns, change - rise + last->error_ns)) /
                   2;
    double slope = span > 0 ? rise / span : 0;
    boot->to_hub = (struct clock_line){first->ns, first->offset_ns + rounded(start), slope};

    double errors[] = {first->error_ns + fabs(start), last->error_ns + fabs(start + rise - change)};
    double rate_error = HOST_DRIFT_LIMIT_PPM * PPM + fabs(slope);
    if (span > 0)
        rate_error = fmin(rate_error, (errors[0] + errors[1]) / span + HOST_WANDER_LIMIT_PPM * PPM);
    boot->error_ns = fmax(errors[0], errors[1]) + HOST_WANDER_LIMIT_PPM * PPM * span / 2;
    if (boot->from_ns > boot->to_ns)
        return;
    double before = difference(first->ns, (uint64_t)boot->from_ns);
    double after = difference((uint64_t)boot->to_ns, last->ns);
    boot->error_ns =
        fmax(boot->error_ns, fmax(errors[0] + before * rate_error, errors[1] + after * rate_error));
}

static uint64_t wall_shift(const struct process_index *own, const struct process_index *first)
{
    uint64_t shift = own->facts[PROCESS_NAMESPACE_OFFSET_NS];
    if (own->described && first->described)
        shift += own->facts[PROCESS_WALL_MINUS_RAW_NS] - first->facts[PROCESS_WALL_MINUS_RAW_NS];
    return shift;
}

/* To the hub, back from there to the anchor, and on to the trace. */
static struct clock_line through_anchor(const struct boot *boot, const struct boot *anchor)
{
    const struct clock_line *out = &boot->to_hub, *back = &anchor->to_hub;
    struct clock_line undo = {back->at_ns, 0, back->slope / (1 + back->slope)};
    uint64_t shift = out->shift_ns - back->shift_ns;
    return (struct clock_line){
        out->at_ns, shift - drift_at(&undo, out->at_ns + shift) + anchor->to_trace.shift_ns,
        (out->slope - back->slope) / (1 + back->slope)};
}

static void align(struct trace *trace, struct boot *boots, uint32_t index)
{
    struct boot *boot = &boots[index], *hub = boot->hub ? &boots[boot->hub - 1] : boot;
    struct trace_host *host = &trace->hosts.items[index];
    uint64_t by_wall = wall_shift(boot->first, boots->first);
    if (boot->hub)
        fit_to_hub(boot);
    if (!hub->anchor)
        hub->anchor = index + 1;
    host->reference = hub->anchor - 1;
    boot->to_trace = (struct clock_line){.shift_ns = by_wall};
    if (host->reference == index)
        return;
    const struct boot *anchor = &boots[host->reference];
    boot->to_trace = through_anchor(boot, anchor);
    host->error_ns = (int64_t)rounded(boot->error_ns + anchor->error_ns + 2 * HOST_CLOCK_ERROR_NS);
    host->drift_ppm = -boot->to_trace.slope / PPM;
    host->wall_ahead_ns = (int64_t)(by_wall - boot->to_trace.shift_ns -
                                    drift_at(&boot->to_trace, (uint64_t)boot->from_ns));
}

/* ---- Counters ------------------------------------------------------------------------------- */

static bool counts_ns(const struct process_index *contents)
{
    return contents->described && contents->facts[PROCESS_COUNTER] == COUNTER_RAW_NS;
}

static void fit_counter(struct trace *trace, struct host_clock *clock,
                        const struct process_index *owner)
{
    const struct clock_line *line = &owner->to_trace;
    uint64_t shift = line->shift_ns, namespace_ns = owner->facts[PROCESS_NAMESPACE_OFFSET_NS];
    bool is_ns = counts_ns(owner) && line->slope == 0;
    if (is_ns) { /* the OS clock's ticks include the time namespace's offset */
        shift -= namespace_ns;
    } else if (counts_ns(owner)) {
        clock->readings.count = 0;
        for (uint64_t i = 0, ns = line->at_ns; i < 2; i++, ns += UINT64_C(1) << 50)
            *ARRAY_ADD(clock->readings) = (struct clock_reading){ns + namespace_ns, 0, (int64_t)ns};
    }
    for (size_t i = 0; i < clock->readings.count; i++) {
        int64_t *ns = &clock->readings.items[i].ns;
        *ns = (int64_t)((uint64_t)*ns + drift_at(line, (uint64_t)*ns));
    }
    if (!host_clock_fit(clock, is_ns, (int64_t)shift) && owner->last_ticks)
        *ARRAY_ADD(trace->notices) =
            text_format("the clock's readings are missing, so some times are in "
                        "processor cycles and not nanoseconds");
}

/* One fit for all the processes that read the same counter in the same boot. */
static void fit_counters(struct trace *trace)
{
    struct dictionary counters = {0};
    ARRAY(const struct process_index *) owners = {0};
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        struct process_index *contents = process->contents;
        uint64_t key[] = {process->host_index, contents->facts[PROCESS_COUNTER],
                          counts_ns(contents),
                          counts_ns(contents) ? contents->facts[PROCESS_NAMESPACE_OFFSET_NS] : 0};
        uint32_t number = dictionary_add(&counters, bytes_of(key, sizeof key));
        if (number > owners.count) {
            *ARRAY_ADD(owners) = contents;
            *ARRAY_ADD(trace->contents->clocks) = allocate(1, sizeof(struct host_clock));
        }
        struct host_clock *clock = trace->contents->clocks.items[number - 1];
        contents->clock = clock;
        for (size_t r = 0; r < contents->readings.count; r++) {
            struct clock_reading reading = contents->readings.items[r];
            reading.ns = (int64_t)outside_namespace(contents, reading.ns);
            *ARRAY_ADD(clock->readings) = reading;
        }
    }
    for (size_t i = 0; i < owners.count; i++)
        fit_counter(trace, trace->contents->clocks.items[i], owners.items[i]);
    dictionary_free(&counters);
    free(owners.items);
}

void hosts_fit_clocks(struct trace *trace)
{
    boot_list boots = find_boots(trace);
    for (uint32_t i = 0; i < trace->hosts.count; i++)
        align(trace, boots.items, i);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        process->contents->to_trace = boots.items[process->host_index].to_trace;
        process->counts_cycles = !counts_ns(process->contents);
    }
    free(boots.items);
    fit_counters(trace);
}
