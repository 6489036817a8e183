/* CPU, OpenCL and Vulkan in one process, on one timeline. The CPU seeds a batch of values, OpenCL
 * squeezes them into (0, 1), and Vulkan iterates them while the next batch is being made.
 *
 *     tandem record -o mixed.tandem tandem-example-mixed
 *     tandem view mixed.tandem */
#define CL_TARGET_OPENCL_VERSION 120

#include <stdio.h>
#include <stdlib.h>

#include <tandem/opencl.h>
#include <tandem/vulkan.h>

#include "setup.h"

enum {
    BATCHES = 40
};

static float batch[VALUE_COUNT];

struct opencl {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem values;
    tandem_cl_context *gpu;
};

static void need(bool succeeded, const char *what)
{
    if (succeeded)
        return;
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
}

static void opencl_open(struct opencl *cl)
{
    const char *source = "kernel void squeeze(global float *values) {"
                         "    size_t i = get_global_id(0);"
                         "    values[i] = 0.5f + 0.4f * sin(values[i]);"
                         "}";
    cl_platform_id platform;
    cl_device_id device = NULL;
    need(!clGetPlatformIDs(1, &platform, NULL) &&
             !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL),
         "find an OpenCL device");
    cl->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl->queue = clCreateCommandQueue(cl->context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl->program = clCreateProgramWithSource(cl->context, 1, &source, NULL, NULL);
    need(cl->queue && !clBuildProgram(cl->program, 1, &device, "", NULL, NULL), "build the kernel");
    cl->kernel = clCreateKernel(cl->program, "squeeze", NULL);
    cl->values = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, sizeof batch, NULL, NULL);
    need(!clSetKernelArg(cl->kernel, 0, sizeof(cl_mem), &cl->values), "set the kernel up");
    need(!tandem_cl_context_create(cl->queue, "OpenCL stage", &cl->gpu), "time the OpenCL queue");
}

static void opencl_close(const struct opencl *cl)
{
    tandem_cl_context_destroy(cl->gpu);
    clReleaseMemObject(cl->values);
    clReleaseKernel(cl->kernel);
    clReleaseProgram(cl->program);
    clReleaseCommandQueue(cl->queue);
    clReleaseContext(cl->context);
}

static void seed(int number)
{
    TANDEM_ZONE("seed");
    for (int i = 0; i < VALUE_COUNT; i++)
        batch[i] = (float)((i * 31 + number * 17) % 1000);
}

static void squeeze_batch(const struct opencl *cl)
{
    TANDEM_ZONE("run OpenCL");
    TANDEM_CL_ZONE(cl->gpu, "squeeze batch");
    size_t count = VALUE_COUNT;
    need(!clEnqueueWriteBuffer(cl->queue, cl->values, CL_FALSE, 0, sizeof batch, batch, 0, NULL,
                               tandem_cl_event(cl->gpu)) &&
             !clEnqueueNDRangeKernel(cl->queue, cl->kernel, 1, NULL, &count, NULL, 0, NULL,
                                     tandem_cl_event(cl->gpu)) &&
             !clEnqueueReadBuffer(cl->queue, cl->values, CL_TRUE, 0, sizeof batch, batch, 0, NULL,
                                  tandem_cl_event(cl->gpu)),
         "run the OpenCL stage");
}

static void start_iterating(const struct vulkan *vk, tandem_vk_context *gpu,
                            VkCommandBuffer commands)
{
    TANDEM_ZONE("start Vulkan");
    memcpy(vk->values, batch, sizeof batch);
    vulkan_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    TANDEM_VK_ZONE_BEGIN(gpu, zone, "iterate batch", commands);
    vulkan_iterate(vk, commands, VALUE_COUNT, 100);
    TANDEM_VK_ZONE_END(zone);
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo submit = vulkan_submit_info(&commands, 1);
    CHECK(tandem_vk_queue_submit(gpu, vkQueueSubmit, vk->queue, 1, &submit, vk->fence));
}

int main(void)
{
    struct opencl cl;
    struct vulkan vk;
    opencl_open(&cl);
    vulkan_open(&vk);
    tandem_vk_context_info info = {
        vkGetInstanceProcAddr, vk.instance, vk.physical_device, vk.device, vk.queue, vk.family,
        .name = "Vulkan stage"};
    tandem_vk_context *gpu;
    need(!tandem_vk_context_create(&info, &gpu), "time the Vulkan queue");

    VkCommandBuffer commands = vulkan_commands(&vk, vk.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    for (int number = 0; number < BATCHES; number++) {
        TANDEM_ZONE("batch");
        seed(number);
        squeeze_batch(&cl);
        if (number)
            vulkan_wait(&vk);
        start_iterating(&vk, gpu, commands);
    }
    vulkan_wait(&vk);
    printf("the values settle at %.3f\n", vk.values[0]);

    tandem_vk_context_destroy(gpu);
    vulkan_close(&vk);
    opencl_close(&cl);
    return 0;
}
