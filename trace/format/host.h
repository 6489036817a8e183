/* Facts about this machine and its files that the recorder and the command both need. None of
 * these calls allocates. */
#ifndef TANDEM_FORMAT_HOST_H
#define TANDEM_FORMAT_HOST_H

#include <sys/stat.h>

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

/* Whether `bytes` more would leave the file's disk enough for others: a twentieth of it, or 128 MB
 * if that is less. What completes a trace, and does not `grow` it further, may use half of that. */
bool host_disk_has_room(int fd, uint64_t bytes, bool grow);

/* Leaves the calling thread with a table of descriptors of its own, which holds only `fd`. False,
 * with nothing changed, before Linux 5.9. */
bool host_keep_only_descriptor(int fd);

/* Locks one byte of a file, as F_RDLCK or F_WRLCK, until the descriptor is closed. Only a lock that
 * another holds makes it fail, since some cluster file systems have none. */
bool host_try_lock(int fd, int byte, short type);

/* The same, but waits. After half a minute it goes on, since the holder may have been stopped. */
void host_wait_for_lock(int fd, int byte, short type);

static inline bool host_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* umask() may take away even the owner's right to open a new file, which readers need. */
void host_let_owner_in(int fd);

/* Creates `wanted`, or if that exists a free name like it: run.tandem becomes run.PID.tandem, then
 * run.PID-2.tandem and so on. Returns a descriptor for appending, or -1 with errno set. Either way
 * `path` holds the last name tried. */
int host_create_free_file(const char *wanted, char *path, size_t size);

#endif
