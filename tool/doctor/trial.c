#include "tool/doctor/trial.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void lines_free(lines *list)
{
    free_each((void **)list->items, list->count);
    free(list->items);
}

/* Adds the lines that hold `part` and do not name the trace. Closes `fd`. */
static void take_lines(struct trial *trial, int fd, const char *part, const char *trace)
{
    lseek(fd, 0, SEEK_SET);
    FILE *file = fdopen(fd, "r");
    must(file);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *text = strncmp(line, "tandem: ", 8) ? line : line + 8;
        if (*text && strstr(text, part) && !(trace && strstr(text, trace)))
            *ARRAY_ADD(trial->said) = text_format("%s", text);
    }
    free(line);
    fclose(file);
}

/* Returns the exit status of `record`, which is the probe's. */
static int record(struct trial *trial, const char *probe, const char *subject, int out, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    const char *option = strcmp(subject, "MPI") ? "--" : "--mpi=no-sync";
    const char *arguments[] = {"tandem", "record", "--force", "-o", trial->path,
                               option,   probe,    subject,   NULL};
    pid_t child;
    int status = 0;
    signal(SIGCHLD, SIG_DFL);
    int error = posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        *ARRAY_ADD(trial->said) = text_format("cannot run tandem record: %s", strerror(error));
    else
        waitpid(child, &status, 0);
    return error || !WIFEXITED(status) ? PROBE_FAILED : WEXITSTATUS(status);
}

struct trial trial_run(const char *probe, const char *subject)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    struct trial trial = {PROBE_FAILED, .path = text_format("%s/tandem-doctor-XXXXXX", folder)};
    int file = mkstemp(trial.path);
    if (file < 0) {
        *ARRAY_ADD(trial.said) =
            text_format("cannot write a trace in %s (%s); set TMPDIR", folder, strerror(errno));
        *trial.path = '\0';
        return trial;
    }
    close(file);
    int out = memfd_create("out", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    must(out >= 0 && errors >= 0);
    int status = record(&trial, probe, subject, out, errors);
    char *error = NULL;
    trial.trace = trace_open((const char *const *)&trial.path, 1, 0, &error);
    free(error);

    take_lines(&trial, out, "", NULL);
    if (status == PROBE_ABSENT)
        close(errors);
    else
        take_lines(&trial, errors, trial.trace ? subject : "", trial.trace ? trial.path : NULL);
    if (status == 128 + SIGALRM)
        *ARRAY_ADD(trial.said) = text_format("it hung for %d seconds", PROBE_SECONDS_MAX);
    else if (status > 128)
        *ARRAY_ADD(trial.said) = text_format("it crashed: %s", strsignal(status - 128));
    if (trial.trace && (status == PROBE_DONE || status == PROBE_ABSENT))
        trial.result = (enum probe_result)status;
    return trial;
}

void trial_end(struct trial *trial)
{
    if (trial->trace)
        trace_close(trial->trace);
    unlink(trial->path);
    free(trial->path);
    lines_free(&trial->said);
}
