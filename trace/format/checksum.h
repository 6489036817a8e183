/* XXH3, compiled once. */
#ifndef TANDEM_FORMAT_CHECKSUM_H
#define TANDEM_FORMAT_CHECKSUM_H

#include "trace/format/bytes.h"

uint64_t checksum_of(struct bytes bytes);

#endif
