/* Frames, plots, messages, memory, locks, fibers, call stacks, pauses and scheduling. */
#include "tests/support/support.h"
#include "tool/analysis/replay.h"
#include "trace/format/clock.h"

#define MS INT64_C(1000000)

static const char *output;
static const struct trace_process *process;

static struct loaded *record(const char *options, const char *scenario)
{
    output =
        run_ok("tandem record --force -o t.tandem %s events-program %s", options, scenario).out;
    struct loaded *loaded = load("t.tandem");
    assert_int_equal(count_problems(loaded, ""), 0);
    process = loaded->trace->processes.items[0];
    return loaded;
}

static const char *info(void)
{
    return run_ok("tandem info t.tandem | tr -s ' '").out;
}

static void check_image(void *seen, const struct frame_image *image)
{
    assert_true(image->width == 200 && image->height == 100 && image->frames_ago == 1);
    for (size_t i = 0; i < 80000; i++)
        assert_int_equal(image->pixels[i], 99 - i / 800);
    *(bool *)seen = true;
}

static void frames(void **)
{
    struct trace *trace = record("", "frames")->trace;
    frame_series_list list = frames_replay(trace, process, NULL, NULL);
    assert_int_equal(list.count, 3);
    assert_true(list.items[0].main && list.items[0].count == 5 && list.items[1].count == 5);
    assert_true(list.items[0].max_ns >= 30 * MS);
    assert_true(!list.items[2].continuous && list.items[2].count == 1 &&
                list.items[2].unmatched == 1);
    frames_free(&list);
    bool seen = false;
    assert_int_equal(frame_images_replay(trace, process, TRACE_WHOLE, check_image, &seen), 1);
    assert_true(seen);
    const char *table = info();
    assert_contains(table, "6 frames");
    assert_contains(table, "\n tick 5 ");
    assert_contains(table, "\n version 7\n");
    assert_contains(table, "without its other edge load 1");
}

static void check_order(void *last_ns, const struct plot_point *point)
{
    assert_true(point->ns >= *(int64_t *)last_ns);
    *(int64_t *)last_ns = point->ns;
}

static void plots(void **)
{
    struct trace *trace = record("", "plots")->trace;
    plot_list list = plots_replay(trace, process, check_order, &(int64_t){0});
    assert_int_equal(list.count, 502);
    const struct plot *count = &list.items[0], *load = &list.items[1];
    assert_true(count->count == 40000 && count->min == -20000 && count->sum == -20000.0 * 20001);
    assert_true(load->count == 2 && load->min == 0.25 && load->last == 99.5);
    assert_true(load->style.unit == 2 && load->style.steps && load->style.color == 0xff0000);
    assert_true(list.items[501].count == 2 && list.items[501].max == 999);
    free(list.items);
    assert_contains(info(), "\n load 2 0.25 49.875 99.5 99.5\n");
}

static const char *message_stack(const char *path)
{
    return run_ok("tandem info %s --format json | sed -n '/disk is slow/,/]/p' | tr -d ' \\n'",
                  path)
        .out;
}

static void assert_resolved(const char *stack)
{
    const char *logger = strstr(stack, "[\"inlined_logger("),
               *outer = strstr(stack, ",\"outer_logger(");
    assert_true(logger && outer > logger);
    long line = strtol(strstr(logger, "events_program.c:") + strlen("events_program.c:"), NULL, 10);
    assert_contains(run_ok("sed -n %ldp " EVENTS_SOURCE, line).out, "disk is slow!");
    line = strtol(strstr(outer, "events_program.c:") + strlen("events_program.c:"), NULL, 10);
    assert_contains(run_ok("sed -n %ldp " EVENTS_SOURCE, line).out, "inlined_logger();");
}

static void messages_and_their_call_stacks(void **)
{
    run_ok("cp \"$(command -v events-program)\" app; export LD_LIBRARY_PATH=" LIBRARY_FOLDER
           "; tandem record -o t.tandem ./app messages && TANDEM_OUTPUT=bare ./app messages");
    assert_contains(info(), " app info started\n");
    assert_contains(info(), " app warning disk is slow\n");
    assert_resolved(message_stack("bare"));
    assert_contains(run_ok("tandem export t.tandem --format csv").out, ",outer_logger (");

    /* What `record` stored outlasts the program, and another program is never taken for it. */
    run_ok("cp \"$(command -v api-program)\" app");
    assert_resolved(message_stack("t.tandem"));
    assert_contains(message_stack("bare"), "[\"app+0x");
}

