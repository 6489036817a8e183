/* Every argument of an MPI call is an integer or a pointer, whatever the implementation, and on
 * x86-64 and aarch64 each has a register or a stack slot to itself. So one library can pass them
 * all on as words, without knowing their types. */
#ifndef TANDEM_ANNOTATIONS_MPI_MPI_H
#define TANDEM_ANNOTATIONS_MPI_MPI_H

#include <stdint.h>

#include <tandem/tandem.h>

typedef uintptr_t word;

enum role {
    ORDINARY,
    STARTS_MPI,
    ENDS_MPI
};

/* The half that links to the recorder is a library of its own, beside the preloaded one. */
#define MPI_RECORDER_LIBRARY "libtandem-mpi-recorder.so"
struct mpi_recorder {
    tandem_zone (*enter)(tandem_site *site, enum role role);
    void (*leave)(tandem_zone zone, enum role role);
};

/* The definition of `name` in the program's MPI library, even if that was loaded privately, as
 * Python's modules are. `ours` is this library's definition, or NULL. NULL if there is none. */
void *mpi_find(const char *name, const void *ours);

/* Collective over all the ranks: the first after MPI starts, and the second before it ends. */
void mpi_clocks_begin(void);
void mpi_clocks_end(void);

#endif
