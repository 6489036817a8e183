/* Call stacks. Tracy gets a key for each return address, and asks what is there. */
#include "tool/tracy/feed.h"

/* Tracy counts the functions at one place in a byte. Tandem's own stacks are far shorter than the
 * other limit. */
enum {
    INLINED_MAX = UINT8_MAX,
    DEPTH_MAX = 256
};

/* An address means the same until another module is seen. */
static size_t modules_seen(const struct trace_process *process, int64_t ns)
{
    size_t low = 0, high = process->modules.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->modules.items[middle].seen_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_place(struct feed *feed, struct bytes address, int64_t ns)
{
    if (!feed->symbols)
        feed->symbols = symbols_create(feed->trace);
    stack_frames frames = {0};
    symbols_resolve(feed->symbols, feed->process, address, ns, &frames);
    *ARRAY_ADD(feed->place_starts) = feed->functions.count;
    for (size_t i = 0; i < MIN(frames.count, INLINED_MAX); i++) {
        const struct stack_frame *frame = &frames.items[i];
        char *fallback = stack_frame_text(frame);
        struct fed_function function = {.line = frame->line};
        function.name = names_string(feed, *frame->function ? frame->function : fallback);
        function.file = names_string(feed, frame->file);
        function.module = names_string(feed, frame->module);
        *ARRAY_ADD(feed->functions) = function;
        free(fallback);
    }
    free(frames.items);
}

void stacks_send(struct feed *feed, struct bytes attributes, int64_t ns, enum item item)
{
    struct bytes addresses = trace_attribute(attributes, ATTRIBUTE_CALLSTACK);
    uint64_t keys[DEPTH_MAX];
    size_t depth = MIN(addresses.size / sizeof *keys, DEPTH_MAX);
    if (!depth)
        return;
    uint64_t place[] = {0, trace_process_id(feed->process), modules_seen(feed->process, ns)};
    for (size_t i = 0; i < depth; i++) {
        memcpy(place, addresses.data + i * sizeof *place, sizeof *place);
        keys[i] = dictionary_add(&feed->places, bytes_of(place, sizeof place));
        if (keys[i] > feed->place_starts.count)
            add_place(feed, bytes_of(place, sizeof *place), ns);
    }
    link_stack(feed->link, item, bytes_of(keys, depth * sizeof *keys));
}

bool stacks_answer(struct feed *feed, uint64_t key)
{
    if (!key || key > feed->place_starts.count)
        return false;
    size_t first = feed->place_starts.items[key - 1];
    size_t end =
        key < feed->place_starts.count ? feed->place_starts.items[key] : feed->functions.count;
    link_text(feed->link, dictionary_get(&feed->strings, feed->functions.items[first].module));
    LINK_SEND(feed->link, ITEM_PLACE, key, end - first);
    for (size_t i = first; i < end; i++) {
        const struct fed_function *function = &feed->functions.items[i];
        link_text(feed->link, dictionary_get(&feed->strings, function->name));
        link_second_text(feed->link, dictionary_get(&feed->strings, function->file));
        LINK_SEND(feed->link, ITEM_FUNCTION, function->line, 0, 0);
    }
    return true;
}
