/* The option --mpi of `tandem record`. */
#ifndef TANDEM_TOOL_CLI_ATTACH_MPI_H
#define TANDEM_TOOL_CLI_ATTACH_MPI_H

#define MPI_HELP                                                                                  \
    "  --mpi[=no-sync]      record MPI's waits and collectives, and compare the hosts' clocks;\n" \
    "                       give it to every rank, or else use no-sync\n"

/* `value` may be NULL. */
void attach_mpi_option(const char *value);

#endif
