/* The command's servers can be reached from this machine alone. */
#ifndef TANDEM_TOOL_LOOPBACK_H
#define TANDEM_TOOL_LOOPBACK_H

#include <stdint.h>

/* A socket that listens on 127.0.0.1 and does not block, or -1 with errno set. A `*port` of 0 is
 * replaced by a free one. */
int loopback_listen(uint16_t *port);

#endif
