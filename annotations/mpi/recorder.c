/* A zone for each of the program's own MPI calls. */
#include "annotations/mpi/mpi.h"

/* A Fortran binding may call the C one, and MPI may call itself. */
static thread_local unsigned depth;

static tandem_zone enter(tandem_site *site, enum role role)
{
    if (depth++)
        return (tandem_zone){0};
    tandem_zone zone = tandem_zone_begin(site);
    if (role == ENDS_MPI)
        mpi_clocks_end();
    return zone;
}

static void leave(tandem_zone zone, enum role role)
{
    if (depth == 1 && role == STARTS_MPI)
        mpi_clocks_begin();
    tandem_zone_end(&zone);
    depth--;
}

TANDEM_API const struct mpi_recorder tandem_mpi_recorder = {enter, leave};
