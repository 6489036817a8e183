/* How a process under `tandem record` reaches it when the file system does not: after dropping
 * privileges or changing its root, or with the disk full. Each sends the other datagrams on an
 * abstract Unix socket. Anybody can, so each also shows a key from the program's environment. */
#ifndef TANDEM_FORMAT_BROKER_H
#define TANDEM_FORMAT_BROKER_H

#include <sys/socket.h>
#include <sys/un.h>

#include "trace/format/bytes.h"

/* Holds a struct broker_ticket. */
#define BROKER_VARIABLE "TANDEM_BROKER"

/* A process's file in the folder of parts, from the folder and its instance. */
#define BROKER_PART_FORMAT "%s/%016lx.tandem"

enum {
    BROKER_KEY_SIZE = 32,
    BROKER_REASON_MAX = 4096 + 256
};

/* All hexadecimal digits. */
struct broker_ticket {
    char name[16], request_key[BROKER_KEY_SIZE], reply_key[BROKER_KEY_SIZE];
};

/* With no reason, it asks for the part of that instance to be created. The reply is the reply key,
 * with a descriptor unless that failed. With one, the process will not record, and has no reply.
 * The reply to a wrong key is empty. */
struct broker_request {
    char key[BROKER_KEY_SIZE];
    uint64_t instance;
    char reason[BROKER_REASON_MAX];
};

/* Room for one descriptor beside a message. */
union broker_control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static inline socklen_t broker_address(const struct broker_ticket *ticket,
                                       struct sockaddr_un *address)
{
    static const char prefix[] = "\0tandem-";
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    uint8_t *end = put_bytes((uint8_t *)address->sun_path, bytes_of(prefix, sizeof prefix - 1));
    end = put_bytes(end, bytes_of(ticket->name, sizeof ticket->name));
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) +
                       (size_t)(end - (uint8_t *)address->sun_path));
}

#endif
