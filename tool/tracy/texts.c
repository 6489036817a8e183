#include "tool/tracy/texts.h"

enum {
    TAKEN_AS_DISTINCT = 1 << 16, /* so that most runs need no bitmap */
    HASH_BITS = 27,
    COUNT_MAX = 14200000 /* the bits that 15 million random hashes set */
};

bool texts_admit(struct text_tally *tally, uint64_t hash)
{
    if (tally->count == COUNT_MAX)
        return false;
    if (tally->count < TAKEN_AS_DISTINCT) {
        tally->count++;
        return true;
    }
    if (!tally->seen)
        tally->seen = allocate((1 << HASH_BITS) / 8, 1);
    uint64_t bit = hash >> (64 - HASH_BITS);
    tally->count += !(tally->seen[bit / 8] >> bit % 8 & 1);
    tally->seen[bit / 8] |= (uint8_t)(1 << bit % 8);
    return true;
}
