/* Runs one instance of a site on simulated cores. */
#ifndef TANDEM_TOOL_ANALYSIS_SUITABILITY_SCHEDULE_H
#define TANDEM_TOOL_ANALYSIS_SUITABILITY_SCHEDULE_H

#include "tool/analysis/suitability.h"

/* A serial run is a list of these: some work, and then an action. */
struct step {
    uint32_t work_ns;
    uint32_t action : 3;
    uint32_t argument : 29;
};
#define STEP_ARGUMENT_MAX ((1 << 29) - 1)

enum step_action {
    STEP_NOTHING, /* argument: work that is too long for a step, in units of 2^32 ns */
    STEP_SITE,
    STEP_SITE_END,
    STEP_TASK, /* argument: how many steps later its end is */
    STEP_TASK_END,
    STEP_ACQUIRE, /* argument: the lock, from 0. No task takes a lock that it holds */
    STEP_RELEASE
};

/* Holds memory between runs. */
struct scheduler;
struct scheduler *scheduler_create(void);
void scheduler_destroy(struct scheduler *scheduler);

struct machine {
    unsigned cores;
    struct overheads overheads;
    bool ignores_locks;
};

/* `site` is a STEP_SITE, and what follows it up to its end is balanced. Returns how long it takes.
 */
int64_t scheduler_run(struct scheduler *scheduler, const struct step *site, struct machine machine);

#endif
