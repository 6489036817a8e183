/* Where the drain's threads meet: appends their blocks to the file, one at a time, together with
 * the process's notes and readings of the clock. */
#ifndef TANDEM_CPU_SINK_H
#define TANDEM_CPU_SINK_H

#include "trace/format/encoder.h"

/* Writes the file's first block. False, after saying why, if it cannot. */
bool sink_open(uint64_t instance, struct spool_stream *notes);
bool sink_is_open(void);
bool sink_is_notes(const struct spool_stream *slot);

/* The time unit that the clock readings so far allow. */
uint32_t sink_grain(void);

/* Adds what is due to `block`, writes it and empties it. False once anything has failed. */
bool sink_write(struct encoder *encoder, struct block *block);

/* Frees the stream's pages that lie wholly before `state`. Call it once they are in the file. */
void sink_free_pages(struct spool_stream *slot, struct stream_state *state);

/* Ends the recording and releases the threads that wait. */
void sink_fail(int error);

/* Says what went wrong, once, if anything has. Not for the drain's threads, which have no stderr.
 */
void sink_say_failure(void);

/* Writes the last block and the index. */
bool sink_close(struct encoder *encoder, struct block *block);

void sink_after_fork(void);

#endif
