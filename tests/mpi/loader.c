/* Runs a plugin's main() as Python runs a module: its libraries stay out of the global scope. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = plugin ? dlsym(plugin, "main") : NULL;
    return run ? run(argc - 1, argv + 1) : 2;
}
