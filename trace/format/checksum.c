#include "trace/format/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_of(struct bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}
