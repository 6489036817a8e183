/* Uses ITT through Intel's own header and static library, and knows nothing of Tandem. */
#define INTEL_ITTNOTIFY_API_PRIVATE /* for __itt_api_version */
#include <ittnotify.h>

#include "tests/support/scenario.h"

#define NAME(text) (__itt_string_handle_create(text))

static __itt_domain *domain;

static void task(const char *name)
{
    __itt_task_begin(domain, __itt_null, __itt_null, NAME(name));
}

__attribute__((visibility("default"))) void exported_function(void)
{
}

static void tasks(void)
{
    /* These are made before the first event loads the collector. */
    __itt_string_handle *early = NAME("early");
    __itt_counter counter = __itt_counter_create("count", "app");
    __itt_task_begin(domain, __itt_null, __itt_null, early);
    __itt_thread_set_name("boss");
    REQUIRE(NAME("late") == NAME("late") && __itt_api_version());

    __itt_domain *other = __itt_domain_create("other"), *again = __itt_domain_create("app");
    __itt_task_begin(other, __itt_null, __itt_null, early);
    __itt_task_end(other);
    __itt_task_begin_fn(again, __itt_null, __itt_null, (void *)exported_function);
    __itt_task_end(domain);
    other->flags = 0;
    __itt_task_begin(other, __itt_null, __itt_null, NAME("disabled"));
    __itt_task_end(other);
    __itt_marker(domain, __itt_null, NAME("here"), __itt_scope_track);
    __itt_counter_inc(counter);
    __itt_counter_inc_delta(__itt_counter_create("count", "app"), 4);
    __itt_task_end(again);
    __itt_task_end(domain);
    task("never ended");
}

static void *end_elsewhere(void *id)
{
    __itt_task_end_overlapped(domain, *(__itt_id *)id);
    return NULL;
}

static void overlapped(void)
{
    __itt_id first = __itt_id_make(&first, 1), second = __itt_id_make(&first, 2);
    __itt_task_begin_overlapped(domain, first, __itt_null, NAME("first"));
    __itt_task_begin_overlapped(domain, second, __itt_null, NAME("second"));
    __itt_metadata_str_add(domain, first, NAME("key"), "text", 0);
    pthread_join(start_thread(end_elsewhere, &first), NULL);
    __itt_region_begin(domain, first, __itt_null, NAME("region"));
    __itt_task_end_overlapped(domain, second);
    __itt_region_end(domain, first);
    __itt_event event = __itt_event_create("event and more", 5);
    __itt_event_start(event);
    __itt_event_end(event);
    __itt_event_start(__itt_event_create("tick", 4));
}

static void metadata(void)
{
    __itt_id outer = __itt_id_make(&outer, 0);
    __itt_task_begin(domain, outer, __itt_null, NAME("outer"));
    task("inner");
    __itt_metadata_add(domain, outer, NAME("u64"), __itt_metadata_u64, 1, &(uint64_t){7});
    __itt_metadata_add(domain, __itt_null, NAME("s16"), __itt_metadata_s16, 2,
                       ((int16_t[]){-1, 2}));
    __itt_metadata_add_with_scope(domain, __itt_scope_task, NAME("real"), __itt_metadata_double, 1,
                                  &(double){0.5});
    __itt_metadata_str_add(domain, __itt_null, NAME("text"), "abcdef", 3);
    __itt_formatted_metadata_add(domain, NAME("%s %d"), "tile", 4);
    __itt_metadata_str_add_with_scope(domain, __itt_scope_global, NAME("version"), "1.0", 0);
    __itt_metadata_add(domain, __itt_null, NAME("bad"), __itt_metadata_unknown, 1, &outer);
    __itt_task_end(domain);
    __itt_task_end(domain);
    __itt_metadata_add(domain, __itt_null, NAME("alone"), __itt_metadata_float, 1, &(float){2});
}

static void others(void)
{
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_begin_v3(domain, NULL);
    __itt_frame_end_v3(domain, NULL);
    __itt_frame_end_v3(domain, NULL);
    __itt_timestamp begin = __itt_get_timestamp();
    __itt_frame_submit_v3(domain, NULL, begin, __itt_timestamp_none);

    __itt_counter load = __itt_counter_create_v3(domain, "load", __itt_metadata_float);
    __itt_counter_set_value_v3(load, &(float){0.25F});
    __itt_counter_set_value(__itt_counter_create_typed("level", NULL, __itt_metadata_s32),
                            &(int32_t){-4});
    __itt_counter_inc_delta_v3(domain, NAME("items"), 3);
    __itt_counter_dec_v3(domain, NAME("items"));

    int mutex, barrier;
    __itt_sync_create(&mutex, "Mutex", "queue", __itt_attr_mutex);
    __itt_sync_prepare(&mutex), __itt_sync_cancel(&mutex);
    __itt_sync_prepare(&mutex), __itt_sync_acquired(&mutex), __itt_sync_releasing(&mutex);
    __itt_sync_rename(&mutex, "renamed");
    __itt_sync_destroy(&mutex);
    __itt_sync_create(&barrier, NULL, "step", __itt_attr_barrier);
    __itt_sync_releasing(&barrier), __itt_sync_prepare(&barrier), __itt_sync_acquired(&barrier);
    __itt_sync_destroy(&barrier);
    /* Undeclared: as oneTBB orders its tasks, as LLVM's OpenMP waits on a flag, and a real lock. */
    __itt_sync_releasing(&mutex), __itt_sync_acquired(&mutex);
    __itt_fsync_prepare(&mutex), __itt_fsync_acquired(&mutex);
    __itt_sync_prepare(&mutex), __itt_sync_acquired(&mutex), __itt_sync_releasing(&mutex);

    void *block = &mutex;
    __itt_heap_allocate_end(__itt_heap_function_create("take", "arena"), &block, 4, 0);
    __itt_heap_free_begin(__itt_heap_function_create("give", "arena"), block);
}

static void pauses(void)
{
    task("across");
    __itt_pause();
    task("unseen");
    __itt_resume();
    task("seen");
    for (int i = 0; i < 3; i++)
        __itt_task_end(domain);
    __itt_detach();
    __itt_resume();
    task("detached");
}

static void read_microseconds(__itt_clock_info *info, void *)
{
    *info = (__itt_clock_info){1000000, clock_read_ns(CLOCK_MONOTONIC_RAW) / 1000};
}

/* Prints the times that it gives. */
static void clocks(void)
{
    __itt_thread_set_name("loads the collector");
    __itt_clock_domain *clock = __itt_clock_domain_create(read_microseconds, NULL);
    unsigned long long begin = clock->info.clock_base + 10000, end = begin + 20000;
    sleep_ms(60);
    __itt_task_begin_ex(domain, clock, begin, __itt_null, __itt_null, NAME("earlier"));
    __itt_task_end_ex(domain, clock, end);
    printf("%llu000 %llu000\n", begin, end);
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {SCENARIO(tasks),    SCENARIO(overlapped),
                                           SCENARIO(metadata), SCENARIO(others),
                                           SCENARIO(pauses),   SCENARIO(clocks)};
    domain = __itt_domain_create("app");
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
