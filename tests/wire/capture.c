#include "tests/wire/capture.h"

#include <lz4.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/wire/decoder.h"

#define FRAME_MAX (256 << 10)

static void receive(int fd, void *into, size_t size)
{
    assert_int_equal(recv(fd, into, size, MSG_WAITALL), size);
}

int greet(int port, uint32_t protocol)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60, 0}, sizeof(struct timeval));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(fd, "TracyPrf", 8, MSG_NOSIGNAL), 8);
    assert_int_equal(send(fd, &protocol, 4, MSG_NOSIGNAL), 4);
    return fd;
}

void send_query(int fd, uint8_t type, uint64_t key)
{
    uint8_t query[13] = {type};
    memcpy(query + 1, &key, sizeof key);
    assert_int_equal(send(fd, query, sizeof query, MSG_NOSIGNAL), sizeof query);
}

static void free_capture(void *memory)
{
    struct capture *capture = memory;
    decoder_destroy(capture->decoder);
    close(capture->fd);
    FREE_ALL(capture->zones.items, capture->events.items, capture);
}

struct capture *capture_start(int port, uint32_t protocol)
{
    struct capture *capture = allocate(1, sizeof *capture);
    capture->decoder = decoder_create(protocol);
    capture->fd = greet(port, protocol);
    uint8_t welcome[1 + 1170];
    receive(capture->fd, welcome, sizeof welcome);
    assert_int_equal(welcome[0], 1);
    assert_memory_equal(welcome + 1, &(double){1}, 8);
    memcpy(capture->program, welcome + 1 + 82, sizeof capture->program);
    return capture;
}

bool capture_step(struct capture *capture)
{
    static char packed[LZ4_COMPRESSBOUND(FRAME_MAX)], frame[FRAME_MAX];
    uint32_t packed_size = 0;
    receive(capture->fd, &packed_size, sizeof packed_size);
    assert_in_range(packed_size, 1, sizeof packed);
    receive(capture->fd, packed, packed_size);
    int size = LZ4_decompress_safe(packed, frame, (int)packed_size, FRAME_MAX);
    assert_in_range(size, 1, FRAME_MAX);
    bool more = decoder_take_frame(capture, bytes_of(frame, (size_t)size));
    struct buffer *queries = decoder_queries(capture->decoder);
    /* What does not fit now waits for the next frame, which the answers to the rest will bring. */
    ssize_t sent = send(capture->fd, queries->data, queries->size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0)
        memmove(queries->data, queries->data + sent, queries->size -= (size_t)sent);
    return more;
}

struct capture *capture_finish(struct capture *capture)
{
    while (capture_step(capture))
        ;
    send_query(capture->fd, 0, 0);
    decoder_finish(capture);
    return keep(capture, free_capture);
}

static bool matches(const struct seen_event *event, const char *kind, const char *name)
{
    const char *text = event->name && event->name->text ? event->name->text : "";
    return !strcmp(event->kind, kind) && (!name || !strcmp(text, name));
}

size_t count_events(const struct capture *capture, const char *kind, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < capture->events.count; i++)
        count += matches(&capture->events.items[i], kind, name);
    return count;
}

const struct seen_event *find_event(const struct capture *capture, const char *kind,
                                    const char *name, size_t index)
{
    for (size_t i = 0; i < capture->events.count; i++)
        if (matches(&capture->events.items[i], kind, name) && !index--)
            return &capture->events.items[i];
    fail_msg("there are too few events \"%s\" of \"%s\"", kind, name ? name : "any name");
    abort();
}
