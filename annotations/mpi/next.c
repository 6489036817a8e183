#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "annotations/mpi/mpi.h"

struct loaded_object {
    size_t skip;
    char path[PATH_MAX];
};

static int take_object(struct dl_phdr_info *info, size_t, void *context)
{
    struct loaded_object *object = context;
    if (object->skip--)
        return 0;
    snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
    return 1;
}

/* One object at a time, because dlopen() must not be called under dl_iterate_phdr()'s lock. */
static void *find_in_any_object(const char *name, const void *ours)
{
    for (size_t index = 0;; index++) {
        struct loaded_object object = {.skip = index};
        if (!dl_iterate_phdr(take_object, &object))
            return NULL;
        void *handle = *object.path ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *found = handle ? dlsym(handle, name) : NULL;
        if (found && found != ours)
            return found; /* the handle is kept, so that the address stays good */
        if (handle)
            dlclose(handle);
    }
}

void *mpi_find(const char *name, const void *ours)
{
    int saved_errno = errno;
    void *found = dlsym(ours ? RTLD_NEXT : RTLD_DEFAULT, name);
    if (!found)
        found = find_in_any_object(name, ours);
    dlerror();
    errno = saved_errno;
    return found;
}
