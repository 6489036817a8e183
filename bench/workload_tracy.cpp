#include <tracy/Tracy.hpp>

#include "bench/workload.h"

static tracy::SourceLocationData sites[SITES];

__attribute__((constructor)) static void describe_sites()
{
    for (uint32_t i = 0; i < SITES; i++)
        sites[i] = {"node", "random_tree", __FILE__, i + 1, 0};
}

#define ZONE(name) ZoneScopedN(name)
#define ZONE_AT(index) tracy::ScopedZone zone(&sites[index])

#include "bench/workloads.h"
