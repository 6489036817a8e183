/* What works on this machine, judged from recordings of the probe. */
#ifndef TANDEM_TOOL_DOCTOR_CHECKS_H
#define TANDEM_TOOL_DOCTOR_CHECKS_H

#include "tool/doctor/trial.h"

enum health {
    HEALTH_OK,
    HEALTH_LIMITED, /* it works, but less well than it could */
    HEALTH_ABSENT,  /* this machine or this build does not have it */
    HEALTH_BROKEN   /* it is here, and cannot be recorded */
};

struct diagnosis {
    const char *subject;
    enum health health;
    lines details;   /* the caller frees them */
    const char *fix; /* NULL if there is nothing to mend */
};

size_t checks_count(void);
const char *checks_subject(size_t index);
struct diagnosis checks_run(size_t index, const char *probe);

#endif
