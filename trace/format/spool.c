#include "trace/format/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "trace/format/host.h"

/* A trace may only have been moved, so a few orphans get an hour to be opened under a new name. */
enum {
    ORPHAN_AGE_S = 3600,
    ORPHANS_MAX = 8
};

static bool is_page(const struct spool *spool, uint64_t index)
{
    return index && index < spool->pages;
}

struct spool_stream *spool_next_slot(const struct spool *spool, struct spool_iterator *iterator)
{
    if (!iterator->pages_seen) {
        iterator->page = atomic_load_explicit(&spool->header->slot_page, memory_order_acquire);
        iterator->pages_seen = 1;
    }
    while (is_page(spool, iterator->page) && iterator->pages_seen < spool->pages) {
        struct spool_slot_page *page = (void *)spool_page(spool, iterator->page);
        if (iterator->slot < SPOOL_PAGE_SLOTS)
            return &page->slots[iterator->slot++];
        *iterator = (struct spool_iterator){page->link, 0, iterator->pages_seen + 1};
    }
    return NULL;
}

uint64_t spool_stream_end(const struct spool *spool, const struct spool_stream *stream)
{
    /* Acquire: pairs with the release in tandem_v1_edge() and stream_write(). */
    uint64_t offset =
        (uintptr_t)__atomic_load_n(&stream->cursor.next, __ATOMIC_ACQUIRE) - spool->header->address;
    uint64_t index = (offset - 1) / SPOOL_PAGE_SIZE;
    uint64_t used = (offset - index * SPOOL_PAGE_SIZE - offsetof(struct spool_page, words)) / 8;
    if (!is_page(spool, index) || used > SPOOL_PAGE_WORDS)
        return 0;
    return spool_page(spool, (uint32_t)index)->position + used;
}

bool spool_copy(const struct spool *spool, uint32_t *page, uint64_t position, uint64_t *words,
                size_t count)
{
    bool first = true;
    uint32_t index = *page;
    for (uint32_t hops = 0; hops < spool->pages && is_page(spool, index); hops++) {
        const struct spool_page *at = spool_page(spool, index);
        if (position < at->position)
            return false;
        if (position - at->position < SPOOL_PAGE_WORDS) {
            size_t skip = position - at->position, take = MIN(count, SPOOL_PAGE_WORDS - skip);
            if (first)
                *page = index;
            first = false;
            memcpy(words, at->words + skip, take * sizeof *words);
            words += take;
            position += take;
            count -= take;
            if (!count)
                return true;
        }
        index = at->link;
    }
    return false;
}

const char *spool_folder(size_t index)
{
    const char *folders[] = {secure_getenv("TANDEM_SPOOL_DIR"), "/dev/shm",
                             secure_getenv("XDG_RUNTIME_DIR"), "/tmp", "/var/tmp"};
    if (index >= COUNT_OF(folders))
        return NULL;
    return folders[index] ? folders[index] : "";
}

/* Returns a descriptor, or -1 if the file is not there or does not start with `magic`. */
static int open_and_read(int folder, const char *path, int mode, const char *magic, void *start,
                         size_t size)
{
    int fd = openat(folder, path, mode | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
                   pread(fd, start, size, 0) == (ssize_t)size && !memcmp(start, magic, MAGIC_SIZE)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

/* A new spool has no header until its process holds the lock, so the header comes first. */
static int open_spool(int folder, const char *path, struct spool_header *header)
{
    int fd = open_and_read(folder, path, O_RDWR, SPOOL_MAGIC, header, sizeof *header);
    header->trace_path[SPOOL_PATH_MAX - 1] = '\0';
    return fd;
}

/* Only the spool's process holds this lock alone, so those who ask do not mislead each other. */
static bool is_abandoned(int fd)
{
    return !flock(fd, LOCK_SH | LOCK_NB);
}

int spool_open_abandoned(const char *path, struct spool_header *header)
{
    int fd = open_spool(AT_FDCWD, path, header);
    if (fd < 0)
        return -1;
    if (is_abandoned(fd)) {
        host_wait_for_lock(fd, 0, F_WRLCK); /* another reader may be folding it in */
        return fd;
    }
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
}

bool spool_is_orphan(const struct spool_header *header)
{
    struct block_header first;
    int fd =
        open_and_read(AT_FDCWD, header->trace_path, O_RDONLY, BLOCK_MAGIC, &first, sizeof first);
    if (fd < 0)
        return errno == ENOENT || errno == EINVAL;
    close(fd);
    return first.instance != header->instance;
}

static void sweep_file(int folder, const char *name, void (*found)(const char *trace_path),
                       unsigned *orphans)
{
    struct stat status;
    struct spool_header header;
    if (strncmp(name, SPOOL_NAME_PREFIX, strlen(SPOOL_NAME_PREFIX)) != 0 ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || status.st_uid != geteuid())
        return;
    int fd = open_spool(folder, name, &header);
    if (fd < 0)
        return;
    bool orphan = spool_is_orphan(&header);
    bool abandoned = is_abandoned(fd);
    if (abandoned && orphan &&
        (time(NULL) - status.st_mtime > ORPHAN_AGE_S || ++*orphans > ORPHANS_MAX))
        unlinkat(folder, name, 0);
    close(fd);
    if (abandoned && !orphan && found)
        found(header.trace_path);
}

void spool_sweep(void (*found)(const char *trace_path))
{
    const char *path;
    for (size_t i = 0; (path = spool_folder(i)); i++) {
        unsigned orphans = 0;
        int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            continue;
        /* Not opendir(), which would call malloc from the recorder. */
        alignas(struct dirent64) char entries[8192];
        long size;
        while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
            for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
                sweep_file(folder, entries + at + offsetof(struct dirent64, d_name), found,
                           &orphans);
        close(folder);
    }
}
