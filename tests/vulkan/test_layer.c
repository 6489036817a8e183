/* What the layer finds in programs that know nothing of Tandem. */
#include "tests/vulkan/support.h"

/* The attributes that have keys, as "key=value " for each. */
static const char *keyed(const struct zone *zone)
{
    const char *text = "";
    struct reader in = reader_of(zone->attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct bytes value = attribute.payload;
        const char *key = (const char *)bytes_next_text(&value).data;
        struct reader number = reader_of(value);
        if (attribute.type == ATTRIBUTE_NUMBER)
            text = keep(text_format("%s%s=%lu ", text, key, get_varint(&number)), free);
        if (attribute.type == ATTRIBUTE_STRING)
            text = keep(text_format("%s%s=%.*s ", text, key, (int)value.size, value.data), free);
    }
    return text;
}

static void assert_zone(const struct loaded *loaded, const char *name, enum gpu_work work,
                        const char *attributes)
{
    const struct zone *zone = gpu_zone(loaded, name, 0);
    assert_int_equal(zone->span.work, work);
    assert_string_equal(keyed(zone), attributes);
}

static const char *gpu_tree(const struct loaded *loaded)
{
    return zone_tree(loaded, gpu_zone(loaded, "vkQueueSubmit", 0)->track);
}

static void commands_labels_and_names_are_found(void **)
{
    const char *alone = run_ok(VALIDATED "vulkan-program commands bare").out;
    const struct loaded *loaded = record_cleanly(VALIDATED LAYER, "commands bare");
    assert_string_equal(run_ok("cat printed").out, alone);
    assert_string_equal(gpu_tree(loaded),
                        "job(vkQueueSubmit(vkCmdDispatch across(logistic vkCmdCopyBuffer "
                        "shadows(inside))) "
                        "vkQueueSubmit(vkCmdClearColorImage vkCmdCopyImageToBuffer))");
    assert_zone(loaded, "vkQueueSubmit", GPU_WORK_ZONE, "command buffer=opening ");
    assert_zone(loaded, "logistic", GPU_WORK_KERNEL, "groups=3x1x1 ");
    assert_zone(loaded, "vkCmdCopyBuffer", GPU_WORK_COPY, "from=values to=values bytes=128 ");
    assert_zone(loaded, "shadows", GPU_WORK_DRAW, "width=32 height=16 ");
    assert_zone(loaded, "vkCmdClearColorImage", GPU_WORK_FILL, "to=picture ranges=1 ");
    assert_zone(loaded, "vkCmdCopyImageToBuffer", GPU_WORK_COPY,
                "from=picture to=values texels=128 ");

    const struct zone *across = gpu_zone(loaded, "across", 0);
    struct reader color = reader_of(trace_attribute(across->attributes, ATTRIBUTE_COLOR));
    assert_int_equal(get_varint(&color), 0xff00ff);
    assert_string_equal(across->track->name, "main queue");
    assert_string_equal(zone_tree(loaded, across->span.origin),
                        "vkQueueSubmit vkWaitForFences vkQueueSubmit vkWaitForFences "
                        "vkDeviceWaitIdle");
    const struct zone *call = find_zone(loaded, "vkQueueSubmit");
    assert_in_range(across->span.submit_ns, call->start_ns, call->end_ns);
}

static void a_suspended_pass_is_one_zone(void **)
{
    const struct loaded *loaded = record(VALIDATED LAYER, "suspended bare 1.3");
    assert_gpu_zones(loaded, "vkCmdBeginRendering", 1);
    assert_gpu_zones(loaded, "begins in the gap", 1);
    assert_gpu_zones(loaded, "ends in the gap", 0);
    assert_int_equal(count_problems(loaded, "no timestamp is allowed"), 1);
    assert_int_equal(count_problems(loaded, ""), 1);
}

static void repeated_secondaries_are_skipped_and_counted(void **)
{
    const struct loaded *loaded = record(VALIDATED LAYER, "repeated bare");
    assert_string_equal(gpu_tree(loaded), "vkQueueSubmit(vkCmdFillBuffer vkCmdBeginRenderPass)");
    assert_int_equal(count_problems(loaded, "ran twice at once"), 1);
    assert_int_equal(count_problems(loaded, "no timestamp is allowed"), 2);
}

static uint64_t submit_id(const struct loaded *loaded, size_t index)
{
    return gpu_zone(loaded, "vkQueueSubmit", index)->span.id;
}

static void timelines_and_fences_give_causes(void **)
{
    const struct loaded *loaded = record_cleanly(VALIDATED LAYER, "timeline bare 1.3");
    assert_gpu_zones(loaded, "vkCmdFillBuffer", 3);
    struct events causes = events_of(loaded, EVENT_GPU_DEPENDENCY);
    assert_int_equal(causes.count, 2);
    for (size_t i = 0; i < causes.count; i++) {
        assert_int_equal(causes.items[i].fields[DEPENDENCY_SPAN], submit_id(loaded, i + 1));
        assert_int_equal(causes.items[i].fields[DEPENDENCY_ON_SPAN], submit_id(loaded, i));
    }
    struct events waits = events_of(loaded, EVENT_GPU_HOST_WAIT);
    assert_int_equal(waits.count, 3);
    assert_int_equal(waits.items[0].fields[HOST_WAIT_SPAN], submit_id(loaded, 1));
    assert_int_equal(waits.items[1].fields[HOST_WAIT_SPAN], submit_id(loaded, 2));
    assert_int_equal(waits.items[2].fields[HOST_WAIT_CONTEXT], 0);
}

/* The transfer queue needs host query reset, which neither form of the program asks for. */
static void several_queues_wait_for_each_other(void **)
{
    static const char *const runs[] = {"queues bare", "queues bare 1.3"};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        const struct loaded *loaded = record(VALIDATED_FAULTS("queues") LAYER, runs[i]);
        assert_gpu_zones(loaded, "vkCmdCopyBuffer", 80);
        assert_gpu_zones(loaded, "stage", 80);
        assert_int_equal(count_problems(loaded, "its queue cannot be"), 20);
        assert_int_equal(count_problems(loaded, ""), 20);
        struct events causes = events_of(loaded, EVENT_GPU_DEPENDENCY);
        assert_int_equal(causes.count, 60);
        for (size_t k = 0; k < causes.count; k++) {
            size_t earlier = k % 3 * 20 + k / 3;
            const uint64_t *fields = causes.items[k].fields;
            assert_int_equal(fields[DEPENDENCY_ON_SPAN], submit_id(loaded, earlier));
            assert_int_equal(fields[DEPENDENCY_SPAN], submit_id(loaded, earlier + 20));
        }
    }
}

static void a_buffer_on_two_queues_at_once_is_counted(void **)
{
    const struct loaded *loaded = record(VALIDATED_FAULTS("queues") LAYER, "contended bare 1.3");
    assert_gpu_zones(loaded, "vkQueueSubmit", 3);
    assert_gpu_zones(loaded, "vkCmdDispatch", 1);
    assert_int_equal(count_problems(loaded, "ran twice at once"), 2);
}

int main(void)
{
    use_lavapipe();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(commands_labels_and_names_are_found),
        SCRATCH_TEST(a_suspended_pass_is_one_zone),
        SCRATCH_TEST(repeated_secondaries_are_skipped_and_counted),
        SCRATCH_TEST(timelines_and_fences_give_causes),
        SCRATCH_TEST(several_queues_wait_for_each_other),
        SCRATCH_TEST(a_buffer_on_two_queues_at_once_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
