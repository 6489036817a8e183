#include "tool/cli/capture_options.h"

#include <inttypes.h>

#include "trace/format/clock.h"

#define ZONE_PREFIX "zone:"

enum {
    RANGE_MAX = 1000,
    DIGITS_MAX = 18
};

static int64_t time_value(const char *option, const char *value)
{
    int64_t ns = 0;
    if (!text_parse_duration(value, &ns))
        cli_usage_error("%s takes a time with a unit, such as 1.5s or 200ms, not \"%s\"", option,
                        value);
    return ns;
}

static const char *number_value(const char *option, const char *value)
{
    if (!*value || value[strspn(value, "0123456789")] || strlen(value) > DIGITS_MAX)
        cli_usage_error("%s takes a whole number, not \"%s\"", option, value);
    return value;
}

static const char *range_value(const char *value)
{
    size_t prefix = strlen(ZONE_PREFIX);
    if (strcmp(value, "cuda") != 0 && (strncmp(value, ZONE_PREFIX, prefix) != 0 || !value[prefix]))
        cli_usage_error("--capture-range takes cuda or zone:NAME, not \"%s\"", value);
    if (strlen(value) > RANGE_MAX)
        cli_usage_error("--capture-range takes %d bytes at most", RANGE_MAX);
    return value;
}

bool capture_option(struct capture_options *options, int option, const char *value)
{
    if (option == OPTION_DELAY)
        options->delay_ns = time_value("--delay", value);
    if (option == OPTION_DURATION && !(options->duration_ns = time_value("--duration", value)))
        cli_usage_error("--duration must be more than zero");
    if (option == OPTION_CAPTURE_RANGE)
        options->range = range_value(value);
    if (option == OPTION_SKIP)
        options->skip = number_value("--skip", value);
    if (option == OPTION_COUNT)
        options->count = number_value("--count", value);
    return option >= OPTION_DELAY && option <= OPTION_COUNT;
}

/* NULL clears it, so that an outer `record`'s setting is not inherited. */
static void set(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

void capture_options_apply(const struct capture_options *options)
{
    if ((options->skip || options->count) && !options->range)
        cli_usage_error("--skip and --count need --capture-range");
    int64_t from_ns = (int64_t)clock_read_ns(CLOCK_MONOTONIC) + options->delay_ns;
    char *from = text_format("%" PRId64, from_ns),
         *to = text_format("%" PRId64, from_ns + options->duration_ns);
    set("TANDEM_CAPTURE_FROM_NS", options->delay_ns ? from : NULL);
    set("TANDEM_CAPTURE_TO_NS", options->duration_ns ? to : NULL);
    set("TANDEM_CAPTURE_RANGE", options->range);
    set("TANDEM_CAPTURE_SKIP", options->skip);
    set("TANDEM_CAPTURE_COUNT", options->count);
    FREE_ALL(from, to);
}
