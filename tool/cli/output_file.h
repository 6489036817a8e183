/* An output file that appears whole or not at all. One at a time. */
#ifndef TANDEM_TOOL_CLI_OUTPUT_FILE_H
#define TANDEM_TOOL_CLI_OUTPUT_FILE_H

#include <stdio.h>

/* Whether it is a device, a pipe or the like, which is written to directly. */
bool output_file_is_special(const char *path);

/* NULL, after saying why, if it cannot be written or if it would replace a trace. */
FILE *output_file_open(const char *path);

/* Where the open file is until it is put in place; "" if there is none, or it is special. */
const char *output_file_partial_path(void);

/* Puts the file in place if `error` is 0, and otherwise removes it. Returns 0 or an errno value. */
int output_file_close(FILE *file, int error);

#endif
