/* Tracy's zones. */
#include "annotations/tracy/location.h"

#define CALLER __builtin_return_address(0)
#define SLOW static __attribute__((noinline))

/* The stack is taken first, so that the zone does not hold the time that takes. */
SLOW tandem_zone begin_in_full(tandem_site *site, struct bytes name, int32_t depth,
                               const void *caller)
{
    uint64_t frames[TANDEM_CALLSTACK_MAX];
    size_t count =
        depth > 0 && tandem_v1_is_awake() ? tandem_recorder_callstack(frames, depth, caller) : 0;
    tandem_zone zone =
        tandem_zone_begin_named(site, name.size ? (const char *)name.data : NULL, name.size);
    if (count)
        tandem_recorder_attribute(zone, ATTRIBUTE_CALLSTACK,
                                  bytes_of(frames, count * sizeof *frames));
    return zone;
}

TANDEM_INLINE TracyCZoneCtx begin(tandem_site *site, int32_t depth, const void *caller)
{
    if (TANDEM_UNLIKELY(depth > 0 || !site))
        return tandem_tracy_context(begin_in_full(site, NO_BYTES, depth, caller));
    return tandem_tracy_context(tandem_zone_begin(site));
}

tandem_zone tandem_tracy_v1_begin_callstack(tandem_site *site, int32_t depth)
{
    return begin_in_full(site, NO_BYTES, depth, CALLER);
}

SLOW TracyCZoneCtx begin_checked(const struct ___tracy_source_location_data *location,
                                 int32_t depth, const void *caller)
{
    return begin(tandem_tracy_v1_site(location), depth, caller);
}

TANDEM_INLINE TracyCZoneCtx begin_static(const struct ___tracy_source_location_data *location,
                                         int32_t depth, int32_t active, const void *caller)
{
    if (!active || !tandem_v1_is_awake())
        return (TracyCZoneCtx){0};
    tandem_site *site = location_constant_site(location);
    if (TANDEM_UNLIKELY(!site || depth > 0))
        return begin_checked(location, depth, caller);
    return begin(site, 0, NULL);
}

TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location,
                                       int32_t active)
{
    return begin_static(location, 0, active, NULL);
}

TracyCZoneCtx
___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data *location,
                                   int32_t depth, int32_t active)
{
    return begin_static(location, depth, active, CALLER);
}

SLOW TracyCZoneCtx begin_lent(uint64_t location, int32_t depth, int32_t active, const void *caller)
{
    struct variant variant;
    if (!location_take(location, &variant) || !active)
        return (TracyCZoneCtx){0};
    tandem_zone zone =
        begin_in_full(variant.site, bytes_of(variant.name, variant.name_size), depth, caller);
    if (variant.color)
        tandem_zone_set_color(zone, variant.color);
    return tandem_tracy_context(zone);
}

TANDEM_INLINE TracyCZoneCtx begin_allocated(uint64_t location, int32_t depth, int32_t active,
                                            const void *caller)
{
    if (TANDEM_UNLIKELY(location_is_lent(location)))
        return begin_lent(location, depth, active, caller);
    return active && location ? begin(location_kept_site(location), depth, caller)
                              : (TracyCZoneCtx){0};
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active)
{
    return begin_allocated(location, 0, active, NULL);
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                       int32_t active)
{
    return begin_allocated(location, depth, active, CALLER);
}

void ___tracy_emit_zone_end(TracyCZoneCtx zone)
{
    tandem_tracy_end(zone);
}

void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t size)
{
    tandem_zone_set_text(tandem_tracy_zone(zone), text, size);
}

void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *name, size_t size)
{
    tandem_zone_set_name(tandem_tracy_zone(zone), name, size);
}

void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color)
{
    tandem_zone_set_color(tandem_tracy_zone(zone), color);
}

void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value)
{
    tandem_zone_set_value(tandem_tracy_zone(zone), value);
}
