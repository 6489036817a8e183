/* Preloaded in sanitized builds. The loader unloads drivers and layers at vkDestroyInstance, after
 * which a sanitizer takes their globals for leaks and cannot tell whose a report is. */
#include <dlfcn.h>

__attribute__((visibility("default"))) int dlclose(void *)
{
    return 0;
}
