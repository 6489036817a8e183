/* NVTX's counters, as plots. A group of counters gives a plot for each of its numbers. */
#include "annotations/nvtx/nvtx.h"

#include <nvtx3/nvToolsExtSemanticsCounters.h>

enum {
    VALUE_TYPE_MASK = 3 << 4
};

struct counter {
    const struct label *domain;
    struct label *name;
    uint64_t schema;
    bool adds_up; /* each sample is the change since the last */
};

struct sample_walk {
    struct payload_walk walk;
    const struct counter *counter;
    uint64_t ticks;
};

static const char counter_kind[] = "NVTX counter", plot_kind[] = "NVTX plot";

static _Atomic uint64_t first_timestamp;

int64_t nvtx_timestamp(void)
{
    uint64_t ticks = tandem_recorder_ticks(), none = 0;
    if (!first_timestamp)
        atomic_compare_exchange_strong(&first_timestamp, &none, ticks);
    return (int64_t)ticks;
}

static void apply_semantics(struct counter *counter, const nvtxSemanticsHeader_t *header)
{
    for (; header; header = header->next) {
        const nvtxSemanticsCounter_t *semantics = (const nvtxSemanticsCounter_t *)header;
        if (header->semanticId != NVTX_SEMANTIC_ID_COUNTERS_V1 ||
            header->structSize < sizeof *semantics)
            continue;
        counter->adds_up =
            (semantics->flags & VALUE_TYPE_MASK) == NVTX_COUNTER_FLAG_VALUETYPE_DELTA;
    }
}

static uint64_t register_counter(nvtxDomainHandle_t domain, const nvtxCounterAttr_t *attributes)
{
    struct counter *counter = attributes ? collector_keep(sizeof *counter) : NULL;
    if (!counter)
        return NVTX_COUNTER_ID_NONE;
    counter->domain = nvtx_domain(domain);
    counter->name = label_qualified(
        plot_kind, label_text(counter->domain),
        recorder_text(attributes->name ? attributes->name : "(unnamed)", TANDEM_STRLEN));
    counter->schema = attributes->schemaId;
    apply_semantics(counter, attributes->semantics);
    uint64_t id = nvtx_choose_id(attributes->counterId);
    struct label_key key = nvtx_id_key(counter_kind, counter->domain, id);
    struct label *label = label_get(&key);
    if (label_is_real(label))
        label->data = counter;
    return id;
}

static const struct counter *find(nvtxDomainHandle_t domain, uint64_t id)
{
    struct label_key key = nvtx_id_key(counter_kind, nvtx_domain(domain), id);
    const struct label *label = label_find(&key);
    if (label && label->data)
        return label->data;
    tandem_recorder_problem(0, "an NVTX counter was sampled that is not registered", 1);
    return NULL;
}

static void sample_number(nvtxDomainHandle_t domain, uint64_t id, struct payload_number number,
                          bool is_change)
{
    const struct counter *counter = find(domain, id);
    if (counter)
        details_plot(counter->name, number, is_change || counter->adds_up, 0);
}

static void sample_integer(nvtxDomainHandle_t domain, uint64_t id, int64_t value)
{
    sample_number(domain, id, (struct payload_number){true, value, (double)value}, false);
}

static void sample_real(nvtxDomainHandle_t domain, uint64_t id, double value)
{
    sample_number(domain, id, (struct payload_number){.real = value}, false);
}

static void sample_nothing(nvtxDomainHandle_t domain, uint64_t id, uint8_t reason)
{
    if (reason != NVTX_COUNTER_SAMPLE_UNAVAILABLE)
        sample_number(domain, id, (struct payload_number){.is_integer = true},
                      reason == NVTX_COUNTER_SAMPLE_UNCHANGED);
}

static void plot_member(struct payload_walk *base, const char *key, struct payload_number number)
{
    const struct sample_walk *walk = (const struct sample_walk *)base;
    const struct counter *counter = walk->counter;
    details_plot(counter->schema < NVTX_PAYLOAD_SCHEMA_ID_STATIC_START
                     ? counter->name
                     : label_qualified(plot_kind, label_text(counter->name), bytes_of_text(key)),
                 number, counter->adds_up, walk->ticks);
}

static void sample_bytes(const struct counter *counter, struct bytes sample, uint64_t ticks)
{
    const struct nvtx_form *form = nvtx_form_of(counter->domain, counter->schema);
    struct sample_walk walk = {{.number = plot_member}, counter, ticks};
    if (form && sample.size == SIZE_MAX)
        sample.size = form->size;
    if (!form || !form->layout || !sample.data || sample.size > DETAILS_MAX ||
        !payload_decode(&walk.walk, &form->layout->members, sample))
        tandem_recorder_problem(0, "an NVTX counter's sample does not fit its schema", 1);
}

static void sample(nvtxDomainHandle_t domain, uint64_t id, const void *value, size_t size)
{
    const struct counter *counter = find(domain, id);
    if (counter)
        sample_bytes(counter, bytes_of(value, size), 0);
}

/* Only the times that nvtxTimestampGet() gave can be placed. */
static void sample_batch(nvtxDomainHandle_t domain, const nvtxCounterBatch_t *batch)
{
    const struct counter *counter =
        batch && batch->counters ? find(domain, batch->counterId) : NULL;
    const struct nvtx_form *form = counter ? nvtx_form_of(counter->domain, counter->schema) : NULL;
    size_t count = form && form->size ? batch->countersSize / form->size : 0, placed = 0;
    bool timed = count && batch->timestamps && !(batch->flags >> 32) &&
                 batch->timestampsSize / sizeof *batch->timestamps >= count;
    uint64_t first = first_timestamp, now = tandem_recorder_ticks();
    for (size_t i = 0; timed && first && i < count; i++) {
        uint64_t ticks = (uint64_t)batch->timestamps[i];
        if (ticks < first || ticks > now)
            continue;
        sample_bytes(counter, bytes_of((const char *)batch->counters + i * form->size, form->size),
                     ticks);
        placed++;
    }
    if (counter)
        tandem_recorder_problem(
            0, "NVTX counter samples were left out: their times are not from nvtxTimestampGet",
            count ? count - placed : 1);
}

static const nvtx_function calls[] = {
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterRegister, register_counter),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterSampleInt64, sample_integer),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterSampleFloat64, sample_real),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterSample, sample),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterSampleNoValue, sample_nothing),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxCounterBatchSubmit, sample_batch)};

const struct nvtx_table nvtx_counters_table = {calls, COUNT_OF(calls)};
