/* Finds the blocks of a file: through its index where that is whole, by scanning where not. */
#ifndef TANDEM_TRACE_BLOCKS_H
#define TANDEM_TRACE_BLOCKS_H

#include "trace/format/bytes.h"

struct found_block {
    uint64_t instance, sequence;
    struct bytes head; /* empty for an index block, and for a kind that this reader does not know */
    uint64_t body_offset, body_size;
    /* The head is an index's copy, and the block is not where the index says. If the block was
     * found elsewhere, it has been reported already. */
    bool displaced;
};

struct block_walk {
    int fd;
    void (*visit)(void *context, const struct found_block *block);
    void *context;

    /* Results. A second walk carries on from `good_end`. */
    uint64_t good_end;      /* where the last good block ends */
    uint64_t blocks;        /* how many were good */
    uint64_t damaged_bytes; /* before good_end */
    uint64_t first_damage;
    unsigned newer_version; /* of a block that this reader is too old for, or 0 */
    bool gave_up; /* so much only looked like a block that the rest has not been searched */
};

/* Visits the blocks up to offset `size`, in file order. */
void blocks_walk(struct block_walk *walk, uint64_t size);

/* Reads exactly `size` bytes, or returns false. */
bool read_at(int fd, void *memory, size_t size, uint64_t offset);

#endif
