/* cl-plain SCENARIO: a program that knows nothing of Tandem. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/opencl/device.h"

static void buffer_commands(cl_command_queue queue, cl_mem other)
{
    static cl_uint host[BUFFER_BYTES / sizeof(cl_uint)];
    const size_t origin[] = {0, 0, 0}, region[] = {8, 3, 1}, global[] = {8, 4}, local[] = {2, 1};
    const cl_uint pattern = 7;
    cl_mem buffer = device.buffer;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 100, host, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, device.count, 2, NULL, global, local, 0, NULL, NULL));
    CHECK(clEnqueueTask(queue, device_kernel("twice"), 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, other, &pattern, sizeof pattern, 0, 64, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, other, buffer, 0, 4, 32, 0, NULL, NULL));
    CHECK(clEnqueueWriteBufferRect(queue, other, CL_TRUE, origin, origin, region, 16, 0, 8, 0, host,
                                   0, NULL, NULL));
    CHECK(clEnqueueCopyBufferRect(queue, buffer, other, origin, origin, region, 8, 0, 16, 0, 0,
                                  NULL, NULL));
    CHECK(clEnqueueReadBufferRect(queue, other, CL_TRUE, origin, origin, region, 16, 0, 8, 0, host,
                                  0, NULL, NULL));
    printf("%u %u\n", host[0], host[1]);
    cl_int error;
    cl_uint *mapped =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 16, 0, NULL, NULL, &error);
    printf("%d %u\n", error, mapped[0]);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 8, host, 0, NULL, NULL));
    printf("%u %u\n", host[0], host[1]);
}

static void image_commands(cl_command_queue queue, cl_mem buffer)
{
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    const size_t origin[] = {0, 0, 0}, region[] = {4, 2, 1};
    const cl_uint color[] = {1, 2, 3, 4};
    cl_uint host[8] = {0};
    cl_mem a = until_exit(clCreateImage(device.context, 0, &format, &shape, NULL, NULL));
    cl_mem b = until_exit(clCreateImage(device.context, 0, &format, &shape, NULL, NULL));
    CHECK(clEnqueueWriteImage(queue, a, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
    CHECK(clEnqueueFillImage(queue, a, color, origin, region, 0, NULL, NULL));
    CHECK(clEnqueueCopyImage(queue, a, b, origin, origin, region, 0, NULL, NULL));
    CHECK(clEnqueueCopyImageToBuffer(queue, b, buffer, origin, region, 0, 0, NULL, NULL));
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, a, 0, origin, region, 0, NULL, NULL));
    CHECK(clEnqueueReadImage(queue, a, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
    size_t row;
    cl_uint *mapped = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_READ, origin, region, &row, NULL,
                                        0, NULL, NULL, NULL);
    printf("%x %x %zu\n", host[7], mapped[0], row);
    CHECK(clEnqueueUnmapMemObject(queue, a, mapped, 0, NULL, NULL));
}

static void set_flag(void *arguments)
{
    **(int **)arguments = 1;
}

static void other_commands(cl_command_queue queue)
{
    const cl_uint pattern = 9;
    cl_uint *shared = until_exit(clSVMAlloc(device.context, 0, 256, 0));
    CHECK(clEnqueueSVMMemFill(queue, shared, &pattern, sizeof pattern, 128, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, shared + 32, shared, 128, 0, NULL, NULL));
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 256, 0, NULL, NULL));
    printf("%u\n", shared[63]);
    CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    int flag = 0, *argument = &flag;
    CHECK(clEnqueueNativeKernel(queue, set_flag, &argument, sizeof argument, 0, NULL, NULL, 0, NULL,
                                NULL));
    cl_event marker;
    CHECK(clEnqueueMarker(queue, &marker));
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &marker, NULL));
    CHECK(clReleaseEvent(marker));
    CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    CHECK(clFinish(queue));
    printf("%d\n", flag);
}

static void commands(void)
{
    cl_command_queue queue = device_queue(0);
    cl_mem other = until_exit(clCreateBuffer(device.context, 0, BUFFER_BYTES, NULL, NULL));
    buffer_commands(queue, other);
    image_commands(queue, other);
    other_commands(queue);
}

static void print_queries(cl_command_queue queue)
{
    cl_command_queue_properties bits = 0;
    cl_queue_properties list[8] = {0};
    size_t size = 99;
    clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL);
    cl_int result =
        clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("bits %lx, list %d %zu %lx %lx,", bits, result, size, list[0], list[1]);
    printf(" short %d,", clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));

    /* A command that is held cannot race with the driver's own references. */
    cl_event gate = device_gate(), event;
    cl_uint count = 0;
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &event));
    clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL);
    printf(" event references %u,", count);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clRetainCommandQueue(queue));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clFinish(queue));
    cl_ulong ns;
    printf(" stamp %d,",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL));
    CHECK(clReleaseCommandQueue(queue));
    printf(" after release %d\n",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL));
    CHECK(clReleaseEvent(event));
}

