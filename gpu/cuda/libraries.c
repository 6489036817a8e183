#include "gpu/cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/format/bytes.h"

struct driver driver;
struct cupti cupti;

static char reason[PATH_MAX + 256];

struct symbol {
    const char *name;
    void *slot;
};

#define SPELLING(name) #name
#define DRIVER_SYMBOL(name) {SPELLING(name), &driver.name},
#define CUPTI_SYMBOL(name) {SPELLING(name), &cupti.name},

static const char *load_error(void)
{
    snprintf(reason, sizeof reason, "%s", dlerror());
    return reason;
}

static const char *resolve(void *library, const struct symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) {
            snprintf(reason, sizeof reason, "%s is missing: CUDA 12 or later is needed",
                     symbols[i].name);
            return reason;
        }
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return NULL;
}

const char *driver_load(void)
{
    static const struct symbol symbols[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return library ? resolve(library, symbols, COUNT_OF(symbols)) : load_error();
}

/* Python wheels may rename the file, so only the start of its name is compared. */
static int find_loaded(struct dl_phdr_info *module, size_t, void *path)
{
    const char *name = basename(module->dlpi_name);
    if (strncmp(name, "libcupti.", 9) != 0 && strncmp(name, "libcupti-", 9) != 0)
        return 0;
    return snprintf(path, PATH_MAX, "%s", module->dlpi_name);
}

/* A CUPTI works with drivers of its own major version and later ones. */
static void *open_installed(void)
{
    const char *home = secure_getenv("CUDA_HOME");
    home = home && *home ? home : "/usr/local/cuda";
    const char *const folders[][2] = {
        {"", ""}, {home, "/lib64/"}, {home, "/extras/CUPTI/lib64/"}, {BUILD_CUPTI_FOLDER, "/"}};
    int version = 0;
    driver.cuDriverGetVersion(&version);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        for (int major = MIN(version / 1000, 13); major >= 12; major--) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s%slibcupti.so.%d", folders[i][0], folders[i][1], major);
            void *library = dlopen(path, RTLD_NOW);
            if (library)
                return library;
        }
    return NULL;
}

const char *cupti_load(void)
{
    static const struct symbol symbols[] = {CUPTI_FUNCTIONS(CUPTI_SYMBOL)};
    char loaded[PATH_MAX];
    const char *path = secure_getenv("TANDEM_CUPTI");
    if (path && !strcmp(path, "off"))
        return "TANDEM_CUPTI is off";
    if (!path || !*path)
        path = dl_iterate_phdr(find_loaded, loaded) ? loaded : NULL;
    void *library = path ? dlopen(path, RTLD_NOW) : open_installed();
    if (library)
        return resolve(library, symbols, COUNT_OF(symbols));
    return path ? load_error() : "no libcupti for this driver was found; set TANDEM_CUPTI to one";
}
