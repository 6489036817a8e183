/* Appends blocks to a trace, and the index blocks that cover them. Not thread-safe. */
#ifndef TANDEM_FORMAT_WRITER_H
#define TANDEM_FORMAT_WRITER_H

#include "trace/format/bytes.h"
#include "trace/format/format.h"

/* A data block being filled. */
struct block {
    struct buffer head, body;
};

struct writer {
    int fd;    /* opened for appending */
    bool live; /* it writes a run as that goes on, and so leaves the disk's whole reserve */
    uint64_t instance;
    uint64_t sequence;        /* of the next block */
    struct buffer index;      /* the heads written since the last index block */
    uint64_t unindexed_bytes; /* and the size of their blocks */
    uint64_t checked_bytes;   /* that the disk was last found to have room for, and are unused */
    struct buffer packed;
};

/* Both return 0 or an errno value, which is ENOSPC before the disk is full. The first empties
 * `block`, and adds an index block when one is due. The second writes one now: it covers the blocks
 * since the last, and may cover none. */
int writer_add_block(struct writer *writer, struct block *block);
int writer_add_index(struct writer *writer);

void writer_free(struct writer *writer);
void block_free(struct block *block);

#endif
