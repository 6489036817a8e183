/* Joins each GPU record to the call that launched it, by CUPTI's correlation id. */
#ifndef TANDEM_GPU_CUDA_LAUNCHES_H
#define TANDEM_GPU_CUDA_LAUNCHES_H

#include "gpu/cuda/streams.h"

enum launch_kind {
    LAUNCH_KERNEL,   /* gives one record */
    LAUNCH_TRANSFER, /* gives any number, but as a rule one */
    LAUNCH_GRAPH     /* gives any number */
};

struct launch_call {
    uint64_t ticks; /* inside the call's CPU zone, before the driver had it */
    uint64_t stream_key;
    uint32_t correlation;
    uint32_t thread; /* the recorder's stream; 0 during a pause, when its work is left out */
    enum launch_kind kind;
};

/* Logs a call before the driver sees it, so before any of its records exists. Lock-free. */
void launches_log(const struct launch_call *call);

/* Takes the engine's lock, and brings launches and streams up to date with the log. */
void launches_lock(void);

/* The rest need launches_lock(), except the last two. */

/* For calls that failed, and all but LAUNCH_KERNEL. Returns the launch's span id, or 0. */
uint64_t launches_returned(uint32_t correlation, bool succeeded);

/* The host knows now that the launch has finished, if it ran in `context` (CUPTI's id, 0 for any).
 * That bounds the clock's error far better than the arrival of its record does. */
void launches_seen(struct mark mark, uint32_t context, uint64_t ticks);

enum {
    WORK_ATTRIBUTES_MAX = 160
};

struct work {
    struct gpu_result result;
    struct place place;
    uint32_t context, correlation;
    uint32_t site;
};

void launches_add_work(struct work *work);

/* Closes the launches that can get no more records, given buffers_returned(). Returns whether
 * there has been any launch or record since the last time. */
bool launches_tidy(uint64_t returned);

/* Closes all of them. */
void launches_finish(void);

#endif
