#include "cpu/os.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "trace/format/checksum.h"
#include "trace/format/host.h"

void os_lock(struct os_lock *lock)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&lock->mutex);
    lock->holder_signals = before;
}

void os_unlock(struct os_lock *lock)
{
    sigset_t before = lock->holder_signals;
    pthread_mutex_unlock(&lock->mutex);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct os_hush os_hush_begin(void)
{
    struct os_hush hush = {.saved_errno = errno};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &hush.blocked);
    sigpending(&hush.pending);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &hush.cancel_state);
    return hush;
}

void os_hush_end(const struct os_hush *hush)
{
    const int raised[] = {SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(raised); i++) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, raised[i]);
        if (!sigismember(&hush->pending, raised[i]))
            sigtimedwait(&one, NULL, &(struct timespec){0});
    }
    pthread_setcancelstate(hush->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &hush->blocked, NULL);
    errno = hush->saved_errno;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t ns)
{
    struct timespec timeout = {ns / NS_PER_S, ns % NS_PER_S};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &timeout, NULL, 0);
}

void os_signal_some(_Atomic uint32_t *word, uint32_t count)
{
    atomic_fetch_add(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

uint32_t os_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool os_thread_exists(uint32_t pid, uint32_t tid)
{
    return !syscall(SYS_tgkill, pid, tid, 0) || errno != ESRCH;
}

void os_thread_wait_until_gone(uint32_t pid, uint32_t tid)
{
    enum {
        TRIES = 20000, /* a debugger may never let it go */
        PAUSE_NS = 50000
    };
    _Atomic uint32_t never = 0;
    for (int i = 0; i < TRIES && !syscall(SYS_tgkill, pid, tid, 0); i++)
        os_wait(&never, 0, PAUSE_NS);
    kill(0, 0); /* sends nothing, but waits for the lock under which a thread is struck off */
}

uint64_t os_thread_capabilities(uint32_t tid)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, (int)tid};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

void os_thread_name(char name[16])
{
    memset(name, 0, 16);
    prctl(PR_GET_NAME, name);
}

void os_thread_set_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

bool os_only_threads_left(unsigned ours)
{
    enum {
        STATE_TO_THREADS = 17 /* fields 3 and 20 in proc_pid_stat(5) */
    };
    char text[1024];
    /* This link is there while the main thread is, and reading it takes none of the descriptors
     * that the program expects to get next. */
    if (readlink("/proc/self/cwd", text, sizeof text) >= 0)
        return false;
    host_read_text("/proc/self/stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    for (int i = 0; field && i <= STATE_TO_THREADS; i++)
        field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) == ours + 1UL;
}

bool os_can_count_threads(void)
{
    return !access("/proc/self/stat", F_OK);
}

void os_wipe_on_fork(void *memory, size_t size)
{
    if (size == (size_t)getpagesize())
        madvise(memory, size, MADV_WIPEONFORK);
}

bool os_back_page(void *page)
{
    /* Any call that stores to it would do: in the kernel, the fault becomes EFAULT. */
    return !syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, page, _NSIG / 8);
}

enum counter_kind os_best_counter(void)
{
    char source[32];
    host_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                   sizeof source);
    bool trusted = !strcmp(source, "tsc\n") || !strcmp(source, "arch_sys_counter\n");
    return trusted ? COUNTER_CYCLES : COUNTER_RAW_NS;
}

void os_find_environment(void)
{
    /* The initial stack holds argc, the arguments, NULL, and then the environment. */
    extern char **initial_stack __asm__("__libc_stack_end");
    if (!environ && !program_invocation_name[0])
        environ = initial_stack + (uintptr_t)initial_stack[0] + 2;
}

uint64_t os_random(void)
{
    /* The pid and the time keep ids apart even where a sandbox refuses getrandom(). */
    uint64_t seed[] = {0, (uint64_t)getpid(), clock_read_ns(CLOCK_REALTIME)};
    (void)!getrandom(seed, sizeof seed[0], GRND_NONBLOCK);
    return checksum_of(bytes_of(seed, sizeof seed));
}

bool os_folder_is_local(const char *folder, uint64_t bytes)
{
    enum {
        ZFS_MAGIC = 0x2fc12fc1
    };
    static const uint32_t local[] = {TMPFS_MAGIC,       EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC,
                                     BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                     ZFS_MAGIC};
    struct statfs system;
    if (statfs(folder, &system) || system.f_bavail * (uint64_t)system.f_bsize < bytes)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((uint32_t)system.f_type == local[i])
            return true;
    return false;
}

void os_describe_process(struct buffer *head, enum counter_kind counter, uint64_t start_ticks,
                         const char *spool_path)
{
    enum {
        COMMAND_SIZE = 4096
    };
    struct utsname system = {0};
    uname(&system);
    struct buffer texts = {0};
    buffer_append(&texts, system.nodename, strlen(system.nodename) + 1);
    struct boot_id boot = host_boot_id();
    buffer_append(&texts, boot.text, strlen(boot.text) + 1);
    buffer_append(&texts, spool_path, strlen(spool_path) + 1);
    uint8_t *command = buffer_reserve(&texts, COMMAND_SIZE);
    if (command)
        texts.size += host_read_text("/proc/self/cmdline", (char *)command, COMMAND_SIZE);

    uint64_t fields[] = {[PROCESS_PID] = (uint64_t)getpid(),
                         [PROCESS_PARENT_PID] = (uint64_t)getppid(),
                         [PROCESS_COUNTER] = counter,
                         [PROCESS_RANK] = (uint64_t)host_rank() + 1,
                         [PROCESS_START_TICKS] = start_ticks,
                         [PROCESS_WALL_MINUS_RAW_NS] =
                             clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_MONOTONIC_RAW),
                         [PROCESS_NAMESPACE_OFFSET_NS] = (uint64_t)host_namespace_offset_ns()};
    note_append(head, NOTE_PROCESS, fields, PROCESS_FIELDS, buffer_bytes(&texts));
    buffer_free(&texts);
}
