/* Frames, and their images. */
#include "tool/analysis/replay.h"
#include "tool/tracy/feed.h"
#include "tool/tracy/texture.h"

/* Images are read this many at a time, since each reading searches the whole index. */
#define IMAGE_BATCH 256

static void send_edge(struct feed *feed, struct series *series, enum item item, int64_t ns)
{
    feed->frame_names_owed += series->name && !series->announced;
    series->announced = true;
    LINK_SEND(feed->link, item, (uint64_t)ns, series->name);
}

/* A series in Tracy either has gaps or has none, and a begin must have its end. So the first edge
 * decides which, and a begin waits. */
void frames_send_edge(struct feed *feed, const struct timed_event *timed)
{
    uint64_t edge = timed->event->fields[FRAME_EDGE];
    uint32_t site = timed->event->site;
    struct series *series =
        names_series(feed, SERIES_FRAMES, site || edge == FRAME_MARK ? site : SITE_MAIN_WITH_GAPS);
    if (!series->announced && !series->begun)
        series->continuous = edge == FRAME_MARK;
    int64_t ns = feed_time_after(feed, timed->ns, &series->last_ns);
    if (series->continuous) {
        if (edge != FRAME_END)
            send_edge(feed, series, ITEM_FRAME_MARK, ns);
        feed->frames += !series->name;
        return;
    }
    if (series->begun && edge != FRAME_BEGIN) {
        send_edge(feed, series, ITEM_FRAME_BEGIN, series->begin_ns);
        send_edge(feed, series, ITEM_FRAME_END, ns);
    }
    series->begun = edge != FRAME_END;
    series->begin_ns = ns;
}

/* At an image's last strip, settles which frame it is of. */
void frames_note_image(struct feed *feed, const struct timed_event *timed)
{
    const uint64_t *fields = timed->event->fields;
    if (fields[IMAGE_OFFSET] + trace_attribute(timed->attributes, ATTRIBUTE_DATA).size !=
        4 * fields[IMAGE_WIDTH] * fields[IMAGE_HEIGHT])
        return;
    uint32_t frame = feed->frames - (uint32_t)fields[IMAGE_FRAMES_AGO];
    uint32_t *pictured = &feed->pictured[frame % COUNT_OF(feed->pictured)];
    if (names_series(feed, SERIES_FRAMES, 0)->name ||
        fields[IMAGE_FRAMES_AGO] > MIN(feed->frames, UINT8_MAX) || *pictured == frame + 1) {
        feed->folds[FOLD_IMAGE_LOST]++;
        return;
    }
    *pictured = frame + 1;
    *ARRAY_ADD(feed->images) = (struct pending_image){timed->ns, frame};
    if (feed->images.count == IMAGE_BATCH)
        frames_send_images(feed);
}

static void send_image(void *context, const struct frame_image *image)
{
    struct feed *feed = context;
    struct pending_image *pending = feed->images.items, *end = pending + feed->images.count;
    while (pending < end && pending->trace_ns != image->ns)
        pending++;
    if (pending == end || feed->link->ended)
        return;
    uint32_t frame = pending->frame;
    *pending = feed->images.items[--feed->images.count];

    struct texture texture =
        texture_compress(image->pixels, image->width, image->height, LINK_DATA_MAX);
    feed->folds[FOLD_IMAGE_SIZE] += texture.reduced;
    link_send(feed->link, ITEM_IMAGE_DATA, (const uint64_t[]){0, texture.size},
              bytes_of(texture.blocks, texture.size));
    LINK_SEND(feed->link, ITEM_IMAGE, frame, texture.width, texture.height, false);
    free(texture.blocks);
}

void frames_send_images(struct feed *feed)
{
    struct trace_window window = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < feed->images.count; i++) {
        window.from_ns = MIN(window.from_ns, feed->images.items[i].trace_ns);
        window.to_ns = MAX(window.to_ns, feed->images.items[i].trace_ns);
    }
    if (feed->images.count)
        frame_images_replay(feed->trace, feed->process, window, send_image, feed);
    feed->images.count = 0;
}
