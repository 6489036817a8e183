/* The names that a program gives its objects. */
#include "gpu/vulkan/layer/layer.h"

uint8_t *put_object_name(uint8_t *out, struct layer_device *device, enum named kind,
                         uint64_t handle, const char *key)
{
    if (!device->has_names || !handle)
        return out;
    pthread_mutex_lock(&device->engine.mutex);
    const char *name = table_get(&device->names[kind], handle);
    if (name)
        out = key ? put_string_attribute(out, key, bytes_of_text(name))
                  : put_attribute(out, ATTRIBUTE_NAME, bytes_of_text(name));
    pthread_mutex_unlock(&device->engine.mutex);
    return out;
}

void name_forget(struct layer_device *device, enum named kind, uint64_t handle)
{
    if (device->has_names)
        layer_store(device, &device->names[kind], handle, NULL);
}

static void set_name(struct layer_device *device, VkObjectType type, uint64_t handle,
                     const char *name)
{
    static const VkObjectType types[] = {[NAMED_PIPELINE] = VK_OBJECT_TYPE_PIPELINE,
                                         [NAMED_PASS] = VK_OBJECT_TYPE_RENDER_PASS,
                                         [NAMED_COMMANDS] = VK_OBJECT_TYPE_COMMAND_BUFFER,
                                         [NAMED_BUFFER] = VK_OBJECT_TYPE_BUFFER,
                                         [NAMED_IMAGE] = VK_OBJECT_TYPE_IMAGE};
    static_assert(COUNT_OF(types) == COUNT_OF(device->names), "a table for each");
    if (name && !*name)
        name = NULL;
    for (struct queue *queue = device->engine.queues; queue; queue = queue->next)
        if (type == VK_OBJECT_TYPE_QUEUE && KEY(queue->handle) == handle)
            queue_set_name(queue, name);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i] == type) {
            device->has_names = true;
            layer_store(device, &device->names[i], handle,
                        name ? strndup(name, NAME_BYTES_MAX) : NULL);
        }
}

VkResult hook_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    struct layer_device *device = layer_device(handle);
    set_name(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}

VkResult hook_DebugMarkerSetObjectNameEXT(VkDevice handle,
                                          const VkDebugMarkerObjectNameInfoEXT *info)
{
    struct layer_device *device = layer_device(handle);
    /* The two enumerations agree on the objects of Vulkan 1.0. */
    set_name(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->next.DebugMarkerSetObjectNameEXT(handle, info);
}

#define DESTROY(type, kind)                                         \
    void hook_Destroy##type(VkDevice handle, Vk##type object,       \
                            const VkAllocationCallbacks *allocator) \
    {                                                               \
        struct layer_device *device = layer_device(handle);         \
        name_forget(device, kind, KEY(object));                     \
        device->next.Destroy##type(handle, object, allocator);      \
    }

DESTROY(Pipeline, NAMED_PIPELINE)
DESTROY(Buffer, NAMED_BUFFER)
DESTROY(Image, NAMED_IMAGE)
