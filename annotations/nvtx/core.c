/* NVTX's entry points, and its domains, strings, marks and ranges. */
#include <wchar.h>

#include "annotations/nvtx/nvtx.h"

#define UNNAMED "(unnamed)"

static const char domain_kind[] = "NVTX domain", string_kind[] = "NVTX string";
static const char handle_kind[] = "NVTX handle", category_kind[] = "NVTX category";
static const char range_kind[] = "NVTX";

struct label *nvtx_default_domain;

/* ---- Domains, strings and categories -------------------------------------------------------- */

struct bytes nvtx_wide_text(const wchar_t *text)
{
    struct annotated_thread *thread = text ? annotated_thread_get() : NULL;
    if (!thread)
        return NO_BYTES;
    payload_append_text(
        &thread->name, bytes_of(text, wcsnlen(text, TANDEM_TEXT_MAX) * sizeof *text), sizeof *text);
    buffer_append(&thread->name, "", 1);
    return recorder_text((const char *)thread->name.data, thread->name.size - 1);
}

struct bytes nvtx_message_text(int32_t type, nvtxMessageValue_t message)
{
    if (type == NVTX_MESSAGE_TYPE_ASCII)
        return recorder_text(message.ascii, TANDEM_STRLEN);
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return nvtx_wide_text(message.unicode);
    return type == NVTX_MESSAGE_TYPE_REGISTERED && message.registered
               ? label_text((const struct label *)message.registered)
               : NO_BYTES;
}

/* A domain's data is the label of its ranges that are named at run time. */
static struct label *domain_named(struct bytes name)
{
    struct label *domain = label_get(&(struct label_key){.kind = domain_kind, .text = name});
    if (!domain->data)
        domain->data =
            label_get(&(struct label_key){range_kind, domain, 0, bytes_of_text(UNNAMED)});
    return domain;
}

static struct label *create_domain(const char *name)
{
    return domain_named(recorder_text(name, TANDEM_STRLEN));
}

static struct label *create_domain_wide(const wchar_t *name)
{
    return domain_named(nvtx_wide_text(name));
}

/* A string's data is the label of the range that it last named. */
static struct label *string_named(struct bytes text)
{
    struct label_key key = {.kind = string_kind, .text = text};
    struct label *string = label_find(&key);
    if (string)
        return string;
    collector_lock();
    string = label_get(&key);
    label_get(&(struct label_key){.kind = handle_kind, .number = (uintptr_t)string})->data = string;
    collector_unlock();
    return string;
}

struct bytes nvtx_text_of_handle(uint64_t handle)
{
    const struct label *known =
        label_find(&(struct label_key){.kind = handle_kind, .number = handle});
    return known && known->data ? label_text(known->data) : NO_BYTES;
}

static struct label *register_string(nvtxDomainHandle_t, const char *text)
{
    return string_named(recorder_text(text, TANDEM_STRLEN));
}

static struct label *register_string_wide(nvtxDomainHandle_t, const wchar_t *text)
{
    return string_named(nvtx_wide_text(text));
}

static void name_category_in(nvtxDomainHandle_t domain, uint32_t category, const char *name)
{
    label_get(&(struct label_key){category_kind, nvtx_domain(domain), category, NO_BYTES})->data =
        register_string(domain, name);
}

static void name_category_in_wide(nvtxDomainHandle_t domain, uint32_t category, const wchar_t *name)
{
    name_category_in(domain, category, (const char *)nvtx_wide_text(name).data);
}

static void name_category(uint32_t category, const char *name)
{
    name_category_in(NULL, category, name);
}

static void name_category_wide(uint32_t category, const wchar_t *name)
{
    name_category_in_wide(NULL, category, name);
}

/* ---- Events --------------------------------------------------------------------------------- */

static void add_category(struct nvtx_event *event, uint32_t category)
{
    const struct label *known =
        label_find(&(struct label_key){category_kind, event->domain, category, NO_BYTES});
    if (known && known->data)
        details_add_string(&event->thread->details, "category", label_text(known->data));
    else
        details_add_number(&event->thread->details, "category", category);
}

