/* A zone's edges, written to a stream that the caller holds. */
#ifndef TANDEM_CPU_ZONE_H
#define TANDEM_CPU_ZONE_H

#include "cpu/stream.h"

/* Returns the tag, or 0 if the zone was dropped. `name.data` is NULL if it has no run-time name. */
uint32_t zone_begin_in(struct stream *stream, tandem_site *site, struct bytes name);
void zone_end_in(struct stream *stream, uint32_t tag);

#endif
