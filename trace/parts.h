/* The folder beside a trace in which each process under `tandem record` writes its own file.
 * Until they are merged, the parts are read as if they were in the trace. */
#ifndef TANDEM_TRACE_PARTS_H
#define TANDEM_TRACE_PARTS_H

#include <glob.h>

/* The part that `record` itself writes. */
#define PARTS_OWN_NAME "usage.tandem"

/* Creates the folder, and keeps others from merging it until the descriptor that is returned goes
 * to parts_finish(). `replace` discards the parts of an earlier recording. Returns -1 if it cannot,
 * with errno set: to EBUSY if another recording has the folder, to EEXIST if one left parts in it.
 */
int parts_begin(const char *trace_path, bool replace);

/* Appends the parts whose processes have ended to the trace, and removes the folder if that was
 * all of them. Returns 0 or an errno value; a part that was not merged stays where it is. */
int parts_finish(const char *trace_path, int held);

/* For a reader: merges what has ended, unless `record` is running, and keeps the trace and its
 * parts where they are until the descriptor has been closed. Returns -1 if there is no folder. */
int parts_hold(const char *trace_path);

/* Lists the parts; free the list with globfree(). */
glob_t parts_list(const char *trace_path);

#endif
