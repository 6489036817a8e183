// Tracy's Vulkan macros, on Tandem. Include Vulkan's header, or volk's, first.
#ifndef TANDEM_TRACY_VULKAN_HPP
#define TANDEM_TRACY_VULKAN_HPP

#include "Tracy.hpp"

#ifdef TANDEM_TRACY_ENABLED

#ifndef VK_NULL_HANDLE
#error "Include Vulkan's header before TracyVulkan.hpp"
#endif

#include "parts/vulkan_abi.h"

namespace tracy
{
class VkCtx
{
  public:
    explicit VkCtx(const tandem_tracy_vk_info &info) : context_(tandem_tracy_v1_vk_create(&info))
    {
    }
    VkCtx(const VkCtx &) = delete;
    VkCtx &operator=(const VkCtx &) = delete;
    ~VkCtx()
    {
        tandem_tracy_v1_vk_destroy(context_);
    }

    void Name(const char *name, uint16_t size)
    {
        tandem_tracy_v1_vk_name(context_, name, size);
    }
    void Collect(VkCommandBuffer commands)
    {
        tandem_tracy_v1_vk_collect(context_, commands);
    }

  private:
    friend class VkCtxScope;
    tandem_tracy_vk *context_;
};

class VkCtxScope
{
  public:
    TANDEM_TRACY_INLINE VkCtxScope(VkCtx *context, tandem_site &site, VkCommandBuffer commands,
                                   int32_t depth, bool active)
        : VkCtxScope(active ? &site : nullptr, context, commands, depth)
    {
    }
    TANDEM_TRACY_INLINE VkCtxScope(VkCtx *context, const SourceLocationData *location,
                                   VkCommandBuffer commands, int32_t depth, bool active)
        : VkCtxScope(detail::site_if(active, location), context, commands, depth)
    {
    }
    VkCtxScope(VkCtx *context, const SourceLocationData *location, VkCommandBuffer commands,
               bool active)
        : VkCtxScope(context, location, commands, 0, active)
    {
    }
    TANDEM_TRACY_INLINE VkCtxScope(VkCtx *context, uint32_t line, const char *file,
                                   size_t file_size, const char *function, size_t function_size,
                                   const char *name, size_t name_size, VkCommandBuffer commands,
                                   int32_t depth, bool active)
        : VkCtxScope(detail::site_if(active, line, file, file_size, function, function_size, name,
                                     name_size),
                     context, commands, depth)
    {
    }
    VkCtxScope(VkCtx *context, uint32_t line, const char *file, size_t file_size,
               const char *function, size_t function_size, const char *name, size_t name_size,
               VkCommandBuffer commands, bool active)
        : VkCtxScope(context, line, file, file_size, function, function_size, name, name_size,
                     commands, 0, active)
    {
    }
    VkCtxScope(const VkCtxScope &) = delete;
    VkCtxScope &operator=(const VkCtxScope &) = delete;

    ~VkCtxScope()
    {
        if (query_)
            tandem_tracy_v1_vk_end(context_, commands_, query_);
    }

  private:
    TANDEM_TRACY_INLINE VkCtxScope(tandem_site *site, VkCtx *context, VkCommandBuffer commands,
                                   int32_t depth)
        : context_(site && context ? context->context_ : nullptr), commands_(commands),
          query_(context_ ? tandem_tracy_v1_vk_begin(context_, site, commands, depth) : 0)
    {
    }

    tandem_tracy_vk *context_;
    VkCommandBuffer commands_;
    uint32_t query_;
};

// Calibrated timestamps are used whenever the device has them enabled, so the arguments that ask
// for them are not needed.
#ifdef TRACY_VK_USE_SYMBOL_TABLE

inline VkCtx *CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device,
                              VkDevice device, VkQueue queue, VkCommandBuffer commands,
                              PFN_vkGetInstanceProcAddr get_instance_proc,
                              PFN_vkGetDeviceProcAddr get_device_proc,
                              bool /* calibrated */ = false)
{
    return new VkCtx({reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(
                          get_instance_proc(instance, "vkGetPhysicalDeviceProperties")),
                      reinterpret_cast<PFN_vkGetPhysicalDeviceQueueFamilyProperties>(
                          get_instance_proc(instance, "vkGetPhysicalDeviceQueueFamilyProperties")),
                      get_device_proc, physical_device, device, queue, commands});
}

