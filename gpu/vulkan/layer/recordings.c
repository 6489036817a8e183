/* Follows each command buffer through its life and its render passes, to know what it runs and
 * where a timestamp is legal. */
#include "gpu/vulkan/layer/layer.h"

/* Guarded by the program, as the VkCommandPool is. */
struct command_pool {
    struct recording *buffers;
    enum queue_timing timing;
};

/* Kept only for multiview render passes. */
struct pass {
    uint32_t subpasses;
    uint8_t views[];
};

static tandem_site pass_site = {.name = "vkCmdBeginRenderPass"};
static tandem_site rendering_site = {.name = "vkCmdBeginRendering"};

struct commands commands_of(VkCommandBuffer buffer)
{
    struct recording *recording = recording_cached(buffer);
    if (recording)
        return (struct commands){(struct layer_device *)recording->device, recording};
    struct layer_device *device = layer_device(buffer);
    return (struct commands){device, recording_find(&device->engine, buffer)};
}

/* ---- Pools and buffers ---------------------------------------------------------------------- */

/* Under the engine's mutex. */
static void forget(struct layer_device *device, struct recording *recording)
{
    struct command_state *state = recording->state;
    *state->link = state->next;
    if (state->next)
        state->next->state->link = state->link;
    free(state);
    free(table_remove(&device->names[NAMED_COMMANDS], KEY(recording->handle)));
    recording_forget(recording);
}

static void free_pool(struct layer_device *device, struct command_pool *pool)
{
    for (struct recording *next, *buffer = pool ? pool->buffers : NULL; buffer; buffer = next) {
        next = buffer->state->next;
        forget(device, buffer);
    }
    free(pool);
}

void pools_free(struct layer_device *device)
{
    pthread_mutex_lock(&device->engine.mutex);
    for (size_t i = 0; i < device->pools.capacity; i++)
        free_pool(device, device->pools.slots[i].value);
    table_free(&device->pools);
    pthread_mutex_unlock(&device->engine.mutex);
}

VkResult hook_CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkCommandPool *created)
{
    struct layer_device *device = layer_device(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, created);
    struct command_pool *pool = result == VK_SUCCESS ? calloc(1, sizeof *pool) : NULL;
    if (!pool)
        return result;
    if (!(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT))
        pool->timing = device_timing(&device->engine, info->queueFamilyIndex);
    layer_store(device, &device->pools, KEY(*created), pool);
    return result;
}

void hook_DestroyCommandPool(VkDevice handle, VkCommandPool pool,
                             const VkAllocationCallbacks *allocator)
{
    struct layer_device *device = layer_device(handle);
    pthread_mutex_lock(&device->engine.mutex);
    free_pool(device, table_remove(&device->pools, KEY(pool)));
    pthread_mutex_unlock(&device->engine.mutex);
    device->next.DestroyCommandPool(handle, pool, allocator);
}

VkResult hook_ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags)
{
    struct layer_device *device = layer_device(handle);
    pthread_mutex_lock(&device->engine.mutex);
    const struct command_pool *known = table_get(&device->pools, KEY(pool));
    for (struct recording *buffer = known ? known->buffers : NULL; buffer;
         buffer = buffer->state->next)
        recording_empty(buffer);
    pthread_mutex_unlock(&device->engine.mutex);
    return device->next.ResetCommandPool(handle, pool, flags);
}

VkResult hook_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                     VkCommandBuffer *buffers)
{
    struct layer_device *device = layer_device(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, buffers);
    pthread_mutex_lock(&device->engine.mutex);
    struct command_pool *pool = table_get(&device->pools, KEY(info->commandPool));
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
        struct command_state *state = pool ? malloc(sizeof *state) : NULL;
        struct recording *recording = state ? recording_add(&device->engine, buffers[i]) : NULL;
        if (!recording) {
            tandem_recorder_problem(0, ZONE_DROPPED_MEMORY, 1);
            free(state);
            continue;
        }
        *state =
            (struct command_state){.pool = pool,
                                   .next = pool->buffers,
                                   .link = &pool->buffers,
                                   .secondary = info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY};
        if (pool->buffers)
            pool->buffers->state->link = &state->next;
        pool->buffers = recording;
        recording->state = state;
    }
    pthread_mutex_unlock(&device->engine.mutex);
    return result;
}

