#include "trace/blocks.h"

#include <errno.h>
#include <lz4.h>
#include <unistd.h>

#include "trace/array.h"
#include "trace/format/checksum.h"
#include "trace/format/note.h"
#include "trace/progress.h"

enum {
    SEARCH_WINDOW = 64 << 10,
    LZ4_RATIO_MAX = 256,
    /* Blocks are read up to four times, and may overlap only if they are false. Work is counted in
     * bytes unpacked or searched. */
    WORK_FREE = 1 << 30,
    WORK_PER_BYTE = 5 * LZ4_RATIO_MAX,
    WORK_OF_CHECKING = 16,        /* a byte */
    FIRST_BLOCK_WITHIN = 64 << 20 /* a file with no block this early, and no index, is no trace */
};

#define NOT_FOUND UINT64_MAX

struct walker {
    struct block_walk *walk;
    struct progress *progress; /* in bytes, counted only while scanning */
    uint64_t reported, work_left;
    struct block_header header;
    struct buffer packed, head;
    uint8_t window[SEARCH_WINDOW];
};

/* An index block, and the start of the blocks that it covers. */
struct checkpoint {
    uint64_t covered_from, offset, end;
};

bool read_at(int fd, void *memory, size_t size, uint64_t offset)
{
    while (size) {
        ssize_t got = pread(fd, memory, size, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        memory = (char *)memory + got;
        size -= (size_t)got;
        offset += (uint64_t)got;
    }
    return true;
}

static uint64_t block_size(const struct block_header *header)
{
    return sizeof *header + (uint64_t)header->head_packed + header->body_size;
}

static bool work(struct walker *walker, uint64_t amount)
{
    walker->walk->gave_up |= amount > walker->work_left;
    walker->work_left -= MIN(amount, walker->work_left);
    return !walker->walk->gave_up;
}

/* Reads the header and head of a block that starts at `offset` and ends by `limit`. */
static bool read_block(struct walker *walker, uint64_t offset, uint64_t limit)
{
    struct block_header *header = &walker->header;
    if (limit - offset < sizeof *header ||
        !read_at(walker->walk->fd, header, sizeof *header, offset) ||
        memcmp(header->magic, BLOCK_MAGIC, MAGIC_SIZE) != 0 ||
        block_size(header) > limit - offset || header->head_packed > 2 * FORMAT_SECTION_MAX ||
        header->head_size > MIN(FORMAT_SECTION_MAX, (uint64_t)header->head_packed * LZ4_RATIO_MAX))
        return false;

    size_t size = sizeof *header + header->head_packed;
    size_t skip = offsetof(struct block_header, instance);
    if (!work(walker, WORK_OF_CHECKING * size))
        return false;
    uint8_t *packed = buffer_reserve(&walker->packed, size);
    if (!read_at(walker->walk->fd, packed, size, offset) ||
        checksum_of(bytes_of(packed + skip, size - skip)) != header->checksum)
        return false;
    if (header->version > FORMAT_VERSION) {
        walker->walk->newer_version = header->version;
        return false;
    }
    if (!work(walker, header->head_size))
        return false;
    walker->head.size = 0;
    char *head = (char *)buffer_reserve(&walker->head, header->head_size);
    walker->head.size = header->head_size;
    return !header->head_size ||
           LZ4_decompress_safe((const char *)packed + sizeof *header, head,
                               (int)header->head_packed,
                               (int)header->head_size) == (int)header->head_size;
}

/* The first place from `from` where a block's magic starts. */
static uint64_t next_magic(struct walker *walker, uint64_t from, uint64_t limit)
{
    for (; from + MAGIC_SIZE <= limit; from += SEARCH_WINDOW - MAGIC_SIZE) {
        size_t size = MIN(limit - from, SEARCH_WINDOW);
        if (!work(walker, size) || !read_at(walker->walk->fd, walker->window, size, from))
            break;
        const uint8_t *found = memmem(walker->window, size, BLOCK_MAGIC, MAGIC_SIZE);
        if (found)
            return from + (uint64_t)(found - walker->window);
    }
    return NOT_FOUND;
}

/* Whether an index block ends at `end`, with the blocks that it covers just before it. */
static bool read_checkpoint(struct walker *walker, uint64_t floor, uint64_t end,
                            struct checkpoint *checkpoint)
{
    struct index_trailer trailer;
    if (end - floor < sizeof trailer ||
        !read_at(walker->walk->fd, &trailer, sizeof trailer, end - sizeof trailer) ||
        memcmp(trailer.magic, TRAILER_MAGIC, MAGIC_SIZE) != 0 || trailer.block_size > end - floor ||
        !read_block(walker, end - trailer.block_size, end) || walker->header.kind != BLOCK_INDEX ||
        block_size(&walker->header) != trailer.block_size)
        return false;
    *checkpoint = (struct checkpoint){end - trailer.block_size, end - trailer.block_size, end};

    uint64_t first_sequence = NOT_FOUND;
    struct reader head = reader_of(buffer_bytes(&walker->head));
    for (struct note note; note_next(&head, &note);) {
        if (note.type != NOTE_BLOCK)
            continue;
        if (note.fields[COVERED_BLOCK_SIZE] > checkpoint->covered_from - floor ||
            note.fields[COVERED_BODY_SIZE] > note.fields[COVERED_BLOCK_SIZE])
            return false;
        checkpoint->covered_from -= note.fields[COVERED_BLOCK_SIZE];
        first_sequence = MIN(first_sequence, note.fields[COVERED_SEQUENCE]);
    }
    /* Bytes that were added or removed in between would have moved the first block. */
    struct block_header first;
    return first_sequence == NOT_FOUND ||
           (read_at(walker->walk->fd, &first, sizeof first, checkpoint->covered_from) &&
            first.instance == walker->header.instance && first.sequence == first_sequence);
}

/* The last good checkpoint that ends by `end`. */
static bool previous_checkpoint(struct walker *walker, uint64_t floor, uint64_t end,
                                struct checkpoint *checkpoint)
{
    const size_t trailer_size = sizeof(struct index_trailer);
    if (read_checkpoint(walker, floor, end, checkpoint))
        return true;
    while (end - floor > trailer_size) {
        size_t size = MIN(end - floor, SEARCH_WINDOW);
        const uint8_t *window = walker->window, *at = window + size - trailer_size + 1;
        if (!work(walker, size) || !read_at(walker->walk->fd, walker->window, size, end - size))
            return false;
        while ((at = memrchr(window, TRAILER_MAGIC[0], (size_t)(at - window))))
            if (!memcmp(at, TRAILER_MAGIC, MAGIC_SIZE) &&
                read_checkpoint(walker, floor, end - size + (size_t)(at - window) + trailer_size,
                                checkpoint))
                return true;
        end -= size - trailer_size;
    }
    return false;
}

static void count_good(struct block_walk *walk, uint64_t offset, uint64_t end)
{
    if (offset > walk->good_end && !walk->damaged_bytes)
        walk->first_damage = walk->good_end;
    walk->damaged_bytes += offset - walk->good_end;
    walk->good_end = end;
    walk->blocks++;
}

/* Reports the heads in the index block that has just been read, and then that block. `offset` is
 * where the first of them lies, or NOT_FOUND. */
static void visit_index(struct walker *walker, uint64_t offset)
{
    struct block_walk *walk = walker->walk;
    struct found_block block = {walker->header.instance, .displaced = offset == NOT_FOUND};
    struct reader head = reader_of(buffer_bytes(&walker->head));
    for (struct note note; note_next(&head, &note);) {
        if (note.type != NOTE_BLOCK)
            continue;
        offset += note.fields[COVERED_BLOCK_SIZE];
        block.sequence = note.fields[COVERED_SEQUENCE];
        block.head = note.blob;
        block.body_size = note.fields[COVERED_BODY_SIZE];
        block.body_offset = offset - block.body_size;
        walk->visit(walk->context, &block);
    }
    block = (struct found_block){.instance = block.instance, .sequence = walker->header.sequence};
    walk->visit(walk->context, &block);
}

static void scan(struct walker *walker, uint64_t limit)
{
    struct block_walk *walk = walker->walk;
    const struct block_header *header = &walker->header;
    for (uint64_t offset = walk->good_end; offset < limit;) {
        if (!read_block(walker, offset, limit)) {
            offset = next_magic(walker, offset + 1, limit);
            continue;
        }
        uint64_t end = offset + block_size(header);
        count_good(walk, offset, end);
        /* It is never stopped: recovery would take what was not reached for a torn end. */
        progress_advance(walker->progress, end - walker->reported);
        offset = walker->reported = end;
        if (header->kind == BLOCK_INDEX) {
            visit_index(walker, NOT_FOUND);
            continue;
        }
        struct found_block block = {header->instance, header->sequence,
                                    .body_offset = end - header->body_size,
                                    .body_size = header->body_size};
        if (header->kind == BLOCK_DATA)
            block.head = buffer_bytes(&walker->head);
        walk->visit(walk->context, &block);
    }
}

void blocks_walk(struct block_walk *walk, uint64_t size)
{
    struct walker *walker = allocate(1, sizeof *walker);
    walker->walk = walk;
    walker->progress = progress_begin(size);
    walker->work_left = WORK_FREE + WORK_PER_BYTE * size;
    ARRAY(struct checkpoint) checkpoints = {0};
    struct checkpoint checkpoint;
    uint64_t floor = walk->good_end;
    if (size > floor && (floor || read_checkpoint(walker, 0, size, &checkpoint) ||
                         next_magic(walker, 0, MIN(size, FIRST_BLOCK_WITHIN)) != NOT_FOUND)) {
        for (uint64_t end = size; previous_checkpoint(walker, floor, end, &checkpoint);) {
            *ARRAY_ADD(checkpoints) = checkpoint;
            end = checkpoint.covered_from;
        }
        while (checkpoints.count) {
            checkpoint = checkpoints.items[--checkpoints.count];
            scan(walker, checkpoint.covered_from);
            if (!read_block(walker, checkpoint.offset, checkpoint.end))
                continue;
            count_good(walk, checkpoint.covered_from, checkpoint.end);
            visit_index(walker, checkpoint.covered_from);
        }
        scan(walker, size);
    }
    free(checkpoints.items);
    buffer_free(&walker->packed);
    buffer_free(&walker->head);
    free(walker);
}
