#include "cpu/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cpu/appeal.h"
#include "cpu/recorder.h"
#include "cpu/say.h"
#include "trace/format/host.h"
#include "trace/format/spool.h"

enum {
    OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC,
    HIGH_DESCRIPTOR = 900,
    FOLDER_TRIES = 10
};

static char wanted[SPOOL_PATH_MAX]; /* absolute, so that a child finds it after a chdir */
static bool wanted_is_folder;
static char path[SPOOL_PATH_MAX];
static struct stat identity;

/* The descriptor in the program's table, and in the calling thread's if it has its own. */
static _Atomic int shared_descriptor = -1;
static thread_local struct {
    bool used;
    _Atomic int descriptor;
} own __attribute__((tls_model("initial-exec")));

bool output_configure(const char *name)
{
    const char *folder = name ? NULL : secure_getenv("TANDEM_PARTS");
    wanted_is_folder = folder && *folder;
    if (!name)
        name = wanted_is_folder ? folder : secure_getenv("TANDEM_OUTPUT");
    *wanted = '\0';
    if (!name || !*name)
        return false;
    say_configure();
    if (wanted_is_folder)
        appeal_configure();
    if (*name != '/' && !getcwd(wanted, sizeof wanted)) {
        say_not_recording("cannot find the current folder: %s", strerror(errno));
        return false;
    }
    size_t used = strlen(wanted), room = sizeof wanted - used;
    if ((size_t)snprintf(wanted + used, room, "%s%s", used > 1 ? "/" : "", name) >= room) {
        say_not_recording("the output path is too long");
        return false;
    }
    return true;
}

/* Moves the descriptor out of the range that programs assume they own. */
static int move_high(int fd)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int high = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(HIGH_DESCRIPTOR, limit.rlim_cur * 3 / 4));
    if (high >= 0)
        close(fd);
    return high >= 0 ? high : fd;
}

static int create_part(uint64_t instance)
{
    char part[sizeof wanted + 32];
    snprintf(part, sizeof part, BROKER_PART_FORMAT, wanted, instance);
    int fd = host_create_free_file(part, path, sizeof path), error = errno;
    if (fd < 0 && error != ENAMETOOLONG)
        fd = appeal_for_part(instance);
    /* `record` has ended and left this process running. Whoever merges the folder removes it. */
    for (int i = 0; fd < 0 && error == ENOENT && i < FOLDER_TRIES; i++) {
        mkdir(wanted, 0777);
        fd = host_create_free_file(part, path, sizeof path);
        error = errno;
    }
    errno = error;
    return fd;
}

bool output_create(uint64_t instance)
{
    if (!wanted_is_folder && !stat(wanted, &identity) && !S_ISREG(identity.st_mode)) {
        say_not_recording("%s is not a regular file", wanted);
        return false;
    }
    int fd =
        wanted_is_folder ? create_part(instance) : host_create_free_file(wanted, path, sizeof path);
    if (fd < 0) {
        say_not_recording("cannot create %s: %s", path, strerror(errno));
        return false;
    }
    shared_descriptor = move_high(fd);
    fstat(shared_descriptor, &identity);
    if (!wanted_is_folder && strcmp(wanted, path) != 0)
        tandem_recorder_say("%s exists, so process %d records to %s", wanted, getpid(), path);
    return true;
}

const char *output_path(void)
{
    return path;
}

static bool is_ours(int fd, struct stat *status)
{
    return fd >= 0 && !fstat(fd, status) && host_is_same_file(status, &identity);
}

void output_make_private(void)
{
    struct stat status;
    int fd = shared_descriptor;
    own.descriptor = fd;
    own.used = host_keep_only_descriptor(fd);
    if (own.used && !is_ours(fd, &status))
        close(fd);
}

int output_descriptor(void)
{
    _Atomic int *descriptor = own.used ? &own.descriptor : &shared_descriptor;
    struct stat status;
    if (is_ours(*descriptor, &status)) {
        errno = ENOENT; /* a deleted file still takes writes, which nobody could ever read */
        return status.st_nlink ? *descriptor : -1;
    }
    int fd = open(path, OPEN_FLAGS);
    if (is_ours(fd, &status)) {
        fd = move_high(fd);
        *descriptor = fd;
        return fd;
    }
    if (fd >= 0) {
        close(fd);
        errno = ESTALE;
    }
    return -1;
}

bool output_is_deleted(void)
{
    struct stat status;
    return is_ours(own.used ? own.descriptor : shared_descriptor, &status) && !status.st_nlink;
}

void output_close(void)
{
    struct stat status;
    if (is_ours(shared_descriptor, &status))
        close(shared_descriptor);
    shared_descriptor = -1;
}
