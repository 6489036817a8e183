/* A video pipeline with a stall in it.
 *
 * Two threads decode frames, the main thread has an OpenCL device sharpen and grade them through
 * three queues, and a fourth thread checks and encodes the results. Several frames are in flight,
 * so the device should never rest, and yet it does. Record it and find out why:
 *
 *     tandem record -o demo.tandem tandem-demo && tandem view demo.tandem
 *
 * Then run it with --fixed, and compare. */
#define CL_TARGET_OPENCL_VERSION 120

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <tandem/opencl.h>

enum {
    WIDTH = 960,
    HEIGHT = 540,
    PIXELS = WIDTH * HEIGHT,
    LEVELS = 256,
    RADIUS = 6,
    FRAMES = 120,
    SCENE_FRAMES = 10,
    LOOKS = 2, /* scenes alternate between day and night */
    DECODERS = 2,
    IN_FLIGHT = 4,
    CHECKED_PIXELS = 1500,
    GRAINS = 90000
};

static const char kernels[] =
    "kernel void blur_axis(global const uchar *in, global uchar *out, int dx, int dy) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), sum = 0;\n"
    "    for (int i = -RADIUS; i <= RADIUS; i++)\n"
    "        sum += in[clamp(y + i * dy, 0, HEIGHT - 1) * WIDTH +\n"
    "                  clamp(x + i * dx, 0, WIDTH - 1)];\n"
    "    out[y * WIDTH + x] = sum / (2 * RADIUS + 1);\n"
    "}\n"
    "kernel void unsharp_and_map(global const uchar *in, global const uchar *soft,\n"
    "                            global const uchar *curve, global uchar *out) {\n"
    "    int i = get_global_id(1) * WIDTH + get_global_id(0);\n"
    "    out[i] = curve[clamp(3 * in[i] - 2 * soft[i], 0, 255)];\n"
    "}\n";

struct curve {
    uint8_t levels[LEVELS];
};

enum stage {
    DECODE,
    SUBMIT,
    ENCODE,
    STAGES
};

/* A frame in flight. Frame n uses slot n % IN_FLIGHT, and one stage at a time owns it. */
static struct slot {
    int turn; /* frame * STAGES + stage; guarded by `mutex` */
    uint8_t source[PIXELS], result[PIXELS];
    struct curve curve;
    cl_mem input, output;
    cl_event downloaded;
    tandem_async latency;
} slots[IN_FLIGHT];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turned = PTHREAD_COND_INITIALIZER;

struct queue {
    cl_command_queue handle;
    tandem_cl_context *timeline;
};

static cl_context context;
static struct queue upload, compute, download;
static cl_program program;
static cl_kernel blur, grade;
static cl_mem half_blurred, blurred, curve_buffer;

static void check(cl_int error, const char *what)
{
    if (error == CL_SUCCESS)
        return;
    fprintf(stderr, "tandem-demo: cannot %s: OpenCL error %d\n", what, error);
    exit(1);
}

static struct slot *await_turn(int frame, enum stage stage)
{
    struct slot *slot = &slots[frame % IN_FLIGHT];
    pthread_mutex_lock(&mutex);
    while (slot->turn != frame * STAGES + (int)stage)
        pthread_cond_wait(&turned, &mutex);
    pthread_mutex_unlock(&mutex);
    return slot;
}

static void pass_turn(int frame, enum stage stage)
{
    pthread_mutex_lock(&mutex);
    slots[frame % IN_FLIGHT].turn = frame * STAGES + (int)stage;
    pthread_cond_broadcast(&turned);
    pthread_mutex_unlock(&mutex);
}

static int clamp(int value, int high)
{
    return value < 0 ? 0 : value > high ? high : value;
}

/* ---- Decoding ------------------------------------------------------------------------------- */

static void draw_waves(uint8_t *pixels, int frame)
{
    TANDEM_ZONE("draw waves");
    float across[WIDTH + HEIGHT];
    for (int i = 0; i < WIDTH + HEIGHT; i++)
        across[i] = sinf(0.03F * (float)i + 0.2F * (float)frame);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y * WIDTH + x] =
                (uint8_t)(120 + 50 * across[x] * across[y] + 50 * across[x + y]);
}

