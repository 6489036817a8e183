// The parts of tracy::Profiler that programs call. Include <tracy/Tracy.hpp> instead.
#ifndef TANDEM_TRACY_PROFILER_HPP
#define TANDEM_TRACY_PROFILER_HPP

#include "../abi.h"
#include "../switches.h"

// Inlined even without optimisation, so that a call stack starts in the program's own function.
#define TANDEM_TRACY_INLINE inline __attribute__((always_inline))

// Defines this line's site. The location is there to reject what is not a constant.
#define TANDEM_TRACY_DEFINE_SITE(zone, text, rgb)                                               \
    static constexpr tracy::SourceLocationData TANDEM_TRACY_LOCATION(zone){                     \
        text, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine), rgb};                 \
    static tandem_site TANDEM_TRACY_SITE(zone) = {TANDEM_TRACY_LOCATION(zone).name,             \
                                                  TANDEM_TRACY_LOCATION(zone).function,         \
                                                  TANDEM_TRACY_LOCATION(zone).file,             \
                                                  TANDEM_TRACY_LOCATION(zone).line,             \
                                                  TANDEM_TRACY_LOCATION(zone).color & 0xffffff, \
                                                  0}
#define TANDEM_TRACY_LOCATION(zone) TracyConcat(TANDEM_TRACY_SITE(zone), _location)

// The arguments that describe a zone whose name is made at run time.
#define TANDEM_TRACY_HERE(name)                                                          \
    TracyLine, TracyFile, strlen(TracyFile), TracyFunction, strlen(TracyFunction), name, \
        TANDEM_STRLEN

namespace tracy
{
struct SourceLocationData {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

enum class PlotFormatType : uint8_t {
    Number,
    Memory,
    Percentage,
    Watt
};
enum class MessageSeverity : uint8_t {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Fatal
};
enum class MessageSourceType : uint8_t {
    User,
    Tracy
};

using ParameterCallback = void (*)(void *data, uint32_t index, int32_t value);
using SourceContentsCallback = char *(*)(void *data, const char *file, size_t &size);

namespace detail
{
// NULL when no zone can begin.
inline tandem_site *site_if(bool active, const SourceLocationData *location)
{
    return active ? tandem_tracy_v1_site(
                        reinterpret_cast<const ___tracy_source_location_data *>(location))
                  : nullptr;
}

inline tandem_site *site_if(bool active, uint32_t line, const char *file, size_t file_size,
                            const char *function, size_t function_size, const char *name,
                            size_t name_size)
{
    return active ? tandem_tracy_v1_allocated_site(___tracy_alloc_srcloc_name(
                        line, file, file_size, function, function_size, name, name_size, 0))
                  : nullptr;
}
} // namespace detail

class Profiler
{
  public:
    static int64_t GetTime()
    {
        return ___tracy_get_time();
    }
    static bool IsConnected()
    {
        return ___tracy_connected();
    }
    static void SetProgramName(const char *name)
    {
        tandem_app_info(name, TANDEM_STRLEN);
    }
    static void SendFrameMark(const char *series)
    {
        tandem_frame_mark(series);
    }

    static void PlotData(const char *name, int64_t value)
    {
        tandem_plot_int(name, value);
    }
    static void PlotData(const char *name, float value)
    {
        tandem_plot(name, static_cast<double>(value));
    }
    static void PlotData(const char *name, double value)
    {
        tandem_plot(name, value);
    }
    static void ConfigurePlot(const char *name, PlotFormatType format, bool steps = false,
                              bool filled = true, uint32_t color = 0)
    {
        tandem_plot_configure(name, static_cast<tandem_plot_unit>(format), steps, filled, color);
    }

    static TANDEM_TRACY_INLINE void LogString(MessageSourceType /* source */,
                                              MessageSeverity severity, uint32_t color,
                                              int32_t depth, size_t size, const char *text)
    {
        tandem_message(text, size, static_cast<tandem_severity>(severity), color, depth);
    }
    static TANDEM_TRACY_INLINE void LogString(MessageSourceType source, MessageSeverity severity,
                                              uint32_t color, int32_t depth, const char *text)
    {
        LogString(source, severity, color, depth, TANDEM_STRLEN, text);
    }

    // No viewer talks back to the program, so these callbacks are never called.
    static void ParameterRegister(ParameterCallback /* callback */, void * /* data */ = nullptr)
    {
    }
    static void ParameterSetup(uint32_t /* index */, const char * /* name */, uint8_t /* type */,
                               int32_t /* value */)
    {
    }
    static void SourceCallbackRegister(SourceContentsCallback /* callback */, void * /* data */)
    {
    }
};

inline Profiler &GetProfiler()
{
    static Profiler profiler;
    return profiler;
}

inline bool ProfilerAvailable()
{
    return true;
}
inline void StartupProfiler()
{
    ___tracy_startup_profiler();
}
inline void ShutdownProfiler()
{
    ___tracy_shutdown_profiler();
}
inline bool IsProfilerStarted()
{
    return ___tracy_profiler_started();
}
inline bool BeginSamplingProfiling()
{
    return ___tracy_begin_sampling_profiling();
}
inline void EndSamplingProfiling()
{
    ___tracy_end_sampling_profiling();
}
} // namespace tracy

#endif
