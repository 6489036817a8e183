/* tandem view */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tool/cli/cli.h"
#include "tool/viewer/server.h"

static const char help[] =
    "Usage: tandem view FILE... [--port N] [--no-open]\n\n"
    "Serves the timeline on loopback until interrupted, and opens it in a browser.\n"
    "The first line on stdout is the URL.\n\n"
    "  --port N   listen on this port, for an SSH tunnel; by default, any free one\n"
    "  --no-open  do not start a browser\n";

static uint16_t parse_port(const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || port > UINT16_MAX)
        cli_usage_error("--port takes a number up to %d, not \"%s\"", UINT16_MAX, text);
    return (uint16_t)port;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* In a session of its own, so that the Ctrl-C which ends the viewer spares the browser. */
static void open_browser(const char *url)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    char *arguments[] = {"xdg-open", (char *)url, NULL};
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environ);
    if (error)
        cli_say("cannot run xdg-open (%s); open the URL yourself", strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
}

static void wait_for_the_end(const sigset_t *signals)
{
    for (int number, status; !sigwait(signals, &number) && number == SIGCHLD;)
        if (waitpid(-1, &status, WNOHANG) > 0 && status)
            cli_say("xdg-open could not start a browser; open the URL yourself");
}

int view_main(int argc, char **argv)
{
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"no-open", no_argument, NULL, 'n'},
                                            CLI_OPTIONS_END};
    uint16_t port = 0;
    bool wants_browser = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'p')
            port = parse_port(optarg);
        else
            wants_browser = false;
    }
    struct trace *trace = cli_open(argc, argv, TRACE_SUMMARIES);

    /* Before the server starts, so that its threads inherit the mask. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    char *error;
    struct viewer *viewer = viewer_start(trace, port, &error);
    if (!viewer) {
        cli_say("%s", error);
        free(error);
        return cli_finish(trace, STATUS_FAILED);
    }
    if (puts(viewer_url(viewer)) != EOF && !fflush(stdout)) {
        if (isatty(STDERR_FILENO))
            cli_say("serving the timeline at that URL; press Ctrl-C to stop");
        if (wants_browser)
            open_browser(viewer_ticket_url(viewer));
        wait_for_the_end(&signals);
    }
    viewer_stop(viewer);
    return cli_finish(trace, STATUS_OK);
}
