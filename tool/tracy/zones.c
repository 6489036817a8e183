/* The zones of threads and fibers. */
#include <inttypes.h>
#include <stdio.h>

#include "tool/tracy/feed.h"

/* More than a refit moves a time by. */
#define REFIT_MAX_NS 100000

uint32_t zones_begin(struct feed *feed, const struct trace_edge *edge, int64_t ns)
{
    struct link *link = feed->link;
    if (edge->attributes.size)
        stacks_send(feed, edge->attributes, edge->end_ns, ITEM_STACK);
    uint32_t shown, location = names_zone(feed, edge->site, edge->attributes, &shown);
    if (location)
        link_zone_edge(link, ITEM_ZONE_BEGIN, ns, location);
    else
        LINK_SEND(link, ITEM_ZONE_BEGIN_HERE, link_step(&link->thread_ns, ns));
    return shown;
}

/* Tracy has no keyed values, so they become lines of the zone's text. */
static struct bytes keyed_line(struct buffer *out, struct attribute attribute)
{
    struct bytes key = bytes_next_text(&attribute.payload), value = attribute.payload;
    char digits[24];
    if (attribute.type == ATTRIBUTE_NUMBER) {
        struct reader in = reader_of(value);
        snprintf(digits, sizeof digits, "%" PRIu64, get_varint(&in));
        value = bytes_of_text(digits);
    }
    out->size = 0;
    buffer_append(out, key.data, key.size);
    buffer_append(out, ": ", 2);
    buffer_append(out, value.data, value.size);
    return buffer_bytes(out);
}

static void send_text(struct feed *feed, enum item item, struct bytes text, uint64_t *joined)
{
    names_send_text(feed, text, joined);
    LINK_SEND(feed->link, item, 0);
}

static void describe(struct feed *feed, const struct trace_edge *edge, uint32_t shown)
{
    struct link *link = feed->link;
    struct bytes name = trace_attribute(edge->attributes, ATTRIBUTE_NAME);
    if (!name.data && shown == SHOWN_FOLDED)
        name = bytes_of_text(trace_site(feed->process, edge->site)->name);
    if (name.data && names_hash(name) != shown)
        send_text(feed, ITEM_ZONE_NAME, name, NULL);

    uint64_t joined = 0;
    struct reader in = reader_of(edge->attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct reader payload = reader_of(attribute.payload);
        if (attribute.type == ATTRIBUTE_TEXT)
            send_text(feed, ITEM_ZONE_TEXT, attribute.payload, &joined);
        else if (attribute.type == ATTRIBUTE_NUMBER || attribute.type == ATTRIBUTE_STRING)
            send_text(feed, ITEM_ZONE_TEXT, keyed_line(&feed->scratch, attribute), &joined);
        else if (attribute.type == ATTRIBUTE_COLOR)
            LINK_SEND(link, ITEM_ZONE_COLOR, get_varint(&payload));
        else if (attribute.type == ATTRIBUTE_VALUE)
            LINK_SEND(link, ITEM_ZONE_VALUE, get_varint(&payload));
    }
}

void zones_end(struct feed *feed, const struct trace_edge *edge, int64_t ns, uint32_t shown)
{
    if (edge->attributes.size || shown == SHOWN_FOLDED)
        describe(feed, edge, shown);
    link_zone_edge(feed->link, ITEM_ZONE_END, ns, 0);
}

/* One track during one pass. */
struct sender {
    struct feed *feed;
    const struct trace_track *track;
    struct fed_track *fed;
    bool started;
    int64_t shift_ns;
    uint32_t host; /* the thread on which Tracy has the fiber running; 0: none */
};

/* ---- Fibers --------------------------------------------------------------------------------- */

static void enter(struct sender *sender)
{
    struct feed *feed = sender->feed;
    struct link *link = feed->link;
    const struct trace_fiber_run *run = &sender->track->runs.items[sender->fed->run];
    sender->host = names_event_thread(feed, run->thread);
    link_thread(link, sender->host);
    int64_t ns = feed_time_after(feed, run->start_ns, &sender->fed->run_ns);
    LINK_SEND(link, ITEM_FIBER_ENTER, link_step(&link->thread_ns, ns), sender->fed->fiber,
              sender->host, 0);
}

static void leave(struct sender *sender, int64_t latest_ns)
{
    struct link *link = sender->feed->link;
    if (!sender->host)
        enter(sender);
    int64_t end_ns = MIN(sender->track->runs.items[sender->fed->run].end_ns, latest_ns);
    int64_t ns = feed_time_after(sender->feed, end_ns, &sender->fed->run_ns);
    LINK_SEND(link, ITEM_FIBER_LEAVE, link_step(&link->thread_ns, ns), sender->host);
    sender->host = 0;
}

/* Sends the runs before the one that `ns` is in, and enters that. */
static void run_until(struct sender *sender, int64_t ns)
{
    const struct trace_track *track = sender->track;
    struct fed_track *fed = sender->fed;
    for (; fed->run + 1 < track->runs.count && track->runs.items[fed->run + 1].start_ns <= ns;
         fed->run++)
        leave(sender, INT64_MAX);
    if (!sender->host)
        enter(sender);
}

/* ---- The walk ------------------------------------------------------------------------------- */

static int64_t edge_time(struct sender *sender, int64_t ns)
{
    struct fed_track *fed = sender->fed;
    if (fed->fiber)
        run_until(sender, ns);
    /* If a refit has put this pass before the end of the last, all of it moves, so that no zone
     * is squashed. */
    if (!sender->started) {
        int64_t behind_ns = fed->last_ns - feed_time(sender->feed, ns);
        sender->shift_ns = behind_ns > 0 && behind_ns < REFIT_MAX_NS ? behind_ns : 0;
        sender->started = true;
    }
    return feed_time_after(sender->feed, ns + sender->shift_ns, &fed->last_ns);
}

static uint32_t on_begin(void *context, const struct trace_edge *edge)
{
    struct sender *sender = context;
    return zones_begin(sender->feed, edge, edge_time(sender, edge->ns));
}

static void on_end(void *context, const struct trace_edge *edge, uint32_t shown)
{
    struct sender *sender = context;
    zones_end(sender->feed, edge, edge_time(sender, edge->ns), shown);
}

void zones_send(struct feed *feed, const struct trace_track *thread)
{
    struct fed_track *fed = feed->tracks[thread->index];
    if (thread->fiber && !fed->fiber && !fed->placed)
        fed->fiber = names_add_fiber(feed, thread);
    if (fed->fiber ? fed->run >= thread->runs.count : !names_thread(feed, thread))
        return;
    if (!fed->fiber && fed->walk.piece < trace_piece_count(thread))
        link_thread(feed->link, fed->thread);

    struct sender sender = {.feed = feed, .track = thread, .fed = fed};
    struct edge_visitor visitor = {on_begin, on_end, &sender};
    /* The newest piece waits a pass: it may stop between a zone's begin and its name. */
    size_t pieces = trace_piece_count(thread);
    size_t ready = pieces - (!feed->last && pieces > fed->pieces_seen);
    fed->pieces_seen = pieces;
    while (!feed->link->ended && fed->walk.piece < ready)
        trace_walk_edges(feed->cursor, thread, &fed->walk, &visitor);
    if (fed->fiber && feed->last)
        run_until(&sender, INT64_MAX);
    /* The host's own zones may be next, so the fiber leaves even if it is still running. */
    if (sender.host)
        leave(&sender, feed->last ? INT64_MAX : feed->start_ns + fed->last_ns);
}
