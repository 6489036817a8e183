/* Does to its own process what daemons and shells do, with no privileges. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "tests/faults/program.h"

static void leaf(void)
{
    steps(100);
    _exit(0);
}

static _Atomic bool produced;

static void *produce(void *unused)
{
    steps(MANY);
    produced = true;
    return unused;
}

/* Swaps its own file for every descriptor, again and again while the drain writes. */
static void replaces_descriptors(void)
{
    int own = open("own", O_WRONLY | O_CREAT, 0600);
    pthread_t thread = start_thread(produce, NULL);
    while (!produced) {
        for (int fd = own + 1; fd < 1000; fd++)
            REQUIRE(dup2(own, fd) == fd);
        for (int fd = own + 1; fd < 1000; fd++)
            close(fd);
        REQUIRE(dup(own) == own + 1);
    }
    pthread_join(thread, NULL);
    REQUIRE(lseek(own, 0, SEEK_END) == 0);
}

/* Whoever reads its output sees the end of it, and only then lets it go on. */
static void closes_its_output(void)
{
    close(STDERR_FILENO);
    while (access("seen", F_OK))
        sleep_ms(1);
    steps(100);
}

static void waits_for_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 1000; i++) {
        steps(MANY / 1000);
        int got = 0;
        REQUIRE(!kill(getpid(), SIGTERM) && !sigwait(&all, &got) && got == SIGTERM);
    }
}

static void spawns(void)
{
    char *command[] = {"daemon-program", "leaf", NULL};
    TANDEM_ZONE("spawning");
    pid_t child;
    REQUIRE(!posix_spawnp(&child, command[0], NULL, NULL, command, environ));
    REQUIRE(wait(NULL) == child && wait(NULL) < 0 && errno == ECHILD);
    signal(SIGCHLD, SIG_IGN);
    REQUIRE(!posix_spawnp(&child, command[0], NULL, NULL, command, environ));
    REQUIRE(wait(NULL) < 0 && errno == ECHILD);
}

static void vforks(void)
{
    char *command[] = {"daemon-program", "leaf", NULL};
    steps(1);
    /* NOLINTNEXTLINE(*.vfork,bugprone-unsafe-functions,cert-msc*): it is the test */
    pid_t child = vfork();
    if (!child) {
        execvp(command[0], command);
        _exit(1);
    }
    wait_for_success(child);
    steps(100);
}

/* Each of so many generations starts the next by exec, after a few zones. */
static void execs(void)
{
    long left = strtol(scenario_argument, NULL, 10);
    char next[24];
    snprintf(next, sizeof next, "%ld", left - 1);
    steps(20000);
    if (left > 1)
        execlp("daemon-program", "daemon-program", "execs", next, (char *)NULL);
}

/* The grandchild records once the file `go` is there, and holds stdout until it has. */
static void daemonises(void)
{
    steps(10);
    if (fork())
        _exit(0);
    REQUIRE(setsid() > 0);
    if (fork())
        _exit(0);
    while (*scenario_argument && access("go", F_OK))
        sleep_ms(1);
    REQUIRE(!chdir("/"));
    umask(0777);
    clearenv();
    for (int fd = STDERR_FILENO; fd < 1024; fd++)
        close(fd);
    close(STDIN_FILENO);
    steps(1000);
    REQUIRE(open("/dev/null", O_RDONLY) == STDIN_FILENO);
}

static void family(void)
{
    for (int generation = 0; generation < 3; generation++) {
        TANDEM_ZONE("generation");
        pid_t child = fork();
        if (child) {
            wait_for_success(child);
            if (generation)
                leaf();
            return;
        }
    }
    leaf();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(leaf),
                                                SCENARIO(replaces_descriptors),
                                                SCENARIO(closes_its_output),
                                                SCENARIO(waits_for_signals),
                                                SCENARIO(spawns),
                                                SCENARIO(vforks),
                                                SCENARIO(execs),
                                                SCENARIO(daemonises),
                                                SCENARIO(family)};
    return run_to_the_end(argc, argv, scenarios, COUNT_OF(scenarios));
}
