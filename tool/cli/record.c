/* tandem record */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tool/analysis/symbols.h"
#include "tool/cli/attach.h"
#include "tool/cli/attach_mpi.h"
#include "tool/cli/capture_options.h"
#include "tool/cli/child.h"
#include "tool/cli/cli.h"
#include "tool/cli/report.h"
#include "tool/cli/sampler.h"
#include "tool/cli/view.h"
#include "tool/tracy/server.h"
#include "trace/broker.h"
#include "trace/format/clock.h"
#include "trace/format/host.h"
#include "trace/format/spool.h"
#include "trace/parts.h"

static const char help[] =
    "Usage: tandem record [-o FILE] [--force] [OPTIONS] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs COMMAND, and leaves one trace of it and its children. Its exit status is passed on.\n\n"
    "  -o, --output FILE    where to write; COMMAND.tandem if not given. In FILE, %h is the host,\n"
    "                       %p the pid of `record`, %r the MPI, Slurm or torchrun rank, %% is %\n"
    "  --force              replace FILE; without this, a free name is chosen if FILE exists\n"
    "  --on-full wait|drop  when the disk cannot keep up: make the program wait (the default),\n"
    "                       or drop zones and count them\n"
    "  --tracy[=PORT]       serve the run live to Tracy's viewer, on loopback port 8086\n"
    "  --view [--port N]    show the timeline live, with its URL on stderr, until "
    "Ctrl-C\n" MPI_HELP CAPTURE_HELP "\n"
    "Example: tandem record -o run.tandem -- ./app --size 100\n";

static char *expand(const char *pattern)
{
    struct utsname system = {0};
    uname(&system);
    char pid[16], rank[16];
    snprintf(rank, sizeof rank, "%d", MAX(host_rank(), 0));
    snprintf(pid, sizeof pid, "%d", getpid());
    static const char letters[] = "hpr%";
    const char *values[] = {system.nodename, pid, rank, "%"};
    struct buffer name = {0};
    for (const char *at = pattern; *at; at++) {
        const char *letter = at[0] == '%' && at[1] ? strchr(letters, at[1]) : NULL;
        struct bytes part = letter ? bytes_of_text(values[letter - letters]) : bytes_of(at, 1);
        buffer_append(&name, part.data, part.size);
        at += letter != NULL;
    }
    buffer_append(&name, "", 1);
    return (char *)name.data;
}

/* The trace that is being made. */
struct output {
    char path[PATH_MAX];
    int lock;
    bool replaces; /* an old file is there, and stays until the program has started */
};

static bool claim_output(struct output *output, const char *wanted, bool force)
{
    struct stat status;
    bool exists = !stat(wanted, &status);
    if (exists && !S_ISREG(status.st_mode)) {
        cli_say("cannot record to %s: it is not a regular file", wanted);
        return false;
    }
    output->replaces = force && exists;
    int fd = output->replaces ? open(wanted, O_WRONLY | O_CLOEXEC)
                              : host_create_free_file(wanted, output->path, sizeof output->path);
    if (output->replaces)
        snprintf(output->path, sizeof output->path, "%s", wanted);
    if (fd < 0) {
        cli_say("cannot create %s: %s", wanted, strerror(errno));
        return false;
    }
    close(fd);
    output->lock = parts_begin(output->path, force);
    if (output->lock < 0) {
        cli_say("cannot create %s" PARTS_SUFFIX ": %s", output->path,
                errno == EBUSY    ? "another `tandem record` is writing to it"
                : errno == EEXIST ? "an earlier recording left it; use --force to replace it"
                                  : strerror(errno));
        if (!output->replaces)
            unlink(output->path);
        return false;
    }
    if (strcmp(wanted, output->path) != 0)
        cli_say("%s exists, so recording to %s (--force replaces it)", wanted, output->path);
    return true;
}

static bool was_paused_throughout(const struct trace *trace)
{
    bool paused = trace->processes.count;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        paused &= process->pauses.count == 1 && process->pauses.items->end_ns >= process->end_ns;
    }
    for (size_t i = 0; i < trace->tracks.count; i++)
        paused &= !trace->tracks.items[i]->zones && !trace->tracks.items[i]->unfinished;
    return paused;
}

/* Stores the symbols too, while the programs that ran are still here. False if it does not open. */
static bool summarise(const char *path, bool some_failed)
{
    char *error;
    struct trace *trace = trace_open(&path, 1, 0, &error);
    if (!trace) {
        cli_say("%s", error);
        free(error);
        return false;
    }
    int failure = symbols_store(trace, path);
    if (failure)
        cli_say("cannot store the call stacks' symbols in %s: %s", path, strerror(failure));
    uint64_t cpu_zones = 0, gpu_zones = 0, unfinished = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        *(track->kind == TRACK_GPU ? &gpu_zones : &cpu_zones) += track->zones;
        unfinished += track->unfinished;
    }
    for (size_t i = 0; i < trace->notices.count; i++)
        cli_say("%s", trace->notices.items[i]);
    cli_warn_of_losses(trace);
    if (was_paused_throughout(trace))
        cli_say("the recording was paused throughout: the delay or the capture range never came");
    if (!trace->processes.count) {
        cli_say("wrote %s, which holds only its threads' CPU time%s", path,
                some_failed ? ""
                            : ": the program has no annotations and used no GPU API that Tandem "
                              "follows, unless env -i, sudo or a sandbox cut it off from `record`");
    } else {
        cli_say("wrote %s (%s): %s CPU and %s GPU zones%s%s%s in %s", path,
                text_size(trace->file_bytes).text, text_count(cpu_zones).text,
                text_count(gpu_zones).text, unfinished ? ", and " : "",
                unfinished ? text_count(unfinished).text : "", unfinished ? " unfinished," : "",
                text_duration(trace->end_ns - trace->start_ns).text);
        report_say_summary(trace);
        cli_say("next: tandem view %s, or tandem report %s", path, path);
    }
    trace_close(trace);
    return true;
}

