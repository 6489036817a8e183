/* CUDA's driver loads the library that CUDA_INJECTION64_PATH names when it initialises. */
#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include "tool/cli/attach.h"
#include "tool/cli/cli.h"
#include "trace/parts.h"

#define VARIABLE "CUDA_INJECTION64_PATH"
#define LIBRARY "libtandem-cuda.so.1"

static void attach(const struct attach_paths *paths)
{
    char *library = text_format("%s/" LIBRARY, paths->libraries);
    const char *other = getenv(VARIABLE);
    if (other && *other && strcmp(basename(other), LIBRARY) != 0)
        cli_say("CUDA kernels are not recorded: " VARIABLE " already names %s", other);
    else if (access(library, R_OK))
        cli_say("CUDA kernels are not recorded: %s is missing", library);
    else
        setenv(VARIABLE, library, 1);
    free(library);
}

/* With no driver nothing loads the library, so it cannot say this itself. */
static void review(const struct attach_paths *paths)
{
    char *trace = text_copy(bytes_of(paths->parts, strlen(paths->parts) - strlen(PARTS_SUFFIX)));
    glob_t parts = parts_list(trace);
    bool recorded = parts.gl_pathc > 1; /* one is the command's own, of the threads' CPU time */
    if (!recorded && !dlopen("libcuda.so.1", RTLD_LAZY))
        cli_say("if the program uses CUDA: there is no NVIDIA driver (libcuda.so.1) to record");
    globfree(&parts);
    free(trace);
}

const struct attachment attach_cuda = {attach, review};