static void memory(void **)
{
    struct trace *trace = record("", "memory")->trace;
    memory_pool_list list = memory_replay(trace, process, NULL, NULL);
    const struct memory_pool *heap = &list.items[0], *arena = &list.items[1];
    assert_true(heap->allocations == 5 && heap->frees == 1 && heap->unknown_frees == 1);
    assert_true(heap->peak_bytes == 1005 && heap->live_bytes == 26 && heap->live.count == 2);
    assert_true(arena->peak_bytes == 40 && arena->live_bytes == 3 && !arena->double_allocations);
    memory_free(&list);
    assert_contains(info(), "\n Memory 3 21 bytes leaker (");
    assert_contains(info(), "freed that was not live Memory 1");
}

static void keep_last(void *last, const struct lock_interval *interval)
{
    *(struct lock_interval *)last = *interval;
}

static void locks(void **)
{
    struct trace *trace = record("", "locks")->trace;
    struct lock_interval last;
    lock_list list = locks_replay(trace, process, keep_last, &last);
    assert_int_equal(list.count, 2);
    const struct lock *table = &list.items[0], *second = &list.items[1];
    assert_true(table->acquisitions == 3 && table->contended == 2 && table->hold_ns >= 50 * MS);
    assert_int_equal(table->blames.count, 2); /* the readers do not block each other */
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(table->blames.items[i].holder->name, "writer");
        assert_in_range(table->blames.items[i].ns, 30 * MS, table->max_wait_ns);
    }
    assert_string_equal(second->name, "second");
    assert_true(second->acquisitions == 2 && !second->contended && last.unfinished &&
                !last.waiting);
    assert_string_equal(trace_site(process, last.site)->name, "marked");
    locks_free(&list);
    assert_contains(info(), "\n table reader writer ");
}

struct holds {
    struct lock_interval last;
    size_t count, overlaps;
};

static void follow_holds(void *context, const struct lock_interval *interval)
{
    struct holds *holds = context;
    if (interval->waiting)
        return;
    holds->count++;
    holds->overlaps +=
        interval->start_ns < holds->last.end_ns && holds->last.start_ns < interval->end_ns;
    holds->last = *interval;
}

static void exclusive_holds_never_overlap(void **)
{
    struct trace *trace = record("", "contended")->trace;
    struct holds holds = {};
    lock_list list = locks_replay(trace, process, follow_holds, &holds);
    locks_free(&list);
    assert_int_equal(holds.count, 400000);
    assert_int_equal(holds.overlaps, 0);
}

static void fibers(void **)
{
    struct loaded *loaded = record("", "fibers");
    const struct zone *job = find_zone(loaded, "job"), *idle = find_zone(loaded, "idle");
    assert_true(job->track->fiber && !job->track->unfinished);
    assert_string_equal(zone_tree(loaded, job->track), "job((suspended) after)");
    assert_string_equal(zone_tree(loaded, idle->track), "scheduler(idle)");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "brief work"), 3000);
    assert_int_equal(job->track->runs.count, 2);
    assert_string_equal(job->track->runs.items[0].thread->name, "first");
    assert_string_equal(job->track->runs.items[1].thread->name, "second");
    int64_t suspended_ns = trace_suspended_ns(job->track, job->start_ns, job->end_ns);
    assert_in_range(suspended_ns, 40 * MS, job->end_ns - job->start_ns - job->self_ns);
    assert_contains(run_ok("tandem stats t.tandem --format json | grep '\"job\"'").out,
                    keep(text_format("\"suspended_ns\": %ld,", suspended_ns), free));
}

static void a_pause_leaves_everything_consistent(void **)
{
    struct loaded *loaded = record("", "pauses");
    assert_string_equal(output, "10");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]), "begun before after");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[1]), "kernel");
    assert_int_equal(process->pauses.count, 1);
    assert_true(process->pauses.items->end_ns - process->pauses.items->start_ns >= 20 * MS);
    assert_false(trace_event_types(process) & (EVENT_BIT(EVENT_PLOT) | EVENT_BIT(EVENT_ALLOC)));
    struct lock_interval hold;
    lock_list list = locks_replay(loaded->trace, process, keep_last, &hold);
    assert_int_equal(hold.end_ns, process->pauses.items->start_ns);
    locks_free(&list);
    assert_contains(info(), "\n Frames 0 ");
    assert_contains(info(), "Nothing was dropped or misused");
}

