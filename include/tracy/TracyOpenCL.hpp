// Tracy's OpenCL macros, on <tandem/opencl.h>. Results are collected in the background.
#ifndef TANDEM_TRACY_OPENCL_HPP
#define TANDEM_TRACY_OPENCL_HPP

#include "Tracy.hpp"

#ifdef TANDEM_TRACY_ENABLED

#include <map>
#include <mutex>
#include <string>

#include <tandem/gpu.h>
#include <tandem/opencl.h>

namespace tracy
{
// Tracy's context is a device's, and Tandem's a queue's. Each queue gets one at its first event.
class OpenCLCtx
{
  public:
    OpenCLCtx(cl_context /* context */, cl_device_id /* device */)
    {
    }

    ~OpenCLCtx()
    {
        for (const auto &queue : queues_)
            tandem_cl_context_destroy(queue.second);
    }

    // Names the queues that are first used from now on.
    void Name(const char *name, uint16_t size)
    {
        const std::lock_guard<std::mutex> hold(mutex_);
        name_.assign(name, size);
    }

    void Collect()
    {
    }

    // NULL if the event's queue cannot be timed.
    tandem_cl_context *ContextOf(cl_event event)
    {
        cl_command_queue queue = nullptr;
        if (clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue,
                           nullptr) != CL_SUCCESS)
            return nullptr;
        const std::lock_guard<std::mutex> hold(mutex_);
        tandem_cl_context *&context = queues_[queue];
        if (!context)
            tandem_cl_context_create(queue, name_.empty() ? nullptr : name_.c_str(), &context);
        return context;
    }

  private:
    std::mutex mutex_;
    std::string name_;
    std::map<cl_command_queue, tandem_cl_context *> queues_;
};

// The zone begins once its event says which queue it is on, and is dated back to the scope's start.
class OpenCLCtxScope
{
  public:
    OpenCLCtxScope(OpenCLCtx *context, tandem_site &site, int32_t depth, bool active)
        : OpenCLCtxScope(active ? &site : nullptr, context, depth)
    {
    }
    OpenCLCtxScope(OpenCLCtx *context, const SourceLocationData *location, int32_t depth,
                   bool active)
        : OpenCLCtxScope(detail::site_if(active, location), context, depth)
    {
    }
    OpenCLCtxScope(OpenCLCtx *context, const SourceLocationData *location, bool active)
        : OpenCLCtxScope(context, location, 0, active)
    {
    }
    OpenCLCtxScope(OpenCLCtx *context, uint32_t line, const char *file, size_t file_size,
                   const char *function, size_t function_size, const char *name, size_t name_size,
                   int32_t depth, bool active)
        : OpenCLCtxScope(detail::site_if(active, line, file, file_size, function, function_size,
                                         name, name_size),
                         context, depth)
    {
    }
    OpenCLCtxScope(OpenCLCtx *context, uint32_t line, const char *file, size_t file_size,
                   const char *function, size_t function_size, const char *name, size_t name_size,
                   bool active)
        : OpenCLCtxScope(context, line, file, file_size, function, function_size, name, name_size,
                         0, active)
    {
    }
    OpenCLCtxScope(const OpenCLCtxScope &) = delete;
    OpenCLCtxScope &operator=(const OpenCLCtxScope &) = delete;

    TANDEM_TRACY_INLINE void SetEvent(cl_event event) const
    {
        tandem_cl_context *queue = begin_ticks_ ? context_->ContextOf(event) : nullptr;
        if (!queue)
            return;
        tandem_cl_zone zone = tandem_cl_zone_begin(queue, site_);
        if (!zone.id)
            return;
        tandem_cl_zone_set_begin(queue, begin_ticks_);
        tandem_cl_zone_add_event(queue, event);
        if (depth_ > 0)
            tandem_cl_zone_set_callstack(queue, depth_);
        tandem_cl_zone_end(&zone);
    }

  private:
    OpenCLCtxScope(tandem_site *site, OpenCLCtx *context, int32_t depth)
        : context_(context), site_(site), depth_(depth),
          begin_ticks_(site && context && tandem_v1_is_awake() ? tandem_gpu_host_ticks() : 0)
    {
    }

    OpenCLCtx *context_;
    tandem_site *site_;
    int32_t depth_;
    uint64_t begin_ticks_; // 0: not being recorded
};

inline OpenCLCtx *CreateCLContext(cl_context context, cl_device_id device)
{
    return new OpenCLCtx(context, device);
}
inline void DestroyCLContext(OpenCLCtx *context)
{
    delete context;
}
} // namespace tracy

using TracyCLCtx = tracy::OpenCLCtx *;

#else

namespace tracy
{
class OpenCLCtxScope
{
};
} // namespace tracy

using TracyCLCtx = void *;

#endif

#define TracyCLContext(context, device) \
    TANDEM_TRACY_OR(nullptr, tracy::CreateCLContext(context, device))
#define TracyCLDestroy(context) TANDEM_TRACY(tracy::DestroyCLContext(context);)
#define TracyCLContextName(context, name, size) TANDEM_TRACY((context)->Name(name, size);)
#define TracyCLCollect(context) TANDEM_TRACY((context)->Collect())

#define TracyCLNamedZoneCS(context, zone, name, color, depth, active) \
    TANDEM_TRACY(TANDEM_TRACY_DEFINE_SITE(zone, name, color);         \
                 tracy::OpenCLCtxScope zone(context, TANDEM_TRACY_SITE(zone), depth, active);)
#define TracyCLNamedZoneS(context, zone, name, depth, active) \
    TracyCLNamedZoneCS(context, zone, name, 0, depth, active)
#define TracyCLNamedZoneC(context, zone, name, color, active) \
    TracyCLNamedZoneCS(context, zone, name, color, TRACY_CALLSTACK, active)
#define TracyCLNamedZone(context, zone, name, active) \
    TracyCLNamedZoneC(context, zone, name, 0, active)
#define TracyCLZoneCS(context, name, color, depth) \
    TANDEM_TRACY_SHADOWING(TracyCLNamedZoneCS(context, __tracy_gpu_zone, name, color, depth, true))
#define TracyCLZoneS(context, name, depth) TracyCLZoneCS(context, name, 0, depth)
#define TracyCLZoneC(context, name, color) TracyCLZoneCS(context, name, color, TRACY_CALLSTACK)
#define TracyCLZone(context, name) TracyCLZoneC(context, name, 0)
#define TracyCLZoneTransientS(context, zone, name, depth, active) \
    TANDEM_TRACY(tracy::OpenCLCtxScope zone(context, TANDEM_TRACY_HERE(name), depth, active);)
#define TracyCLZoneTransient(context, zone, name, active) \
    TracyCLZoneTransientS(context, zone, name, TRACY_CALLSTACK, active)

#define TracyCLNamedZoneSetEvent(zone, event) TANDEM_TRACY((zone).SetEvent(event))
#define TracyCLZoneSetEvent(event) TracyCLNamedZoneSetEvent(__tracy_gpu_zone, event)

#endif
