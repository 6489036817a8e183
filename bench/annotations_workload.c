/* The CPU workloads with NVTX or ITT ranges for zones. STYLE picks which, and how they are named.
 */
#include <stddef.h>
#include <stdint.h>

#define PLAIN 0
#define REGISTERED 1
#define PAYLOAD 2

#ifdef WITH_ITT
#include <ittnotify.h>

typedef __itt_string_handle *handle;
static __itt_domain *domain;

__attribute__((constructor)) static void create_domain(void)
{
    __itt_thread_set_name("loads the collector");
    domain = __itt_domain_create("bench");
}

static inline int begin(handle *kept, const char *name)
{
    if (STYLE == PLAIN || !*kept)
        *kept = __itt_string_handle_create(name);
    __itt_task_begin(domain, __itt_null, __itt_null, *kept);
    return 0;
}

static inline void end(const int *)
{
    __itt_task_end(domain);
}

#else
#include <nvtx3/nvToolsExtPayload.h>

typedef nvtxStringHandle_t handle;
static uint64_t schema;

__attribute__((constructor)) static void register_schema(void)
{
    static const nvtxPayloadSchemaEntry_t entry = {.flags =
                                                       NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE,
                                                   .type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64,
                                                   .name = "values",
                                                   .arrayOrUnionDetail = 4};
    schema = nvtxPayloadSchemaRegister(
        NULL, &(nvtxPayloadSchemaAttr_t){.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                      NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                      NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                         .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                         .entries = &entry,
                                         .numEntries = 1});
}

static inline int begin(handle *kept, const char *name)
{
    static uint64_t count;
    if (STYLE == PLAIN)
        return nvtxRangePushA(name);
    if (!*kept)
        *kept = nvtxDomainRegisterStringA(NULL, name);
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = *kept};
    uint64_t values[4] = {++count, 2, 3, 4};
    nvtxPayloadData_t payload = {schema, sizeof values, values};
    if (STYLE == PAYLOAD) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)&payload;
    }
    return nvtxRangePushEx(&event);
}

static inline void end(const int *)
{
    nvtxRangePop();
}
#endif

#define ZONE_ON(line, name)    \
    static handle kept_##line; \
    int level_##line __attribute__((cleanup(end), unused)) = begin(&kept_##line, name)
#define ZONE_ON_EXPANDED(line, name) ZONE_ON(line, name)
#define ZONE(name) ZONE_ON_EXPANDED(__LINE__, name)
#define ZONE_AT(index) ZONE("node")

#include "bench/workloads.h"