static void add_noise(uint8_t *pixels, int frame)
{
    TANDEM_ZONE("add noise");
    uint32_t state = (uint32_t)frame;
    for (int i = 0; i < PIXELS; i++) {
        state = state * 1664525 + 1013904223;
        pixels[i] += state >> 28;
    }
}

static void *decode(void *first_frame)
{
    int first = *(int *)first_frame;
    char name[32];
    snprintf(name, sizeof name, "decoder %d", first + 1);
    tandem_thread_set_name(name);
    for (int frame = first; frame < FRAMES; frame += DECODERS) {
        struct slot *slot = await_turn(frame, DECODE);
        TANDEM_ASYNC_BEGIN(slot->latency, "frame in flight");
        TANDEM_ZONE_AS(zone, "decode");
        tandem_zone_set_value(zone, (uint64_t)frame);
        draw_waves(slot->source, frame);
        add_noise(slot->source, frame);
        pass_turn(frame, SUBMIT);
    }
    return NULL;
}

/* ---- The device ----------------------------------------------------------------------------- */

/* The response of a film: the share of its grains, of all sizes, that each exposure develops. */
static struct curve build_tone_curve(int look)
{
    TANDEM_ZONE("build tone curve");
    struct curve curve;
    for (int level = 0; level < LEVELS; level++) {
        double exposure = (look ? 2.5 : 6.0) * level / LEVELS, developed = 0;
        for (int grain = 0; grain < GRAINS; grain++)
            developed += 1 - exp(-exposure * (grain + 0.5) / GRAINS);
        curve.levels[level] = (uint8_t)((LEVELS - 1) * developed / GRAINS);
    }
    return curve;
}

static void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer)
{
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer), "set an argument");
}

static void launch(cl_kernel kernel, const cl_event *after, cl_event *event)
{
    const size_t size[] = {WIDTH, HEIGHT};
    check(clEnqueueNDRangeKernel(compute.handle, kernel, 2, NULL, size, NULL, after ? 1 : 0, after,
                                 event),
          "launch a kernel");
}

static void enqueue_blur(cl_mem from, cl_mem to, cl_int dx, const cl_event *after)
{
    cl_int dy = !dx;
    set_buffer(blur, 0, from);
    set_buffer(blur, 1, to);
    check(clSetKernelArg(blur, 2, sizeof dx, &dx), "set an argument");
    check(clSetKernelArg(blur, 3, sizeof dy, &dy), "set an argument");
    launch(blur, after, tandem_cl_event(compute.timeline));
}

static cl_event enqueue_upload(const struct slot *slot)
{
    TANDEM_CL_ZONE(upload.timeline, "upload");
    cl_event event;
    check(clEnqueueWriteBuffer(upload.handle, slot->input, CL_FALSE, 0, PIXELS, slot->source, 0,
                               NULL, &event),
          "upload a frame");
    /* The next queue needs this event too, so it is ours and Tandem is told of it. */
    tandem_cl_zone_add_event(upload.timeline, event);
    return event;
}

static cl_event enqueue_filters(const struct slot *slot, cl_event uploaded)
{
    TANDEM_CL_ZONE(compute.timeline, "filter frame");
    {
        TANDEM_CL_ZONE(compute.timeline, "blur");
        enqueue_blur(slot->input, half_blurred, 1, &uploaded);
        enqueue_blur(half_blurred, blurred, 0, NULL);
    }
    TANDEM_CL_ZONE(compute.timeline, "sharpen and grade");
    check(clEnqueueWriteBuffer(compute.handle, curve_buffer, CL_FALSE, 0, LEVELS, &slot->curve, 0,
                               NULL, tandem_cl_event(compute.timeline)),
          "upload a tone curve");
    set_buffer(grade, 0, slot->input);
    set_buffer(grade, 1, blurred);
    set_buffer(grade, 2, curve_buffer);
    set_buffer(grade, 3, slot->output);
    cl_event event;
    launch(grade, NULL, &event);
    tandem_cl_zone_add_event(compute.timeline, event);
    return event;
}

