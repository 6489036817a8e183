/* The OpenCL layer: times every command of a program that was built without Tandem.
 *
 * Each file wraps one family of calls. A wrapper of clName is called hook_clName, and reaches
 * what lies beneath the layer through DRIVER. */
#ifndef TANDEM_GPU_OPENCL_LAYER_H
#define TANDEM_GPU_OPENCL_LAYER_H

#include "gpu/opencl/engine.h"

/* The loader passes a call straight down if its entry is left NULL. */
#define HOOK(table, name) ((table)->name = DRIVER->name ? hook_##name : NULL)

void calls_hook(cl_icd_dispatch *table);
void commands_hook(cl_icd_dispatch *table);
void extensions_hook(cl_icd_dispatch *table);
void kernels_hook(cl_icd_dispatch *table);
void queues_hook(cl_icd_dispatch *table);

/* Times the rest of the block as the call `name`. A line of the layer's source would tell the
 * user nothing, so the site has none. */
#define CALL_ZONE(name)                                      \
    static tandem_site call_site = {#name, "", "", 0, 0, 0}; \
    tandem_zone call_zone TANDEM_SCOPED(tandem_zone_end) = tandem_zone_begin(&call_site)

/* Answers a clGet...Info call with `answer`. */
static inline cl_int answer_query(struct bytes answer, size_t size, void *value, size_t *size_out)
{
    if (value && size < answer.size)
        return CL_INVALID_VALUE;
    if (value)
        put_bytes(value, answer);
    if (size_out)
        *size_out = answer.size;
    return CL_SUCCESS;
}

/* ---- kernels.c ------------------------------------------------------------------------------ */

/* A site with that name, for the life of the process; NULL if memory ran out. */
tandem_site *site_named(const char *name);

/* The site named after the kernel; NULL if it is not a kernel. */
tandem_site *kernel_site(cl_kernel kernel);

/* ---- queues.c ------------------------------------------------------------------------------- */

typedef cl_command_queue queue_creator(cl_context, cl_device_id, const cl_queue_properties *,
                                       cl_int *);

/* Calls `create` with profiling added to the properties, and times the queue. */
cl_command_queue queue_create(queue_creator *create, cl_context context, cl_device_id device,
                              const cl_queue_properties *properties, cl_int *error);

/* ---- enqueue.c ------------------------------------------------------------------------------ */

/* One enqueue call in progress. */
struct enqueue {
    tandem_cl_context *queue; /* NULL if the command is not being timed */
    cl_event *event;          /* what to pass down */
    cl_event own_event;
    struct command command;
};

/* The caller has filled in command.details. */
void enqueue_begin(struct enqueue *enqueue, cl_command_queue queue, tandem_site *site,
                   cl_uint wait_count, const cl_event *wait_list, cl_event *event);

/* Returns `result`. */
cl_int enqueue_end(struct enqueue *enqueue, cl_int result);

/* The last parameters of an enqueue call, and the arguments to pass down in their place. */
#define WAITS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define WAITS_DOWN wait_count, wait_list, enqueue.event

/* Opens the wrapper of an enqueue call, which has the parameters `queue` and WAITS. */
#define ENQUEUE_AS(name, site, described) \
    CALL_ZONE(name);                      \
    struct enqueue enqueue;               \
    enqueue.command.details = described;  \
    enqueue_begin(&enqueue, queue, site, wait_count, wait_list, event)
#define ENQUEUE(name, described) ENQUEUE_AS(name, &call_site, described)

static inline struct details work_of(enum gpu_work work, uint64_t bytes)
{
    return (struct details){.work = work, .bytes = bytes};
}

static inline struct details transfer_of(enum direction direction, cl_bool blocking, uint64_t bytes)
{
    return (struct details){.work = GPU_WORK_COPY,
                            .direction = direction,
                            .blocking = blocking ? BLOCKING_YES : BLOCKING_NO,
                            .bytes = bytes};
}

#endif
