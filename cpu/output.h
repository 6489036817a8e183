/* The file that this process writes. */
#ifndef TANDEM_CPU_OUTPUT_H
#define TANDEM_CPU_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>

/* Takes `name`, or with NULL the environment's. Returns whether there is one. */
bool output_configure(const char *name);

/* Creates the file, never over an existing one. False, after saying why, if it cannot. */
bool output_create(uint64_t instance);
const char *output_path(void);

/* A descriptor for appending, or -1 with errno set. It is checked at every call, and the file
 * opened again, because a program may close descriptors that it did not open. */
int output_descriptor(void);

/* Returns ENOSPC if `bytes` more would leave the disk with too little for the program's own files,
 * and otherwise 0. */
int output_check(uint64_t bytes);

void output_close(void);

#endif
