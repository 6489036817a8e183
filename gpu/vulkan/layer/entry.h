/* What the layer's own small library, and `tandem record`, need to know of the layer. */
#ifndef TANDEM_GPU_VULKAN_LAYER_ENTRY_H
#define TANDEM_GPU_VULKAN_LAYER_ENTRY_H

/* As in tandem.json. */
#define LAYER_NAME "VK_LAYER_TANDEM_record"
#define LAYER_OFF_VARIABLE "TANDEM_NO_VULKAN_LAYER"

/* The layer makes this folder under $TANDEM_PARTS when it starts. */
#define LAYER_STARTED "vulkan/started"

struct VkNegotiateLayerInterface;
__attribute__((visibility("default"))) void
tandem_vk_layer_negotiate(struct VkNegotiateLayerInterface *interface);

#endif
