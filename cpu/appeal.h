/* The recorder's side of trace/format/broker.h. No socket is opened until something has failed. */
#ifndef TANDEM_CPU_APPEAL_H
#define TANDEM_CPU_APPEAL_H

#include "trace/format/broker.h"

/* Reads the environment. */
void appeal_configure(void);

/* Has `tandem record` create this instance's part. Returns a descriptor for appending, or -1. */
int appeal_for_part(uint64_t instance);

/* Tells `tandem record`, if it is there, why this process does not record. */
void appeal_report(const char *reason);

#endif