void hook_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                             const VkCommandBuffer *buffers)
{
    struct layer_device *device = layer_device(handle);
    pthread_mutex_lock(&device->engine.mutex);
    for (uint32_t i = 0; i < count; i++) {
        struct recording *recording = table_get(&device->engine.recordings, KEY(buffers[i]));
        if (recording)
            forget(device, recording);
    }
    pthread_mutex_unlock(&device->engine.mutex);
    device->next.FreeCommandBuffers(handle, pool, count, buffers);
}

static void empty(struct commands commands)
{
    if (!commands.recording || !commands.recording->slabs.count)
        return;
    pthread_mutex_lock(&commands.device->engine.mutex);
    recording_empty(commands.recording);
    pthread_mutex_unlock(&commands.device->engine.mutex);
}

VkResult hook_ResetCommandBuffer(VkCommandBuffer buffer, VkCommandBufferResetFlags flags)
{
    struct commands commands = commands_of(buffer);
    empty(commands);
    return commands.device->next.ResetCommandBuffer(buffer, flags);
}

/* ---- Where a timestamp is legal, and how many queries it takes ------------------------------ */

static uint8_t count_views(uint32_t mask)
{
    return mask ? (uint8_t)__builtin_popcount(mask) : 1;
}

static uint32_t subpass_views(struct layer_device *device, VkRenderPass handle, uint32_t subpass)
{
    pthread_mutex_lock(&device->engine.mutex);
    const struct pass *pass = table_get(&device->passes, KEY(handle));
    uint32_t views = pass && subpass < pass->subpasses ? pass->views[subpass] : 1;
    pthread_mutex_unlock(&device->engine.mutex);
    return views;
}

static void set_place(struct recording *recording, bool in_pass, uint32_t views, bool barred)
{
    recording->state->in_pass = in_pass;
    recording->views = views;
    recording->barred = barred || recording->state->untimed;
}

