/* tandem export */
#include "tool/export/export.h"

#include <unistd.h>

#include "tool/cli/cli.h"
#include "tool/cli/output_file.h"
#include "trace/format/clock.h"

static const char help[] =
    "Usage: tandem export FILE... --format FORMAT [-o OUT] [--from TIME] [--to TIME]\n\n"
    "Writes the trace for other tools, with times on CLOCK_MONOTONIC_RAW.\n\n"
    "  --format perfetto       protobuf, for ui.perfetto.dev\n"
    "  --format chrome         Trace Event JSON, for chrome://tracing, speedscope and Perfetto\n"
    "  --format sqlite         a database, with a view named zones; needs -o\n"
    "  --format csv            a row for each zone\n"
    "  -o, --output OUT        write to OUT and not to stdout\n" CLI_WINDOW_HELP "\n"
    "Example: tandem export run.tandem --format perfetto -o run.pftrace\n";

enum format {
    CSV,
    CHROME,
    PERFETTO,
    SQLITE,
    NO_FORMAT
};

static struct {
    uint64_t next_ns;
    bool in_place, shown;
} progress;

/* A terminal has one line rewritten; a log gets a new one now and then. */
static void show_progress(double share)
{
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (now_ns < progress.next_ns)
        return;
    progress.next_ns = now_ns + (progress.in_place ? 200 * NS_PER_MS : 10 * NS_PER_S);
    progress.shown = true;
    fprintf(stderr, "tandem: exported %d%%%c", (int)(100 * share), progress.in_place ? '\r' : '\n');
}

static int run_export(enum format format, struct export_job job)
{
    static int (*const exporters[])(const struct export_job *) = {export_csv, export_chrome,
                                                                  export_perfetto, export_sqlite};
    progress.in_place = isatty(STDERR_FILENO) && !isatty(fileno(job.out));
    progress.next_ns = clock_read_ns(CLOCK_MONOTONIC) + NS_PER_S;
    job.progress = show_progress;
    int error = exporters[format](&job);
    if (progress.shown && !error)
        cli_say("exported 100%%");
    return error;
}

int export_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            CLI_WINDOW_OPTIONS,
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"csv", "chrome", "perfetto", "sqlite", NULL};
    struct trace_window window = TRACE_WHOLE;
    const char *path = NULL;
    enum format format = NO_FORMAT;
    for (int option; (option = cli_next_option(argc, argv, "o:", options, help)) != -1;) {
        if (option == 'f')
            format = (enum format)cli_choice("--format", optarg, formats);
        else if (option == 'o')
            path = strcmp(optarg, "-") != 0 ? optarg : NULL;
        else
            cli_window_option(&window, option, optarg);
    }
    if (format == NO_FORMAT)
        cli_usage_error("export needs --format");
    if (format == SQLITE && (!path || output_file_is_special(path)))
        cli_usage_error("--format sqlite needs -o and a regular file");
    if (format == PERFETTO && !path && isatty(STDOUT_FILENO))
        cli_usage_error("--format perfetto is binary, so it needs -o or a pipe");

    struct trace *trace = cli_open(argc, argv, 0);
    cli_warn_of_losses(trace);
    FILE *out = path ? output_file_open(path) : stdout;
    if (!out)
        return cli_finish(trace, STATUS_FAILED);
    char *partial = realpath(output_file_partial_path(), NULL); /* never taken for a URI */
    int error = run_export(
        format, (struct export_job){trace, cli_window_in(trace, window), out, partial, NULL});
    free(partial);
    if (path)
        error = output_file_close(out, error);
    if (error)
        cli_say("cannot write %s: %s", path ? path : "the output", strerror(error));
    return cli_finish(trace, error ? STATUS_FAILED : STATUS_OK);
}
