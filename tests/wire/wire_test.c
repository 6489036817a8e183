/* `tandem tracy` and `record --tracy`, against the decoder. */
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/trace/synthetic.h"
#include "tests/wire/capture.h"
#include "tests/wire/served.h"
#include "tool/tracy/texts.h"

static const uint32_t protocols[] = {76, 82};

static struct served *serve_file(void)
{
    return serve("tandem tracy run.tandem --port 0");
}

static struct served *record_and_serve(const char *scenario)
{
    run_ok("tandem record -o run.tandem wire-program %s", scenario);
    return serve_file();
}

static struct capture *capture_all(const struct served *served, uint32_t protocol)
{
    return capture_finish(capture_start(served->port, protocol));
}

/* A zone as both sides should agree on it. */
struct plain {
    const char *name;
    uint32_t line;
    int64_t start_ns, end_ns;
};

static int compare_plain(const void *left, const void *right)
{
    const struct plain *a = left, *b = right;
    int order = a->line != b->line ? COMPARE(a->line, b->line) : strcmp(a->name, b->name);
    order = order ? order : COMPARE(a->start_ns, b->start_ns);
    return order ? order : COMPARE(a->end_ns, b->end_ns);
}

/* Every zone of the file is in the capture, within `slack_ns`, and nothing else is. */
static void assert_same_zones(const struct capture *capture, const struct loaded *loaded,
                              int64_t slack_ns, bool named)
{
    size_t count = loaded->zones.count;
    assert_int_equal(capture->zones.count, count);
    assert_true(count);
    struct plain *ours = keep(allocate(2 * count, sizeof *ours), free), *theirs = ours + count;
    for (size_t i = 0; i < count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        const struct seen_zone *seen = &capture->zones.items[i];
        int64_t zero_ns = loaded->trace->processes.items[0]->start_ns;
        ours[i] = (struct plain){named ? zone->name : "", named ? zone->site->line : 0,
                                 zone->start_ns - zero_ns,
                                 zone->unfinished ? -1 : zone->end_ns - zero_ns};
        theirs[i] = (struct plain){named ? seen->location->name->text : "",
                                   named ? seen->location->line : 0, seen->start_ns, seen->end_ns};
    }
    qsort(ours, count, sizeof *ours, compare_plain);
    qsort(theirs, count, sizeof *theirs, compare_plain);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(theirs[i].name, ours[i].name);
        if (llabs(theirs[i].start_ns - ours[i].start_ns) > slack_ns)
            fail_msg("zone %zu, %s, starts at %" PRId64 " and not %" PRId64, i, ours[i].name,
                     theirs[i].start_ns, ours[i].start_ns);
        /* With slack, zones of one name that begin together may have changed places. */
        if (!slack_ns || theirs[i].end_ns < 0)
            assert_int_equal(theirs[i].end_ns, ours[i].end_ns);
    }
}

static const struct seen_zone *seen_zone(const struct capture *capture, const char *name)
{
    for (size_t i = 0; i < capture->zones.count; i++)
        if (!strcmp(capture->zones.items[i].location->name->text, name))
            return &capture->zones.items[i];
    fail_msg("no zone is named %s", name);
    abort();
}

