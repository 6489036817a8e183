/* Records payloads, and is the entry point of NVTX's extensions. */
#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "annotations/nvtx/nvtx.h"

enum {
    PAYLOAD_MAX = 60 << 10,
    SAMPLE_SIZE = 1024, /* how much is kept of one that is larger */
    PAGE_SIZE_LEAST = 4096,
    COPIES_MAX = 64
};

/* The decoding of one of an event's payloads. */
struct event_walk {
    struct payload_walk walk;
    const struct label *domain;
    const nvtxPayloadData_t *payloads;
    size_t count;
    void **copies; /* of what lies outside them; has room for COPIES_MAX */
    size_t copy_count;
};

/* Its data is NULL if it has none, or if its size was left to us and cannot be told. */
static inline struct bytes bytes_of_payload(const nvtxPayloadData_t *payload,
                                            const struct nvtx_form *form)
{
    if (TANDEM_LIKELY(payload->size != SIZE_MAX) || !payload->payload)
        return bytes_of(payload->payload, payload->size);
    if (!form || !form->layout)
        return NO_BYTES;
    if (form->size)
        return bytes_of(payload->payload, form->size);
    const struct payload_layout *members = &form->layout->members;
    const uint64_t *is = members->fields->is;
    bool text = members->count == 1 && is[FIELD_KIND] == FIELD_TEXT && !is[FIELD_OFFSET] &&
                (is[FIELD_REPEAT] == REPEAT_TO_END || is[FIELD_REPEAT] == REPEAT_TO_ZERO);
    if (!text)
        return NO_BYTES;
    size_t size = 0, unit = is[FIELD_SIZE];
    while (size < PAYLOAD_MAX && memcmp((const char *)payload->payload + size, "\0\0\0", unit) != 0)
        size += unit;
    return bytes_of(payload->payload, size + (size < PAYLOAD_MAX ? unit : 1));
}

static struct bytes other_payload(const struct event_walk *walk, size_t index,
                                  const struct nvtx_form **form)
{
    *form = nvtx_form_of(walk->domain, walk->payloads[index].schemaId);
    return bytes_of_payload(&walk->payloads[index], *form);
}

/* The kernel does the copying, so that a wrong address is an error and not a crash. What has no
 * known size is read up to the end of the next page. */
static struct bytes copy_deep(struct event_walk *walk, uint64_t address, uint64_t wanted)
{
    size_t size = wanted ? wanted : (size_t)2 * PAGE_SIZE_LEAST - address % PAGE_SIZE_LEAST;
    void *copy =
        size <= PAYLOAD_MAX && walk->copy_count < COPIES_MAX ? collector_allocate(size) : NULL;
    ssize_t copied = 0;
    if (copy) {
        walk->copies[walk->copy_count++] = copy;
        size_t first = wanted ? size : size - PAGE_SIZE_LEAST;
        void *from[2]; /* added as numbers, since a wrong address may wrap */
        memcpy(from, (uint64_t[]){address, address + first}, sizeof from);
        struct iovec parts[] = {{from[0], first}, {from[1], size - first}};
        copied = process_vm_readv(getpid(), &(struct iovec){copy, size}, 1, parts, 2, 0);
    }
    if (copied > 0)
        return bytes_of(copy, (size_t)copied);
    tandem_recorder_problem(0, "what an NVTX payload points to could not be copied", 1);
    return NO_BYTES;
}

static struct bytes follow(struct payload_walk *base, uint64_t address, uint64_t wanted, bool deep)
{
    struct event_walk *walk = (struct event_walk *)base;
    for (size_t i = 0; i < walk->count; i++) {
        const struct nvtx_form *form;
        struct bytes other = other_payload(walk, i, &form);
        uint64_t offset = address - (uintptr_t)other.data;
        if (other.data && offset < other.size)
            return bytes_of(other.data + offset, MIN(other.size - offset, PAYLOAD_MAX));
    }
    return deep ? copy_deep(walk, address, wanted) : NO_BYTES;
}

struct product_walk {
    struct payload_walk walk;
    uint64_t product;
    bool bad;
};

static void multiply(struct payload_walk *base, const char *, struct payload_number number)
{
    struct product_walk *walk = (struct product_walk *)base;
    walk->bad |= !number.is_integer || ckd_mul(&walk->product, walk->product, number.integer);
}

static bool count_in_payload(struct payload_walk *base, uint64_t index, uint64_t *count)
{
    const struct event_walk *walk = (const struct event_walk *)base;
    const struct nvtx_form *form = NULL;
    struct bytes other = index < walk->count ? other_payload(walk, index, &form) : NO_BYTES;
    struct product_walk lengths = {.walk.number = multiply, .product = 1};
    bool good = other.data && other.size <= PAYLOAD_MAX && form && form->layout &&
                payload_decode(&lengths.walk, &form->layout->members, other);
    *count = lengths.product;
    return good && !lengths.bad;
}

