/* Numbers distinct byte strings from 1, in order of first appearance. */
#ifndef TANDEM_FORMAT_DICTIONARY_H
#define TANDEM_FORMAT_DICTIONARY_H

#include "trace/format/bytes.h"

/* Zero-initialised is empty. */
struct dictionary {
    struct buffer strings; /* each as a varint length and its bytes: the form in a chunk */
    struct buffer offsets; /* size_t: where each starts in `strings` */
    struct buffer slots;   /* an open-addressed hash table */
    uint32_t count;
};

/* The string's number, or 0 if memory ran out. */
uint32_t dictionary_add(struct dictionary *dictionary, struct bytes string);

/* The string's number, or 0 if it is not there. */
uint32_t dictionary_find(const struct dictionary *dictionary, struct bytes string);

/* Valid until the next dictionary_add(). */
struct bytes dictionary_get(const struct dictionary *dictionary, uint32_t number);

void dictionary_clear(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

#endif
