/* MPI has no way to load a tool, so the library that wraps its calls is preloaded. */
#include "tool/cli/attach_mpi.h"

#include <unistd.h>

#include "annotations/mpi/environment.h"
#include "tool/cli/attach.h"
#include "tool/cli/cli.h"

static bool wanted;

void attach_mpi_option(const char *value)
{
    static const char *const choices[] = {"sync", "no-sync", NULL};
    wanted = true;
    if (value && cli_choice("--mpi", value, choices))
        setenv(MPI_NO_SYNC_VARIABLE, "1", 1);
}

static void attach(const struct attach_paths *paths)
{
    if (!wanted)
        return;
    /* A program built with AddressSanitizer would refuse to start after a preloaded library. */
    attach_add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    char *library = text_format("%s/" MPI_LIBRARY, paths->libraries);
    if (access(library, R_OK)) {
        cli_say("MPI calls are not recorded: %s is missing", library);
    } else if (strchr(library, ' ')) { /* at which LD_PRELOAD splits */
        attach_add_to_list("LD_LIBRARY_PATH", paths->libraries, false);
        attach_add_to_list("LD_PRELOAD", MPI_LIBRARY, false);
    } else {
        attach_add_to_list("LD_PRELOAD", library, false);
    }
    free(library);
}

const struct attachment attach_mpi = {attach, NULL};
