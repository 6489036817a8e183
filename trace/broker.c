#include "trace/broker.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/array.h"
#include "trace/format/broker.h"
#include "trace/format/host.h"

struct broker {
    struct broker_ticket ticket;
    int socket;
    char *parts;
    pthread_t thread;
    bool started;
    _Atomic bool finishing;
    size_t failures;
    char *reason;
};

struct broker *broker_create(const char *parts)
{
    struct broker *broker = allocate(1, sizeof *broker);
    broker->parts = text_format("%s", parts);
    uint8_t noise[sizeof broker->ticket / 2] = {0};
    char text[sizeof broker->ticket + 1];
    bool secret = getrandom(noise, sizeof noise, 0) == sizeof noise;
    for (size_t i = 0; i < sizeof noise; i++)
        snprintf(text + 2 * i, 3, "%02x", noise[i]);
    memcpy(&broker->ticket, text, sizeof broker->ticket);
    struct sockaddr_un address;
    socklen_t size = broker_address(&broker->ticket, &address);
    broker->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (secret && broker->socket >= 0 && !bind(broker->socket, (struct sockaddr *)&address, size))
        setenv(BROKER_VARIABLE, text, 1);
    else
        unsetenv(BROKER_VARIABLE);
    return broker;
}

static void grant(struct broker *broker, const char *part, struct sockaddr_un *to, socklen_t size)
{
    char path[PATH_MAX];
    mkdir(broker->parts, 0777); /* the program may have tidied it away */
    int fd = host_create_free_file(part, path, sizeof path);
    union broker_control control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr reply = {.msg_name = to,
                           .msg_namelen = size,
                           .msg_iov = &(struct iovec){broker->ticket.reply_key, BROKER_KEY_SIZE},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = fd < 0 ? 0 : sizeof control};
    if (sendmsg(broker->socket, &reply, MSG_DONTWAIT) < 0 && fd >= 0)
        unlink(path);
    if (fd >= 0)
        close(fd);
}

static bool is_key(const char *shown, const char *key)
{
    int difference = 0; /* takes as long wherever they differ */
    for (size_t i = 0; i < BROKER_KEY_SIZE; i++)
        difference |= shown[i] ^ key[i];
    return !difference;
}

static void note_failure(struct broker *broker, const char *part, const char *reason)
{
    struct stat status;
    if (!lstat(part, &status) && !status.st_size)
        unlink(part); /* its process may lack the right to */
    if (!broker->failures++)
        broker->reason = text_copy(bytes_of(reason, strnlen(reason, BROKER_REASON_MAX)));
}

static void *serve(void *argument)
{
    struct broker *broker = argument;
    for (;;) {
        struct broker_request request;
        struct sockaddr_un from;
        socklen_t size = sizeof from;
        ssize_t length =
            recvfrom(broker->socket, &request, sizeof request, 0, (struct sockaddr *)&from, &size);
        if (length <= 0 && (length ? errno != EINTR : broker->finishing))
            return NULL;
        if (length != sizeof request || !is_key(request.key, broker->ticket.request_key)) {
            sendto(broker->socket, "", 0, MSG_DONTWAIT, (struct sockaddr *)&from, size);
            continue;
        }
        char *part = text_format(BROKER_PART_FORMAT, broker->parts, request.instance);
        if (*request.reason)
            note_failure(broker, part, request.reason);
        else
            grant(broker, part, &from, size);
        free(part);
    }
}

void broker_start(struct broker *broker)
{
    broker->started = !pthread_create(&broker->thread, NULL, serve, broker);
}

size_t broker_finish(struct broker *broker, char **reason)
{
    /* What has been sent is still received, and after that nothing. */
    broker->finishing = true;
    shutdown(broker->socket, SHUT_RD);
    if (broker->started)
        pthread_join(broker->thread, NULL);
    close(broker->socket);
    size_t failures = broker->failures;
    *reason = broker->reason;
    FREE_ALL(broker->parts, broker);
    return failures;
}
