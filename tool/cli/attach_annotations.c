/* NVTX and ITT each load the one library that a variable names. */
#include <unistd.h>

#include "tool/cli/attach.h"
#include "tool/cli/cli.h"

#define LIBRARY_FILE "libtandem-annotations.so"

static void point(const char *api, const char *variable, const char *library)
{
    const char *other = getenv(variable);
    if (other && *other && strcmp(basename(other), LIBRARY_FILE) != 0)
        cli_say("%s is not recorded: %s already names %s", api, variable, other);
    else
        setenv(variable, library, 1);
}

static void attach(const struct attach_paths *paths)
{
    char *library = text_format("%s/" LIBRARY_FILE, paths->libraries);
    if (access(library, R_OK)) {
        cli_say("NVTX and ITT are not recorded: %s is missing", library);
    } else {
        point("ITT", "INTEL_LIBITTNOTIFY64", library);
#if ATTACH_NVTX
        point("NVTX", "NVTX_INJECTION64_PATH", library);
#endif
    }
    free(library);
}

const struct attachment attach_annotations = {attach, NULL};
