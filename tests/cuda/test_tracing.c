/* Unmodified programs under `tandem record`. */
#include "tests/cuda/support.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MILLION "100000" /* the plain build runs them all */
#else
#define MILLION "1000000"
#endif

/* As "key=value" pairs, each followed by a semicolon. */
static const char *attributes_of(const struct zone *zone)
{
    char *text = keep(text_format("%s", ""), free);
    struct reader in = reader_of(zone->attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct bytes value = attribute.payload, key = bytes_next_text(&value);
        struct reader number = reader_of(value);
        text =
            attribute.type == ATTRIBUTE_NUMBER
                ? text_format("%s%s=%llu;", text, key.data, (unsigned long long)get_varint(&number))
                : text_format("%s%s=%.*s;", text, key.data, (int)value.size, value.data);
        keep(text, free);
    }
    return text;
}

struct events {
    struct trace_event items[16];
    const struct trace_track *threads[16];
    size_t count;
};

static bool add_event(void *context, const struct trace_track *thread,
                      const struct trace_event *event, const struct bytes *)
{
    struct events *events = context;
    events->threads[events->count] = thread;
    events->items[events->count++] = *event;
    return events->count < COUNT_OF(events->items);
}

static struct events events_of(const struct loaded *loaded, enum event_type type)
{
    struct events events = {0};
    struct trace_cursor *cursor = trace_cursor_create(loaded->trace);
    trace_scan_events(cursor, loaded->trace->processes.items[0], type, add_event, &events);
    trace_cursor_destroy(cursor);
    return events;
}

static void work_is_named_and_described(void **)
{
    record(UNMODIFIED, "mixed", "");
    verify("--no-zones");
    struct loaded *loaded = load("t.tandem");
    const struct zone *tick = gpu_zone(loaded, "tick", 0), *up = gpu_zone(loaded, "Memcpy HtoD", 0);
    assert_string_equal(attributes_of(tick), "grid=128x2x1;block=32x4x2;registers=16;shared=1088;");
    assert_string_equal(attributes_of(gpu_zone(loaded, "tick", 1)),
                        "grid=1x1x1;block=1x1x1;registers=16;shared=64;");
    assert_string_equal(attributes_of(up),
                        "bytes=65536;direction=host to device;blocking=0;pageable=0;");
    assert_string_equal(attributes_of(gpu_zone(loaded, "Memcpy DtoH", 0)),
                        "bytes=4096;direction=device to host;blocking=1;pageable=1;");
    assert_string_equal(attributes_of(gpu_zone(loaded, "Memset", 0)), "bytes=512;");
    assert_int_equal(tick->span.work, GPU_WORK_KERNEL);
    assert_int_equal(up->span.work, GPU_WORK_COPY);
    assert_int_equal(gpu_zone(loaded, "Memset", 0)->span.work, GPU_WORK_FILL);

    assert_string_equal(up->track->name, "GPU 0 stream 8");
    assert_string_equal(tick->track->name, "GPU 0 stream 9");
    assert_string_equal(up->track->device, "Test double 0");
    assert_contains(run_ok("tandem info t.tandem").out, "CUPTI");

    const char *freed = attributes_of(find_zone(loaded, "cuMemFree"));
    assert_contains(freed, "address=");
    assert_string_equal(attributes_of(find_zone(loaded, "cuMemAlloc")),
                        keep(text_format("bytes=1048576;%s", freed), free));
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "cuGraphLaunch"), 3);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "cuStreamSynchronize"), 1);
}

