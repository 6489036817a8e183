/* cl-zones SCENARIO: a program with OpenCL zones. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tandem/opencl.h>

#include "tests/opencl/device.h"

static cl_command_queue queue;
static tandem_cl_context *gpu;

static void open_with(cl_command_queue_properties properties)
{
    queue = device_queue(CL_QUEUE_PROFILING_ENABLE | properties);
    REQUIRE(tandem_cl_context_create(queue, "main queue", &gpu) == TANDEM_OK);
}

static void finish(void)
{
    CHECK(clFinish(queue));
    tandem_cl_context_destroy(gpu);
    CHECK(clReleaseCommandQueue(queue));
}

static void step(void)
{
    TANDEM_CL_ZONE(gpu, "step");
    launch(queue, NULL, tandem_cl_event(gpu));
}

static void tree(void)
{
    cl_uint count = 0;
    open_with(0);
    {
        TANDEM_CL_ZONE(gpu, "frame");
        {
            TANDEM_CL_ZONE(gpu, "upload");
            CHECK(clEnqueueWriteBuffer(queue, device.buffer, CL_TRUE, 0, sizeof count, &count, 0,
                                       NULL, tandem_cl_event(gpu)));
        }
        TANDEM_CL_ZONE_BEGIN(gpu, solve, "solve");
        step();
        step();
        TANDEM_CL_ZONE_END(solve);
        TANDEM_CL_ZONE(gpu, "download");
        cl_event own;
        CHECK(clEnqueueReadBuffer(queue, device.buffer, CL_TRUE, 0, sizeof count, &count, 0, NULL,
                                  &own));
        tandem_cl_zone_add_event(gpu, own);
        CHECK(clReleaseEvent(own));
    }
    finish();
    printf("%u\n", count);
}

/* Prints the driver's own stamp, which is the truth. */
static void print_stamp(cl_event event, cl_profiling_info which)
{
    cl_ulong ns;
    CHECK(device_driver()->clGetEventProfilingInfo(event, which, sizeof ns, &ns, NULL));
    printf("%llu\n", (unsigned long long)ns);
}

/* Zones of one to three commands, in bursts, with each zone's true start and end. */
static void truth(void)
{
    enum {
        ZONES = 600
    };
    static cl_event events[ZONES][3];
    open_with(0);
    for (int i = 0; i < ZONES; i++) {
        if (i % 20 == 0) {
            CHECK(clFinish(queue));
            sleep_ms(8);
        }
        TANDEM_CL_ZONE(gpu, "burst");
        for (int j = 0; j <= i % 3; j++) {
            launch(queue, NULL, &events[i][j]);
            tandem_cl_zone_add_event(gpu, events[i][j]);
        }
    }
    finish();
    for (int i = 0; i < ZONES; i++) {
        print_stamp(events[i][0], CL_PROFILING_COMMAND_START);
        print_stamp(events[i][i % 3], CL_PROFILING_COMMAND_END);
        for (int j = 0; j <= i % 3; j++)
            CHECK(clReleaseEvent(events[i][j]));
    }
}

/* More commands than the thread has slots, one of them asked for long before it is enqueued. */
static void long_zone(void)
{
    open_with(0);
    cl_event first, last;
    {
        TANDEM_CL_ZONE(gpu, "long");
        cl_event *late = tandem_cl_event(gpu);
        launch(queue, NULL, &first);
        tandem_cl_zone_add_event(gpu, first);
        for (int i = 0; i < 1000; i++)
            launch(queue, NULL, tandem_cl_event(gpu));
        launch(queue, NULL, late);
        last = late ? *late : first;
        CHECK(clRetainEvent(last));
    }
    finish();
    print_stamp(first, CL_PROFILING_COMMAND_START);
    print_stamp(last, CL_PROFILING_COMMAND_END);
    CHECK(clReleaseEvent(first));
    CHECK(clReleaseEvent(last));
}