static void capture_ranges(void **)
{
    struct loaded *loaded = record("--capture-range zone:step --skip 3 --count 2", "steps");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]),
                        "step(inner) step(special)");
    assert_int_equal(trace_attribute(loaded->zones.items->attributes, ATTRIBUTE_VALUE).data[0], 3);
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "other thread"), 2);
    assert_int_equal(count_zones(record("--capture-range zone:step", "steps"), TRACK_THREAD, NULL),
                     18);
    loaded = record("--capture-range zone:special", "steps");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]), "special");
    assert_contains(run_ok("tandem record --capture-range zone:typo events-program steps").err,
                    "paused throughout");
    assert_int_equal(run("tandem record --skip 1 true").status, 2);
    assert_int_equal(run("tandem record --capture-range step true").status, 2);
}

static void delay_and_duration(void **)
{
    uint64_t before_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    /* Neither of these supports threads in the child of a threaded process. */
#if defined(__SANITIZE_THREAD__) || EMULATED
    struct loaded *loaded = record("--delay 1s --duration 500ms", "ticks");
#else
    struct loaded *loaded = record("--delay 1s --duration 500ms", "ticks fork");
    assert_int_equal(loaded->trace->tracks.count, 2);
#endif
    assert_true(loaded->zones.count > 0);
    /* The drain makes the change, so on a busy machine it may come late, but never early. */
    for (size_t i = 0; i < loaded->zones.count; i++)
        assert_in_range(loaded->zones.items[i].start_ns, before_ns + 995 * MS,
                        loaded->trace->start_ns + 1800 * MS);
}

static void manual_start_and_stop(void **)
{
    assert_string_equal(run_ok("events-program manual").out, "60050");
    assert_string_equal(run_ok("ls . spool").out, ".:\nmanual.tandem\nspool\n\nspool:\n");
    struct loaded *loaded = load("manual.tandem");
    assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[0]),
                        "open at the stop?(other thread)");
    assert_string_equal(run_ok("events-disabled manual").out, "00000");
}

static void running_or_blocked(void **)
{
    /* LeakSanitizer's helper processes would have the programs' names. */
    run_ok("ASAN_OPTIONS=detect_leaks=0 tandem record -o t.tandem sh -c "
           "'(events-disabled works_then_sleeps; true) & events-program works_then_sleeps; wait'");
    const struct trace *trace = load("t.tandem")->trace;
    size_t annotated = 0, plain = 0;
    for (size_t i = 0; i < trace->usage.count; i++) {
        const struct trace_usage *usage = &trace->usage.items[i];
        if (usage->pid != usage->tid || strncmp(usage->name, "events-", 7) != 0)
            continue;
        const struct trace_usage_sample *last = &usage->samples.items[usage->samples.count - 1];
        assert_true(last->minor_faults >= 2000);
        assert_in_range(last->running_ns, 145 * MS, 300 * MS);
        assert_true(usage->samples.count >= 4);
        assert_true(last->ns - usage->samples.items->ns - last->running_ns - last->queued_ns >
                    50 * MS);
        annotated += usage->track == trace->tracks.items[0];
        plain += !usage->process;
    }
    assert_true(annotated == 1 && plain == 1);
    assert_contains(info(), "\n events-disabled events-disabled ");
}

static void an_orphan_is_sampled_too(void **)
{
    /* It does not exec, during which its environment would look empty for a moment. */
    run_ok("tandem record -o t.tandem sh -c '( (printf orphan >/proc/self/comm; sleep 0.5; true) & "
           ") | cat'");
    assert_contains(info(), "\n orphan orphan ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(frames),
                                       SCRATCH_TEST(plots),
                                       SCRATCH_TEST(messages_and_their_call_stacks),
                                       SCRATCH_TEST(memory),
                                       SCRATCH_TEST(locks),
                                       SCRATCH_TEST(exclusive_holds_never_overlap),
                                       SCRATCH_TEST(fibers),
                                       SCRATCH_TEST(a_pause_leaves_everything_consistent),
                                       SCRATCH_TEST(capture_ranges),
                                       SCRATCH_TEST(delay_and_duration),
                                       SCRATCH_TEST(manual_start_and_stop),
                                       SCRATCH_TEST(running_or_blocked),
                                       SCRATCH_TEST(an_orphan_is_sampled_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
