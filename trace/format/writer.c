#include "trace/format/writer.h"

#include <errno.h>
#include <lz4.h>
#include <sys/uio.h>

#include "trace/format/checksum.h"
#include "trace/format/host.h"
#include "trace/format/note.h"

/* Between them these bound the drain's memory, and how much of a cut file has to be scanned. */
enum {
    INDEX_HEADS_MAX = 256 << 10,
    INDEX_BYTES_MAX = 16 << 20
};

enum {
    CHECK_INTERVAL_BYTES = 256 << 10
};

static int write_all(int fd, struct iovec *parts, int count)
{
    while (count) {
        ssize_t written = writev(fd, parts, count);
        if (written < 0 && errno != EINTR)
            return errno;
        size_t done = written < 0 ? 0 : (size_t)written;
        for (; count && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return 0;
}

/* Leaves the header and the packed head in writer->packed. */
static int pack_head(struct writer *writer, enum block_kind kind, const struct buffer *head,
                     size_t body_size)
{
    struct block_header header = {.instance = writer->instance,
                                  .sequence = writer->sequence++,
                                  .version = FORMAT_VERSION,
                                  .kind = kind,
                                  .head_size = (uint32_t)head->size,
                                  .body_size = (uint32_t)body_size};
    if (head->size > FORMAT_SECTION_MAX || body_size > FORMAT_SECTION_MAX)
        return EOVERFLOW;
    int bound = LZ4_compressBound((int)head->size);
    writer->packed.size = 0;
    uint8_t *out = buffer_reserve(&writer->packed, sizeof header + (size_t)bound);
    if (!out || head->failed)
        return ENOMEM;
    int packed = 0;
    if (head->size)
        packed = LZ4_compress_default((const char *)head->data, (char *)out + sizeof header,
                                      (int)head->size, bound);
    header.head_packed = (uint32_t)packed;
    writer->packed.size = sizeof header + header.head_packed;

    memcpy(header.magic, BLOCK_MAGIC, MAGIC_SIZE);
    memcpy(out, &header, sizeof header);
    size_t skip = offsetof(struct block_header, instance);
    header.checksum = checksum_of(bytes_of(out + skip, writer->packed.size - skip));
    memcpy(out, &header, sizeof header);
    return 0;
}

static int write_block(struct writer *writer, void *body, size_t body_size)
{
    size_t size = writer->packed.size + body_size;
    if (size > writer->checked_bytes) {
        if (!host_disk_has_room(writer->fd, size + CHECK_INTERVAL_BYTES, writer->live))
            return ENOSPC;
        writer->checked_bytes = size + CHECK_INTERVAL_BYTES;
    }
    writer->checked_bytes -= size;
    struct iovec parts[] = {{writer->packed.data, writer->packed.size}, {body, body_size}};
    return write_all(writer->fd, parts, COUNT_OF(parts));
}

int writer_add_block(struct writer *writer, struct block *block)
{
    if (!block->head.size)
        return block->head.failed ? ENOMEM : 0;
    int error = pack_head(writer, BLOCK_DATA, &block->head, block->body.size);
    if (!error)
        error = write_block(writer, block->body.data, block->body.size);
    if (error)
        return error;

    uint64_t fields[] = {[COVERED_SEQUENCE] = writer->sequence - 1,
                         [COVERED_BLOCK_SIZE] = writer->packed.size + block->body.size,
                         [COVERED_BODY_SIZE] = block->body.size};
    note_append(&writer->index, NOTE_BLOCK, fields, COVERED_FIELDS, buffer_bytes(&block->head));
    writer->unindexed_bytes += fields[COVERED_BLOCK_SIZE];
    block->head.size = block->body.size = 0;
    if (writer->index.size >= INDEX_HEADS_MAX || writer->unindexed_bytes >= INDEX_BYTES_MAX)
        return writer_add_index(writer);
    return 0;
}

int writer_add_index(struct writer *writer)
{
    struct index_trailer trailer;
    int error = pack_head(writer, BLOCK_INDEX, &writer->index, sizeof trailer);
    if (error)
        return error;
    memcpy(trailer.magic, TRAILER_MAGIC, MAGIC_SIZE);
    trailer.block_size = writer->packed.size + sizeof trailer;
    writer->index.size = writer->unindexed_bytes = 0;
    return write_block(writer, &trailer, sizeof trailer);
}

void writer_free(struct writer *writer)
{
    buffer_free(&writer->index);
    buffer_free(&writer->packed);
}

void block_free(struct block *block)
{
    buffer_free(&block->head);
    buffer_free(&block->body);
}
