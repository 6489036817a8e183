/* Reads each format back through a reader from elsewhere: protoc, Jansson, sqlite3 and Python. */
#ifndef TANDEM_TESTS_EXPORT_READERS_H
#define TANDEM_TESTS_EXPORT_READERS_H

#include <jansson.h>

#include "tests/support/support.h"

/* Each writes to `rows` a line for each zone: "name|start|end", with no end if it is unfinished.
 * Frames count as zones in the timeline formats. Those fail the test where slices on one track
 * overlap or a flow has only one end, and return the number of flows. */
size_t read_perfetto(const char *path, FILE *rows);
size_t read_chrome(const char *path, FILE *rows);
size_t read_sqlite(const char *path, FILE *rows);
size_t read_csv(const char *path, FILE *rows);

void write_row(FILE *rows, const char *name, int64_t start_ns, int64_t end_ns, bool unfinished);

/* The events of a Chrome trace, until the end of the test. */
json_t *chrome_events(const char *path);

#endif
