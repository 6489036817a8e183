/* The server's guards, and the life of `tandem view`. */
#include "tool/viewer/server.h"
#include "tests/support/support.h"
#include "tests/viewer/client.h"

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

static void ignore(const char *text)
{
    (void)text;
}

static void serve(void)
{
    static const char *path = "t.tandem";
    char *error = NULL;
    run_ok("TANDEM_OUTPUT=%s viewer-scenes odd", path);
    struct source *source = keep(source_open(&path, 1, ignore), close_source);
    while (!source_state(source).settled)
        sched_yield();
    assert_non_null(viewer = viewer_start(source, 0, &error));
    address = address_of(viewer_url(keep(viewer, stop_viewer)));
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

static void test_the_page_comes_with_a_strict_policy(void **state)
{
    (void)state;
    serve();
    assert_int_equal(reply_status(get("")), 200);
    assert_contains(get(""), "Content-Security-Policy: default-src 'none'; script-src 'self';");
    assert_contains(get("main.js"), "Content-Type: text/javascript");
    assert_contains(get("api/trace"), "\"<img src=x onerror=alert(1)>\xef\xbf\xbd&amp;\"");
    assert_int_equal(reply_status(get("../t.tandem")), 404);
    assert_int_equal(reply_status(ask("POST", "localhost", address.path, "api/trace")), 405);
}

static void test_a_wrong_token_is_refused(void **state)
{
    (void)state;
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

static void test_the_ticket_works_once(void **state)
{
    (void)state;
    serve();
    struct address ticket = address_of(viewer_ticket_url(viewer));
    assert_contains(ask("GET", "localhost", ticket.path, ""), address.path);
    assert_int_equal(reply_status(ask("GET", "localhost", ticket.path, "")), 403);
}

static void test_only_loopback_names_are_served(void **state)
{
    (void)state;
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
    return get(keep(text_format("api/%s?%s&bands=0.0.4,1.0.1&from=0&step=9999&columns=100&"
                                "thorough=0&track=0&row=0&at=0",
                                resource, parameter),
                    free));
}

static void test_parameters_are_bounded(void **state)
{
    (void)state;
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
        {"zone", "at=%201"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const char *reply = get_with(bad[i][0], bad[i][1]);
        assert_int_equal(reply_status(reply), 400);
        assert_contains(reply,
                        keep(text_format("'%.*s'", (int)strcspn(bad[i][1], "="), bad[i][1]), free));
    }
    assert_contains(get("api/zone"), "'track' is missing");

    static const char *const extreme[] = {
        "from=-9007199254740992&at=-9007199254740992&step=140737488355328&columns=8192",
        "from=9007199254740992&at=9007199254740992&step=140737488355328&columns=8192",
        "bands=0.2147483647.64&row=2147483647&step=1&columns=1"};
    for (size_t i = 0; i < COUNT_OF(extreme); i++) {
        assert_int_equal(reply_status(get_with("pixels", extreme[i])), 200);
        assert_int_equal(reply_status(get_with("zone", extreme[i])), 200);
    }
}

static void test_the_command_says_what_is_wrong(void **state)
{
    (void)state;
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

static void test_the_command_opens_a_browser_and_ends_on_a_signal(void **state)
{
    (void)state;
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
        SCRATCH_TEST(test_the_command_says_what_is_wrong),
        SCRATCH_TEST(test_the_command_opens_a_browser_and_ends_on_a_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
