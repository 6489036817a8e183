/* Tandem: GPU zones for CUDA, from C, C++ and the host code of .cu files.
 *
 *     tandem_cuda_context *context;
 *     tandem_cuda_context_create(&context);
 *     {
 *         TANDEM_CUDA_ZONE(context, "step", stream);
 *         advance<<<grid, block, 0, stream>>>(state);
 *     }
 *     cudaStreamSynchronize(stream);
 *     tandem_cuda_context_destroy(context);
 *
 * With CUPTI, a zone spans the work put on its stream while it was open, and that work is shown
 * beneath it. Without CUPTI, a pair of events times the zone. Results are collected in the
 * background. Every call is thread-safe, and none is for a signal handler or a host function that
 * CUDA calls. This header needs no CUDA header, and serves the runtime and driver APIs alike. */
#ifndef TANDEM_CUDA_H
#define TANDEM_CUDA_H

#include <tandem/tandem.h>

/* Times what the rest of the enclosing block puts on `stream`, a cudaStream_t or CUstream that
 * must outlive the zone. `name` is a compile-time constant. A zone on a stream that is being
 * captured is left out and counted: put it around the graph's launch instead. */
#define TANDEM_CUDA_ZONE(context, name, stream)                                              \
    TANDEM_UNIQUE_BEGIN TANDEM_CUDA_ZONE_AS(context, TANDEM_UNIQUE(tandem_cuda_zone_), name, \
                                            stream) TANDEM_UNIQUE_END
#define TANDEM_CUDA_ZONE_AS(context, zone, name, stream)        \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);                \
    tandem_cuda_zone zone TANDEM_SCOPED(tandem_cuda_zone_end) = \
        tandem_cuda_zone_begin(context, &TANDEM_JOIN(zone, _site), TANDEM_CUDA_STREAM(stream))

/* An explicit pair. Zones nest per thread and stream. */
#define TANDEM_CUDA_ZONE_BEGIN(context, zone, name, stream) \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);            \
    tandem_cuda_zone zone =                                 \
        tandem_cuda_zone_begin(context, &TANDEM_JOIN(zone, _site), TANDEM_CUDA_STREAM(stream))
#define TANDEM_CUDA_ZONE_END(zone) tandem_cuda_zone_end(&(zone))

/* What stream 0 means depends on how the calling file is compiled. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define TANDEM_CUDA_STREAM(stream) stream, true
#else
#define TANDEM_CUDA_STREAM(stream) stream, false
#endif

TANDEM_DECLARATIONS_BEGIN

struct CUstream_st;

/* Serves every device and stream of the process. NULL is valid, and records nothing. */
typedef struct tandem_cuda_context tandem_cuda_context;

/* Not to be copied while it is open. */
typedef struct tandem_cuda_zone {
    struct tandem_cuda_open_zone *open; /* NULL: not being recorded, or ended */
    uint32_t site;
} tandem_cuda_zone;

TANDEM_INLINE tandem_cuda_zone tandem_cuda_no_zone(void)
{
    tandem_cuda_zone zone = {NULL, 0};
    return zone;
}

/* Loads and initialises the driver, attaches to CUPTI if it is free, and calibrates.
 * Unless the process is recording, it does none of that, sets `*context` to NULL and succeeds.
 * On failure `*context` is NULL too. With no usable driver the result is TANDEM_ERROR_DRIVER, and
 * one line on stderr says why. */
TANDEM_API tandem_status tandem_cuda_context_create(tandem_cuda_context **context)
    TANDEM_ELSE(context ? (*context = NULL, TANDEM_OK) : TANDEM_ERROR_ARGUMENT);

/* Takes a clock sample now, besides those taken in the background. Waits for none of the
 * program's work. */
TANDEM_API tandem_status tandem_cuda_calibrate(tandem_cuda_context *context) TANDEM_ELSE(TANDEM_OK);

/* Collects what has finished; work that is still running is collected later. No other call may
 * be using the context. Call it before cudaDeviceReset() or cuCtxDestroy(), which destroy the
 * events that time zones when there is no CUPTI. */
TANDEM_API void tandem_cuda_context_destroy(tandem_cuda_context *context) TANDEM_ELSE();

/* What the macros call. `per_thread` makes stream 0 the calling thread's default stream. */
TANDEM_API tandem_cuda_zone tandem_cuda_zone_begin(tandem_cuda_context *context, tandem_site *site,
                                                   struct CUstream_st *stream, bool per_thread)
    TANDEM_ELSE(tandem_cuda_no_zone());
TANDEM_API void tandem_cuda_zone_end(tandem_cuda_zone *zone) TANDEM_ELSE();

TANDEM_DECLARATIONS_END

#endif
