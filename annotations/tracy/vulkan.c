/* Tracy's Vulkan zones, on the events of <tandem/gpu.h>.
 *
 * gpu/vulkan resets its queries with command buffers of its own, for which it needs the queue's
 * family and a turn on the queue. Tracy's interface gives neither, and instead lends a command
 * buffer at each collect. So a zone's pair of queries goes round like this:
 *
 *     FREE -> WRITTEN -> (both available) READ -> RESETTING -> (neither available) FREE */
#include <errno.h>
#include <stdlib.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <tracy/parts/vulkan_abi.h>

#include "annotations/tracy/location.h"
#include "gpu/backend.h"

enum {
    PAIRS = 1 << 16,
    RUN_PAIRS = 256, /* the most that one call to the driver reads or resets */
    SAMPLE_TRIES = 5
};

enum state {
    FREE,
    WRITTEN,
    READ,
    RESETTING
};

#define FUNCTIONS(X)      \
    X(BeginCommandBuffer) \
    X(CmdResetQueryPool)  \
    X(CmdWriteTimestamp)  \
    X(CreateQueryPool)    \
    X(DestroyQueryPool) X(EndCommandBuffer) X(GetQueryPoolResults) X(QueueSubmit) X(QueueWaitIdle)
#define FIELD(name) PFN_vk##name name;

struct tandem_tracy_vk {
    FUNCTIONS(FIELD)
    PFN_vkResetQueryPool ResetQueryPool; /* NULL unless the host resets */
    PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps;
    VkDevice device;
    VkQueryPool pool;
    uint64_t valid_mask;
    uint32_t id;
    pthread_mutex_t mutex; /* for what follows */
    uint32_t next_pair, pairs_in_use;
    uint8_t states[PAIRS];
};

struct reading {
    uint64_t ticks, available;
};

/* ---- The clock ------------------------------------------------------------------------------ */

/* Runs a batch that writes the first query, or with `stamps` false one that resets them all. */
static bool run_batch(tandem_tracy_vk *vk, const tandem_tracy_vk_info *info, bool stamps,
                      tandem_gpu_bracket *bracket)
{
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &info->commands};
    if (vk->BeginCommandBuffer(info->commands, &begin))
        return false;
    vk->CmdResetQueryPool(info->commands, vk->pool, 0, stamps ? 1 : 2 * PAIRS);
    if (stamps)
        vk->CmdWriteTimestamp(info->commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk->pool, 0);
    if (vk->EndCommandBuffer(info->commands))
        return false;
    bracket->before = tandem_gpu_host_ticks();
    bool ran = !vk->QueueSubmit(info->queue, 1, &submit, VK_NULL_HANDLE) &&
               !vk->QueueWaitIdle(info->queue);
    bracket->after = tandem_gpu_host_ticks();
    return ran;
}

