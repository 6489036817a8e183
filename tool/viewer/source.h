/* The trace that a viewer shows. A thread of its own opens it, replays its events, and opens it
 * again and again for as long as it grows. Each opening is an edition, which never changes. */
#ifndef TANDEM_VIEWER_SOURCE_H
#define TANDEM_VIEWER_SOURCE_H

#include <pthread.h>

#include "tool/analysis/symbols.h"
#include "tool/viewer/events.h"

struct edition {
    uint32_t number; /* from 1 */
    struct trace *trace;
    struct symbols *symbols;
    struct events *_Atomic events; /* NULL at first, in the first edition only */
    pthread_mutex_t pixels_lock;
    struct pixels *pixels;
    _Atomic unsigned users;
};

struct source_state {
    double progress; /* of the first opening, and then of its events */
    bool live;       /* something is writing to the files */
    bool settled;    /* nothing will change any more */
    const char *failure;
};

/* Returns once the trace is open, or has failed to, or is going to take a while. `say` is given
 * the first edition's notices, on another thread. Changes the environment, as symbols_create()
 * does. The paths must outlive the source. */
struct source *source_open(const char *const *paths, size_t count, void (*say)(const char *text));
void source_close(struct source *source);

struct source_state source_state(struct source *source);

/* That edition, or the latest for 0. NULL if it is not there, or no longer. */
struct edition *source_take(struct source *source, uint32_t number);
void edition_release(struct edition *edition);

/* Keeps the source from opening the files, while the caller rearranges them. */
void source_hold(struct source *source);
void source_resume(struct source *source);

#endif
