/* How `tandem record` gets its collectors into a program that was not built with them. */
#ifndef TANDEM_TOOL_CLI_ATTACH_H
#define TANDEM_TOOL_CLI_ATTACH_H

#include "trace/trace.h"

/* All absolute. The build tree has the same layout as the installed one. */
struct attach_paths {
    const char *libraries; /* PREFIX/lib */
    const char *parts;     /* the folder that the program's processes write their parts to */
    const char *scratch;   /* an empty folder, which is removed afterwards with all that is in it */
};

struct attachment {
    /* Sets the environment that the program is about to inherit. */
    void (*attach)(const struct attach_paths *paths);
    /* May be NULL. Called when the program has ended, before the parts are merged, to say what
     * the user should know. */
    void (*review)(const struct attach_paths *paths);
};

/* The absolute path of one that starts at the command's folder. The caller frees it. */
char *attach_beside_command(const char *relative);

void attach_all(const char *parts);
/* Reviews each collector, if the program started, and frees what attach_all() made. */
void attach_finish(bool started);

/* Puts `entry` first or last in the colon-separated list that the variable `name` holds, unless it
 * is there already. */
void attach_add_to_list(const char *name, const char *entry, bool first);

#endif
