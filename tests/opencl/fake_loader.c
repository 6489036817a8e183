/* A loader that, like NVIDIA's, tries the drivers that it is told of and knows nothing of layers.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include <CL/cl.h>

__attribute__((visibility("default"))) cl_int clGetPlatformIDs(cl_uint, cl_platform_id *,
                                                               cl_uint *count)
{
    const char *driver = getenv("OCL_ICD_FILENAMES");
    void *library = driver ? dlopen(driver, RTLD_NOW) : NULL;
    /* A real loader would call this, and hang if it led back into a loader. */
    if (library && dlsym(library, "clGetExtensionFunctionAddress"))
        return CL_INVALID_PLATFORM;
    if (library)
        dlclose(library);
    *count = 0;
    return CL_SUCCESS;
}
