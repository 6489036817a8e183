#include "tests/wire/served.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void release(void *memory)
{
    struct served *served = memory;
    if (served->pid) {
        kill(served->pid, SIGKILL);
        waitpid(served->pid, NULL, 0);
    }
    free(served);
}

struct served *serve(const char *command)
{
    static const char address[] = "127.0.0.1:";
    struct served *served = keep(allocate(1, sizeof *served), release);
    const char *line = keep(text_format("exec %s >>served.log 2>&1", command), free);
    run_ok(": >served.log");
    pid_t child = fork();
    if (!child) {
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    assert_true(child > 0);
    served->pid = child;
    for (int tries = 0; !served->port; tries++) {
        const char *log = run_ok("sleep 0.01; cat served.log").out, *at = strstr(log, address);
        if (at && strchr(at, '\n'))
            served->port = (int)strtol(at + strlen(address), NULL, 10);
        else if (tries == 3000)
            fail_msg("`%s` did not start to listen: %s", command, log);
    }
    return served;
}

struct outcome served_end(struct served *served, int signal)
{
    int status = 0;
    kill(served->pid, signal);
    assert_int_equal(waitpid(served->pid, &status, 0), served->pid);
    served->pid = 0;
    struct outcome outcome = run_ok("cat served.log");
    if (status)
        fail_msg("the server ended with wait status %d: %s", status, outcome.out);
    return outcome;
}
