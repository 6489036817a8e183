/* The other end of a connection to the server for Tracy's viewer. */
#include <sys/socket.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tool/tracy/feed.h"

static void *read_to_the_end(void *fd)
{
    static char ignored[LINK_FRAME_SIZE];
    while (read(*(int *)fd, ignored, sizeof ignored) > 0)
        ;
    return NULL;
}

static void say_nothing(const char *, ...)
{
}

void tracy_converse(struct trace *trace, struct bytes sent)
{
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    REQUIRE(send(ends[0], sent.data, sent.size, MSG_DONTWAIT) == (ssize_t)sent.size);
    shutdown(ends[0], SHUT_WR);
    pthread_t reader = start_thread(read_to_the_end, ends);

    struct link *link = link_open(ends[1], -1);
    if (!link->ended) {
        struct feed *feed = feed_create(link, trace);
        feed_pass(feed, trace, true);
        feed_finish(feed, say_nothing);
        feed_destroy(feed);
    }
    link_close(link);
    pthread_join(reader, NULL);
    close(ends[0]);
}
