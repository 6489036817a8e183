/* Long lists of timed items, such as a plot's points or a lock's holds, that can be read at the
 * detail a screen shows. The items go to a temporary file once there are many; a digest of each
 * few hundred stays in memory. Once filled, a series may be read by many threads. */
#ifndef TANDEM_TOOL_ANALYSIS_SERIES_H
#define TANDEM_TOOL_ANALYSIS_SERIES_H

#include "trace/query.h"

struct series_item {
    int64_t start_ns, end_ns;
    double value;
    uint64_t detail;
};

/* One item, or several that were added one after the other. */
struct series_digest {
    int64_t first_ns, last_ns;
    int64_t busy_ns; /* the sum of their lengths */
    double least, latest;
    struct series_item peak; /* the first with the greatest value */
};

/* Where any number of series keep their items. Zero-initialised is empty. */
struct series_store {
    struct buffer recent; /* what follows the file */
    uint64_t file_size;
    int fd;
    bool has_file, file_failed; /* after a failure, everything stays in memory */
};

struct series_block {
    struct series_digest digest;
    uint64_t offset;
};

/* Zero-initialised is empty. */
struct series {
    ARRAY(struct series_block) blocks;
    ARRAY(struct series_item) tail;
    uint64_t count;
};

void series_add(struct series_store *store, struct series *series, struct series_item item);
void series_free(struct series *series);
void series_store_free(struct series_store *store);

/* Keeps bytes for an item's `detail` to refer to. */
uint64_t series_store_put(struct series_store *store, struct bytes bytes);
struct bytes series_store_get(const struct series_store *store, uint64_t offset,
                              struct buffer *into);

/* Visits what overlaps the window, in the order added. Items that lie within `grain_ns` of each
 * other may come as one digest; below 0, none do. */
void series_walk(const struct series_store *store, const struct series *series,
                 struct trace_window window, int64_t grain_ns,
                 void (*visit)(void *context, const struct series_digest *digest), void *context);

/* In a series that was added in time order: the last item that starts by `ns`, or the first that
 * starts after it. False if there is none. */
bool series_before(const struct series_store *store, const struct series *series, int64_t ns,
                   struct series_item *item);
bool series_after(const struct series_store *store, const struct series *series, int64_t ns,
                  struct series_item *item);

#endif
