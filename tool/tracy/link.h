/* One connection from a Tracy viewer or capture tool: the handshake, the items that go out in
 * compressed frames, and the queries that come in. Protocols 76 and 82 differ only in here. */
#ifndef TANDEM_TOOL_TRACY_LINK_H
#define TANDEM_TOOL_TRACY_LINK_H

#include "trace/array.h"

enum {
    LINK_FRAME_SIZE = 256 << 10,
    LINK_DATA_MAX = LINK_FRAME_SIZE - 64, /* after one item */
    LINK_TEXT_MAX = UINT16_MAX
};

/* What Tracy can be told. The comments give the fields. A time is nanoseconds from the start, and
 * a "step" is the difference from the last time on the thread's, the serial or the GPU's chain. */
enum item {
    ITEM_THREAD,        /* thread. Restarts the thread's chain */
    ITEM_ZONE_CHECK,    /* 0. Its side effect is that Tracy asks for the thread's name */
    ITEM_ZONE_BEGIN,    /* thread step, location; see link_zone_edge() */
    ITEM_ZONE_BEGIN_32, /* its short forms */
    ITEM_ZONE_BEGIN_16,
    ITEM_ZONE_END, /* thread step */
    ITEM_ZONE_END_32,
    ITEM_ZONE_END_16,
    ITEM_ZONE_BEGIN_HERE, /* thread step; after ITEM_LOCATION_HERE */
    ITEM_ZONE_TEXT,       /* after a text */
    ITEM_ZONE_NAME,       /* after a text */
    ITEM_ZONE_COLOR,      /* colour */
    ITEM_ZONE_VALUE,      /* value */
    ITEM_FIBER_ENTER,     /* thread step, fiber, thread, group */
    ITEM_FIBER_LEAVE,     /* thread step, thread */
    ITEM_GPU_CONTEXT,     /* time, GPU time, thread, period, context, flags, type */
    ITEM_GPU_NAME,        /* context; after a text */
    ITEM_GPU_SYNC,        /* GPU time, time, context */
    ITEM_GPU_BEGIN,       /* thread step, thread, query, context, location */
    ITEM_GPU_BEGIN_HERE,  /* the same, after ITEM_LOCATION_HERE */
    ITEM_GPU_END,         /* thread step, thread, query, context */
    ITEM_GPU_TIME,        /* GPU step, query, context */
    ITEM_FRAME_MARK,      /* time, name */
    ITEM_FRAME_BEGIN,     /* time, name */
    ITEM_FRAME_END,       /* time, name */
    ITEM_IMAGE_DATA,      /* 0, size; data */
    ITEM_IMAGE,           /* frame, width, height, flipped */
    ITEM_PLOT_INTEGER,    /* name, thread step, value */
    ITEM_PLOT_DOUBLE,     /* name, thread step, value */
    ITEM_PLOT_STYLE,      /* name, unit, steps, filled, colour */
    ITEM_MESSAGE,         /* time, severity times 16; after a text */
    ITEM_MESSAGE_COLORED, /* time, colour, severity times 16; after a text */
    ITEM_APP_INFO,        /* time; after a text */
    ITEM_POOL,            /* name */
    ITEM_ALLOC,           /* serial step, thread, address, size */
    ITEM_POOL_ALLOC,      /* the same, after ITEM_POOL */
    ITEM_FREE,            /* serial step, thread, address */
    ITEM_POOL_FREE,       /* the same, after ITEM_POOL */
    ITEM_DISCARD,         /* serial step, thread, name */
    ITEM_LOCK_CREATE,     /* lock, time, location, can be shared */
    ITEM_LOCK_DESTROY,    /* lock, time */
    ITEM_LOCK_NAME,       /* lock; after a text */
    ITEM_LOCK_MARK,       /* thread, lock, location */
    ITEM_LOCK_WAIT,       /* thread, lock, serial step */
    ITEM_LOCK_OBTAIN,     /* thread, lock, serial step */
    ITEM_LOCK_RELEASE,    /* lock, serial step. It is the last obtainer's */
    ITEM_SHARED_WAIT,     /* thread, lock, serial step */
    ITEM_SHARED_OBTAIN,   /* thread, lock, serial step */
    ITEM_SHARED_RELEASE,  /* lock, serial step, thread */
    ITEM_TEXT,            /* size; data. See link_text() */
    ITEM_TEXT_8,          /* its short form */
    ITEM_SECOND_TEXT,     /* the same, for an item that has two */
    ITEM_SECOND_TEXT_8,
    ITEM_STACK_DATA,    /* 0, size; places. See link_stack() */
    ITEM_STACK,         /* for a zone or a message */
    ITEM_SERIAL_STACK,  /* for memory */
    ITEM_PLACE,         /* place, functions; after its module. A reply, as is the next */
    ITEM_FUNCTION,      /* line, 0, 0; after its name and its file */
    ITEM_LOCATION_HERE, /* 0, size; colour, line, function, NUL, file, NUL, name */
    ITEM_LOCATION,      /* name, function, file, line, colour. A reply, as are the next five */
    ITEM_STRING,        /* key, size; data */
    ITEM_THREAD_NAME,
    ITEM_FIBER_NAME,
    ITEM_PLOT_NAME,
    ITEM_FRAME_NAME,
    ITEM_KEEP_ALIVE,
    ITEM_LEAVE_OPEN, /* Tracy is not to wait for the ends of open zones */
    ITEM_TERMINATE,
    ITEMS
};

