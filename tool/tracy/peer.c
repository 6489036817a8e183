#include "tool/tracy/peer.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COLUMN_LOCAL = 1,
    COLUMN_REMOTE = 2,
    COLUMN_UID = 7,
    COLUMN_INODE = 9,
    COLUMNS
};

/* Looks for the socket from `from` to `to` in one of the kernel's lists, which gives addresses
 * with `prefix` in front. */
static bool is_listed(const char *path, const char *prefix, const struct sockaddr_in *from,
                      const struct sockaddr_in *to)
{
    char local[48], remote[48], line[256];
    snprintf(local, sizeof local, "%s%08X:%04X", prefix, from->sin_addr.s_addr,
             ntohs(from->sin_port));
    snprintf(remote, sizeof remote, "%s%08X:%04X", prefix, to->sin_addr.s_addr,
             ntohs(to->sin_port));
    FILE *list = fopen(path, "re");
    bool trusted = false;
    while (list && !trusted && fgets(line, sizeof line, list)) {
        char *columns[COLUMNS], *rest;
        for (size_t i = 0; i < COLUMNS; i++)
            columns[i] = strtok_r(i ? NULL : line, " ", &rest);
        /* A socket that has been closed has inode 0, and is listed as root's. */
        if (!columns[COLUMN_INODE] || strcmp(columns[COLUMN_LOCAL], local) != 0 ||
            strcmp(columns[COLUMN_REMOTE], remote) != 0 || !strcmp(columns[COLUMN_INODE], "0"))
            continue;
        unsigned long uid = strtoul(columns[COLUMN_UID], NULL, 10);
        trusted = !uid || uid == geteuid();
    }
    if (list)
        fclose(list);
    return trusted;
}

bool peer_is_trusted(int fd)
{
    struct sockaddr_in own = {0}, peer = {0};
    socklen_t size = sizeof own;
    if (getsockname(fd, (struct sockaddr *)&own, &size) ||
        getpeername(fd, (struct sockaddr *)&peer, &size))
        return false;
    /* A list that changes while it is read can skip a line. */
    for (int tries = 0; tries < 3; tries++)
        if (is_listed("/proc/net/tcp", "", &peer, &own) ||
            is_listed("/proc/net/tcp6", "0000000000000000FFFF0000", &peer, &own))
            return true;
    return false;
}
