/* The OpenCL timing engine, which the zone macros and the layer share.
 *
 * A launching thread writes the submit record and appends a `struct record` to its queue's log.
 * The collector takes the logs, polls the events in them, and writes the completions.
 *
 * The tandem_cl_engine_ symbols are exported for the layer, and private. */
#ifndef TANDEM_GPU_OPENCL_ENGINE_H
#define TANDEM_GPU_OPENCL_ENGINE_H

#include <stdatomic.h>

#include <CL/cl_icd.h>

#include <tandem/opencl.h>

#include "gpu/backend.h"

/* How the engine calls OpenCL: the loader's functions, or what lies beneath the layer. */
extern TANDEM_API const cl_icd_dispatch *tandem_cl_engine_driver;
#define DRIVER tandem_cl_engine_driver

/* An index into a cache of 2^bits entries. */
static inline size_t handle_hash(const void *handle, unsigned bits)
{
    return (size_t)((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

/* ---- Queues --------------------------------------------------------------------------------- */

/* Starts timing `handle`, or takes one more hold on it if it is timed already. It must have
 * CL_QUEUE_PROFILING_ENABLE, and the process must be recording. */
TANDEM_API tandem_status tandem_cl_engine_open(cl_command_queue handle, tandem_cl_context **queue);

/* Gives up a hold. After the last, what the queue has pending is still collected. */
TANDEM_API void tandem_cl_engine_close(tandem_cl_context *queue);

/* The queue, if somebody holds it. Fast for the few that the calling thread uses. */
TANDEM_API tandem_cl_context *tandem_cl_engine_find(cl_command_queue handle);

/* Its context number in the trace. */
TANDEM_API uint32_t tandem_cl_engine_number(const tandem_cl_context *queue);

/* Completes the work that has finished, and releases its events, now. */
TANDEM_API void tandem_cl_engine_collect(void);

/* Call after waiting for work. It collects if the collector has stopped for the exit. */
TANDEM_API void tandem_cl_engine_waited(void);

/* ---- Records -------------------------------------------------------------------------------- */

enum record_kind {
    RECORD_ZONE,   /* followed by its attributes' size as one word, then by them, if it has any */
    RECORD_MEMBER, /* only an event, that counts towards the zone `parent` */
    RECORD_COMMAND /* the start of a struct command */
};

enum record_flags {
    RECORD_ENQUEUE_FAILED = 1,
    RECORD_INCOMPLETE = 2, /* something inside the zone was dropped */
    RECORD_PUBLISHED = 4   /* tandem_cl_engine_span() knows its event */
};

struct record {
    struct gpu_launch launch;
    cl_event event;    /* a reference that the record owns, or NULL */
    uint64_t parent;   /* the span id of the zone around it, or 0 */
    uint32_t children; /* records that name this one as their parent */
    uint16_t words;    /* its size, with what follows it */
    uint8_t kind, flags;
};

#define RECORD_WORDS(size) ((uint16_t)(((size) + sizeof(uint64_t) - 1) / sizeof(uint64_t)))

enum direction {
    DIRECTION_NONE,
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE
};

enum blocking {
    BLOCKING_NEVER, /* the call has no such choice */
    BLOCKING_NO,
    BLOCKING_YES
};

enum {
    DIMENSIONS_MAX = 3
};

/* A command that the layer saw. Whatever is zero is left out of the trace. */
struct details {
    uint8_t work, direction, blocking, dimensions;
    uint64_t bytes;
    uint64_t global[DIMENSIONS_MAX], local[DIMENSIONS_MAX];
};

struct command {
    struct record record;
    struct details details;
};

/* Call before the enqueue. Fills in the record; false if the command is not being recorded. */
TANDEM_API bool tandem_cl_engine_begin(tandem_cl_context *queue, tandem_site *site,
                                       struct command *command);

/* Call after it, with a reference to its event, or NULL if it failed. `shared` says that the
 * program has the event too, and so may wait for it. */
TANDEM_API void tandem_cl_engine_end(tandem_cl_context *queue, struct command *command,
                                     cl_event event, bool shared);

/* The span id of a shared event's command. 0 if there is none, or it has been seen to finish. */
TANDEM_API uint64_t tandem_cl_engine_span(cl_event event);

#endif
