// Tracy's C++ macros, with and without TRACY_ENABLE. It records what c_program.c does, and more.
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <string>

#include <tracy/Tracy.hpp>
#include <tracy/TracyC.h>
#ifndef TRACY_ENABLE // These need no GPU header when they are off.
#include <tracy/TracyCUDA.hpp>
#include <tracy/TracyOpenCL.hpp>
#include <tracy/TracyVulkan.hpp>
#endif

static void zones()
{
    ZoneScoped;
    try {
        ZoneScopedNC("painted", 0x102030);
        ZoneText("one?", 3);
        ZoneTextF("t%s", "wo");
        ZoneColor(tracy::Color::Red);
        ZoneValue(42);
        throw std::exception();
    } catch (const std::exception &) {
        ZoneNamedN(inactive, "inactive", false);
        ZoneTextV(inactive, "unseen", 6);
        if (ZoneIsActiveV(inactive))
            std::puts("active");
    }
}

static void run_time_names()
{
    ZoneTransientNC(transient, std::string("transient").c_str(), 0x11, true);
    ZoneTransient(nameless, true);
    ZoneNamedNS(deep, "before", 2, true);
    ZoneNameVF(deep, "%s", "deep");
#ifdef TRACY_ENABLE
    static constexpr tracy::SourceLocationData location{"own", "f", "f.cpp", 1, 0};
    const tracy::ScopedZone own(&location);
    const tracy::ScopedZone off(&location, false);
#endif
}

static void events()
{
    __attribute__((unused)) static char bytes[64];
    FrameMark;
    FrameMarkStart("audio");
    FrameMarkEnd("audio");
    FrameImage(bytes, 4, 4, 0, true);
    TracyPlotConfig("load", tracy::PlotFormatType::Percentage, true, false, 0xff);
    TracyPlot("load", 0.5);
    TracyPlot("load", 1.5F);
    TracyPlot("count", int64_t{-3});
    TracyAppInfo("v1.0", 2);
    TracyMessage("plain?", 5);
    TracyLogString(tracy::MessageSeverity::Info, 0xff00, 2, "stacked");

    TracyAlloc(bytes, 8);
    TracySecureAllocNS(bytes + 8, 16, 2, "arena");
    TracySecureFree(bytes);
    TracyFreeNS(bytes + 8, 2, "arena");
    TracyMemoryDiscard("arena");

    TracySectionSetup(1, "levels");
    __attribute__((unused)) const uint32_t section = TracySectionEnterCategory(1, "level %d", 2);
    TracySectionLeave(section);
    TracyFiberEnter("fiber");
    {
        ZoneScopedN("away");
    }
    TracyFiberLeave;
    TracyParameterSetup(0, "unused", TracyParamTypeBool, 1);
    TracyNoop;
}

static void locks()
{
    struct Members {
        TracyLockable(std::mutex, plain);
        TracySharedLockableN(std::shared_timed_mutex, shared, "table");
    } members;
    const std::lock_guard<LockableBase(std::mutex)> hold(members.plain);
    LockMark(members.plain);
    const std::shared_lock<SharedLockableBase(std::shared_timed_mutex)> read(members.shared,
                                                                             std::try_to_lock);
}

int main()
{
    tracy::SetThreadName("the main thread by name");
    zones();
    run_time_names();
    events();
    locks();
    std::printf("%d\n", TracyIsConnected);
}
