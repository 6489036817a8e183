/* A viewer that a command runs: `view`, or `record --view`. */
#ifndef TANDEM_TOOL_CLI_VIEW_H
#define TANDEM_TOOL_CLI_VIEW_H

#include <stdio.h>

#include "tool/viewer/server.h"

struct showing {
    uint16_t port;
    bool no_browser;
    struct source *source;
    struct viewer *viewer;
};

/* The value of an option that names a port. A usage error unless it is one. */
uint16_t showing_port(const char *option, const char *text);

/* Serves the files, writes the URL to `out` and starts a browser. SIGINT, SIGTERM and SIGCHLD stay
 * blocked from then on. False after saying why it could not. */
bool showing_start(struct showing *showing, const char *const *paths, size_t count, FILE *out);

/* Stops serving: if `linger`, only at SIGINT or SIGTERM. False if the files could not be opened. */
bool showing_finish(struct showing *showing, bool linger);

#endif