/* Parts that stay are read with the trace, so that is no failure. */
static void finish_output(struct output *output)
{
    int error = parts_finish(output->path, output->lock);
    glob_t left = parts_list(output->path);
    if (error)
        cli_say("cannot merge the parts of %s: %s", output->path, strerror(error));
    if (left.gl_pathc)
        cli_say("part of the trace is still in %s" PARTS_SUFFIX ", because a process is running or "
                "there is no room; keep it beside the trace, and a later command will merge it",
                output->path);
    globfree(&left);
}

static int64_t sample(void *sampler)
{
    return sampler_sample(sampler);
}

static int record(char **command, struct output *output, struct showing *showing,
                  struct tracy_server *tracy)
{
    char *relative = text_format("%s" PARTS_SUFFIX, output->path), parts[PATH_MAX];
    bool resolved = realpath(relative, parts);
    setenv("TANDEM_PARTS", resolved ? parts : relative, 1);
    free(relative);
    attach_all(getenv("TANDEM_PARTS"));
    struct broker *broker = broker_create(getenv("TANDEM_PARTS"));
    char *reason;

    uint64_t start_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    pid_t child = child_start(command);
    if (child < 0) {
        int error = errno;
        cli_say("cannot run %s: %s", command[0], strerror(error));
        attach_finish(false);
        broker_finish(broker, &reason);
        parts_finish(output->path, output->lock);
        if (!output->replaces)
            unlink(output->path);
        return error == ENOENT ? 127 : 126;
    }
    broker_start(broker);
    if (output->replaces && truncate(output->path, 0))
        cli_say("cannot empty %s: %s", output->path, strerror(errno));
    const char *path = output->path;
    tracy_follow(tracy, path);
    bool shown = showing && showing_start(showing, &path, 1, stderr);
    struct sampler *sampler = sampler_create(getenv("TANDEM_PARTS"), child, start_ns);
    int status = child_wait(child, sample, sampler), failure = sampler_finish(sampler);
    size_t unrecorded = broker_finish(broker, &reason);
    if (unrecorded)
        cli_say("%zu %s not recorded: %s", unrecorded,
                unrecorded == 1 ? "process was" : "processes were", reason);
    free(reason);
    if (failure)
        cli_say("the threads' CPU time is incomplete: cannot write it: %s", strerror(failure));
    if (WIFSIGNALED(status))
        cli_say("%s ended by signal %d (%s)", command[0], WTERMSIG(status),
                strsignal(WTERMSIG(status)));
    attach_finish(true);
    if (shown)
        source_hold(showing->source);
    tracy_hold(tracy);
    finish_output(output);
    bool opens = summarise(output->path, unrecorded);
    tracy_complete(tracy);
    if (shown) {
        source_resume(showing->source);
        showing_finish(showing, !WIFSIGNALED(status) ||
                                    (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGHUP));
    }
    status = child_exit_status(status);
    return status || opens ? status : STATUS_FAILED;
}

int record_main(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"force", no_argument, NULL, 'f'},
                                            {"on-full", required_argument, NULL, 'n'},
                                            {"view", no_argument, NULL, 'v'},
                                            {"port", required_argument, NULL, 'p'},
                                            {"tracy", optional_argument, NULL, 't'},
                                            {"mpi", optional_argument, NULL, 'm'},
                                            CAPTURE_OPTIONS,
                                            CLI_OPTIONS_END};
    static const char *const policies[] = {"wait", "drop", NULL};
    const char *pattern = NULL;
    bool force = false, view = false;
    int tracy_port = TRACY_NO_PORT;
    struct showing showing = {0};
    struct capture_options capture = {0};
    for (int option; (option = cli_next_option(argc, argv, "+o:", options, help)) != -1;) {
        if (option == 'o')
            pattern = optarg;
        else if (option == 'f')
            force = true;
        else if (option == 'm')
            attach_mpi_option(optarg);
        else if (option == 'v')
            view = true;
        else if (option == 't')
            tracy_port = optarg ? showing_port("--tracy", optarg) : TRACY_USUAL_PORT;
        else if (option == 'p')
            showing.port = showing_port("--port", optarg);
        else if (!capture_option(&capture, option, optarg))
            setenv("TANDEM_ON_FULL", policies[cli_choice("--on-full", optarg, policies)], 1);
    }
    if (optind == argc)
        cli_usage_error("record needs a command to run");
    if (showing.port && !view)
        cli_usage_error("--port needs --view");
    if (pattern && !*pattern)
        cli_usage_error("-o needs a file name");

    struct tracy_server *tracy = NULL;
    if (tracy_port != TRACY_NO_PORT)
        tracy = tracy_listen(tracy_port, cli_say);
    if (tracy_port != TRACY_NO_PORT && !tracy)
        return STATUS_FAILED;
    spool_sweep(trace_recover);
    capture_options_apply(&capture);
    const char *slash = strrchr(argv[optind], '/');
    char *wanted =
        pattern ? expand(pattern) : text_format("%s.tandem", slash ? slash + 1 : argv[optind]);
    struct output output;
    bool claimed = claim_output(&output, wanted, force);
    free(wanted);
    int status =
        claimed ? record(argv + optind, &output, view ? &showing : NULL, tracy) : STATUS_FAILED;
    tracy_close(tracy);
    return status;
}
