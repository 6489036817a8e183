/* Tandem: CPU zones for C11 and C++.
 *
 *     void solve(void)
 *     {
 *         TANDEM_ZONE("solve");
 *         ...
 *     }
 *
 * A program records when `tandem record` starts it or TANDEM_OUTPUT names a file. Otherwise a
 * zone costs one test of a flag. With -DTANDEM_DISABLE every call compiles away and nothing need
 * be linked.
 *
 * Unless its comment says otherwise, a call here is safe on any thread, in a signal handler, in a
 * malloc wrapper and in any constructor or destructor. None changes errno. Text is copied during
 * the call, need not be UTF-8, and is cut at TANDEM_TEXT_MAX bytes. */
#ifndef TANDEM_TANDEM_H
#define TANDEM_TANDEM_H

#include <string.h>

#include <tandem/base.h>
#include <tandem/edge.h>
#include <tandem/events.h>

#define TANDEM_TEXT_MAX 65535
#define TANDEM_CALLSTACK_MAX 62

/* ---- Zones ---------------------------------------------------------------------------------- */

/* Times the rest of the enclosing block. `name` is a compile-time constant. */
#define TANDEM_ZONE(name) \
    TANDEM_UNIQUE_BEGIN TANDEM_ZONE_AS(TANDEM_UNIQUE(tandem_zone_), name) TANDEM_UNIQUE_END

/* The same, with a handle for the tandem_zone_set_ calls. */
#define TANDEM_ZONE_AS(zone, name)               \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name); \
    tandem_zone zone TANDEM_SCOPED(tandem_zone_end) = tandem_zone_begin(&TANDEM_JOIN(zone, _site))

/* Times the rest of the enclosing block under a name made at run time. `text` is a C string, and
 * is not evaluated unless the process is recording. */
#define TANDEM_ZONE_DYNAMIC(text) \
    TANDEM_UNIQUE_BEGIN TANDEM_ZONE_DYNAMIC_AS(TANDEM_UNIQUE(tandem_zone_), text) TANDEM_UNIQUE_END
#define TANDEM_ZONE_DYNAMIC_AS(zone, text)                                                \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), __func__);                                      \
    tandem_zone zone TANDEM_SCOPED(tandem_zone_end) = {                                   \
        tandem_v1_is_awake()                                                              \
            ? tandem_zone_begin_named(&TANDEM_JOIN(zone, _site), text, TANDEM_STRLEN).tag \
            : 0}

/* An explicit pair. Zones end on the thread that began them, innermost first. */
#define TANDEM_ZONE_BEGIN(zone, name)            \
    TANDEM_SITE(TANDEM_JOIN(zone, _site), name); \
    tandem_zone zone = tandem_zone_begin(&TANDEM_JOIN(zone, _site))
#define TANDEM_ZONE_END(zone) tandem_zone_end(&(zone))

/* An asynchronous zone may overlap others and end on any thread. `zone` is an existing
 * tandem_async, which may be copied. */
#define TANDEM_ASYNC_BEGIN(zone, name)                   \
    do {                                                 \
        TANDEM_SITE(tandem_async_site, name);            \
        tandem_async_begin(&(zone), &tandem_async_site); \
    } while (0)
#define TANDEM_ASYNC_END(zone) tandem_async_end(&(zone))

TANDEM_DECLARATIONS_BEGIN

typedef struct tandem_zone {
    uint32_t tag;
} tandem_zone;

typedef struct tandem_async {
    uint64_t id; /* 0: not being recorded */
    uint64_t begin_ticks;
    uint32_t site;
    uint32_t stream;
    uint32_t epoch;
} tandem_async;

TANDEM_INLINE tandem_zone tandem_zone_begin(tandem_site *site)
{
    tandem_zone zone = {tandem_v1_begin(site)};
    return zone;
}

TANDEM_INLINE void tandem_zone_end(tandem_zone *zone)
{
    zone->tag = tandem_v1_end(zone->tag);
}

/* Whether the zone is being recorded: a guard for text that is costly to build. */
TANDEM_INLINE bool tandem_zone_is_active(tandem_zone zone)
{
    return zone.tag != 0;
}

/* tandem_zone_begin() and tandem_zone_set_name() in one. */
TANDEM_API tandem_zone tandem_zone_begin_named(tandem_site *site, const char *name, size_t length)
    TANDEM_ELSE(tandem_zone_begin(site));

/* These describe one instance of an open zone, and are called on its thread. Each text adds a
 * line; the last name, colour (0xRRGGBB) and value count. */
TANDEM_API void tandem_zone_set_name(tandem_zone zone, const char *name, size_t length)
    TANDEM_ELSE();
TANDEM_API void tandem_zone_set_text(tandem_zone zone, const char *text, size_t length)
    TANDEM_ELSE();
TANDEM_API void tandem_zone_set_color(tandem_zone zone, uint32_t rgb) TANDEM_ELSE();
TANDEM_API void tandem_zone_set_value(tandem_zone zone, uint64_t value) TANDEM_ELSE();

/* Attaches up to `depth` return addresses, the caller's first. The first call in a process loads
 * libunwind, so it must not come from a signal handler. */
TANDEM_API void tandem_zone_set_callstack(tandem_zone zone, int depth) TANDEM_ELSE();

TANDEM_API void tandem_async_begin(tandem_async *zone, tandem_site *site) TANDEM_ELSE();
TANDEM_API void tandem_async_end(tandem_async *zone) TANDEM_ELSE();

/* ---- Threads and the process ---------------------------------------------------------------- */

/* Names the calling thread. Without this call a thread has the name that the system gave it at
 * its first zone. */
TANDEM_API void tandem_thread_set_name(const char *name) TANDEM_ELSE();

/* Whether this process has a recording under way, paused or not. */
TANDEM_API bool tandem_is_recording(void) TANDEM_ELSE(false);

/* Between these, no zone or event begins on any thread, and no GPU work is collected. A zone that
 * began before the pause still ends, and one that began during it is left out. They do not nest. */
TANDEM_API void tandem_pause(void) TANDEM_ELSE();
TANDEM_API void tandem_resume(void) TANDEM_ELSE();

/* Whether what happens now is being left out: by tandem_pause(), by the options of `tandem record`,
 * or because there is no recording. */
TANDEM_API bool tandem_is_paused(void) TANDEM_ELSE(true);

/* Starts recording to `path`, or to a free name like it, in a process that was not asked to
 * record. Succeeds and changes nothing if a recording is under way. GPU contexts that were made
 * earlier record nothing. Not for signal handlers. */
TANDEM_API tandem_status tandem_start(const char *path) TANDEM_ELSE(TANDEM_OK);

/* Ends the recording and completes its file, as exit does. A process records once: after this,
 * tandem_start() gives TANDEM_ERROR_STATE. Not for signal handlers. */
TANDEM_API tandem_status tandem_stop(void) TANDEM_ELSE(TANDEM_OK);

/* A short description of `status`, in static storage. */
TANDEM_API const char *tandem_status_text(tandem_status status) TANDEM_ELSE("Tandem is disabled");

TANDEM_DECLARATIONS_END

#endif