static void add_payload(struct nvtx_event *event, const nvtxEventAttributes_t *attributes)
{
    static const uint8_t scalars[] = {
        [NVTX_PAYLOAD_TYPE_UNSIGNED_INT64] = NVTX_PAYLOAD_ENTRY_TYPE_UINT64,
        [NVTX_PAYLOAD_TYPE_INT64] = NVTX_PAYLOAD_ENTRY_TYPE_INT64,
        [NVTX_PAYLOAD_TYPE_DOUBLE] = NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE,
        [NVTX_PAYLOAD_TYPE_UNSIGNED_INT32] = NVTX_PAYLOAD_ENTRY_TYPE_UINT32,
        [NVTX_PAYLOAD_TYPE_INT32] = NVTX_PAYLOAD_ENTRY_TYPE_INT32,
        [NVTX_PAYLOAD_TYPE_FLOAT] = NVTX_PAYLOAD_ENTRY_TYPE_FLOAT};
    uint32_t type = (uint32_t)attributes->payloadType;
    const void *list;
    memcpy(&list, &attributes->payload, sizeof list);
    if (attributes->payloadType == NVTX_PAYLOAD_TYPE_EXT)
        nvtx_add_payloads(event, list, (size_t)MAX(attributes->reserved0, 0));
    else if (type < COUNT_OF(scalars))
        nvtx_add_payloads(event,
                          &(nvtxPayloadData_t){scalars[type], SIZE_MAX, &attributes->payload}, 1);
}

static inline bool start_event(struct nvtx_event *event, nvtxDomainHandle_t domain)
{
    *event = (struct nvtx_event){.domain = nvtx_domain(domain)};
    return tandem_v1_is_awake() && (event->thread = annotated_thread_get());
}

static inline void read_attributes(struct nvtx_event *event, nvtxDomainHandle_t domain,
                                   const nvtxEventAttributes_t *attributes)
{
    if (!start_event(event, domain) || !attributes)
        return;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        event->registered = (struct label *)attributes->message.registered;
    else
        event->name = nvtx_message_text(attributes->messageType, attributes->message);
    event->has_color = attributes->colorType == NVTX_COLOR_ARGB;
    event->color = event->has_color ? attributes->color : 0;
    if (attributes->category)
        add_category(event, attributes->category);
    if (attributes->payloadType)
        add_payload(event, attributes);
}

static void read_payloads(struct nvtx_event *event, nvtxDomainHandle_t domain,
                          const nvtxPayloadData_t *payloads, size_t count)
{
    if (start_event(event, domain))
        nvtx_add_payloads(event, payloads, count);
}

static nvtxEventAttributes_t plain(const char *name)
{
    return (nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name};
}

static nvtxEventAttributes_t wide(const wchar_t *name)
{
    return (nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_UNICODE,
                                   .message.unicode = name};
}

static struct bytes name_of(const struct nvtx_event *event)
{
    return event->registered ? label_text(event->registered) : event->name;
}

static struct bytes details_of(const struct nvtx_event *event)
{
    return event->thread ? buffer_bytes(&event->thread->details) : NO_BYTES;
}

/* For where the name and the colour are not the label's. */
static void add_name_and_color(struct nvtx_event *event)
{
    if (name_of(event).data)
        details_add(&event->thread->details, ATTRIBUTE_NAME, name_of(event));
    if (event->has_color)
        details_add_color(&event->thread->details, event->color);
}

/* The label that has the event's name and colour, or NULL if there are too many of them. Finding
 * it by its text costs less than recording the text does. */
static struct label *own_label(const struct nvtx_event *event)
{
    struct label_key key = {range_kind, event->domain, event->color & 0xffffff, name_of(event)};
    struct label *string = event->registered;
    struct label *label = string && !string->data ? label_get(&key) : label_get_if_room(&key);
    if (string && label)
        atomic_store_explicit(&string->data, label, memory_order_release);
    return label;
}

static inline struct label *last_label(const struct label *string, const struct label *domain,
                                       uint32_t color)
{
    struct label *label = atomic_load_explicit(&string->data, memory_order_acquire);
    return label && label->scope == domain && label->number == (color & 0xffffff) ? label : NULL;
}

/* ---- Marks ---------------------------------------------------------------------------------- */

static void mark_event(struct nvtx_event *event)
{
    if (event->thread)
        details_mark(
            &event->thread->details,
            (struct mark){.source = event->domain->data,
                          .text = name_of(event).data ? name_of(event) : bytes_of_text(UNNAMED),
                          .color = event->color});
}

static void mark_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    struct nvtx_event event;
    read_attributes(&event, domain, attributes);
    mark_event(&event);
}

