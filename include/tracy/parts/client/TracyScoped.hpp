// tracy::ScopedZone. Include <tracy/Tracy.hpp> instead.
#ifndef TANDEM_TRACY_SCOPED_HPP
#define TANDEM_TRACY_SCOPED_HPP

#include "TracyProfiler.hpp"

namespace tracy
{
class ScopedZone
{
  public:
    // The macros' form, which takes Tandem's inline path.
    TANDEM_TRACY_INLINE ScopedZone(tandem_site &site, int32_t depth, bool active)
        : zone_(tandem_tracy_begin(&site, depth, active))
    {
    }

    TANDEM_TRACY_INLINE ScopedZone(const SourceLocationData *location, int32_t depth = -1,
                                   bool active = true)
        : zone_(tandem_tracy_zone(___tracy_emit_zone_begin_callstack(
              reinterpret_cast<const ___tracy_source_location_data *>(location), depth, active)))
    {
    }

    // Before Tracy 0.12, a flag in second place said whether the zone was active.
    TANDEM_TRACY_INLINE ScopedZone(const SourceLocationData *location, bool active)
        : ScopedZone(location, 0, active)
    {
    }

    TANDEM_TRACY_INLINE ScopedZone(uint32_t line, const char *file, size_t file_size,
                                   const char *function, size_t function_size, const char *name,
                                   size_t name_size, uint32_t color, int32_t depth = -1,
                                   bool active = true)
        : zone_{0}
    {
        if (active && tandem_v1_is_awake())
            zone_ = tandem_tracy_zone(___tracy_emit_zone_begin_alloc_callstack(
                ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, name,
                                           name_size, color),
                depth, 1));
    }

    TANDEM_TRACY_INLINE ScopedZone(uint32_t line, const char *file, size_t file_size,
                                   const char *function, size_t function_size, const char *name,
                                   size_t name_size, int32_t depth, bool active = true)
        : ScopedZone(line, file, file_size, function, function_size, name, name_size, 0U, depth,
                     active)
    {
    }

    TANDEM_TRACY_INLINE ScopedZone(uint32_t line, const char *file, size_t file_size,
                                   const char *function, size_t function_size, const char *name,
                                   size_t name_size, bool active = true)
        : ScopedZone(line, file, file_size, function, function_size, name, name_size, 0U, 0, active)
    {
    }

    ScopedZone(const ScopedZone &) = delete;
    ScopedZone &operator=(const ScopedZone &) = delete;

    TANDEM_TRACY_INLINE ~ScopedZone()
    {
        tandem_zone_end(&zone_);
    }

    void Text(const char *text, size_t size) const
    {
        tandem_zone_set_text(zone_, text, size);
    }
    void Name(const char *name, size_t size) const
    {
        tandem_zone_set_name(zone_, name, size);
    }
    void Color(uint32_t color) const
    {
        tandem_zone_set_color(zone_, color);
    }
    void Value(uint64_t value) const
    {
        tandem_zone_set_value(zone_, value);
    }
    bool IsActive() const
    {
        return tandem_zone_is_active(zone_);
    }

    // NOLINTBEGIN(cert-dcl50-cpp): only C's form of variadic function has its format checked
    __attribute__((format(printf, 2, 3))) void TextFmt(const char *format, ...) const
    {
        va_list arguments;
        va_start(arguments, format);
        tandem_tracy_v1_describe(zone_, false, format, arguments);
        va_end(arguments);
    }

    __attribute__((format(printf, 2, 3))) void NameFmt(const char *format, ...) const
    {
        va_list arguments;
        va_start(arguments, format);
        tandem_tracy_v1_describe(zone_, true, format, arguments);
        va_end(arguments);
    }
    // NOLINTEND(cert-dcl50-cpp)

  private:
    tandem_zone zone_;
};
} // namespace tracy

#endif