static void assert_totals(const struct capture *capture, const char *pool, const uint64_t *totals,
                          size_t count)
{
    assert_int_equal(count_events(capture, "memory", pool), count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(find_event(capture, "memory", pool, i)->numbers[0], totals[i]);
}

static void assert_frames_and_plots(const struct capture *capture)
{
    assert_int_equal(count_events(capture, "mark", ""), 10);
    assert_int_equal(count_events(capture, "mark", "physics"), 10);
    assert_int_equal(count_events(capture, "frame begin", "audio"), 10);
    assert_int_equal(count_events(capture, "frame end", "audio"), 10);
    assert_int_equal(count_events(capture, "image", NULL), 2);
    const uint64_t *large = find_event(capture, "image", NULL, 0)->numbers;
    assert_int_equal(large[0], 9);
    assert_int_equal(large[1], 512 << 16 | 512);
    /* Red, blue, and in each row two pixels of each. */
    const uint64_t small[] = {10, 8 << 16 | 4, UINT64_C(0x0f0f0f0f001ff800)};
    assert_memory_equal(find_event(capture, "image", NULL, 1)->numbers, small, sizeof small);

    assert_int_equal(count_events(capture, "plot", "load"), 9);
    assert_memory_equal(find_event(capture, "plot", "load", 8)->numbers, &(double){0.5}, 8);
    assert_int_equal(find_event(capture, "plot", "step", 9)->numbers[0], 9);
    assert_int_equal(find_event(capture, "style", "load", 0)->numbers[0], UINT64_C(0xff00000102));
}

static void assert_memory_and_locks(const struct capture *capture)
{
    assert_totals(capture, "", (const uint64_t[]){100, 0, 30}, 3);
    assert_totals(capture, "arena", (const uint64_t[]){1000, 0, 7, 15, 7}, 5);
    assert_string_equal(find_event(capture, "memory", "", 0)->function->text, "described");
    assert_string_equal(find_event(capture, "memory", "arena", 4)->function->text, "described");

    assert_int_equal(count_events(capture, "obtain", ""), 400);
    assert_int_equal(count_events(capture, "release", ""), 400);
    for (size_t i = 0; i < 400; i++)
        assert_int_equal(find_event(capture, "obtain", "", i)->numbers[1], 1);
    assert_true(find_event(capture, "obtain", "users", 0)->numbers[0]);
    assert_int_equal(count_events(capture, "lock mark", "users"), 1);
    /* The thread that gave up has not taken the hold over. */
    const struct seen_event *last =
        find_event(capture, "release", "users", count_events(capture, "release", "users") - 1);
    assert_string_equal(last->thread->name.text, "main");
    assert_int_equal(last->numbers[1], 0);
}

static void assert_everything(const struct capture *capture, uint32_t protocol)
{
    assert_string_equal(capture->program, "wire-program");
    assert_string_equal(seen_zone(capture, "work")->thread->name.text, "worker");
    assert_int_equal(seen_zone(capture, "whole")->depth, 1);
    assert_int_equal(seen_zone(capture, "never ends")->end_ns, -1);
    assert_int_equal(count_events(capture, "text", "some text"), 1);
    assert_int_equal(count_events(capture, "name", NULL), 0);
    assert_int_equal(find_event(capture, "color", NULL, 0)->numbers[0], 0x123456);
    assert_int_equal(find_event(capture, "value", NULL, 0)->numbers[0], 42);
    assert_string_equal(find_event(capture, "zone stack", NULL, 0)->function->text, "described");

    assert_string_equal(seen_zone(capture, "migrating")->thread->name.text, "task");
    assert_string_equal(find_event(capture, "fiber", "task", 0)->thread->name.text, "main");
    size_t runs = count_events(capture, "fiber", "task");
    assert_string_not_equal(find_event(capture, "fiber", "task", runs - 1)->thread->name.text,
                            "main");
    assert_int_equal(count_events(capture, "message", "from the fiber"), 2);

    const struct seen_zone *pass = seen_zone(capture, "pass");
    assert_true(pass->gpu);
    assert_int_equal(count_events(capture, "queue", "queue"), 1);
    assert_ptr_equal(seen_zone(capture, "kernel")->thread, pass->thread);
    assert_int_equal(seen_zone(capture, "kernel")->depth, 1);
    assert_ptr_not_equal(seen_zone(capture, "copy")->thread, pass->thread);

    const struct seen_event *careful = find_event(capture, "message", "careful", 0);
    assert_int_equal(careful->numbers[0], 0xff8000);
    assert_int_equal(careful->numbers[1], protocol == 82 ? 3 : 0);
    assert_string_equal(careful->function->text, "described");
    assert_int_equal(count_events(capture, "message", NULL), 5);
    assert_int_equal(strlen(find_event(capture, "message", NULL, 4)->name->text), 1000);
    assert_int_equal(count_events(capture, "info", "version 1"), 1);
    assert_int_equal(count_events(capture, "info", "frame images scaled down to Tracy's limit: 1"),
                     1);
    assert_frames_and_plots(capture);
    assert_memory_and_locks(capture);
}

static void a_file_arrives_whole(void **)
{
    struct served *served = record_and_serve("everything");
    const struct loaded *loaded = load("run.tandem");
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const struct capture *capture = capture_all(served, protocols[i]);
        assert_same_zones(capture, loaded, 0, true);
        assert_everything(capture, protocols[i]);
    }
    assert_null(strstr(served_end(served, SIGTERM).out, "ended a connection"));
}

