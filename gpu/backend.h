/* What the built-in GPU back ends use beside <tandem/gpu.h>.
 *
 * A back end announces, names and calibrates contexts with the public events. It already tracks
 * its own commands, though, so it skips the query ids: tandem_gpu_submit() and
 * tandem_gpu_complete() are what zone_begin, zone_end and time resolve to. */
#ifndef TANDEM_GPU_BACKEND_H
#define TANDEM_GPU_BACKEND_H

#include <tandem/gpu.h>

#include "cpu/recorder.h"

/* How often a back end samples a device's clock: while it has work, and while it has none. */
#define GPU_BUSY_SAMPLE_NS INT64_C(50000000)
#define GPU_IDLE_SAMPLE_NS INT64_C(1000000000)

/* The context's number in the trace, which the calls below take. 0 if it was never announced in
 * this process. Takes a lock: look it up once. */
TANDEM_API uint32_t tandem_gpu_context_number(uint32_t context);

/* Frees what gpu/ keeps for the context. Its number stays valid. */
TANDEM_API void tandem_gpu_context_forget(uint32_t context);

struct gpu_launch {
    /* span.begin_ticks is not after the submit call began. For work with no known launch, set
     * span.id from tandem_recorder_span_id() and leave the stream and begin_ticks zero. */
    struct recorder_span span;
    uint64_t submit_end_ticks; /* not before the submit call returned; 0 if unknown */
    uint32_t context;          /* a context number. It may be set as late as the completion */
    uint32_t depth;            /* GPU zones around this one */
};

struct gpu_result {
    enum gpu_work work;
    uint64_t start, end;     /* device ticks. Zero for either gives an untimed zone */
    uint64_t queued;         /* a device time known to lie within the submit, or 0 */
    uint64_t child;          /* device ticks of it that the work directly inside it covers */
    uint64_t seen_ticks;     /* host ticks, read after the work was known to have ended */
    struct bytes attributes; /* see trace/format/note.h; ATTRIBUTE_NAME overrides the site's */
    const char *failure;     /* if the work has no times for a known reason: a phrase for `info` */
};

/* Gathers the intervals inside a zone, in any order. Zero-initialised is empty. */
struct gpu_cover {
    uint64_t start, end; /* the first start and the last end, unwrapped to be comparable */
    uint64_t covered;    /* their union; where late arrivals overlap, an upper bound on it */
};

static inline void gpu_cover_add(struct gpu_cover *cover, uint64_t start, uint64_t end,
                                 unsigned valid_bits)
{
    unsigned spare = 64 - valid_bits;
    int64_t length = (int64_t)((end - start) << spare) >> spare;
    if (!start || !end || length < 0)
        return;
    if (!cover->start)
        cover->start = cover->end = start;
    int64_t hull = (int64_t)(cover->end - cover->start);
    int64_t from = (int64_t)((start - cover->start) << spare) >> spare, to = from + length;
    int64_t inside = MAX(MIN(to, hull) - MAX(from, 0), 0);
    cover->covered += (uint64_t)(length - inside + MIN(inside, hull - (int64_t)cover->covered));
    cover->end = cover->start + (uint64_t)MAX(to, hull);
    cover->start += (uint64_t)MIN(from, 0);
}

/* Puts up to three sizes as an attribute such as "1920x1080". Faster than printf, which would cost
 * as much as all else that is done for a launch. */
static inline uint8_t *gpu_put_sizes(uint8_t *out, const char *key, const uint64_t *sizes,
                                     size_t count)
{
    char text[3 * sizeof "18446744073709551615"], *end = text + sizeof text, *start = end;
    while (count--) {
        uint64_t size = sizes[count];
        do
            *--start = (char)('0' + size % 10);
        while (size /= 10);
        if (count)
            *--start = 'x';
    }
    return put_string_attribute(out, key, bytes_of(start, (size_t)(end - start)));
}

/* Call on the launching thread, before the submit call. It writes the submit record, which shows
 * as unfinished work unless a completion follows. False if the work is not being recorded. */
static inline bool tandem_gpu_submit(struct gpu_launch *launch, tandem_site *site, uint32_t context,
                                     uint32_t depth)
{
    launch->submit_end_ticks = 0;
    launch->context = context;
    launch->depth = depth;
    return tandem_recorder_span_begin(&launch->span, site, context, depth);
}

/* Call once for each launch, from any thread and in any order. */
TANDEM_API void tandem_gpu_complete(const struct gpu_launch *launch,
                                    const struct gpu_result *result);

/* Records a cause: the span `id` could not start before the span `on_id` ended. */
static inline void tandem_gpu_dependency(uint64_t id, uint64_t on_id)
{
    uint64_t fields[] = {[DEPENDENCY_TICKS] = tandem_recorder_ticks(),
                         [DEPENDENCY_SPAN] = id,
                         [DEPENDENCY_ON_SPAN] = on_id};
    tandem_recorder_event(EVENT_GPU_DEPENDENCY, 0, fields, DEPENDENCY_FIELDS, NO_BYTES);
}

/* Records that the calling thread has waited since `begin_ticks` for a context (0: several), and
 * in it for one span (0: all that was submitted). */
static inline void tandem_gpu_host_wait(uint64_t begin_ticks, uint32_t context, uint64_t id)
{
    uint64_t fields[] = {[HOST_WAIT_END_TICKS] = tandem_recorder_ticks(),
                         [HOST_WAIT_BEGIN_TICKS] = begin_ticks,
                         [HOST_WAIT_CONTEXT] = context,
                         [HOST_WAIT_SPAN] = id};
    tandem_recorder_event(EVENT_GPU_HOST_WAIT, 0, fields, HOST_WAIT_FIELDS, NO_BYTES);
}

/* Something that the collector thread polls. The calls come one at a time, over all sources, and
 * never in a forked child for a source of the parent. They must not add or remove sources. */
struct gpu_source {
    /* Completes finished work, without waiting for any. Returns whether there was work, finished
     * or not. */
    bool (*collect)(struct gpu_source *source);
    /* Emits one calibration event, from a bounded number of tries. May be NULL. */
    void (*calibrate)(struct gpu_source *source);
    /* May be NULL. Called at exit in place of the last collect, on any thread. */
    void (*finish)(struct gpu_source *source);
    /* May be NULL. Called after tandem_gpu_source_retire(), once collect has returned false. The
     * collector has let go of the source by then. */
    void (*release)(struct gpu_source *source);

    /* The collector's. */
    struct gpu_source *next;
    uint64_t sampled_ns;
    bool worked, retired;
};

/* Starts polling `source` every few milliseconds, and once more at exit. Call it after the driver
 * has initialised: the exit handler then runs before the driver's own. */
TANDEM_API void tandem_gpu_source_add(struct gpu_source *source);

/* Collects and calibrates one last time on the calling thread, and stops polling. On return no
 * call to the source is running. */
TANDEM_API void tandem_gpu_source_remove(struct gpu_source *source);

/* The same, but a source that still has work is polled until it has none. Then it is released. */
TANDEM_API void tandem_gpu_source_retire(struct gpu_source *source);

/* Calibrates now, on the calling thread, in turn with the collector. */
TANDEM_API void tandem_gpu_source_calibrate(struct gpu_source *source);

#endif
