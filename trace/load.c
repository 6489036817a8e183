/* Turns the notes in a file's blocks into processes, tracks and lists of chunks. */
#include <sys/stat.h>

#include "trace/index.h"

/* Ids count up from 1 and each has a note, so one far beyond the count of notes is not believed. */
enum {
    ID_GAP_MAX = 1 << 17
};

#define UNSEEN_EVENTS (EVENT_BIT(EVENT_SPAN_END) | EVENT_BIT(EVENT_GPU_DEPENDENCY))

struct trace_track *load_track(struct trace_process *process, track_list *list, uint64_t id,
                               enum trace_track_kind kind)
{
    if (id > process->contents->notes + ID_GAP_MAX || id > UINT32_MAX ||
        (id && !process_afford_id(process->contents, id, list->count, ARRAY_ITEM_SIZE(*list))))
        return NULL;
    while (list->count <= id)
        *ARRAY_ADD(*list) = NULL;
    if (!list->items[id]) {
        struct trace_track *track = list->items[id] = allocate(1, sizeof *track);
        *track = (struct trace_track){.kind = kind,
                                      .process = process,
                                      .first_ns = INT64_MAX,
                                      .last_ns = INT64_MIN,
                                      .contents = allocate(1, sizeof *track->contents)};
        process_afford(process->contents, sizeof *track + sizeof *track->contents);
    }
    return list->items[id];
}

static struct trace_track *stream_track(struct trace_process *process, uint64_t id)
{
    return load_track(process, &process->contents->streams, id, TRACK_THREAD);
}

static struct trace_track *context_track(struct trace_process *process, uint64_t number)
{
    return number ? load_track(process, &process->contents->contexts, number, TRACK_GPU) : NULL;
}

static void replace_text(char **text, struct bytes with)
{
    free(*text);
    *text = text_copy(with);
}

void load_problem(struct trace_process *process, uint64_t site, struct bytes text, uint64_t count)
{
    struct buffer key = {0};
    buffer_append_varint(&key, site);
    buffer_append(&key, text.data, text.size);
    uint32_t number = dictionary_add(&process->contents->problem_keys, buffer_bytes(&key));
    buffer_free(&key);
    if (number > process->problems.count)
        *ARRAY_ADD(process->problems) = (struct trace_problem){text_copy(text), (uint32_t)site, 0};
    process->problems.items[number - 1].count += count;
}

static void load_process(struct trace_process *process, struct note *note)
{
    struct process_index *contents = process->contents;
    /* Recovery checks the spool's path, reads on, and then removes that path. */
    if (contents->described)
        return;
    contents->described = true;
    memcpy(contents->facts, note->fields, sizeof contents->facts);
    process->rank = (int32_t)MIN(note->fields[PROCESS_RANK], INT32_MAX) - 1;
    process->pid = (uint32_t)note->fields[PROCESS_PID];
    process->parent_pid = (uint32_t)note->fields[PROCESS_PARENT_PID];
    replace_text(&process->host, bytes_next_text(&note->blob));
    replace_text(&contents->boot_id, bytes_next_text(&note->blob));
    replace_text(&contents->spool_path, bytes_next_text(&note->blob));

    while (note->blob.size && !note->blob.data[note->blob.size - 1])
        note->blob.size--;
    replace_text(&process->command, note->blob);
    const char *slash = strrchr(process->command, '/');
    replace_text(&process->name, bytes_of_text(slash ? slash + 1 : process->command));
    for (size_t i = 0; i < note->blob.size; i++)
        if (!process->command[i])
            process->command[i] = ' ';
}

static void load_site(struct trace_process *process, struct note *note)
{
    uint64_t id = note->fields[SITE_ID];
    if (!id || id > process->contents->notes + ID_GAP_MAX || id >= FORMAT_SITES_MAX ||
        !process_afford_id(process->contents, id, process->sites.count, sizeof(struct trace_site)))
        return;
    while (process->sites.count <= id)
        *ARRAY_ADD(process->sites) = (struct trace_site){0};
    /* The three texts share one allocation. The NULs added at its end stand for missing ones. */
    struct trace_site *site = &process->sites.items[id];
    free(site->name);
    site->name = allocate(note->blob.size + 3, 1);
    put_bytes((uint8_t *)site->name, note->blob);
    site->function = site->name + strlen(site->name) + 1;
    site->file = site->function + strlen(site->function) + 1;
    site->line = (uint32_t)note->fields[SITE_LINE];
    site->color = (uint32_t)note->fields[SITE_COLOR];
}

