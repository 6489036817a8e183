/* The spool: a shared mapping that holds what threads have recorded and the drain has not yet
 * written. It outlives a crash, and is then read by the `tandem` command on the same host.
 *
 * It is an array of pages. Page 0 is the header; the others hold either stream slots or one
 * stream's words. A stream is a sequence of records, each one or more words, that runs on from
 * page to page. Its thread appends and publishes with one store to `cursor.next`; the drain
 * frees a page only after the words in it have reached the file. */
#ifndef TANDEM_FORMAT_SPOOL_H
#define TANDEM_FORMAT_SPOOL_H

#include <limits.h>
#include <stdatomic.h>

#include <tandem/tandem.h>

#include "trace/format/bytes.h"
#include "trace/format/format.h"

#define SPOOL_MAGIC "TNDSPL1\n"
#define SPOOL_NAME_PREFIX "tandem-spool-"

enum {
    SPOOL_PAGE_SIZE = 4096,
    SPOOL_PAGE_WORDS = 510,
    SPOOL_PAGE_SLOTS = 31,
    SPOOL_PATH_MAX = 4000
};

struct spool_header {
    char magic[MAGIC_SIZE];
    uint64_t instance;
    uint64_t address;           /* where the process mapped the spool: cursors point there */
    _Atomic uint32_t slot_page; /* the newest page of slots */
    char trace_path[SPOOL_PATH_MAX];
    int32_t stop_error; /* the errno that ended the recording before the process, or 0 */
};

struct spool_page {
    uint32_t link;     /* the next page in the stream or free list, or 0 */
    uint64_t position; /* of words[0] in the stream */
    uint64_t words[SPOOL_PAGE_WORDS];
};

struct spool_stream {
    /* Written by the stream's thread. */
    alignas(64) struct tandem_v1_cursor cursor;
    _Atomic uint64_t dropped_zones, dropped_others;
    _Atomic bool closed;    /* a fiber's, when it is destroyed */
    _Atomic uint32_t spare; /* pages kept for this stream; whoever exchanges it owns them all */

    /* Set before `id` is; from then on only the drain changes them. */
    alignas(64) _Atomic uint32_t id; /* 0: the slot is free */
    uint32_t tid;
    uint32_t flags;        /* enum stream_flags */
    _Atomic uint32_t head; /* the oldest page not yet freed */
    _Atomic bool claimed;  /* by one drain thread */
    struct spool_stream *next_free;
    struct drained_stream *drained;
};

struct spool_slot_page {
    uint32_t link; /* the next older page of slots, or 0 */
    struct spool_stream slots[SPOOL_PAGE_SLOTS];
};

static_assert(sizeof(struct spool_header) <= SPOOL_PAGE_SIZE, "fits a page");
static_assert(sizeof(struct spool_page) == SPOOL_PAGE_SIZE, "fills a page");
static_assert(sizeof(struct spool_slot_page) <= SPOOL_PAGE_SIZE, "fits a page");

/* The low four bits of a record's first word. Up to TANDEM_V1_END_AGAIN it is an edge. Any other
 * record is a header word, its fields, and its blob padded to whole words. */
enum record_kind {
    RECORD_REBASE = 4,    /* field: the counter in full, which later edges lie soon after */
    RECORD_ATTRIBUTE = 5, /* type: attribute_type; for the innermost open zone of that site */
    RECORD_EVENT = 6,     /* type: event_type; blob: attributes */
    RECORD_NOTE = 7,      /* type: note_type */
    RECORD_PROBLEM = 8    /* field: count; blob: what went wrong */
};

enum {
    RECORD_BLOB_MAX = TANDEM_TEXT_MAX + 1024,
    RECORD_WORDS_MAX = 1 + FORMAT_FIELDS_MAX + (RECORD_BLOB_MAX + 7) / 8
};
static_assert((int)RECORD_WORDS_MAX <= (int)CHUNK_EDGES_MAX, "a chunk's input holds any record");

struct record {
    uint32_t kind, type, site;
    uint32_t field_count;
    const uint64_t *fields;
    struct bytes blob;
};

static inline uint64_t record_header(const struct record *record)
{
    return record->kind | record->site << 4 | (uint64_t)record->type << 32 |
           (uint64_t)record->field_count << 40 | (uint64_t)record->blob.size << 44;
}

static inline size_t record_words(uint64_t header)
{
    return 1 + (header >> 40 & 15) + ((header >> 44) + 7) / 8;
}

static inline struct record record_at(const uint64_t *words)
{
    uint32_t count = words[0] >> 40 & 15;
    return (struct record){.kind = words[0] & TANDEM_V1_KIND_MASK,
                           .type = words[0] >> 32 & 255,
                           .site = (uint32_t)words[0] >> 4,
                           .field_count = count,
                           .fields = words + 1,
                           .blob = bytes_of(words + 1 + count, words[0] >> 44)};
}

/* A mapped spool. The calls below check every index against `pages`, since the program that
 * wrote the spool may have scribbled on it. */
struct spool {
    struct spool_header *header;
    uint32_t pages;
};

static inline struct spool_page *spool_page(const struct spool *spool, uint32_t index)
{
    return (struct spool_page *)spool->header + index;
}

/* Visits every slot, free or not. Zero-initialised, an iterator is at the start. */
struct spool_iterator {
    uint32_t page, slot, pages_seen;
};
struct spool_stream *spool_next_slot(const struct spool *spool, struct spool_iterator *iterator);

/* The position that the stream's thread has published. */
uint64_t spool_stream_end(const struct spool *spool, const struct spool_stream *stream);

/* Copies `count` published words from `position`. `*page` is a page of the stream at or before
 * that position, and is moved up to it. False if the links are broken. */
bool spool_copy(const struct spool *spool, uint32_t *page, uint64_t position, uint64_t *words,
                size_t count);

/* The folders that may hold spools, best first, or NULL after the last. An entry may be "". */
const char *spool_folder(size_t index);

/* Opens and locks a spool whose process has gone, and reads its header. Returns the descriptor,
 * or -1; errno is then EWOULDBLOCK if the process is still there. */
int spool_open_abandoned(const char *path, struct spool_header *header);

/* Whether the spool's trace has been deleted, moved or replaced by another. */
bool spool_is_orphan(const struct spool_header *header);

/* Removes this user's abandoned orphans if they are old or many, and passes the trace path of each
 * other abandoned spool to `found`, which may be NULL. */
void spool_sweep(void (*found)(const char *trace_path));

#endif