static cl_command_queue queue_with(cl_command_queue_properties bits)
{
    const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, bits, 0};
    return clCreateCommandQueueWithProperties(device.context, device.id, list, NULL);
}

static void queries(void)
{
    print_queries(device_queue(0));
    print_queries(device_queue(CL_QUEUE_PROFILING_ENABLE));
    print_queries(clCreateCommandQueueWithProperties(device.context, device.id, NULL, NULL));
    print_queries(clCreateCommandQueueWithProperties(device.context, device.id,
                                                     &(cl_queue_properties){0}, NULL));
    print_queries(queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    print_queries(queue_with(CL_QUEUE_PROFILING_ENABLE));
}

static void errors(void)
{
    cl_command_queue queue = device_queue(0);
    cl_int error = 0;
    cl_event event = NULL;
    printf("%d\n",
           clEnqueueCopyBuffer(queue, device.buffer, device.buffer, 0, 4, 8, 0, NULL, &event));
    printf("%d\n", clEnqueueFillBuffer(queue, device.buffer, &error, 3, 0, 9, 0, NULL, NULL));
    printf("%d\n", clEnqueueWriteBuffer(queue, device.buffer, CL_TRUE, 0, 4, NULL, 0, NULL, NULL));
    printf("%d\n", clEnqueueReadBuffer(queue, device.buffer, CL_TRUE, BUFFER_BYTES, 4, &error, 0,
                                       NULL, NULL));
    printf("%p\n", clEnqueueMapBuffer(queue, device.buffer, CL_TRUE, CL_MAP_READ, BUFFER_BYTES, 4,
                                      0, NULL, &event, &error));
    printf("%d %p\n", error, (void *)event);
    printf("%d %d\n", clFinish(NULL), clWaitForEvents(1, NULL));
    printf("%p\n", (void *)clCreateCommandQueue(device.context, device.id, 1 << 20, &error));
    printf("%d\n", error);
    exit(3);
}

static void count_destruction(cl_context, void *count)
{
    __atomic_fetch_add((int *)count, 1, __ATOMIC_RELAXED);
}

/* Each context must really go, and the driver reuses the handles. */
static void churn(void)
{
    static int destroyed;
    for (int i = 0; i < 1000; i++) {
        cl_context context = clCreateContext(NULL, 1, &device.id, NULL, NULL, NULL);
        CHECK(clSetContextDestructorCallback(context, count_destruction, &destroyed));
        cl_command_queue queue = clCreateCommandQueue(context, device.id, 0, NULL);
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
        CHECK(clFinish(queue));
        CHECK(clReleaseCommandQueue(queue));
        CHECK(clReleaseContext(context));
    }
    for (int waited_ms = 0; __atomic_load_n(&destroyed, __ATOMIC_RELAXED) < 1000; sleep_ms(1))
        REQUIRE(waited_ms++ < 60000);
}

static void kernels(void)
{
    cl_command_queue queue = device_queue(0);
    for (int i = 0; i < 200; i++) {
        cl_kernel kernel = device_kernel(i % 2 ? "count" : "twice");
        CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
        CHECK(clFinish(queue));
        CHECK(clReleaseKernel(kernel));
    }
}

static void *open_gate_later(void *gate)
{
    sleep_ms(300);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

static void causes(void)
{
    cl_command_queue first = device_queue(0), second = device_queue(0);
    cl_event gate = device_gate(), launched, read;
    cl_uint value;
    launch(first, gate, &launched);
    CHECK(clEnqueueReadBuffer(second, device.buffer, CL_FALSE, 0, sizeof value, &value, 1,
                              &launched, &read));
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, open_gate_later, gate));
    CHECK(clWaitForEvents(1, &read));
    pthread_join(thread, NULL);
    CHECK(clReleaseEvent(launched));
    CHECK(clReleaseEvent(read));
    CHECK(clFinish(first));
    CHECK(clEnqueueWriteBuffer(second, device.buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                               NULL));
}

