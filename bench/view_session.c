#include "bench/view_session.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/format/clock.h"

double now_ms(void)
{
    return (double)clock_read_ns(CLOCK_MONOTONIC) / 1e6;
}

char *session_get(const struct session *session, char *resource)
{
    char *request =
        text_format("GET %s%s HTTP/1.1\r\nHost: localhost\r\n", session->address.path, resource);
    char *reply = exchange(session->address.port, request);
    if (reply_status(reply) != 200) {
        fprintf(stderr, "%s failed: %s\n", resource, reply);
        kill(session->server, SIGTERM);
        exit(1);
    }
    FREE_ALL(resource, request);
    return reply;
}

void session_start(struct session *session, const char *file)
{
    int ends[2];
    char url[128] = "";
    if (pipe(ends) || (session->server = fork()) < 0)
        exit(1);
    if (!session->server) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("tandem", "tandem", "view", "--no-open", file, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    if (read(ends[0], url, sizeof url - 1) <= 0)
        exit(1);
    close(ends[0]);
    session->address = address_of(url);
    char *reply = session_get(session, text_format("api/trace"));
    session->duration_ns = strtod(strchr(strstr(reply, "\"durationNs\""), ':') + 1, NULL);
    free(reply);
}

double session_end(const struct session *session)
{
    struct rusage usage;
    kill(session->server, SIGTERM);
    wait4(session->server, NULL, 0, &usage);
    return (double)usage.ru_maxrss / 1024;
}

double session_pixels(const struct session *session, unsigned track, double from_ns, double span_ns,
                      bool thorough)
{
    char bands[1024] = "";
    unsigned end = MIN(track + (thorough ? 1 : SCREEN_ROWS / session->rows), session->threads);
    for (unsigned i = track; i < end; i++)
        snprintf(bands + strlen(bands), sizeof bands - strlen(bands), "%s%u.0.%u",
                 i > track ? "," : "", i, session->rows);
    double before_ms = now_ms();
    free(session_get(session,
                     text_format("api/pixels?bands=%s&from=%.0f&step=%.0f&columns=%d&thorough=%d",
                                 bands, from_ns - span_ns / 5, ceil(span_ns / SCREEN_COLUMNS),
                                 FETCHED_COLUMNS, thorough)));
    return now_ms() - before_ms;
}
