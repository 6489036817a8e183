/* Tracy's C macros, from its May 2021 header to 0.14, on Tandem. docs/tracy.md lists what differs.
 *
 * A macro ends in a semicolon where Tracy's does, since programs leave theirs out. */
#ifndef TANDEM_TRACY_TRACYC_H
#define TANDEM_TRACY_TRACYC_H

#include "parts/switches.h"

enum TracyPlotFormatEnum {
    TracyPlotFormatNumber,
    TracyPlotFormatMemory,
    TracyPlotFormatPercentage,
    TracyPlotFormatWatt
};

enum TracyMessageSeverity {
    TracyMessageSeverityTrace,
    TracyMessageSeverityDebug,
    TracyMessageSeverityInfo,
    TracyMessageSeverityWarning,
    TracyMessageSeverityError,
    TracyMessageSeverityFatal
};

#ifndef TANDEM_TRACY_ENABLED
typedef const void *TracyCZoneCtx;
typedef const void *TracyCLockCtx;
typedef const void *TracyCSharedLockCtx;
#define TracyCLockCtx(lock)
#define TracyCSharedLockCtx(lock)
#define ___tracy_set_thread_name(name) ((void)(name))
#endif

#define TANDEM_TRACY_C_SITE(zone, name, color)                                                     \
    static tandem_site TANDEM_TRACY_SITE(zone) = {name,  __func__, TracyFile, (uint32_t)TracyLine, \
                                                  color, 0}

/* ---- Zones. N adds a name, C a colour and S a call stack's depth ---------------------------- */

#define TracyCZoneNCS(zone, name, color, depth, active)     \
    TANDEM_TRACY(TANDEM_TRACY_C_SITE(zone, name, color);    \
                 TracyCZoneCtx zone = tandem_tracy_context( \
                     tandem_tracy_begin(&TANDEM_TRACY_SITE(zone), depth, active));)
#define TracyCZoneNS(zone, name, depth, active) TracyCZoneNCS(zone, name, 0, depth, active)
#define TracyCZoneCS(zone, color, depth, active) TracyCZoneNCS(zone, NULL, color, depth, active)
#define TracyCZoneS(zone, depth, active) TracyCZoneCS(zone, 0, depth, active)
#define TracyCZoneNC(zone, name, color, active) \
    TracyCZoneNCS(zone, name, color, TRACY_CALLSTACK, active)
#define TracyCZoneN(zone, name, active) TracyCZoneNC(zone, name, 0, active)
#define TracyCZoneC(zone, color, active) TracyCZoneNC(zone, NULL, color, active)
#define TracyCZone(zone, active) TracyCZoneC(zone, 0, active)
#define TracyCZoneEnd(zone) TANDEM_TRACY(tandem_tracy_end(zone);)

#define TracyCZoneText(zone, text, size) \
    TANDEM_TRACY(tandem_zone_set_text(tandem_tracy_zone(zone), text, size);)
#define TracyCZoneName(zone, name, size) \
    TANDEM_TRACY(tandem_zone_set_name(tandem_tracy_zone(zone), name, size);)
#define TracyCZoneTextF(zone, ...) TANDEM_TRACY(___tracy_emit_zone_text_fmt(zone, __VA_ARGS__);)
#define TracyCZoneNameF(zone, ...) TANDEM_TRACY(___tracy_emit_zone_name_fmt(zone, __VA_ARGS__);)
#define TracyCZoneColor(zone, color) TANDEM_TRACY(___tracy_emit_zone_color(zone, color);)
#define TracyCZoneValue(zone, value) TANDEM_TRACY(___tracy_emit_zone_value(zone, value);)

/* ---- Memory. N adds a pool ------------------------------------------------------------------ */

#define TracyCAllocNS(address, size, depth, pool) \
    TANDEM_TRACY(tandem_memory_alloc(pool, address, size, depth))
#define TracyCAllocN(address, size, pool) TracyCAllocNS(address, size, TRACY_CALLSTACK, pool)
#define TracyCAllocS(address, size, depth) TracyCAllocNS(address, size, depth, NULL)
#define TracyCAlloc(address, size) TracyCAllocN(address, size, NULL)
#define TracyCFreeNS(address, depth, pool) TANDEM_TRACY(tandem_memory_free(pool, address, depth))
#define TracyCFreeN(address, pool) TracyCFreeNS(address, TRACY_CALLSTACK, pool)
#define TracyCFreeS(address, depth) TracyCFreeNS(address, depth, NULL)
#define TracyCFree(address) TracyCFreeN(address, NULL)
#define TracyCMemoryDiscardS(pool, depth) \
    TANDEM_TRACY(___tracy_emit_memory_discard_callstack(pool, 0, depth))
#define TracyCMemoryDiscard(pool) TANDEM_TRACY(tandem_memory_discard(pool);)

#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureFreeNS TracyCFreeNS
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureFree TracyCFree
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard

/* ---- Messages. L takes a C string ----------------------------------------------------------- */

#define TracyCMessageCS(text, size, color, depth) \
    TANDEM_TRACY(tandem_message(text, size, TANDEM_SEVERITY_INFO, color, depth);)
#define TracyCMessageS(text, size, depth) TracyCMessageCS(text, size, 0, depth)
#define TracyCMessageC(text, size, color) TracyCMessageCS(text, size, color, TRACY_CALLSTACK)
#define TracyCMessage(text, size) TracyCMessageC(text, size, 0)
#define TracyCMessageLCS(text, color, depth) TracyCMessageCS(text, TANDEM_STRLEN, color, depth)
#define TracyCMessageLS(text, depth) TracyCMessageLCS(text, 0, depth)
#define TracyCMessageLC(text, color) TracyCMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyCMessageL(text) TracyCMessageLC(text, 0)
#define TracyCAppInfo(text, size) TANDEM_TRACY(tandem_app_info(text, size);)

/* ---- Frames and plots ----------------------------------------------------------------------- */

#define TracyCFrameMark TracyCFrameMarkNamed(NULL)
#define TracyCFrameMarkNamed(series) TANDEM_TRACY(tandem_frame_mark(series);)
#define TracyCFrameMarkStart(series) TANDEM_TRACY(tandem_frame_begin(series);)
#define TracyCFrameMarkEnd(series) TANDEM_TRACY(tandem_frame_end(series);)
#define TracyCFrameImage(pixels, width, height, frames_ago, flipped) \
    TANDEM_TRACY(___tracy_emit_frame_image(pixels, width, height, frames_ago, flipped);)

#define TracyCPlot(name, value) TANDEM_TRACY(tandem_plot(name, value);)
#define TracyCPlotF(name, value) TANDEM_TRACY(___tracy_emit_plot_float(name, value);)
#define TracyCPlotI(name, value) TANDEM_TRACY(tandem_plot_int(name, value);)
#define TracyCPlotConfig(name, format, steps, filled, color) \
    TANDEM_TRACY(___tracy_emit_plot_config(name, format, steps, filled, color);)

/* ---- Locks ---------------------------------------------------------------------------------- */

#define TANDEM_TRACY_C_LOCATION                                                    \
    static const struct ___tracy_source_location_data TANDEM_TRACY_SITE(_lock) = { \
        NULL, __func__, TracyFile, (uint32_t)TracyLine, 0}

#define TracyCLockAnnounce(lock)          \
    TANDEM_TRACY(TANDEM_TRACY_C_LOCATION; \
                 (lock) = ___tracy_announce_lockable_ctx(&TANDEM_TRACY_SITE(_lock));)
#define TracyCLockTerminate(lock) TANDEM_TRACY(___tracy_terminate_lockable_ctx(lock);)
#define TracyCLockBeforeLock(lock) TANDEM_TRACY(___tracy_before_lock_lockable_ctx(lock);)
#define TracyCLockAfterLock(lock) TANDEM_TRACY(___tracy_after_lock_lockable_ctx(lock);)
#define TracyCLockAfterUnlock(lock) TANDEM_TRACY(___tracy_after_unlock_lockable_ctx(lock);)
#define TracyCLockAfterTryLock(lock, acquired) \
    TANDEM_TRACY(___tracy_after_try_lock_lockable_ctx(lock, acquired);)
#define TracyCLockMark(lock)              \
    TANDEM_TRACY(TANDEM_TRACY_C_LOCATION; \
                 ___tracy_mark_lockable_ctx(lock, &TANDEM_TRACY_SITE(_lock));)
#define TracyCLockCustomName(lock, name, size) \
    TANDEM_TRACY(___tracy_custom_name_lockable_ctx(lock, name, size);)

#define TracyCSharedLockAnnounce(lock)    \
    TANDEM_TRACY(TANDEM_TRACY_C_LOCATION; \
                 (lock) = ___tracy_announce_shared_lockable_ctx(&TANDEM_TRACY_SITE(_lock));)
