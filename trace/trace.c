/* Opens and closes a trace. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/chunk.h"
#include "trace/parts.h"

struct trace *trace_create(unsigned flags)
{
    struct trace *trace = allocate(1, sizeof *trace);
    trace->contents = allocate(1, sizeof *trace->contents);
    trace->contents->flags = flags;
    pthread_mutex_init(&trace->contents->damage_mutex, NULL);
    return trace;
}

/* ---- Files ---------------------------------------------------------------------------------- */

static void notice(struct trace *trace, char *text)
{
    *ARRAY_ADD(trace->notices) = text;
}

static char *too_costly(const char *path)
{
    return text_format(
        "%s is refused: it would take more than %d MB and %d times its size to open, "
        "which no recording does",
        path, ALLOWANCE_FREE_MB, ALLOWANCE_PER_BYTE);
}

char *trace_add_file(struct trace *trace, const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return text_format("cannot open %s: %s", path, strerror(errno));
    if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
        close(fd);
        return text_format("%s is not a Tandem trace: it is not a regular file", path);
    }
    size_t first_process = trace->processes.count;
    struct source_file *file = load_add_source(trace, path, fd);
    if (file->walk.newer_version)
        return text_format("%s is in format %u, and this Tandem reads only up to format %d", path,
                           file->walk.newer_version, FORMAT_VERSION);
    if (trace->contents->allowance.exceeded)
        return too_costly(path);
    if (file->walk.gave_up)
        return text_format("%s is refused: it is full of false starts of blocks", path);
    if (!file->walk.blocks)
        return text_format("%s is not a Tandem trace: %s", path,
                           file->size ? "it holds no whole block of one" : "it is empty");

    bool growing = false;
    for (size_t i = first_process; i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        recover_process(process);
        growing |= process->ending == ENDING_RUNNING;
    }
    if (file->walk.damaged_bytes)
        notice(trace, text_format("%s is damaged: %" PRIu64 " bytes were skipped, the first at "
                                  "offset %" PRIu64,
                                  path, file->walk.damaged_bytes, file->walk.first_damage));
    if (file->walk.good_end < file->size && !growing)
        notice(trace, text_format("%s is cut short or damaged: its last %" PRIu64
                                  " bytes are no whole block",
                                  path, file->size - file->walk.good_end));
    trace->damaged |= file->walk.damaged_bytes || (file->walk.good_end < file->size && !growing);
    trace->file_bytes += file->size;
    files_put_aside(file);
    return NULL;
}

void trace_recover(const char *path)
{
    struct trace *trace = trace_create(0);
    free(trace_add_file(trace, path));
    trace_close(trace);
}

/* While `record` runs, or if it was killed, the file may be empty and its parts hold everything. */
static char *add_with_parts(struct trace *trace, const char *path)
{
    int held = parts_hold(path);
    glob_t parts = parts_list(path);
    struct stat status;
    bool skip = parts.gl_pathc && !stat(path, &status) && !status.st_size;
    char *error = skip ? NULL : trace_add_file(trace, path);
    for (size_t i = 0; !error && i < parts.gl_pathc; i++) {
        char *trouble = trace_add_file(trace, parts.gl_pathv[i]);
        if (trouble)
            notice(trace, trouble);
    }
    globfree(&parts);
    if (held >= 0)
        close(held);
    return error;
}

/* ---- Tracks --------------------------------------------------------------------------------- */

