/* Which zones a thread was in at given times, each with the whole path of zones around it.
 *
 * Questions are gathered and answered in bulk, from only the pieces that they touch. A thread is
 * read backwards: zones are stored as they end, so that way each comes before those inside it. */
#ifndef TANDEM_TOOL_ANALYSIS_PROBES_H
#define TANDEM_TOOL_ANALYSIS_PROBES_H

#include "tool/analysis/paths.h"

/* Visits the thread's zones that overlap the window, each with the path of its parent. */
void paths_each_zone(struct paths *paths, const struct trace_track *thread,
                     struct trace_window window,
                     void (*visit)(void *context, const struct trace_batch *batch,
                                   const struct trace_zone *zone, uint32_t parent),
                     void *context);

/* A question: what ran from `from_ns` up to `to_ns`? The rest is the asker's. */
struct probe {
    int64_t from_ns, to_ns;
    int64_t ns, other_ns;
    uint32_t kind, tag;
    /* Where several such probes cover a stretch, one of them is answered for all, with their times
     * and counts added up. In a call that presents, each is answered. */
    bool pooled;
};

/* A stretch of one thread. */
struct stretch {
    const struct trace_track *track;
    int64_t start_ns, end_ns;
};

/* Stretches of a probe with the same path. Only those under PART_SHORT_NS are ever put together,
 * and never the probe's first or last. */
struct probe_part {
    struct stretch example;
    int64_t ns;
    uint64_t count;
    uint32_t path;
};
#define PART_SHORT_NS 10000

/* A probe's parts cover it. */
typedef void probe_answer(void *context, const struct probe *probe, const struct probe_part *part);

struct probes *probes_create(struct paths *paths, probe_answer *answer, void *context);

/* May answer earlier probes. A NULL thread is in no zone. Fastest in order of `to_ns`. */
void probes_add(struct probes *probes, const struct trace_track *thread, struct probe probe);

/* Answers those that are left, and frees `probes`. */
void probes_finish(struct probes *probes);

#endif
