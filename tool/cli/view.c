/* tandem view */
#include "tool/cli/view.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tool/cli/cli.h"

static const char help[] =
    "Usage: tandem view FILE... [--port N] [--no-open]\n\n"
    "Serves the timeline on loopback until interrupted, and opens it in a browser.\n"
    "The first line on stdout is the URL. A trace that is still growing is shown live.\n\n"
    "  --port N   listen on this port, for an SSH tunnel; by default, any free one\n"
    "  --no-open  do not start a browser\n\n"
    "Example: tandem view rank-*.tandem --port 8000 --no-open\n";

uint16_t showing_port(const char *option, const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || port > UINT16_MAX)
        cli_usage_error("%s takes a number up to %d, not \"%s\"", option, UINT16_MAX, text);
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

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

static void say(const char *text)
{
    cli_say("%s", text);
}

/* False after saying why the files could not be opened. */
static bool stop(struct showing *showing)
{
    const char *failure = source_state(showing->source).failure;
    if (failure)
        say(failure);
    if (showing->viewer)
        viewer_stop(showing->viewer);
    source_close(showing->source);
    return !failure;
}

bool showing_start(struct showing *showing, const char *const *paths, size_t count, FILE *out)
{
    /* Before any thread starts, so that they inherit the mask. */
    sigset_t signals = awaited_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    cli_allow_many_files();
    showing->source = source_open(paths, count, say);
    char *error = NULL;
    if (!source_state(showing->source).failure)
        showing->viewer = viewer_start(showing->source, showing->port, &error);
    if (showing->viewer && (fprintf(out, "%s\n", viewer_url(showing->viewer)) < 0 || fflush(out)))
        error = text_format("cannot write the URL: %s", strerror(errno));
    if (error || !showing->viewer) {
        if (error)
            say(error);
        free(error);
        stop(showing);
        return false;
    }
    if (!showing->no_browser && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")))
        open_browser(viewer_ticket_url(showing->viewer));
    return true;
}

bool showing_finish(struct showing *showing, bool linger)
{
    if (!linger)
        return stop(showing);
    /* `record` blocks others too, which would keep it alive after its terminal has gone. */
    sigset_t signals = awaited_signals();
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (isatty(STDERR_FILENO))
        say("serving the timeline at that URL; press Ctrl-C to stop");
    while (!source_state(showing->source).failure) {
        int status, number = sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = 1});
        if (number == SIGINT || number == SIGTERM)
            break;
        if (waitpid(-1, &status, WNOHANG) > 0 && status)
            say("xdg-open could not start a browser; open the URL yourself");
    }
    return stop(showing);
}

int view_main(int argc, char **argv)
{
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"no-open", no_argument, NULL, 'n'},
                                            CLI_OPTIONS_END};
    struct showing showing = {0};
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'p')
            showing.port = showing_port("--port", optarg);
        else
            showing.no_browser = true;
    }
    if (optind >= argc)
        cli_usage_error("view needs a trace file");
    return showing_start(&showing, (const char *const *)argv + optind, (size_t)(argc - optind),
                         stdout) &&
                   showing_finish(&showing, true)
               ? STATUS_OK
               : STATUS_FAILED;
}
