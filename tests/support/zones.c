#include "tests/support/support.h"

static bool add_batch(void *context, unsigned, const struct trace_batch *batch)
{
    struct loaded *loaded = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *from = &batch->zones[i];
        const struct trace_site *site = trace_site(batch->track->process, from->site);
        struct zone zone = {.track = batch->track,
                            .name = site->name,
                            .site = site,
                            .start_ns = from->start_ns,
                            .end_ns = from->end_ns,
                            .self_ns = from->self_ns,
                            .depth = trace_zone_depth(batch, i),
                            .row = from->row,
                            .unfinished = batch->unfinished};
        if (batch->spans)
            zone.span = batch->spans[i];
        if (from->attributes) {
            struct bytes attributes = batch->strings[from->attributes];
            zone.attributes = bytes_of(keep(text_copy(attributes), free), attributes.size);
            zone.name = keep(text_copy(trace_zone_name(batch, from)), free);
        }
        *ARRAY_ADD(loaded->zones) = zone;
    }
    return true;
}

static int compare_zones(const void *left, const void *right)
{
    const struct zone *a = left, *b = right;
    if (a->track != b->track)
        return COMPARE(a->track->index, b->track->index);
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return COMPARE(a->depth, b->depth);
}

static void unload(void *memory)
{
    struct loaded *loaded = memory;
    trace_close(loaded->trace);
    free(loaded->zones.items);
    free(loaded);
}

struct loaded *load(const char *path)
{
    char *error = NULL;
    struct loaded *loaded = keep(allocate(1, sizeof *loaded), unload);
    loaded->trace = trace_open(&path, 1, TRACE_SUMMARIES, &error);
    if (!loaded->trace)
        fail_msg("%s", (char *)keep(error, free));
    trace_scan(loaded->trace, TRACE_WHOLE,
               &(struct trace_visitor){.visit = add_batch, .context = loaded, .workers = 1});
    ARRAY_SORT(loaded->zones, compare_zones);
    return loaded;
}

size_t count_zones(const struct loaded *loaded, enum trace_track_kind kind, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        count +=
            zone->track->kind == kind && !zone->unfinished && (!name || !strcmp(zone->name, name));
    }
    return count;
}

const struct zone *find_zone(const struct loaded *loaded, const char *name)
{
    for (size_t i = 0; i < loaded->zones.count; i++)
        if (!strcmp(loaded->zones.items[i].name, name))
            return &loaded->zones.items[i];
    fail_msg("no zone is named %s", name);
    abort();
}

uint64_t count_problems(const struct loaded *loaded, const char *part)
{
    uint64_t count = 0;
    for (size_t p = 0; p < loaded->trace->processes.count; p++) {
        const struct trace_process *process = loaded->trace->processes.items[p];
        for (size_t i = 0; i < process->problems.count; i++)
            if (strstr(process->problems.items[i].text, part))
                count += process->problems.items[i].count;
    }
    return count;
}

const char *zone_tree(const struct loaded *loaded, const struct trace_track *track)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    uint32_t depth = 0;
    const char *separator = "";
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (zone->track != track)
            continue;
        for (; depth > zone->depth; depth--)
            fputc(')', out);
        fprintf(out, "%s%s%s", zone->depth > depth ? "(" : separator, zone->name,
                zone->unfinished ? "?" : "");
        depth = zone->depth;
        separator = " ";
    }
    for (; depth; depth--)
        fputc(')', out);
    fclose(out);
    return keep(text, free);
}
