/* Keeps a trace of any number of files within the limit on open ones. */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "trace/index.h"

/* A quarter of the limit, because a growing trace is opened again before it is closed. */
void files_put_aside(struct source_file *file)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) || file->index < limit.rlim_cur / 4)
        return;
    close(file->walk.fd);
    file->walk.fd = -1;
}

/* If the path has come to name another file, the chunk's checksum tells. */
bool files_read(const struct trace *trace, const struct chunk_ref *ref, void *memory)
{
    const struct source_file *file = trace->contents->files.items[ref->file];
    int fd = file->walk.fd;
    if (fd < 0 && (fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return false;
    bool whole = read_at(fd, memory, ref->packed_size, ref->offset);
    if (fd != file->walk.fd)
        close(fd);
    return whole;
}