static bool read_clock(tandem_tracy_vk *vk, const tandem_tracy_vk_info *info, uint64_t *ticks,
                       tandem_gpu_bracket *bracket)
{
    if (!vk->GetCalibratedTimestamps)
        return info && info->queue && run_batch(vk, info, true, bracket) &&
               !vk->GetQueryPoolResults(vk->device, vk->pool, 0, 1, sizeof *ticks, ticks,
                                        sizeof *ticks, VK_QUERY_RESULT_64_BIT);
    VkCalibratedTimestampInfoEXT domain = {.sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                           .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    uint64_t deviation;
    bracket->before = tandem_gpu_host_ticks();
    bool read = !vk->GetCalibratedTimestamps(vk->device, 1, &domain, ticks, &deviation);
    bracket->after = tandem_gpu_host_ticks();
    return read;
}

/* `info` is NULL once the queue may no longer be used. */
static void calibrate(tandem_tracy_vk *vk, const tandem_tracy_vk_info *info)
{
    tandem_gpu_calibration_data best = {.context = vk->id, .bracket.after = UINT64_MAX};
    uint64_t ticks;
    tandem_gpu_bracket bracket;
    for (int i = 0; i < SAMPLE_TRIES && read_clock(vk, info, &ticks, &bracket); i++)
        if (bracket.after - bracket.before < best.bracket.after - best.bracket.before) {
            best.gpuTime = (int64_t)(ticks & vk->valid_mask);
            best.bracket = bracket;
        }
    if (best.bracket.before)
        tandem_gpu_calibration(&best);
}

/* ---- Contexts ------------------------------------------------------------------------------- */

/* The queue's family is unknown, so this is the fewest of any that has timestamps. */
static unsigned valid_bits(const tandem_tracy_vk_info *info)
{
    VkQueueFamilyProperties families[32];
    uint32_t count = COUNT_OF(families), bits = 64;
    info->get_families(info->physical_device, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if (families[i].timestampValidBits)
            bits = MIN(bits, families[i].timestampValidBits);
    return bits;
}

static PFN_vkVoidFunction either(const tandem_tracy_vk_info *info, const char *name,
                                 const char *other)
{
    PFN_vkVoidFunction function = info->get_device_proc(info->device, name);
    return function ? function : info->get_device_proc(info->device, other);
}

static bool start(tandem_tracy_vk *vk, const tandem_tracy_vk_info *info)
{
#define LOAD(name) vk->name = (PFN_vk##name)info->get_device_proc(info->device, "vk" #name);
    FUNCTIONS(LOAD)
    vk->GetCalibratedTimestamps = (PFN_vkGetCalibratedTimestampsEXT)either(
        info, "vkGetCalibratedTimestampsEXT", "vkGetCalibratedTimestampsKHR");
    if (!info->queue && !(vk->ResetQueryPool = (PFN_vkResetQueryPool)either(
                              info, "vkResetQueryPoolEXT", "vkResetQueryPool")))
        return false;
    VkQueryPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = 2 * PAIRS};
    if (vk->CreateQueryPool(info->device, &pool, NULL, &vk->pool))
        return false;

    VkPhysicalDeviceProperties properties;
    info->get_properties(info->physical_device, &properties);
    unsigned bits = valid_bits(info);
    vk->device = info->device;
    vk->valid_mask = UINT64_MAX >> (64 - bits);
    vk->id = tandem_gpu_context_id();
    tandem_gpu_new_context(
        &(tandem_gpu_new_context_data){.period = properties.limits.timestampPeriod,
                                       .context = vk->id,
                                       .flags = TANDEM_GPU_CALIBRATED,
                                       .type = TANDEM_GPU_VULKAN,
                                       .validBits = (uint8_t)bits,
                                       .device = properties.deviceName,
                                       .method = "timestamp queries, through Tracy's macros"});
    calibrate(vk, info);
    if (vk->ResetQueryPool) {
        vk->ResetQueryPool(vk->device, vk->pool, 0, 2 * PAIRS);
    } else if (!run_batch(vk, info, false, &(tandem_gpu_bracket){0})) {
        vk->DestroyQueryPool(vk->device, vk->pool, NULL);
        return false;
    }
    return !pthread_mutex_init(&vk->mutex, NULL);
}

tandem_tracy_vk *tandem_tracy_v1_vk_create(const tandem_tracy_vk_info *info)
{
    if (!tandem_is_recording())
        return NULL;
    int saved_errno = errno;
    tandem_tracy_vk *vk = calloc(1, sizeof *vk);
    if (!vk || !start(vk, info)) {
        tandem_recorder_problem(0, "a Vulkan context was left out: its queries could not be set up",
                                1);
        free(vk);
        vk = NULL;
    }
    errno = saved_errno;
    return vk;
}

void tandem_tracy_v1_vk_name(tandem_tracy_vk *vk, const char *name, uint16_t size)
{
    if (vk)
        tandem_gpu_context_name(&(tandem_gpu_context_name_data){vk->id, name, size});
}

/* ---- Collecting ----------------------------------------------------------------------------- */

/* Finds the next pairs in `state` from `*first` on, and returns how many lie side by side. */
static uint32_t next_run(const tandem_tracy_vk *vk, enum state state, uint32_t *first)
{
    const uint8_t *found = memchr(vk->states + *first, state, PAIRS - *first);
    if (!found)
        return 0;
    *first = (uint32_t)(found - vk->states);
    uint32_t count = 1;
    while (count < MIN(RUN_PAIRS, PAIRS - *first) && found[count] == state)
        count++;
    return count;
}

/* Moves on the pairs in `state`, WRITTEN or RESETTING, that the device has finished with. */
static void poll_pairs(tandem_tracy_vk *vk, enum state state)
{
    struct reading readings[RUN_PAIRS][2];
    for (uint32_t first = 0, count; (count = next_run(vk, state, &first)); first += count) {
        if (vk->GetQueryPoolResults(vk->device, vk->pool, 2 * first, 2 * count,
                                    count * sizeof *readings, readings, sizeof **readings,
                                    VK_QUERY_RESULT_64_BIT |
                                        VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) < 0)
            return;
        for (uint32_t i = 0; i < count; i++) {
            const struct reading *pair = readings[i];
            if (state == RESETTING && !pair[0].available && !pair[1].available) {
                vk->states[first + i] = FREE;
                vk->pairs_in_use--;
            } else if (state == WRITTEN && pair[0].available && pair[1].available) {
                vk->states[first + i] = READ;
                for (uint32_t edge = 0; edge < 2; edge++)
                    tandem_gpu_time(
                        &(tandem_gpu_time_data){(int64_t)(pair[edge].ticks & vk->valid_mask),
                                                2 * (first + i) + edge, vk->id});
            }
        }
    }
}

static void reset_pairs(tandem_tracy_vk *vk, VkCommandBuffer commands)
{
    for (uint32_t first = 0, count; (count = next_run(vk, READ, &first)); first += count) {
        if (vk->ResetQueryPool)
            vk->ResetQueryPool(vk->device, vk->pool, 2 * first, 2 * count);
        else
            vk->CmdResetQueryPool(commands, vk->pool, 2 * first, 2 * count);
        memset(vk->states + first, RESETTING, count);
    }
}

void tandem_tracy_v1_vk_collect(tandem_tracy_vk *vk, VkCommandBuffer commands)
{
    if (!vk)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&vk->mutex);
    poll_pairs(vk, WRITTEN);
    if (commands || vk->ResetQueryPool)
        reset_pairs(vk, commands);
    poll_pairs(vk, RESETTING);
    pthread_mutex_unlock(&vk->mutex);
    calibrate(vk, NULL);
    errno = saved_errno;
}

