/* The types and functions of Tracy's C interface, as libtandem-tracy exports them: the ABI of
 * Tracy 0.13.1, and what 0.14 added to it. Include <tracy/TracyC.h> instead. */
#ifndef TANDEM_TRACY_ABI_H
#define TANDEM_TRACY_ABI_H

#include <stdarg.h>

#include <tandem/tandem.h>

TANDEM_C_BEGIN

struct ___tracy_source_location_data {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

typedef struct ___tracy_c_zone_context {
    uint32_t id; /* a tandem_zone's tag */
    int32_t active;
} TracyCZoneCtx;

typedef struct __tracy_lockable_context_data *TracyCLockCtx;
typedef struct __tracy_shared_lockable_context_data *TracyCSharedLockCtx;

struct ___tracy_gpu_new_context_data {
    int64_t gpuTime;
    float period;
    uint8_t context;
    uint8_t flags;
    uint8_t type;
};

struct ___tracy_gpu_context_name_data {
    uint8_t context;
    const char *name;
    uint16_t len;
};

struct ___tracy_gpu_zone_begin_data {
    uint64_t srcloc;
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_zone_begin_callstack_data {
    uint64_t srcloc;
    int32_t depth;
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_zone_end_data {
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_time_data {
    int64_t gpuTime;
    uint16_t queryId;
    uint8_t context;
};

struct ___tracy_gpu_calibration_data {
    int64_t gpuTime;
    int64_t cpuDelta;
    uint8_t context;
};

struct ___tracy_gpu_time_sync_data {
    int64_t gpuTime;
    uint8_t context;
};

/* ---- Zones ---------------------------------------------------------------------------------- */

/* The result is good for one begin. It is 0 when the process is not recording. */
TANDEM_API uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
                                          const char *function, size_t function_size,
                                          uint32_t color);
TANDEM_API uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                               const char *function, size_t function_size,
                                               const char *name, size_t name_size, uint32_t color);

TANDEM_API TracyCZoneCtx
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location, int32_t active);
TANDEM_API TracyCZoneCtx ___tracy_emit_zone_begin_callstack(
    const struct ___tracy_source_location_data *location, int32_t depth, int32_t active);
TANDEM_API TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active);
TANDEM_API TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                                  int32_t active);
TANDEM_API void ___tracy_emit_zone_end(TracyCZoneCtx zone);
TANDEM_API void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t size);
TANDEM_API void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *name, size_t size);
TANDEM_API void ___tracy_emit_zone_text_fmt(TracyCZoneCtx zone, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
TANDEM_API void ___tracy_emit_zone_name_fmt(TracyCZoneCtx zone, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
TANDEM_API void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color);
TANDEM_API void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value);

/* ---- Memory. `secure` makes no difference: every call is safe at any time ------------------- */

TANDEM_API void ___tracy_emit_memory_alloc(const void *address, size_t size, int32_t secure)
    TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_alloc_callstack(const void *address, size_t size,
                                                     int32_t depth, int32_t secure)
    TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_alloc_named(const void *address, size_t size, int32_t secure,
                                                 const char *pool) TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_alloc_callstack_named(const void *address, size_t size,
                                                           int32_t depth, int32_t secure,
                                                           const char *pool) TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_free(const void *address, int32_t secure) TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_free_callstack(const void *address, int32_t depth,
                                                    int32_t secure) TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_free_named(const void *address, int32_t secure,
                                                const char *pool) TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_free_callstack_named(const void *address, int32_t depth,
                                                          int32_t secure, const char *pool)
    TANDEM_UNREAD(1);
TANDEM_API void ___tracy_emit_memory_discard(const char *pool, int32_t secure);
TANDEM_API void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure,
                                                       int32_t depth);

/* ---- Messages, frames and plots ------------------------------------------------------------- */

TANDEM_API void ___tracy_emit_message(const char *text, size_t size, int32_t depth);
TANDEM_API void ___tracy_emit_messageL(const char *text, int32_t depth);
TANDEM_API void ___tracy_emit_messageC(const char *text, size_t size, uint32_t color,
                                       int32_t depth);
