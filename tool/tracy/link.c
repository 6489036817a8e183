#include "tool/tracy/link.h"

#include <errno.h>
#include <inttypes.h>
#include <lz4.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PROTOCOL_0_13 = 76,
    PROTOCOL_0_14 = 82,
    GREETING_MS = 2000,
    PATIENCE_MS = 60000,
    QUERY_SIZE = 13,
    ITEM_ROOM = LINK_FRAME_SIZE - LINK_DATA_MAX
};

static_assert(sizeof((struct link *)0)->packed >= 4 + LZ4_COMPRESSBOUND(LINK_FRAME_SIZE),
              "a frame always fits");

/* An item's numbers in protocols 76 and 82; its fields' sizes in bytes, of which those after a +
 * are not in 76; and its numbers when it has a call stack. */
static const struct layout {
    uint8_t codes[2];
    char sizes[8];
    uint8_t stack_codes[2];
} layouts[ITEMS] = {
    [ITEM_THREAD] = {{62, 75}, "4", {0}},
    [ITEM_ZONE_CHECK] = {{67, 80}, "4", {0}},
    [ITEM_ZONE_BEGIN] = {{15, 19}, "88", {16, 22}},
    [ITEM_ZONE_BEGIN_32] = {{0, 20}, "48", {0, 23}},
    [ITEM_ZONE_BEGIN_16] = {{0, 21}, "28", {0, 24}},
    [ITEM_ZONE_END] = {{17, 25}, "8", {0}},
    [ITEM_ZONE_END_32] = {{0, 26}, "4", {0}},
    [ITEM_ZONE_END_16] = {{0, 27}, "2", {0}},
    [ITEM_ZONE_BEGIN_HERE] = {{7, 7}, "8", {8, 8}},
    [ITEM_ZONE_TEXT] = {{0, 0}, "", {0}},
    [ITEM_ZONE_NAME] = {{1, 1}, "", {0}},
    [ITEM_ZONE_COLOR] = {{68, 81}, "3", {0}},
    [ITEM_ZONE_VALUE] = {{69, 82}, "8", {0}},
    [ITEM_FIBER_ENTER] = {{58, 68}, "8844", {0}},
    [ITEM_FIBER_LEAVE] = {{59, 69}, "84", {0}},
    [ITEM_GPU_CONTEXT] = {{82, 95}, "8844111", {0}},
    [ITEM_GPU_NAME] = {{51, 61}, "1", {0}},
    [ITEM_GPU_SYNC] = {{64, 77}, "881", {0}},
    [ITEM_GPU_BEGIN] = {{35, 45}, "84218", {36, 46}},
    [ITEM_GPU_BEGIN_HERE] = {{37, 47}, "8421", {38, 48}},
    [ITEM_GPU_END] = {{39, 49}, "8421", {0}},
    [ITEM_GPU_TIME] = {{50, 60}, "821", {0}},
    [ITEM_FRAME_MARK] = {{70, 83}, "88", {0}},
    [ITEM_FRAME_BEGIN] = {{71, 84}, "88", {0}},
    [ITEM_FRAME_END] = {{72, 85}, "88", {0}},
    [ITEM_IMAGE_DATA] = {{111, 126}, "84", {0}},
    [ITEM_IMAGE] = {{14, 18}, "4221", {0}},
    [ITEM_PLOT_INTEGER] = {{45, 55}, "888", {0}},
    [ITEM_PLOT_DOUBLE] = {{47, 57}, "888", {0}},
    [ITEM_PLOT_STYLE] = {{93, 106}, "81114", {0}},
    [ITEM_MESSAGE] = {{2, 2}, "8+1", {4, 4}},
    [ITEM_MESSAGE_COLORED] = {{3, 3}, "83+1", {5, 5}},
    [ITEM_APP_INFO] = {{6, 6}, "8", {0}},
    [ITEM_POOL] = {{101, 116}, "8", {0}},
    [ITEM_ALLOC] = {{25, 35}, "8486", {29, 39}},
    [ITEM_POOL_ALLOC] = {{26, 36}, "8486", {30, 40}},
    [ITEM_FREE] = {{27, 37}, "848", {31, 41}},
    [ITEM_POOL_FREE] = {{28, 38}, "848", {32, 42}},
    [ITEM_DISCARD] = {{33, 43}, "848", {0}},
    [ITEM_LOCK_CREATE] = {{75, 88}, "4881", {0}},
    [ITEM_LOCK_DESTROY] = {{76, 89}, "48", {0}},
    [ITEM_LOCK_NAME] = {{24, 34}, "4", {0}},
    [ITEM_LOCK_MARK] = {{77, 90}, "448", {0}},
    [ITEM_LOCK_WAIT] = {{18, 28}, "448", {0}},
    [ITEM_LOCK_OBTAIN] = {{19, 29}, "448", {0}},
    [ITEM_LOCK_RELEASE] = {{20, 30}, "48", {0}},
    [ITEM_SHARED_WAIT] = {{21, 31}, "448", {0}},
    [ITEM_SHARED_OBTAIN] = {{22, 32}, "448", {0}},
    [ITEM_SHARED_RELEASE] = {{23, 33}, "484", {0}},
    [ITEM_TEXT] = {{99, 112}, "2", {0}},
    [ITEM_TEXT_8] = {{0, 114}, "1", {0}},
    [ITEM_SECOND_TEXT] = {{100, 113}, "2", {0}},
    [ITEM_SECOND_TEXT_8] = {{0, 115}, "1", {0}},
    [ITEM_STACK_DATA] = {{108, 123}, "82", {0}},
    [ITEM_STACK] = {{10, 10}, "", {0}},
    [ITEM_SERIAL_STACK] = {{9, 9}, "", {0}},
    [ITEM_PLACE] = {{53, 63}, "81", {0}},
    [ITEM_FUNCTION] = {{83, 96}, "484", {0}},
    [ITEM_LOCATION_HERE] = {{107, 122}, "82", {0}},
    [ITEM_LOCATION] = {{74, 87}, "88843", {0}},
    [ITEM_STRING] = {{104, 119}, "82", {0}},
    [ITEM_THREAD_NAME] = {{105, 120}, "82", {0}},
    [ITEM_FIBER_NAME] = {{116, 131}, "82", {0}},
    [ITEM_PLOT_NAME] = {{106, 121}, "82", {0}},
    [ITEM_FRAME_NAME] = {{110, 125}, "82", {0}},
    [ITEM_KEEP_ALIVE] = {{61, 74}, "", {0}},
    [ITEM_LEAVE_OPEN] = {{65, 78}, "", {0}},
    [ITEM_TERMINATE] = {{60, 73}, "", {0}},
};

