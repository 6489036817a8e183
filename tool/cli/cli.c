#include "tool/cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tool/cli/complete.h"

const char *cli_command;

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char *line = NULL;
    if (vasprintf(&line, format, arguments) < 0)
        return;
    char *printable = text_printable(bytes_of_text(line));
    fprintf(stderr, "tandem: %s\n", printable);
    FREE_ALL(printable, line);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See `tandem %s%s--help`.\n", cli_command ? cli_command : "",
            cli_command ? " " : "");
    exit(STATUS_USAGE);
}

int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help)
{
    char all[64];
    int mode = *letters == '+' || *letters == '-';
    snprintf(all, sizeof all, "%.*s:h%s", mode, letters, letters + mode);
    if (completing)
        return complete_option(argc, argv, all, options);
    int option = getopt_long(argc, argv, all, options, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        exit(STATUS_OK);
    }
    if (option == ':')
        cli_usage_error("%s needs a value", argv[optind - 1]);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        cli_usage_error("%s has no option -%c", cli_command, optopt);
    if (option == '?')
        cli_usage_error("%s has no option %s", cli_command, argv[optind - 1]);
    return option;
}

size_t cli_choice(const char *option, const char *value, const char *const *choices)
{
    if (completing)
        complete_choice(choices);
    char list[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (!strcmp(value, choices[i]))
            return i;
        const char *separator = !i ? "" : choices[i + 1] ? ", " : " or ";
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", separator, choices[i]);
    }
    cli_usage_error("%s takes %s, not \"%s\"", option, list, value);
}

void cli_window_option(struct trace_window *window, int option, const char *value)
{
    if (!text_parse_duration(value, option == OPTION_FROM ? &window->from_ns : &window->to_ns))
        cli_usage_error("%s takes a time with a unit, such as 1.5s or 200ms, not \"%s\"",
                        option == OPTION_FROM ? "--from" : "--to", value);
    if (window->from_ns > window->to_ns)
        cli_usage_error("--from is later than --to");
}

struct trace_window cli_window_in(const struct trace *trace, struct trace_window window)
{
    if (window.from_ns > trace->end_ns - trace->start_ns)
        cli_say("the trace ends at %s, before --from",
                text_duration(trace->end_ns - trace->start_ns).text);
    if (window.from_ns != INT64_MIN)
        window.from_ns += trace->start_ns;
    if (window.to_ns != INT64_MAX)
        window.to_ns += trace->start_ns;
    return window;
}

void cli_allow_many_files(void)
{
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

struct trace *cli_open(int argc, char **argv, unsigned flags)
{
    if (optind >= argc)
        cli_usage_error("%s needs a trace file", cli_command);
    return cli_open_files((const char *const *)argv + optind, (size_t)(argc - optind), flags);
}

struct trace *cli_open_files(const char *const *paths, size_t count, unsigned flags)
{
    cli_allow_many_files();
    char *error;
    struct trace *trace = trace_open(paths, count, flags, &error);
    if (!trace) {
        cli_say("%s", error);
        free(error);
        exit(STATUS_FAILED);
    }
    for (size_t i = 0; i < trace->notices.count; i++)
        cli_say("%s", trace->notices.items[i]);
    return trace;
}

void cli_warn_of_losses(const struct trace *trace)
{
    uint64_t zones = 0, others = 0, problems = 0;
    for (size_t p = 0; p < trace->processes.count; p++) {
        const struct trace_process *process = trace->processes.items[p];
        zones += process->dropped_zones;
        others += process->dropped_others;
        for (size_t i = 0; i < process->problems.count; i++)
            problems += process->problems.items[i].count;
    }
    if (zones || others)
        cli_say("%s zones and %s other records were dropped while recording",
                text_count(zones).text, text_count(others).text);
    if (problems)
        cli_say("problems while recording: %s; `tandem info` lists them",
                text_count(problems).text);
}

int cli_finish(struct trace *trace, int status)
{
    if (trace->damaged_chunks)
        cli_say("the trace is damaged: %s zones are missing, from %s unreadable chunks",
                text_count(trace->damaged_zones).text, text_count(trace->damaged_chunks).text);
    trace_close(trace);
    if (status == STATUS_OK && (fflush(stdout) || ferror(stdout))) {
        cli_say("cannot write the output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
