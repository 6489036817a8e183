/* The server's guards, its long questions, live traces, and the life of `tandem view`. */
#include "tool/viewer/server.h"

#include <unistd.h>

#include <jansson.h>

#include "tests/support/support.h"
#include "tests/viewer/client.h"
#include "tool/analysis/flame.h"
#include "tool/analysis/stats.h"
#include "trace/progress.h"

static struct viewer *viewer;
static struct address address;

static void close_source(void *source)
{
    source_close(source);
}

static void stop_viewer(void *stopped)
{
    viewer_stop(stopped);
}

static void release_json(void *json)
{
    json_decref(json);
}

static void ignore(const char *)
{
}

static struct source *serve_file(void)
{
    static const char *path = "t.tandem";
    char *error = NULL;
    struct source *source = keep(source_open(&path, 1, ignore), close_source);
    assert_non_null(viewer = viewer_start(source, 0, &error));
    address = address_of(viewer_url(keep(viewer, stop_viewer)));
    return source;
}

static void wait_until_settled(struct source *source)
{
    while (!source_state(source).settled)
        usleep(1000);
}

static void serve(void)
{
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes odd");
    wait_until_settled(serve_file());
}

static const char *ask(const char *method, const char *host, const char *path, const char *rest)
{
    char *request = text_format("%s %s%s HTTP/1.1\r\nHost: %s\r\n", method, path, rest, host);
    return keep(exchange(address.port, keep(request, free)), free);
}

static const char *get(const char *resource)
{
    return ask("GET", "localhost", address.path, resource);
}

static void test_the_page_comes_with_a_strict_policy(void **)
{
    serve();
    assert_int_equal(reply_status(get("")), 200);
    assert_contains(get(""), "Content-Security-Policy: default-src 'none'; script-src 'self';");
    assert_contains(get("main.js"), "Content-Type: text/javascript");
    assert_contains(get("api/trace"), "\"<img src=x onerror=alert(1)>\xef\xbf\xbd&amp;\"");
    assert_int_equal(reply_status(get("../t.tandem")), 404);
    assert_int_equal(reply_status(ask("POST", "localhost", address.path, "api/trace")), 405);
}

static void test_a_wrong_token_is_refused(void **)
{
    serve();
    struct address wrong = address, cut = address;
    wrong.path[strlen(wrong.path) - 2] ^= 1;
    cut.path[10] = 0;
    const char *paths[] = {"/", wrong.path, cut.path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_int_equal(reply_status(ask("GET", "localhost", paths[i], "")), 403);
        assert_int_equal(reply_status(ask("GET", "localhost", paths[i], "api/trace")), 403);
    }
}

static void test_the_ticket_works_once(void **)
{
    serve();
    struct address ticket = address_of(viewer_ticket_url(viewer));
    assert_contains(ask("GET", "localhost", ticket.path, ""), address.path);
    assert_int_equal(reply_status(ask("GET", "localhost", ticket.path, "")), 403);
}

