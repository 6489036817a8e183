/* Frees a trace. */
#include <unistd.h>

#include "trace/index.h"

static void free_track(struct trace_track *track)
{
    struct track_index *contents = track->contents;
    for (size_t i = 0; i < contents->unfinished_strings.count; i++)
        free((void *)contents->unfinished_strings.items[i].data);
    gpu_fit_destroy(contents->fit);
    FREE_ALL(contents->chunks.items, contents->stalls.items, contents->samples.items,
             contents->pieces.items, contents->lanes.items, contents->lane_ends.items,
             contents->rows.items, contents->unfinished.items, contents->unfinished_spans.items,
             contents->unfinished_strings.items, contents, track->name, track->device,
             track->method, track->stalls.items, track->runs.items, track);
}

static void free_tracks(track_list *tracks)
{
    for (size_t i = 0; i < tracks->count; i++)
        if (tracks->items[i])
            free_track(tracks->items[i]);
    free(tracks->items);
}

static void free_process(struct trace_process *process)
{
    struct process_index *contents = process->contents;
    for (size_t i = 0; i < process->sites.count; i++)
        free(process->sites.items[i].name);
    for (size_t i = 0; i < process->modules.count; i++)
        FREE_ALL(process->modules.items[i].path, process->modules.items[i].build_id);
    for (size_t i = 0; i < process->problems.count; i++)
        free(process->problems.items[i].text);
    free_each((void *const *)process->app_info.items, process->app_info.count);
    FREE_ALL(process->app_info.items, process->plot_styles.items, process->pauses.items);
    free_tracks(&contents->streams);
    free_tracks(&contents->contexts);
    layouts_free(contents);
    for (size_t i = 0; i < contents->style_places.capacity; i++)
        free(contents->style_places.slots[i].value);
    for (size_t i = 0; i < contents->given_names.capacity; i++)
        free(contents->given_names.slots[i].value);
    table_free(&contents->given_names);
    table_free(&contents->style_places);
    buffer_free(&contents->summaries);
    dictionary_free(&contents->problem_keys);
    FREE_ALL(contents->gaps.items, contents->boot_id, contents->peer_boot_id,
             contents->exchanges.items, contents->spool_path, contents->readings.items,
             contents->event_chunks.items, contents->span_pieces.items, contents, process->host,
             process->label, process->command, process->name, process->sites.items,
             process->modules.items, process->problems.items, process);
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    struct trace_index *contents = trace->contents;
    for (size_t i = 0; i < trace->processes.count; i++)
        free_process(trace->processes.items[i]);
    for (size_t i = 0; i < trace->notices.count; i++)
        free(trace->notices.items[i]);
    for (size_t i = 0; i < contents->files.count; i++) {
        if (contents->files.items[i]->walk.fd >= 0)
            close(contents->files.items[i]->walk.fd);
        FREE_ALL(contents->files.items[i]->path, contents->files.items[i]);
    }
    for (size_t i = 0; i < contents->clocks.count; i++)
        FREE_ALL(contents->clocks.items[i]->pieces.items, contents->clocks.items[i]);
    for (size_t i = 0; i < trace->usage.count; i++) {
        const struct trace_usage *usage = &trace->usage.items[i];
        FREE_ALL(usage->boot_id, usage->process_name, usage->name, usage->samples.items);
    }
    for (size_t i = 0; i < contents->symbols.count; i++)
        free((void *)contents->symbols.items[i].data);
    FREE_ALL(trace->hosts.items, trace->usage.items, contents->symbols.items);
    dictionary_free(&contents->usage_keys);
    dictionary_free(&contents->symbol_keys);
    dictionary_free(&contents->instances);
    dictionary_free(&contents->damaged);
    FREE_ALL(contents->files.items, contents->clocks.items, contents, trace->processes.items,
             trace->tracks.items, trace->notices.items, trace);
}