/* Nothing runs until all are enqueued, and main() returns with the context alive. */
static void flood(void)
{
    open_with(0);
    cl_event gate = device_gate();
    CHECK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    for (int i = 0; i < 100000; i++)
        step();
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

static void *work_on_shared_and_own_queue(void *unused)
{
    cl_command_queue own_queue = device_queue(CL_QUEUE_PROFILING_ENABLE);
    tandem_cl_context *own;
    REQUIRE(tandem_cl_context_create(own_queue, NULL, &own) == TANDEM_OK);
    for (int i = 0; i < 500; i++) {
        TANDEM_CL_ZONE(gpu, "shared");
        TANDEM_CL_ZONE(own, "own");
        step();
        CHECK(clEnqueueMarker(own_queue, tandem_cl_event(own)));
    }
    /* Without waiting: what is pending is still collected. */
    tandem_cl_context_destroy(own);
    CHECK(clFinish(own_queue));
    CHECK(clReleaseCommandQueue(own_queue));
    return unused;
}

static void threads(void)
{
    pthread_t workers[4];
    open_with(0);
    for (int i = 0; i < 4; i++)
        REQUIRE(!pthread_create(&workers[i], NULL, work_on_shared_and_own_queue, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    finish();
}

static cl_uint references(cl_event event)
{
    cl_uint count;
    CHECK(device_driver()->clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count,
                                          NULL));
    return count;
}

/* Dies while the first command is held, once the collector has let go of the later ones. */
static void held(void)
{
    open_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    {
        TANDEM_CL_ZONE(gpu, "held");
        CHECK(clEnqueueMarkerWithWaitList(queue, 1, &(cl_event){device_gate()},
                                          tandem_cl_event(gpu)));
    }
    cl_event later[100];
    for (int i = 0; i < 100; i++) {
        TANDEM_CL_ZONE(gpu, "later");
        launch(queue, NULL, &later[i]);
        tandem_cl_zone_add_event(gpu, later[i]);
    }
    /* PoCL keeps a reference to the last event that used a buffer. */
    launch(queue, NULL, NULL);
    for (int i = 0, waited_ms = 0; i < 100; i++)
        for (; references(later[i]) > 1; sleep_ms(1))
            REQUIRE(waited_ms++ < 60000);
    raise(SIGKILL);
}

static void fail_to_enqueue(void)
{
    REQUIRE(clEnqueueReadBuffer(queue, device.buffer, CL_TRUE, BUFFER_BYTES, 1, &(char){0}, 0, NULL,
                                tandem_cl_event(gpu)) == CL_INVALID_VALUE);
}

static void *end_foreign_zone_and_leave_own_open(void *foreign)
{
    tandem_cl_zone_end(foreign);
    TANDEM_CL_ZONE_BEGIN(gpu, abandoned, "abandoned");
    (void)abandoned;
    launch(queue, NULL, tandem_cl_event(gpu));
    return NULL;
}

static void misuse(void)
{
    open_with(0);
    REQUIRE(!tandem_cl_event(gpu));
    {
        TANDEM_CL_ZONE(gpu, "empty");
    }
    {
        TANDEM_CL_ZONE(gpu, "refused");
        fail_to_enqueue();
    }
    {
        TANDEM_CL_ZONE(gpu, "half refused");
        fail_to_enqueue();
        launch(queue, NULL, tandem_cl_event(gpu));
    }
    cl_command_queue other = device_queue(CL_QUEUE_PROFILING_ENABLE);
    {
        TANDEM_CL_ZONE(gpu, "other queue");
        launch(other, NULL, tandem_cl_event(gpu));
    }
    CHECK(clFinish(other));

    TANDEM_CL_ZONE_BEGIN(gpu, twice, "twice");
    launch(queue, NULL, tandem_cl_event(gpu));
    pthread_t thread;
    REQUIRE(!pthread_create(&thread, NULL, end_foreign_zone_and_leave_own_open, &twice));
    pthread_join(thread, NULL);
    TANDEM_CL_ZONE_END(twice);
    TANDEM_CL_ZONE_END(twice);

    TANDEM_CL_ZONE(gpu, "outlives its context");
    launch(queue, NULL, tandem_cl_event(gpu));
    finish();
}

static void aborted(void)
{
    open_with(0);
    cl_event gate = device_gate();
    {
        TANDEM_CL_ZONE(gpu, "aborted");
        CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, tandem_cl_event(gpu)));
    }
    CHECK(clSetUserEventStatus(gate, -1));
}

/* A queue that has stopped, with more in it than Tandem will wait for. */
static void overflow(void)
{
    open_with(0);
    cl_event gate = device_gate(), stuck;
    {
        TANDEM_CL_ZONE(gpu, "overfull");
        launch(queue, gate, &stuck);
        until_exit(stuck);
        for (int i = 0; i < (1 << 20) + 10; i++)
            tandem_cl_zone_add_event(gpu, stuck);
    }
    step();
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    for (int waited_ms = 0; references(stuck) > 10; sleep_ms(1))
        REQUIRE(waited_ms++ < 60000);
    /* The last hold on a queue collects, and so waits for the round in progress. */
    tandem_cl_context *other;
    tandem_cl_context_create(device_queue(CL_QUEUE_PROFILING_ENABLE), NULL, &other);
    tandem_cl_context_destroy(other);
    step();
    finish();
}

