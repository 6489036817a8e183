/* An output file that appears whole or not at all. One at a time. */
#ifndef TANDEM_TOOL_CLI_OUTPUT_FILE_H
#define TANDEM_TOOL_CLI_OUTPUT_FILE_H

#include <stdio.h>

/* NULL, after saying why, if it cannot be written or if it would replace a trace. */
FILE *output_file_open(const char *path);

/* Puts the file in place if `error` is 0, and otherwise removes it. Returns 0 or an errno value. */
int output_file_close(FILE *file, int error);

#endif
