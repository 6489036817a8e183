/* Unmodified OpenCL programs under `tandem record`. */
#include "tests/opencl/traces.h"

#define FAKE_LOADER_FOLDER TEST_PROGRAMS "/cl-fake-loader"

/* Runs the scenario with and without the layer, and checks that it cannot tell. */
static const struct loaded *record_unseen(const char *scenario)
{
    struct outcome bare = run("cl-plain %s", scenario);
    struct outcome layered = run(WITH_LAYER "cl-plain %s", scenario);
    assert_string_equal(bare.err, "");
    assert_string_equal(layered.out, bare.out);
    assert_int_equal(layered.status, bare.status);
    return load_checked();
}

static const struct loaded *record(const char *scenario)
{
    run_ok(WITH_LAYER "cl-plain %s", scenario);
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_problems(loaded, ""), 0);
    return loaded;
}

/* A line for each GPU zone: its name, its kind and its attributes. */
static const char *list_commands(const struct loaded *loaded)
{
    static const char *const works[] = {"zone", "kernel", "copy", "fill", "draw", "wait"};
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track->kind != TRACK_GPU)
            continue;
        fprintf(out, "%s %s", zone->name, works[zone->span.work]);
        struct reader in = reader_of(zone->attributes);
        for (struct attribute attribute; attribute_next(&in, &attribute);) {
            struct bytes value = attribute.payload, key = bytes_next_text(&value);
            struct reader number = reader_of(value);
            fprintf(out, ", %.*s ", (int)key.size, key.data);
            if (attribute.type == ATTRIBUTE_NUMBER)
                fprintf(out, "%llu", (unsigned long long)get_varint(&number));
            else
                fwrite(value.data, 1, value.size, out);
        }
        fputc('\n', out);
    }
    fclose(out);
    return keep(text, free);
}

static void every_command_is_named_and_described(void **)
{
    const struct loaded *loaded = record_unseen("commands");
    assert_string_equal(
        list_commands(loaded),
        "clEnqueueWriteBuffer copy, bytes 100, direction host to device, blocking 0\n"
        "count kernel, global 8x4, local 2x1\n"
        "twice kernel\n"
        "clEnqueueFillBuffer fill, bytes 64\n"
        "clEnqueueCopyBuffer copy, bytes 32, direction device to device\n"
        "clEnqueueWriteBufferRect copy, bytes 24, direction host to device, blocking 1\n"
        "clEnqueueCopyBufferRect copy, bytes 24, direction device to device\n"
        "clEnqueueReadBufferRect copy, bytes 24, direction device to host, blocking 1\n"
        "clEnqueueMapBuffer copy, bytes 16, direction device to host, blocking 1\n"
        "clEnqueueUnmapMemObject copy\n"
        "clEnqueueMigrateMemObjects copy, direction host to device\n"
        "clEnqueueReadBuffer copy, bytes 8, direction device to host, blocking 1\n"
        "clEnqueueWriteImage copy, bytes 32, direction host to device, blocking 1\n"
        "clEnqueueFillImage fill, bytes 32\n"
        "clEnqueueCopyImage copy, bytes 32, direction device to device\n"
        "clEnqueueCopyImageToBuffer copy, bytes 32, direction device to device\n"
        "clEnqueueCopyBufferToImage copy, bytes 32, direction device to device\n"
        "clEnqueueReadImage copy, bytes 32, direction device to host, blocking 1\n"
        "clEnqueueMapImage copy, bytes 32, direction device to host, blocking 1\n"
        "clEnqueueUnmapMemObject copy\n"
        "clEnqueueSVMMemFill fill, bytes 128\n"
        "clEnqueueSVMMemcpy copy, bytes 128, blocking 0\n"
        "clEnqueueSVMMap copy, bytes 256, direction device to host, blocking 1\n"
        "clEnqueueSVMUnmap copy\n"
        "clEnqueueNativeKernel kernel\n"
        "clEnqueueMarker wait\n"
        "clEnqueueMarkerWithWaitList wait\n"
        "clEnqueueBarrierWithWaitList wait\n");
    assert_int_equal(count_problems(loaded, ""), 0);
    const char *calls = zone_tree(loaded, loaded->trace->tracks.items[0]);
    assert_contains(calls, "clCreateContext clBuildProgram clCreateBuffer clCreateCommandQueue");
    assert_contains(calls, "clEnqueueWriteBuffer clEnqueueNDRangeKernel clEnqueueTask");
    assert_contains(calls, "clEnqueueBarrierWithWaitList clFinish");
}

static void queries_do_not_show_the_profiling(void **)
{
    assert_int_equal(count_zones(record_unseen("queries"), TRACK_GPU, NULL), 6);
}

