/* Tracy's memory events, messages, frames and plots. */
#include "annotations/tracy/location.h"

/* ---- Memory ---------------------------------------------------------------------------------- */

void ___tracy_emit_memory_alloc(const void *address, size_t size, int32_t)
{
    tandem_memory_alloc(NULL, address, size, 0);
}

void ___tracy_emit_memory_alloc_callstack(const void *address, size_t size, int32_t depth, int32_t)
{
    tandem_memory_alloc(NULL, address, size, FROM_CALLER(depth));
}

void ___tracy_emit_memory_alloc_named(const void *address, size_t size, int32_t, const char *pool)
{
    tandem_memory_alloc(pool, address, size, 0);
}

void ___tracy_emit_memory_alloc_callstack_named(const void *address, size_t size, int32_t depth,
                                                int32_t, const char *pool)
{
    tandem_memory_alloc(pool, address, size, FROM_CALLER(depth));
}

void ___tracy_emit_memory_free(const void *address, int32_t)
{
    tandem_memory_free(NULL, address, 0);
}

void ___tracy_emit_memory_free_callstack(const void *address, int32_t depth, int32_t)
{
    tandem_memory_free(NULL, address, FROM_CALLER(depth));
}

void ___tracy_emit_memory_free_named(const void *address, int32_t, const char *pool)
{
    tandem_memory_free(pool, address, 0);
}

void ___tracy_emit_memory_free_callstack_named(const void *address, int32_t depth, int32_t,
                                               const char *pool)
{
    tandem_memory_free(pool, address, FROM_CALLER(depth));
}

void ___tracy_emit_memory_discard(const char *pool, int32_t)
{
    tandem_memory_discard(pool);
}

void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t, int32_t)
{
    tandem_memory_discard(pool);
}

/* ---- Messages -------------------------------------------------------------------------------- */

void ___tracy_emit_message(const char *text, size_t size, int32_t depth)
{
    tandem_message(text, size, TANDEM_SEVERITY_INFO, 0, FROM_CALLER(depth));
}

void ___tracy_emit_messageL(const char *text, int32_t depth)
{
    tandem_message(text, TANDEM_STRLEN, TANDEM_SEVERITY_INFO, 0, FROM_CALLER(depth));
}

void ___tracy_emit_messageC(const char *text, size_t size, uint32_t color, int32_t depth)
{
    tandem_message(text, size, TANDEM_SEVERITY_INFO, color, FROM_CALLER(depth));
}

void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth)
{
    tandem_message(text, TANDEM_STRLEN, TANDEM_SEVERITY_INFO, color, FROM_CALLER(depth));
}

void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t depth, size_t size,
                             const char *text)
{
    tandem_message(text, size, (uint8_t)severity, (uint32_t)color, FROM_CALLER(depth));
}

void ___tracy_emit_logStringL(int8_t severity, int32_t color, int32_t depth, const char *text)
{
    tandem_message(text, TANDEM_STRLEN, (uint8_t)severity, (uint32_t)color, FROM_CALLER(depth));
}

void ___tracy_emit_message_appinfo(const char *text, size_t size)
{
    tandem_app_info(text, size);
}

/* ---- Frames and plots ------------------------------------------------------------------------ */

void ___tracy_emit_frame_mark(const char *series)
{
    tandem_frame_mark(series);
}

void ___tracy_emit_frame_mark_start(const char *series)
{
    tandem_frame_begin(series);
}

void ___tracy_emit_frame_mark_end(const char *series)
{
    tandem_frame_end(series);
}

void ___tracy_emit_frame_image(const void *pixels, uint16_t width, uint16_t height,
                               uint8_t frames_ago, int32_t flipped)
{
    tandem_frame_image(pixels, width, height, frames_ago, flipped);
}

void ___tracy_emit_plot(const char *name, double value)
{
    tandem_plot(name, value);
}

void ___tracy_emit_plot_float(const char *name, float value)
{
    tandem_plot(name, value);
}

void ___tracy_emit_plot_int(const char *name, int64_t value)
{
    tandem_plot_int(name, value);
}

void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t steps, int32_t filled,
                               uint32_t color)
{
    tandem_plot_configure(name, (tandem_plot_unit)format, steps, filled, color);
}
