/* Labels: the names that a program gives to NVTX and ITT, each kept once and for good. */
#ifndef TANDEM_ANNOTATIONS_COMMON_LABELS_H
#define TANDEM_ANNOTATIONS_COMMON_LABELS_H

#include <stdatomic.h>

#include "cpu/recorder.h"

/* As a site, a label has its kind for a function, its scope's text for a file, and its number for
 * a colour. So ranges of one name in two domains are two rows of `tandem stats`. */
struct label {
    tandem_site site;
    const struct label *scope;
    uint64_t number, hash;
    void *_Atomic data; /* for whoever owns the kind; starts as NULL */
    size_t size;
    char text[];
};

/* All four tell labels apart. Kinds are static strings, compared by address. */
struct label_key {
    const char *kind;
    const struct label *scope;
    uint64_t number;
    struct bytes text;
};

/* NULL if there is none. Takes no lock. */
struct label *label_find(const struct label_key *key);

/* Adds it if it is new. Never NULL: when memory runs out, a spare label stands in. */
struct label *label_get(const struct label_key *key);

/* For names that a program may make up without end: NULL for a long one, or once there are many. */
struct label *label_get_if_room(const struct label_key *key);

/* "SCOPE: TEXT", or just the text where the scope has none. */
struct label *label_qualified(const char *kind, struct bytes scope, struct bytes text);

static inline struct bytes label_text(const struct label *label)
{
    return bytes_of(label->text, label->size);
}

/* Whether its `data` may be used: false for the spare label. */
static inline bool label_is_real(const struct label *label)
{
    return label->hash;
}

/* The label's data, made as `size` zeros at first use. Needs the collector's lock. May be NULL. */
void *label_state(struct label *label, size_t size);

/* Guards whatever the collectors share. It is recursive, and free in a forked child. */
void collector_lock(void);
void collector_unlock(void);

/* Starts as 1, and changes in a forked child. */
extern uint32_t collector_epoch;

/* Zeroed, or NULL with a problem counted. Leaves errno alone. */
void *collector_allocate(size_t size);

/* The same, for what is never freed. */
void *collector_keep(size_t size);

#endif