static void add_unfinished_zones(struct trace_cursor *cursor, struct trace_track *track)
{
    struct track_index *contents = track->contents;
    struct trace_process *process = track->process;
    left_zones zones = zones_left_open(cursor, track);
    /* A fiber that is merely parked has left nothing unfinished. */
    if (track->fiber && zones.count &&
        !strcmp(trace_site(process, zones.items[zones.count - 1].site)->name, SUSPENDED_ZONE_NAME))
        free((void *)zones.items[--zones.count].attributes.data);
    size_t kept = 0;
    while (kept < zones.count &&
           process_spare(process->contents, SPARE_ZONES,
                         sizeof(struct trace_zone) + zones.items[kept].attributes.size))
        kept++;
    if (kept < zones.count)
        load_problem(process, 0, bytes_of_text(UNFINISHED_LEFT_OUT), zones.count - kept);
    for (size_t i = kept; i < zones.count; i++)
        free((void *)zones.items[i].attributes.data);
    for (size_t i = 0; i < kept; i++) {
        const struct left_zone *left = &zones.items[i];
        int64_t start_ns = trace_time_ns(process, left->begin_ticks);
        int64_t end_ns = MAX(process->end_ns, start_ns);
        int64_t own_until =
            i + 1 < zones.count ? trace_time_ns(process, left[1].begin_ticks) : end_ns;
        int64_t self_ns = own_until - trace_time_ns(process, left->begin_ticks + left->child_ticks);
        struct trace_zone *zone = ARRAY_ADD(contents->unfinished);
        *zone =
            (struct trace_zone){start_ns,        end_ns,
                                MAX(self_ns, 0), left->site < process->sites.count ? left->site : 0,
                                left->depth,     0};
        track->last_ns = MAX(track->last_ns, end_ns);
        if (!left->attributes.size)
            continue;
        if (!contents->unfinished_strings.count)
            *ARRAY_ADD(contents->unfinished_strings) = bytes_of(text_copy(bytes_of("", 0)), 0);
        zone->attributes = (uint32_t)contents->unfinished_strings.count;
        *ARRAY_ADD(contents->unfinished_strings) = left->attributes;
    }
    free(zones.items);
}

static void finish_thread(struct trace_cursor *cursor, struct trace_track *track)
{
    struct track_index *contents = track->contents;
    struct trace_process *process = track->process;
    process->dropped_zones += contents->dropped_zones;
    process->dropped_others += contents->dropped_others;
    for (size_t i = 0; i < contents->stalls.count; i++) {
        const uint64_t *fields = contents->stalls.items[i].fields;
        *ARRAY_ADD(track->stalls) = (struct trace_stall){
            trace_time_ns(process, fields[STALL_BEGIN_TICKS]),
            trace_time_ns(process, fields[STALL_BEGIN_TICKS] + fields[STALL_SPAN_TICKS]),
            fields[STALL_DROPPED] != 0};
    }
    if (contents->chunks.count) {
        track->first_ns = trace_piece(track, 0).first_ns;
        track->last_ns = trace_piece(track, contents->chunks.count - 1).last_ns;
        add_unfinished_zones(cursor, track);
    }
    const char *given = track->tid ? table_get(&process->contents->given_names, track->tid) : NULL;
    if (given && process_spare(process->contents, SPARE_NOTES, strlen(given))) {
        free(track->name);
        track->name = text_copy(bytes_of_text(given));
    }
    contents->listed |= contents->chunks.count || contents->named || contents->dropped_zones;
}

static void name_track(struct trace_track *track, size_t id)
{
    char *name = track->name;
    if (track->kind == TRACK_ASYNC)
        track->name = text_format("Asynchronous zones");
    else if (track->contents->flags & STREAM_REENTRANT)
        track->name = text_format("%s (interrupting)", name ? name : "Thread");
    else if (name && *name)
        return;
    else if (track->kind == TRACK_GPU)
        track->name = text_format("%s queue %zu", track->api, id);
    else
        track->name =
            track->fiber ? text_format("Fiber %zu", id) : text_format("Thread %u", track->tid);
    free(name);
}

static void list_tracks(struct trace *trace, const track_list *tracks)
{
    for (size_t id = 0; id < tracks->count; id++) {
        struct trace_track *track = tracks->items[id];
        if (!track || (track->kind == TRACK_THREAD && !track->contents->listed))
            continue;
        struct trace_process *process = track->process;
        if (track->kind == TRACK_GPU && !track->api) {
            track->api = "GPU";
            track->device = text_format("%s", "");
            track->method = text_format("%s", "");
        }
        name_track(track, id);
        track->contents->listed = true;
        track->unfinished = track->contents->unfinished.count;
        if (track->first_ns > track->last_ns)
            track->first_ns = track->last_ns = process->start_ns;
        process->start_ns = MIN(process->start_ns, track->first_ns);
        process->end_ns = MAX(process->end_ns, track->last_ns);
        track->index = (uint32_t)trace->tracks.count;
        *ARRAY_ADD(trace->tracks) = track;
    }
}

/* ---- Processes ------------------------------------------------------------------------------ */

