/* Tracy's protocol has no authentication, and every user of a machine can reach loopback. */
#ifndef TANDEM_TOOL_TRACY_PEER_H
#define TANDEM_TOOL_TRACY_PEER_H

/* Whether the other end of a loopback connection belongs to this user or to root. */
bool peer_is_trusted(int fd);

#endif
