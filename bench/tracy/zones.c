/* The workloads through Tracy's C macros, or with EXPORTED_CALLS through the functions that Tracy's
 * own header calls. */
#include <tracy/TracyC.h>

#ifdef EXPORTED_CALLS
#define BEGIN(zone, name)                                                        \
    static const struct ___tracy_source_location_data TANDEM_JOIN(zone, _at) = { \
        name, __func__, __FILE__, __LINE__, 0};                                  \
    TracyCZoneCtx zone = ___tracy_emit_zone_begin_callstack(&TANDEM_JOIN(zone, _at), 0, 1);
#define END ___tracy_emit_zone_end
#else
#define BEGIN(zone, name) TracyCZoneN(zone, name, 1)
#define END TracyCZoneEnd
#endif

static inline void end(const TracyCZoneCtx *zone)
{
    END(*zone);
}

#define ZONE_AS(zone, name) \
    BEGIN(zone, name) TracyCZoneCtx TANDEM_JOIN(zone, _scope) TANDEM_SCOPED(end) = zone
#define ZONE(name) ZONE_AS(TANDEM_UNIQUE(zone_), name)
#define ZONE_AT(index) ZONE("node")

#include "bench/workloads.h"