static void a_run_is_seen_while_it_goes_on(void **)
{
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        run_ok("rm -f go");
        struct served *served =
            serve("tandem record -o run.tandem --force --tracy=0 wire-program everything go");
        struct capture *capture = capture_start(served->port, protocols[i]);
        while (!count_events(capture, "message", "halfway") || capture->zones.count < 35000)
            assert_true(capture_step(capture));
        assert_int_equal(count_events(capture, "mark", NULL), 0);
        run_ok("touch go");
        capture_finish(capture);
        assert_null(strstr(served_end(served, 0).out, "did not get the whole run"));
        assert_same_zones(capture, load("run.tandem"), 1000000, true);
        assert_everything(capture, protocols[i]);
    }
}

static void a_run_does_not_wait_for_a_viewer(void **)
{
    struct outcome outcome = run("tandem record -o run.tandem --tracy=0 sh -c 'exit 7'");
    assert_int_equal(outcome.status, 7);
    assert_contains(outcome.err, "`tandem tracy run.tandem` serves it");
    assert_int_equal(capture_all(serve_file(), 82)->zones.count, 0);
}

/* Deep stacks across many pieces, and gaps that need each of protocol 82's three sizes. */
static void random_nesting_is_kept(void **)
{
    synthetic_write("run.tandem", (struct recipe){7, 3, 60000, 1, 1});
    const struct loaded *loaded = load("run.tandem");
    struct served *served = serve_file();
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const struct capture *capture = capture_all(served, protocols[i]);
        assert_same_zones(capture, loaded, 0, false);
        for (size_t at = 0; at < loaded->zones.count; at++)
            assert_int_equal(capture->zones.items[at].depth, loaded->zones.items[at].depth);
    }
    served_end(served, SIGTERM);
}

static void a_damaged_file_gives_what_is_left(void **)
{
    size_t whole = synthetic_write("run.tandem", (struct recipe){8, 2, 100000, 1, 1})->zones.count;
    run_ok("for part in 3 5 7; do dd if=/dev/zero of=run.tandem bs=1 count=64 conv=notrunc "
           "seek=$(($(wc -c <run.tandem) * part / 10)); done");
    size_t left = load("run.tandem")->zones.count;
    assert_true(left < whole);
    struct served *served = serve_file();
    assert_in_range(capture_all(served, 82)->zones.count, left, whole);
    assert_contains(served_end(served, SIGTERM).out, "damaged");
}