static void test_only_loopback_names_are_served(void **)
{
    serve();
    const char *good[] = {"127.0.0.1", "127.0.0.1:1", "LocalHost:65535", "[::1]:8080"};
    const char *bad[] = {
        "",           "tandem.invalid", "localhost.invalid",          "127.0.0.1.invalid:80",
        "localhost:", "localhost:80x",  "localhost:80@tandem.invalid"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_int_equal(reply_status(ask("GET", good[i], address.path, "api/trace")), 200);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(reply_status(ask("GET", bad[i], address.path, "api/trace")), 403);
    const char *no_host = keep(text_format("GET %s HTTP/1.0\r\n", address.path), free);
    assert_int_equal(reply_status(keep(exchange(address.port, no_host), free)), 403);
}

/* Of two values for a parameter, the server takes the first. */
static const char *get_with(const char *resource, const char *parameter)
{
    return get(
        keep(text_format(
                 "api/%s?%s&bands=0.0.4,1.0.1&from=0&step=9999&columns=100&"
                 "thorough=0&track=0&row=0&at=0&to=99999999&order=0&start=0&end=0&text=a&process=0",
                 resource, parameter),
             free));
}

static void test_parameters_are_bounded(void **)
{
    serve();
    static const char *const bad[][2] = {
        {"pixels", "bands=2.0.1"},
        {"pixels", "bands=0.0.65"},
        {"pixels", "bands=0.0.0"},
        {"pixels", "bands=0.-1.1"},
        {"pixels", "bands=0.0"},
        {"pixels", "bands=0.0.1,"},
        {"pixels", "bands=0.0.64,0.0.64,0.0.64,0.0.64,0.0.1"},
        {"pixels", "from=9007199254740993"},
        {"pixels", "from=99999999999999999999"},
        {"pixels", "from="},
        {"pixels", "from=1%002"},
        {"pixels", "step=0"},
        {"pixels", "step=1e3"},
        {"pixels", "step=140737488355329"},
        {"pixels", "columns=8193"},
        {"pixels", "thorough=2"},
        {"zone", "track=2"},
        {"zone", "row=-1"},
        {"track", "track=2"},
        {"image", "process=1"},
        {"overview", "columns=0"},
        {"launches", "track=-1"},
        {"launcher", "track=2"},
        {"neighbour", "order=2"},
        {"stats", "to=soon"},
        {"flame", "job=-1"},
        {"find", "order=3"},
        {"find", "name=6"},
        {"find", "name=zz"},
        {"zone", "at=%201"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const char *reply = get_with(bad[i][0], bad[i][1]);
        assert_int_equal(reply_status(reply), 400);
        assert_contains(reply,
                        keep(text_format("'%.*s'", (int)strcspn(bad[i][1], "="), bad[i][1]), free));
    }
    assert_contains(get("api/zone"), "'track' is missing");
    assert_int_equal(reply_status(get_with("trace", "edition=2")), 409);

    static const char *const extreme[] = {
        "from=-9007199254740992&at=-9007199254740992&step=140737488355328&columns=8192",
        "from=9007199254740992&at=9007199254740992&step=140737488355328&columns=8192",
        "bands=0.2147483647.64&row=2147483647&step=1&columns=1"};
    for (size_t i = 0; i < COUNT_OF(extreme); i++) {
        static const char *const routes[] = {"pixels",    "zone",     "launcher", "launches",
                                             "neighbour", "overview", "image",    "stats",
                                             "flame",     "find"};
        for (size_t route = 0; route < COUNT_OF(routes); route++)
            assert_int_equal(reply_status(get_with(routes[route], extreme[i])), 200);
    }
}

static json_t *get_json(const char *format, json_int_t number)
{
    char resource[200];
    snprintf(resource, sizeof resource, "api/%s%" JSON_INTEGER_FORMAT, format, number);
    json_t *json = json_loads(strstr(get(resource), "\r\n\r\n"), JSON_DECODE_ANY, NULL);
    assert_non_null(json);
    return keep(json, release_json);
}

static json_int_t integer_at(json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

#define WHOLE "from=-1&to=999999999999"

/* Over the trace and over a part of it, every zone is in the graph once, and inside its parent. */
static void test_the_flame_graph_adds_up(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes random");
    struct source *source = serve_file();
    wait_until_settled(source);
    struct edition *edition = source_take(source, 0);
    struct trace *trace = edition->trace;
    int64_t third_ns = (trace->end_ns - trace->start_ns) / 3;
    const struct trace_window windows[] = {TRACE_WHOLE,
                                           {trace->start_ns + third_ns, trace->end_ns - third_ns}};
    for (size_t w = 0; w < COUNT_OF(windows); w++) {
        struct flame flame = flame_compute(trace, windows[w]);
        stats_rows rows = stats_compute(trace, windows[w]);
        uint64_t zones = 0, *child_ns = keep(allocate(flame.nodes.count, sizeof *child_ns), free);
        for (size_t i = 0; i < rows.count; i++)
            zones += rows.items[i]->count + rows.items[i]->unfinished;
        assert_true(zones > 0);
        for (size_t i = FLAME_ROOTS; i < flame.nodes.count; i++) {
            const struct flame_node *node = &flame.nodes.items[i];
            zones -= node->count;
            child_ns[node->parent] += node->total_ns;
            assert_true(child_ns[node->parent] <= flame.nodes.items[node->parent].total_ns);
        }
        assert_int_equal(zones, 0);
        stats_free(&rows);
        flame_free(&flame);
    }
    edition_release(edition);
}

static bool has_begun(void *progress)
{
    return ((struct progress *)progress)->done > 0;
}

static void test_a_long_question_stops_when_the_page_hangs_up(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes rare");
    struct source *source = serve_file();
    wait_until_settled(source);
    json_t *rows = json_object_get(get_json("stats?" WHOLE "&job=", 1), "rows");
    assert_int_equal(integer_at(json_array_get(rows, 1), "count"), 2000000);
    assert_true(json_is_null(get_json("progress?job=", 1)));

    /* A client that only stops sending can still read what became of its question. */
    char *request =
        keep(text_format("GET %sapi/flame?" WHOLE " HTTP/1.1\r\nHost: localhost\r\n", address.path),
             free);
    assert_contains(keep(exchange_and_hang_up(address.port, request), free), "cancelled");

    struct edition *edition = source_take(source, 0);
    struct progress progress = {.should_stop = has_begun, .context = &progress};
    progress_watch(&progress);
    stats_rows part = stats_compute(edition->trace, TRACE_WHOLE);
    progress_watch(NULL);
    assert_true(progress_fraction(&progress) > 0 && progress_fraction(&progress) < 1);
    assert_true(part.items[0]->count < 2000000);
    stats_free(&part);
    edition_release(edition);
}

static void test_a_trace_with_no_index_is_scanned_with_progress(void **)
{
    const char *path = "t.tandem";
    char *error;
    struct progress progress = {0};
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes rare");
    for (int damaged = 0; damaged < 2; damaged++) {
        progress_watch(&progress);
        trace_close(trace_open(&path, 1, TRACE_SUMMARIES, &error));
        progress_watch(NULL);
        assert_true(damaged ? progress_fraction(&progress) > 0.9 : !progress.done);
        run_ok("LC_ALL=C sed -i s/TNDIDX/broken/g t.tandem");
    }
    wait_until_settled(serve_file());
    json_t *tracks = json_object_get(get_json("trace?edition=", 0), "tracks");
    assert_true(json_real_value(json_object_get(json_array_get(tracks, 0), "zones")) == 2000001);
}

static void test_a_growing_file_is_followed(void **)
{
    run_ok("mkfifo input; (TANDEM_OUTPUT=t.tandem timeout 60 viewer-scenes live 0<>input &) "
           ">/dev/null 2>&1;"
           "until tandem stats t.tandem 2>&1 | grep -q beat; do sleep 0.02; done");
    struct source *source = serve_file();
    while (integer_at(get_json("state?edition=", 0), "edition") < 3)
        usleep(50000);
    bool live = source_state(source).live;
    run_ok("printf q >input");
    assert_true(live);
    assert_int_equal(reply_status(get("api/trace?edition=1")), 409);
    wait_until_settled(source);
    assert_false(source_state(source).live);
    assert_contains(get("api/trace"), "\"ending\":\"exited\"");
}

/* The folder's time would change if anything were made in it, which permissions allow root. */
static void test_a_read_only_folder_works(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes flood");
    const char *before = run_ok("chmod a-w . t.tandem; stat -c %%y . t.tandem").out;
    wait_until_settled(serve_file());
    json_t *found = get_json("find?" WHOLE "&text=NEEDLE&order=", 0);
    assert_string_equal(run_ok("stat -c %%y . t.tandem; chmod u+w .").out, before);
    assert_int_equal(integer_at(found, "total"), 1);
}

static void test_the_command_says_what_is_wrong(void **)
{
    serve();
    struct outcome taken = run("tandem view t.tandem --no-open --port %u", address.port);
    assert_int_equal(taken.status, 1);
    assert_contains(taken.err, "in use");
    assert_int_equal(run("tandem view t.tandem --port 65536").status, 2);
    assert_int_equal(run("tandem view").status, 2);
    assert_int_equal(run("tandem view absent.tandem").status, 1);
}

/* Runs `tandem view` with a browser that only notes its argument, until `until` has a line. */
static void view_until(const char *command, const char *until, const char *signal)
{
    run_ok("rm -f url opened; PATH=$PWD:$PATH env -u DISPLAY -u WAYLAND_DISPLAY %s >url & "
           "while [ ! -s %s ] && kill -0 $!; do sleep 0.02; done; kill -%s $! && wait $!",
           command, until, signal);
    assert_int_not_equal(address_of(run_ok("cat url").out).port, 0);
}

static void test_the_command_opens_a_browser_and_ends_on_a_signal(void **)
{
    run_ok("TANDEM_OUTPUT=t.tandem viewer-scenes odd");
    run_ok("printf '#!/bin/sh\\necho \"$1\" >opened\\n' >xdg-open && chmod +x xdg-open");
    view_until("DISPLAY=:none tandem view t.tandem", "opened", "INT");
    struct address printed = address_of(run_ok("cat url").out);
    struct address opened = address_of(run_ok("cat opened").out);
    assert_int_equal(opened.port, printed.port);
    assert_null(strstr(printed.path, opened.path));

    view_until("DISPLAY=:none tandem view t.tandem --no-open", "url", "TERM");
    run_ok("sleep 0.1; test ! -e opened");
    view_until("tandem view t.tandem", "url", "TERM");
    run_ok("sleep 0.1; test ! -e opened");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(test_the_page_comes_with_a_strict_policy),
        SCRATCH_TEST(test_a_wrong_token_is_refused),
        SCRATCH_TEST(test_the_ticket_works_once),
        SCRATCH_TEST(test_only_loopback_names_are_served),
        SCRATCH_TEST(test_parameters_are_bounded),
        SCRATCH_TEST(test_the_flame_graph_adds_up),
        SCRATCH_TEST(test_a_long_question_stops_when_the_page_hangs_up),
        SCRATCH_TEST(test_a_trace_with_no_index_is_scanned_with_progress),
        SCRATCH_TEST(test_a_growing_file_is_followed),
        SCRATCH_TEST(test_a_read_only_folder_works),
        SCRATCH_TEST(test_the_command_says_what_is_wrong),
        SCRATCH_TEST(test_the_command_opens_a_browser_and_ends_on_a_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
