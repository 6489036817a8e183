/* Facts about this machine and its files that the recorder and the command both need. None of
 * these calls allocates. */
#ifndef TANDEM_FORMAT_HOST_H
#define TANDEM_FORMAT_HOST_H

#include "trace/format/bytes.h"

/* Reads the start of a file and ends it with a NUL. Returns its length, 0 if it is unreadable. */
size_t host_read_text(const char *path, char *text, size_t size);

struct boot_id {
    char text[40]; /* "" if unknown */
};
struct boot_id host_boot_id(void);

/* How far this time namespace's monotonic clocks are ahead of the host's. */
int64_t host_namespace_offset_ns(void);

/* This process's rank under torchrun, MPI or Slurm, or -1. */
int32_t host_rank(void);

/* The processors that this thread may run on. */
unsigned host_cpu_count(void);

/* Creates `wanted`, or if that exists a free name like it: run.tandem becomes run.PID.tandem, then
 * run.PID-2.tandem and so on. Returns a descriptor for appending, or -1 with errno set. Either way
 * `path` holds the last name tried. */
int host_create_free_file(const char *wanted, char *path, size_t size);

#endif
