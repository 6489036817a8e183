/* `tandem report`, on traces whose every time is known. */
#include <tandem/gpu.h>

#include "tests/report/script.h"

static void start(void)
{
    script_open((struct script_setup){0});
}

static json_t *report_until(double end_us)
{
    script_close("t", end_us);
    run_ok("tandem report t");
    return tandem_json("report t");
}

static uint64_t work_on(uint32_t queue, enum gpu_work work, double start_us, double end_us)
{
    return script_work((struct script_work){"work", 1, start_us, end_us, work, .queue = queue});
}

static void busy_times_are_unions(void **)
{
    start();
    work_on(1, GPU_WORK_KERNEL, 100, 400);
    work_on(1, GPU_WORK_KERNEL, 200, 300);
    work_on(2, GPU_WORK_COPY, 350, 500);
    work_on(1, GPU_WORK_WAIT, 500, 600);
    work_on(2, GPU_WORK_KERNEL, 600, 700);
    work_on(3, GPU_WORK_KERNEL, 100, 900);
    script_work((struct script_work){"range", 1, 100, 700, GPU_WORK_ZONE, .child_us = 300});
    json_t *report = report_until(1000), *device = json_at(report, "devices.0");
    assert_number(device, "span_ns", 600 * US);
    assert_number(device, "busy_ns", 500 * US);
    assert_number(device, "idle_ns", 100 * US);
    assert_number(device, "compute_ns", 400 * US);
    assert_number(device, "transfer_ns", 150 * US);
    assert_number(device, "overlap_ns", 50 * US);
    assert_number(device, "queues.0.busy_ns", 300 * US);
    assert_number(device, "queues.1.busy_ns", 250 * US);
    assert_number(device, "queues.1.idle_ns", 100 * US);
    assert_number(report, "devices.1.busy_ns", 800 * US);
}

static void a_gap_is_split_into_parts_that_add_up(void **)
{
    start();
    uint64_t other = work_on(3, GPU_WORK_KERNEL, 10, 9000);
    script_begin("step", 5);
    script_kernel(10, 20, 1000);
    script_begin("load", 500);
    script_zone("wait for batch", 2000, 6000);
    script_end(6500);
    script_end(7000);
    script_work((struct script_work){"kernel", 8000, 9200, 9500, GPU_WORK_KERNEL, .after = other});
    script_thread(2);
    script_zone("decode", 1000, 5000);
    json_t *report = report_until(10000), *device = json_at(report, "devices.0");
    assert_number(device, "idle_ns", 8200 * US);
    assert_number(device, "unsubmitted_ns", 7000 * US);
    assert_number(device, "waiting_ns", 1000 * US);
    assert_number(device, "latency_ns", 200 * US);
    const struct {
        const char *zone;
        int64_t us;
    } rows[] = {{"wait for batch", 4000}, {"load", 1500}, {"(no zone)", 1000}, {"step", 500}};
    json_t *idle = json_at(report, "gpu_idle");
    assert_int_equal(json_array_size(idle), COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_text(json_array_get(idle, i), "zone", rows[i].zone);
        assert_number(json_array_get(idle, i), "idle_ns", rows[i].us * US);
    }
    assert_text(idle, "0.meanwhile.0.thread", "loader");
    assert_text(idle, "0.meanwhile.0.zone", "decode");
    assert_number(idle, "0.meanwhile.0.ns", 3000 * US);
    assert_text(report, "findings.0.zone", "wait for batch");
    assert_text(report, "findings.0.file", "src/app.c");
    assert_number(report, "findings.0.track", 0);
    assert_number(report, "findings.0.start_ns", script_ticks(2000));
    assert_number(report, "findings.0.end_ns", script_ticks(6000));
    assert_contains(run_ok("tandem report t").out, "step > load > wait for batch");

    json_t *part = tandem_json("report t --from 3ms --to 4ms");
    assert_number(part, "devices.0.idle_ns", 1000 * US);
    assert_number(part, "gpu_idle.0.idle_ns", 1000 * US);
    assert_number(part, "devices.1.busy_ns", 1000 * US);
}