void tandem_tracy_v1_vk_destroy(tandem_tracy_vk *vk)
{
    if (!vk)
        return;
    int saved_errno = errno;
    tandem_tracy_v1_vk_collect(vk, NULL);
    vk->DestroyQueryPool(vk->device, vk->pool, NULL);
    tandem_gpu_context_forget(vk->id);
    pthread_mutex_destroy(&vk->mutex);
    free(vk);
    errno = saved_errno;
}

/* ---- Zones ---------------------------------------------------------------------------------- */

/* PAIRS if there is none. */
static uint32_t take_pair(tandem_tracy_vk *vk)
{
    uint32_t pair = PAIRS;
    pthread_mutex_lock(&vk->mutex);
    if (vk->pairs_in_use < PAIRS) {
        while (vk->states[vk->next_pair] != FREE)
            vk->next_pair = (vk->next_pair + 1) % PAIRS;
        pair = vk->next_pair;
        vk->states[pair] = WRITTEN;
        vk->pairs_in_use++;
    }
    pthread_mutex_unlock(&vk->mutex);
    return pair;
}

uint32_t tandem_tracy_v1_vk_begin(tandem_tracy_vk *vk, tandem_site *site, VkCommandBuffer commands,
                                  int32_t depth)
{
    if (!vk || tandem_is_paused())
        return 0;
    uint32_t pair = take_pair(vk);
    if (pair == PAIRS) {
        tandem_recorder_problem(tandem_recorder_site(site),
                                "a Vulkan zone was dropped: call TracyVkCollect more often", 1);
        return 0;
    }
    tandem_gpu_zone_begin_callstack(&(tandem_gpu_zone_begin_callstack_data){
        (uintptr_t)site, FROM_CALLER(depth), 2 * pair, vk->id});
    vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->pool, 2 * pair);
    return 2 * pair + 1;
}

void tandem_tracy_v1_vk_end(tandem_tracy_vk *vk, VkCommandBuffer commands, uint32_t query)
{
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){query, vk->id});
    vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->pool, query);
}
