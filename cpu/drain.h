/* The threads that move records from the spool to the file, and when they run. Where a process
 * can have none, the threads that record stand in for them. */
#ifndef TANDEM_CPU_DRAIN_H
#define TANDEM_CPU_DRAIN_H

#include <stdint.h>

/* Allocates, if `with_threads`. */
void drain_start(bool with_threads);
bool drain_is_running(void);
bool drain_has_threads(void);

/* The id of one of the threads, or 0. */
uint32_t drain_thread_id(void);

/* Ends the threads, until the kernel counts them no more, and returns whether there were any.
 * Signals stay blocked until drain_return(), which has to follow. */
bool drain_leave(void);
void drain_return(bool with_threads);

/* For a thread that holds no lock, when the drain has no threads: does their work if it is due or
 * `urgent`. Returns the ticks that this took. */
__attribute__((cold)) uint64_t drain_stand_in(bool urgent);

/* A busy drain polls, which is cheaper for producers than a system call to wake it. */
void drain_wake_if_idle(void);
void drain_wake(void);

/* Has sink_say_failure() called on a thread that has the program's stderr. */
void drain_wake_watcher(void);

/* Writes everything that has been published, closes the trace and ends the threads. Returns
 * whether the file is complete. */
bool drain_finish(void);

void drain_after_fork(void);

#endif
