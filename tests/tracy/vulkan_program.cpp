// tracy-vk plain|calibrated|host FRAMES ZONES: Tracy's Vulkan macros, with plain submits.
#include <string>

#include <vulkan/vulkan.h>

#include <tracy/TracyVulkan.hpp>

extern "C" {
#include "examples/vulkan/setup.h"
}

static void open_device(vulkan &vk, const std::string &kind)
{
    VkApplicationInfo application{};
    application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
    application.apiVersion = VK_API_VERSION_1_2;
    VkInstanceCreateInfo instance{};
    instance.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    instance.pApplicationInfo = &application;
    vulkan_open_instance(&vk, &instance);

    const float priority = 1;
    const char *extension = vulkan_calibration_extension(&vk);
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, vk.family, 1, &priority};
    const VkPhysicalDeviceHostQueryResetFeatures reset{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, nullptr, kind == "host"};
    const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    &reset,
                                    0,
                                    1,
                                    &queue,
                                    0,
                                    nullptr,
                                    kind != "plain",
                                    &extension,
                                    nullptr};
    vulkan_open_device(&vk, &device);
}

// Engines wrap a CPU and a GPU zone in one macro, which puts both on one line.
#define BOTH_ZONES(name)            \
    ZoneScopedN("recording " name); \
    TracyVkZoneS(gpu, commands, name, 2)

static void record(const vulkan &vk, TracyVkCtx gpu, VkCommandBuffer commands, int zones)
{
    BOTH_ZONES("frame");
    TracyVkNamedZone(gpu, inactive, commands, "inactive", false);
    for (int i = 0; i < zones; i++) {
        TracyVkZoneC(gpu, commands, "empty", tracy::Color::Blue);
    }
    TracyVkZoneTransient(gpu, transient, commands, std::string("transient").c_str(), true);
    vulkan_iterate(&vk, commands, GROUP_SIZE, 100);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const std::string kind = argv[1];
    vulkan vk{};
    open_device(vk, kind);
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    TracyVkCtx gpu =
        kind == "host"
            ? TracyVkContextHostCalibrated(vk.physical_device, vk.device, nullptr, nullptr, nullptr)
            : TracyVkContext(vk.physical_device, vk.device, vk.queue, commands);
    TracyVkContextName(gpu, "device?", 6);
    for (int frames = std::stoi(argv[2]); frames; frames--) {
        vulkan_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        record(vk, gpu, commands, std::stoi(argv[3]));
        TracyVkCollect(gpu, kind == "host" ? nullptr : commands);
        CHECK(vkEndCommandBuffer(commands));
        const VkSubmitInfo submit = vulkan_submit_info(&commands, 1);
        CHECK(vkQueueSubmit(vk.queue, 1, &submit, vk.fence));
        vulkan_wait(&vk);
    }
    TracyVkDestroy(gpu);
    vulkan_close_device(&vk);
}
