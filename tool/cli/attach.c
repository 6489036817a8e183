#include "tool/cli/attach.h"

#include <libgen.h>
#include <sys/stat.h>

extern const struct attachment attach_annotations;
extern const struct attachment attach_cuda;
extern const struct attachment attach_mpi;
extern const struct attachment attach_opencl;
extern const struct attachment attach_vulkan;

/* Each collector that was built. */
static const struct attachment *const attachments[] = {
    &attach_annotations,
#if ATTACH_CUDA
    &attach_cuda,
#endif
#if ATTACH_OPENCL
    &attach_opencl,
#endif
#if ATTACH_VULKAN
    &attach_vulkan,
#endif
    &attach_mpi,         NULL,
};

static struct attach_paths paths;

char *attach_beside_command(const char *relative)
{
    char *command = realpath("/proc/self/exe", NULL);
    char *path = text_format("%s/%s", command ? dirname(command) : ".", relative);
    char *plain = realpath(path, NULL);
    FREE_ALL(command, plain ? path : NULL);
    return plain ? plain : path;
}

void attach_all(const char *parts)
{
    paths = (struct attach_paths){attach_beside_command(BIN_TO_LIBRARIES), parts,
                                  text_format("%s/" PARTS_SCRATCH, parts)};
    mkdir(paths.scratch, 0755);
    for (size_t i = 0; attachments[i]; i++)
        attachments[i]->attach(&paths);
}

void attach_finish(bool started)
{
    for (size_t i = 0; started && attachments[i]; i++)
        if (attachments[i]->review)
            attachments[i]->review(&paths);
    FREE_ALL((void *)paths.libraries, (void *)paths.scratch);
}

void attach_add_to_list(const char *name, const char *entry, bool first)
{
    const char *list = getenv(name);
    if (!list || !*list) {
        setenv(name, entry, 1);
        return;
    }
    char *fenced_list = text_format(":%s:", list), *fenced_entry = text_format(":%s:", entry);
    char *joined = text_format("%s:%s", first ? entry : list, first ? list : entry);
    if (!strstr(fenced_list, fenced_entry))
        setenv(name, joined, 1);
    FREE_ALL(fenced_list, fenced_entry, joined);
}