TANDEM_API void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth);
TANDEM_API void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t depth, size_t size,
                                        const char *text);
TANDEM_API void ___tracy_emit_logStringL(int8_t severity, int32_t color, int32_t depth,
                                         const char *text);
TANDEM_API void ___tracy_emit_message_appinfo(const char *text, size_t size);

TANDEM_API void ___tracy_emit_frame_mark(const char *series);
TANDEM_API void ___tracy_emit_frame_mark_start(const char *series);
TANDEM_API void ___tracy_emit_frame_mark_end(const char *series);
TANDEM_API void ___tracy_emit_frame_image(const void *pixels, uint16_t width, uint16_t height,
                                          uint8_t frames_ago, int32_t flipped);

TANDEM_API void ___tracy_emit_plot(const char *name, double value);
TANDEM_API void ___tracy_emit_plot_float(const char *name, float value);
TANDEM_API void ___tracy_emit_plot_int(const char *name, int64_t value);
TANDEM_API void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t steps,
                                          int32_t filled, uint32_t color);

/* ---- Locks ---------------------------------------------------------------------------------- */

TANDEM_API TracyCLockCtx
___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location);
TANDEM_API void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock);
TANDEM_API int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock);
TANDEM_API void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock);
TANDEM_API void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock);
TANDEM_API void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired);
TANDEM_API void ___tracy_mark_lockable_ctx(TracyCLockCtx lock,
                                           const struct ___tracy_source_location_data *location);
TANDEM_API void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name,
                                                  size_t size);

TANDEM_API TracyCSharedLockCtx
___tracy_announce_shared_lockable_ctx(const struct ___tracy_source_location_data *location);
TANDEM_API void ___tracy_terminate_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API int32_t ___tracy_before_lock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_lock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_unlock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_try_lock_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                                            int32_t acquired);
TANDEM_API int32_t ___tracy_before_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_unlock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);
TANDEM_API void ___tracy_after_try_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                                                   int32_t acquired);
TANDEM_API void
___tracy_mark_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                  const struct ___tracy_source_location_data *location);
TANDEM_API void ___tracy_custom_name_shared_lockable_ctx(TracyCSharedLockCtx lock, const char *name,
                                                         size_t size);

/* ---- GPU zones. Each _serial form is the same function as the plain one --------------------- */

TANDEM_API void ___tracy_emit_gpu_new_context(struct ___tracy_gpu_new_context_data data);
TANDEM_API void ___tracy_emit_gpu_new_context_serial(struct ___tracy_gpu_new_context_data data);
TANDEM_API void ___tracy_emit_gpu_context_name(struct ___tracy_gpu_context_name_data data);
TANDEM_API void ___tracy_emit_gpu_context_name_serial(struct ___tracy_gpu_context_name_data data);
TANDEM_API void ___tracy_emit_gpu_zone_begin(struct ___tracy_gpu_zone_begin_data data);
TANDEM_API void ___tracy_emit_gpu_zone_begin_serial(struct ___tracy_gpu_zone_begin_data data);
TANDEM_API void
___tracy_emit_gpu_zone_begin_callstack(struct ___tracy_gpu_zone_begin_callstack_data data);
TANDEM_API void
___tracy_emit_gpu_zone_begin_callstack_serial(struct ___tracy_gpu_zone_begin_callstack_data data);
TANDEM_API void ___tracy_emit_gpu_zone_begin_alloc(struct ___tracy_gpu_zone_begin_data data);
TANDEM_API void ___tracy_emit_gpu_zone_begin_alloc_serial(struct ___tracy_gpu_zone_begin_data data);
TANDEM_API void
___tracy_emit_gpu_zone_begin_alloc_callstack(struct ___tracy_gpu_zone_begin_callstack_data data);
TANDEM_API void ___tracy_emit_gpu_zone_begin_alloc_callstack_serial(
    struct ___tracy_gpu_zone_begin_callstack_data data);
