#include "tests/fuzz/unpacked.h"

#include <lz4.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/blocks.h"
#include "trace/format/checksum.h"
#include "trace/format/dictionary.h"
#include "trace/format/note.h"
#include "trace/format/writer.h"

struct unpacked_note *unpacked_add(unpacked_trace *trace, uint64_t instance, uint64_t type,
                                   struct bytes blob)
{
    struct unpacked_note *note = ARRAY_ADD(*trace);
    *note = (struct unpacked_note){.instance = instance, .type = type};
    buffer_append(&note->blob, blob.data, blob.size);
    return note;
}

struct unpacked_note *unpacked_add_copy(unpacked_trace *trace, struct unpacked_note note)
{
    struct unpacked_note *copy =
        unpacked_add(trace, note.instance, note.type, buffer_bytes(&note.blob));
    memcpy(copy->fields, note.fields, sizeof note.fields);
    buffer_append(&copy->chunk, note.chunk.data, note.chunk.size);
    return copy;
}

struct reading {
    unpacked_trace *trace;
    struct bytes file;
};

static void unpack_chunk(struct unpacked_note *note, struct bytes packed)
{
    uint64_t size = note->fields[CHUNK_SIZE];
    if (size == packed.size)
        buffer_append(&note->chunk, packed.data, packed.size);
    else if (size <= 256 * packed.size &&
             LZ4_decompress_safe((const char *)packed.data, (char *)buffer_room(&note->chunk, size),
                                 (int)packed.size, (int)size) == (int)size)
        note->chunk.size = size;
}

static void unpack_block(void *context, const struct found_block *block)
{
    const struct reading *reading = context;
    struct reader head = reader_of(block->head), body = reader_of(reading->file);
    get_bytes(&body, block->body_offset);
    for (struct note note; !block->displaced && note_next(&head, &note);) {
        struct unpacked_note *added =
            unpacked_add(reading->trace, block->instance, note.type, note.blob);
        memcpy(added->fields, note.fields, sizeof note.fields);
        if (note.type == NOTE_CHUNK)
            unpack_chunk(added, get_bytes(&body, note.fields[CHUNK_PACKED_SIZE]));
    }
}

void unpacked_read(unpacked_trace *trace, struct bytes file)
{
    struct block_walk walk = {.fd = memfd_create("trace", MFD_CLOEXEC),
                              .visit = unpack_block,
                              .context = &(struct reading){trace, file}};
    must(write(walk.fd, file.data, file.size) == (ssize_t)file.size);
    blocks_walk(&walk, file.size);
    close(walk.fd);
}

static void pack_note(struct block *block, struct unpacked_note note)
{
    if (note.chunk.size) {
        int size = (int)note.chunk.size;
        uint8_t *packed = buffer_room(&block->body, note.chunk.size);
        int packed_size =
            LZ4_compress_default((const char *)note.chunk.data, (char *)packed, size, size - 1);
        if (!packed_size)
            memcpy(packed, note.chunk.data, note.chunk.size);
        note.fields[CHUNK_SIZE] = note.chunk.size;
        note.fields[CHUNK_PACKED_SIZE] = (uint64_t)(packed_size ? packed_size : size);
        note.fields[CHUNK_CHECKSUM] =
            (uint32_t)checksum_of(bytes_of(packed, note.fields[CHUNK_PACKED_SIZE]));
        block->body.size += note.fields[CHUNK_PACKED_SIZE];
    }
    note_append(&block->head, (enum note_type)note.type, note.fields, FORMAT_FIELDS_MAX,
                buffer_bytes(&note.blob));
}

struct buffer unpacked_write(const unpacked_trace *trace, size_t block_notes, bool indexed)
{
    struct writer writer = {.fd = memfd_create("trace", MFD_CLOEXEC)};
    struct dictionary instances = {0};
    ARRAY(uint64_t) sequences = {0};
    ARRAY_RESERVE(sequences, 1);
    struct block block = {0};
    for (size_t i = 0; i < trace->count;) {
        writer.instance = trace->items[i].instance;
        size_t number = dictionary_add(&instances, bytes_of(&writer.instance, sizeof(uint64_t)));
        if (number > sequences.count)
            *ARRAY_ADD(sequences) = 0;
        writer.sequence = sequences.items[number - 1];
        for (size_t notes = 1; i < trace->count && trace->items[i].instance == writer.instance;) {
            pack_note(&block, trace->items[i++]);
            must(notes++ % block_notes || !writer_add_block(&writer, &block));
        }
        must(!writer_add_block(&writer, &block) && !(indexed && writer_add_index(&writer)));
        writer.index.size = 0;
        sequences.items[number - 1] = writer.sequence;
    }
    struct buffer file = {0};
    size_t size = (size_t)lseek(writer.fd, 0, SEEK_END);
    must(read_at(writer.fd, buffer_room(&file, size), size, 0));
    file.size = size;
    close(writer.fd);
    writer_free(&writer);
    block_free(&block);
    dictionary_free(&instances);
    free(sequences.items);
    return file;
}

struct block_header block_with_checksum(struct bytes block)
{
    const size_t skip = offsetof(struct block_header, instance);
    struct block_header header;
    memcpy(&header, block.data, sizeof header);
    size_t covered = MIN(sizeof header + header.head_packed, block.size);
    header.checksum = checksum_of(bytes_of(block.data + skip, covered - skip));
    return header;
}

void unpacked_note_free(struct unpacked_note *note)
{
    buffer_free(&note->blob);
    buffer_free(&note->chunk);
}

void unpacked_free(unpacked_trace *trace)
{
    for (size_t i = 0; i < trace->count; i++)
        unpacked_note_free(&trace->items[i]);
    free(trace->items);
    *trace = (unpacked_trace){0};
}
