/* A `tandem` command that serves in the background. It is killed at the end of the test. */
#ifndef TANDEM_TESTS_WIRE_SERVED_H
#define TANDEM_TESTS_WIRE_SERVED_H

#include <sys/types.h>

#include "tests/support/support.h"

struct served {
    pid_t pid; /* 0 once it has ended */
    int port;
};

/* Returns when the command has said where it listens. */
struct served *serve(const char *command);

/* Sends the signal, unless it is 0, and waits. Fails the test unless the status is 0. `out` has
 * both stdout and stderr. */
struct outcome served_end(struct served *served, int signal);

#endif
