#include "tests/vulkan/program.h"

struct vulkan vk;
tandem_vk_context *gpu;

static char **options;
static _Atomic unsigned messages, hazards;
static _Atomic bool hazard_expected;

bool option(const char *name)
{
    for (char **word = options; *word; word++)
        if (!strcmp(*word, name))
            return true;
    return false;
}

tandem_vk_context_info context_info(VkQueue queue, uint32_t family)
{
    return (tandem_vk_context_info){vkGetInstanceProcAddr,
                                    vk.instance,
                                    vk.physical_device,
                                    vk.device,
                                    queue,
                                    family,
                                    .host_query_reset = option("host-reset"),
                                    .every_submit = option("every-submit"),
                                    .reserve = option("small") ? 16 : 0,
                                    .views = option("multiview") ? 3 : 0};
}

VkCommandBuffer begin(VkCommandBufferLevel level, VkCommandBufferUsageFlags usage)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, level);
    vulkan_begin(commands, usage);
    return commands;
}

VkResult try_submit(const VkCommandBuffer *commands, uint32_t count, VkFence fence)
{
    VkSubmitInfo info = vulkan_submit_info(commands, count);
    return tandem_vk_queue_submit(option("plain") ? NULL : gpu, vkQueueSubmit, vk.queue, 1, &info,
                                  fence);
}

void submit_and_wait(const VkCommandBuffer *commands, uint32_t count)
{
    CHECK(try_submit(commands, count, vk.fence));
    vulkan_wait(&vk);
}

void fill(VkCommandBuffer commands)
{
    vkCmdFillBuffer(commands, vk.buffer, 4096, 256, 0);
    vulkan_barrier(commands);
}

VkSemaphore create_semaphore(VkSemaphoreType type)
{
    VkSemaphoreTypeCreateInfo kind = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, type, 0};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, type ? &kind : NULL, 0};
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(vk.device, &info, NULL, &semaphore));
    return semaphore;
}

struct pass pass_create(uint32_t view_mask)
{
    VkSubpassDescription subpasses[2] = {{0}};
    VkRenderPassMultiviewCreateInfo multiview = {
        .sType = VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO,
        .subpassCount = 2,
        .pViewMasks = (uint32_t[]){view_mask, view_mask}};
    VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .pNext = view_mask ? &multiview : NULL,
                                   .subpassCount = 2,
                                   .pSubpasses = subpasses};
    struct pass pass;
    CHECK(vkCreateRenderPass(vk.device, &info, NULL, &pass.pass));
    VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = pass.pass,
                                           .width = 32,
                                           .height = 16,
                                           .layers = 1};
    CHECK(vkCreateFramebuffer(vk.device, &framebuffer, NULL, &pass.framebuffer));
    return pass;
}

void pass_begin(struct pass pass, VkCommandBuffer commands, VkSubpassContents contents)
{
    VkRenderPassBeginInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = pass.pass,
                                  .framebuffer = pass.framebuffer,
                                  .renderArea.extent = {32, 16}};
    vkCmdBeginRenderPass(commands, &info, contents);
}

VkCommandBuffer pass_secondary(struct pass pass, uint32_t subpass, VkCommandBufferUsageFlags usage)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, SECONDARY);
    VkCommandBufferInheritanceInfo inherited = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO,
        .renderPass = pass.pass,
        .subpass = subpass};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     usage | VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT,
                                     &inherited};
    CHECK(vkBeginCommandBuffer(commands, &info));
    return commands;
}

void pass_destroy(struct pass pass)
{
    vkDestroyFramebuffer(vk.device, pass.framebuffer, NULL);
    vkDestroyRenderPass(vk.device, pass.pass, NULL);
}

static VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                           const VkDebugUtilsMessengerCallbackDataEXT *data, void *)
{
    if (hazard_expected && strstr(data->pMessage, "SYNC-HAZARD"))
        hazards++;
    else if (messages++ < 5)
        fprintf(stderr, "%s\n", data->pMessage);
    return VK_FALSE;
}

static void prove_validation(void)
{
    VkCommandBuffer commands = begin(PRIMARY, 0);
    hazard_expected = true;
    for (int i = 0; i < 2; i++)
        vkCmdFillBuffer(commands, vk.buffer, 0, 4, 0);
    hazard_expected = false;
    REQUIRE(hazards == 1);
}

static void open_device(void)
{
    /* In read-only memory, where a layer must not write. */
    static const VkPhysicalDeviceVulkan13Features features13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .synchronization2 = VK_TRUE,
        .dynamicRendering = VK_TRUE};
    static const VkPhysicalDeviceVulkan12Features features12[2] = {
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&features13,
         .timelineSemaphore = VK_TRUE},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&features13,
         .timelineSemaphore = VK_TRUE, .hostQueryReset = VK_TRUE}};
    VkPhysicalDeviceVulkan11Features features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        (void *)&features12[option("host-reset")], .multiview = VK_TRUE};

    static const float priorities[] = {1, 1};
    VkDeviceQueueCreateInfo queues[4];
    uint32_t families;
    vkGetPhysicalDeviceQueueFamilyProperties(vk.physical_device, &families, NULL);
    for (uint32_t i = 0; i < 4; i++)
        queues[i] = (VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              NULL,
                                              0,
                                              i,
                                              families > 1 && !i ? 2 : 1,
                                              priorities};
    const char *extension = option("calibrated") ? vulkan_calibration_extension(&vk) : NULL;
    vulkan_open_device(&vk, &(VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                                  .pNext = option("1.3") ? &features : NULL,
                                                  .queueCreateInfoCount = families,
                                                  .pQueueCreateInfos = queues,
                                                  .enabledExtensionCount = extension != NULL,
                                                  .ppEnabledExtensionNames = &extension});
    REQUIRE(extension || !vkGetDeviceProcAddr(vk.device, "vkGetCalibratedTimestampsEXT"));
}

static const struct scenario *find(const struct scenario *scenario, const char *name)
{
    while (scenario->name && strcmp(scenario->name, name) != 0)
        scenario++;
    return scenario->name ? scenario : NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    options = argv + 2;
    const struct scenario *scenario = find(zone_scenarios, argv[1]);
    if (!scenario)
        scenario = find(layer_scenarios, argv[1]);
    if (!scenario)
        return 2;

    const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion =
                                         option("1.3") ? VK_API_VERSION_1_3 : VK_API_VERSION_1_0};
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = on_message};
    vulkan_open_instance(&vk,
                         &(VkInstanceCreateInfo){.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                 .pApplicationInfo = &application,
                                                 .enabledExtensionCount = 1 + option("calibrated"),
                                                 .ppEnabledExtensionNames = extensions});
    VkDebugUtilsMessengerEXT messenger;
    CHECK(FUNCTION(vkCreateDebugUtilsMessengerEXT)(vk.instance, &listener, NULL, &messenger));
    open_device();
    tandem_vk_context_info info = context_info(vk.queue, vk.family);
    REQUIRE(option("bare") || tandem_vk_context_create(&info, &gpu) == TANDEM_OK);

    scenario->run();

    printf("values %a %a\n", vk.values[0], vk.values[GROUP_SIZE - 1]);
    vkDeviceWaitIdle(vk.device);
    if (getenv("VALIDATED"))
        prove_validation();
    tandem_vk_context_destroy(gpu);
    vulkan_close_device(&vk);
    FUNCTION(vkDestroyDebugUtilsMessengerEXT)(vk.instance, messenger, NULL);
    vkDestroyInstance(vk.instance, NULL);
    REQUIRE(messages == 0);
    return 0;
}