static void load_module(struct trace_process *process, struct note *note)
{
    char *build_id = text_copy(bytes_next_text(&note->blob));
    /* seen_ns holds ticks until the clock has been fitted. */
    *ARRAY_ADD(process->modules) =
        (struct trace_module){.path = text_copy(note->blob),
                              .build_id = build_id,
                              .bias = note->fields[MODULE_BIAS],
                              .start = note->fields[MODULE_START],
                              .size = note->fields[MODULE_SIZE],
                              .seen_ns = (int64_t)note->fields[MODULE_SEEN_TICKS]};
}

/* The times hold ticks until the clock has been fitted; an end of 0 means that there is none. */
static void load_pause(struct trace_process *process, const uint64_t *fields)
{
    struct trace_pause *last =
        process->pauses.count ? &process->pauses.items[process->pauses.count - 1] : NULL;
    bool paused = last && !last->end_ns;
    if (fields[PAUSE_PAUSED] && !paused)
        *ARRAY_ADD(process->pauses) = (struct trace_pause){(int64_t)fields[PAUSE_TICKS], 0};
    else if (!fields[PAUSE_PAUSED] && paused)
        last->end_ns = (int64_t)fields[PAUSE_TICKS];
}

static void load_context(struct trace_process *process, struct note *note)
{
    static const char *const apis[] = {"GPU",         "OpenGL",      "Vulkan", "OpenCL",
                                       "Direct3D 12", "Direct3D 11", "Metal",  "Custom",
                                       "CUDA",        "ROCm",        "WebGPU"};
    const uint64_t *fields = note->fields;
    struct gpu_clock_kind kind = {.valid_bits = (unsigned)MIN(fields[CONTEXT_VALID_BITS], 64),
                                  .premapped = fields[CONTEXT_FLAGS] & CONTEXT_PREMAPPED};
    memcpy(&kind.period_ns, &fields[CONTEXT_PERIOD_BITS], sizeof kind.period_ns);
    struct trace_track *track = context_track(process, fields[CONTEXT_ID]);
    if (!track || !kind.valid_bits || !(kind.period_ns > 1e-6 && kind.period_ns < 1e12))
        return;
    track->api = apis[fields[CONTEXT_TYPE] < COUNT_OF(apis) ? fields[CONTEXT_TYPE] : 0];
    replace_text(&track->device, bytes_next_text(&note->blob));
    replace_text(&track->method, bytes_next_text(&note->blob));
    track->device_id = track->contents->clock = (uint32_t)fields[CONTEXT_CLOCK];
    track->contents->clock_kind = kind;
}

static bool is_sane_chunk(const uint64_t *fields)
{
    return fields[CHUNK_PACKED_SIZE] <= fields[CHUNK_SIZE] &&
           fields[CHUNK_SIZE] <= MIN(FORMAT_SECTION_MAX, fields[CHUNK_PACKED_SIZE] * 256) &&
           fields[CHUNK_SPAN_TICKS] <= UINT32_MAX && fields[CHUNK_ZONES] <= CHUNK_EDGES_MAX &&
           fields[CHUNK_KEPT] <= fields[CHUNK_FLOOR] &&
           fields[CHUNK_FLOOR] <= fields[CHUNK_DEPTH] &&
           fields[CHUNK_DEPTH] <= fields[CHUNK_PEAK] && fields[CHUNK_PEAK] <= ZONE_DEPTH_MAX;
}

