/* What a profiler gives the Vulkan workloads. */
#ifndef TANDEM_BENCH_VULKAN_WORKLOAD_H
#define TANDEM_BENCH_VULKAN_WORKLOAD_H

#include <tandem/base.h>

TANDEM_C_BEGIN

#include "examples/vulkan/setup.h"

void zones_open(const struct vulkan *vk);
void zones_close(void);

/* Records `count` empty zones. */
void zones_record(VkCommandBuffer commands, int count);

/* Records one zone around vulkan_iterate(). */
void zones_iterate(const struct vulkan *vk, VkCommandBuffer commands, uint32_t count,
                   uint32_t steps);

/* Ends and submits the buffer, with the fence. */
void zones_submit(const struct vulkan *vk, VkCommandBuffer commands);

TANDEM_C_END

#endif
