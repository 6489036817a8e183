/* The scenarios that use the zone macros. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/vulkan/program.h"

static void record_nested(VkCommandBuffer commands)
{
    TANDEM_VK_ZONE_BEGIN(gpu, outer, "outer", commands);
    {
        TANDEM_VK_ZONE(gpu, "inner", commands);
        vulkan_iterate(&vk, commands, GROUP_SIZE, 1);
    }
    TANDEM_VK_ZONE_END(outer);
    CHECK(vkEndCommandBuffer(commands));
}

static void record_abandoned(VkCommandBuffer commands)
{
    for (int i = 0; i < 20; i++) {
        TANDEM_VK_ZONE(gpu, "abandoned", commands);
    }
    CHECK(vkEndCommandBuffer(commands));
}

/* 1,000 executions of one recording: alone, twice in a batch, and in two batches of a call. */
static void resubmit(void)
{
    VkCommandBuffer commands = begin(PRIMARY, SIMULTANEOUS), twice[] = {commands, commands};
    record_nested(commands);
    VkSubmitInfo infos[] = {vulkan_submit_info(twice, 1), vulkan_submit_info(twice, 1)};
    for (int i = 0; i < 200; i++) {
        CHECK(try_submit(twice, 2, VK_NULL_HANDLE));
        CHECK(tandem_vk_queue_submit(gpu, vkQueueSubmit, vk.queue, 2, infos, VK_NULL_HANDLE));
        if (i % 10)
            CHECK(try_submit(twice, 1, VK_NULL_HANDLE));
        else
            submit_and_wait(twice, 1);
    }
}

/* 300 recordings in one buffer, each submitted once. With `mixed`, only some through Tandem. */
static void once(void)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    VkSubmitInfo info = vulkan_submit_info(&commands, 1);
    for (int i = 0; i < 300; i++) {
        TANDEM_ZONE("launch");
        vulkan_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
        record_nested(commands);
        if (option("mixed") && i % 50)
            CHECK(vkQueueSubmit(vk.queue, 1, &info, vk.fence));
        else
            CHECK(try_submit(&commands, 1, vk.fence));
        vulkan_wait(&vk);
        if (option("slow") || i % 30 == 0)
            usleep(option("slow") ? 500 : 8000);
    }
}

/* 200 recordings that run, among buffers that are reset, freed and never submitted. */
static void abandon(void)
{
    record_abandoned(begin(PRIMARY, 0));
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    for (int i = 0; i < 200; i++) {
        VkCommandBuffer freed = begin(PRIMARY, 0);
        record_abandoned(freed);
        tandem_vk_forget(gpu, freed);
        vkFreeCommandBuffers(vk.device, vk.pool, 1, &freed);

        vulkan_begin(commands, 0);
        record_abandoned(commands);
        CHECK(vkResetCommandBuffer(commands, 0));
        vulkan_begin(commands, 0);
        record_nested(commands);
        submit_and_wait(&commands, 1);
        if (i % 10 == 0)
            tandem_vk_calibrate(gpu), usleep(10000);
    }
}

