#include "cpu/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cpu/recorder.h"
#include "trace/format/host.h"
#include "trace/format/spool.h"

enum {
    OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC,
    HIGH_DESCRIPTOR = 900,
    /* A recording leaves a twentieth of the disk free, or this much if that is less. */
    RESERVE_SHARE = 20,
    RESERVE_BYTES_MAX = 128 << 20
};

static char wanted[SPOOL_PATH_MAX]; /* absolute, so that a child finds it after a chdir */
static bool wanted_is_folder;
static char path[SPOOL_PATH_MAX];
static int descriptor = -1;
static struct stat identity;

bool output_configure(const char *name)
{
    const char *folder = name ? NULL : secure_getenv("TANDEM_PARTS");
    wanted_is_folder = folder && *folder;
    if (!name)
        name = wanted_is_folder ? folder : secure_getenv("TANDEM_OUTPUT");
    *wanted = '\0';
    if (!name || !*name)
        return false;
    if (*name != '/' && !getcwd(wanted, sizeof wanted)) {
        tandem_recorder_say("not recording: cannot find the current folder: %s", strerror(errno));
        return false;
    }
    size_t used = strlen(wanted), room = sizeof wanted - used;
    if ((size_t)snprintf(wanted + used, room, "%s%s", used > 1 ? "/" : "", name) >= room) {
        tandem_recorder_say("not recording: the output path is too long");
        return false;
    }
    return true;
}

/* Moves the descriptor out of the range that programs assume they own. */
static int keep(int fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int high = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(HIGH_DESCRIPTOR, limit.rlim_cur * 3 / 4));
    if (high >= 0)
        close(fd);
    descriptor = high >= 0 ? high : fd;
    return descriptor;
}

bool output_create(uint64_t instance)
{
    char part[sizeof wanted + 32];
    const char *name = wanted;
    if (wanted_is_folder) {
        mkdir(wanted, 0777); /* `record` removes it, but may have left this process running */
        snprintf(part, sizeof part, "%s/%016lx.tandem", wanted, instance);
        name = part;
    } else if (!stat(wanted, &identity) && !S_ISREG(identity.st_mode)) {
        tandem_recorder_say("not recording: %s is not a regular file", wanted);
        return false;
    }
    int fd = host_create_free_file(name, path, sizeof path);
    if (fd < 0) {
        tandem_recorder_say("not recording: cannot create %s: %s", path, strerror(errno));
        return false;
    }
    if (strcmp(name, path) != 0)
        tandem_recorder_say("%s exists, so process %d records to %s", name, getpid(), path);
    fstat(keep(fd), &identity);
    return true;
}

const char *output_path(void)
{
    return path;
}

static bool is_ours(int fd)
{
    struct stat status;
    /* A file that has been deleted still takes writes, which nobody could ever read. */
    return fd >= 0 && !fstat(fd, &status) && status.st_nlink && status.st_dev == identity.st_dev &&
           status.st_ino == identity.st_ino;
}

int output_descriptor(void)
{
    if (is_ours(descriptor))
        return descriptor;
    int fd = open(path, OPEN_FLAGS);
    if (is_ours(fd))
        return keep(fd);
    if (fd >= 0) {
        close(fd);
        errno = ESTALE;
    }
    return -1;
}

int output_check(uint64_t bytes)
{
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) || !disk.f_blocks)
        return 0;
    uint64_t reserve = MIN(disk.f_blocks * disk.f_frsize / RESERVE_SHARE, RESERVE_BYTES_MAX);
    return disk.f_bavail * disk.f_frsize < bytes + reserve ? ENOSPC : 0;
}

void output_close(void)
{
    if (is_ours(descriptor))
        close(descriptor);
    descriptor = -1;
}
