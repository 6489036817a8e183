/* record                        prints the nanoseconds to record a zone, and those of its floor:
 * two bare timestamps and a CPU zone run none|stamps|zones VALUES  prints the nanoseconds per
 * dispatch of VALUES values, in submits of ten: alone, between two bare timestamps, or in a zone */
#include "bench/vulkan/workload.h"

#include <stdio.h>
#include <stdlib.h>

#include "trace/format/clock.h"

enum {
    FRAMES = 51,
    FRAMES_MIN = 7,
    RUN_NS = 100000000,
    ZONES = 100,
    DISPATCHES = 10,
    STEPS = 200
};

static struct vulkan vk;
static VkCommandBuffer commands;
static VkQueryPool queries;
static PFN_vkCmdWriteTimestamp write_timestamp;

static void stamp(uint32_t query)
{
    write_timestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, query);
}

static uint64_t begin_frame(bool resets)
{
    vulkan_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    if (resets)
        vkCmdResetQueryPool(commands, queries, 0, 2 * ZONES);
    return clock_read_ns(CLOCK_MONOTONIC);
}

static double ns_since(uint64_t start_ns)
{
    return (double)(clock_read_ns(CLOCK_MONOTONIC) - start_ns);
}

static void end_frame(void)
{
    zones_submit(&vk, commands);
    vulkan_wait(&vk);
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_size);
    return values[count / 2];
}

static void record(void)
{
    double zone[FRAMES], floor[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        uint64_t start_ns = begin_frame(true);
        zones_record(commands, ZONES);
        zone[frame] = ns_since(start_ns) / ZONES;
        end_frame();

        start_ns = begin_frame(true);
        for (uint32_t i = 0; i < ZONES; i++) {
            TANDEM_ZONE("floor");
            stamp(2 * i);
            stamp(2 * i + 1);
        }
        floor[frame] = ns_since(start_ns) / ZONES;
        end_frame();
    }
    printf("%f %f\n", median(zone, FRAMES), median(floor, FRAMES));
}

static void run(bool stamps, bool zones, uint32_t values)
{
    double times[FRAMES];
    size_t frame = 0;
    for (double total_ns = 0; frame < FRAMES && (frame < FRAMES_MIN || total_ns < RUN_NS);
         frame++) {
        uint64_t start_ns = begin_frame(stamps);
        for (uint32_t i = 0; i < DISPATCHES; i++) {
            if (stamps)
                stamp(2 * i);
            (zones ? zones_iterate : vulkan_iterate)(&vk, commands, values, STEPS);
            if (stamps)
                stamp(2 * i + 1);
        }
        end_frame();
        times[frame] = ns_since(start_ns) / DISPATCHES;
        total_ns += times[frame] * DISPATCHES;
    }
    printf("%f\n", median(times, frame));
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4)
        return 2;
    vulkan_open(&vk);
    zones_open(&vk);
    commands = vulkan_commands(&vk, vk.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    write_timestamp =
        (PFN_vkCmdWriteTimestamp)vkGetDeviceProcAddr(vk.device, "vkCmdWriteTimestamp");
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 2 * ZONES};
    CHECK(vkCreateQueryPool(vk.device, &info, NULL, &queries));
    if (argc == 2)
        record();
    else
        run(!strcmp(argv[2], "stamps"), !strcmp(argv[2], "zones"),
            (uint32_t)strtoul(argv[3], NULL, 10));
    vkDestroyQueryPool(vk.device, queries, NULL);
    zones_close();
    vulkan_close(&vk);
    return 0;
}