/* `body` is what is left of the block's body, and is advanced past the chunk. */
static void load_chunk(struct trace_process *process, const struct note *note,
                       struct found_block *body)
{
    struct process_index *contents = process->contents;
    const uint64_t *fields = note->fields;
    struct trace_track *track = stream_track(process, fields[CHUNK_STREAM]);
    if (!track || body->displaced || !is_sane_chunk(fields) ||
        fields[CHUNK_PACKED_SIZE] > body->body_size) {
        contents->missing_zones += fields[CHUNK_ZONES];
        return;
    }
    struct chunk_ref ref = {body->body_offset, contents->file->index,
                            (uint32_t)fields[CHUNK_PACKED_SIZE], (uint32_t)fields[CHUNK_SIZE],
                            (uint32_t)fields[CHUNK_CHECKSUM]};
    body->body_offset += ref.packed_size;
    body->body_size -= ref.packed_size;
    track->contents->position = fields[CHUNK_POSITION];
    track->contents->last_ticks = fields[CHUNK_FIRST_TICKS] + fields[CHUNK_SPAN_TICKS];
    uint64_t last_event = fields[CHUNK_EVENTS_FIRST_TICKS] + fields[CHUNK_EVENTS_SPAN_TICKS];
    contents->last_ticks = MAX(contents->last_ticks, MAX(track->contents->last_ticks, last_event));

    if (fields[CHUNK_EVENT_TYPES])
        *ARRAY_ADD(contents->event_chunks) =
            (struct event_chunk){ref, fields[CHUNK_EVENT_TYPES], fields[CHUNK_EVENTS_FIRST_TICKS],
                                 last_event, (uint32_t)fields[CHUNK_STREAM]};
    /* A thread that only completes others' work, as the GPU collector does, is not shown. */
    track->contents->listed |= (fields[CHUNK_EVENT_TYPES] & ~UNSEEN_EVENTS) != 0;
    if (!fields[CHUNK_ZONES] && fields[CHUNK_KEPT] == fields[CHUNK_DEPTH])
        return;
    *ARRAY_ADD(track->contents->chunks) =
        (struct zone_chunk){.ref = ref,
                            .first_ticks = fields[CHUNK_FIRST_TICKS],
                            .summary_offset = contents->summaries.size,
                            .span_ticks = (uint32_t)fields[CHUNK_SPAN_TICKS],
                            .zones = (uint32_t)fields[CHUNK_ZONES],
                            .floor = (uint32_t)fields[CHUNK_FLOOR],
                            .kept = (uint32_t)fields[CHUNK_KEPT],
                            .depth = (uint32_t)fields[CHUNK_DEPTH]};
    track->zones += fields[CHUNK_ZONES];
    track->rows = MAX(track->rows, (uint32_t)fields[CHUNK_PEAK]);
    if (contents->trace->contents->flags & TRACE_SUMMARIES) {
        buffer_append_varint(&contents->summaries, note->blob.size);
        buffer_append(&contents->summaries, note->blob.data, note->blob.size);
    }
}

/* The notes whose first field is a stream or a context. */
static void load_track_note(struct trace_process *process, const struct note *note)
{
    bool gpu = note->type == NOTE_GPU_NAME || note->type == NOTE_GPU_SAMPLE;
    struct trace_track *track =
        gpu ? context_track(process, note->fields[0]) : stream_track(process, note->fields[0]);
    if (!track)
        return;
    struct track_index *contents = track->contents;
    if (note->type == NOTE_THREAD) {
        track->tid = (uint32_t)note->fields[THREAD_TID];
        contents->flags = (uint32_t)note->fields[THREAD_FLAGS];
        process->forked |= (contents->flags & STREAM_FORKED) != 0;
        track->fiber = (contents->flags & STREAM_FIBER) != 0;
        contents->named = track->name; /* the first note carries the system's name */
    }
    if (note->type == NOTE_THREAD || note->type == NOTE_GPU_NAME) {
        replace_text(&track->name, note->blob);
    } else if (note->type == NOTE_STALL) {
        memcpy(ARRAY_ADD(contents->stalls), note->fields, sizeof(struct stall_note));
    } else if (note->type == NOTE_GPU_SAMPLE) {
        memcpy(ARRAY_ADD(contents->samples), note->fields, sizeof(struct sample_note));
    } else {
        contents->dropped_zones = MAX(contents->dropped_zones, note->fields[DROPPED_ZONES]);
        contents->dropped_others = MAX(contents->dropped_others, note->fields[DROPPED_OTHERS]);
    }
}

