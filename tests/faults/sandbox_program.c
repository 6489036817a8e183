/* Does to its own process what servers and sandboxes do. Most of it needs root. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/faults/program.h"

enum {
    NOBODY = 65534
};

static bool argument_is(const char *text)
{
    return !strcmp(scenario_argument, text);
}

static void drop_privileges(void)
{
    REQUIRE(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

static void enter_jail(void)
{
    mkdir("jail", 0755);
    REQUIRE(!chroot("jail") && !chdir("/"));
}

static void locks_itself_in(void)
{
    steps(10);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    enter_jail();
    drop_privileges();
    steps(MANY);
}

static void *produce(void *unused)
{
    steps(MANY);
    return unused;
}

static void main_thread_leaves_in_jail(void)
{
    REQUIRE(dlopen("libgcc_s.so.1", RTLD_NOW)); /* pthread_exit() needs it */
    enter_jail();
    puts("done");
    pthread_detach(start_thread(produce, NULL));
    pthread_exit(NULL);
}

/* A server whose workers, or with "early" its first process, drop privileges before any zone. */
static void forks_workers(void)
{
    if (argument_is("early"))
        drop_privileges();
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child) {
            wait_for_success(child);
            continue;
        }
        if (!argument_is("early")) {
            enter_jail();
            drop_privileges();
        }
        steps(1000);
        _exit(0);
    }
}

/* Capabilities belong to a thread, and ids to the process. */
static void keeps_capabilities(void)
{
    steps(10);
    REQUIRE(!prctl(PR_SET_KEEPCAPS, 1) && !setresuid(NOBODY, NOBODY, NOBODY));
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{1 << CAP_SETGID, 1 << CAP_SETGID, 0}};
    REQUIRE(!syscall(SYS_capset, &header, sets));
    REQUIRE(!setresgid(NOBODY, NOBODY, NOBODY) && !setgroups(0, NULL));
    REQUIRE(setuid(0) && errno == EPERM);
    steps(MANY);
}

/* With "pid", the kernel lets it start no thread afterwards. */
static void unshares(void)
{
    steps(10);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    REQUIRE(!setns(mounts, CLONE_NEWNS));
    REQUIRE(unshare(-1) && errno == EINVAL);
    if (argument_is("pid"))
        REQUIRE(!syscall(SYS_unshare, CLONE_NEWUSER | CLONE_NEWPID));
    else
        REQUIRE(!unshare(CLONE_NEWUSER));
    steps(MANY);
}

static void unshares_and_waits_out_a_delay(void)
{
    REQUIRE(!unshare(CLONE_NEWUSER | CLONE_NEWPID));
    steps(10);
    while (tandem_is_paused())
        sleep_ms(10);
    steps(100);
}

static int cloned(void *)
{
    steps(MANY);
    return 0;
}

/* Parent and child record side by side, and both leave the zone that was open. */
static void clones(void)
{
    static alignas(16) char stack[1 << 20];
    steps(10);
    TANDEM_ZONE_BEGIN(zone, "cloning");
    pid_t child = argument_is("clone") ? clone(cloned, stack + sizeof stack, SIGCHLD, NULL)
                  : argument_is("syscall")
                      ? (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0)
                      : _Fork();
    TANDEM_ZONE_END(zone);
    steps(MANY);
    if (!child)
        _exit(0);
    wait_for_success(child);
}

/* Through a pointer that was fixed at load, the call is not seen. */
static pid_t (*volatile unseen_fork)(void) = _Fork;

static void clones_unseen(void)
{
    steps(10);
    pid_t child = unseen_fork();
    if (!child) {
        TANDEM_ZONE("in the child");
        steps(MANY);
        _exit(0);
    }
    wait_for_success(child);
    steps(MANY);
}

static void refuse(long number)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    REQUIRE(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                     &(struct sock_fprog){COUNT_OF(rules), rules}));
}

static void filters_its_calls(void)
{
    steps(10);
    const long calls[] = {SYS_openat,    SYS_clone,  SYS_clone3,  SYS_tgkill,   SYS_unlinkat,
                          SYS_getrandom, SYS_socket, SYS_fstatfs, SYS_ftruncate};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        refuse(calls[i]);
    if (argument_is("writev"))
        refuse(SYS_writev);
    steps(MANY);
}

static void may_start_no_thread(void)
{
    pid_t child = fork();
    if (child) {
        wait_for_success(child);
        return;
    }
    refuse(SYS_clone);
    refuse(SYS_clone3);
    /* It writes the trace itself, and so must not be sent the signal for passing the limit. */
    if (argument_is("limited")) {
        steps(10);
        REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000}));
    }
    steps(MANY);
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(locks_itself_in),
                                                SCENARIO(main_thread_leaves_in_jail),
                                                SCENARIO(forks_workers),
                                                SCENARIO(keeps_capabilities),
                                                SCENARIO(unshares),
                                                SCENARIO(unshares_and_waits_out_a_delay),
                                                SCENARIO(clones),
                                                SCENARIO(clones_unseen),
                                                SCENARIO(filters_its_calls),
                                                SCENARIO(may_start_no_thread)};
    return run_to_the_end(argc, argv, scenarios, COUNT_OF(scenarios));
}