static void enqueue_download(struct slot *slot, cl_event filtered)
{
    TANDEM_CL_ZONE(download.timeline, "download");
    check(clEnqueueReadBuffer(download.handle, slot->output, CL_FALSE, 0, PIXELS, slot->result, 1,
                              &filtered, &slot->downloaded),
          "download a frame");
    tandem_cl_zone_add_event(download.timeline, slot->downloaded);
}

static void submit(struct slot *slot, int frame)
{
    TANDEM_ZONE_AS(zone, "submit");
    tandem_zone_set_value(zone, (uint64_t)frame);
    cl_event uploaded = enqueue_upload(slot), filtered = enqueue_filters(slot, uploaded);
    enqueue_download(slot, filtered);
    clReleaseEvent(uploaded);
    clReleaseEvent(filtered);
    clFlush(upload.handle);
    clFlush(compute.handle);
    clFlush(download.handle);
}

/* `prepared` holds a curve for each look, or is NULL. */
static void submit_scene(int scene, const struct curve *prepared)
{
    TANDEM_ZONE("scene");
    /* The stall: while this thread builds a curve that it has built before, the queues run dry. */
    struct curve curve = prepared ? prepared[scene % LOOKS] : build_tone_curve(scene % LOOKS);
    for (int frame = scene * SCENE_FRAMES; frame < (scene + 1) * SCENE_FRAMES; frame++) {
        TANDEM_ZONE_BEGIN(waiting, "wait for a frame");
        struct slot *slot = await_turn(frame, SUBMIT);
        TANDEM_ZONE_END(waiting);
        slot->curve = curve;
        submit(slot, frame);
        pass_turn(frame, ENCODE);
    }
}

/* ---- Checking and encoding ------------------------------------------------------------------ */

static uint8_t expected_pixel(const struct slot *slot, int x, int y)
{
    int sum = 0;
    for (int j = -RADIUS; j <= RADIUS; j++) {
        int row = clamp(y + j, HEIGHT - 1) * WIDTH, row_sum = 0;
        for (int i = -RADIUS; i <= RADIUS; i++)
            row_sum += slot->source[row + clamp(x + i, WIDTH - 1)];
        sum += row_sum / (2 * RADIUS + 1);
    }
    int sharp = 3 * slot->source[y * WIDTH + x] - 2 * (sum / (2 * RADIUS + 1));
    return slot->curve.levels[clamp(sharp, LEVELS - 1)];
}

static int count_wrong_pixels(const struct slot *slot, int frame)
{
    TANDEM_ZONE("check against the CPU");
    int wrong = 0;
    for (int i = 0; i < CHECKED_PIXELS; i++) {
        int at = (frame * CHECKED_PIXELS + i) * 7919 % PIXELS;
        wrong += slot->result[at] != expected_pixel(slot, at % WIDTH, at / WIDTH);
    }
    return wrong;
}

static uint32_t add_to_checksum(uint32_t checksum, const uint8_t *pixels)
{
    TANDEM_ZONE("checksum");
    for (int i = 0; i < PIXELS; i++)
        checksum = (checksum ^ pixels[i]) * 16777619;
    return checksum;
}

struct totals {
    int wrong_pixels;
    uint32_t checksum;
};

static void *encode(void *argument)
{
    struct totals *totals = argument;
    tandem_thread_set_name("encoder");
    for (int frame = 0; frame < FRAMES; frame++) {
        struct slot *slot = await_turn(frame, ENCODE);
        TANDEM_ZONE_BEGIN(waiting, "wait for the device");
        check(clWaitForEvents(1, &slot->downloaded), "wait for a frame");
        TANDEM_ZONE_END(waiting);
        clReleaseEvent(slot->downloaded);

        TANDEM_ZONE_AS(zone, "encode");
        tandem_zone_set_value(zone, (uint64_t)frame);
        totals->wrong_pixels += count_wrong_pixels(slot, frame);
        totals->checksum = add_to_checksum(totals->checksum, slot->result);
        TANDEM_ASYNC_END(slot->latency);
        pass_turn(frame + IN_FLIGHT, DECODE);
    }
    return NULL;
}

/* ---- Setting up ----------------------------------------------------------------------------- */

