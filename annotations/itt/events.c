/* ITT's counters, frames and heaps. */
#include "annotations/itt/itt.h"
#include "trace/payload_value.h"

#define NO_TIMESTAMP UINT64_MAX

enum {
    TYPE_U64 = 1
};

/* ---- Counters ------------------------------------------------------------------------------- */

struct itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
    struct label *_Atomic plot; /* in the place of an index that starts as 0 */
};

static struct label *plot_named(const char *domain, const char *name)
{
    static const char kind[] = "ITT counter";
    return label_qualified(kind, recorder_text(domain, TANDEM_STRLEN),
                           recorder_text(name, TANDEM_STRLEN));
}

static struct label *plot_of(struct itt_counter *counter)
{
    if (!counter->plot)
        counter->plot = plot_named(counter->domain, counter->name);
    return counter->plot;
}

static struct itt_counter *create_typed_counter(const char *name, const char *domain, int type)
{
    static const char kind[] = "ITT counter handle";
    struct label *plot = plot_named(domain, name);
    collector_lock();
    struct itt_counter *counter = label_state(
        label_get(&(struct label_key){kind, plot, (uint32_t)type, NO_BYTES}), sizeof *counter);
    if (counter && !counter->plot)
        *counter = (struct itt_counter){.name = plot->text, .type = type, .plot = plot};
    collector_unlock();
    return counter;
}

static struct itt_counter *create_counter(const char *name, const char *domain)
{
    return create_typed_counter(name, domain, TYPE_U64);
}

static struct itt_counter *create_counter_in(const struct itt_domain *domain, const char *name,
                                             int type)
{
    return create_typed_counter(name, domain ? domain->name : NULL, type);
}

static void change_by(struct label *plot, uint64_t change)
{
    details_plot(plot, (struct payload_number){true, (int64_t)change, (double)(int64_t)change},
                 true, 0);
}

static void set_counter_at(struct itt_counter *counter, const struct itt_clock *clock,
                           uint64_t time, const void *data)
{
    if (!counter || !data)
        return;
    struct payload_field field = itt_field(counter->type ? counter->type : TYPE_U64, "");
    if (!field.is[FIELD_KIND]) {
        tandem_recorder_problem(0, "an ITT counter's value was left out: its type is unknown", 1);
        return;
    }
    details_plot(plot_of(counter), value_number(&field, data), false, itt_clock_ticks(clock, time));
}

static void set_counter(struct itt_counter *counter, const void *data)
{
    set_counter_at(counter, NULL, 0, data);
}

static void add(struct itt_counter *counter, uint64_t change)
{
    if (counter)
        change_by(plot_of(counter), change);
}

static void subtract(struct itt_counter *counter, uint64_t change)
{
    add(counter, 0 - change);
}

static void increment(struct itt_counter *counter)
{
    add(counter, 1);
}

static void decrement(struct itt_counter *counter)
{
    subtract(counter, 1);
}

static void add_by_name(const struct itt_domain *domain, const struct itt_string *name,
                        uint64_t change)
{
    change_by(plot_named(domain ? domain->name : NULL, (const char *)itt_text(name).data), change);
}

static void subtract_by_name(const struct itt_domain *domain, const struct itt_string *name,
                             uint64_t change)
{
    add_by_name(domain, name, 0 - change);
}

static void increment_by_name(const struct itt_domain *domain, const struct itt_string *name)
{
    add_by_name(domain, name, 1);
}

static void decrement_by_name(const struct itt_domain *domain, const struct itt_string *name)
{
    subtract_by_name(domain, name, 1);
}

/* ---- Frames --------------------------------------------------------------------------------- */

/* Each domain is a series. This is the data of the label that names it. */
struct series_state {
    bool open;
    struct itt_id id;
};

static struct label *series_of(struct itt_domain *domain)
{
    static const char kind[] = "ITT frames";
    return label_get(
        &(struct label_key){.kind = kind, .text = label_text(itt_domain_label(domain))});
}

