/* As much of an HTTP client as the viewer's tests and benchmark need. */
#ifndef TANDEM_TESTS_VIEWER_CLIENT_H
#define TANDEM_TESTS_VIEWER_CLIENT_H

#include "trace/array.h"

struct address {
    uint16_t port;
    char path[64]; /* with the token */
};

/* From a URL that the viewer gave. The port is 0 if it is no such thing. */
struct address address_of(const char *url);

/* Sends the start of a request to that port of 127.0.0.1, and ends it. Returns the whole reply,
 * which the caller frees, and which is empty if there was none. */
char *exchange(uint16_t port, const char *request);

/* The same, but closes its own side of the connection at once. */
char *exchange_and_hang_up(uint16_t port, const char *request);

/* 0 if the reply has none. */
long reply_status(const char *reply);

#endif