enum query {
    QUERY_TERMINATE = 0,
    QUERY_STRING = 1,
    QUERY_THREAD_NAME = 2,
    QUERY_LOCATION = 3,
    QUERY_PLOT_NAME = 4,
    QUERY_FRAME_NAME = 5,
    QUERY_FIBER_NAME = 7,
    QUERY_DISCONNECT = 9,
    QUERY_PLACE = 10
};

struct link {
    int fd, stop_fd;
    uint32_t protocol;
    bool ended;  /* from then on, what is sent is dropped */
    char *fault; /* why, unless Tracy or the user asked for the end */

    /* Sends the reply, or returns false if there is no such thing to ask for. It may be called
     * from any function here that sends. */
    bool (*answer)(void *context, enum query query, uint64_t key);
    void *context;
    bool answering;
    bool has_text, has_stack; /* Tracy holds one for an item that is to come */

    uint32_t thread;
    int64_t thread_ns, serial_ns, gpu_ns; /* the chains' last times */

    size_t size, asked_size;
    uint8_t asked[13 * 512];
    uint8_t frame[LINK_FRAME_SIZE];
    uint8_t packed[LINK_FRAME_SIZE + LINK_FRAME_SIZE / 128];
};

struct welcome {
    uint32_t pid;
    int64_t start_s; /* since 1970 */
    const char *program, *host_info;
};

/* Takes over `fd`, and reads Tracy's greeting. The link ends when `stop_fd` becomes readable. */
struct link *link_open(int fd, int stop_fd);
void link_close(struct link *link);

/* Comes before any item. */
void link_welcome(struct link *link, const struct welcome *welcome);

/* Takes over `fault`, which may be NULL. */
void link_end(struct link *link, char *fault);

void link_send(struct link *link, enum item item, const uint64_t *fields, struct bytes data);
#define LINK_SEND(link, item, ...) \
    link_send(link, item, (const uint64_t[]){__VA_ARGS__}, bytes_of(NULL, 0))

/* The text that the next item is about, cut to LINK_TEXT_MAX. */
void link_text(struct link *link, struct bytes text);
void link_second_text(struct link *link, struct bytes text);

/* The call stack of the next item that can have one. `item` is ITEM_STACK or ITEM_SERIAL_STACK. */
void link_stack(struct link *link, enum item item, struct bytes places);

/* ITEM_ZONE_BEGIN or ITEM_ZONE_END, in the form that the protocol has for its step. */
void link_zone_edge(struct link *link, enum item item, int64_t ns, uint32_t location);

/* Sends what is waiting. Then answers queries, and if there are none waits for some: at most
 * `wait_ms`, or with LINK_PATIENCE for as long as a live peer could take. */
#define LINK_PATIENCE (-1)
void link_converse(struct link *link, int wait_ms);

static inline uint64_t link_step(int64_t *chain, int64_t ns)
{
    int64_t step = ns - *chain;
    *chain = ns;
    return (uint64_t)step;
}

/* The zones and messages that follow are this thread's. */
static inline void link_thread(struct link *link, uint32_t thread)
{
    if (link->thread == thread)
        return;
    LINK_SEND(link, ITEM_THREAD, thread);
    link->thread = thread;
    link->thread_ns = 0;
}

#endif
