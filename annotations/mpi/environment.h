/* What `tandem record --mpi` and its library agree on. */
#ifndef TANDEM_ANNOTATIONS_MPI_ENVIRONMENT_H
#define TANDEM_ANNOTATIONS_MPI_ENVIRONMENT_H

#define MPI_LIBRARY "libtandem-mpi.so"

/* If set, the ranks do not exchange their clocks. */
#define MPI_NO_SYNC_VARIABLE "TANDEM_MPI_NO_SYNC"

#endif
