/* The recorder's heap_resize(). It does not use malloc: a thread may wait for the drain while it
 * holds the allocator's lock. Callers have signals blocked. */
#ifndef TANDEM_CPU_HEAP_H
#define TANDEM_CPU_HEAP_H

/* In a forked child: drops the free lists, which another thread may have been changing. */
void heap_after_fork(void);

#endif
