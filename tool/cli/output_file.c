#include "tool/cli/output_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/cli/cli.h"
#include "trace/format/host.h"

static char *final_path;
static char partial_path[PATH_MAX]; /* "" when writing straight to a device or pipe */

static void remove_partial(int signal_number)
{
    unlink(partial_path);
    raise(signal_number);
}

static FILE *open_partial(const char *path)
{
    final_path = realpath(path, NULL); /* through a symbolic link, not over it */
    if (!final_path)
        final_path = text_format("%s", path);
    char *wanted = text_format("%s.partial", final_path);
    int fd = host_create_free_file(wanted, partial_path, sizeof partial_path);
    free(wanted);
    if (fd < 0)
        return NULL;
    const int signals[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action = {.sa_handler = remove_partial, .sa_flags = SA_RESETHAND}, before;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (!sigaction(signals[i], NULL, &before) && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    return fdopen(fd, "a");
}

bool output_file_is_special(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

const char *output_file_partial_path(void)
{
    return partial_path;
}

FILE *output_file_open(const char *path)
{
    bool special = output_file_is_special(path);
    char start[MAGIC_SIZE + 1];
    if (!special && host_read_text(path, start, sizeof start) && !strcmp(start, BLOCK_MAGIC)) {
        cli_say("%s is a trace, and will not be overwritten", path);
        return NULL;
    }
    FILE *file = special ? fopen(path, "we") : open_partial(path);
    if (!file)
        cli_say("cannot write %s: %s", path, strerror(errno));
    return file;
}

int output_file_close(FILE *file, int error)
{
    if (fclose(file) && !error)
        error = errno;
    if (*partial_path && !error && rename(partial_path, final_path))
        error = errno;
    if (*partial_path && error)
        unlink(partial_path);
    free(final_path);
    final_path = NULL;
    return error;
}
