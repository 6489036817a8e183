/* Tandem: GPU zones for OpenCL.
 *
 *     tandem_cl_context *gpu;
 *     tandem_cl_context_create(queue, "compute", &gpu);
 *     {
 *         TANDEM_CL_ZONE(gpu, "blur");
 *         clEnqueueNDRangeKernel(queue, blur, 2, NULL, size, NULL, 0, NULL, tandem_cl_event(gpu));
 *     }
 *     tandem_cl_context_destroy(gpu);
 *
 * A zone runs from the first start to the last end of its commands, and of the zones inside it.
 * Results are collected in the background and at exit: there is nothing to call, and Tandem never
 * flushes, waits for or adds commands to your queue.
 *
 * Every call is thread-safe, accepts a NULL context and keeps errno. None is for signal handlers.
 * Misuse and failed commands are counted, and `tandem info` shows them with their source line. */
#ifndef TANDEM_OPENCL_H
#define TANDEM_OPENCL_H

#include <CL/cl.h>

#include <tandem/tandem.h>

/* Times the commands of the rest of the enclosing block. `name` is a compile-time constant. */
#define TANDEM_CL_ZONE(context, name)                                                    \
    TANDEM_UNIQUE_BEGIN TANDEM_CL_ZONE_AS(context, name, TANDEM_UNIQUE(tandem_cl_zone_)) \
        TANDEM_UNIQUE_END
#define TANDEM_CL_ZONE_AS(context, name, zone)              \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);            \
    tandem_cl_zone zone TANDEM_SCOPED(tandem_cl_zone_end) = \
        tandem_cl_zone_begin(context, &TANDEM_JOIN(zone, _site))

/* An explicit pair, which declares the handle `zone`. Zones end on the thread that began them. */
#define TANDEM_CL_ZONE_BEGIN(context, zone, name) \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name);  \
    tandem_cl_zone zone = tandem_cl_zone_begin(context, &TANDEM_JOIN(zone, _site))
#define TANDEM_CL_ZONE_END(zone) tandem_cl_zone_end(&(zone))

TANDEM_DECLARATIONS_BEGIN

/* One command queue on the timeline. */
typedef struct tandem_cl_context tandem_cl_context;

typedef struct tandem_cl_zone {
    uint64_t id; /* 0: not being recorded */
    uint32_t site;
} tandem_cl_zone;

/* Puts `queue` on the timeline as `name`, which is copied and may be NULL, and calibrates its
 * device's clock. The queue is retained until the context is destroyed.
 *
 * The queue needs CL_QUEUE_PROFILING_ENABLE, or the result is TANDEM_ERROR_UNSUPPORTED. On any
 * failure `*context` is NULL, and zones on it do nothing. */
TANDEM_API tandem_status tandem_cl_context_create(cl_command_queue queue, const char *name,
                                                  tandem_cl_context **context)
    TANDEM_ELSE((context ? (void)(*context = NULL) : (void)0, TANDEM_OK));

/* Samples the device's clock now. Tandem does so by itself, twenty times a second while there is
 * work. A busy device may make this call take a few milliseconds. */
TANDEM_API tandem_status tandem_cl_calibrate(tandem_cl_context *context) TANDEM_ELSE(TANDEM_OK);

/* Does not wait for the queue. Zones that are open or still running are recorded all the same. */
TANDEM_API void tandem_cl_context_destroy(tandem_cl_context *context) TANDEM_ELSE();

/* These act on the calling thread's innermost open zone of `context`. */

/* Adds a command whose event you keep for yourself. The command must have been enqueued on the
 * context's queue since the zone began. Tandem retains the event for as long as it needs it. */
TANDEM_API void tandem_cl_zone_add_event(tandem_cl_context *context, cl_event event) TANDEM_ELSE();

/* For a zone that was begun after its commands were enqueued: a reading of
 * tandem_gpu_host_ticks() from before the first of them. */
TANDEM_API void tandem_cl_zone_set_begin(tandem_cl_context *context, uint64_t host_ticks)
    TANDEM_ELSE();

/* As tandem_zone_set_name(), tandem_zone_set_text() and tandem_zone_set_callstack(). */
TANDEM_API void tandem_cl_zone_set_name(tandem_cl_context *context, const char *name, size_t length)
    TANDEM_ELSE();
TANDEM_API void tandem_cl_zone_set_text(tandem_cl_context *context, const char *text, size_t length)
    TANDEM_ELSE();
TANDEM_API void tandem_cl_zone_set_callstack(tandem_cl_context *context, int depth) TANDEM_ELSE();

/* What the inline calls below use while the process is recording. */
TANDEM_API void tandem_cl_v1_begin(tandem_cl_zone *zone, tandem_cl_context *context,
                                   tandem_site *site) TANDEM_ELSE();
TANDEM_API void tandem_cl_v1_end(tandem_cl_zone zone) TANDEM_ELSE();
TANDEM_API cl_event *tandem_cl_v1_event(tandem_cl_context *context) TANDEM_ELSE(NULL);

/* The `event` argument for one enqueue in the calling thread's innermost open zone of `context`.
 * It is NULL when nothing is being recorded, and the event is Tandem's: pass it straight on. */
TANDEM_INLINE cl_event *tandem_cl_event(tandem_cl_context *context)
{
    return tandem_v1_is_awake() ? tandem_cl_v1_event(context) : NULL;
}

TANDEM_INLINE tandem_cl_zone tandem_cl_zone_begin(tandem_cl_context *context, tandem_site *site)
{
    tandem_cl_zone zone = {0, 0};
    if (tandem_v1_is_awake())
        tandem_cl_v1_begin(&zone, context, site);
    return zone;
}

TANDEM_INLINE void tandem_cl_zone_end(tandem_cl_zone *zone)
{
    if (zone->id)
        tandem_cl_v1_end(*zone);
}

TANDEM_DECLARATIONS_END

#endif