/* ---- The socket ----------------------------------------------------------------------------- */

void link_end(struct link *link, char *fault)
{
    if (link->ended)
        free(fault);
    else
        link->fault = fault;
    link->ended = true;
}

/* False if the time ran out or the link has ended. */
static bool await(struct link *link, short events, int wait_ms)
{
    struct pollfd fds[] = {{link->fd, events, 0}, {link->stop_fd, POLLIN, 0}};
    int ready = 0;
    while (!link->ended && (ready = poll(fds, COUNT_OF(fds), wait_ms)) < 0 && errno == EINTR)
        ;
    if (fds[1].revents)
        link_end(link, NULL);
    else if (ready <= 0 && wait_ms == PATIENCE_MS)
        link_end(link, text_format("the peer did nothing for %d s", PATIENCE_MS / 1000));
    return !link->ended && ready > 0;
}

static void end_by_peer(struct link *link)
{
    link_end(link, text_format("the peer left before the end"));
}

static void write_all(struct link *link, const void *data, size_t size)
{
    for (const uint8_t *at = data; size && await(link, POLLOUT, PATIENCE_MS);) {
        ssize_t sent = send(link->fd, at, size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN)
            end_by_peer(link);
        at += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
}

/* Adds to link->asked, up to a size of `most`. False if nothing came. */
static bool read_some(struct link *link, size_t most, int wait_ms)
{
    if (!await(link, POLLIN, wait_ms))
        return false;
    ssize_t got =
        recv(link->fd, link->asked + link->asked_size, most - link->asked_size, MSG_DONTWAIT);
    if (!got || (got < 0 && errno != EAGAIN))
        end_by_peer(link);
    link->asked_size += (size_t)MAX(got, 0);
    return !link->ended;
}

/* ---- The handshake -------------------------------------------------------------------------- */

enum {
    REPLY_WELCOME = 1,
    REPLY_MISMATCH = 2,
    FLAG_IGNORE_UNKNOWN_FREES = 2
};

struct link *link_open(int fd, int stop_fd)
{
    static const char word[8] = {'T', 'r', 'a', 'c', 'y', 'P', 'r', 'f'};
    const size_t size = sizeof word + sizeof(uint32_t);
    struct link *link = allocate(1, sizeof *link);
    link->fd = fd;
    link->stop_fd = stop_fd;
    while (link->asked_size < size && read_some(link, size, GREETING_MS))
        ;
    memcpy(&link->protocol, link->asked + sizeof word, sizeof link->protocol);
    if (link->asked_size < size || memcmp(link->asked, word, sizeof word) != 0) {
        link_end(link, text_format("it did not begin with Tracy's greeting"));
    } else if (link->protocol != PROTOCOL_0_13 && link->protocol != PROTOCOL_0_14) {
        write_all(link, &(uint8_t){REPLY_MISMATCH}, 1);
        link_end(link, text_format("it speaks protocol %" PRIu32 ", and Tandem speaks %d (Tracy "
                                   "0.13) and %d (Tracy 0.14)",
                                   link->protocol, PROTOCOL_0_13, PROTOCOL_0_14));
    }
    link->asked_size = 0;
    return link;
}

void link_close(struct link *link)
{
    close(link->fd);
    FREE_ALL(link->fault, link);
}

void link_welcome(struct link *link, const struct welcome *welcome)
{
    struct __attribute__((packed)) {
        uint8_t reply;
        double ns_per_tick;
        int64_t start, first_frame, resolution, start_s, built_s, pid, sampling_period;
        uint8_t flags, architecture;
        char vendor[12];
        uint32_t processor;
        char program[64], host_info[1024];
    } message = {.reply = REPLY_WELCOME,
                 .ns_per_tick = 1,
                 .resolution = 1,
                 .start_s = welcome->start_s,
                 .pid = welcome->pid,
                 .flags = FLAG_IGNORE_UNKNOWN_FREES};
    static_assert(sizeof message == 1 + 1170, "part of the protocol");
    snprintf(message.program, sizeof message.program, "%s", welcome->program);
    snprintf(message.host_info, sizeof message.host_info, "%s", welcome->host_info);
    write_all(link, &message, sizeof message);
}

/* ---- Frames and queries --------------------------------------------------------------------- */

static void flush(struct link *link)
{
    if (link->size && !link->ended) {
        uint32_t size = (uint32_t)LZ4_compress_default(
            (const char *)link->frame, (char *)link->packed + sizeof size, (int)link->size,
            (int)(sizeof link->packed - sizeof size));
        memcpy(link->packed, &size, sizeof size);
        write_all(link, link->packed, sizeof size + size);
    }
    link->size = 0;
}

static void answer_queries(struct link *link, int wait_ms)
{
    /* Tracy holds one text at a time, and some replies have their own. */
    if (link->answering || link->has_text || !read_some(link, sizeof link->asked, wait_ms))
        return;
    link->answering = true;
    const uint8_t *at = link->asked;
    for (; link->asked_size >= QUERY_SIZE && !link->ended; at += QUERY_SIZE) {
        link->asked_size -= QUERY_SIZE;
        uint64_t key;
        memcpy(&key, at + 1, sizeof key);
        if (*at == QUERY_TERMINATE || *at == QUERY_DISCONNECT)
            link_end(link, NULL);
        else if (!link->answer(link->context, (enum query)at[0], key))
            link_end(link,
                     text_format("it sent a malformed query (type %d, key %" PRIu64 ")", *at, key));
    }
    memmove(link->asked, at, link->asked_size);
    link->answering = false;
}

void link_converse(struct link *link, int wait_ms)
{
    flush(link);
    answer_queries(link, wait_ms == LINK_PATIENCE ? PATIENCE_MS : wait_ms);
    flush(link);
}

/* ---- Items ---------------------------------------------------------------------------------- */

static inline void put_item(struct link *link, enum item item, const uint64_t *fields,
                            struct bytes data)
{
    if (link->size + ITEM_ROOM + data.size > LINK_FRAME_SIZE)
        link_converse(link, 0);
    const struct layout *layout = &layouts[item];
    bool old = link->protocol == PROTOCOL_0_13;
    uint8_t *out = link->frame + link->size;
    *out++ = layout->codes[!old];
    if (link->has_stack && layout->stack_codes[!old]) {
        out[-1] = layout->stack_codes[!old];
        link->has_stack = false;
    }
    link->has_text = false;
    for (const char *size = layout->sizes; *size && !(old && *size == '+'); size++)
        if (*size != '+') {
            memcpy(out, fields++, sizeof *fields);
            out += *size - '0';
        }
    link->size = (size_t)(put_bytes(out, data) - link->frame);
}

void link_send(struct link *link, enum item item, const uint64_t *fields, struct bytes data)
{
    put_item(link, item, fields, data);
}

static void send_text(struct link *link, enum item item, enum item short_item, struct bytes text)
{
    text.size = MIN(text.size, LINK_TEXT_MAX);
    uint64_t size = text.size;
    if (link->protocol == PROTOCOL_0_13)
        link_send(link, item, &size, text);
    else if (size <= UINT8_MAX)
        link_send(link, short_item, &size, text);
    else
        link_send(link, item, &(uint64_t){size - UINT8_MAX - 1}, text);
    link->has_text = true;
}

void link_text(struct link *link, struct bytes text)
{
    send_text(link, ITEM_TEXT, ITEM_TEXT_8, text);
}

void link_second_text(struct link *link, struct bytes text)
{
    send_text(link, ITEM_SECOND_TEXT, ITEM_SECOND_TEXT_8, text);
}

void link_stack(struct link *link, enum item item, struct bytes places)
{
    link_send(link, ITEM_STACK_DATA, (const uint64_t[]){0, places.size}, places);
    LINK_SEND(link, item, 0);
    link->has_stack = true;
}

/* In protocol 82 each form counts from where the shorter one stops. */
void link_zone_edge(struct link *link, enum item item, int64_t ns, uint32_t location)
{
    const uint64_t steps_16 = UINT64_C(1) << 16, steps_32 = UINT64_C(1) << 32;
    uint64_t step = link_step(&link->thread_ns, ns);
    if (link->protocol != PROTOCOL_0_13 && (int64_t)step >= 0) {
        bool begins = item == ITEM_ZONE_BEGIN;
        if (step < steps_16) {
            item = begins ? ITEM_ZONE_BEGIN_16 : ITEM_ZONE_END_16;
        } else if (step < steps_16 + steps_32) {
            item = begins ? ITEM_ZONE_BEGIN_32 : ITEM_ZONE_END_32;
            step -= steps_16;
        } else {
            step -= steps_16 + steps_32;
        }
    }
    put_item(link, item, (const uint64_t[]){step, location}, bytes_of(NULL, 0));
}