static uint32_t inherited_views(struct layer_device *device,
                                const VkCommandBufferInheritanceInfo *inherited)
{
    if (inherited->renderPass)
        return subpass_views(device, inherited->renderPass, inherited->subpass);
    const VkCommandBufferInheritanceRenderingInfo *rendering =
        chain_find(inherited->pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    return count_views(rendering ? rendering->viewMask : 0);
}

VkResult hook_BeginCommandBuffer(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    struct commands commands = commands_of(buffer);
    struct recording *recording = commands.recording;
    empty(commands);
    if (recording) {
        struct command_state *state = recording->state;
        recording->simultaneous = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
        recording->suspends = false;
        /* The host cannot reset queries between two executions that are both pending. */
        state->untimed = state->pool->timing == TIMING_NONE ||
                         (state->pool->timing == TIMING_HOST && recording->simultaneous);
        state->continues =
            state->secondary && info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
        state->fresh = commands.device->features.dynamic_rendering && !state->continues;
        state->compute = state->ray_tracing = VK_NULL_HANDLE;
        set_place(recording, state->continues,
                  state->continues ? inherited_views(commands.device, info->pInheritanceInfo) : 1,
                  false);
    }
    return commands.device->next.BeginCommandBuffer(buffer, info);
}

/* ---- Secondaries ---------------------------------------------------------------------------- */

/* Adds the secondary's marks to the primary's. If it is there already, its queries are reset for
 * this execution, and the earlier one is counted as untimed when the primary is submitted. */
static void splice(struct recording *primary, const struct recording *secondary)
{
    struct device *device = primary->device;
    size_t count = secondary->slabs.count;
    bool repeated = false;
    for (size_t i = 0; count && secondary->simultaneous && i < primary->slabs.count; i++)
        repeated |= primary->slabs.items[i] == secondary->slabs.items[0];
    bool can_reset = repeated && !primary->state->in_pass && !primary->barred;
    for (size_t i = 0; can_reset && i < count; i++) {
        const struct slab *slab = secondary->slabs.items[i];
        device->vk.CmdResetQueryPool(primary->handle, slab->pool, slab->first_query, SLAB_QUERIES);
    }

    pthread_mutex_lock(&device->mutex);
    if (!VECTOR_RESERVE(primary->slabs, count))
        tandem_recorder_problem(0, ZONE_DROPPED_MEMORY, 1);
    else
        for (size_t i = 0; i < count; i++)
            (primary->slabs.items[primary->slabs.count++] = secondary->slabs.items[i])
                ->references++;
    pthread_mutex_unlock(&device->mutex);
    if (count)
        primary->filling = NULL;
    primary->simultaneous |= secondary->simultaneous;
    if (!secondary->state->continues && !secondary->state->fresh) {
        primary->state->fresh = false;
        primary->suspends = secondary->suspends;
        set_place(primary, false, 1, primary->suspends);
    }
}

void hook_CmdExecuteCommands(VkCommandBuffer buffer, uint32_t count,
                             const VkCommandBuffer *secondaries)
{
    struct commands commands = commands_of(buffer);
    struct layer_device *device = commands.device;
    uint32_t done = 0;
    for (uint32_t i = 0; commands.recording && i < count; i++) {
        const struct recording *secondary = recording_find(&device->engine, secondaries[i]);
        if (!secondary)
            continue;
        if (secondary->simultaneous && secondary->slabs.count && i > done) {
            device->next.CmdExecuteCommands(buffer, i - done, secondaries + done);
            done = i;
        }
        splice(commands.recording, secondary);
    }
    device->next.CmdExecuteCommands(buffer, count - done, secondaries + done);
}

/* ---- Render passes -------------------------------------------------------------------------- */

/* `masks` are `stride` bytes apart. */
static void note_pass(struct layer_device *device, VkRenderPass handle, uint32_t count,
                      const uint32_t *masks, size_t stride)
{
    struct pass *pass = count && *masks ? malloc(sizeof *pass + count) : NULL;
    if (!pass)
        return;
    pass->subpasses = count;
    for (uint32_t i = 0; i < count; i++)
        pass->views[i] = count_views(masks[i * stride / sizeof *masks]);
    layer_store(device, &device->passes, KEY(handle), pass);
}

VkResult hook_CreateRenderPass(VkDevice handle, const VkRenderPassCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    struct layer_device *device = layer_device(handle);
    VkResult result = device->next.CreateRenderPass(handle, info, allocator, pass);
    const VkRenderPassMultiviewCreateInfo *multiview =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    if (result == VK_SUCCESS && multiview)
        note_pass(device, *pass, multiview->subpassCount, multiview->pViewMasks, sizeof(uint32_t));
    return result;
}

VkResult hook_CreateRenderPass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    struct layer_device *device = layer_device(handle);
    VkResult result = device->next.CreateRenderPass2(handle, info, allocator, pass);
    if (result == VK_SUCCESS)
        note_pass(device, *pass, info->subpassCount, &info->pSubpasses->viewMask,
                  sizeof *info->pSubpasses);
    return result;
}

void hook_DestroyRenderPass(VkDevice handle, VkRenderPass pass,
                            const VkAllocationCallbacks *allocator)
{
    struct layer_device *device = layer_device(handle);
    layer_store(device, &device->passes, KEY(pass), NULL);
    name_forget(device, NAMED_PASS, KEY(pass));
    device->next.DestroyRenderPass(handle, pass, allocator);
}

static void begin_pass(struct commands commands, tandem_site *site, VkRenderPass pass,
                       VkExtent2D area)
{
    struct description about;
    about.end = put_object_name(about.bytes, commands.device, NAMED_PASS, KEY(pass), NULL);
    about.end = put_number_attribute(about.end, "width", area.width);
    about.end = put_number_attribute(about.end, "height", area.height);
    command_begin(commands, site, GPU_WORK_DRAW, &about);
}