static void passes(void)
{
    struct pass pass = pass_create(option("multiview") ? 7 : 0);
    VkCommandBuffer drawn = pass_secondary(pass, 1, 0), computed = begin(SECONDARY, 0);
    {
        TANDEM_VK_ZONE(gpu, "drawn", drawn);
    }
    CHECK(vkEndCommandBuffer(drawn));
    record_nested(computed);

    VkCommandBuffer commands = begin(PRIMARY, 0);
    TANDEM_VK_ZONE_BEGIN(gpu, frame, "frame", commands);
    vkCmdExecuteCommands(commands, 1, &computed);
    pass_begin(pass, commands, VK_SUBPASS_CONTENTS_INLINE);
    for (int i = 0; i < 20; i++) {
        TANDEM_VK_ZONE(gpu, "inline", commands);
    }
    vkCmdNextSubpass(commands, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(commands, 1, &drawn);
    vkCmdEndRenderPass(commands);
    TANDEM_VK_ZONE_END(frame);
    CHECK(vkEndCommandBuffer(commands));
    for (int i = 0; i < (option("plain") ? 1 : 10); i++)
        submit_and_wait(&commands, 1);
    pass_destroy(pass);
}

enum {
    THREADS = 4,
    THREAD_BUFFERS = 50
};

struct worker {
    pthread_t thread;
    VkCommandPool pool;
};

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;

static void *record_and_submit(void *argument)
{
    const struct worker *worker = argument;
    VkCommandBuffer buffers[THREAD_BUFFERS];
    for (int i = 0; i < THREAD_BUFFERS; i++) {
        buffers[i] = vulkan_commands(&vk, worker->pool, PRIMARY);
        vulkan_begin(buffers[i], 0);
        record_nested(buffers[i]);
        for (int k = i; i % 10 == 9 && k > i - 10; k--) {
            pthread_mutex_lock(&queue_mutex);
            CHECK(try_submit(&buffers[k], 1, VK_NULL_HANDLE));
            pthread_mutex_unlock(&queue_mutex);
        }
    }
    return NULL;
}

static void threads(void)
{
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].pool = vulkan_pool(&vk, vk.family);
        REQUIRE(!pthread_create(&workers[i].thread, NULL, record_and_submit, &workers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    CHECK(vkQueueWaitIdle(vk.queue));
    for (int i = 0; i < THREADS; i++)
        vkDestroyCommandPool(vk.device, workers[i].pool, NULL);
}

/* 5,000 zones in one buffer, which is more than a few query pools hold. */
static void many(void)
{
    VkCommandBuffer commands = begin(PRIMARY, 0);
    for (int i = 0; i < 5000; i++) {
        TANDEM_VK_ZONE(gpu, "one of many", commands);
    }
    CHECK(vkEndCommandBuffer(commands));
    submit_and_wait(&commands, 1);
}

static void contexts(void)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    tandem_vk_context_info info = context_info(vk.queue, vk.family);
    for (int i = 0; i < 1000; i++) {
        REQUIRE(tandem_vk_context_create(&info, &gpu) == TANDEM_OK);
        vulkan_begin(commands, 0);
        record_nested(commands);
        submit_and_wait(&commands, 1);
        tandem_vk_context_destroy(gpu);
    }
    gpu = NULL;
}

/* The fault layer's queues in a chain, 20 times. Each waits for the one before. */
static void queues(void)
{
    enum {
        QUEUES = 5
    };
    static const char *const names[QUEUES] = {"first", "second", "compute", "transfer", "untimed"};
    struct {
        VkQueue queue;
        VkCommandPool pool;
        VkCommandBuffer commands;
        VkSemaphore done;
        tandem_vk_context *context;
    } stages[QUEUES] = {{0}};
    for (uint32_t i = 0; i < QUEUES; i++) {
        uint32_t family = i ? i - 1 : 0;
        vkGetDeviceQueue(vk.device, family, i == 1, &stages[i].queue);
        tandem_vk_context_info info = context_info(stages[i].queue, family);
        info.name = names[i];
        printf("%s: %d\n", names[i], tandem_vk_context_create(&info, &stages[i].context));
        stages[i].pool = vulkan_pool(&vk, family);
        stages[i].done = create_semaphore(VK_SEMAPHORE_TYPE_BINARY);
        VkCommandBuffer commands = vulkan_commands(&vk, stages[i].pool, PRIMARY);
        vulkan_begin(stages[i].commands = commands, 0);
        TANDEM_VK_ZONE_BEGIN(stages[i].context, zone, "stage", commands);
        vkCmdCopyBuffer(commands, vk.buffer, vk.buffer, 1, &(VkBufferCopy){0, 4096, 1024});
        TANDEM_VK_ZONE_END(zone);
        CHECK(vkEndCommandBuffer(commands));
    }
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < QUEUES; i++) {
            VkSubmitInfo info = vulkan_submit_info(&stages[i].commands, 1);
            info.waitSemaphoreCount = i > 0;
            info.pWaitSemaphores = &stages[i ? i - 1 : 0].done;
            info.pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
            info.signalSemaphoreCount = i < QUEUES - 1;
            info.pSignalSemaphores = &stages[i].done;
            CHECK(tandem_vk_queue_submit(stages[i].context, vkQueueSubmit, stages[i].queue, 1,
                                         &info, i == QUEUES - 1 ? vk.fence : VK_NULL_HANDLE));
        }
        vulkan_wait(&vk);
    }
    CHECK(vkDeviceWaitIdle(vk.device));
    for (int i = 0; i < QUEUES; i++) {
        tandem_vk_context_destroy(stages[i].context);
        vkDestroySemaphore(vk.device, stages[i].done, NULL);
        vkDestroyCommandPool(vk.device, stages[i].pool, NULL);
    }
}