static void mark(const nvtxEventAttributes_t *attributes)
{
    mark_in(NULL, attributes);
}

static void mark_plain(const char *name)
{
    nvtxEventAttributes_t attributes = plain(name);
    mark(&attributes);
}

static void mark_wide(const wchar_t *name)
{
    nvtxEventAttributes_t attributes = wide(name);
    mark(&attributes);
}

void nvtx_mark_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct nvtx_event event;
    read_payloads(&event, domain, payloads, count);
    mark_event(&event);
}

/* ---- Push and pop --------------------------------------------------------------------------- */

static inline int level_of(const struct range *range)
{
    return range ? range->level : -1;
}

static inline int push_event(struct nvtx_event *event)
{
    struct label *label =
        event->registered ? last_label(event->registered, event->domain, event->color) : NULL;
    if (!label && name_of(event).data)
        label = own_label(event);
    if (!label && event->has_color && event->thread)
        details_add_color(&event->thread->details, event->color);
    struct range *range =
        range_push(label ? label : event->domain->data, label ? NO_BYTES : name_of(event), 0);
    if (range && details_of(event).size)
        range_describe(range, details_of(event));
    return level_of(range);
}

static __attribute__((noinline)) int push_in_full(nvtxDomainHandle_t domain,
                                                  const nvtxEventAttributes_t *attributes)
{
    struct nvtx_event event;
    read_attributes(&event, domain, attributes);
    return push_event(&event);
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    struct label *label = NULL;
    if (attributes && attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
        attributes->message.registered && !attributes->category && !attributes->payloadType)
        label =
            last_label((const struct label *)attributes->message.registered, nvtx_domain(domain),
                       attributes->colorType == NVTX_COLOR_ARGB ? attributes->color : 0);
    return label ? level_of(range_push(label, NO_BYTES, 0)) : push_in_full(domain, attributes);
}

static int push(const nvtxEventAttributes_t *attributes)
{
    return push_in(NULL, attributes);
}

static int push_plain(const char *name)
{
    struct label_key key = {range_kind, nvtx_default_domain, 0,
                            tandem_v1_is_awake() ? recorder_text(name, TANDEM_STRLEN) : NO_BYTES};
    struct label *label = key.text.data ? label_get_if_room(&key) : NULL;
    return level_of(label ? range_push(label, NO_BYTES, 0)
                          : range_push(nvtx_default_domain->data, key.text, 0));
}

static int push_wide(const wchar_t *name)
{
    return push_plain((const char *)nvtx_wide_text(name).data);
}

int nvtx_push_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct nvtx_event event;
    read_payloads(&event, domain, payloads, count);
    return push_event(&event);
}

static int pop_in(nvtxDomainHandle_t domain)
{
    int level = range_pop(nvtx_domain(domain));
    if (TANDEM_UNLIKELY(level < 0))
        tandem_recorder_problem(0, "an NVTX range was popped when none was open", 1);
    return level;
}

static int pop(void)
{
    return pop_in(NULL);
}

/* What ends a range is wanted during a pause too, if the range began before it. */
static struct bytes closing_details(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads,
                                    size_t count)
{
    struct nvtx_event event = {.thread = annotated_thread_get(), .domain = nvtx_domain(domain)};
    if (event.thread) {
        nvtx_add_payloads(&event, payloads, count);
        add_name_and_color(&event);
    }
    return details_of(&event);
}

int nvtx_pop_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    struct range *range = range_find(nvtx_domain(domain), 0);
    if (range && range->zone.tag)
        range_describe(range, closing_details(domain, payloads, count));
    return pop_in(domain);
}

/* ---- Start and end -------------------------------------------------------------------------- */

static nvtxRangeId_t start_range(struct nvtx_event *event)
{
    static _Atomic uint64_t ranges;
    struct overlap_key key = {range_kind, {++ranges}};
    struct label *label = name_of(event).data ? own_label(event) : NULL;
    if (!label && event->thread)
        add_name_and_color(event);
    overlaps_begin(&key, label ? label : event->domain->data, details_of(event), 0, false);
    return key.id[0];
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    struct nvtx_event event;
    read_attributes(&event, domain, attributes);
    return start_range(&event);
}

static nvtxRangeId_t start(const nvtxEventAttributes_t *attributes)
{
    return start_in(NULL, attributes);
}

