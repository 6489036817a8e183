#include <ftw.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

struct kept {
    void *memory;
    void (*release)(void *);
};

static ARRAY(struct kept) kept;
static char *scratch;

void *keep(void *memory, void (*release)(void *))
{
    *ARRAY_ADD(kept) = (struct kept){memory, release};
    return memory;
}

int scratch_enter(void **)
{
    const char *temporary = getenv("TMPDIR"), *path = getenv("PATH");
    scratch = keep(text_format("%s/tandem-test-XXXXXX", temporary ? temporary : "/tmp"), free);
    if (!mkdtemp(scratch) || chdir(scratch) || mkdir("spool", 0700))
        return -1;
    if (!path || !strstr(path, TEST_PROGRAMS)) {
        char command[] = TANDEM_COMMAND;
        path = text_format("%s:%s:%s", dirname(command), TEST_PROGRAMS, path ? path : "/usr/bin");
        setenv("PATH", keep((void *)path, free), 1);
    }
    unsetenv("TANDEM_OUTPUT");
    unsetenv("TANDEM_PARTS");
    return setenv("TANDEM_SPOOL_DIR", keep(text_format("%s/spool", scratch), free), 1);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int scratch_leave(void **)
{
    int result = chdir("/") || nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while (kept.count--)
        kept.items[kept.count].release(kept.items[kept.count].memory);
    kept.count = 0;
    return result;
}

static const char *read_and_close(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    assert_true(size >= 0);
    char *text = keep(allocate((size_t)size + 1, 1), free);
    assert_int_equal(pread(fd, text, (size_t)size, 0), size);
    close(fd);
    return text;
}

__attribute__((format(printf, 2, 0))) static struct outcome
run_line(bool must_succeed, const char *format, va_list arguments)
{
    char *line = NULL;
    assert_true(vasprintf(&line, format, arguments) >= 0);
    keep(line, free);
    int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC), status = 0;
    assert_true(out >= 0 && err >= 0);
    pid_t child = fork();
    if (!child) {
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                              read_and_close(out), read_and_close(err)};
    if ((must_succeed && outcome.status) || strstr(outcome.err, "Sanitizer")) {
        fputs(outcome.err, stderr);
        fail_msg("`%s` ended with status %d", line, outcome.status);
    }
    return outcome;
}

struct outcome run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct outcome outcome = run_line(false, format, arguments);
    va_end(arguments);
    return outcome;
}

struct outcome run_ok(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct outcome outcome = run_line(true, format, arguments);
    va_end(arguments);
    return outcome;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        fail_msg("%s:%d: \"%s\" is not in:\n%s", file, line, part, text);
}
