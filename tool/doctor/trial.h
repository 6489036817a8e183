/* One run of the probe under `tandem record`. */
#ifndef TANDEM_TOOL_DOCTOR_TRIAL_H
#define TANDEM_TOOL_DOCTOR_TRIAL_H

#include "tool/doctor/probe.h"
#include "trace/query.h"

typedef ARRAY(char *) lines;

struct trial {
    enum probe_result result;
    struct trace *trace; /* NULL if there is none, and then the result is PROBE_FAILED */
    lines said;          /* about the subject, by the probe, the collectors and `record` */
    char *path;
};

struct trial trial_run(const char *probe, const char *subject);
void trial_end(struct trial *trial);

void lines_free(lines *list);

#endif
