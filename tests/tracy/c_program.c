/* Tracy 0.13.1's C macros. It is built against our header, by its older path; without
 * TRACY_ENABLE; and against Tracy's own header. Prints whether it is connected. */
#define TRACY_FIBERS
#ifdef FOREIGN_HEADER
#include <tracy/TracyC.h>
#ifdef TANDEM_TRACY_TRACYC_H
#error "this is not Tracy's own header"
#endif
#else
#include "TracyC.h"
#endif

#include <stdio.h>

#ifdef TRACY_ENABLE
#define LAYOUT(type, size, last, offset)                                  \
    static_assert(sizeof(struct ___tracy_##type) == (size) &&             \
                      offsetof(struct ___tracy_##type, last) == (offset), \
                  #type)
LAYOUT(source_location_data, 32, color, 28);
LAYOUT(c_zone_context, 8, active, 4);
LAYOUT(gpu_zone_begin_data, 16, context, 10);
LAYOUT(gpu_zone_begin_callstack_data, 16, context, 14);
LAYOUT(gpu_zone_end_data, 4, context, 2);
LAYOUT(gpu_time_data, 16, context, 10);
LAYOUT(gpu_new_context_data, 16, type, 14);
LAYOUT(gpu_context_name_data, 24, len, 16);
LAYOUT(gpu_calibration_data, 24, context, 16);
LAYOUT(gpu_time_sync_data, 16, context, 8);
#endif

static void zones(void)
{
    TracyCZone(outer, 1);
    TracyCZoneNC(painted, "painted", 0x102030, 1);
    TracyCZoneText(painted, "one?", 3);
    TracyCZoneText(painted, "two", 3);
    TracyCZoneColor(painted, 0xff0000);
    TracyCZoneValue(painted, 42);
    TracyCZoneEnd(painted);
    TracyCZoneN(inactive, "inactive", 0);
    TracyCZoneText(inactive, "unseen", 6);
    TracyCZoneEnd(inactive);
    TracyCZoneNS(deep, "before", 2, 1);
    TracyCZoneName(deep, "deep", 4);
    TracyCZoneEnd(deep);
    TracyCZoneEnd(outer);

    TracyCFiberEnter("fiber");
    TracyCZoneN(away, "away", 1);
    TracyCZoneEnd(away);
    TracyCFiberLeave;
}

static void events(void)
{
    __attribute__((unused)) static char bytes[64];
    TracyCFrameMark;
    TracyCFrameMarkStart("audio");
    TracyCFrameMarkEnd("audio");
    TracyCFrameImage(bytes, 4, 4, 0, 1);
    TracyCPlotConfig("load", TracyPlotFormatPercentage, 1, 0, 0xff);
    TracyCPlot("load", 0.5);
    TracyCPlotF("load", 1.5F);
    TracyCPlotI("count", -3);
    TracyCAppInfo("v1.0", 2);
    TracyCMessage("plain?", 5);
    TracyCMessageLCS("stacked", 0xff00, 2);

    TracyCAlloc(bytes, 8);
    TracyCSecureAllocNS(bytes + 8, 16, 2, "arena");
    TracyCSecureFree(bytes);
    TracyCFreeNS(bytes + 8, 2, "arena");
    TracyCMemoryDiscard("arena");

    __attribute__((unused)) TracyCLockCtx lock;
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "queue", 5);
    TracyCLockBeforeLock(lock);
    TracyCLockAfterLock(lock);
    TracyCLockMark(lock);
    TracyCLockAfterUnlock(lock);
    TracyCLockAfterTryLock(lock, 0);
    TracyCLockTerminate(lock);
}

int main(void)
{
    TracyCSetThreadName("the main thread by name");
    zones();
    events();
    printf("%d\n", (int)TracyCIsConnected);
    return 0;
}