TANDEM_API void ___tracy_emit_gpu_zone_end(struct ___tracy_gpu_zone_end_data data);
TANDEM_API void ___tracy_emit_gpu_zone_end_serial(struct ___tracy_gpu_zone_end_data data);
TANDEM_API void ___tracy_emit_gpu_time(struct ___tracy_gpu_time_data data);
TANDEM_API void ___tracy_emit_gpu_time_serial(struct ___tracy_gpu_time_data data);
TANDEM_API void ___tracy_emit_gpu_calibration(struct ___tracy_gpu_calibration_data data);
TANDEM_API void ___tracy_emit_gpu_calibration_serial(struct ___tracy_gpu_calibration_data data);
TANDEM_API void ___tracy_emit_gpu_time_sync(struct ___tracy_gpu_time_sync_data data);
TANDEM_API void ___tracy_emit_gpu_time_sync_serial(struct ___tracy_gpu_time_sync_data data);

/* ---- Threads, fibers and the process -------------------------------------------------------- */

TANDEM_API void ___tracy_set_thread_name(const char *name);

/* A fiber is known by its name's address and text. */
TANDEM_API void ___tracy_fiber_enter(const char *name);
TANDEM_API void ___tracy_fiber_leave(void);

/* Start-up resumes the recording, and shut-down pauses it. */
TANDEM_API void ___tracy_startup_profiler(void);
TANDEM_API void ___tracy_shutdown_profiler(void);
TANDEM_API int32_t ___tracy_profiler_started(void);
TANDEM_API int32_t ___tracy_connected(void);
TANDEM_API int64_t ___tracy_get_time(void);

/* Tandem does not sample, so a begin returns 0. Tracy 0.13 has both spellings. */
TANDEM_API int ___tracy_begin_sampling_profiling(void);
TANDEM_API void ___tracy_end_sampling_profiling(void);
TANDEM_API int ___tracy_begin_sampling_profiler(void);
TANDEM_API void ___tracy_end_sampling_profiler(void);

/* ---- For the headers' inline code ----------------------------------------------------------- */

/* Begins a zone with the caller's stack. */
TANDEM_API tandem_zone tandem_tracy_v1_begin_callstack(tandem_site *site, int32_t depth);

TANDEM_API void tandem_tracy_v1_describe(tandem_zone zone, bool as_name, const char *format,
                                         va_list arguments) __attribute__((format(printf, 3, 0)));

/* A lasting site for a location, or for an allocated one, which this uses up. NULL when the
 * process is not recording. */
TANDEM_API tandem_site *tandem_tracy_v1_site(const struct ___tracy_source_location_data *location);
TANDEM_API tandem_site *tandem_tracy_v1_allocated_site(uint64_t location);

/* A section is an asynchronous zone. Its id is 0 when it is not being recorded. */
TANDEM_API uint32_t tandem_tracy_v1_section_enter(uint16_t category, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
TANDEM_API void tandem_tracy_v1_section_leave(uint32_t id);
TANDEM_API void tandem_tracy_v1_section_setup(uint16_t category, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

TANDEM_INLINE tandem_zone tandem_tracy_begin(tandem_site *site, int32_t depth, int32_t active)
{
    tandem_zone zone = {0};
    if (active && depth <= 0)
        zone = tandem_zone_begin(site);
    else if (active && tandem_v1_is_awake())
        zone = tandem_tracy_v1_begin_callstack(site, depth);
    return zone;
}

TANDEM_INLINE TracyCZoneCtx tandem_tracy_context(tandem_zone zone)
{
    TracyCZoneCtx context = {zone.tag, zone.tag != 0};
    return context;
}

/* Programs make inactive contexts of their own, and leave the id unset. */
TANDEM_INLINE tandem_zone tandem_tracy_zone(TracyCZoneCtx context)
{
    tandem_zone zone = {context.active ? context.id : 0};
    return zone;
}

TANDEM_INLINE void tandem_tracy_end(TracyCZoneCtx context)
{
    tandem_zone zone = tandem_tracy_zone(context);
    tandem_zone_end(&zone);
}

TANDEM_C_END

#endif