inline VkCtx *CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device,
                              VkDevice device, PFN_vkGetInstanceProcAddr get_instance_proc,
                              PFN_vkGetDeviceProcAddr get_device_proc)
{
    return CreateVkContext(instance, physical_device, device, nullptr, nullptr, get_instance_proc,
                           get_device_proc);
}

#else

inline VkCtx *CreateVkContext(VkPhysicalDevice physical_device, VkDevice device, VkQueue queue,
                              VkCommandBuffer commands,
                              PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT /* get_domains */,
                              PFN_vkGetCalibratedTimestampsEXT /* get_timestamps */)
{
    return new VkCtx({vkGetPhysicalDeviceProperties, vkGetPhysicalDeviceQueueFamilyProperties,
                      vkGetDeviceProcAddr, physical_device, device, queue, commands});
}

inline VkCtx *CreateVkContext(VkPhysicalDevice physical_device, VkDevice device,
                              PFN_vkResetQueryPoolEXT /* reset */,
                              PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT /* get_domains */,
                              PFN_vkGetCalibratedTimestampsEXT /* get_timestamps */)
{
    return CreateVkContext(physical_device, device, nullptr, nullptr, nullptr, nullptr);
}

#endif

inline void DestroyVkContext(VkCtx *context)
{
    delete context;
}
} // namespace tracy

using TracyVkCtx = tracy::VkCtx *;

#else

namespace tracy
{
class VkCtxScope
{
};
} // namespace tracy

using TracyVkCtx = void *;

#endif

#define TracyVkContextCalibrated(...) TANDEM_TRACY_OR(nullptr, tracy::CreateVkContext(__VA_ARGS__))
#define TracyVkContextHostCalibrated TracyVkContextCalibrated
#ifdef TRACY_VK_USE_SYMBOL_TABLE
#define TracyVkContext TracyVkContextCalibrated
#else
#define TracyVkContext(...) TracyVkContextCalibrated(__VA_ARGS__, nullptr, nullptr)
#endif
#define TracyVkDestroy(context) TANDEM_TRACY(tracy::DestroyVkContext(context);)
#define TracyVkContextName(context, name, size) TANDEM_TRACY((context)->Name(name, size);)
#define TracyVkCollect(context, commands) TANDEM_TRACY((context)->Collect(commands);)
#define TracyVkCollectHost(context) TracyVkCollect(context, nullptr)

#define TracyVkNamedZoneCS(context, zone, commands, name, color, depth, active)       \
    TANDEM_TRACY(TANDEM_TRACY_DEFINE_SITE(zone, name, color); tracy::VkCtxScope zone( \
                     context, TANDEM_TRACY_SITE(zone), commands, depth, active);)
#define TracyVkNamedZoneS(context, zone, commands, name, depth, active) \
    TracyVkNamedZoneCS(context, zone, commands, name, 0, depth, active)
#define TracyVkNamedZoneC(context, zone, commands, name, color, active) \
    TracyVkNamedZoneCS(context, zone, commands, name, color, TRACY_CALLSTACK, active)
#define TracyVkNamedZone(context, zone, commands, name, active) \
    TracyVkNamedZoneC(context, zone, commands, name, 0, active)
#define TracyVkZoneCS(context, commands, name, color, depth) \
    TANDEM_TRACY_SHADOWING(                                  \
        TracyVkNamedZoneCS(context, ___tracy_gpu_zone, commands, name, color, depth, true))
#define TracyVkZoneS(context, commands, name, depth) \
    TracyVkZoneCS(context, commands, name, 0, depth)
#define TracyVkZoneC(context, commands, name, color) \
    TracyVkZoneCS(context, commands, name, color, TRACY_CALLSTACK)
#define TracyVkZone(context, commands, name) TracyVkZoneC(context, commands, name, 0)
#define TracyVkZoneTransientS(context, zone, commands, name, depth, active) \
    TANDEM_TRACY(tracy::VkCtxScope zone(context, TANDEM_TRACY_HERE(name), commands, depth, active);)
#define TracyVkZoneTransient(context, zone, commands, name, active) \
    TracyVkZoneTransientS(context, zone, commands, name, TRACY_CALLSTACK, active)

#endif
