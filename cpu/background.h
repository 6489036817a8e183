/* Tandem's own threads. tandem_recorder_start_thread() starts one. */
#ifndef TANDEM_CPU_BACKGROUND_H
#define TANDEM_CPU_BACKGROUND_H

#include <pthread.h>

/* The same, but the thread calls `prepare` with `argument`, unless it is NULL, before the caller
 * goes on. */
int background_start(pthread_t *thread, const char *name, void (*prepare)(void *),
                     void *(*run)(void *), void *argument);

/* Whether the program's threads have all ended by pthread_exit(). The process would then have
 * exited, were it not for ours. */
bool background_is_all_that_runs(void);

void background_after_fork(void);

#endif
