/* What the commands share. Each is a function that takes its own arguments, its name first. */
#ifndef TANDEM_TOOL_CLI_CLI_H
#define TANDEM_TOOL_CLI_CLI_H

#include <getopt.h>

#include "tool/text.h"
#include "trace/query.h"

enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2
};

int diff_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int export_main(int argc, char **argv);
int info_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);
int stats_main(int argc, char **argv);
int suitability_main(int argc, char **argv);
int tracy_main(int argc, char **argv);
int view_main(int argc, char **argv);

/* One line on stderr, after "tandem: ", with control characters escaped. */
__attribute__((format(printf, 1, 2))) void cli_say(const char *format, ...);

/* Says what is wrong with the arguments, points to the command's help, and exits with 2. */
[[noreturn]] __attribute__((format(printf, 1, 2))) void cli_usage_error(const char *format, ...);

/* getopt_long(), except that it deals with -h, --help and errors itself, by exiting. `options`
 * ends with CLI_OPTIONS_END. A `letters` that starts with "+" stops at the first other argument;
 * with "-", each of those is returned as option 1. */
int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help);
#define CLI_OPTIONS_END {"help", no_argument, NULL, 'h'}, {0}

/* The index of `value` among the NULL-terminated `choices`, or a usage error. */
size_t cli_choice(const char *option, const char *value, const char *const *choices);

/* --from and --to, as time since the trace began. Start from TRACE_WHOLE. */
enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_FIRST_FREE
};
#define CLI_WINDOW_OPTIONS                          \
    {"from", required_argument, NULL, OPTION_FROM}, \
    {                                               \
        "to", required_argument, NULL, OPTION_TO    \
    }
#define CLI_WINDOW_HELP                                                                     \
    "  --from TIME, --to TIME  only the zones that overlap this range, as time since the\n" \
    "                          trace began: 1.5s, 200ms, 40us\n"
void cli_window_option(struct trace_window *window, int option, const char *value);
struct trace_window cli_window_in(const struct trace *trace, struct trace_window window);

/* A trace is read faster if it can keep all its files open. */
void cli_allow_many_files(void);

/* Opens the files that follow the options, and prints the trace's notices. Exits if it cannot. */
struct trace *cli_open(int argc, char **argv, unsigned flags);
struct trace *cli_open_files(const char *const *paths, size_t count, unsigned flags);

/* Says what was lost or misused, if anything was. */
void cli_warn_of_losses(const struct trace *trace);

/* Says what was found damaged, closes the trace and flushes stdout. Returns the exit status. */
int cli_finish(struct trace *trace, int status);

/* The running command's name, for messages. */
extern const char *cli_command;

#endif
