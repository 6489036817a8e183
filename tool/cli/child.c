#include "tool/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/format/clock.h"
#include "trace/format/host.h"

#define FIRST_TICK_NS (10 * NS_PER_MS)
#define GRACE_NS (20 * NS_PER_MS) /* for a sender that signals a job's processes one by one */

static sigset_t held;

static sigset_t only(int signal_number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal_number);
    return set;
}

/* ---- The witness ---------------------------------------------------------------------------- */

/* A signal does not say whether it went to the whole group, and so to the child too. The witness is
 * another process in the group, which nobody has reason to signal alone. */
static struct {
    pid_t pid;
    int socket;
} witness;

/* To a signal and its sender, it answers whether it has had the same. */
[[noreturn]] static void bear_witness(int socket, char *const *command)
{
    /* pkill must not find it by our name or arguments, or the child would get nothing. */
    prctl(PR_SET_NAME, "(witness)");
    while (command[1])
        command++;
    memset(program_invocation_name, 0, (size_t)(strchr(*command, 0) - program_invocation_name));
    host_keep_only_descriptor(socket);
    for (siginfo_t asked, had; recv(socket, &asked, sizeof asked, 0) > 0;) {
        sigset_t set = only(asked.si_signo);
        int got;
        do
            got = sigtimedwait(&set, &had, &(struct timespec){.tv_nsec = GRACE_NS});
        while (got > 0 ? had.si_pid != asked.si_pid : errno == EINTR);
        send(socket, &(bool){got > 0}, sizeof(bool), 0);
    }
    _exit(0);
}

static void start_witness(char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return;
    witness.pid = fork();
    close(ends[!witness.pid ? 0 : 1]);
    if (!witness.pid)
        bear_witness(ends[1], command);
    witness.socket = ends[0];
}

static bool was_witnessed(const siginfo_t *info)
{
    bool had = false;
    if (witness.pid <= 0)
        return info->si_code == SI_KERNEL && info->si_signo != SIGHUP; /* from the terminal */
    kill(witness.pid, SIGCONT); /* it may have been stopped with the group, and not continued */
    if (send(witness.socket, info, sizeof *info, MSG_NOSIGNAL) > 0)
        recv(witness.socket, &had, sizeof had, 0);
    return had;
}

static void end_witness(void)
{
    if (witness.pid <= 0)
        return;
    close(witness.socket);
    kill(witness.pid, SIGKILL);
    waitpid(witness.pid, NULL, 0);
}

/* ---- The child ------------------------------------------------------------------------------ */

pid_t child_start(char *const *command)
{
    /* Job control and this process's own faults work as ever. */
    const int unheld[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV,
                          SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};
    sigset_t mask_before;
    sigfillset(&held);
    for (size_t i = 0; i < COUNT_OF(unheld); i++)
        sigdelset(&held, unheld[i]);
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
    if (!error)
        start_witness(command);
    errno = error;
    return error ? -1 : child;
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static void pass_on(pid_t child, const siginfo_t *info)
{
    bool to_group = was_witnessed(info);
    if (to_group && info->si_signo < SIGRTMIN) {
        /* timeout(1) signals its child and at once the group, which is as good as one signal. */
        sigset_t same = only(info->si_signo);
        siginfo_t again;
        if (sigtimedwait(&same, &again, &(struct timespec){0}) > 0)
            was_witnessed(&again);
    }
    if (info->si_pid != child && !(to_group && getpgid(child) == getpgrp()))
        kill(child, info->si_signo);
}

int child_wait(pid_t child, int64_t (*tick)(void *context), void *context)
{
    int64_t wait_ns = FIRST_TICK_NS;
    for (bool ended = false; !ended; wait_ns = tick(context)) {
        siginfo_t info;
        struct timespec timeout = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
        if (sigtimedwait(&held, &info, &timeout) > 0 && info.si_signo != SIGCHLD &&
            info.si_pid != getpid())
            pass_on(child, &info);
        ended = has_ended(child);
    }
    end_witness();
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

int child_exit_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    if (WTERMSIG(wait_status) == SIGINT) {
        sigset_t interrupt = only(SIGINT);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    }
    return 128 + WTERMSIG(wait_status);
}
