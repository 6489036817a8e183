/* Tandem: GPU zones for any accelerator.
 *
 * <tandem/opencl.h> and its siblings do all of this for their APIs. Use this header to put a
 * device of your own on the timeline:
 *
 *   1. tandem_gpu_new_context() for each queue, then tandem_gpu_calibration() every 50 ms or so.
 *   2. tandem_gpu_zone_begin() before submitting work and tandem_gpu_zone_end() after, each with a
 *      query id that stands for one device timestamp.
 *   3. tandem_gpu_time() for each query id, from any thread and in any order. The id is then free.
 *
 * The structs start with the fields of Tracy's gpu_*_data, with 32-bit ids. Fields after those
 * may be left zero. Every call is thread-safe, may allocate, and does nothing unless the process
 * is recording. Misuse, such as an unknown id, is counted and shown by `tandem info`. */
#ifndef TANDEM_GPU_H
#define TANDEM_GPU_H

#include <tandem/tandem.h>

TANDEM_DECLARATIONS_BEGIN

/* The same numbers as Tracy's GpuContextType. */
typedef enum tandem_gpu_type {
    TANDEM_GPU_OPENGL = 1,
    TANDEM_GPU_VULKAN = 2,
    TANDEM_GPU_OPENCL = 3,
    TANDEM_GPU_DIRECT3D12 = 4,
    TANDEM_GPU_DIRECT3D11 = 5,
    TANDEM_GPU_METAL = 6,
    TANDEM_GPU_CUSTOM = 7,
    TANDEM_GPU_CUDA = 8,
    TANDEM_GPU_ROCPROF = 9,
    TANDEM_GPU_WEBGPU = 10
} tandem_gpu_type;

enum {
    /* Calibration events will follow. */
    TANDEM_GPU_CALIBRATED = 1,
    /* The driver has already mapped device times onto the clock that the samples read, with an
     * error it does not state. Samples then place zones, but only causality bounds the error. */
    TANDEM_GPU_PREMAPPED = 2
};

/* Two readings of tandem_gpu_host_ticks(), taken just before and just after the device's clock
 * was read. The narrower they are, the smaller the stated error. Left zero, the device's clock is
 * taken to have been read at some time before the call. */
typedef struct tandem_gpu_bracket {
    uint64_t before;
    uint64_t after;
} tandem_gpu_bracket;

typedef struct tandem_gpu_new_context_data {
    int64_t gpuTime;       /* the device's clock now, in ticks; 0 if it cannot be read */
    float period;          /* nanoseconds per tick */
    uint32_t context;      /* your choice below 2^31, or from tandem_gpu_context_id() */
    uint8_t flags;         /* TANDEM_GPU_CALIBRATED, TANDEM_GPU_PREMAPPED */
    uint8_t type;          /* a tandem_gpu_type */
    uint8_t validBits;     /* the clock wraps at 2^validBits; 0 means 64 */
    bool sharesClock;      /* this queue reads the same clock as `clockContext`... */
    uint32_t clockContext; /* ...an earlier context, and one fit serves both */
    tandem_gpu_bracket bracket;
    const char *device; /* the device's name, or NULL */
    const char *method; /* how the work is timed, for `tandem info`, or NULL */
} tandem_gpu_new_context_data;

typedef struct tandem_gpu_context_name_data {
    uint32_t context;
    const char *name;
    uint16_t len;
} tandem_gpu_context_name_data;

typedef struct tandem_gpu_zone_begin_data {
    uint64_t srcloc; /* the address of a tandem_site */
    uint32_t queryId;
    uint32_t context;
} tandem_gpu_zone_begin_data;

typedef struct tandem_gpu_zone_begin_callstack_data {
    uint64_t srcloc;
    int32_t depth;
    uint32_t queryId;
    uint32_t context;
} tandem_gpu_zone_begin_callstack_data;

typedef struct tandem_gpu_zone_end_data {
    uint32_t queryId;
    uint32_t context;
} tandem_gpu_zone_end_data;

typedef struct tandem_gpu_time_data {
    int64_t gpuTime; /* 0: the device gave no time, and the zone is counted as untimed */
    uint32_t queryId;
    uint32_t context;
} tandem_gpu_time_data;

typedef struct tandem_gpu_calibration_data {
    int64_t gpuTime;
    int64_t cpuDelta; /* nanoseconds since the last sample; the fit does not need it */
    uint32_t context;
    tandem_gpu_bracket bracket;
} tandem_gpu_calibration_data;

typedef struct tandem_gpu_time_sync_data {
    int64_t gpuTime;
    uint32_t context;
    tandem_gpu_bracket bracket;
} tandem_gpu_time_sync_data;

/* Announces a queue. Announcing an id again starts a new queue under that id. */
TANDEM_API void tandem_gpu_new_context(const tandem_gpu_new_context_data *data) TANDEM_ELSE();
TANDEM_API void tandem_gpu_context_name(const tandem_gpu_context_name_data *data) TANDEM_ELSE();

/* Zones nest per thread and context. An end closes the calling thread's innermost open zone, or
 * the context's newest one if this thread has none. Begin before the work is submitted: the zone
 * is never placed earlier than this call. */
TANDEM_API void tandem_gpu_zone_begin(const tandem_gpu_zone_begin_data *data) TANDEM_ELSE();
TANDEM_API void tandem_gpu_zone_begin_callstack(const tandem_gpu_zone_begin_callstack_data *data)
    TANDEM_ELSE();
TANDEM_API void tandem_gpu_zone_end(const tandem_gpu_zone_end_data *data) TANDEM_ELSE();
TANDEM_API void tandem_gpu_time(const tandem_gpu_time_data *data) TANDEM_ELSE();

/* A reading of the device's clock. */
TANDEM_API void tandem_gpu_calibration(const tandem_gpu_calibration_data *data) TANDEM_ELSE();

/* A reading after the device's clock was reset or suspended: earlier readings no longer apply. */
TANDEM_API void tandem_gpu_time_sync(const tandem_gpu_time_sync_data *data) TANDEM_ELSE();

/* A context id that no other caller gets. */
TANDEM_API uint32_t tandem_gpu_context_id(void) TANDEM_ELSE(0);

/* The recorder's clock, in its own units, read after all earlier instructions have finished. */
TANDEM_API uint64_t tandem_gpu_host_ticks(void) TANDEM_ELSE(0);

TANDEM_DECLARATIONS_END

#endif
