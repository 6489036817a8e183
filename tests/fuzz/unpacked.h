/* A trace without its framing, compression and checksums, so that a test can put anything in it. */
#ifndef TANDEM_TESTS_UNPACKED_H
#define TANDEM_TESTS_UNPACKED_H

#include "trace/array.h"
#include "trace/format/format.h"

/* A note and, if it describes a chunk, that chunk's plain bytes. */
struct unpacked_note {
    uint64_t instance, type;
    uint64_t fields[FORMAT_FIELDS_MAX];
    struct buffer blob, chunk;
};
typedef ARRAY(struct unpacked_note) unpacked_trace;

/* Adds a note, with a copy of the blob. The address holds until the next is added. */
struct unpacked_note *unpacked_add(unpacked_trace *trace, uint64_t instance, uint64_t type,
                                   struct bytes blob);
struct unpacked_note *unpacked_add_copy(unpacked_trace *trace, struct unpacked_note note);

/* Adds the notes of what is whole in a file. */
void unpacked_read(unpacked_trace *trace, struct bytes file);

/* The file, which the caller frees. A block has up to `block_notes` notes of one instance. */
struct buffer unpacked_write(const unpacked_trace *trace, size_t block_notes, bool indexed);

/* The header at the start of these bytes, with the checksum that it should have. */
struct block_header block_with_checksum(struct bytes block);

void unpacked_note_free(struct unpacked_note *note);
void unpacked_free(unpacked_trace *trace);

#endif
