#include "trace/shared_notes.h"

#include "trace/chunk.h"

static struct buffer symbol_key(struct bytes module, uint64_t offset)
{
    struct buffer key = {0};
    buffer_append_varint(&key, offset);
    buffer_append(&key, module.data, module.size);
    return key;
}

static void load_symbol(struct trace_index *contents, struct note *note)
{
    struct buffer key = symbol_key(bytes_next_text(&note->blob), note->fields[SYMBOL_OFFSET]);
    if (dictionary_add(&contents->symbol_keys, buffer_bytes(&key)) > contents->symbols.count)
        *ARRAY_ADD(contents->symbols) = bytes_of(text_copy(note->blob), note->blob.size);
    buffer_free(&key);
}

struct bytes trace_stored_symbol(const struct trace *trace, const char *module, uint64_t offset)
{
    struct buffer key = symbol_key(bytes_of_text(module), offset);
    uint32_t number = dictionary_find(&trace->contents->symbol_keys, buffer_bytes(&key));
    buffer_free(&key);
    return number ? trace->contents->symbols.items[number - 1] : bytes_of(NULL, 0);
}

static void load_usage(struct trace *trace, struct note *note)
{
    struct bytes boot_id = bytes_next_text(&note->blob);
    struct buffer key = {0};
    buffer_append(&key, note->fields, USAGE_KEY_FIELDS * sizeof *note->fields);
    buffer_append(&key, boot_id.data, boot_id.size);
    uint32_t number = dictionary_add(&trace->contents->usage_keys, buffer_bytes(&key));
    buffer_free(&key);
    if (number > trace->usage.count)
        *ARRAY_ADD(trace->usage) = (struct trace_usage){.pid = (uint32_t)note->fields[USAGE_PID],
                                                        .tid = (uint32_t)note->fields[USAGE_TID],
                                                        .boot_id = text_copy(boot_id)};
    struct trace_usage *usage = &trace->usage.items[number - 1];
    FREE_ALL(usage->process_name, usage->name);
    usage->process_name = text_copy(bytes_next_text(&note->blob));
    usage->name = text_copy(bytes_next_text(&note->blob));

    uint64_t sums[USAGE_SAMPLE_FIELDS] = {0};
    for (struct reader in = reader_of(note->blob); reader_left(&in);) {
        for (size_t i = 0; i < USAGE_SAMPLE_FIELDS; i++)
            sums[i] = (sums[i] + get_varint(&in)) & (INT64_MAX >> 3);
        struct trace_usage_sample sample = {
            (int64_t)sums[USAGE_RAW_NS], (int64_t)sums[USAGE_RUNNING_NS],
            (int64_t)sums[USAGE_QUEUED_NS], sums[USAGE_MINOR_FAULTS], sums[USAGE_MAJOR_FAULTS]};
        /* These notes have no sequence, so a repeat is known by its time. */
        if (!in.failed && (!usage->samples.count ||
                           sample.ns > usage->samples.items[usage->samples.count - 1].ns))
            *ARRAY_ADD(usage->samples) = sample;
    }
}

void shared_notes_load(struct trace *trace, struct bytes head)
{
    struct reader in = reader_of(head);
    for (struct note note; note_next(&in, &note);) {
        /* A sample's five numbers may have a byte each. */
        size_t growth = note.type == NOTE_USAGE ? sizeof(uint64_t) : 0;
        if (!allowance_take(&trace->contents->allowance, NOTE_BYTES + growth * note.blob.size))
            return;
        if (note.type == NOTE_SYMBOL)
            load_symbol(trace->contents, &note);
        else if (note.type == NOTE_USAGE)
            load_usage(trace, &note);
    }
}

static uint32_t key_number(struct dictionary *keys, const char *boot_id, uint32_t pid, uint32_t tid,
                           bool add)
{
    char *key = text_format("%s %u %u", boot_id ? boot_id : "", pid, tid);
    uint32_t number =
        add ? dictionary_add(keys, bytes_of_text(key)) : dictionary_find(keys, bytes_of_text(key));
    free(key);
    return number;
}

/* Under the keys of each boot, process and thread, the last that has it. */
struct owners {
    struct dictionary keys;
    ARRAY(const void *) owners;
};

static void set_owner(struct owners *owners, const struct trace_process *process, uint32_t pid,
                      uint32_t tid, const void *owner)
{
    uint32_t number = key_number(&owners->keys, process->contents->boot_id, pid, tid, true);
    if (number > owners->owners.count)
        *ARRAY_ADD(owners->owners) = owner;
    owners->owners.items[number - 1] = owner;
}

static const void *owner_of(struct owners *owners, const char *boot_id, uint32_t pid, uint32_t tid)
{
    uint32_t number = key_number(&owners->keys, boot_id, pid, tid, false);
    return number && number <= owners->owners.count ? owners->owners.items[number - 1] : NULL;
}

void shared_notes_link(struct trace *trace)
{
    if (!trace->usage.count)
        return;
    struct owners owners = {0};
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        set_owner(&owners, process, 0, 0, process);
        set_owner(&owners, process, process->pid, 0, process);
    }
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        if (track->tid && !(track->contents->flags & STREAM_REENTRANT))
            set_owner(&owners, track->process, track->process->pid, track->tid, track);
    }
    bool bounded = trace->processes.count;
    for (size_t i = 0; i < trace->usage.count; i++) {
        struct trace_usage *usage = &trace->usage.items[i];
        const struct trace_process *same_boot = owner_of(&owners, usage->boot_id, 0, 0);
        usage->process = usage->pid ? owner_of(&owners, usage->boot_id, usage->pid, 0) : NULL;
        usage->track =
            usage->tid ? owner_of(&owners, usage->boot_id, usage->pid, usage->tid) : NULL;
        for (size_t s = 0; s < usage->samples.count; s++) {
            int64_t *ns = &usage->samples.items[s].ns;
            if (same_boot)
                *ns = (int64_t)((uint64_t)hosts_time_ns(same_boot, (uint64_t)*ns) << 3) >> 3;
            trace->start_ns = bounded ? MIN(trace->start_ns, *ns) : *ns;
            trace->end_ns = bounded ? MAX(trace->end_ns, *ns) : *ns;
            bounded = true;
        }
    }
    dictionary_free(&owners.keys);
    free(owners.owners.items);
}

static void scan_chunk(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones,
                       void (*visit)(void *context, struct bytes addresses), void *context)
{
    struct chunk chunk;
    if (!chunk_read(cursor, ref, zones, &chunk))
        return;
    for (size_t i = 1; i < cursor->strings.count; i++) {
        struct bytes addresses = trace_attribute(cursor->strings.items[i], ATTRIBUTE_CALLSTACK);
        if (addresses.size)
            visit(context, addresses);
    }
}

void trace_scan_callstacks(struct trace *trace, const struct trace_process *process,
                           void (*visit)(void *context, struct bytes addresses), void *context)
{
    const struct process_index *contents = process->contents;
    if (!process->modules.count) /* they are noted with the first call stack */
        return;
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t id = 0; id < contents->streams.count; id++) {
        const struct trace_track *track = contents->streams.items[id];
        for (size_t i = 0; track && i < track->contents->chunks.count; i++) {
            const struct zone_chunk *chunk = &track->contents->chunks.items[i];
            scan_chunk(cursor, &chunk->ref, chunk->zones, visit, context);
        }
    }
    for (size_t i = 0; i < contents->event_chunks.count; i++)
        scan_chunk(cursor, &contents->event_chunks.items[i].ref, 0, visit, context);
    trace_cursor_destroy(cursor);
}
