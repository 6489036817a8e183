#include "tool/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/format/clock.h"

#define FIRST_TICK_NS (10 * NS_PER_MS)

static sigset_t held;

pid_t child_start(char *const *command)
{
    const int signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                           SIGUSR1, SIGUSR2, SIGALRM, SIGXFSZ, SIGPIPE};
    sigset_t mask_before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&held, signals[i]);
    sigprocmask(SIG_BLOCK, &held, &mask_before);
    /* With SIGCHLD ignored there would be no status to wait for. */
    sighandler_t child_action_before = signal(SIGCHLD, SIG_DFL);

    int report[2], error = 0;
    if (pipe2(report, O_CLOEXEC))
        return -1;
    pid_t child = fork();
    if (!child) {
        signal(SIGCHLD, child_action_before);
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
        execvp(command[0], command);
        error = errno;
        (void)!write(report[1], &error, sizeof error);
        _exit(127);
    }
    if (child < 0)
        error = errno;
    close(report[1]);
    if (child > 0 && read(report[0], &error, sizeof error) > 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    errno = error;
    return error ? -1 : child;
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int child_wait(pid_t child, int64_t (*tick)(void *context), void *context)
{
    int64_t wait_ns = FIRST_TICK_NS;
    for (bool ended = false; !ended; wait_ns = tick(context)) {
        siginfo_t info;
        struct timespec timeout = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
        /* The terminal signals the whole foreground group, so the child has those already. */
        if (sigtimedwait(&held, &info, &timeout) > 0 && info.si_signo != SIGCHLD &&
            (info.si_code != SI_KERNEL || info.si_signo == SIGHUP) && info.si_pid != child &&
            info.si_pid != getpid())
            kill(child, info.si_signo);
        ended = has_ended(child);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

int child_exit_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    if (WTERMSIG(wait_status) == SIGINT) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    }
    return 128 + WTERMSIG(wait_status);
}
