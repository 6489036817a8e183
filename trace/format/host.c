#include "trace/format/host.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "trace/format/clock.h"

size_t host_read_text(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    length = MAX(length, 0);
    text[length] = '\0';
    return (size_t)length;
}

struct boot_id host_boot_id(void)
{
    struct boot_id id;
    host_read_text("/proc/sys/kernel/random/boot_id", id.text, sizeof id.text);
    id.text[strcspn(id.text, "\n")] = '\0';
    return id;
}

int64_t host_namespace_offset_ns(void)
{
    char text[128], *rest;
    host_read_text("/proc/self/timens_offsets", text, sizeof text);
    if (strncmp(text, "monotonic", 9) != 0)
        return 0;
    int64_t seconds = strtoll(text + 9, &rest, 10);
    return seconds * NS_PER_S + strtoll(rest, NULL, 10);
}

int32_t host_rank(void)
{
    /* Slurm's comes last: torchrun and mpirun may run under it, and its rank is then the node's. */
    static const char *const names[] = {"RANK",      "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                        "PMIX_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        size_t digits = value ? strspn(value, "0123456789") : 0;
        if (digits && digits < 10 && !value[digits])
            return (int32_t)strtol(value, NULL, 10);
    }
    return -1;
}

unsigned host_cpu_count(void)
{
    cpu_set_t cpus;
    /* This fails where there are more processors than the set holds. */
    return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (unsigned)CPU_COUNT(&cpus);
}

bool host_disk_has_room(int fd, uint64_t bytes, bool grow)
{
    enum {
        RESERVE_SHARE = 20,
        RESERVE_BYTES_MAX = 128 << 20
    };
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || !disk.f_blocks)
        return true;
    uint64_t reserve = MIN(disk.f_blocks * disk.f_frsize / RESERVE_SHARE, RESERVE_BYTES_MAX);
    return disk.f_bavail * disk.f_frsize >= bytes + (grow ? reserve : reserve / 2);
}

bool host_keep_only_descriptor(int fd)
{
    /* The same on every architecture, and newer than the oldest headers that Tandem builds with. */
    enum {
        CLOSE_RANGE_CALL = 436,
        UNSHARE_FIRST = 2
    };
    if (syscall(CLOSE_RANGE_CALL, fd + 1, ~0U, UNSHARE_FIRST))
        return false;
    if (fd > 0)
        syscall(CLOSE_RANGE_CALL, 0, fd - 1, 0);
    return true;
}

bool host_try_lock(int fd, int byte, short type)
{
    return !fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) ||
           (errno != EAGAIN && errno != EACCES);
}

void host_wait_for_lock(int fd, int byte, short type)
{
    enum {
        PATIENCE_MS = 30000
    };
    for (int i = 0; i < PATIENCE_MS && !host_try_lock(fd, byte, type); i++)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
}

void host_let_owner_in(int fd)
{
    struct stat status;
    if (!fstat(fd, &status) && ~status.st_mode & (S_IRUSR | S_IWUSR))
        fchmod(fd, (status.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
}

int host_create_free_file(const char *wanted, char *path, size_t size)
{
    enum {
        TRIES = 10000
    };
    const char *slash = strrchr(wanted, '/'), *name = slash ? slash + 1 : wanted;
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name)
        dot = name + strlen(name);
    int fd = -1;
    errno = EEXIST;
    for (int attempt = 0; fd < 0 && errno == EEXIST && attempt < TRIES; attempt++) {
        char extra[32] = "";
        if (attempt)
            snprintf(extra, sizeof extra, attempt == 1 ? ".%d" : ".%d-%d", getpid(), attempt);
        int length = snprintf(path, size, "%.*s%s%s", (int)(dot - wanted), wanted, extra, dot);
        if (length >= 0 && (size_t)length < size)
            fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
        else
            errno = ENAMETOOLONG;
    }
    if (fd >= 0)
        host_let_owner_in(fd);
    return fd;
}
