/* What the parts of the NVTX collector share.
 *
 *   core.c      the entry point, domains, strings, marks and ranges
 *   names.c     names of threads, streams and other resources; sync objects
 *   schemas.c   turns the payload extension's schemas into layouts
 *   payloads.c  records payloads
 *   counters.c  the counters extension */
#ifndef TANDEM_ANNOTATIONS_NVTX_NVTX_H
#define TANDEM_ANNOTATIONS_NVTX_NVTX_H

#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSync.h>

#include "annotations/common/ranges.h"

/* A function at its index in one of NVTX's tables. */
typedef void (*nvtx_function)(void);
#define NVTX_ENTRY(index, function) [index] = (nvtx_function)(function)

struct nvtx_table {
    const nvtx_function *functions;
    size_t count;
};

/* ---- core.c --------------------------------------------------------------------------------- */

/* A domain's handle is its label, and a registered string's is too. */
extern struct label *nvtx_default_domain;

static inline struct label *nvtx_domain(nvtxDomainHandle_t handle)
{
    return handle ? (struct label *)handle : nvtx_default_domain;
}

/* The first is valid until the thread's next NVTX call. Their data is NULL if there is none. */
struct bytes nvtx_wide_text(const wchar_t *text);
struct bytes nvtx_message_text(int32_t type, nvtxMessageValue_t message);

/* For a handle that may be anything: its data is NULL unless it is a registered string's. */
struct bytes nvtx_text_of_handle(uint64_t handle);

/* What a mark or range is being given. */
struct nvtx_event {
    struct annotated_thread
        *thread; /* its scratch buffers hold the details, and perhaps the name */
    struct label *domain;
    struct label *registered; /* the name, if it is a registered string */
    struct bytes name;        /* otherwise */
    bool has_color;
    uint32_t color;
};

void nvtx_mark_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count);
int nvtx_push_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count);
int nvtx_pop_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count);
nvtxRangeId_t nvtx_start_payloads(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads,
                                  size_t count);
void nvtx_end_payloads(nvtxDomainHandle_t domain, nvtxRangeId_t id,
                       const nvtxPayloadData_t *payloads, size_t count);

/* ---- names.c -------------------------------------------------------------------------------- */

extern const struct nvtx_table nvtx_cuda_table, nvtx_cudart_table, nvtx_sync_table;

void nvtx_name_thread(uint32_t id, const char *name);
void nvtx_name_thread_wide(uint32_t id, const wchar_t *name);
nvtxResourceHandle_t nvtx_resource_create(nvtxDomainHandle_t domain,
                                          const nvtxResourceAttributes_t *attributes);

/* ---- schemas.c ------------------------------------------------------------------------------ */

/* The payload headers give some numbers different meanings. */
enum nvtx_dialect {
    DIALECT_2021,
    DIALECT_2024,
    DIALECT_CURRENT
};

/* How a payload of one schema is dealt with. */
struct nvtx_form {
    struct layout *layout; /* NULL: the schema is bad */
    uint64_t size;         /* 0 if it varies */
    uint64_t least_size;   /* that holds all its fields, unless it `needs_decoding` */
    bool needs_decoding;   /* to tell whether it fits, or for the event's name or colour */
    bool needs_process;    /* it has pointers or handles, so the reader could not decode it */
};

uint64_t nvtx_schema_register(const struct label *domain, const nvtxPayloadSchemaAttr_t *attributes,
                              enum nvtx_dialect dialect);
uint64_t nvtx_enum_register(nvtxDomainHandle_t domain, const nvtxPayloadEnumAttr_t *attributes);

/* `id` is a schema, an enumeration or a predefined type. NULL if it is none of them. */
const struct nvtx_form *nvtx_form_of(const struct label *domain, uint64_t id);

/* The caller's own id if it is in the range for those, or else a new one. */
uint64_t nvtx_choose_id(uint64_t wanted);

/* Where what has that id is registered. Callers' ids are unique only within a domain. */
static inline struct label_key nvtx_id_key(const char *kind, const struct label *domain,
                                           uint64_t id)
{
    return (struct label_key){kind, id < NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START ? domain : NULL, id,
                              NO_BYTES};
}

/* ---- payloads.c ----------------------------------------------------------------------------- */

void nvtx_add_payloads(struct nvtx_event *event, const nvtxPayloadData_t *payloads, size_t count);

/* ---- counters.c ----------------------------------------------------------------------------- */

extern const struct nvtx_table nvtx_counters_table;

int64_t nvtx_timestamp(void);

#endif