/* One buffer is recorded for each of two queues in turn. A library has its own context for the
 * first, and puts a zone in the same buffer. */
static void alternate(void)
{
    VkQueue handles[2] = {vk.queue};
    vkGetDeviceQueue(vk.device, vk.family, 1, &handles[1]);
    tandem_vk_context *own[2] = {gpu}, *library;
    tandem_vk_context_info info = context_info(handles[0], vk.family);
    REQUIRE(tandem_vk_context_create(&info, &library) == TANDEM_OK);
    info.queue = handles[1];
    info.name = "second";
    REQUIRE(tandem_vk_context_create(&info, &own[1]) == TANDEM_OK);
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    VkSubmitInfo submit = vulkan_submit_info(&commands, 1);
    for (int i = 0; i < 20; i++) {
        gpu = own[i % 2];
        vulkan_begin(commands, 0);
        {
            TANDEM_VK_ZONE(i % 2 ? NULL : library, "library", commands);
        }
        record_nested(commands);
        CHECK(vkQueueSubmit(handles[i % 2], 1, &submit, vk.fence));
        vulkan_wait(&vk);
    }
    tandem_vk_context_destroy(library);
    tandem_vk_context_destroy(own[1]);
    gpu = own[0];
}

/* One buffer is pending on two queues at once. */
static void contended(void)
{
    VkQueue second;
    vkGetDeviceQueue(vk.device, vk.family, 1, &second);
    VkCommandBuffer commands = begin(PRIMARY, SIMULTANEOUS);
    record_nested(commands);
    VkSemaphore gate = create_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    VkSemaphoreSignalInfo open = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1};
    VkTimelineSemaphoreSubmitInfo value = {.sType =
                                               VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                           .waitSemaphoreValueCount = 1,
                                           .pWaitSemaphoreValues = &open.value};
    VkSubmitInfo info = vulkan_submit_info(&commands, 1);
    info.pNext = &value;
    info.waitSemaphoreCount = 1;
    info.pWaitSemaphores = &gate;
    info.pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
    CHECK(vkQueueSubmit(vk.queue, 1, &info, VK_NULL_HANDLE));
    CHECK(vkQueueSubmit(second, 1, &info, VK_NULL_HANDLE));
    CHECK(vkSignalSemaphore(vk.device, &open));
    CHECK(vkDeviceWaitIdle(vk.device));
    submit_and_wait(&commands, 1);
    vkDestroySemaphore(vk.device, gate, NULL);
}

/* Prints what 20 submits and waits return. */
static void results(void)
{
    VkCommandBuffer commands = begin(PRIMARY, SIMULTANEOUS);
    record_nested(commands);
    for (int i = 0; i < 20; i++) {
        printf("%d ", try_submit(&commands, 1, VK_NULL_HANDLE));
        printf("%d\n", vkQueueWaitIdle(vk.queue));
    }
}

