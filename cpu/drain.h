/* The threads that move records from the spool to the file, and when they run. */
#ifndef TANDEM_CPU_DRAIN_H
#define TANDEM_CPU_DRAIN_H

#include <stdbool.h>

/* Starts the first thread. Allocates. */
void drain_start(void);
bool drain_is_running(void);

/* A busy drain polls, which is cheaper for producers than a system call to wake it. */
void drain_wake_if_idle(void);
void drain_wake(void);

/* Writes everything that has been published, closes the trace and ends the threads. Returns
 * whether the file is complete. */
bool drain_finish(void);

void drain_after_fork(void);

#endif
