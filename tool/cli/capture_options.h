/* The options of `tandem record` that choose what part of the run is recorded. */
#ifndef TANDEM_TOOL_CLI_CAPTURE_OPTIONS_H
#define TANDEM_TOOL_CLI_CAPTURE_OPTIONS_H

#include "tool/cli/cli.h"

enum {
    OPTION_DELAY = 512,
    OPTION_DURATION,
    OPTION_CAPTURE_RANGE,
    OPTION_SKIP,
    OPTION_COUNT
};

#define CAPTURE_OPTIONS                                                   \
    {"delay", required_argument, NULL, OPTION_DELAY},                     \
        {"duration", required_argument, NULL, OPTION_DURATION},           \
        {"capture-range", required_argument, NULL, OPTION_CAPTURE_RANGE}, \
        {"skip", required_argument, NULL, OPTION_SKIP},                   \
    {                                                                     \
        "count", required_argument, NULL, OPTION_COUNT                    \
    }

#define CAPTURE_HELP                                                                            \
    "  --delay TIME         start recording this long after COMMAND starts, as in 2s\n"         \
    "  --duration TIME      record for this long; COMMAND then runs on\n"                       \
    "  --capture-range cuda|zone:NAME\n"                                                        \
    "                       record only from cudaProfilerStart to Stop, or during zones NAME\n" \
    "  --skip N, --count N  leave out the first N such ranges; record N at most\n"

/* Zero-initialised records everything. */
struct capture_options {
    int64_t delay_ns, duration_ns;
    const char *range, *skip, *count;
};

/* Returns whether the option is one of these. Exits if its value is bad. */
bool capture_option(struct capture_options *options, int option, const char *value);

/* Puts them in the environment, with the times counting from now. Exits if they do not agree. */
void capture_options_apply(const struct capture_options *options);

#endif