/* The first GPU, or else the first device of any kind. */
static cl_device_id find_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (int any = 0; any < 2; any++)
        for (cl_uint i = 0; i < count && i < 16; i++) {
            cl_device_id device;
            if (clGetDeviceIDs(platforms[i], any ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, 1,
                               &device, NULL) == CL_SUCCESS)
                return device;
        }
    fputs("tandem-demo: no OpenCL device; install a driver (Debian: pocl-opencl-icd)\n", stderr);
    exit(1);
}

static struct queue open_queue(cl_device_id device, const char *name)
{
    cl_int error;
    struct queue queue = {clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error),
                          NULL};
    check(error, "create a queue");
    tandem_status status = tandem_cl_context_create(queue.handle, name, &queue.timeline);
    if (status != TANDEM_OK)
        fprintf(stderr, "tandem-demo: %s is not timed: %s\n", name, tandem_status_text(status));
    return queue;
}

static void close_queue(struct queue queue)
{
    tandem_cl_context_destroy(queue.timeline);
    clReleaseCommandQueue(queue.handle);
}

static cl_mem create_buffer(size_t size)
{
    cl_int error;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &error);
    check(error, "create a buffer");
    return buffer;
}

static void set_up(void)
{
    TANDEM_ZONE("set up");
    cl_int error;
    cl_device_id device = find_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error, "create a context");

    char options[64];
    snprintf(options, sizeof options, "-DWIDTH=%d -DHEIGHT=%d -DRADIUS=%d", WIDTH, HEIGHT, RADIUS);
    program = clCreateProgramWithSource(context, 1, &(const char *){kernels}, NULL, &error);
    check(error, "create the program");
    check(clBuildProgram(program, 1, &device, options, NULL, NULL), "build the program");
    blur = clCreateKernel(program, "blur_axis", &error);
    check(error, "create a kernel");
    grade = clCreateKernel(program, "unsharp_and_map", &error);
    check(error, "create a kernel");

    upload = open_queue(device, "upload");
    compute = open_queue(device, "compute");
    download = open_queue(device, "download");
    half_blurred = create_buffer(PIXELS);
    blurred = create_buffer(PIXELS);
    curve_buffer = create_buffer(LEVELS);
    for (int i = 0; i < IN_FLIGHT; i++) {
        slots[i].turn = i * STAGES + DECODE;
        slots[i].input = create_buffer(PIXELS);
        slots[i].output = create_buffer(PIXELS);
    }
}

static void tear_down(void)
{
    close_queue(upload);
    close_queue(compute);
    close_queue(download);
    for (int i = 0; i < IN_FLIGHT; i++) {
        clReleaseMemObject(slots[i].input);
        clReleaseMemObject(slots[i].output);
    }
    clReleaseMemObject(half_blurred);
    clReleaseMemObject(blurred);
    clReleaseMemObject(curve_buffer);
    clReleaseKernel(blur);
    clReleaseKernel(grade);
    clReleaseProgram(program);
    clReleaseContext(context);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument)) {
        fputs("tandem-demo: cannot start a thread\n", stderr);
        exit(1);
    }
    return thread;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    bool fixed = argc == 2 && !strcmp(argv[1], "--fixed");
    if (argc > 1 && !fixed) {
        fputs("usage: tandem-demo [--fixed]\n", stderr);
        return 2;
    }
    tandem_thread_set_name("main");
    set_up();

    double begin = seconds();
    struct curve prepared[LOOKS];
    for (int look = 0; fixed && look < LOOKS; look++)
        prepared[look] = build_tone_curve(look);

    struct totals totals = {0};
    int first_frames[DECODERS];
    pthread_t threads[DECODERS + 1];
    for (int i = 0; i < DECODERS; i++) {
        first_frames[i] = i;
        threads[i] = start(decode, &first_frames[i]);
    }
    threads[DECODERS] = start(encode, &totals);
    for (int scene = 0; scene < FRAMES / SCENE_FRAMES; scene++)
        submit_scene(scene, fixed ? prepared : NULL);
    for (int i = 0; i <= DECODERS; i++)
        pthread_join(threads[i], NULL);
    double took = seconds() - begin;
    tear_down();

    printf("%d frames in %.2f s (%.0f a second), checksum %08x, %d wrong pixels\n", FRAMES, took,
           FRAMES / took, totals.checksum, totals.wrong_pixels);
    return totals.wrong_pixels != 0;
}