static void devices_that_are_idle_together_each_count(void **)
{
    start();
    script_kernel(1, 10, 100);
    work_on(3, GPU_WORK_KERNEL, 10, 1500);
    script_zone("load", 100, 2000);
    for (int i = 0; i < 1000; i++)
        script_zone("parse", 2000 + i, 2000.5 + i);
    script_zone("vkQueuePresentKHR", 3000, 4000);
    script_zone("load", 4000, 6000);
    script_kernel(5000, 5000, 5100);
    script_work((struct script_work){"late", 6000, 6000, 6100, GPU_WORK_KERNEL, .queue = 3});
    json_t *report = report_until(7000), *idle = json_at(report, "gpu_idle");
    assert_number(json_row(idle, "zone", "load"), "idle_ns", (1900 + 1000 + 500 + 2000) * US);
    assert_number(json_row(idle, "zone", "parse"), "idle_ns", US * 2 * 500);
    assert_number(json_row(idle, "zone", "parse"), "count", 2000);
    assert_number(report, "devices.0.pacing_ns", 1000 * US);
    assert_number(report, "devices.1.pacing_ns", 1000 * US);
    assert_number(report, "devices.1.unsubmitted_ns", 3500 * US);
}

static void many_queues_read_the_same_on_any_number_of_cores(void **)
{
    start();
    for (uint32_t i = 0; i < 60000; i++)
        script_work(
            (struct script_work){"work", 1 + i, 2 + i, 3 + i, GPU_WORK_KERNEL, .queue = 1 + i % 3});
    json_t *report = report_until(70000);
    assert_number(report, "devices.0.queues.1.busy_ns", 20000 * US);
    assert_number(report, "devices.1.commands", 20000);
    run_ok("core=$(taskset -cp $$ | sed 's/.*[ ,-]//'); for format in csv perfetto; do "
           "tandem export t --format $format -o all && "
           "taskset -c $core tandem export t --format $format | cmp - all || exit; done");
    assert_string_equal(run_ok("tandem export t --format chrome | grep -c '\"work\"'").out,
                        "60000\n");
}

static void a_busy_neighbour_is_sampled(void **)
{
    start();
    script_kernel(1, 10, 100);
    script_zone("wait for batch", 100, 300000);
    script_kernel(300000, 300010, 300100);
    script_thread(2);
    for (int i = 0; i < 150000; i++) {
        script_zone("decode", 2 * i, 2 * i + 1.5);
        script_zone("resize", 2 * i + 1.5, 2 * i + 2);
    }
    json_t *other = json_at(report_until(301000), "gpu_idle.0.meanwhile.0");
    assert_text(other, "zone", "decode");
    assert_in_range(get_number(other, "ns"), 200000 * US, 250000 * US);
}

static void many_short_zones_in_one_gap_add_up(void **)
{
    start();
    script_kernel(1, 10, 100.5);
    for (int i = 0; i < 10000; i++) {
        script_begin("parse", 100 + 4 * i);
        script_zone("token", 101 + 4 * i, 102 + 4 * i);
        script_end(103 + 4 * i);
    }
    script_kernel(40100, 40110, 40200);
    json_t *idle = json_at(report_until(41000), "gpu_idle");
    assert_number(json_row(idle, "zone", "parse"), "idle_ns", 20000 * US - 500);
    assert_number(json_row(idle, "zone", "token"), "idle_ns", 10000 * US);
    assert_number(json_row(idle, "zone", "token"), "count", 10000);
    assert_number(json_row(idle, "zone", "(no zone)"), "idle_ns", 10000 * US);
}

static void a_barrier_passes_on_what_it_waited_for(void **)
{
    start();
    uint64_t other = work_on(3, GPU_WORK_KERNEL, 10, 900);
    script_kernel(2, 10, 100);
    script_work((struct script_work){"barrier", 3, 901, 902, GPU_WORK_WAIT, .after = other});
    script_kernel(4, 910, 950);
    json_t *report = report_until(1000);
    assert_number(report, "devices.0.waiting_ns", 800 * US);
    assert_number(report, "devices.0.latency_ns", 10 * US);
}

