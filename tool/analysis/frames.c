/* Frames, and their images. */
#include "tool/analysis/names.h"
#include "tool/analysis/replay.h"

struct frames {
    struct name_numbers numbers;
    frame_series_list list;
    void (*visit)(void *context, const struct frame *frame);
    void *context;
};

static void end_frame(struct frames *frames, uint32_t number, int64_t end_ns)
{
    struct frame_series *series = &frames->list.items[number];
    struct frame frame = {number, series->marks - 1, series->open_ns, end_ns, series->name};
    /* Across a pause, these are the edges of two different frames. */
    if (trace_paused_between(frames->numbers.process, frame.start_ns, end_ns))
        return;
    uint64_t ns = (uint64_t)MAX(end_ns - frame.start_ns, 0);
    series->min_ns = series->count++ ? MIN(series->min_ns, ns) : ns;
    series->max_ns = MAX(series->max_ns, ns);
    series->total_ns += ns;
    histogram_add(&series->durations, ns);
    if (frames->visit)
        frames->visit(frames->context, &frame);
}

static bool add_edge(void *context, const struct timed_event *timed)
{
    struct frames *frames = context;
    uint32_t site = timed->event->site, number = name_number(&frames->numbers, site);
    uint64_t edge = timed->event->fields[FRAME_EDGE];
    if (number == frames->list.count)
        *ARRAY_ADD(frames->list) = (struct frame_series){.name = name_of(&frames->numbers, site),
                                                         .main = !site,
                                                         .continuous = edge == FRAME_MARK,
                                                         .open_ns = INT64_MIN};
    struct frame_series *series = &frames->list.items[number];
    bool open = series->open_ns != INT64_MIN;
    if (open && edge != FRAME_BEGIN)
        end_frame(frames, number, timed->ns);
    else if (edge != FRAME_MARK && open == (edge == FRAME_BEGIN))
        series->unmatched += !frames->numbers.process->pauses.count;
    series->open_ns = edge == FRAME_END ? INT64_MIN : timed->ns;
    series->marks += edge != FRAME_END;
    return true;
}

frame_series_list frames_replay(struct trace *trace, const struct trace_process *process,
                                void (*visit)(void *context, const struct frame *frame),
                                void *context)
{
    struct frames frames = {
        .numbers = {.process = process, .unnamed = "Frames"}, .visit = visit, .context = context};
    trace_merge_events(trace, process, EVENT_BIT(EVENT_FRAME), TRACE_WHOLE, add_edge, &frames);
    name_numbers_free(&frames.numbers);
    return frames.list;
}

void frames_free(frame_series_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        histogram_free(&list->items[i].durations);
    free(list->items);
}

/* An image's strips all have its time, so they come together. */
struct images {
    uint64_t count, received;
    ARRAY(uint8_t) pixels;
    void (*visit)(void *context, const struct frame_image *image);
    void *context;
};

static void flip(uint8_t *pixels, size_t row_size, size_t height)
{
    for (uint8_t *top = pixels, *bottom = pixels + (height - 1) * row_size; top < bottom;
         top += row_size, bottom -= row_size)
        for (size_t i = 0; i < row_size; i++) {
            uint8_t byte = top[i];
            top[i] = bottom[i];
            bottom[i] = byte;
        }
}

static bool add_strip(void *context, const struct timed_event *timed)
{
    struct images *images = context;
    const uint64_t *fields = timed->event->fields;
    uint64_t width = fields[IMAGE_WIDTH], height = fields[IMAGE_HEIGHT], size = 4 * width * height;
    struct bytes strip = trace_attribute(timed->attributes, ATTRIBUTE_DATA);
    if (!fields[IMAGE_OFFSET])
        images->received = 0;
    if (width > UINT16_MAX || height > UINT16_MAX || size > 4 * (uint64_t)IMAGE_PIXELS_MAX ||
        fields[IMAGE_OFFSET] != images->received || !strip.size ||
        images->received + strip.size > size)
        return true;
    ARRAY_RESERVE(images->pixels, size);
    put_bytes(images->pixels.items + images->received, strip);
    images->received += strip.size;
    if (images->received < size)
        return true;
    images->count++;
    if (!images->visit)
        return true;
    if (fields[IMAGE_FLIPPED])
        flip(images->pixels.items, 4 * width, height);
    images->visit(images->context,
                  &(struct frame_image){timed->ns, (uint32_t)width, (uint32_t)height,
                                        (uint32_t)fields[IMAGE_FRAMES_AGO], images->pixels.items});
    return true;
}

uint64_t frame_images_replay(struct trace *trace, const struct trace_process *process,
                             struct trace_window window,
                             void (*visit)(void *context, const struct frame_image *image),
                             void *context)
{
    struct images images = {.visit = visit, .context = context};
    trace_merge_events(trace, process, EVENT_BIT(EVENT_FRAME_IMAGE), window, add_strip, &images);
    free(images.pixels.items);
    return images.count;
}