static void enter_subpass(struct commands commands, VkRenderPass first_of,
                          VkSubpassContents contents)
{
    if (!commands.recording)
        return;
    struct command_state *state = commands.recording->state;
    state->subpass = first_of ? 0 : state->subpass + 1;
    if (first_of)
        state->pass = first_of;
    set_place(commands.recording, true, subpass_views(commands.device, state->pass, state->subpass),
              contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
}

static void end_pass(struct commands commands, tandem_site *site)
{
    if (!commands.recording)
        return;
    set_place(commands.recording, false, 1, commands.recording->suspends);
    if (!commands.recording->suspends)
        command_end(commands, site);
}

void hook_CmdBeginRenderPass(VkCommandBuffer buffer, const VkRenderPassBeginInfo *info,
                             VkSubpassContents contents)
{
    struct commands commands = commands_of(buffer);
    begin_pass(commands, &pass_site, info->renderPass, info->renderArea.extent);
    commands.device->next.CmdBeginRenderPass(buffer, info, contents);
    enter_subpass(commands, info->renderPass, contents);
}

void hook_CmdBeginRenderPass2(VkCommandBuffer buffer, const VkRenderPassBeginInfo *info,
                              const VkSubpassBeginInfo *subpass)
{
    struct commands commands = commands_of(buffer);
    begin_pass(commands, &pass_site, info->renderPass, info->renderArea.extent);
    commands.device->next.CmdBeginRenderPass2(buffer, info, subpass);
    enter_subpass(commands, info->renderPass, subpass->contents);
}

void hook_CmdNextSubpass(VkCommandBuffer buffer, VkSubpassContents contents)
{
    struct commands commands = commands_of(buffer);
    commands.device->next.CmdNextSubpass(buffer, contents);
    enter_subpass(commands, VK_NULL_HANDLE, contents);
}

void hook_CmdNextSubpass2(VkCommandBuffer buffer, const VkSubpassBeginInfo *begin,
                          const VkSubpassEndInfo *end)
{
    struct commands commands = commands_of(buffer);
    commands.device->next.CmdNextSubpass2(buffer, begin, end);
    enter_subpass(commands, VK_NULL_HANDLE, begin->contents);
}

void hook_CmdEndRenderPass(VkCommandBuffer buffer)
{
    struct commands commands = commands_of(buffer);
    commands.device->next.CmdEndRenderPass(buffer);
    end_pass(commands, &pass_site);
}

void hook_CmdEndRenderPass2(VkCommandBuffer buffer, const VkSubpassEndInfo *end)
{
    struct commands commands = commands_of(buffer);
    commands.device->next.CmdEndRenderPass2(buffer, end);
    end_pass(commands, &pass_site);
}

/* A pass that is suspended and resumed, in one command buffer or several, is one zone. */
void hook_CmdBeginRendering(VkCommandBuffer buffer, const VkRenderingInfo *info)
{
    enum {
        CONTENTS_INLINE = 0x10 /* VK_RENDERING_CONTENTS_INLINE_BIT_KHR, which 1.3 headers lack */
    };
    struct commands commands = commands_of(buffer);
    if (!(info->flags & VK_RENDERING_RESUMING_BIT))
        begin_pass(commands, &rendering_site, VK_NULL_HANDLE, info->renderArea.extent);
    commands.device->next.CmdBeginRendering(buffer, info);
    if (!commands.recording)
        return;
    commands.recording->state->fresh = false;
    commands.recording->suspends = info->flags & VK_RENDERING_SUSPENDING_BIT;
    set_place(commands.recording, true, count_views(info->viewMask),
              info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT &&
                  !(info->flags & CONTENTS_INLINE));
}

void hook_CmdEndRendering(VkCommandBuffer buffer)
{
    struct commands commands = commands_of(buffer);
    commands.device->next.CmdEndRendering(buffer);
    end_pass(commands, &rendering_site);
}