/* One batch runs, and a second is held on a semaphore until the host signals it, or dies. */
static void held(void)
{
    VkCommandBuffer commands = begin(PRIMARY, SIMULTANEOUS);
    record_nested(commands);
    submit_and_wait(&commands, 1);
    VkSemaphore gate = create_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    VkSubmitInfo2 info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
                          .waitSemaphoreInfoCount = 1,
                          .pWaitSemaphoreInfos =
                              &(VkSemaphoreSubmitInfo){VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
                                                       NULL, gate, 1,
                                                       VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, 0},
                          .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &(VkCommandBufferSubmitInfo){
                              VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, commands, 0}};
    CHECK(tandem_vk_queue_submit2(gpu, vkQueueSubmit2, vk.queue, 1, &info, vk.fence));
    usleep(option("killed") ? 500000 : 20000);
    if (option("killed"))
        raise(SIGKILL);
    tandem_vk_calibrate(gpu);
    {
        TANDEM_ZONE("release");
    }
    CHECK(vkSignalSemaphore(
        vk.device,
        &(VkSemaphoreSignalInfo){VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1}));
    vulkan_wait(&vk);
    vkDestroySemaphore(vk.device, gate, NULL);
}

/* Ends with the context and the device still there. */
static void leave(void)
{
    VkCommandBuffer commands = begin(PRIMARY, 0);
    record_nested(commands);
    submit_and_wait(&commands, 1);
    exit(0);
}

/* Two executions with a pause between them, in which there are three more. */
static void paused(void)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    for (int i = 0; i < 5; i++) {
        if (i == 1)
            tandem_pause();
        /* What counts is the submit, where Tandem sees that. */
        if (i == 4 && option("plain"))
            tandem_resume();
        vulkan_begin(commands, 0);
        record_nested(commands);
        if (i == 4)
            tandem_resume();
        submit_and_wait(&commands, 1);
    }
}

/* Goes on long after the recording has ended, as when the disk has filled. */
static void stopped(void)
{
    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, PRIMARY);
    for (int i = 0; i < (option("plain") ? 2000 : 200); i++) {
        vulkan_begin(commands, 0);
        record_nested(commands);
        submit_and_wait(&commands, 1);
        if (!i)
            REQUIRE(tandem_stop() == TANDEM_OK);
    }
}

static void misuse(void)
{
    tandem_vk_context *other = gpu;
    tandem_vk_context_info info = context_info(vk.queue, 99);
    REQUIRE(tandem_vk_context_create(&info, &other) == TANDEM_ERROR_ARGUMENT && !other);
    REQUIRE(tandem_vk_context_create(NULL, &other) == TANDEM_ERROR_ARGUMENT);
    REQUIRE(tandem_vk_context_create(&info, NULL) == TANDEM_ERROR_ARGUMENT);
    {
        TANDEM_VK_ZONE(gpu, "nowhere", VK_NULL_HANDLE);
    }
    VkCommandBuffer commands = begin(PRIMARY, 0);
    TANDEM_VK_ZONE_BEGIN(gpu, endless, "endless", commands);
    (void)endless;
    TANDEM_VK_ZONE_BEGIN(gpu, twice, "ended twice", commands);
    TANDEM_VK_ZONE_END(twice);
    TANDEM_VK_ZONE_END(twice);
    record_nested(commands);
    submit_and_wait(&commands, 1);
}

const struct scenario zone_scenarios[] = {{"resubmit", resubmit},
                                          {"once", once},
                                          {"abandon", abandon},
                                          {"passes", passes},
                                          {"threads", threads},
                                          {"many", many},
                                          {"contexts", contexts},
                                          {"queues", queues},
                                          {"results", results},
                                          {"held", held},
                                          {"leave", leave},
                                          {"misuse", misuse},
                                          {"alternate", alternate},
                                          {"contended", contended},
                                          {"paused", paused},
                                          {"stopped", stopped},
                                          {0}};
