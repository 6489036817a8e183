#include "tests/viewer/client.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

struct address address_of(const char *url)
{
    static const char origin[] = "http://127.0.0.1:";
    struct address address = {0};
    char *path = NULL;
    if (!strncmp(url, origin, strlen(origin))) {
        address.port = (uint16_t)strtoul(url + strlen(origin), &path, 10);
        snprintf(address.path, sizeof address.path, "%.*s", (int)strcspn(path, "\n"), path);
    }
    return address;
}

static char *converse(uint16_t port, const char *request, bool hang_up)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ARRAY(char) reply = {0};
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* So that the request and the hanging up arrive together. */
    setsockopt(server, IPPROTO_TCP, TCP_CORK, &(int){hang_up}, sizeof(int));
    ssize_t size = !connect(server, (struct sockaddr *)&address, sizeof address) &&
                   dprintf(server, "%sConnection: close\r\n\r\n", request) > 0;
    if (hang_up)
        shutdown(server, SHUT_WR);
    ARRAY_RESERVE(reply, 1);
    while (size > 0) {
        ARRAY_RESERVE(reply, reply.count + BUFSIZ);
        size = read(server, reply.items + reply.count, reply.capacity - reply.count - 1);
        reply.count += (size_t)MAX(size, 0);
    }
    close(server);
    reply.items[reply.count] = 0;
    return reply.items;
}

char *exchange(uint16_t port, const char *request)
{
    return converse(port, request, false);
}

char *exchange_and_hang_up(uint16_t port, const char *request)
{
    return converse(port, request, true);
}

long reply_status(const char *reply)
{
    const char *space = strchr(reply, ' ');
    return space ? strtol(space, NULL, 10) : 0;
}
