// Tracy's C++ macros, on Tandem. docs/tracy.md lists what differs.
#ifndef TANDEM_TRACY_TRACY_HPP
#define TANDEM_TRACY_TRACY_HPP

#include "parts/common/TracyColor.hpp"
#include "parts/common/TracySystem.hpp"

#ifdef TANDEM_TRACY_ENABLED
#include "parts/client/TracyLock.hpp"
#include "parts/client/TracyScoped.hpp"
#endif

// ---- Zones. N adds a name, C a colour and S a call stack's depth --------------------------------

#define ZoneNamedNCS(zone, name, color, depth, active)        \
    TANDEM_TRACY(TANDEM_TRACY_DEFINE_SITE(zone, name, color); \
                 tracy::ScopedZone zone(TANDEM_TRACY_SITE(zone), depth, active))
#define ZoneNamedNS(zone, name, depth, active) ZoneNamedNCS(zone, name, 0, depth, active)
#define ZoneNamedCS(zone, color, depth, active) ZoneNamedNCS(zone, nullptr, color, depth, active)
#define ZoneNamedS(zone, depth, active) ZoneNamedCS(zone, 0, depth, active)
#define ZoneNamedNC(zone, name, color, active) \
    ZoneNamedNCS(zone, name, color, TRACY_CALLSTACK, active)
#define ZoneNamedN(zone, name, active) ZoneNamedNC(zone, name, 0, active)
#define ZoneNamedC(zone, color, active) ZoneNamedNC(zone, nullptr, color, active)
#define ZoneNamed(zone, active) ZoneNamedC(zone, 0, active)