/* A live viewer is sent the styles that are added, so one is replaced only for want of room. */
static void load_style(struct trace_process *process, const uint64_t *fields)
{
    struct table *places = &process->contents->style_places;
    uint32_t site = (uint32_t)fields[STYLE_SITE];
    size_t *place = table_get(places, site);
    bool is_new = !place;
    if (is_new)
        must(table_put(places, site, place = allocate(1, sizeof *place)));
    if (is_new || process_spare(process->contents, SPARE_NOTES, NOTE_BYTES)) {
        *place = process->plot_styles.count;
        (void)ARRAY_ADD(process->plot_styles);
    }
    process->plot_styles.items[*place] =
        (struct trace_plot_style){site, (uint32_t)fields[STYLE_UNIT], (uint32_t)fields[STYLE_COLOR],
                                  fields[STYLE_STEPS] != 0, fields[STYLE_FILLED] != 0};
}

static void load_info(struct trace_process *process, struct bytes text)
{
    if (process_spare(process->contents, SPARE_NOTES, NOTE_BYTES))
        *ARRAY_ADD(process->app_info) = text_copy(text);
    else
        load_problem(process, 0,
                     bytes_of_text("application info was left out: there is too much to hold"), 1);
}

static void load_given_name(struct trace_process *process, const struct note *note)
{
    struct table *names = &process->contents->given_names;
    uint32_t tid = (uint32_t)note->fields[THREAD_TID];
    free(table_get(names, tid));
    must(table_put(names, tid, text_copy(note->blob)));
}

static struct clock_exchange exchange_of(const uint64_t *fields)
{
    uint64_t middle_ns = fields[EXCHANGE_BEFORE_NS] + fields[EXCHANGE_WIDTH_NS] / 2;
    return (struct clock_exchange){middle_ns, fields[EXCHANGE_PEER_NS] - middle_ns,
                                   (double)fields[EXCHANGE_WIDTH_NS] / 2};
}

static void load_note(struct trace_process *process, struct note *note, struct found_block *body)
{
    struct process_index *contents = process->contents;
    const uint64_t *fields = note->fields;
    contents->notes++;
    switch (note->type) {
    case NOTE_CHUNK:
        load_chunk(process, note, body);
        break;
    case NOTE_PROCESS:
        load_process(process, note);
        break;
    case NOTE_CLOCK:
        *ARRAY_ADD(contents->readings) =
            (struct clock_reading){fields[CLOCK_BEFORE_TICKS] + fields[CLOCK_WIDTH_TICKS] / 2,
                                   fields[CLOCK_WIDTH_TICKS], (int64_t)fields[CLOCK_RAW_NS]};
        break;
    case NOTE_EXCHANGE:
        *ARRAY_ADD(contents->exchanges) = exchange_of(fields);
        replace_text(&contents->peer_boot_id, note->blob);
        break;
    case NOTE_SITE:
        load_site(process, note);
        break;
    case NOTE_MODULE:
        load_module(process, note);
        break;
    case NOTE_PROBLEM:
        load_problem(process, fields[PROBLEM_SITE], note->blob, fields[PROBLEM_COUNT]);
        break;
    case NOTE_END:
        process->ending = fields[END_RECOVERED] ? ENDING_RECOVERED : ENDING_EXITED;
        contents->last_ticks = MAX(contents->last_ticks, fields[END_TICKS]);
        break;
    case NOTE_PLOT_STYLE:
        load_style(process, fields);
        break;
    case NOTE_APP_INFO:
        load_info(process, note->blob);
        break;
    case NOTE_PAUSE:
        load_pause(process, fields);
        break;
    case NOTE_GPU_CONTEXT:
        load_context(process, note);
        break;
    case NOTE_FIELD:
        layouts_load_field(contents, note);
        break;
    case NOTE_THREAD:
        (fields[THREAD_STREAM] ? load_track_note : load_given_name)(process, note);
        break;
    case NOTE_STALL:
    case NOTE_DROPPED:
    case NOTE_GPU_NAME:
    case NOTE_GPU_SAMPLE:
        load_track_note(process, note);
        break;
    default:
        break;
    }
}

