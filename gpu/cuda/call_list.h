/* The driver calls that are followed, and where their arguments are. */
#ifndef TANDEM_GPU_CUDA_CALL_LIST_H
#define TANDEM_GPU_CUDA_CALL_LIST_H

#include "gpu/cuda/engine.h"

/* calls.c relies on the order of the groups. */
enum call_role {
    /* Put work on a stream. */
    CALL_KERNEL,
    CALL_KERNEL_EX, /* `stream` locates a CUlaunchConfig */
    CALL_GRAPH,
    CALL_TRANSFER,
    CALL_BLOCKING_TRANSFER,
    /* Wait on the host. */
    CALL_AWAIT_STREAM,
    CALL_AWAIT_EVENT,
    CALL_AWAIT_CONTEXT,
    /* Order a stream's work. */
    CALL_RECORD,
    CALL_RECORD_WITH_FLAGS,
    CALL_WAIT_EVENT,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    /* Manage memory. */
    CALL_ALLOCATE,
    CALL_ALLOCATE_PITCHED, /* `size` locates the height, and `object` the pitch */
    CALL_FREE,
    /* Only get a zone. */
    CALL_DESTROY_CONTEXT,
    CALL_PLAIN,
    /* Get none. */
    CALL_UNSHOWN,
    CALL_DESTROY_STREAM = CALL_UNSHOWN,
    CALL_DESTROY_EVENT,
    CALL_PROFILER_START,
    CALL_PROFILER_STOP
};

enum {
    NO_ARGUMENT = -1
};

struct call {
    tandem_site site;
    CUpti_CallbackId id;
    enum call_role role;
    bool per_thread;          /* whether stream 0 is the thread's own */
    int stream, object, size; /* offsets in CUPTI's struct of arguments */
};

extern struct call call_list[];
extern const size_t call_count;

#endif