/* More launches than are asked about at once, and long stretches that nobody asks about. */
static void paths_hold_across_many_pieces(void **)
{
    enum {
        EPOCHS = 4,
        STEPS = 18000,
        ALL = EPOCHS * STEPS
    };
    start();
    script_begin("never ends", 0);
    double us = 1;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        script_begin(epoch % 2 ? "odd" : "even", us);
        for (int i = 0; i < STEPS; i++) {
            script_zone("prepare", us + 20, us + 23);
            script_begin("launch", us + 23);
            uint64_t other = script_work((struct script_work){"peer", us + 23, us + 25, us + 26,
                                                              GPU_WORK_KERNEL, .queue = 3});
            script_work((struct script_work){"kernel", us + 23, us + 27, us + 50, GPU_WORK_KERNEL,
                                             .after = other});
            script_end(us + 24);
            us += 30;
        }
        script_end(us);
        script_begin("save", us);
        for (int i = 0; i < 20000; i++)
            script_zone("write", us + i * 0.0002, us + i * 0.0002);
        script_end(us + 5);
    }
    json_t *report = report_until(us + 100);
    assert_number(report, "devices.0.waiting_ns", 3 * US * (ALL - 1));
    assert_number(report, "devices.0.unsubmitted_ns", 3 * US * (ALL - 1));
    json_t *prepare = json_row(json_at(report, "gpu_idle"), "zone", "prepare");
    assert_number(prepare, "idle_ns", 6 * US * (ALL - 1));
    assert_text(prepare, "paths.0.path.0", "never ends");
    assert_text(prepare, "paths.0.path.1", "odd");
    assert_number(prepare, "paths.0.idle_ns", 6 * US * ALL / 2);
    assert_number(json_row(json_at(report, "gpu_time"), "zone", "even"), "gpu_ns",
                  24 * US * ALL / 2);
    json_t *late = tandem_json("report t --from 1900ms --to 2000ms");
    assert_text(json_row(json_at(late, "gpu_idle"), "zone", "prepare"), "path.1", "odd");
}

static void presenting_is_pacing_and_pauses_are_left_out(void **)
{
    script_open((struct script_setup){.api = TANDEM_GPU_VULKAN});
    for (int i = 0; i < 10; i++) {
        double us = i * 16000.0;
        script_kernel(us, us + 10, us + 2000);
        script_zone("vkQueuePresentKHR", us + 100, us + 16000);
    }
    script_note(NOTE_PAUSE, script_ticks(161000), 1);
    script_note(NOTE_PAUSE, script_ticks(300000), 0);
    script_kernel(300500, 301000, 302000);
    json_t *report = report_until(303000);
    assert_number(report, "devices.0.pacing_ns", 14000 * US * 9);
    assert_number(report, "devices.0.paused_ns", 155000 * US);
    assert_null(json_at(report, "gpu_idle.0"));
    assert_null(json_at(report, "findings.0"));
}

static void a_healthy_program_gets_no_finding(void **)
{
    start();
    for (int i = 0; i < 200; i++) {
        double us = 2000 + i * 1000.0;
        script_event(EVENT_FRAME, us - 1000, FRAME_MARK, 0);
        script_zone("prepare", us - 1000, us - 100);
        script_work((struct script_work){"upload", us - 100, us, us + 600, GPU_WORK_COPY, 2,
                                         .bytes = 4096});
        script_kernel(us - 90, us + 5, us + 1000);
    }
    script_wait(201000, 202010);
    assert_null(json_at(report_until(203000), "findings.0"));
    assert_contains(run_ok("tandem report t").out, "No findings.");
}

