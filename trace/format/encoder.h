/* Turns a stream's records into chunks and notes. The drain and crash recovery both use it. */
#ifndef TANDEM_FORMAT_ENCODER_H
#define TANDEM_FORMAT_ENCODER_H

#include "trace/format/spool.h"
#include "trace/format/writer.h"

struct open_zone {
    uint64_t begin_ticks;
    uint64_t child_ticks;
    uint32_t site;
    uint32_t attributes; /* where this zone's start in stream_state.attributes */
};

/* What carries over from one chunk of a stream to the next. Zero, with an id, is a new stream. */
struct stream_state {
    uint32_t id;
    uint32_t flags; /* enum stream_flags */
    uint32_t page;  /* a spool page at or before `position` */
    uint64_t position;
    uint64_t last_ticks;
    uint64_t dropped_zones, dropped_others; /* as last written */
    uint32_t depth;
    struct buffer stack;      /* open_zone: one that stands for the thread, then `depth` more */
    struct buffer attributes; /* of the open zones, outermost first */
};

/* Puts back a zone that earlier chunks left open. Outermost first. */
void stream_state_reopen(struct stream_state *state, struct open_zone zone,
                         struct bytes attributes);
void stream_state_free(struct stream_state *state);

struct encoder;

struct encoder *encoder_create(void);
void encoder_destroy(struct encoder *encoder);

/* The coarsest time unit that loses nothing above one nanosecond. */
void encoder_set_grain(struct encoder *encoder, uint32_t ticks);

/* Adds one chunk to `block`, taken from the stream's records before position `end`, and advances
 * the state. False if the stream is corrupt or memory ran out. */
bool encoder_add_chunk(struct encoder *encoder, struct block *block, const struct spool *spool,
                       struct stream_state *state, uint64_t end);

/* Adds a note if the stream has dropped more since the last one. */
void encoder_add_drops(struct block *block, const struct spool_stream *stream,
                       struct stream_state *state);

#endif
