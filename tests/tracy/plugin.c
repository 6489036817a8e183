/* Built twice, into libraries that differ only in the text of the name. */
#include <tracy/TracyC.h>

__attribute__((visibility("default"))) const void *plugin_run(void)
{
    static const struct ___tracy_source_location_data location = {NAME, __func__, __FILE__,
                                                                  __LINE__, 0};
    ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 1));
    return &location;
}
