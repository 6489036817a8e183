#include "tool/tracy/server.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "tool/loopback.h"
#include "tool/tracy/feed.h"
#include "tool/tracy/peer.h"
#include "trace/format/clock.h"

enum {
    FIRST_PORT = 8086,
    USUAL_PORTS = 20,
    /* More than a trace lags behind its program, so that threads' events can be put in order. */
    PASS_MS = 300,
    /* Opening a long trace again and again may take one part in this many of a core. */
    OPENING_SHARE = 10,
    NAP_MS = 20,
    QUIET_MS = 1000
};

struct tracy_server {
    int listener;
    uint16_t port;
    void (*say)(const char *format, ...);
    struct trace *trace;
    const char *path;

    pthread_t thread;
    bool served;                       /* a peer has had all of it */
    int stop_fd, complete_fd, done_fd; /* each becomes readable once, and stays so */
    pthread_mutex_t files_mutex;
};

static bool is_set(int event_fd)
{
    return poll(&(struct pollfd){event_fd, POLLIN, 0}, 1, 0) > 0;
}

static int64_t now_ms(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* ---- One connection ------------------------------------------------------------------------- */

/* NULL while there is nothing in the recording. */
static struct trace *open_recording(struct tracy_server *server, struct link *link, bool *last)
{
    char *error;
    pthread_mutex_lock(&server->files_mutex);
    *last = is_set(server->complete_fd);
    struct trace *trace = trace_open(&server->path, 1, 0, &error);
    pthread_mutex_unlock(&server->files_mutex);
    if (!trace && *last)
        link_end(link, error);
    else
        free(error);
    if (trace && !trace->processes.count && !*last) {
        trace_close(trace);
        return NULL;
    }
    return trace;
}

static struct feed *feed_recording(struct tracy_server *server, struct link *link)
{
    struct feed *feed = NULL;
    for (bool last = false; !last && !link->ended;) {
        int64_t before_ms = now_ms();
        struct trace *trace = open_recording(server, link, &last);
        int64_t next_ms = now_ms() + MAX(OPENING_SHARE * (now_ms() - before_ms), PASS_MS);
        if (trace) {
            feed = feed ? feed : feed_create(link, trace);
            feed_pass(feed, trace, last);
            trace_close(trace);
        }
        if (!feed) {
            poll(&(struct pollfd){server->complete_fd, POLLIN, 0}, 1, NAP_MS);
            continue;
        }
        LINK_SEND(link, ITEM_KEEP_ALIVE, 0);
        while (!link->ended && now_ms() < next_ms && !is_set(server->complete_fd))
            link_converse(link, NAP_MS);
    }
    return feed;
}

static void serve_peer(struct tracy_server *server, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct link *link = link_open(fd, server->stop_fd);
    if (!link->ended && !peer_is_trusted(fd))
        link_end(link, text_format("it is not from this user on this machine"));
    struct feed *feed = NULL;
    if (!link->ended && server->trace) {
        feed = feed_create(link, server->trace);
        feed_pass(feed, server->trace, true);
    } else if (!link->ended) {
        feed = feed_recording(server, link);
    }
    if (feed) {
        server->served |= feed_finish(feed, server->say) && !is_set(server->stop_fd);
        feed_destroy(feed);
    }
    if (link->fault)
        server->say("ended a connection: %s", link->fault);
    link_close(link);
}

/* ---- Listening ------------------------------------------------------------------------------ */

static void *serve(void *context)
{
    struct tracy_server *server = context;
    struct pollfd fds[] = {{server->listener, POLLIN, 0},
                           {server->stop_fd, POLLIN, 0},
                           {server->complete_fd, POLLIN, 0}};
    /* A viewer may connect again by itself, so at most one is taken after a recording's end. */
    while (!is_set(server->stop_fd) && !fds[2].revents) {
        poll(fds, COUNT_OF(fds), -1);
        int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            serve_peer(server, fd);
            fds[2].revents = is_set(server->complete_fd);
        } else if (errno != EAGAIN) {
            poll(&fds[1], 1, NAP_MS);
        }
    }
    eventfd_write(server->done_fd, 1);
    return NULL;
}

struct tracy_server *tracy_listen(int port, void (*say)(const char *format, ...))
{
    bool usual = port == TRACY_USUAL_PORT;
    uint16_t taken = (uint16_t)(usual ? FIRST_PORT : port);
    int fd = loopback_listen(&taken);
    while (fd < 0 && errno == EADDRINUSE && usual && taken < FIRST_PORT + USUAL_PORTS - 1) {
        taken++;
        fd = loopback_listen(&taken);
    }
    if (fd < 0) {
        say("cannot listen on 127.0.0.1:%d: %s", taken, strerror(errno));
        return NULL;
    }
    struct tracy_server *server = allocate(1, sizeof *server);
    *server = (struct tracy_server){.listener = fd,
                                    .port = taken,
                                    .say = say,
                                    .stop_fd = eventfd(0, EFD_CLOEXEC),
                                    .complete_fd = eventfd(0, EFD_CLOEXEC),
                                    .done_fd = eventfd(0, EFD_CLOEXEC),
                                    .files_mutex = PTHREAD_MUTEX_INITIALIZER};
    must(server->stop_fd >= 0 && server->complete_fd >= 0 && server->done_fd >= 0);
    return server;
}

/* ---- The thread ----------------------------------------------------------------------------- */

/* Returns a descriptor that these signals make readable. */
static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void start(struct tracy_server *server)
{
    /* What this does to the environment must be done before there is a second thread. */
    symbols_destroy(symbols_create(&(struct trace){0}));
    must(!pthread_create(&server->thread, NULL, serve, server));
}

static void wait_for_the_end(struct tracy_server *server, int signal_fd)
{
    struct pollfd fds[] = {{server->done_fd, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    while (poll(fds, COUNT_OF(fds), -1) < 0 && errno == EINTR)
        ;
    eventfd_write(server->stop_fd, 1);
    pthread_join(server->thread, NULL);
    close(signal_fd);
}

void tracy_serve(struct tracy_server *server, struct trace *trace)
{
    int signal_fd = catch_signals();
    server->trace = trace;
    start(server);
    if (printf("127.0.0.1:%d\n", server->port) < 0 || fflush(stdout))
        eventfd_write(server->stop_fd, 1);
    wait_for_the_end(server, signal_fd);
}

void tracy_follow(struct tracy_server *server, const char *path)
{
    if (!server)
        return;
    server->path = path;
    server->say("Tracy can connect to 127.0.0.1:%d", server->port);
    start(server);
}

void tracy_hold(struct tracy_server *server)
{
    if (server)
        pthread_mutex_lock(&server->files_mutex);
}

void tracy_complete(struct tracy_server *server)
{
    if (!server)
        return;
    eventfd_write(server->complete_fd, 1);
    pthread_mutex_unlock(&server->files_mutex);
    if (!poll(&(struct pollfd){server->done_fd, POLLIN, 0}, 1, QUIET_MS))
        server->say("sending the rest to Tracy; press Ctrl-C to stop");
    wait_for_the_end(server, catch_signals());
    if (!server->served)
        server->say("Tracy did not get the whole run; `tandem tracy %s` serves it", server->path);
}

void tracy_close(struct tracy_server *server)
{
    if (!server)
        return;
    const int fds[] = {server->listener, server->stop_fd, server->complete_fd, server->done_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close(fds[i]);
    free(server);
}