// For a declaration that is meant to hide one of the same name in an outer block.
#define TANDEM_TRACY_SHADOWING(...)                                                            \
    TANDEM_TRACY(_Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") \
                     __VA_ARGS__;                                                              \
                 _Pragma("GCC diagnostic pop"))

#define ZoneScopedNCS(name, color, depth) \
    TANDEM_TRACY_SHADOWING(ZoneNamedNCS(___tracy_scoped_zone, name, color, depth, true))
#define ZoneScopedNS(name, depth) ZoneScopedNCS(name, 0, depth)
#define ZoneScopedCS(color, depth) ZoneScopedNCS(nullptr, color, depth)
#define ZoneScopedS(depth) ZoneScopedCS(0, depth)
#define ZoneScopedNC(name, color) ZoneScopedNCS(name, color, TRACY_CALLSTACK)
#define ZoneScopedN(name) ZoneScopedNC(name, 0)
#define ZoneScopedC(color) ZoneScopedNC(nullptr, color)
#define ZoneScoped ZoneScopedC(0)

#define TANDEM_TRACY_TRANSIENT(zone, name, color, depth, active) \
    TANDEM_TRACY(tracy::ScopedZone zone(TANDEM_TRACY_HERE(name), color, depth, active))
#define ZoneTransientNS(zone, name, depth, active) \
    TANDEM_TRACY_TRANSIENT(zone, name, 0U, depth, active)
#define ZoneTransientS(zone, depth, active) ZoneTransientNS(zone, nullptr, depth, active)
#define ZoneTransientNC(zone, name, color, active) \
    TANDEM_TRACY_TRANSIENT(zone, name, color, TRACY_CALLSTACK, active)
#define ZoneTransientN(zone, name, active) ZoneTransientNC(zone, name, 0U, active)
#define ZoneTransient(zone, active) ZoneTransientN(zone, nullptr, active)

// V names the zone's variable, and F takes a printf format.
#define ZoneTextV(zone, text, size) TANDEM_TRACY((zone).Text(text, size))
#define ZoneNameV(zone, name, size) TANDEM_TRACY((zone).Name(name, size))
#define ZoneTextVF(zone, ...) TANDEM_TRACY((zone).TextFmt(__VA_ARGS__))
#define ZoneNameVF(zone, ...) TANDEM_TRACY((zone).NameFmt(__VA_ARGS__))
#define ZoneColorV(zone, color) TANDEM_TRACY((zone).Color(color))
#define ZoneValueV(zone, value) TANDEM_TRACY((zone).Value(value))
#define ZoneIsActiveV(zone) TANDEM_TRACY_OR(false, (zone).IsActive())
#define ZoneText(text, size) ZoneTextV(___tracy_scoped_zone, text, size)
#define ZoneName(name, size) ZoneNameV(___tracy_scoped_zone, name, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

#define TracySectionEnter(...) TracySectionEnterCategory(0, __VA_ARGS__)
#define TracySectionEnterCategory(category, ...) \
    TANDEM_TRACY_OR(0, tandem_tracy_v1_section_enter(category, __VA_ARGS__))
#define TracySectionLeave(id) TANDEM_TRACY(tandem_tracy_v1_section_leave(id))
#define TracySectionSetup(category, ...) \
    TANDEM_TRACY(tandem_tracy_v1_section_setup(category, __VA_ARGS__))

// ---- Frames and plots ---------------------------------------------------------------------------

#define FrameMark FrameMarkNamed(nullptr)
#define FrameMarkNamed(series) TANDEM_TRACY(tandem_frame_mark(series))
#define FrameMarkStart(series) TANDEM_TRACY(tandem_frame_begin(series))
#define FrameMarkEnd(series) TANDEM_TRACY(tandem_frame_end(series))
#define FrameImage(pixels, width, height, frames_ago, flipped) \
    TANDEM_TRACY(tandem_frame_image(pixels, width, height, frames_ago, flipped))

#define TracyPlot(name, value) TANDEM_TRACY(tracy::Profiler::PlotData(name, value))
#define TracyPlotConfig(name, ...) TANDEM_TRACY(tracy::Profiler::ConfigurePlot(name, __VA_ARGS__))

// ---- Messages. L takes a C string ---------------------------------------------------------------

#define TracyLogString(severity, color, depth, ...)                                          \
    TANDEM_TRACY(tracy::Profiler::LogString(tracy::MessageSourceType::User, severity, color, \
                                            depth, __VA_ARGS__))
#define TracyMessageCS(text, size, color, depth) \
    TANDEM_TRACY(tandem_message(text, size, TANDEM_SEVERITY_INFO, color, depth))
#define TracyMessageS(text, size, depth) TracyMessageCS(text, size, 0, depth)
#define TracyMessageC(text, size, color) TracyMessageCS(text, size, color, TRACY_CALLSTACK)
#define TracyMessage(text, size) TracyMessageC(text, size, 0)
#define TracyMessageLCS(text, color, depth) TracyMessageCS(text, TANDEM_STRLEN, color, depth)
#define TracyMessageLS(text, depth) TracyMessageLCS(text, 0, depth)
#define TracyMessageLC(text, color) TracyMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyMessageL(text) TracyMessageLC(text, 0)
#define TracyAppInfo(text, size) TANDEM_TRACY(tandem_app_info(text, size))

// ---- Memory. N adds a pool ----------------------------------------------------------------------

#define TracyAllocNS(address, size, depth, pool) \
    TANDEM_TRACY(tandem_memory_alloc(pool, address, size, depth))
#define TracyAllocN(address, size, pool) TracyAllocNS(address, size, TRACY_CALLSTACK, pool)
#define TracyAllocS(address, size, depth) TracyAllocNS(address, size, depth, nullptr)
#define TracyAlloc(address, size) TracyAllocN(address, size, nullptr)
#define TracyFreeNS(address, depth, pool) TANDEM_TRACY(tandem_memory_free(pool, address, depth))
#define TracyFreeN(address, pool) TracyFreeNS(address, TRACY_CALLSTACK, pool)
#define TracyFreeS(address, depth) TracyFreeNS(address, depth, nullptr)
#define TracyFree(address) TracyFreeN(address, nullptr)
#define TracyMemoryDiscardS(pool, depth) \
    TANDEM_TRACY(___tracy_emit_memory_discard_callstack(pool, 0, depth))
#define TracyMemoryDiscard(pool) TANDEM_TRACY(tandem_memory_discard(pool))

#define TracySecureAllocNS TracyAllocNS
#define TracySecureAllocN TracyAllocN
#define TracySecureAllocS TracyAllocS
#define TracySecureAlloc TracyAlloc
#define TracySecureFreeNS TracyFreeNS
#define TracySecureFreeN TracyFreeN
#define TracySecureFreeS TracyFreeS
#define TracySecureFree TracyFree
#define TracySecureMemoryDiscardS TracyMemoryDiscardS
#define TracySecureMemoryDiscard TracyMemoryDiscard

// ---- Locks --------------------------------------------------------------------------------------

#define TANDEM_TRACY_LOCK_AT(description)                                          \
    TANDEM_TRACY({[]() -> const tracy::SourceLocationData * {                      \
        static constexpr tracy::SourceLocationData tandem_tracy_location{          \
            nullptr, description, TracyFile, static_cast<uint32_t>(TracyLine), 0}; \
        return &tandem_tracy_location;                                             \
    }()})

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are a type and a declared name
#define LockableBase(type) TANDEM_TRACY_OR(type, tracy::Lockable<type>)
#define SharedLockableBase(type) TANDEM_TRACY_OR(type, tracy::SharedLockable<type>)
#define TracyLockableN(type, lock, description) \
    LockableBase(type) lock TANDEM_TRACY_LOCK_AT(description)
#define TracySharedLockableN(type, lock, description) \
    SharedLockableBase(type) lock TANDEM_TRACY_LOCK_AT(description)
// NOLINTEND(bugprone-macro-parentheses)
#define TracyLockable(type, lock) TracyLockableN(type, lock, #type " " #lock)
#define TracySharedLockable(type, lock) TracySharedLockableN(type, lock, #type " " #lock)

#define LockMark(lock)                                                                        \
    TANDEM_TRACY_OR(                                                                          \
        (void)(lock),                                                                         \
        static constexpr tracy::SourceLocationData TracyConcat(tandem_tracy_mark_, __LINE__){ \
            nullptr, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine), 0};          \
        (lock).Mark(&TracyConcat(tandem_tracy_mark_, __LINE__)))
