/* Stands in for the recorder and the labels under the NVTX collector's payload code. The real ones
 * keep all that they are given for good; this forgets it between inputs. */
#ifndef TANDEM_TESTS_COLLECTOR_DOUBLE_H
#define TANDEM_TESTS_COLLECTOR_DOUBLE_H

#include "tests/fuzz/unpacked.h"

/* The notes that the collector has written. */
extern unpacked_trace collector_notes;

void collector_forget(void);
void collector_not_reached(void);

#endif
