#include "cpu/appeal.h"

#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "cpu/os.h"
#include "cpu/session.h"

enum {
    PATIENCE_S = 5 /* `record` may have been stopped */
};

static struct broker_ticket ticket;

void appeal_configure(void)
{
    const char *text = secure_getenv(BROKER_VARIABLE);
    if (text && strlen(text) == sizeof ticket)
        memcpy(&ticket, text, sizeof ticket);
}

/* Returns the socket, or -1. */
static int send_request(uint64_t instance, const char *reason)
{
    int fd = *ticket.name ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return -1;
    struct broker_request request = {.instance = instance};
    memcpy(request.key, ticket.request_key, sizeof request.key);
    memcpy(request.reason, reason, strnlen(reason, sizeof request.reason - 1));
    struct timeval patience = {.tv_sec = PATIENCE_S};
    struct sockaddr_un address;
    socklen_t size = broker_address(&ticket, &address);
    /* Given only the family, bind() picks a free name, to which the reply goes. */
    if (!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
        !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
        !bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) &&
        !connect(fd, (struct sockaddr *)&address, size) &&
        send(fd, &request, sizeof request, 0) == sizeof request)
        return fd;
    close(fd);
    return -1;
}

int appeal_for_part(uint64_t instance)
{
    int fd = send_request(instance, ""), part = -1;
    if (fd < 0)
        return -1;
    char key[BROKER_KEY_SIZE] = "";
    union broker_control control = {};
    struct msghdr reply = {.msg_iov = &(struct iovec){key, sizeof key},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = CMSG_LEN(sizeof part)};
    if (recvmsg(fd, &reply, MSG_CMSG_CLOEXEC) >= 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&part, CMSG_DATA(&control.header), sizeof part);
    close(fd);
    if (part < 0 || !memcmp(key, ticket.reply_key, sizeof key))
        return part;
    close(part);
    return -1;
}

void appeal_report(const char *reason)
{
    struct os_hush hush = os_hush_begin();
    int fd = send_request(session.pid == (uint32_t)getpid() ? session.instance : 0, reason);
    if (fd >= 0)
        close(fd);
    os_hush_end(&hush);
}
