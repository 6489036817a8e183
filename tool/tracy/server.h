/* Serves a trace, finished or growing, to Tracy's viewer and capture tool. It listens on loopback
 * only, announces itself to no one, and takes one connection at a time, each from the start. */
#ifndef TANDEM_TOOL_TRACY_SERVER_H
#define TANDEM_TOOL_TRACY_SERVER_H

#include "trace/trace.h"

/* Tracy's own port, or the first free one of the 19 after it. */
#define TRACY_USUAL_PORT (-1)
#define TRACY_NO_PORT (-2) /* for a caller that may not want a server */

struct tracy_server;

/* Port 0 is any free one. `say` gets a line about each fault and each fold. On failure says why
 * and returns NULL. */
struct tracy_server *tracy_listen(int port, void (*say)(const char *format, ...));

/* Serves an open trace until SIGINT, SIGTERM or SIGHUP. The first line on stdout is the address. */
void tracy_serve(struct tracy_server *server, struct trace *trace);

/* The rest accept a NULL server, and then do nothing. */

/* Starts to serve what is being recorded to `path`, from a thread that inherits the signal mask. */
void tracy_follow(struct tracy_server *server, const char *path);

/* Leaves the recording's files alone until tracy_complete(), so that they can be merged. */
void tracy_hold(struct tracy_server *server);

/* Waits until a peer that has connected has the whole trace, or for one of the signals above. */
void tracy_complete(struct tracy_server *server);

void tracy_close(struct tracy_server *server);

#endif
