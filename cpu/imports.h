/* Redirects the calls that loaded modules make to functions in other modules. */
#ifndef TANDEM_CPU_IMPORTS_H
#define TANDEM_CPU_IMPORTS_H

#include <stddef.h>

struct import {
    const char *name;
    void (*replacement)(void);
};

/* Rewrites the program's table of imports, and with `libraries` that of each library but this one,
 * whose calls still reach the originals. No library may be half loaded then. */
void imports_redirect(const struct import *imports, size_t count, bool libraries);

#endif
