#include "cpu/say.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cpu/appeal.h"
#include "cpu/os.h"
#include "cpu/recorder.h"
#include "trace/format/host.h"

static bool configured;
static struct stat first_stderr;

void say_configure(void)
{
    fstat(STDERR_FILENO, &first_stderr);
    configured = true;
}

/* Whether stderr is as it was, or looks redirected: to a log, a pipe, a terminal or stdout. */
static bool takes_messages(void)
{
    struct stat now, out;
    if (fstat(STDERR_FILENO, &now))
        return false;
    return !configured || host_is_same_file(&now, &first_stderr) || S_ISFIFO(now.st_mode) ||
           (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) || isatty(STDERR_FILENO) ||
           (!fstat(STDOUT_FILENO, &out) && host_is_same_file(&now, &out));
}

void tandem_recorder_say(const char *format, ...)
{
    struct os_hush hush = os_hush_begin();
    char line[PATH_MAX + 512] = "tandem: ";
    size_t used = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used - 1, format, arguments);
    va_end(arguments);
    used = strlen(line);
    line[used++] = '\n';
    if (takes_messages())
        (void)!write(STDERR_FILENO, line, used);
    os_hush_end(&hush);
}

void say_not_recording(const char *format, ...)
{
    char reason[BROKER_REASON_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    tandem_recorder_say("not recording: %s", reason);
    appeal_report(reason);
}