static __attribute__((noinline)) bool decode(struct nvtx_event *event, const struct nvtx_form *form,
                                             struct bytes bytes, const nvtxPayloadData_t *payloads,
                                             size_t count)
{
    struct buffer *details = &event->thread->details;
    size_t before = details->size;
    void *copies[COPIES_MAX];
    struct event_walk walk = {{.out = form->needs_process ? details : NULL,
                               .follow = follow,
                               .text_of_handle = nvtx_text_of_handle,
                               .count_in_payload = count_in_payload,
                               .name = &event->thread->name},
                              event->domain,
                              payloads,
                              count,
                              copies,
                              0};
    int saved_errno = errno;
    bool good = payload_decode(&walk.walk, &form->layout->members, bytes);
    while (walk.copy_count)
        free(copies[--walk.copy_count]);
    errno = saved_errno;
    if (!details_have_room(details, 0))
        details->size = before;
    if (walk.walk.has_name) {
        event->registered = NULL;
        event->name = recorder_text(walk.walk.name->size ? (const char *)walk.walk.name->data : "",
                                    walk.walk.name->size);
    }
    if (walk.walk.has_color)
        event->has_color = true, event->color = walk.walk.color;
    return good;
}

static __attribute__((noinline)) void add_raw(struct nvtx_event *event,
                                              const struct nvtx_form *form, struct bytes bytes)
{
    const char *why = !form ? "an NVTX payload was not decoded: its schema is unknown"
                      : !form->layout
                          ? "an NVTX payload was not decoded: its schema is bad"
                          : "an NVTX payload was not decoded: it does not fit its schema";
    if (!bytes.data) {
        why = "an NVTX payload was left out: it has no data, or its size cannot be told";
    } else if (bytes.size > PAYLOAD_MAX) {
        why = "an NVTX payload was cut to 1 KB: it is over 60 KB";
        bytes.size = SAMPLE_SIZE;
    }
    tandem_recorder_problem(0, why, 1);
    const struct nvtx_form *raw = nvtx_form_of(event->domain, NVTX_TYPE_PAYLOAD_SCHEMA_RAW);
    if (raw && bytes.data)
        details_add_payload(&event->thread->details, raw->layout, bytes);
}

void nvtx_add_payloads(struct nvtx_event *event, const nvtxPayloadData_t *payloads, size_t count)
{
    for (size_t i = 0; payloads && i < count; i++) {
        if (payloads[i].schemaId == NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED)
            continue;
        const struct nvtx_form *form = nvtx_form_of(event->domain, payloads[i].schemaId);
        struct bytes bytes = bytes_of_payload(&payloads[i], form);
        bool good = form && form->layout && bytes.data && bytes.size <= PAYLOAD_MAX;
        if (good && (form->needs_decoding || form->needs_process))
            good = decode(event, form, bytes, payloads, count);
        else if (good)
            good = bytes.size >= form->least_size;
        if (TANDEM_UNLIKELY(!good))
            add_raw(event, form, bytes);
        else if (!form->needs_process)
            details_add_payload(&event->thread->details, form->layout, bytes);
    }
}

/* ---- The entry point ------------------------------------------------------------------------ */

static uint64_t register_2021(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *attributes)
{
    return nvtx_schema_register(nvtx_domain(domain), attributes, DIALECT_2021);
}

static uint64_t register_2024(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *attributes)
{
    return nvtx_schema_register(nvtx_domain(domain), attributes, DIALECT_2024);
}

static uint64_t register_current(nvtxDomainHandle_t domain,
                                 const nvtxPayloadSchemaAttr_t *attributes)
{
    return nvtx_schema_register(nvtx_domain(domain), attributes, DIALECT_CURRENT);
}

/* Its arguments differ between versions, and none is used. */
static void refuse_deferred(void)
{
    tandem_recorder_problem(0, "NVTX's deferred events are not recorded", 1);
}

static const nvtx_function payload_calls[] = {
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxPayloadEnumRegister, nvtx_enum_register),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxMarkPayload, nvtx_mark_payloads),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxRangePushPayload, nvtx_push_payloads),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxRangePopPayload, nvtx_pop_payloads),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxRangeStartPayload, nvtx_start_payloads),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxRangeEndPayload, nvtx_end_payloads),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxTimestampGet, nvtx_timestamp),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxEventSubmit, refuse_deferred),
    NVTX_ENTRY(NVTX3EXT_CBID_nvtxEventBatchSubmit, refuse_deferred)};

static void bind(const nvtxExtModuleSegment_t *theirs, struct nvtx_table ours)
{
    for (size_t i = 0; i < MIN(theirs->slotCount, ours.count); i++)
        if (ours.functions[i])
            theirs->functionSlots[i] = (intptr_t)ours.functions[i];
}

/* Called by each executable and shared object, once for each extension that it uses. */
TANDEM_API int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    const nvtxExtModuleSegment_t *segment =
        module && module->segmentsCount ? module->segments : NULL;
    if (!segment || !nvtx_default_domain)
        return 0;
    if (module->moduleId == NVTX_EXT_COUNTERS_MODULEID && module->compatId >= 0x0102)
        bind(segment, nvtx_counters_table);
    else if (module->moduleId == NVTX_EXT_COUNTERS_MODULEID)
        tandem_recorder_problem(0, "NVTX counters are not recorded: their header is too old", 1);
    if (module->moduleId != NVTX_EXT_PAYLOAD_MODULEID)
        return 1;
    /* The headers of 2021 and 2024 have the same id, and differ in their number of slots. */
    nvtx_function first = (nvtx_function)(module->compatId > 0x0103 ? register_current
                                          : segment->slotCount > 2  ? register_2024
                                                                    : register_2021);
    bind(segment, (struct nvtx_table){&first, 1});
    bind(segment, (struct nvtx_table){payload_calls, COUNT_OF(payload_calls)});
    return 1;
}
