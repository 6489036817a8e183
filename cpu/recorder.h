/* The recorder's interface to Tandem's other in-process modules: gpu/ and annotations/. These
 * symbols are exported but private; modules ship with the libtandem that they were built with.
 * Unless noted, each call is as safe as a zone is, and does nothing when not recording.
 * During a pause nothing begins, but ends, notes and problems are still written. */
#ifndef TANDEM_CPU_RECORDER_H
#define TANDEM_CPU_RECORDER_H

#include <pthread.h>

#include <tandem/tandem.h>

#include "trace/format/note.h"

/* The most that one call's attributes or blob may take. Longer ones are left out and counted. */
#define RECORDER_BLOB_MAX (TANDEM_TEXT_MAX + 1024)

#define NO_BYTES bytes_of(NULL, 0)

/* A text argument of the public calls, cut to length. Its data is NULL for NULL. */
static inline struct bytes recorder_text(const char *text, size_t length)
{
    if (!text)
        return NO_BYTES;
    return bytes_of(text, length == TANDEM_STRLEN ? strnlen(text, TANDEM_TEXT_MAX)
                                                  : MIN(length, TANDEM_TEXT_MAX));
}

/* The recorder's clock. Not ordered against neighbouring instructions; see
 * tandem_gpu_host_ticks() for that. */
TANDEM_API uint64_t tandem_recorder_ticks(void);

/* Changes in a forked child. State that belongs to the parent's trace should carry the epoch. */
TANDEM_API uint32_t tandem_recorder_epoch(void);

/* The site's id, defining it at first use. 0 for NULL or when not recording. Sites with the same
 * contents share an id, so a site on the stack serves for names from a bounded set. */
TANDEM_API uint32_t tandem_recorder_site(tandem_site *site);

/* A site's contents, with texts that need not end in a NUL. An empty name is none. */
struct recorder_place {
    struct bytes name, function, file;
    uint32_t line, color;
};

/* A site with its own copy of the texts. It lasts as long as the process. */
struct recorder_kept {
    tandem_site site;
    const void *_Atomic owner; /* these two are for callers, and start as zero */
    _Atomic uint32_t count;
    uint32_t name_size, function_size, file_size;
    uint64_t hash;
    char texts[];
};

/* The kept site with these contents, or NULL. It takes no lock. */
TANDEM_API struct recorder_kept *tandem_recorder_find(const struct recorder_place *place);

/* The same, but makes one if there is none. NULL when not recording, or out of memory. */
TANDEM_API struct recorder_kept *tandem_recorder_keep(const struct recorder_place *place);

/* The site that has only this name, as series, plots and pools have. 0 for NULL. It takes no lock
 * once the name is known. */
TANDEM_API uint32_t tandem_recorder_name(const char *name);

/* The edges of a capture range of a kind such as "cuda". They do nothing unless `tandem record`
 * was asked for that kind. */
TANDEM_API void tandem_recorder_range(const char *kind, bool begins);

/* The calling thread's stream, or 0. */
TANDEM_API uint32_t tandem_recorder_stream(void);

/* Writes an event to the calling thread's stream. `fields[0]` is its time. False if dropped. */
TANDEM_API bool tandem_recorder_event(enum event_type type, uint32_t site, const uint64_t *fields,
                                      size_t count, struct bytes attributes);

/* The start of an asynchronous or GPU zone, as its end repeats it. */
struct recorder_span {
    uint64_t id;
    uint64_t begin_ticks;
    uint32_t site;
    uint32_t stream;
};

/* Fills in `span` and writes its begin. False if it is not being recorded. */
TANDEM_API bool tandem_recorder_span_begin(struct recorder_span *span, tandem_site *site,
                                           uint32_t context, uint32_t depth);

/* An id for a span that has an end and no begin. */
TANDEM_API uint64_t tandem_recorder_span_id(void);

/* Describes an open zone of the calling thread. */
TANDEM_API void tandem_recorder_attribute(tandem_zone zone, enum attribute_type type,
                                          struct bytes payload);

/* Writes a note. Notes are few, and take a lock. */
TANDEM_API void tandem_recorder_note(enum note_type type, const uint64_t *fields, size_t count,
                                     struct bytes blob);

/* Counts misuse or loss for `tandem info`. `what` is one of a fixed set of phrases. */
TANDEM_API void tandem_recorder_problem(uint32_t site, const char *what, uint64_t count);

/* For a wrapper of the public calls: the next call stack that this thread takes starts at the
 * address `caller`, which is usually __builtin_return_address(0). */
TANDEM_API void tandem_recorder_called_from(const void *caller);

/* Fills `frames` with up to `depth` return addresses, starting at the address `caller`, and notes
 * the modules that they lie in. Returns how many. Loads libunwind at first use. */
TANDEM_API size_t tandem_recorder_callstack(uint64_t frames[TANDEM_CALLSTACK_MAX], int depth,
                                            const void *caller);

/* Starts a joinable thread with all signals blocked. Returns 0 or an errno value. Allocates. */
TANDEM_API int tandem_recorder_start_thread(pthread_t *thread, const char *name,
                                            void *(*run)(void *), void *argument);

/* Prints one line on stderr, after "tandem: ". */
TANDEM_API __attribute__((format(printf, 1, 2))) void tandem_recorder_say(const char *format, ...);

#endif