/* The queue is released while its command is held. */
static void released(void)
{
    cl_command_queue queue = device_queue(0);
    cl_event gate = device_gate(), event;
    launch(queue, gate, &event);
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
}

static void *fetch(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(device.platform, name);
    REQUIRE(function);
    return function;
}

/* These come from the test layer. */
static void extensions(void)
{
    cl_command_queue (*create)(cl_context, cl_device_id, const cl_queue_properties *, cl_int *) =
        fetch("clCreateCommandQueueWithPropertiesKHR");
    typeof(clEnqueueSVMMemcpy) *copy = fetch("clEnqueueMemcpyINTEL");
    typeof(clEnqueueSVMMemFill) *fill = fetch("clEnqueueMemFillINTEL");
    fetch("clEnqueueNoveltyEXT");
    cl_command_queue queue = until_exit(create(device.context, device.id, NULL, NULL));
    cl_uint *shared = until_exit(clSVMAlloc(device.context, 0, 256, 0));
    CHECK(fill(queue, shared, &(cl_uint){5}, sizeof(cl_uint), 128, 0, NULL, NULL));
    CHECK(copy(queue, CL_FALSE, shared + 32, shared, 128, 0, NULL, NULL));
    CHECK(clFinish(queue));
    printf("%u\n", shared[63]);
}

static void command_buffer(void)
{
    clCreateCommandBufferKHR_fn create = fetch("clCreateCommandBufferKHR");
    clCommandNDRangeKernelKHR_fn add = fetch("clCommandNDRangeKernelKHR");
    clFinalizeCommandBufferKHR_fn finalize = fetch("clFinalizeCommandBufferKHR");
    clEnqueueCommandBufferKHR_fn enqueue = fetch("clEnqueueCommandBufferKHR");
    cl_command_queue queue = device_queue(0);
    cl_command_buffer_khr buffer = until_exit(create(1, &queue, NULL, NULL));
    const size_t one = 1;
    CHECK(add(buffer, NULL, NULL, device.count, 1, NULL, &one, NULL, 0, NULL, NULL, NULL));
    CHECK(finalize(buffer));
    CHECK(enqueue(0, NULL, buffer, 0, NULL, NULL));
    cl_uint count;
    CHECK(
        clEnqueueReadBuffer(queue, device.buffer, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
    printf("%u\n", count);
}

static void once(void)
{
    cl_command_queue queue = device_queue(0);
    launch(queue, NULL, NULL);
    CHECK(clFinish(queue));
}

static void parent(void)
{
    once();
    pid_t child;
    int status;
    REQUIRE(!posix_spawnp(&child, "cl-plain", NULL, NULL, (char *[]){"cl-plain", "once", NULL},
                          environ));
    REQUIRE(waitpid(child, &status, 0) == child && !status);
}

int main(int argc, char **argv)
{
    /* As a program does that ships with a loader of its own. */
    if (argc == 3) {
        void *loader = dlopen(argv[2], RTLD_NOW);
        typeof(clGetPlatformIDs) *list = loader ? dlsym(loader, "clGetPlatformIDs") : NULL;
        return !list || list(0, NULL, &(cl_uint){0});
    }
    static const struct scenario scenarios[] = {
        {"commands", commands}, {"queries", queries},
        {"errors", errors},     {"churn", churn},
        {"kernels", kernels},   {"causes", causes},
        {"released", released}, {"extensions", extensions},
        {"once", once},         {"command-buffer", command_buffer},
        {"parent", parent},     {NULL, NULL}};
    return run_scenario(argc, argv, scenarios);
}
