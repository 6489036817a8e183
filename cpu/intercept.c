#include "cpu/intercept.h"

#include <errno.h>
#include <grp.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu/drain.h"
#include "cpu/imports.h"
#include "cpu/session.h"

/* ---- Calls that need a process to have only the threads it knows of ------------------------- */

static void come_back(bool had_threads)
{
    int saved_errno = errno;
    drain_return(had_threads);
    errno = saved_errno;
}

/* The kernel lets a process into another user, mount or time namespace only if it has one thread.
 */
static long change_namespace(long number, long first, long second)
{
    int saved_errno = errno;
    long result = syscall(number, first, second);
    if (result >= 0 || (errno != EINVAL && errno != EUSERS) || !drain_thread_id() ||
        !session_is_ours())
        return result;
    bool had_threads = drain_leave();
    errno = saved_errno;
    result = syscall(number, first, second);
    come_back(had_threads);
    return result;
}

static int intercept_unshare(int flags)
{
    return (int)change_namespace(SYS_unshare, flags, 0);
}

static int intercept_setns(int fd, int type)
{
    return (int)change_namespace(SYS_setns, fd, type);
}

/* The C library has every thread change its ids, and aborts if only some can. That is so once the
 * program has changed its own thread's capabilities. New threads get the caller's. */
static bool threads_would_disagree(void)
{
    int saved_errno = errno;
    uint64_t capabilities = os_thread_capabilities(0);
    if (capabilities)
        session_start_early();
    uint32_t tid = session_is_ours() ? drain_thread_id() : 0;
    bool differ = tid && os_thread_capabilities(tid) != capabilities;
    errno = saved_errno;
    return differ;
}

#define ID_CALLS(X)                                                    \
    X(setuid, (uid_t a), (a))                                          \
    X(setgid, (gid_t a), (a))                                          \
    X(seteuid, (uid_t a), (a))                                         \
    X(setegid, (gid_t a), (a))                                         \
    X(setreuid, (uid_t a, uid_t b), (a, b))                            \
    X(setregid, (gid_t a, gid_t b), (a, b))                            \
    X(setresuid, (uid_t a, uid_t b, uid_t c), (a, b, c))               \
    X(setresgid, (gid_t a, gid_t b, gid_t c), (a, b, c))               \
    X(setgroups, (size_t count, const gid_t *groups), (count, groups)) \
    X(initgroups, (const char *user, gid_t group), (user, group))

#define DEFINE_ID_CALL(name, parameters, arguments) \
    static int intercept_##name parameters          \
    {                                               \
        if (!threads_would_disagree())              \
            return name arguments;                  \
        bool had_threads = drain_leave();           \
        int result = name arguments;                \
        come_back(had_threads);                     \
        return result;                              \
    }
ID_CALLS(DEFINE_ID_CALL)

static int intercept_chroot(const char *path)
{
    session_start_early();
    return chroot(path);
}

/* ---- Forks that run no pthread_atfork() handlers -------------------------------------------- */

/* _Fork() is in glibc from 2.34, and no older program calls it. */
pid_t bare_fork(void) __asm__("_Fork") __attribute__((weak));

static pid_t intercept_bare_fork(void)
{
    session_before_fork();
    pid_t child = bare_fork();
    session_after_bare_fork(!child);
    return child;
}

/* Whether the child gets a copy of the memory, and goes on with the caller's thread-local part. */
static bool is_fork(uint64_t flags)
{
    return !(flags & (CLONE_VM | CLONE_SETTLS));
}

struct clone_start {
    int (*run)(void *);
    void *argument;
};

static int start_clone(void *argument)
{
    const struct clone_start *start = argument;
    session_after_bare_fork(true);
    return start->run(start->argument);
}

static int intercept_clone(int (*run)(void *), void *stack, int flags, void *argument,
                           pid_t *parent_tid, void *tls, pid_t *child_tid)
{
    if (!run || !is_fork((unsigned)flags))
        return clone(run, stack, flags, argument, parent_tid, tls, child_tid);
    struct clone_start start = {run, argument};
    session_before_fork();
    int child = clone(start_clone, stack, flags, &start, parent_tid, tls, child_tid);
    session_after_bare_fork(false);
    return child;
}

static bool is_forking_call(long number, long first, long second)
{
    enum {
        CLONE3_CALL = 435,
        CLONE3_SIZE_MIN = 64
    };
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    if (number == SYS_clone)
        return is_fork((uint64_t)first);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the arguments start with the flags */
    const uint64_t *flags = (const uint64_t *)first;
    return number == CLONE3_CALL && flags && second >= CLONE3_SIZE_MIN && is_fork(*flags);
}

/* On both architectures, the arguments of a variadic call are passed as named ones are. */
static long intercept_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_unshare || number == SYS_setns)
        return change_namespace(number, a, b);
    if (!is_forking_call(number, a, b))
        return syscall(number, a, b, c, d, e, f);
    session_before_fork();
    long child = syscall(number, a, b, c, d, e, f);
    session_after_bare_fork(!child);
    return child;
}

#define IMPORT(name) {#name, (void (*)(void))intercept_##name},
#define IMPORT_ID_CALL(name, parameters, arguments) IMPORT(name)

void intercept_install(bool libraries)
{
    /* clang-format off */
    static const struct import imports[] = {
        IMPORT(unshare) IMPORT(setns) IMPORT(chroot) IMPORT(clone) IMPORT(syscall)
        ID_CALLS(IMPORT_ID_CALL)
        {"_Fork", (void (*)(void))intercept_bare_fork}};
    /* clang-format on */
    imports_redirect(imports, COUNT_OF(imports), libraries);
}
