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

/* A trace that was only moved gets this long to be opened under its new name. */
enum {
    ORPHAN_AGE_S = 3600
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

int spool_open_abandoned(int folder, const char *path, struct spool_header *header)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return -1;
    struct stat status;
    errno = EINVAL;
    /* The header comes first, because a new spool has none until its process holds the lock. */
    if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
        pread(fd, header, sizeof *header, 0) == sizeof *header &&
        !memcmp(header->magic, SPOOL_MAGIC, MAGIC_SIZE) && !flock(fd, LOCK_EX | LOCK_NB)) {
        header->trace_path[SPOOL_PATH_MAX - 1] = '\0';
        return fd;
    }
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static void sweep_file(int folder, const char *name, void (*found)(const char *trace_path))
{
    struct stat status;
    if (strncmp(name, SPOOL_NAME_PREFIX, strlen(SPOOL_NAME_PREFIX)) != 0 ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || status.st_uid != geteuid())
        return;
    bool old = time(NULL) - status.st_mtime > ORPHAN_AGE_S;
    if (!old && !found)
        return;
    struct spool_header header;
    int fd = spool_open_abandoned(folder, name, &header);
    if (fd < 0)
        return;
    bool orphan = access(header.trace_path, F_OK) && errno == ENOENT;
    if (orphan && old)
        unlinkat(folder, name, 0);
    close(fd);
    if (!orphan && found)
        found(header.trace_path);
}

void spool_sweep(void (*found)(const char *trace_path))
{
    const char *path;
    for (size_t i = 0; (path = spool_folder(i)); i++) {
        int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            continue;
        /* Not opendir(), which would call malloc from the drain. */
        _Alignas(struct dirent64) char entries[8192];
        long size;
        while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0)
            for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
                sweep_file(folder, entries + at + offsetof(struct dirent64, d_name), found);
        close(folder);
    }
}