static void tiny_launches_and_waits_are_found(void **)
{
    start();
    script_begin("update", 0);
    for (int i = 0; i < 1000; i++) {
        script_zone("cuLaunchKernel", i * 10.0, i * 10.0 + 4);
        script_kernel(i * 10.0, i * 10.0 + 6, i * 10.0 + 8);
    }
    script_end(10000);
    json_t *findings = json_at(report_until(10010), "findings");
    assert_text(findings, "0.kind", "tiny_launches");
    assert_text(findings, "0.zone", "update");
    assert_number(findings, "0.ns", 8 * US * 999);
    assert_null(json_row(findings, "kind", "wait_after_launch"));

    start();
    script_begin("solve", 0);
    for (int i = 0; i < 100; i++) {
        double us = i * 100.0;
        script_kernel(us, us + 20, us + 90);
        script_zone("cuStreamSynchronize", us + 5, us + 100);
        script_wait(us + 5, us + 100);
        script_wait(us + 5, us + 100);
    }
    script_end(10000);
    json_t *report = report_until(10010);
    assert_text(report, "findings.0.kind", "wait_after_launch");
    assert_number(report, "findings.0.ns", 30 * US * 99);
    assert_number(report, "findings.0.line", 1);
    assert_text(report, "cpu_blocked.0.zone", "solve");
    assert_number(report, "cpu_blocked.0.blocked_ns", 9500 * US);
    assert_number(report, "cpu_blocked.0.count", 100);
    assert_number(report, "gpu_time.0.gpu_ns", 7000 * US);
}

static void costly_copies_are_found(void **)
{
    const char *kinds[] = {"unoverlapped_transfers", "blocking_copies", "pageable_copies"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        start();
        script_zone("feed", 0, 100);
        for (int i = 0; i < 10; i++) {
            double us = 100 + i * 1000.0;
            script_work((struct script_work){"upload", i, us, us + 400, GPU_WORK_COPY, .bytes = 1,
                                             .blocking = kind == 1, .pageable = kind == 2});
            script_kernel(i, us + 400, us + 1000);
        }
        json_t *findings = json_at(report_until(11000), "findings");
        assert_int_equal(json_array_size(findings), 1);
        assert_text(findings, "0.kind", kinds[kind]);
        assert_text(findings, "0.zone", "feed");
        assert_number(findings, "0.ns", 4000 * US);
    }
}

static void locks_and_frames_need_no_gpu(void **)
{
    start();
    script_event(EVENT_LOCK, 10, 64, LOCK_ACQUIRED);
    script_event(EVENT_LOCK, 9000, 64, LOCK_RELEASE);
    for (int i = 0; i <= 20; i++)
        script_event(EVENT_FRAME, 9000 + i * 1000 + (i > 7 ? 6000 : 0), FRAME_MARK, 0);
    script_thread(2);
    script_event(EVENT_LOCK, 1000, 64, LOCK_WAIT);
    script_event(EVENT_LOCK, 9001, 64, LOCK_ACQUIRED);
    script_event(EVENT_LOCK, 9002, 64, LOCK_RELEASE);
    json_t *report = report_until(40000);
    assert_number(report, "locks.0.wait_ns", 8001 * US);
    assert_text(report, "locks.0.holder", "main");
    assert_number(report, "frames.0.slowest.0.number", 7);
    assert_number(report, "frames.0.slowest.0.ns", 7000 * US);
    assert_text(report, "findings.0.kind", "lock_contention");
    assert_text(report, "findings.1.kind", "slow_frames");
    assert_true(json_is_array(json_at(report, "gpu_idle")));
}

/* Every rank takes as long as the others. */
static void the_straggler_is_the_rank_that_waits_least(void **)
{
    for (int nccl = 0; nccl < 2; nccl++) {
        for (int rank = 0; rank < 4; rank++) {
            double work_us = rank == 2 ? 9000 : 5000;
            script_open((struct script_setup){.rank_plus_one = rank + 1});
            script_zone("compute", 0, work_us);
            if (nccl)
                script_work((struct script_work){"ncclDevKernel_AllReduce", work_us - 1, work_us,
                                                 9900, .work = GPU_WORK_KERNEL});
            script_zone("MPI_Barrier", nccl ? 9500 : work_us, 10000);
            script_close((char[]){'r', (char)('0' + rank), 0}, 10000);
        }
        json_t *report = tandem_json("report r?");
        assert_number(report, "imbalance.straggler", 2);
        assert_number(report, "ranks.0.waiting_ns", 5000 * US);
        assert_number(report, "ranks.0.nccl_ns", nccl ? 4900 * US : 0);
        assert_number(report, "ranks.2.working_ns", 9000 * US);
        assert_text(report, "findings.0.kind", "straggler");
        assert_number(report, "findings.0.ns", 4000 * US);
        assert_contains(run_ok("tandem report r?").out, "Rank 2, on host, is the straggler");
    }
    assert_number(json_row(tandem_json("stats r? --group-by rank"), "group", "rank 2"), "total_ns",
                  9000 * US);
}

