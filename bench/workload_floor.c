/* The floor: a zone is its two readings of the cycle counter, and nothing else. */
#include <tandem/tandem.h>

static inline void read_again(const uint64_t *)
{
    tandem_v1_counter();
}

#define ZONE(name) uint64_t TANDEM_UNIQUE(ticks) TANDEM_SCOPED(read_again) = tandem_v1_counter()
#define ZONE_AT(index) ZONE("")

#include "bench/workloads.h"
