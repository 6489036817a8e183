#include <tandem/tandem.h>

#include "bench/workload.h"

static tandem_site sites[SITES];

__attribute__((constructor)) static void describe_sites(void)
{
    for (uint32_t i = 0; i < SITES; i++)
        sites[i] = (tandem_site){"node", "random_tree", __FILE__, i + 1, 0, 0};
}

#define ZONE(name) TANDEM_ZONE(name)
#define ZONE_AT(index) \
    tandem_zone zone TANDEM_SCOPED(tandem_zone_end) = tandem_zone_begin(&sites[index])

#include "bench/workloads.h"
