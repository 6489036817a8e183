/* Short forms for the programs that use NVTX. */
#ifndef TANDEM_TESTS_ANNOTATIONS_NVTX_PROGRAM_H
#define TANDEM_TESTS_ANNOTATIONS_NVTX_PROGRAM_H

#include <nvtx3/nvToolsExtPayload.h>

#include "tests/support/scenario.h"

#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name

static inline nvtxEventAttributes_t named(const char *name)
{
    return (nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name};
}

/* The fields outside the mask hold garbage, as they do in real programs. */
static inline nvtxPayloadSchemaAttr_t
schema_of(uint64_t type, size_t size, const nvtxPayloadSchemaEntry_t *entries, size_t count)
{
    nvtxPayloadSchemaAttr_t schema;
    memset(&schema, 0x5a, sizeof schema);
    schema.fieldMask =
        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE;
    schema.type = type;
    schema.entries = entries;
    schema.numEntries = count;
    schema.payloadStaticSize = size;
    return schema;
}

static inline uint64_t register_schema(nvtxPayloadSchemaAttr_t schema)
{
    return nvtxPayloadSchemaRegister(NULL, &schema);
}

#define ENTRIES(...)                                 \
    (const nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}, \
        COUNT_OF(((const nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}))

/* Registers a schema in the default domain, and gives its id. */
#define SCHEMA(type, size, ...) \
    register_schema(schema_of(NVTX_PAYLOAD_SCHEMA_TYPE_##type, size, ENTRIES(__VA_ARGS__)))

#endif
