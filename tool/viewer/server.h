/* Serves a trace's timeline over HTTP, on loopback, to whoever has the URL. */
#ifndef TANDEM_VIEWER_SERVER_H
#define TANDEM_VIEWER_SERVER_H

#include "tool/viewer/source.h"

/* Answers on threads of its own until stopped. Port 0 takes a free one. The source must outlive
 * the viewer. On failure returns NULL and sets `*error` to a message that the caller frees. */
struct viewer *viewer_start(struct source *source, uint16_t port, char **error);
void viewer_stop(struct viewer *viewer);

const char *viewer_url(const struct viewer *viewer);

/* Redirects to viewer_url(), once. For a browser's command line, which other users can read. */
const char *viewer_ticket_url(const struct viewer *viewer);

#endif
