#include "annotations/common/ranges.h"

#include <stdlib.h>

enum {
    MOVED_NAME_MAX = 4096
};

#define MOVED_SUFFIX " (first part)"

thread_local struct annotated_thread *annotated_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t thread_key;

static void destroy_thread(void *memory)
{
    struct annotated_thread *thread = memory;
    annotated_thread = NULL;
    for (struct range *range = thread->bottom; range <= thread->last; range++)
        buffer_free(&range->overlap.details);
    buffer_free(&thread->details);
    buffer_free(&thread->name);
    free(thread->bottom);
    free(thread);
}

static void end_thread(void *memory)
{
    /* Other destructors may yet pop. The C library calls this a few more times at most. */
    static thread_local int rounds;
    struct annotated_thread *thread = memory;
    if (thread->top != thread->bottom && ++rounds < 3)
        pthread_setspecific(thread_key, thread);
    else
        destroy_thread(thread);
}

static void create_key(void)
{
    pthread_key_create(&thread_key, end_thread);
}

static bool grow(struct annotated_thread *thread)
{
    size_t count = thread->last ? (size_t)(thread->last - thread->bottom) + 1 : 0;
    size_t wanted = MAX(2 * count, 16);
    struct range *ranges = heap_resize(thread->bottom, 0, wanted * sizeof *ranges);
    if (!ranges)
        return false;
    memset(ranges + count, 0, (wanted - count) * sizeof *ranges);
    ranges->level = -1;
    thread->bottom = ranges;
    thread->top = ranges + MAX(count, 1) - 1;
    thread->last = ranges + wanted - 1;
    return true;
}

struct annotated_thread *annotated_thread_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    struct annotated_thread *thread = collector_allocate(sizeof *thread);
    if (!thread || !grow(thread)) {
        free(thread);
        return NULL;
    }
    pthread_setspecific(thread_key, thread);
    return annotated_thread = thread;
}

struct range *range_find(const struct label *domain, uint64_t id)
{
    struct annotated_thread *thread = annotated_thread;
    if (!thread)
        return NULL;
    for (struct range *range = thread->top; range != thread->bottom; range--) {
        if (range->label->scope == domain && (!id || range->id == id))
            return range;
        if (range->only_domain && range->only_domain != domain)
            break;
    }
    return NULL;
}

struct range *range_push_slow(struct label *label, struct bytes name, uint64_t id)
{
    struct annotated_thread *thread =
        annotated_thread ? annotated_thread : annotated_thread_create();
    if (!thread || (thread->top == thread->last && !grow(thread)))
        return NULL;
    if (thread->top == thread->bottom || thread->top->only_domain == label->scope)
        return range_push(label, name, id);
    const struct range *outer = range_find(label->scope, 0);
    struct range *range = ++thread->top;
    range->only_domain = NULL;
    range->level = outer ? outer->level + 1 : 0;
    range->label = label;
    range->id = id;
    range->moved = false;
    range->overlap.details.size = 0;
    if (name.data)
        details_add(&range->overlap.details, ATTRIBUTE_NAME,
                    bytes_of(name.data, MIN(name.size, MOVED_NAME_MAX)));
    range->overlap.epoch = collector_epoch;
    range->zone = range_zone(label, name);
    range->overlap.span.begin_ticks = range->zone.tag ? tandem_recorder_ticks() : 0;
    return range;
}

static void move(struct range *range)
{
    struct bytes name = label_text(range->label);
    struct reader in = reader_of(buffer_bytes(&range->overlap.details));
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        name = attribute.type == ATTRIBUTE_NAME ? attribute.payload : name;
    char text[MOVED_NAME_MAX + sizeof MOVED_SUFFIX];
    name.size = MIN(name.size, MOVED_NAME_MAX);
    memcpy(put_bytes((uint8_t *)text, name), MOVED_SUFFIX, sizeof MOVED_SUFFIX);
    tandem_zone_set_name(range->zone, text, TANDEM_STRLEN);

    range->moved = true;
    range->overlap.span.id = 0;
    if (range->zone.tag && range->overlap.epoch == collector_epoch)
        overlap_begin(&range->overlap, range->label, range->overlap.span.begin_ticks, true);
    tandem_zone_end(&range->zone);
}

int range_pop_slow(const struct label *domain)
{
    struct range *range = range_find(domain, 0);
    if (!range)
        return -1;
    struct range *top = annotated_thread->top--;
    int level = range->level;
    if (!range->only_domain && range->moved) {
        overlap_end(&range->overlap, 0);
    } else {
        for (struct range *above = top; above != range; above--)
            if (!above->moved)
                move(above);
        tandem_zone_end(&range->zone);
    }
    if (range != top) {
        struct buffer spare = range->overlap.details;
        memmove(range, range + 1, (size_t)(top - range) * sizeof *range);
        top->overlap.details = spare;
    }
    return level;
}

void range_describe(struct range *range, struct bytes details)
{
    if (!range->zone.tag)
        return;
    if (!range->only_domain) {
        if (details_have_room(&range->overlap.details, details.size))
            buffer_append(&range->overlap.details, details.data, details.size);
        if (range->moved)
            return;
    }
    struct reader in = reader_of(details);
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        tandem_recorder_attribute(range->zone, (enum attribute_type)attribute.type,
                                  attribute.payload);
}
