/* What the files of the driver's double share. */
#ifndef TANDEM_TESTS_CUDA_DOUBLE_DRIVER_H
#define TANDEM_TESTS_CUDA_DOUBLE_DRIVER_H

#include "tests/cuda/double/double.h"

/* Held inside each call, and not during CUPTI's callbacks around it. */
extern pthread_mutex_t driver_mutex;

extern thread_local CUcontext current_context;
extern thread_local uint32_t current_correlation;

/* The only host memory that copies take to be pinned. */
extern void *last_pinned;

/* Zeroed, and never freed, so that a stale handle can be caught. Needs the lock. */
void *new_object(size_t size);

CUstream new_stream(CUcontext context, bool blocking);

/* When the context's work so far ends. Needs the lock. */
uint64_t context_free_ns(CUcontext context);

/* Lets go of the lock meanwhile. */
void sleep_until(uint64_t ns);

struct traced {
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t scratch;
    CUresult result;
};
void traced_enter(struct traced *call, CUpti_CallbackId id, const void *arguments);
CUresult traced_exit(struct traced *call, CUresult result);

/* Returns `body`, evaluated with the lock and between CUPTI's callbacks. */
#define CALLED(id, arguments, body)     \
    struct traced call;                 \
    traced_enter(&call, id, arguments); \
    return traced_exit(&call, body)

#define TRACED(name, body, ...)                    \
    const name##_params arguments = {__VA_ARGS__}; \
    CALLED(CUPTI_DRIVER_TRACE_CBID_##name, &arguments, body)

/* For calls that Tandem does not follow. */
#define LOCKED(body) CALLED(0, NULL, body)

#endif
