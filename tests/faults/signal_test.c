/* Signals to `tandem record`, to the program and to their whole group. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/faults.h"

/* A command that leads a session of its own, with a terminal. */
struct job {
    pid_t leader, program;
    int terminal, input;
    FILE *output;
};

static long next_number(const struct job *job)
{
    char line[32];
    assert_non_null(fgets(line, sizeof line, job->output));
    return strtol(line, NULL, 10);
}

static struct job start_job(int way, const char *scenario)
{
    run_ok("rm -rf out; mkdir out");
    char *line = keep(text_format("exec %s signal-program %s 2>err", ways[way], scenario), free);
    int in[2], out[2], terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_int_equal(unlockpt(terminal) | pipe2(in, O_CLOEXEC) | pipe2(out, O_CLOEXEC), 0);
    pid_t leader = fork();
    if (!leader) {
        setsid();
        open(ptsname(terminal), O_RDWR);
        signal(SIGINT, SIG_DFL);
        signal(SIGHUP, SIG_DFL);
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    close(in[0]);
    close(out[1]);
    struct job job = {leader, 0, terminal, in[1], fdopen(out[0], "r")};
    job.program = (pid_t)next_number(&job);
    return job;
}

static void press_ctrl_c(const struct job *job)
{
    assert_int_equal(write(job->terminal, "\003", 1), 1);
}

/* Returns the leader's status as a shell would, once every process has gone. */
static int end_job(struct job *job)
{
    int status = 0;
    assert_int_equal(waitpid(job->leader, &status, 0), job->leader);
    close(job->input);
    while (fgetc(job->output) != EOF)
        ;
    fclose(job->output);
    close(job->terminal);
    run_ok("for spool in spool/*; do test ! -e $spool || flock $spool true; done; cat err >&2");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void a_fatal_signal_loses_nothing(void **)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL};
    for (int way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < 2 * COUNT_OF(signals); i++) {
            struct job job = start_job(way, "sleeps");
            kill(i % 2 ? -job.leader : job.leader, signals[i / 2]);
            assert_int_equal(end_job(&job), 128 + signals[i / 2]);
            assert_int_equal(count_text(run_ok("cat err").out, "ended by signal"),
                             way == BY_COMMAND && signals[i / 2] != SIGKILL);
            assert_recorded(1, 1000);
        }
        struct job job = start_job(way, "sleeps");
        press_ctrl_c(&job);
        assert_int_equal(end_job(&job), 128 + SIGINT);
        assert_recorded(1, 1000);
    }
}

static void the_program_runs_on_when_record_is_killed(void **)
{
    /* The shell stays to lead the session, which would otherwise be hung up. */
    run_recorded(BY_COMMAND, "",
                 "mkfifo in ready; $RECORD signal-program sleeps <in >ready & exec 3>in 4<ready;"
                 "read -r pid <&4; kill -KILL $!; wait; echo >&3; cat <&4; echo done");
    assert_recorded(1, 1001);
}

static void each_signal_reaches_the_program_once(void **)
{
    const char *scenarios[] = {"counts_signals", "counts_signals in-its-own-group"};
    for (size_t s = 0; s < COUNT_OF(scenarios); s++) {
        struct job job = start_job(BY_COMMAND, scenarios[s]);
        const int signals[] = {SIGTERM, SIGHUP, SIGUSR1, SIGXCPU, SIGWINCH, SIGRTMIN};
        for (size_t i = 0; i < COUNT_OF(signals); i++) {
            kill(job.leader, signals[i]);
            next_number(&job);
            kill(-job.leader, signals[i]);
            next_number(&job);
        }
        press_ctrl_c(&job);
        next_number(&job);
        /* These are queued, and so none may be merged with the next. */
        for (int i = 0; i < 10; i++)
            kill(-job.leader, SIGRTMIN + 1);
        kill(job.leader, SIGRTMAX);
        assert_int_equal(end_job(&job), 0);
        assert_recorded(1, 2 * COUNT_OF(signals) + 1 + 10);
    }
}

static void a_run_may_be_stopped_and_continued(void **)
{
    for (int way = 0; way < WAYS; way++) {
        struct job job = start_job(way, "keeps_busy");
        const pid_t targets[] = {-job.leader, job.leader, job.program};
        for (size_t i = 0; i < 4 * COUNT_OF(targets); i++) {
            kill(targets[i % COUNT_OF(targets)], SIGSTOP);
            usleep(i ? 2000 : 600000); /* once for longer than an edge's time can span */
            kill(targets[i % COUNT_OF(targets)], SIGCONT);
            usleep(2000);
        }
        assert_int_equal(write(job.input, "\n", 1), 1);
        uint64_t emitted = (uint64_t)next_number(&job);
        assert_int_equal(end_job(&job), 0);
        assert_recorded(1, emitted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(a_fatal_signal_loses_nothing),
                                       SCRATCH_TEST(the_program_runs_on_when_record_is_killed),
                                       SCRATCH_TEST(each_signal_reaches_the_program_once),
                                       SCRATCH_TEST(a_run_may_be_stopped_and_continued)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
