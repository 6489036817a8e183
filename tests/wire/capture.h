/* The receiving end of Tracy's protocols 76 and 82. It shares no table with the server, and fails
 * the test at anything that Tracy would stop at or assert against. */
#ifndef TANDEM_TESTS_WIRE_CAPTURE_H
#define TANDEM_TESTS_WIRE_CAPTURE_H

#include "tests/support/support.h"
#include "trace/format/table.h"

/* Texts are kept by pointer, because names arrive after the things that they name. */
struct name {
    char *text;
};

struct location {
    const struct name *name;
    uint32_t line;
};

struct seen_zone {
    const struct location *location;
    const struct seen_thread *thread;
    int64_t start_ns, end_ns; /* the end is -1 while it is open */
    uint32_t depth;
    bool gpu;
};

/* A thread, a fiber, or a thread's row in a GPU context. */
struct seen_thread {
    struct name name;
    struct seen_thread *fiber; /* that it is running */
    int64_t last_ns, last_switch_ns;
    ARRAY(size_t) open;
};

/* Everything but zones, as a word and up to three numbers. */
struct seen_event {
    const char *kind;
    const struct name *name; /* its text, or its series' or lock's; perhaps NULL */
    const struct seen_thread *thread;
    uint64_t numbers[3];
    const struct name *function; /* the innermost of its call stack; perhaps NULL */
};

struct capture {
    char program[64];
    ARRAY(struct seen_zone) zones;
    ARRAY(struct seen_event) events;
    size_t locations, threads, contexts;
    int fd;
    struct decoder *decoder;
};

/* A socket to the port on loopback that has sent Tracy's greeting. */
int greet(int port, uint32_t protocol);
void send_query(int fd, uint8_t type, uint64_t key);

/* Connects and reads the welcome. */
struct capture *capture_start(int port, uint32_t protocol);

/* Takes in one frame. False once the stream is complete. */
bool capture_step(struct capture *capture);

/* Takes in the rest, and hangs up. The capture is freed at the end of the test. */
struct capture *capture_finish(struct capture *capture);

/* The events of a kind, and of a name unless that is NULL. */
size_t count_events(const struct capture *capture, const char *kind, const char *name);
const struct seen_event *find_event(const struct capture *capture, const char *kind,
                                    const char *name, size_t index);

#endif
