#include "trace/chunk.h"

#include <lz4.h>

#include "trace/format/checksum.h"

/* Well above what a recorder puts in one chunk. */
enum {
    STRINGS_MAX = 1 << 15,
    EVENTS_SIZE_MAX = 256 << 10
};

struct trace_cursor *trace_cursor_create(struct trace *trace)
{
    struct trace_cursor *cursor = allocate(1, sizeof *cursor);
    cursor->trace = trace;
    return cursor;
}

void trace_cursor_destroy(struct trace_cursor *cursor)
{
    if (!cursor)
        return;
    buffer_free(&cursor->packed);
    buffer_free(&cursor->plain);
    buffer_free(&cursor->expanded);
    free(cursor->strings.items);
    free(cursor->zones.items);
    free(cursor->spans.items);
    free(cursor->levels.items);
    free(cursor->carried.items);
    free(cursor->placed.items);
    free(cursor);
}

bool chunk_damaged(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones)
{
    struct trace *trace = cursor->trace;
    struct dictionary *seen = &trace->contents->damaged;
    /* A chunk with zones and events is reached by two routes, and only one knows its zones. */
    uint64_t key[] = {ref->offset, ref->file, zones};
    pthread_mutex_lock(&trace->contents->damage_mutex);
    uint32_t known = seen->count;
    trace->damaged_chunks += dictionary_add(seen, bytes_of(key, 2 * sizeof *key)) > known;
    known = seen->count;
    trace->damaged_zones += dictionary_add(seen, bytes_of(key, sizeof key)) > known ? zones : 0;
    pthread_mutex_unlock(&trace->contents->damage_mutex);
    return false;
}

bool chunk_verify(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones)
{
    cursor->placed_chunk = NULL;
    uint8_t *packed = buffer_reserve(&cursor->packed, ref->packed_size);
    return (files_read(cursor->trace, ref, packed) &&
            (uint32_t)checksum_of(bytes_of(packed, ref->packed_size)) == ref->checksum) ||
           chunk_damaged(cursor, ref, zones);
}

bool chunk_read(struct trace_cursor *cursor, const struct chunk_ref *ref, uint32_t zones,
                struct chunk *chunk)
{
    if (!chunk_verify(cursor, ref, zones))
        return false;
    cursor->packed_size = ref->packed_size;
    uint8_t *plain = cursor->packed.data;
    if (ref->packed_size != ref->size) {
        plain = buffer_reserve(&cursor->plain, ref->size);
        if (LZ4_decompress_safe((const char *)cursor->packed.data, (char *)plain,
                                (int)ref->packed_size, (int)ref->size) != (int)ref->size)
            return chunk_damaged(cursor, ref, zones);
    }
    struct reader in = reader_of(bytes_of(plain, ref->size));
    for (size_t i = 0; i < BODY_FIELDS; i++)
        chunk->fields[i] = get_varint(&in);
    struct reader strings = reader_of(get_sized(&in));
    chunk->carried = reader_of(get_sized(&in));
    chunk->left = reader_of(get_sized(&in));
    chunk->events = reader_of(get_sized(&in));
    chunk->columns = in;

    cursor->strings.count = 0;
    *ARRAY_ADD(cursor->strings) = bytes_of("", 0);
    while (reader_left(&strings) && cursor->strings.count <= STRINGS_MAX)
        *ARRAY_ADD(cursor->strings) = get_sized(&strings);
    return (!in.failed && !strings.failed && !reader_left(&strings) &&
            reader_left(&chunk->events) <= EVENTS_SIZE_MAX &&
            cursor->strings.count - 1 == chunk->fields[BODY_STRINGS]) ||
           chunk_damaged(cursor, ref, zones);
}

bool chunk_may_use_too_much(const struct trace_cursor *cursor, size_t uses)
{
    size_t longest = 0;
    for (size_t i = 1; i < cursor->strings.count; i++)
        longest = MAX(longest, cursor->strings.items[i].size);
    return longest * uses > CHUNK_USED_MAX;
}

void trace_verify(struct trace *trace)
{
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t t = 0; t < trace->tracks.count; t++) {
        const struct track_index *contents = trace->tracks.items[t]->contents;
        for (size_t i = 0; i < contents->chunks.count; i++)
            chunk_verify(cursor, &contents->chunks.items[i].ref, contents->chunks.items[i].zones);
    }
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct process_index *contents = trace->processes.items[p]->contents;
        for (size_t i = 0; i < contents->event_chunks.count; i++)
            chunk_verify(cursor, &contents->event_chunks.items[i].ref, 0);
    }
    trace_cursor_destroy(cursor);
}
