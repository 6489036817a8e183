/* What makes runs unfit to compare. */
#include "tool/analysis/diff.h"
#include "tool/text.h"

enum {
    UNTIMED_MAX_PERCENT = 1
};

static void doubt(json_t *doubts, char *text)
{
    json_array_append_new(doubts, text_json(bytes_of_text(text)));
    free(text);
}

static void check_whole(const struct diff_run *run, json_t *doubts)
{
    const struct trace *trace = run->trace;
    uint64_t dropped = 0, timed = 0, untimed = 0;
    bool cut = trace->damaged || trace->damaged_chunks;
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct trace_process *process = trace->processes.items[p];
        dropped += process->dropped_zones + process->dropped_others;
        for (size_t i = 0; i < process->problems.count; i++)
            if (strstr(process->problems.items[i].text, "dropped"))
                dropped += process->problems.items[i].count;
        cut |= process->ending == ENDING_MISSING || process->ending == ENDING_RUNNING;
    }
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        timed += track->kind == TRACK_GPU ? track->zones : 0;
        untimed += track->kind == TRACK_GPU ? track->untimed + track->unfinished : 0;
    }
    if (dropped)
        doubt(doubts, text_format("%s lost events: %s were dropped while recording", run->path,
                                  text_count(dropped).text));
    if (cut)
        doubt(doubts, text_format("%s lost events: it is damaged or incomplete", run->path));
    if (untimed * 100 > (timed + untimed) * UNTIMED_MAX_PERCENT)
        doubt(doubts, text_format("%s lost events: %s of its %s GPU zones have no times", run->path,
                                  text_count(untimed).text, text_count(timed + untimed).text));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The kinds of device that did work, as one text. */
static char *devices_of(const struct trace *trace)
{
    ARRAY(char *) names = {0};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        if (track->kind == TRACK_GPU && track->zones)
            *ARRAY_ADD(names) =
                text_format("%s (%s)", *track->device ? track->device : "a device", track->api);
    }
    ARRAY_SORT(names, compare_names);
    struct buffer list = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (i && !strcmp(names.items[i], names.items[i - 1]))
            continue;
        buffer_append(&list, ", ", i ? 2 : 0);
        buffer_append(&list, names.items[i], strlen(names.items[i]));
    }
    char *text = text_copy(buffer_bytes(&list));
    buffer_free(&list);
    free_each((void *const *)names.items, names.count);
    free(names.items);
    return text;
}

json_t *diff_doubts(const struct diff_run *runs, size_t count)
{
    json_t *doubts = json_array();
    char *first = devices_of(runs->trace);
    for (const struct diff_run *run = runs; run != runs + count; run++) {
        check_whole(run, doubts);
        char *own = devices_of(run->trace);
        if (!*first != !*own)
            doubt(doubts, text_format("%s has GPU data, and %s has none", (*own ? run : runs)->path,
                                      (*own ? runs : run)->path));
        else if (strcmp(first, own) != 0)
            doubt(doubts, text_format("the devices differ: %s ran on %s, and %s on %s", runs->path,
                                      first, run->path, own));
        free(own);
    }
    free(first);
    return doubts;
}