static void waits_name_their_causes(void **)
{
    record(UNMODIFIED, "mixed", "shuffle=1");
    struct loaded *loaded = load("t.tandem");

    /* The waits inside the capture are the graph's, and no stream's. */
    struct events causes = events_of(loaded, EVENT_GPU_DEPENDENCY);
    assert_int_equal(causes.count, 1);
    assert_int_equal(causes.items[0].fields[DEPENDENCY_SPAN], gpu_zone(loaded, "tick", 0)->span.id);
    assert_int_equal(causes.items[0].fields[DEPENDENCY_ON_SPAN],
                     gpu_zone(loaded, SPIN, 0)->span.id);

    struct events waits = events_of(loaded, EVENT_GPU_HOST_WAIT);
    static const char *const calls[] = {"cuStreamSynchronize", "cuEventSynchronize", "cuMemcpyDtoH",
                                        "cuCtxSynchronize"};
    const uint64_t awaited[] = {0, gpu_zone(loaded, SPIN, 3)->span.id,
                                gpu_zone(loaded, "Memcpy DtoH", 0)->span.id, 0};
    assert_int_equal(waits.count, COUNT_OF(calls));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const struct zone *call = find_zone(loaded, calls[i]);
        const uint64_t *fields = waits.items[i].fields;
        assert_ptr_equal(waits.threads[i], call->track);
        assert_in_range(trace_time_ns(call->track->process, fields[HOST_WAIT_BEGIN_TICKS]),
                        call->start_ns - 1, call->end_ns);
        assert_int_equal(fields[HOST_WAIT_SPAN], awaited[i]);
        assert_int_equal(fields[HOST_WAIT_CONTEXT] != 0, i < 3);
    }
}

static void every_layout_is_read(void **)
{
    static const char *const versions[] = {"version=18,shuffle=1", "version=28,shuffle=1",
                                           "version=130400,shuffle=1,buffer=512",
                                           "first_id=4294967280"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        record(UNMODIFIED, "mixed", versions[i]);
        verify("--no-zones");
    }
}

static void the_real_cupti_reads_the_doubles_buffers(void **)
{
    static const char *const scenarios[] = {"mixed", "places"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        record(UNMODIFIED, scenarios[i], "shuffle=1,real=" REAL_CUPTI);
        verify("--no-zones");
    }
    /* The comparison can fail: CUDA 13's CUPTI steps over no later version's records. */
    assert_contains(
        run(ON_DOUBLE "CUDA_DOUBLE=version=130400,real=" REAL_CUPTI " " UNMODIFIED " mixed").err,
        "reads this buffer differently");
}

static void devices_and_streams_get_tracks(void **)
{
    record(UNMODIFIED, "places", "");
    verify("--no-zones");
    struct loaded *loaded = load("t.tandem");
    size_t tracks = 0;
    for (size_t i = 0; i < loaded->trace->tracks.count; i++)
        tracks += loaded->trace->tracks.items[i]->kind == TRACK_GPU;
    assert_int_equal(tracks, 5); /* one made, two per-thread, and each device's legacy stream */
    const struct zone *peer = gpu_zone(loaded, "Memcpy PtoP", 0);
    assert_string_equal(peer->track->device, "Test double 1");
    assert_string_equal(attributes_of(peer), "bytes=256;direction=peer to peer;blocking=0;"
                                             "pageable=0;from_device=1;to_device=0;");
}

static void times_hold_under_drift_and_steps(void **)
{
    static const char *const clocks[] = {"drift=150", "drift=-80,step=-3000000000,step_at=130",
                                         "step=40000000000,step_at=60"};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        record(UNMODIFIED, "timed 50", clocks[i]);
        verify("--no-zones");
    }
}

static void a_capture_range_selects_by_launch(void **)
{
    record("tandem record --capture-range cuda -o t.tandem cuda-plain", "range", "shuffle=1");
    verify("--no-zones");
    record("tandem record --capture-range cuda -o t.tandem cuda-zoned", "range", "");
    verify("");
    struct loaded *loaded = load("t.tandem");
    assert_string_equal(gpu_zone(loaded, "part", 0)->track->name, "GPU 0 stream 8");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "cuGraphLaunch"), 1);
}

static void a_million_kernels_arrive_linked(void **)
{
    record(UNMODIFIED, "many " MILLION, "shuffle=1,first_id=4294900000");
    verify("--no-zones");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(work_is_named_and_described),
                                       SCRATCH_TEST(waits_name_their_causes),
                                       SCRATCH_TEST(every_layout_is_read),
                                       SCRATCH_TEST(the_real_cupti_reads_the_doubles_buffers),
                                       SCRATCH_TEST(devices_and_streams_get_tracks),
                                       SCRATCH_TEST(times_hold_under_drift_and_steps),
                                       SCRATCH_TEST(a_capture_range_selects_by_launch),
                                       SCRATCH_TEST(a_million_kernels_arrive_linked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