#define TracyCSharedLockTerminate(lock) TANDEM_TRACY(___tracy_terminate_shared_lockable_ctx(lock);)
#define TracyCSharedLockBeforeLock(lock) \
    TANDEM_TRACY(___tracy_before_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterLock(lock) TANDEM_TRACY(___tracy_after_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterUnlock(lock) \
    TANDEM_TRACY(___tracy_after_unlock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTryLock(lock, acquired) \
    TANDEM_TRACY(___tracy_after_try_lock_shared_lockable_ctx(lock, acquired);)
#define TracyCSharedLockBeforeSharedLock(lock) \
    TANDEM_TRACY(___tracy_before_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterSharedLock(lock) \
    TANDEM_TRACY(___tracy_after_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterSharedUnlock(lock) \
    TANDEM_TRACY(___tracy_after_unlock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTrySharedLock(lock, acquired) \
    TANDEM_TRACY(___tracy_after_try_lock_shared_shared_lockable_ctx(lock, acquired);)
#define TracyCSharedLockMark(lock)        \
    TANDEM_TRACY(TANDEM_TRACY_C_LOCATION; \
                 ___tracy_mark_shared_lockable_ctx(lock, &TANDEM_TRACY_SITE(_lock));)
#define TracyCSharedLockCustomName(lock, name, size) \
    TANDEM_TRACY(___tracy_custom_name_shared_lockable_ctx(lock, name, size);)

/* ---- Threads, fibers and the process -------------------------------------------------------- */

#define TracyCSetThreadName(name) ___tracy_set_thread_name(name);
#define TracyCFiberEnter(name) TANDEM_TRACY(___tracy_fiber_enter(name);)
#define TracyCFiberLeave TANDEM_TRACY(___tracy_fiber_leave();)

#define TracyCIsConnected TANDEM_TRACY_OR(0, ___tracy_connected())
#ifdef TRACY_MANUAL_LIFETIME
#define TracyCIsStarted TANDEM_TRACY_OR(0, ___tracy_profiler_started())
#else
#define TracyCIsStarted TANDEM_TRACY_OR(0, 1)
#endif
#define TracyCBeginSamplingProfiling() TANDEM_TRACY_OR(0, ___tracy_begin_sampling_profiling())
#define TracyCEndSamplingProfiling() TANDEM_TRACY(___tracy_end_sampling_profiling())

/* ---- Direct calls, as other versions of Tracy spell them ------------------------------------ */

#ifdef TANDEM_TRACY_ENABLED

#define TANDEM_TRACY_FIRST(first, ...) first
#define TANDEM_TRACY_SECOND(first, second, ...) second
/* The last of one or two arguments. */
#define TANDEM_TRACY_LAST(...) TANDEM_TRACY_SECOND(__VA_ARGS__, __VA_ARGS__, 0)

/* Before 0.11 a location had no colour. */
#define ___tracy_alloc_srcloc(...) TANDEM_TRACY_SRCLOC(__VA_ARGS__, 0, 0)
#define TANDEM_TRACY_SRCLOC(line, file, file_size, function, function_size, color, ...) \
    (___tracy_alloc_srcloc)(line, file, file_size, function, function_size, color)
#define ___tracy_alloc_srcloc_name(...) TANDEM_TRACY_SRCLOC_NAME(__VA_ARGS__, 0, 0)
#define TANDEM_TRACY_SRCLOC_NAME(line, file, file_size, function, function_size, name, name_size, \
                                 color, ...)                                                      \
    (___tracy_alloc_srcloc_name)(line, file, file_size, function, function_size, name, name_size, \
                                 color)

/* From 0.14 the memory calls have no `secure`. */
#define ___tracy_emit_memory_alloc(address, ...) \
    (___tracy_emit_memory_alloc)(address, TANDEM_TRACY_FIRST(__VA_ARGS__, 0), 0)
#define ___tracy_emit_memory_alloc_callstack(address, size, ...) \
    (___tracy_emit_memory_alloc_callstack)(address, size, TANDEM_TRACY_FIRST(__VA_ARGS__, 0), 0)
#define ___tracy_emit_memory_alloc_named(address, size, ...) \
    (___tracy_emit_memory_alloc_named)(address, size, 0, TANDEM_TRACY_LAST(__VA_ARGS__))
#define ___tracy_emit_memory_alloc_callstack_named(address, size, depth, ...) \
    (___tracy_emit_memory_alloc_callstack_named)(address, size, depth, 0,     \
                                                 TANDEM_TRACY_LAST(__VA_ARGS__))
#define ___tracy_emit_memory_free(...) \
    (___tracy_emit_memory_free)(TANDEM_TRACY_FIRST(__VA_ARGS__, 0), 0)
#define ___tracy_emit_memory_free_callstack(address, ...) \
    (___tracy_emit_memory_free_callstack)(address, TANDEM_TRACY_FIRST(__VA_ARGS__, 0), 0)
#define ___tracy_emit_memory_free_named(address, ...) \
    (___tracy_emit_memory_free_named)(address, 0, TANDEM_TRACY_LAST(__VA_ARGS__))
#define ___tracy_emit_memory_free_callstack_named(address, depth, ...) \
    (___tracy_emit_memory_free_callstack_named)(address, depth, 0, TANDEM_TRACY_LAST(__VA_ARGS__))
#define ___tracy_emit_memory_discard(...) \
    (___tracy_emit_memory_discard)(TANDEM_TRACY_FIRST(__VA_ARGS__, 0), 0)
#define ___tracy_emit_memory_discard_callstack(pool, ...) \
    (___tracy_emit_memory_discard_callstack)(pool, 0, TANDEM_TRACY_LAST(__VA_ARGS__))

#endif

#endif
