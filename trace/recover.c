/* Folds a dead process's spool into its trace, by doing what its drain would have done next. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/chunk.h"
#include "trace/format/clock.h"
#include "trace/format/encoder.h"
#include "trace/format/host.h"

enum {
    BLOCK_BYTES = 1 << 20
};

struct fold {
    struct trace_process *process;
    struct spool spool;
    struct trace_cursor *cursor;
    struct encoder *encoder;
    struct writer writer;
    struct block block;
    int error;
    bool incomplete; /* some stream did not carry on from where the file ends */
};

/* The file says how far each stream got, and which of its zones were open there. */
static struct stream_state resume(struct fold *fold, const struct spool_stream *slot)
{
    struct stream_state state = {.id = slot->id, .flags = slot->flags, .page = slot->head};
    const struct trace_track *track = track_at(&fold->process->contents->streams, state.id);
    if (!track)
        return state;
    state.position = track->contents->position;
    state.last_ticks = track->contents->last_ticks;
    left_zones zones = zones_left_open(fold->cursor, track);
    for (size_t i = 0; i < zones.count; i++) {
        struct left_zone *zone = &zones.items[i];
        stream_state_reopen(&state,
                            (struct open_zone){zone->begin_ticks, zone->child_ticks, zone->site, 0},
                            zone->attributes);
        free((void *)zone->attributes.data);
    }
    free(zones.items);
    return state;
}

static void fold_stream(struct fold *fold, const struct spool_stream *slot)
{
    struct stream_state state = resume(fold, slot);
    uint64_t end = spool_stream_end(&fold->spool, slot);
    while (state.position < end && !fold->error) {
        if (!encoder_add_chunk(fold->encoder, &fold->block, &fold->spool, &state, end)) {
            fold->incomplete = true;
            break;
        }
        if (fold->block.head.size + fold->block.body.size >= BLOCK_BYTES)
            fold->error = writer_add_block(&fold->writer, &fold->block);
    }
    encoder_add_drops(&fold->block, slot, &state);
    stream_state_free(&state);
}

/* Adds a reading of the clock, so that the last events lie between two. It is no use after a
 * reboot, and would bend the line if the machine has slept since. */
static void add_reading(struct fold *fold)
{
    const struct process_index *contents = fold->process->contents;
    if (!contents->readings.count || strcmp(contents->boot_id, host_boot_id().text) != 0)
        return;
    const struct clock_reading *first = contents->readings.items;
    const struct clock_reading *last = first + contents->readings.count - 1;
    struct clock_pair now = clock_pair_read((enum counter_kind)contents->facts[PROCESS_COUNTER]);
    now.fields[CLOCK_RAW_NS] +=
        contents->facts[PROCESS_NAMESPACE_OFFSET_NS] - (uint64_t)host_namespace_offset_ns();
    double rate = (double)(now.fields[CLOCK_RAW_NS] - (uint64_t)first->ns) /
                  (double)(now.fields[CLOCK_BEFORE_TICKS] - first->ticks);
    double miss_ns = (double)(last->ticks - first->ticks) * rate -
                     (double)((uint64_t)last->ns - (uint64_t)first->ns);
    if (!(fabs(miss_ns) < 10 * HOST_CLOCK_ERROR_NS))
        return;
    clock_pair_append(&fold->block.head, &now);
    struct clock_pair start = {{first->ticks, first->width_ticks, (uint64_t)first->ns}};
    encoder_set_grain(fold->encoder, clock_grain(&start, &now));
}

/* The process could say so only on its stderr, which a daemon has closed. */
static void add_stop_error(struct fold *fold)
{
    int error = fold->spool.header->stop_error;
    if (!error)
        return;
    char *text = text_format("recording stopped before the program did: cannot write the trace: %s",
                             strerror(error));
    uint64_t fields[PROBLEM_FIELDS] = {[PROBLEM_COUNT] = 1};
    note_append(&fold->block.head, NOTE_PROBLEM, fields, PROBLEM_FIELDS, bytes_of_text(text));
    free(text);
}

