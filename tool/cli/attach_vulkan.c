/* Attaches the Vulkan layer as an implicit one. That leaves VK_LAYER_PATH and VK_INSTANCE_LAYERS to
 * the user, and puts the layer above theirs. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpu/vulkan/layer/entry.h"
#include "tool/cli/attach.h"
#include "tool/cli/cli.h"

/* An empty folder on the loader's search path. Its access time tells whether a loader ran. */
#define TRIPWIRE "vulkan/implicit_layer.d"

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

/* `usual` is what the variable means when it is not set. */
static void add_folder(const char *name, const char *usual, const char *folder, bool first)
{
    if (!is_set(name))
        setenv(name, usual, 1);
    attach_add_to_list(name, folder, first);
}

static void lay_tripwire(const char *scratch)
{
    char *folder = text_format("%s/vulkan", scratch),
         *tripwire = text_format("%s/" TRIPWIRE, scratch);
    const struct timespec never_read[2] = {{0, 0}, {0, UTIME_OMIT}};
    if (!strchr(scratch, ':') && !mkdir(folder, 0700) && !mkdir(tripwire, 0700) &&
        !utimensat(AT_FDCWD, tripwire, never_read, 0))
        add_folder("XDG_DATA_DIRS", "/usr/local/share:/usr/share", scratch, false);
    FREE_ALL(folder, tripwire);
}

static void attach(const struct attach_paths *paths)
{
    if (is_set(LAYER_OFF_VARIABLE))
        return;
    char *root = text_format("%s/tandem", paths->libraries);
    char *manifests = text_format("%s/vulkan/implicit_layer.d", root);
    add_folder("XDG_CONFIG_DIRS", "/etc/xdg", root, false);
    /* Newer loaders look nowhere else when this is set. */
    if (is_set("VK_IMPLICIT_LAYER_PATH"))
        attach_add_to_list("VK_IMPLICIT_LAYER_PATH", manifests, true);
    /* A filter such as ~implicit~ is meant for the user's other layers. */
    if (is_set("VK_LOADER_LAYERS_DISABLE")) {
        const char *enabled = getenv("VK_LOADER_LAYERS_ENABLE");
        char *list = text_format(LAYER_NAME "%s%s", enabled ? "," : "", enabled ? enabled : "");
        setenv("VK_LOADER_LAYERS_ENABLE", list, 1);
        free(list);
    }
    lay_tripwire(paths->scratch);
    FREE_ALL(root, manifests);
}

static void review(const struct attach_paths *paths)
{
    char *tripwire = text_format("%s/" TRIPWIRE, paths->scratch);
    char *started = text_format("%s/" LAYER_STARTED, paths->scratch);
    struct stat status;
    bool loader_ran = !stat(tripwire, &status) && status.st_atime;
    if (stat(started, &status) && loader_ran)
        cli_say("the program loaded Vulkan, but Tandem's layer never started. If it should have "
                "GPU zones, see that it is a 64-bit program, keeps %s/tandem in XDG_CONFIG_DIRS, "
                "and does not set VK_LOADER_LAYERS_DISABLE; VK_LOADER_DEBUG=layer shows what the "
                "loader did with " LAYER_NAME,
                paths->libraries);
    FREE_ALL(tripwire, started);
}

const struct attachment attach_vulkan = {attach, review};
