/* The files of page/, which the build puts in the binary. */
#ifndef TANDEM_VIEWER_ASSETS_H
#define TANDEM_VIEWER_ASSETS_H

#include "trace/format/bytes.h"

struct asset {
    const char *name, *type;
    struct bytes content;
};

/* Ends with a NULL name. */
extern const struct asset assets[];

#endif