static void write_fold(struct fold *fold, int fd)
{
    struct process_index *contents = fold->process->contents;
    fold->writer = (struct writer){
        .fd = fd, .instance = contents->instance, .sequence = contents->next_sequence};
    fold->error = 0;
    fold->block.head.size = fold->block.body.size = 0;
    add_reading(fold);
    struct spool_iterator slots = {0};
    for (struct spool_stream *slot; (slot = spool_next_slot(&fold->spool, &slots));)
        if (slot->id)
            fold_stream(fold, slot);
    add_stop_error(fold);
    uint64_t fields[END_FIELDS] = {[END_RECOVERED] = 1};
    note_append(&fold->block.head, NOTE_END, fields, END_FIELDS, bytes_of(NULL, 0));
    if (!fold->error)
        fold->error = writer_add_block(&fold->writer, &fold->block);
    if (!fold->error)
        fold->error = writer_add_index(&fold->writer);
    writer_free(&fold->writer);
}

/* A copy of the trace must not use up the spool that the original still needs. */
static bool is_original(const struct source_file *file, const struct spool_header *header)
{
    struct stat ours, recorded;
    return spool_is_orphan(header) ||
           (!stat(header->trace_path, &recorded) && !stat(file->path, &ours) &&
            ours.st_dev == recorded.st_dev && ours.st_ino == recorded.st_ino);
}

/* Appends to the file, in place of a last block that the process did not finish writing. */
static bool fold_into_file(struct fold *fold)
{
    struct source_file *file = fold->process->contents->file;
    int fd = open(file->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    off_t good_end = (off_t)file->walk.good_end;
    bool written = !ftruncate(fd, good_end);
    if (written) {
        write_fold(fold, fd);
        written = !fold->error;
        if (!written)
            (void)!ftruncate(fd, good_end);
    }
    written &= !close(fd);
    file->size = file->walk.good_end;
    load_catch_up(file);
    return written;
}

static void fold_into_memory(struct fold *fold)
{
    int fd = memfd_create("tandem-recovered", MFD_CLOEXEC);
    if (fd < 0)
        return;
    write_fold(fold, fd);
    load_add_source(fold->process->contents->trace, fold->process->contents->file->path, fd);
}

static void fold_spool(struct trace_process *process, int fd, const struct spool_header *header)
{
    struct process_index *contents = process->contents;
    struct stat status;
    void *memory = fstat(fd, &status)
                       ? MAP_FAILED
                       : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return;
    struct fold fold = {.process = process,
                        .spool = {memory, (uint32_t)(status.st_size / SPOOL_PAGE_SIZE)},
                        .cursor = trace_cursor_create(contents->trace),
                        .encoder = encoder_create()};
    if (is_original(contents->file, header) && fold_into_file(&fold))
        unlink(contents->spool_path);
    else
        fold_into_memory(&fold);
    if (fold.incomplete)
        *ARRAY_ADD(contents->trace->notices) =
            text_format("process %u: some of its last events could not be recovered, because its "
                        "spool does not carry on from where the file ends",
                        process->pid);
    block_free(&fold.block);
    encoder_destroy(fold.encoder);
    trace_cursor_destroy(fold.cursor);
    munmap(memory, (size_t)status.st_size);
}

void recover_process(struct trace_process *process)
{
    struct process_index *contents = process->contents;
    /* The path comes from the file, so nothing is opened unless it is named as this spool is. */
    char name[64];
    snprintf(name, sizeof name, "/" SPOOL_NAME_PREFIX "%016lx", contents->instance);
    const char *slash = contents->described ? strrchr(contents->spool_path, '/') : NULL;
    if (!slash || strcmp(slash, name) != 0)
        return;
    struct spool_header header;
    int fd = spool_open_abandoned(contents->spool_path, &header);
    if (process->ending != ENDING_MISSING) {
        /* It finished its trace, and then died or lacked the right to remove the spool. */
        if (fd >= 0 && header.instance == contents->instance)
            unlink(contents->spool_path);
        if (fd >= 0)
            close(fd);
        return;
    }
    if (fd < 0 && errno == EWOULDBLOCK) {
        process->ending = ENDING_RUNNING;
        return;
    }
    load_catch_up(contents->file); /* it may have written more, or exited, since the first look */
    if (fd < 0)
        return;
    if (process->ending == ENDING_MISSING && header.instance == contents->instance)
        fold_spool(process, fd, &header);
    close(fd);
}
