/* The process's own stream, which holds notes such as the definitions of sites. The drain empties
 * it into every block, so a definition is never later in the file than its first use. */
#ifndef TANDEM_CPU_NOTES_H
#define TANDEM_CPU_NOTES_H

#include "cpu/stream.h"

/* Opens the stream and repeats in it the sites that a parent process defined. The caller holds
 * the session's lock. */
struct spool_stream *notes_open(void);

#endif
