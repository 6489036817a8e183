/* Gets the OpenCL layer into the program, whichever loader it has. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpu/opencl/layer/environment.h"
#include "tool/cli/attach.h"
#include "tool/cli/cli.h"

#define LOADER "libOpenCL.so.1"
#define LAYERS_VARIABLE "OPENCL_LAYERS"
#define DRIVERS_VARIABLE "OCL_ICD_FILENAMES"

/* Some programs ask for the loader by the name that is meant for the linker. */
static const char *const loader_names[] = {LOADER, "libOpenCL.so"};

static char *stand_in_folder;
static char *silent_loader; /* it runs no layer, and does not open the witness either */

/* No call says which variables a loader reads, but it has to hold their names. */
static bool reads_variable(const char *path, const char *name)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *contents = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (contents == MAP_FAILED)
        return false;
    bool found = memmem(contents, size, name, strlen(name) + 1);
    munmap(contents, size);
    return found;
}

/* The loader that a program gets unless it brings its own, or NULL. */
static char *default_loader(void)
{
    void *library = dlopen(LOADER, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return NULL;
    struct link_map *map;
    char *path = dlinfo(library, RTLD_DI_LINKMAP, &map) ? NULL : realpath(map->l_name, NULL);
    dlclose(library);
    return path;
}

/* The first loader on the library path that runs layers, or NULL. */
static char *layered_loader(void)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
        return NULL;
    Dl_serinfo *search = allocate(1, MAX(size.dls_size, sizeof size));
    *search = size;
    char *found = NULL;
    if (!dlinfo(self, RTLD_DI_SERINFO, search))
        for (const Dl_serpath *folder = search->dls_serpath, *end = folder + search->dls_cnt;
             !found && folder < end; folder++) {
            char *path = text_format("%s/" LOADER, folder->dls_name);
            if (reads_variable(path, LAYERS_VARIABLE))
                found = realpath(path, NULL);
            free(path);
        }
    free(search);
    return found;
}

/* Through a folder that holds nothing else, so that no other library changes. Unlike LD_PRELOAD,
 * this does nothing to a program that does not use OpenCL. */
static bool stand_in(const char *loader, const char *scratch)
{
    stand_in_folder = text_format("%s/opencl", scratch);
    bool linked = !strpbrk(scratch, ":;$") && !mkdir(stand_in_folder, 0755);
    for (size_t i = 0; linked && i < COUNT_OF(loader_names); i++) {
        char *link = text_format("%s/%s", stand_in_folder, loader_names[i]);
        linked = !symlink(loader, link);
        free(link);
    }
    if (linked) {
        attach_add_to_list("LD_LIBRARY_PATH", stand_in_folder, true);
        /* ocl-icd would reorder the platforms, and the program might choose another. */
        setenv("OCL_ICD_PLATFORM_SORT", "none", 0);
    }
    return linked;
}

/* NVIDIA's loader ignores layers, and the CUDA toolkit puts it ahead of the system's. */
static void replace_loader(const char *scratch)
{
    char *loader = default_loader(), *layered = NULL;
    if (loader && !reads_variable(loader, LAYERS_VARIABLE)) {
        layered = layered_loader();
        bool finds_drivers =
            layered && (!getenv(DRIVERS_VARIABLE) || reads_variable(layered, DRIVERS_VARIABLE));
        if (!(finds_drivers && stand_in(layered, scratch)) &&
            !reads_variable(loader, DRIVERS_VARIABLE))
            silent_loader = text_format("%s", loader);
    }
    FREE_ALL(loader, layered);
}

static void attach(const struct attach_paths *paths)
{
    char *layer = text_format("%s/" LAYER_FILE, paths->libraries);
    if (access(layer, R_OK) || strchr(layer, ':')) {
        cli_say("OpenCL will not be traced: %s %s", layer,
                strchr(layer, ':') ? "has a colon in its path" : "is missing");
    } else {
        replace_loader(paths->scratch);
        /* First is next to the driver: the user's own layers see the calls they would have seen. */
        attach_add_to_list(LAYERS_VARIABLE, layer, true);
        const char *layers = getenv(LAYERS_VARIABLE);
        setenv(LAYERS_COPY_VARIABLE, layers ? layers : "", 1);
        char *witness = text_format("%s/" WITNESS_FILE, paths->libraries);
        attach_add_to_list(DRIVERS_VARIABLE, witness, false);
        free(witness);
    }
    free(layer);
}

static void review(const struct attach_paths *)
{
    if (silent_loader)
        cli_say(
            "OpenCL calls, if there were any, were not traced: %s ignores layers; " LOADER_ADVICE,
            silent_loader);
    FREE_ALL(stand_in_folder, silent_loader);
}

const struct attachment attach_opencl = {attach, review};
