/* Fails if another thread opens a file. That would take the descriptor which a program expects to
 * get back after closing, say, its standard input. */
#include <linux/fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <tandem/tandem.h>

static _Atomic int by_main, by_others;

__attribute__((visibility("default"))) int open(const char *path, int flags, unsigned mode);

int open(const char *path, int flags, unsigned mode)
{
    ++*(syscall(SYS_gettid) == getpid() ? &by_main : &by_others);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int main(void)
{
    TANDEM_ZONE("main");
    usleep(1300000); /* long enough for all that the drain does from time to time */
    return !by_main || by_others;
}
