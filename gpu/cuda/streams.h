/* What the program's calls say about its streams and events: the last launch on each, what the
 * next one will wait for, and whether it is being captured. Calls need launches_lock(). */
#ifndef TANDEM_GPU_CUDA_STREAMS_H
#define TANDEM_GPU_CUDA_STREAMS_H

#include "gpu/cuda/tracing.h"
#include "gpu/cuda/zone.h"

/* A launch. It may have closed. */
struct mark {
    uint64_t id; /* 0: none */
    uint32_t correlation, thread;
};

/* Launches to wait for: the newest of each stream. NULL is empty. */
struct causes {
    size_t count;
    struct cause {
        uint64_t stream_key, id, order;
    } items[];
};

struct stream {
    struct mark last;
    struct causes *causes; /* the next launch takes them */
    cuda_zone *open;
    uint64_t capture; /* the number of the capture that it is in, or 0 */
    /* Among those that a wait for a whole context may tell something new about. */
    struct stream *next_recent, **recent_link;
};

/* Replaces 0 by the handle of the default stream that is meant. Needs no lock. */
static inline CUstream stream_spelled_out(CUstream stream, bool per_thread)
{
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* Tells apart the default streams of each context and thread, which share two handles. Real
 * handles are aligned, so they cannot collide with those. Needs no lock. */
static inline uint64_t stream_key(CUcontext cuda, CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD)
        return ((uintptr_t)cuda + (uint64_t)pthread_self() * UINT64_C(0x9e3779b97f4a7c15)) | 2;
    return stream == CU_STREAM_LEGACY ? (uintptr_t)cuda | 1 : (uintptr_t)stream;
}

/* Adds it if it is new. NULL if memory ran out. */
struct stream *stream_get(uint64_t key);

void stream_destroyed(uint64_t key);
void stream_capture_began(uint64_t key);
void stream_capture_ended(uint64_t key);
void stream_waits_for(uint64_t key, CUevent event);

/* `place` is NULL if unknown. An external event is a graph's node, and joins no capture. */
void event_recorded(CUevent event, uint64_t key, const struct place *place, bool external);
void event_destroyed(CUevent event);

/* A host call that has waited. */
struct wait {
    uint64_t begin_ticks, end_ticks;
    uint32_t thread;
};

/* Each writes the wait to the calling thread's stream. `context` is CUPTI's id, or 0. */
void stream_was_awaited(uint64_t key, const struct place *place, struct wait wait);
void event_was_awaited(CUevent event, struct wait wait);
void context_was_awaited(uint32_t context, struct wait wait);

#endif
