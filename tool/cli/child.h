/* Runs the recorded program, so that it behaves as if it had been started directly. */
#ifndef TANDEM_TOOL_CLI_CHILD_H
#define TANDEM_TOOL_CLI_CHILD_H

#include <stdint.h>
#include <sys/types.h>

/* Returns the pid, or -1 with errno set. From here on, the signals that would end this process
 * are held for child_wait(). */
pid_t child_start(char *const *command);

/* Passes on the signals that are sent to this process until the child ends, but not those that
 * the child got too. Returns its wait status. Meanwhile it calls `tick`, which returns the
 * nanoseconds until its next call, and calls it once more when the child has ended but can still be
 * seen in /proc. */
int child_wait(pid_t child, int64_t (*tick)(void *context), void *context);

/* The exit status that stands for the child's. After an interrupt it does not return, but dies of
 * SIGINT too, which is what stops a shell's loop. */
int child_exit_status(int wait_status);

#endif
