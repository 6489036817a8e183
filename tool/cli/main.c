/* The `tandem` command: picks the subcommand. */
#include <signal.h>
#include <stdio.h>

#include "tool/cli/cli.h"
#include "tool/cli/complete.h"

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"record", "run a program and record it and its children", record_main},
    {"view", "show the timeline in a browser", view_main},
    {"report", "say where the time went, and why the GPU was idle", report_main},
    {"stats", "print counts and times for each zone", stats_main},
    {"diff", "compare runs, and fail on a regression", diff_main},
    {"info", "describe a trace: processes, threads, GPUs, and anything lost", info_main},
    {"export", "write a trace's zones in another format", export_main},
    {"suitability", "predict parallel speed-up from Advisor annotations", suitability_main},
    {"tracy", "serve a trace to Tracy's viewer", tracy_main},
    {"doctor", "say what can be recorded on this machine, and how to mend the rest", doctor_main},
};

static void print_help(FILE *out)
{
    fputs("Tandem shows CPU threads and GPU queues on one calibrated timeline.\n\n"
          "Usage: tandem COMMAND [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-11s %s\n", commands[i].name, commands[i].summary);
    fputs(
        "\nExample:\n"
        "  tandem record -o run.tandem -- ./app\n"
        "  tandem view run.tandem\n\n"
        "`tandem COMMAND --help` gives a command's options, and `tandem --version` the version.\n",
        out);
}

static void do_nothing(int)
{
}

/* A write past the file-size limit then fails like any other. A handler, unlike SIG_IGN, is not
 * passed on to the programs that this one runs. */
static void survive_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    survive_size_limit();
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    /* For the shells' completion scripts: the words that follow are a command line so far. */
    completing = argc > 2 && !strcmp(argv[1], "complete");
    argc -= completing;
    argv += completing;
    if (completing && (argc == 2 || !strcmp(argv[1], "help"))) {
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            puts(commands[i].name);
        if (*argv[1] == '-')
            puts("--help\n--version");
        return STATUS_OK;
    }
    if (!strcmp(argv[1], "help") && argc > 2) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("tandem %s (trace format %d)\n", TANDEM_VERSION, FORMAT_VERSION);
        return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(argv[1], commands[i].name)) {
            cli_command = commands[i].name;
            return commands[i].run(argc - 1, argv + 1);
        }
    cli_usage_error("there is no command \"%s\"", argv[1]);
}
