/* tandem export */
#include "tool/export/export.h"
#include "tool/cli/cli.h"
#include "tool/cli/output_file.h"

static const char help[] =
    "Usage: tandem export FILE... --format csv [-o OUT] [--from TIME] [--to TIME]\n\n"
    "Writes a row for each zone, with times in nanoseconds on CLOCK_MONOTONIC_RAW.\n\n"
    "  -o, --output OUT        write to OUT and not to stdout\n" CLI_WINDOW_HELP "\n"
    "Example: tandem export run.tandem --format csv -o zones.csv\n";

int export_main(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            CLI_WINDOW_OPTIONS,
                                            CLI_OPTIONS_END};
    static const char *const formats[] = {"csv", NULL};
    static int (*const exporters[])(struct trace *, struct trace_window, FILE *) = {export_csv};
    struct trace_window window = TRACE_WHOLE;
    const char *path = NULL;
    size_t format = SIZE_MAX;
    for (int option; (option = cli_next_option(argc, argv, "o:", options, help)) != -1;) {
        if (option == 'f')
            format = cli_choice("--format", optarg, formats);
        else if (option == 'o')
            path = strcmp(optarg, "-") != 0 ? optarg : NULL;
        else
            cli_window_option(&window, option, optarg);
    }
    if (format == SIZE_MAX)
        cli_usage_error("export needs --format");

    struct trace *trace = cli_open(argc, argv, 0);
    cli_warn_of_losses(trace);
    FILE *out = path ? output_file_open(path) : stdout;
    if (!out)
        return cli_finish(trace, STATUS_FAILED);
    int error = exporters[format](trace, cli_window_in(trace, window), out);
    if (path)
        error = output_file_close(out, error);
    if (error)
        cli_say("cannot write %s: %s", path ? path : "the output", strerror(error));
    return cli_finish(trace, error ? STATUS_FAILED : STATUS_OK);
}
