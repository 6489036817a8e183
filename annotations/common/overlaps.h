/* Ranges that may overlap others and end on any thread. They become asynchronous zones. */
#ifndef TANDEM_ANNOTATIONS_COMMON_OVERLAPS_H
#define TANDEM_ANNOTATIONS_COMMON_OVERLAPS_H

#include "annotations/common/details.h"

struct overlap {
    struct recorder_span span; /* its id is 0 if it is not being recorded */
    uint32_t epoch;
    struct buffer details;
};

/* Times of 0 mean now. With `shown_if_unfinished` false, one that never ends leaves no trace. */
void overlap_begin(struct overlap *overlap, struct label *label, uint64_t ticks,
                   bool shown_if_unfinished);
void overlap_end(const struct overlap *overlap, uint64_t ticks);

/* The calls below keep open ranges by what their API knows them as. Ranges that are open under
 * one key end newest first. */
struct overlap_key {
    const void *scope;
    uint64_t id[3];
};

/* Of ranges that `may_never_end`, only a few are kept for one key. */
void overlaps_begin(const struct overlap_key *key, struct label *label, struct bytes details,
                    uint64_t ticks, bool may_never_end);

/* Each adds `details`, and returns false if there is no such range. */
bool overlaps_describe(const struct overlap_key *key, struct bytes details);
bool overlaps_end(const struct overlap_key *key, struct bytes details, uint64_t ticks);

#endif
