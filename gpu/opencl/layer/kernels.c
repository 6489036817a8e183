/* Sites named after kernels. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/opencl/layer/layer.h"
#include "trace/format/table.h"

enum {
    RECENT_BITS = 6
};

struct named_site {
    tandem_site site;
    char name[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table sites; /* by the name's hash, or the next free key after it */

/* Counts the kernels created at addresses with each hash: a handle may then mean another one. */
static _Atomic uint64_t creations[1 << RECENT_BITS];

tandem_site *site_named(const char *name)
{
    int saved_errno = errno;
    size_t size = strlen(name) + 1;
    uint64_t key = 0;
    for (size_t i = 0; i < size; i++)
        key = (key + (uint8_t)name[i]) * UINT64_C(0x100000001b3);
    pthread_mutex_lock(&mutex);
    struct named_site *named;
    while ((named = table_get(&sites, key)) && strcmp(named->name, name) != 0)
        key++;
    if (!named && (named = malloc(sizeof *named + size))) {
        named->site = (tandem_site){memcpy(named->name, name, size), "", "", 0, 0, 0};
        if (!table_put(&sites, key, named)) {
            free(named);
            named = NULL;
        }
    }
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
    return named ? &named->site : NULL;
}

static __attribute__((noinline)) tandem_site *look_up(cl_kernel kernel)
{
    int saved_errno = errno;
    size_t size = 0;
    tandem_site *site = NULL;
    if (!DRIVER->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size)) {
        char *name = calloc(size + 1, 1);
        if (name && !DRIVER->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL))
            site = site_named(name);
        free(name);
    }
    errno = saved_errno;
    return site;
}

tandem_site *kernel_site(cl_kernel kernel)
{
    static thread_local struct found {
        cl_kernel kernel;
        tandem_site *site;
        uint64_t creations;
    } recent[1 << RECENT_BITS];
    size_t at = handle_hash(kernel, RECENT_BITS);
    uint64_t created = creations[at];
    struct found *found = &recent[at];
    if (TANDEM_UNLIKELY(found->kernel != kernel || found->creations != created))
        *found = (struct found){kernel, look_up(kernel), created};
    return found->site;
}

static cl_kernel note_creation(cl_kernel kernel)
{
    creations[handle_hash(kernel, RECENT_BITS)]++;
    return kernel;
}

static cl_kernel hook_clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    return note_creation(DRIVER->clCreateKernel(program, name, error));
}

static cl_kernel hook_clCloneKernel(cl_kernel kernel, cl_int *error)
{
    return note_creation(DRIVER->clCloneKernel(kernel, error));
}

static cl_int hook_clCreateKernelsInProgram(cl_program program, cl_uint count, cl_kernel *kernels,
                                            cl_uint *count_out)
{
    cl_int result = DRIVER->clCreateKernelsInProgram(program, count, kernels, count_out);
    for (size_t i = 0; kernels && i < COUNT_OF(creations); i++)
        creations[i]++;
    return result;
}

void kernels_hook(cl_icd_dispatch *table)
{
    HOOK(table, clCreateKernel);
    HOOK(table, clCloneKernel);
    HOOK(table, clCreateKernelsInProgram);
}