static void statuses(void)
{
    tandem_cl_context *context = (tandem_cl_context *)&context;
    printf("%d ", tandem_cl_context_create(NULL, "none", &context));
    printf("%d ", tandem_cl_context_create(device_queue(0), "no profiling", &context));
    printf("%s ", context ? "context" : "null");
    printf("%d ", tandem_cl_calibrate(NULL));
    tandem_cl_context_destroy(context);
    TANDEM_CL_ZONE(NULL, "no context");
    REQUIRE(!tandem_cl_event(NULL));

    queue = device_queue(CL_QUEUE_PROFILING_ENABLE);
    errno = EDOM;
    printf("%d ", tandem_cl_context_create(queue, "main queue", &gpu));
    TANDEM_CL_ZONE(gpu, "asked");
    cl_event *event = tandem_cl_event(gpu);
    REQUIRE(errno == EDOM);
    launch(queue, NULL, event);
    printf("%s\n", event ? "event" : "null");
    finish();
}

static void calibrations(void)
{
    open_with(0);
    for (int i = 0; i < 200; i++)
        REQUIRE(tandem_cl_calibrate(gpu) == TANDEM_OK);
    step();
    finish();
}

static void described(void)
{
    open_with(0);
    {
        TANDEM_CL_ZONE(gpu, "placeholder");
        tandem_cl_zone_set_name(gpu, "layer 7!", 7);
        tandem_cl_zone_set_text(gpu, "batch of 32", TANDEM_STRLEN);
        tandem_cl_zone_set_callstack(gpu, 3);
        launch(queue, NULL, tandem_cl_event(gpu));
    }
    finish();
}

static void step_with_own_event(void)
{
    cl_event event;
    TANDEM_CL_ZONE(gpu, "own event");
    launch(queue, NULL, &event);
    tandem_cl_zone_add_event(gpu, event);
    CHECK(clReleaseEvent(event));
}

static void paused(void)
{
    open_with(0);
    {
        TANDEM_CL_ZONE(gpu, "around");
        step();
        tandem_pause();
        step();
        step_with_own_event();
    }
    step_with_own_event();
    tandem_resume();
    step();
    finish();
}

/* For a capture range that starts inside a zone of the queue. */
static void ranged(void)
{
    open_with(0);
    step();
    {
        TANDEM_CL_ZONE(gpu, "around");
        TANDEM_ZONE("range");
        step();
    }
    finish();
}

static void work_and_finish(void)
{
    step();
    finish();
}

/* The handler is older than Tandem's, and so runs after the collector has stopped. */
static void at_exit(void)
{
    /* PoCL cannot compile a kernel once exit handlers run. */
    queue = device_driver()->clCreateCommandQueue(device.context, device.id, 0, NULL);
    launch(until_exit(queue), NULL, NULL);
    CHECK(clFinish(queue));
    atexit(work_and_finish);
    open_with(0);
    step();
}

static void forked(void)
{
    open_with(0);
    step();
    CHECK(clFinish(queue));
    pid_t child;
    {
        TANDEM_CL_ZONE(gpu, "around fork");
        launch(queue, NULL, tandem_cl_event(gpu));
        child = fork();
    }
    if (!child) {
        TANDEM_ZONE_BEGIN(cpu, "in child");
        TANDEM_CL_ZONE_BEGIN(gpu, inherited, "inherited");
        bool ignored = !tandem_cl_event(gpu);
        TANDEM_CL_ZONE_END(inherited);
        tandem_cl_context_destroy(gpu);
        TANDEM_ZONE_END(cpu);
        _exit(!ignored);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && !status);
    finish();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"tree", tree},
                                                {"truth", truth},
                                                {"long", long_zone},
                                                {"flood", flood},
                                                {"threads", threads},
                                                {"held", held},
                                                {"misuse", misuse},
                                                {"aborted", aborted},
                                                {"overflow", overflow},
                                                {"statuses", statuses},
                                                {"described", described},
                                                {"calibrations", calibrations},
                                                {"at-exit", at_exit},
                                                {"fork", forked},
                                                {"paused", paused},
                                                {"ranged", ranged},
                                                {NULL, NULL}};
    return run_scenario(argc, argv, scenarios);
}
