/* Runs the recorded program, so that it behaves as if it had been started directly. */
#ifndef TANDEM_TOOL_CLI_CHILD_H
#define TANDEM_TOOL_CLI_CHILD_H

#include <sys/types.h>

/* Returns the pid, or -1 with errno set. From here on, the signals that would end this process
 * are held for child_wait(). */
pid_t child_start(char *const *command);

/* Passes on the signals that are sent to this process until the child ends. Returns its wait
 * status. */
int child_wait(pid_t child);

/* The exit status that stands for the child's. After an interrupt it does not return, but dies of
 * SIGINT too, which is what stops a shell's loop. */
int child_exit_status(int wait_status);

#endif
