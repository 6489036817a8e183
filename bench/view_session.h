/* Runs `tandem view`, and asks it what the page would. Any failure ends the program. */
#ifndef TANDEM_BENCH_VIEW_SESSION_H
#define TANDEM_BENCH_VIEW_SESSION_H

#include <sys/types.h>

#include "tests/viewer/client.h"

enum {
    SCREEN_COLUMNS = 1700,
    FETCHED_COLUMNS = 2600, /* with the margins */
    SCREEN_ROWS = 54
};

struct session {
    unsigned threads, rows; /* the caller's: the tracks to ask for, and the rows of each */
    struct address address;
    pid_t server;
    double duration_ns;
};

void session_start(struct session *session, const char *file);

/* Returns the server's peak memory in MB. */
double session_end(const struct session *session);

/* Takes `resource` over. The caller frees the reply. */
char *session_get(const struct session *session, char *resource);

/* A screenful of tracks from `track` down. Returns the milliseconds that the answer took. */
double session_pixels(const struct session *session, unsigned track, double from_ns, double span_ns,
                      bool thorough);

double now_ms(void);

#endif
