/* The library that the loader opens. The layer itself is in libtandem-vulkan, which is found by
 * its soname: a program that links another copy of that still has only one engine. */
#include "gpu/vulkan/layer/entry.h"

#include "gpu/vulkan/functions.h"

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    tandem_vk_layer_negotiate(pVersionStruct);
    return VK_SUCCESS;
}
