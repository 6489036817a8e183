#include "tests/annotations/describe.h"

#include <inttypes.h>

#include "tool/analysis/replay.h"

struct loaded *record(const char *command)
{
    run_ok("tandem record --force -o t.tandem %s", command);
    return load("t.tandem");
}

static void print_domain(FILE *out, const struct trace_site *site)
{
    if (*site->file)
        fprintf(out, "%s:", site->file);
}

static void print_attributes(FILE *out, struct bytes attributes, uint64_t color)
{
    struct bytes own_color = trace_attribute(attributes, ATTRIBUTE_COLOR);
    struct reader in = reader_of(own_color);
    if (own_color.data || color)
        fprintf(out, " #%06" PRIx64, own_color.data ? get_varint(&in) : color);
    in = reader_of(attributes);
    for (struct attribute found; attribute_next(&in, &found);) {
        assert_int_not_equal(found.type, ATTRIBUTE_PAYLOAD);
        if (found.type != ATTRIBUTE_NUMBER && found.type != ATTRIBUTE_STRING)
            continue;
        struct bytes key = bytes_next_text(&found.payload);
        struct reader number = reader_of(found.payload);
        fprintf(out, " %.*s=", (int)key.size, key.data);
        if (found.type == ATTRIBUTE_NUMBER)
            fprintf(out, "%" PRIu64, get_varint(&number));
        else
            fprintf(out, "'%.*s'", (int)found.payload.size, found.payload.data);
    }
    fputc('\n', out);
}

struct printer {
    FILE *out;
    const struct trace_process *process;
};

static bool print_event(void *context, const struct timed_event *timed)
{
    static const char *const edges[] = {"mark", "begin", "end"};
    static const char *const steps[] = {"wait", "acquired", "release", "give up",
                                        "mark", "create",   "name",    "destroy"};
    const struct printer *printer = context;
    const struct trace_event *event = timed->event;
    const struct trace_site *site = trace_site(printer->process, event->site);
    struct bytes text = trace_attribute(timed->attributes, ATTRIBUTE_TEXT);
    FILE *out = printer->out;
    if (event->type == EVENT_MESSAGE) {
        fputs("message ", out);
        print_domain(out, site);
        fprintf(out, "%.*s", (int)text.size, text.data);
        print_attributes(out, timed->attributes, event->fields[MESSAGE_COLOR]);
    } else if (event->type == EVENT_PLOT) {
        fprintf(out, "plot %s = %g\n", site->name, plot_value(event));
    } else if (event->type == EVENT_FRAME) {
        fprintf(out, "frame %s %s\n", site->name, edges[event->fields[FRAME_EDGE]]);
    } else if (event->type == EVENT_LOCK) {
        fprintf(out, "lock %s%s%.*s\n", steps[event->fields[LOCK_STEP]], text.size ? " " : "",
                (int)text.size, text.size ? (const char *)text.data : "");
    } else {
        fprintf(out, "%s %s\n", event->type == EVENT_ALLOC ? "allocate" : "free", site->name);
    }
    return true;
}

static int compare_problems(const void *a, const void *b)
{
    return strcmp(((const struct trace_problem *)a)->text, ((const struct trace_problem *)b)->text);
}

const char *describe(const struct loaded *loaded)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        fprintf(out, "%*s%s", (int)zone->depth, "", zone->track->kind == TRACK_ASYNC ? "~" : "");
        print_domain(out, zone->site);
        fprintf(out, "%s%s", zone->name, zone->unfinished ? "?" : "");
        print_attributes(out, zone->attributes, zone->site->color);
    }
    for (size_t p = 0; p < loaded->trace->processes.count; p++) {
        struct trace_process *process = loaded->trace->processes.items[p];
        trace_merge_events(loaded->trace, process,
                           EVENT_BIT(EVENT_MESSAGE) | EVENT_BIT(EVENT_PLOT) |
                               EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_LOCK) |
                               EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE),
                           TRACE_WHOLE, print_event, &(struct printer){out, process});
        ARRAY_SORT(process->problems, compare_problems);
        for (size_t i = 0; i < process->problems.count; i++)
            fprintf(out, "problem %" PRIu64 " %s\n", process->problems.items[i].count,
                    process->problems.items[i].text);
    }
    fclose(out);
    return keep(text, free);
}

json_t *suitability(const char *options)
{
    json_t *result =
        json_loads(run_ok("tandem suitability t.tandem --format json %s", options).out, 0, NULL);
    assert_non_null(result);
    return keep(result, (void (*)(void *))json_delete);
}

void assert_speedup(const json_t *prediction, double expected, const char *limit)
{
    double speedup = json_number_value(json_object_get(prediction, "speedup"));
    if (!(speedup > expected * 0.98 && speedup < expected * 1.02))
        fail_msg("the speed-up is %f, and not within 2%% of %f", speedup, expected);
    assert_string_equal(json_string_value(json_object_get(prediction, "limit")), limit);
}
