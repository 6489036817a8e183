/* One pass over the streams, which moves their records from the spool to the file. Passes may run
 * side by side, each with a worker of its own and with signals blocked. */
#ifndef TANDEM_CPU_PASS_H
#define TANDEM_CPU_PASS_H

#include "trace/format/encoder.h"

/* Starts as zero. */
struct worker {
    struct encoder *encoder;
    struct block block;
    struct drained_stream *in_block; /* claimed until the block has been written */
    uint64_t block_words;
};

enum pass_kind {
    PASS_WHOLE_CHUNKS,
    PASS_WHOLE_PAGES, /* the pool is filling up with many threads' small backlogs */
    PASS_EVERYTHING
};

/* With `reap`, it frees the streams of threads that have gone. Returns whether it took anything. */
bool pass_run(struct worker *worker, enum pass_kind kind, bool reap);

#endif
