#include "trace/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "trace/format/host.h"
#include "trace/index.h"

#define LOCK_NAME PARTS_SUFFIX "/lock"

enum {
    EMPTY_AGE_S = 60
};

glob_t parts_list(const char *trace_path)
{
    struct buffer pattern = {0};
    for (const char *at = trace_path; *at; at++) {
        if (strchr("\\*?[", *at))
            buffer_append(&pattern, "\\", 1);
        buffer_append(&pattern, at, 1);
    }
    buffer_append(&pattern, PARTS_SUFFIX "/*.tandem", sizeof PARTS_SUFFIX "/*.tandem");
    glob_t parts = {0};
    glob((const char *)pattern.data, 0, NULL, &parts);
    buffer_free(&pattern);
    return parts;
}

/* The bytes of the lock file. */
enum {
    OWNER_BYTE, /* held by `record` as long as it runs, and by any other merge */
    FILES_BYTE  /* shared by readers while they open the files, and held by a merge */
};

static int open_lock(const char *trace_path, int flags)
{
    char *path = text_format("%s" LOCK_NAME, trace_path);
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666), error = errno;
    free(path);
    errno = error;
    return fd;
}

static bool is_removed(int fd)
{
    struct stat status;
    return fstat(fd, &status) || !status.st_nlink;
}

static int own(const char *trace_path)
{
    int fd = open_lock(trace_path, O_RDWR | O_CREAT);
    /* A lock file that its last owner has removed keeps nobody out. */
    if (fd >= 0 && (!host_try_lock(fd, OWNER_BYTE, F_WRLCK) || is_removed(fd))) {
        close(fd);
        errno = EBUSY;
        return -1;
    }
    return fd;
}

int parts_begin(const char *trace_path, bool replace)
{
    char *folder = text_format("%s" PARTS_SUFFIX, trace_path);
    int held = mkdir(folder, 0777) && errno != EEXIST ? -1 : own(trace_path), error = errno;
    free(folder);
    glob_t parts = parts_list(trace_path);
    for (size_t i = 0; held >= 0 && i < parts.gl_pathc; i++)
        if (!replace || unlink(parts.gl_pathv[i])) {
            error = replace ? errno : EEXIST;
            close(held);
            held = -1;
        }
    globfree(&parts);
    errno = error;
    return held;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

static void remove_folder(const char *trace_path)
{
    char *scratch = text_format("%s" PARTS_SUFFIX "/" PARTS_SCRATCH, trace_path);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(scratch);
    glob_t left = parts_list(trace_path);
    char *path = text_format("%s" LOCK_NAME, trace_path);
    if (!left.gl_pathc)
        unlink(path);
    globfree(&left);
    *strrchr(path, '/') = '\0';
    rmdir(path);
    free(path);
}

/* Folds in the part's spool if it has one. Returns its size if nothing more can be written to it,
 * and otherwise 0. */
static uint64_t settle(const char *part)
{
    struct trace *trace = trace_create(0);
    char *error = trace_add_file(trace, part);
    /* A second file is a spool that could be folded only into memory. */
    bool settled = !error && trace->contents->files.count == 1;
    for (size_t i = 0; settled && i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        if (process->ending == ENDING_MISSING) /* it may be running on another host */
            settled = process->contents->described &&
                      !strcmp(process->contents->boot_id, host_boot_id().text);
        else
            settled = process->ending != ENDING_RUNNING;
    }
    uint64_t size = settled ? trace->contents->files.items[0]->size : 0;
    free(error);
    trace_close(trace);
    return size;
}

static int append(const char *trace_path, const char *part, uint64_t size)
{
    int to = open(trace_path, O_WRONLY | O_CLOEXEC), from = open(part, O_RDONLY | O_CLOEXEC);
    off_t before = to < 0 || from < 0 ? -1 : lseek(to, 0, SEEK_END);
    int error = before < 0 ? errno : host_disk_has_room(to, size, false) ? 0 : ENOSPC;
    while (!error && size) {
        ssize_t sent = sendfile(to, from, NULL, MIN(size, INT32_MAX));
        if (sent > 0)
            size -= (uint64_t)sent;
        else
            error = sent ? errno : EIO;
    }
    if (error && before >= 0)
        (void)!ftruncate(to, before);
    if (to >= 0 && close(to) && !error)
        error = errno;
    if (from >= 0)
        close(from);
    return !error && unlink(part) ? errno : error;
}

/* Whether its writer was killed before it wrote a block. That of `record` has gone for certain. */
static bool is_stillborn(const char *part)
{
    struct stat status;
    return !strcmp(strrchr(part, '/') + 1, PARTS_OWN_NAME) ||
           (!lstat(part, &status) && !status.st_size && time(NULL) - status.st_mtime > EMPTY_AGE_S);
}

int parts_finish(const char *trace_path, int held)
{
    host_wait_for_lock(held, FILES_BYTE, F_WRLCK);
    struct stat status;
    bool empty = lstat(trace_path, &status) || (S_ISREG(status.st_mode) && !status.st_size);
    glob_t parts = parts_list(trace_path);
    uint64_t *sizes = allocate(parts.gl_pathc, sizeof *sizes);
    size_t largest = 0;
    for (size_t i = 0; i < parts.gl_pathc; i++) {
        sizes[i] = settle(parts.gl_pathv[i]);
        if (!sizes[i] && is_stillborn(parts.gl_pathv[i]))
            unlink(parts.gl_pathv[i]);
        largest = sizes[i] > sizes[largest] ? i : largest;
    }
    if (empty && sizes[largest] && !rename(parts.gl_pathv[largest], trace_path))
        sizes[largest] = 0;
    int error = 0;
    for (size_t i = 0; i < parts.gl_pathc && !error; i++)
        error = sizes[i] ? append(trace_path, parts.gl_pathv[i], sizes[i]) : 0;
    remove_folder(trace_path);
    close(held);
    free(sizes);
    globfree(&parts);
    return error;
}

int parts_hold(const char *trace_path)
{
    glob_t parts = parts_list(trace_path);
    int held = parts.gl_pathc && !access(trace_path, F_OK) ? own(trace_path) : -1;
    globfree(&parts);
    if (held >= 0)
        parts_finish(trace_path, held);
    /* A merge that leaves parts behind also leaves the lock file. */
    held = open_lock(trace_path, O_RDONLY);
    if (held >= 0)
        host_wait_for_lock(held, FILES_BYTE, F_RDLCK);
    return held;
}