#define LockableName(lock, name, size) TANDEM_TRACY((lock).CustomName(name, size))

// ---- Fibers and the process ---------------------------------------------------------------------

#define TracyFiberEnter(name) TANDEM_TRACY(___tracy_fiber_enter(name))
#define TracyFiberEnterHint(name, group) TANDEM_TRACY(((void)(group), ___tracy_fiber_enter(name)))
#define TracyFiberLeave TANDEM_TRACY(___tracy_fiber_leave())

// A call into the library, so that the linker keeps it.
#define TracyNoop TANDEM_TRACY((void)___tracy_profiler_started())
#define TracyIsConnected TANDEM_TRACY_OR(false, tracy::Profiler::IsConnected())
#ifdef TRACY_MANUAL_LIFETIME
#define TracyIsStarted TANDEM_TRACY_OR(false, tracy::IsProfilerStarted())
#else
#define TracyIsStarted TANDEM_TRACY_OR(false, true)
#endif
#define TracySetProgramName(name) TANDEM_TRACY(tracy::Profiler::SetProgramName(name))

#define TracyParamTypeInt 0
#define TracyParamTypeBool 1
#define TracyParamTypeTrigger 2
#define TracyParameterRegister(...) TANDEM_TRACY(tracy::Profiler::ParameterRegister(__VA_ARGS__))
#define TracyParameterSetup(index, name, type, value) \
    TANDEM_TRACY(tracy::Profiler::ParameterSetup(index, name, type, value))
#define TracySourceCallbackRegister(callback, data) \
    TANDEM_TRACY(tracy::Profiler::SourceCallbackRegister(callback, data))

#endif