static void describe_ending(struct trace *trace, const struct trace_process *process)
{
    const struct process_index *contents = process->contents;
    trace->damaged |= contents->missing_blocks > 0;
    if (contents->missing_blocks)
        notice(trace, text_format("process %u: %" PRIu64 " of its %" PRIu64 " blocks are missing, "
                                  "with at least %" PRIu64 " zones",
                                  process->pid, contents->missing_blocks, contents->next_sequence,
                                  contents->missing_zones));
    if (process->ending == ENDING_MISSING)
        notice(trace,
               text_format("process %u: the end of its trace is missing. The file was cut, or "
                           "the process died and left its last events in a spool on %s",
                           process->pid, process->host));
    if (process->ending == ENDING_RUNNING)
        notice(trace, text_format("process %u is still recording", process->pid));
}

static void time_process(struct trace_process *process)
{
    struct process_index *contents = process->contents;
    uint64_t start_ticks = contents->facts[PROCESS_START_TICKS];
    if (!contents->described) {
        start_ticks = contents->last_ticks;
        process->host = text_format("an unknown host");
        process->command = text_format("%s", trace_site(process, 0)->name);
        process->name = text_format("%s", process->command);
    }
    process->label = process->rank >= 0 ? text_format("rank %d on %s", process->rank, process->host)
                                        : text_format("pid %u on %s", process->pid, process->host);
    process->start_ns = trace_time_ns(process, start_ticks);
    if (contents->readings.count)
        process->wall_start_ns = (int64_t)((uint64_t)contents->readings.items->ns +
                                           contents->facts[PROCESS_WALL_MINUS_RAW_NS]);
    process->end_ns = trace_time_ns(process, MAX(contents->last_ticks, start_ticks));
    for (size_t i = 0; i < process->modules.count; i++) {
        struct trace_module *module = &process->modules.items[i];
        module->seen_ns = trace_time_ns(process, (uint64_t)module->seen_ns);
    }
}

static void time_pauses(struct trace_process *process)
{
    for (size_t i = 0; i < process->pauses.count; i++) {
        struct trace_pause *pause = &process->pauses.items[i];
        pause->start_ns = trace_time_ns(process, (uint64_t)pause->start_ns);
        pause->end_ns =
            pause->end_ns ? trace_time_ns(process, (uint64_t)pause->end_ns) : process->end_ns;
        pause->end_ns = MAX(pause->end_ns, pause->start_ns);
    }
}

static int compare_processes(const void *left, const void *right)
{
    const struct trace_process *const *a = left, *const *b = right;
    return COMPARE((*a)->start_ns, (*b)->start_ns);
}

static void finish(struct trace *trace)
{
    hosts_fit_clocks(trace);
    for (size_t i = 0; i < trace->processes.count; i++)
        time_process(trace->processes.items[i]);
    ARRAY_SORT(trace->processes, compare_processes);

    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct trace_process *process = trace->processes.items[i];
        struct process_index *contents = process->contents;
        process->index = (uint32_t)i;
        for (size_t id = 0; id < contents->streams.count; id++)
            if (contents->streams.items[id])
                finish_thread(cursor, contents->streams.items[id]);
        time_pauses(process);
        fibers_index(cursor, process);
        span_index_build(cursor, process);
        list_tracks(trace, &contents->streams);
        list_tracks(trace, &contents->contexts);
        describe_ending(trace, process);
        trace->start_ns = i ? MIN(trace->start_ns, process->start_ns) : process->start_ns;
        trace->end_ns = i ? MAX(trace->end_ns, process->end_ns) : process->end_ns;
    }
    trace_cursor_destroy(cursor);
    shared_notes_link(trace);
}

struct trace *trace_open(const char *const *paths, size_t count, unsigned flags, char **error)
{
    struct trace *trace = trace_create(flags);
    *error = NULL;
    for (size_t i = 0; i < count && !*error; i++)
        *error = add_with_parts(trace, paths[i]);
    if (!*error && !trace->contents->allowance.exceeded)
        finish(trace);
    if (!*error && trace->contents->allowance.exceeded)
        *error = too_costly(count > 1 ? "the trace" : *paths);
    if (!*error)
        return trace;
    trace_close(trace);
    return NULL;
}