static void errors_are_passed_on_and_counted(void **)
{
    const struct loaded *loaded = record_unseen("errors");
    assert_int_equal(count_problems(loaded, "enqueue failed"), 5);
    assert_int_equal(only_gpu_track(loaded)->untimed, 5);
    assert_int_equal(only_gpu_track(loaded)->unfinished, 0);
}

static void a_thousand_contexts_come_and_go(void **)
{
    const struct loaded *loaded = record("churn");
    assert_int_equal(count_gpu_tracks(loaded), 1000);
    assert_int_equal(count_zones(loaded, TRACK_GPU, NULL), 1000);
}

static void a_reused_kernel_handle_gets_its_new_name(void **)
{
    const struct loaded *loaded = record("kernels");
    assert_int_equal(count_zones(loaded, TRACK_GPU, "count"), 100);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "twice"), 100);
}

static void work_on_a_released_queue_is_collected(void **)
{
    assert_int_equal(count_zones(record("released"), TRACK_GPU, "count"), 1);
}

struct events {
    struct trace_event items[4];
    size_t count;
};

static bool add_event(void *context, const struct trace_track *, const struct trace_event *event,
                      const struct bytes *)
{
    struct events *events = context;
    events->items[events->count++] = *event;
    return events->count < COUNT_OF(events->items);
}

static struct events find_events(const struct loaded *loaded, enum event_type type)
{
    struct events events = {0};
    struct trace_cursor *cursor = trace_cursor_create(loaded->trace);
    trace_scan_events(cursor, loaded->trace->processes.items[0], type, add_event, &events);
    trace_cursor_destroy(cursor);
    return events;
}

static void wait_lists_and_waits_are_recorded(void **)
{
    const struct loaded *loaded = record("causes");
    uint64_t kernel = find_gpu_zone(loaded, "count")->span.id;
    uint64_t read = find_gpu_zone(loaded, "clEnqueueReadBuffer")->span.id;
    uint64_t write = find_gpu_zone(loaded, "clEnqueueWriteBuffer")->span.id;
    struct events dependencies = find_events(loaded, EVENT_GPU_DEPENDENCY);
    assert_int_equal(dependencies.count, 1);
    assert_int_equal(dependencies.items[0].fields[DEPENDENCY_SPAN], read);
    assert_int_equal(dependencies.items[0].fields[DEPENDENCY_ON_SPAN], kernel);

    struct events waits = find_events(loaded, EVENT_GPU_HOST_WAIT);
    const uint64_t expected[][2] = {{2, read}, {1, 0}, {2, write}};
    assert_int_equal(waits.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(waits.items[i].fields[HOST_WAIT_CONTEXT], expected[i][0]);
        assert_int_equal(waits.items[i].fields[HOST_WAIT_SPAN], expected[i][1]);
    }
}

static void a_held_command_delays_no_other(void **)
{
    assert_int_equal(run(WITH_LAYER "cl-zones held").status, 128 + 9);
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_zones(loaded, TRACK_GPU, "later"), 100);
    assert_true(count_zones(loaded, TRACK_GPU, "count") >= 100);
    assert_true(find_gpu_zone(loaded, "clEnqueueMarkerWithWaitList")->unfinished);
}

static void macros_under_the_layer_share_its_track(void **)
{
    run_ok(WITH_LAYER "cl-zones tree");
    const struct loaded *loaded = load_checked();
    const struct trace_track *track = only_gpu_track(loaded);
    assert_string_equal(track->name, "main queue");
    assert_string_equal(zone_tree(loaded, track),
                        "frame(upload(clEnqueueWriteBuffer) solve(step(count) step(count)) "
                        "download(clEnqueueReadBuffer))");
    assert_int_equal(find_gpu_zone(loaded, "step")->self_ns, 0);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void zones_under_the_layer_land_on_the_truth(void **)
{
    const char *stamps = run_ok(WITH_LAYER "cl-zones truth").out;
    assert_true_times(load_checked(), "burst", stamps);
}

static void threads_under_the_layer_lose_nothing(void **)
{
    run_ok(WITH_LAYER "cl-zones threads");
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_zones(loaded, TRACK_GPU, "count"), 2000);
    assert_int_equal(count_zones(loaded, TRACK_GPU, NULL), 10000);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void extension_functions_are_timed_or_reported(void **)
{
    struct outcome outcome = run_ok(WITH_LAYER "sh -c 'OPENCL_LAYERS=" FAKE_LAYER
                                               ":$OPENCL_LAYERS exec cl-plain extensions'");
    assert_string_equal(outcome.out, "5\n");
    const struct loaded *loaded = load_checked();
    assert_string_equal(list_commands(loaded),
                        "clEnqueueMemFillINTEL fill, bytes 128\n"
                        "clEnqueueMemcpyINTEL copy, bytes 128, blocking 0\n");
    assert_int_equal(count_problems(loaded, "does not time"), 1);
}

static void a_command_buffer_is_one_zone(void **)
{
    const struct loaded *loaded = record_unseen("command-buffer");
    assert_string_equal(zone_tree(loaded, only_gpu_track(loaded)),
                        "clEnqueueCommandBufferKHR clEnqueueReadBuffer");
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void the_users_layers_and_child_processes_keep_working(void **)
{
    assert_string_equal(run_ok(ON_FAKE("log") WITH_LAYER "cl-plain parent").out,
                        "launch without an event\nlaunch without an event\n");
    const struct loaded *loaded = load_checked();
    assert_int_equal(loaded->trace->processes.count, 2);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "count"), 2);
}

