#include "tests/tracy/support.h"

#include <stdlib.h>

#include "trace/events.h"

static void print_attributes(FILE *out, struct bytes attributes)
{
    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        struct reader payload = reader_of(attribute.payload);
        if (attribute.type == ATTRIBUTE_TEXT)
            fprintf(out, " '%.*s'", (int)attribute.payload.size, attribute.payload.data);
        else if (attribute.type == ATTRIBUTE_CALLSTACK)
            fprintf(out, " ^%zu", attribute.payload.size / sizeof(uint64_t));
        else if (attribute.type == ATTRIBUTE_COLOR)
            fprintf(out, " #%lx", get_varint(&payload));
        else if (attribute.type == ATTRIBUTE_VALUE)
            fprintf(out, " =%lu", get_varint(&payload));
    }
}

static bool print_event(void *out, const struct timed_event *timed)
{
    const struct trace_event *event = timed->event;
    const uint64_t *fields = event->fields;
    fputs(event->site ? trace_site(timed->thread->process, event->site)->name : "-", out);
    double value;
    memcpy(&value, &fields[PLOT_VALUE], sizeof value);
    if (event->type == EVENT_PLOT)
        fprintf(out, " %g", fields[PLOT_IS_INTEGER] ? (double)(int64_t)fields[PLOT_VALUE] : value);
    else if (event->type == EVENT_FRAME)
        fprintf(out, " %lu", fields[FRAME_EDGE]);
    else if (event->type == EVENT_FRAME_IMAGE)
        fprintf(out, " %lux%lu %lu", fields[IMAGE_WIDTH], fields[IMAGE_HEIGHT],
                fields[IMAGE_FLIPPED]);
    else if (event->type == EVENT_MESSAGE)
        fprintf(out, " %lu #%lx", fields[MESSAGE_SEVERITY], fields[MESSAGE_COLOR]);
    else if (event->type == EVENT_ALLOC)
        fprintf(out, " %lu", fields[MEMORY_SIZE]);
    else if (event->type == EVENT_LOCK)
        fprintf(out, " %lu", fields[LOCK_STEP]);
    print_attributes(out, timed->attributes);
    fputs("; ", out);
    return true;
}

const char *events_text(const struct loaded *loaded, enum event_type type)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    trace_merge_events(loaded->trace, loaded->trace->processes.items[0], EVENT_BIT(type),
                       TRACE_WHOLE, print_event, out);
    fclose(out);
    return keep(text, free);
}

const char *zone_text(const struct loaded *loaded, const char *name)
{
    const struct zone *zone = find_zone(loaded, name);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%x", zone->site->color);
    print_attributes(out, zone->attributes);
    fclose(out);
    return keep(text, free);
}

struct stacks {
    const struct trace_module *program;
    size_t count;
};

static bool check_stack(void *context, const struct timed_event *timed)
{
    struct stacks *stacks = context;
    struct bytes stack = trace_attribute(timed->attributes, ATTRIBUTE_CALLSTACK);
    if (stack.size) {
        uint64_t first;
        memcpy(&first, stack.data, sizeof first);
        assert_in_range(first, stacks->program->start,
                        stacks->program->start + stacks->program->size);
        stacks->count++;
    }
    return true;
}

size_t count_stacks_from_program(const struct loaded *loaded)
{
    const struct trace_process *process = loaded->trace->processes.items[0];
    assert_true(process->modules.count);
    struct stacks stacks = {&process->modules.items[0], 0};
    assert_contains(stacks.program->path, process->name);
    for (size_t i = 0; i < loaded->zones.count; i++)
        check_stack(&stacks,
                    &(struct timed_event){.attributes = loaded->zones.items[i].attributes});
    trace_merge_events(loaded->trace, process,
                       EVENT_BIT(EVENT_MESSAGE) | EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE),
                       TRACE_WHOLE, check_stack, &stacks);
    return stacks.count;
}