static nvtxRangeId_t start_plain(const char *name)
{
    nvtxEventAttributes_t attributes = plain(name);
    return start(&attributes);
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    nvtxEventAttributes_t attributes = wide(name);
    return start(&attributes);
}

nvtxRangeId_t nvtx_start_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads,
                                  size_t count)
{
    struct nvtx_event event;
    read_payloads(&event, domain, payloads, count);
    return start_range(&event);
}

void nvtx_end_payloads(nvtxDomainHandle_t domain, nvtxRangeId_t id,
                       const nvtxPayloadData_t *payloads, size_t count)
{
    struct bytes details = count ? closing_details(domain, payloads, count) : NO_BYTES;
    if (id && !overlaps_end(&(struct overlap_key){range_kind, {id}}, details, 0))
        tandem_recorder_problem(0, "an NVTX range was ended that is not open", 1);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    nvtx_end_payloads(domain, id, NULL, 0);
}

static void end(nvtxRangeId_t id)
{
    end_in(NULL, id);
}

/* ---- The entry point ------------------------------------------------------------------------ */

static const nvtx_function core[] = {
    NVTX_ENTRY(NVTX_CBID_CORE_MarkEx, mark),
    NVTX_ENTRY(NVTX_CBID_CORE_MarkA, mark_plain),
    NVTX_ENTRY(NVTX_CBID_CORE_MarkW, mark_wide),
    NVTX_ENTRY(NVTX_CBID_CORE_RangeStartEx, start),
    NVTX_ENTRY(NVTX_CBID_CORE_RangeStartA, start_plain),
    NVTX_ENTRY(NVTX_CBID_CORE_RangeStartW, start_wide),
    NVTX_ENTRY(NVTX_CBID_CORE_RangeEnd, end),
    NVTX_ENTRY(NVTX_CBID_CORE_RangePushEx, push),
    NVTX_ENTRY(NVTX_CBID_CORE_RangePushA, push_plain),
    NVTX_ENTRY(NVTX_CBID_CORE_RangePushW, push_wide),
    NVTX_ENTRY(NVTX_CBID_CORE_RangePop, pop),
    NVTX_ENTRY(NVTX_CBID_CORE_NameCategoryA, name_category),
    NVTX_ENTRY(NVTX_CBID_CORE_NameCategoryW, name_category_wide),
    NVTX_ENTRY(NVTX_CBID_CORE_NameOsThreadA, nvtx_name_thread),
    NVTX_ENTRY(NVTX_CBID_CORE_NameOsThreadW, nvtx_name_thread_wide)};

static const nvtx_function domains[] = {
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainMarkEx, mark_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRangeStartEx, start_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRangeEnd, end_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRangePushEx, push_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRangePop, pop_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainResourceCreate, nvtx_resource_create),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainNameCategoryA, name_category_in),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainNameCategoryW, name_category_in_wide),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRegisterStringA, register_string),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainRegisterStringW, register_string_wide),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainCreateA, create_domain),
    NVTX_ENTRY(NVTX_CBID_CORE2_DomainCreateW, create_domain_wide)};

static void bind(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                 struct nvtx_table ours)
{
    NvtxFunctionTable theirs = NULL;
    unsigned count = 0;
    if (!callbacks->GetModuleFunctionTable(module, &theirs, &count))
        return;
    for (size_t i = 0; i < MIN(count, ours.count); i++)
        if (ours.functions[i] && theirs[i])
            *theirs[i] = ours.functions[i];
}

static void create_default_domain(void)
{
    nvtx_default_domain = domain_named(NO_BYTES);
}

/* Called by each executable and shared object that uses NVTX, before any extension's call. */
TANDEM_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    pthread_once(&once, create_default_domain);
    if (!callbacks)
        return 0;
    bind(callbacks, NVTX_CB_MODULE_CORE, (struct nvtx_table){core, COUNT_OF(core)});
    bind(callbacks, NVTX_CB_MODULE_CORE2, (struct nvtx_table){domains, COUNT_OF(domains)});
    bind(callbacks, NVTX_CB_MODULE_SYNC, nvtx_sync_table);
    bind(callbacks, NVTX_CB_MODULE_CUDA, nvtx_cuda_table);
    bind(callbacks, NVTX_CB_MODULE_CUDART, nvtx_cudart_table);
    return 1;
}
