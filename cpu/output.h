/* The file that this process writes. */
#ifndef TANDEM_CPU_OUTPUT_H
#define TANDEM_CPU_OUTPUT_H

#include <stdint.h>

/* Takes `name`, or with NULL the environment's. Returns whether there is one. */
bool output_configure(const char *name);

/* Creates the file, never over an existing one. False, after saying why, if it cannot. */
bool output_create(uint64_t instance);
const char *output_path(void);

/* A descriptor for appending, or -1 with errno set. It is checked at every call, and the file
 * opened again, because a program may close descriptors that it did not open. */
int output_descriptor(void);

/* Gives the calling thread descriptors of its own: the file's, which the program then cannot close
 * or replace, and none of the program's. */
void output_make_private(void);

bool output_is_deleted(void);
void output_close(void);

#endif
