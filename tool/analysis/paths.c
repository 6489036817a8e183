#include "tool/analysis/paths.h"

enum {
    LABELS_MAX = 1 << 17, /* beyond this, zones go by their sites' names */
    PATHS_MAX = 1 << 17
};

static struct bytes copy_of(const uint8_t *data, size_t size)
{
    return bytes_of(text_copy(bytes_of(data, size)), size);
}

struct paths *paths_create(struct trace *trace, const struct grouping *grouping)
{
    static const struct trace_site nowhere = {"", "", "", 0, 0};
    static const char *const names[] = {[PATH_NONE] = "(no zone)", [PATH_ELIDED] = "…"};
    struct paths *paths = allocate(1, sizeof *paths);
    paths->trace = trace;
    paths->grouping = grouping;
    paths->labels_by_site = allocate(2 * trace->processes.count, sizeof(uint32_t *));
    paths->cursor = trace_cursor_create(trace);
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        *ARRAY_ADD(paths->labels) = (struct label){
            .site = &nowhere, .name = copy_of((const uint8_t *)names[i], strlen(names[i]))};
        *ARRAY_ADD(paths->all) = (struct path){PATH_NONE, i, i};
    }
    return paths;
}

void paths_destroy(struct paths *paths)
{
    for (size_t i = 0; i < paths->labels.count; i++)
        free((void *)paths->labels.items[i].name.data);
    free_each((void *const *)paths->labels_by_site, 2 * paths->trace->processes.count);
    dictionary_free(&paths->label_keys);
    dictionary_free(&paths->path_keys);
    buffer_free(&paths->key);
    trace_cursor_destroy(paths->cursor);
    FREE_ALL(paths->labels_by_site, paths->labels.items, paths->all.items, paths);
}

/* 0 if it is new and there is no room for it. */
static uint32_t find_label(struct paths *paths, const struct trace_track *track,
                           const struct trace_site *site, struct bytes attributes)
{
    struct bytes name = trace_attribute(attributes, ATTRIBUTE_NAME);
    name = name.data ? name : bytes_of_text(site->name);
    struct buffer *key = &paths->key;
    key->size = 0;
    grouping_append_name(paths->grouping, key, name);
    size_t name_size = key->size;
    grouping_append_group(paths->grouping, key, track->process, attributes);
    size_t text_size = key->size;
    uint64_t numbers[] = {name_size, text_size, site->line, track->kind == TRACK_GPU};
    buffer_append(key, site->file, strlen(site->file));
    buffer_append(key, numbers, sizeof numbers);
    must(!key->failed);

    uint32_t number = dictionary_find(&paths->label_keys, buffer_bytes(key));
    if (number || (attributes.size && paths->labels.count >= LABELS_MAX))
        return number ? PATH_ELIDED + number : 0;
    must(dictionary_add(&paths->label_keys, buffer_bytes(key)));
    struct bytes text = copy_of(key->data, text_size);
    *ARRAY_ADD(paths->labels) =
        (struct label){site,
                       bytes_of(text.data, name_size),
                       bytes_of(text.data + name_size, text_size - name_size),
                       track->kind == TRACK_GPU,
                       name_is_gpu_call(name),
                       name_is_present(name),
                       name_is_mpi_call(name)};
    return (uint32_t)paths->labels.count - 1;
}

uint32_t paths_label(struct paths *paths, const struct trace_batch *batch,
                     const struct trace_zone *zone)
{
    const struct trace_track *track = batch->track;
    const struct trace_process *process = track->process;
    struct bytes attributes = batch->strings[zone->attributes];
    if (attributes.size &&
        (paths->grouping->by == GROUP_SIZE || trace_attribute(attributes, ATTRIBUTE_NAME).data)) {
        uint32_t label = find_label(paths, track, trace_site(process, zone->site), attributes);
        if (label)
            return label;
    }
    uint32_t **by_site =
        &paths->labels_by_site[2 * (size_t)process->index + (track->kind == TRACK_GPU)];
    if (!*by_site)
        *by_site = allocate(process->sites.count, sizeof **by_site);
    uint32_t *label = &(*by_site)[zone->site];
    if (!*label)
        *label = find_label(paths, track, trace_site(process, zone->site), bytes_of("", 0));
    return *label;
}

uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t label)
{
    uint32_t *recent = &paths->recent[(parent * 37 + label) % COUNT_OF(paths->recent)];
    if (paths->all.items[*recent].parent == parent && paths->all.items[*recent].label == label)
        return *recent;
    uint32_t key[] = {parent, label};
    uint32_t number = dictionary_find(&paths->path_keys, bytes_of(key, sizeof key));
    if (!number && paths->all.count >= PATHS_MAX && parent != PATH_ELIDED)
        return paths_child(paths, PATH_ELIDED, label);
    if (!number) {
        number = dictionary_add(&paths->path_keys, bytes_of(key, sizeof key));
        must(number);
        uint32_t owner = paths->labels.items[label].gpu_call ? paths->all.items[parent].owner
                                                             : PATH_ELIDED + number;
        *ARRAY_ADD(paths->all) = (struct path){parent, label, owner};
    }
    return *recent = PATH_ELIDED + number;
}