static void zones_can_be_renamed_and_grouped(void **)
{
    start();
    for (int i = 0; i < 6; i++) {
        double us = i * 1000.0;
        char name[64];
        snprintf(name, sizeof name, "aten::mm, seq = %d, op_id = %d", i, 10 * i);
        script_begin(i < 4 ? "forward" : "backward", us);
        script_begin("range", us + 1);
        script_name(name);
        script_zone("cuMemcpyAsync", us + 100, us + 110);
        script_work((struct script_work){"copy", us + 100, us + 120, us + 1001, GPU_WORK_COPY,
                                         .bytes = i ? 64 : 4096});
        script_end(us + 200);
        script_end(us + 300);
    }
    script_close("t", 7000);
#define RENAME " t --rename ', (seq|op_id) = [0-9]+=' --rename '^aten::(.*)=<\\1>'"
    assert_number(json_row(tandem_json("stats" RENAME), "name", "<mm>"), "count", 6);
    assert_number(json_row(tandem_json("stats t --group-by size"), "group", "64 bytes"), "count",
                  5);
    json_t *rows = tandem_json("stats --group-by parent" RENAME);
    assert_text(rows, "0.name", "copy");
    assert_text(rows, "0.group", "<mm>");
    assert_number(json_row(rows, "group", "forward"), "count", 4);
    assert_number(json_row(rows, "group", "backward"), "total_ns", 398 * US);
    assert_number(tandem_json("report" RENAME), "gpu_idle.0.idle_ns", 495 * US);
    json_t *report = tandem_json("report --group-by parent" RENAME);
    assert_text(report, "gpu_idle.0.zone", "<mm>");
    assert_text(report, "gpu_idle.0.group", "forward");
    assert_number(report, "gpu_idle.0.idle_ns", 297 * US);
    assert_number(json_row(json_at(tandem_json("diff t" RENAME), "zones"), "name", "<mm>"),
                  "new.count", 6);

    const char *bad[][2] = {{"--rename x", "REGEX=TEXT"},
                            {"--rename '(=x'", "cannot use --rename"},
                            {"--rename 'a=\\1'", "no group 1"},
                            {"--group-by color", "parent, size or rank"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct outcome outcome = run("tandem report t %s", bad[i][0]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, bad[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(busy_times_are_unions),
        SCRATCH_TEST(a_gap_is_split_into_parts_that_add_up),
        SCRATCH_TEST(devices_that_are_idle_together_each_count),
        SCRATCH_TEST(many_queues_read_the_same_on_any_number_of_cores),
        SCRATCH_TEST(a_busy_neighbour_is_sampled),
        SCRATCH_TEST(many_short_zones_in_one_gap_add_up),
        SCRATCH_TEST(a_barrier_passes_on_what_it_waited_for),
        SCRATCH_TEST(paths_hold_across_many_pieces),
        SCRATCH_TEST(presenting_is_pacing_and_pauses_are_left_out),
        SCRATCH_TEST(a_healthy_program_gets_no_finding),
        SCRATCH_TEST(tiny_launches_and_waits_are_found),
        SCRATCH_TEST(costly_copies_are_found),
        SCRATCH_TEST(locks_and_frames_need_no_gpu),
        SCRATCH_TEST(the_straggler_is_the_rank_that_waits_least),
        SCRATCH_TEST(zones_can_be_renamed_and_grouped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