static void processes_are_kept_apart(void **)
{
    struct served *served = record_and_serve("family");
    const struct capture *capture = capture_all(served, 76);
    const struct loaded *loaded = load("run.tandem");
    assert_same_zones(capture, loaded, 0, true);
    static const char *const kinds[][3] = {
        {"mark", "", "Frames"}, {"plot", "load", "load"}, {"memory", "", "Memory"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *name = text_format("%s [wire-program %u]", kinds[i][2],
                                 loaded->trace->processes.items[1]->pid);
        assert_int_equal(count_events(capture, kinds[i][0], kinds[i][1]), 1);
        assert_int_equal(count_events(capture, kinds[i][0], keep(name, free)), 1);
    }
    served_end(served, SIGINT);
}

static void what_exceeds_the_limits_is_folded(void **)
{
    struct served *served = record_and_serve("too_much");
    const struct capture *capture = capture_all(served, 82);
    assert_same_zones(capture, load("run.tandem"), 0, false);
    assert_int_equal(capture->contexts, 256);
    assert_int_equal(count_events(capture, "name", "name 32999"), 1);
    assert_true(count_events(capture, "name", "site") > 200);
    assert_int_equal(count_events(capture, "obtain", NULL), 70);
    const char *said = served_end(served, SIGTERM).out;
    assert_contains(said, "run-time names, counted under their sites: 240\n");
    assert_contains(said, "counted as \"(other sites)\": ");
    assert_contains(said, "share one context: 5\n");
    assert_contains(said, "one lock for each 64: 1\n");
}

static void threads_past_the_limit_share_rows(void **)
{
    struct served *served = record_and_serve("many_fibers");
    const struct capture *capture = capture_all(served, 76);
    assert_same_zones(capture, load("run.tandem"), 0, true);
    assert_int_equal(capture->threads, 60001);
    assert_contains(served_end(served, SIGTERM).out, "shared rows: 6,001\n");
}

/* How many bytes come before the server hangs up. */
static size_t drain(int fd, uint8_t *first)
{
    size_t total = 0;
    uint8_t bytes[4096];
    for (ssize_t got; (got = recv(fd, bytes, sizeof bytes, 0)) > 0; total += (size_t)got)
        *first = total ? *first : bytes[0];
    close(fd);
    return total;
}

static void a_bad_peer_ends_only_its_connection(void **)
{
    struct served *served = record_and_serve("family");
    uint8_t reply = 0;
    assert_int_equal(drain(greet(served->port, 69), &reply), 1);
    assert_int_equal(reply, 2);
    close(greet(served->port, 76));
    const uint8_t types[] = {1, 2, 3, 4, 5, 7, 10, 13, 255};
    const uint64_t keys[] = {0, 1000, (UINT64_C(1) << 32) + 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(keys); i++) {
        int fd = greet(served->port, protocols[i % 2]);
        send_query(fd, types[i / COUNT_OF(keys)], keys[i % COUNT_OF(keys)]);
        drain(fd, &reply);
    }
    assert_int_equal(capture_all(served, 76)->zones.count, 2);
    assert_contains(served_end(served, SIGTERM).out, "it speaks protocol 69");
    assert_string_equal(run_ok("grep -c 'malformed query' served.log").out, "36\n");
}

static void another_user_is_refused(void **)
{
    struct served *served = record_and_serve("family");
    if (seteuid(getuid() + 1)) /* only root can be someone else */
        skip();
    int fd = greet(served->port, 76);
    assert_int_equal(seteuid(getuid()), 0);
    assert_int_equal(drain(fd, &(uint8_t){0}), 0);
    assert_contains(served_end(served, SIGTERM).out, "not from this user");
}

static void it_listens_on_loopback_alone(void **)
{
    struct served *served = record_and_serve("family");
    assert_string_equal(run_ok("ls -l /proc/%d/fd/[3-9]* /proc/%d/fd/[12]? | grep -c socket:",
                               served->pid, served->pid)
                            .out,
                        "1\n");
    run_ok("grep -q ' 0100007F:%04X 00000000:0000 0A ' /proc/net/tcp", served->port);

    struct outcome taken = run("tandem tracy run.tandem --port %d", served->port);
    assert_int_equal(taken.status, 1);
    assert_contains(taken.err, "cannot listen on 127.0.0.1:");
    assert_int_equal(run("tandem record --tracy=%d touch ran", served->port).status, 1);
    assert_int_equal(run("test -e ran || test -e touch.tandem").status, 1);
    assert_int_equal(run("tandem tracy run.tandem --port 65536").status, 2);
    assert_int_equal(run("tandem record --tracy=x true").status, 2);
    assert_int_equal(run("tandem tracy").status, 2);
}

static void distinct_texts_stop_short_of_tracys_limit(void **)
{
    struct text_tally tally = {0};
    uint64_t admitted = 0;
    for (int i = 0; i < 1 << 18; i++)
        admitted += texts_admit(&tally, (uint64_t)(i % 10) << 60);
    assert_int_equal(admitted, 1 << 18);
    assert_in_range(tally.count, 10, 1 << 17);
    for (uint64_t seed = admitted = 0; texts_admit(&tally, random_next(&seed) << 16);)
        admitted++;
    assert_in_range(admitted, 14500000, 15500000);
    free(tally.seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distinct_texts_stop_short_of_tracys_limit),
        SCRATCH_TEST(a_file_arrives_whole),
        SCRATCH_TEST(a_run_is_seen_while_it_goes_on),
        SCRATCH_TEST(a_run_does_not_wait_for_a_viewer),
        SCRATCH_TEST(random_nesting_is_kept),
        SCRATCH_TEST(a_damaged_file_gives_what_is_left),
        SCRATCH_TEST(processes_are_kept_apart),
        SCRATCH_TEST(what_exceeds_the_limits_is_folded),
        SCRATCH_TEST(threads_past_the_limit_share_rows),
        SCRATCH_TEST(a_bad_peer_ends_only_its_connection),
        SCRATCH_TEST(another_user_is_refused),
        SCRATCH_TEST(it_listens_on_loopback_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