static struct trace_process *process_of(struct trace *trace, uint64_t instance)
{
    uint32_t number =
        dictionary_add(&trace->contents->instances, bytes_of(&instance, sizeof instance));
    if (number > trace->processes.count) {
        struct trace_process *process = *ARRAY_ADD(trace->processes) = allocate(1, sizeof *process);
        process->rank = -1;
        process->contents = allocate(1, sizeof *process->contents);
        *process->contents = (struct process_index){.trace = trace, .instance = instance};
        *ARRAY_ADD(process->sites) = (struct trace_site){0};
    }
    return trace->processes.items[number - 1];
}

/* Whether the block is new. A file may be named twice, or an index may repeat a block's head. */
static bool accept_sequence(struct process_index *contents, const struct found_block *block)
{
    if (block->sequence >= contents->next_sequence) {
        if (block->sequence > contents->next_sequence)
            *ARRAY_ADD(contents->gaps) =
                (struct sequence_gap){contents->next_sequence, block->sequence};
        contents->missing_blocks += block->sequence - contents->next_sequence + block->displaced;
        contents->next_sequence = block->sequence + 1;
        return true;
    }
    /* The first gap that ends after it. An index gives its blocks in order. */
    size_t low = 0, high = block->displaced ? contents->gaps.count : 0, count = high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (contents->gaps.items[middle].to <= block->sequence)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == count || block->sequence < contents->gaps.items[low].from)
        return false;
    contents->gaps.items[low].from = block->sequence + 1;
    return true;
}

/* What each note of a type adds. The others replace something, or pay for themselves. */
static size_t kept_bytes(uint64_t type)
{
    static const size_t sizes[] = {
        [NOTE_CLOCK] = sizeof(struct clock_reading),
        [NOTE_CHUNK] = sizeof(struct zone_chunk) + sizeof(struct event_chunk),
        [NOTE_STALL] = sizeof(struct stall_note) + sizeof(struct trace_stall),
        [NOTE_MODULE] = NOTE_BYTES,
        [NOTE_GPU_SAMPLE] = sizeof(struct sample_note),
        [NOTE_PAUSE] = sizeof(struct trace_pause) / 2,
        [NOTE_FIELD] = NOTE_BYTES,
        [NOTE_EXCHANGE] = sizeof(struct clock_exchange)};
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static void load_block(void *context, const struct found_block *block)
{
    struct source_file *file = context;
    if (!block->instance) {
        shared_notes_load(file->trace, block->head);
        return;
    }
    struct trace_process *process = process_of(file->trace, block->instance);
    if (!accept_sequence(process->contents, block))
        return;
    process->contents->file = file;
    struct found_block body = *block;
    struct reader head = reader_of(block->head);
    for (struct note note;
         note_next(&head, &note) && process_afford(process->contents, kept_bytes(note.type));)
        load_note(process, &note, &body);
}

struct source_file *load_add_source(struct trace *trace, const char *path, int fd)
{
    struct source_file *file = *ARRAY_ADD(trace->contents->files) = allocate(1, sizeof *file);
    *file = (struct source_file){.path = text_copy(bytes_of_text(path)),
                                 .walk = {.fd = fd, .visit = load_block, .context = file},
                                 .index = (uint32_t)trace->contents->files.count - 1,
                                 .trace = trace};
    load_catch_up(file);
    return file;
}

void load_catch_up(struct source_file *file)
{
    struct stat status;
    if (fstat(file->walk.fd, &status) || (uint64_t)status.st_size == file->size)
        return;
    if ((uint64_t)status.st_size > file->size)
        file->trace->contents->allowance.file_bytes += (uint64_t)status.st_size - file->size;
    file->size = (uint64_t)status.st_size;
    blocks_walk(&file->walk, file->size);
}