static void write_frame_edge(struct label *series, enum frame_edge edge, uint64_t ticks)
{
    uint32_t site = tandem_recorder_site(&series->site);
    uint64_t fields[] = {[FRAME_TICKS] = ticks == NO_TIMESTAMP ? tandem_recorder_ticks() : ticks,
                         [FRAME_EDGE] = edge};
    tandem_recorder_event(EVENT_FRAME, site, fields, FRAME_FIELDS, NO_BYTES);
}

/* A begin ends the open frame unless it repeats that frame's id. An end must have its id or none.
 */
static void change_frame(struct itt_domain *domain, const struct itt_id *id, bool begins)
{
    struct label *series = series_of(domain);
    collector_lock();
    struct series_state *state = label_state(series, sizeof *state);
    bool same = state && state->open && id && !memcmp(id, &state->id, sizeof *id);
    if (state && state->open && (begins ? !same : same || !id)) {
        write_frame_edge(series, FRAME_END, NO_TIMESTAMP);
        state->open = false;
    }
    if (state && begins && !same) {
        write_frame_edge(series, FRAME_BEGIN, NO_TIMESTAMP);
        *state = (struct series_state){true, id ? *id : (struct itt_id){{0}}};
    }
    collector_unlock();
}

static void begin_frame(struct itt_domain *domain, const struct itt_id *id)
{
    change_frame(domain, id, true);
}

static void end_frame(struct itt_domain *domain, const struct itt_id *id)
{
    change_frame(domain, id, false);
}

static void submit_frame(struct itt_domain *domain, const struct itt_id *, uint64_t begin,
                         uint64_t end)
{
    struct label *series = series_of(domain);
    end = MIN(end, tandem_recorder_ticks());
    if (!begin || begin > end) {
        tandem_recorder_problem(0, "an ITT frame was left out: it has no valid start", 1);
        return;
    }
    write_frame_edge(series, FRAME_BEGIN, begin);
    write_frame_edge(series, FRAME_END, end);
}

/* ---- Heaps ---------------------------------------------------------------------------------- */

/* The functions of one domain share a heap, so the handle is the name of that pool. */
static const char *create_heap_function(const char *, const char *domain)
{
    static const char kind[] = "ITT heap";
    return label_get(
               &(struct label_key){.kind = kind,
                                   .text = recorder_text(domain ? domain : kind, TANDEM_STRLEN)})
        ->text;
}

static void allocated(const char *pool, void **address, size_t size, int)
{
    tandem_memory_alloc(pool, address ? *address : NULL, size, 0);
}

static void freeing(const char *pool, const void *address)
{
    tandem_memory_free(pool, address, 0);
}

static void reallocated(const char *pool, const void *old, void **address, size_t size,
                        int initialized)
{
    if (!size || (address && *address))
        freeing(pool, old);
    allocated(pool, address, size, initialized);
}

const struct itt_entry itt_event_entries[] = {ITT_ENTRY(counter_create, create_counter),
                                              ITT_ENTRY(counter_create_typed, create_typed_counter),
                                              ITT_ENTRY(counter_create_v3, create_counter_in),
                                              ITT_ENTRY(counter_set_value, set_counter),
                                              ITT_ENTRY(counter_set_value_v3, set_counter),
                                              ITT_ENTRY(counter_set_value_ex, set_counter_at),
                                              ITT_ENTRY(counter_inc, increment),
                                              ITT_ENTRY(counter_dec, decrement),
                                              ITT_ENTRY(counter_inc_delta, add),
                                              ITT_ENTRY(counter_dec_delta, subtract),
                                              ITT_ENTRY(counter_inc_v3, increment_by_name),
                                              ITT_ENTRY(counter_dec_v3, decrement_by_name),
                                              ITT_ENTRY(counter_inc_delta_v3, add_by_name),
                                              ITT_ENTRY(counter_dec_delta_v3, subtract_by_name),
                                              ITT_ENTRY(frame_begin_v3, begin_frame),
                                              ITT_ENTRY(frame_end_v3, end_frame),
                                              ITT_ENTRY(frame_submit_v3, submit_frame),
                                              ITT_ENTRY(heap_function_create, create_heap_function),
                                              ITT_ENTRY(heap_allocate_end, allocated),
                                              ITT_ENTRY(heap_free_begin, freeing),
                                              ITT_ENTRY(heap_reallocate_end, reallocated),
                                              {0}};