static void a_loader_that_ignores_layers_is_replaced(void **)
{
    assert_int_not_equal(run("LD_LIBRARY_PATH=" FAKE_LOADER_FOLDER " cl-plain once").status, 0);
    run_ok("LD_LIBRARY_PATH=" FAKE_LOADER_FOLDER " " WITH_LAYER "cl-plain once");
    assert_int_equal(count_zones(load_checked(), TRACK_GPU, "count"), 1);
    assert_string_equal(run_ok("ls").out, "spool\nt.tandem\n");
}

static void one_that_cannot_be_replaced_is_reported(void **)
{
    struct outcome outcome =
        run_ok(WITH_LAYER "cl-plain --loader " FAKE_LOADER_FOLDER "/libOpenCL.so.1");
    assert_contains(outcome.err, "loader ignores layers; run the program with ocl-icd");
    assert_null(strstr(run_ok(WITH_LAYER "true").err, "OpenCL"));
}

static void clpeak_gives_as_many_kernels_as_it_ran(void **)
{
    const char *out = run_ok(WITH_LAYER "env " FOREIGN_PROGRAM " clpeak --kernel-latency").out;
    size_t devices = 0;
    for (; (out = strstr(out, "Kernel launch latency")); out++)
        devices++;
    assert_true(devices > 0);
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "clEnqueueNDRangeKernel"), devices * 20002);
    assert_int_equal(count_zones(loaded, TRACK_GPU, NULL), devices * 20002);
    assert_int_equal(count_problems(loaded, ""), 0);
}

static void the_demo_is_right_with_and_without_its_stall(void **)
{
    const char *checksum = strstr(run_ok("tandem-demo --fixed").out, "checksum");
    assert_contains(checksum, " 0 wrong pixels");
    assert_contains(run_ok(WITH_LAYER "tandem-demo").out, checksum);
    const struct loaded *loaded = load_checked();
    assert_int_equal(count_gpu_tracks(loaded), 3);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "filter frame"), 120);
    assert_int_equal(count_zones(loaded, TRACK_GPU, "blur_axis"), 240);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "build tone curve"), 12);
    assert_int_equal(count_problems(loaded, ""), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_command_is_named_and_described),
        SCRATCH_TEST(queries_do_not_show_the_profiling),
        SCRATCH_TEST(errors_are_passed_on_and_counted),
        SCRATCH_TEST(a_thousand_contexts_come_and_go),
        SCRATCH_TEST(a_reused_kernel_handle_gets_its_new_name),
        SCRATCH_TEST(work_on_a_released_queue_is_collected),
        SCRATCH_TEST(wait_lists_and_waits_are_recorded),
        SCRATCH_TEST(a_held_command_delays_no_other),
        SCRATCH_TEST(macros_under_the_layer_share_its_track),
        SCRATCH_TEST(zones_under_the_layer_land_on_the_truth),
        SCRATCH_TEST(threads_under_the_layer_lose_nothing),
        SCRATCH_TEST(extension_functions_are_timed_or_reported),
        SCRATCH_TEST(a_command_buffer_is_one_zone),
        SCRATCH_TEST(the_users_layers_and_child_processes_keep_working),
        SCRATCH_TEST(a_loader_that_ignores_layers_is_replaced),
        SCRATCH_TEST(one_that_cannot_be_replaced_is_reported),
        SCRATCH_TEST(clpeak_gives_as_many_kernels_as_it_ran),
        SCRATCH_TEST(the_demo_is_right_with_and_without_its_stall),
    };
    return cmocka_run_group_tests(tests, set_up_sanitizers, NULL);
}
