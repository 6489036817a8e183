/* How zones are named and told apart in results: --rename and --group-by. */
#ifndef TANDEM_TOOL_ANALYSIS_GROUPING_H
#define TANDEM_TOOL_ANALYSIS_GROUPING_H

#include <regex.h>

#include "trace/query.h"

enum group_by {
    GROUP_NONE,
    GROUP_PARENT, /* the zone around it; for GPU work, the CPU zone that launched it */
    GROUP_SIZE,   /* its bytes, its launch's dimensions, or its value */
    GROUP_RANK
};

struct rename {
    regex_t pattern;
    const char *text;
};

/* Zero-initialised changes nothing. */
struct grouping {
    ARRAY(struct rename *) renames;
    enum group_by by;
};

/* Adds REGEX=TEXT, split at its last "=". `rule` must outlive the grouping. Returns NULL, or what
 * is wrong with it, which the caller frees. */
char *grouping_add_rename(struct grouping *grouping, const char *rule);
void grouping_free(struct grouping *grouping);

/* Appends the name, after each rule in turn has replaced all its matches. */
void grouping_append_name(const struct grouping *grouping, struct buffer *out, struct bytes name);

/* Appends the size or rank of a zone with these attributes, if that is what groups them. */
void grouping_append_group(const struct grouping *grouping, struct buffer *out,
                           const struct trace_process *process, struct bytes attributes);

/* The number under `key` in a zone's attributes, or 0. */
uint64_t attribute_number(struct bytes attributes, const char *key);

/* What a name says about a zone. */
bool name_is_gpu_call(struct bytes name); /* a call of CUDA, OpenCL or Vulkan */
bool name_is_present(struct bytes name);  /* a call that waits for the display */
bool name_is_mpi_call(struct bytes name);
bool name_is_nccl_kernel(struct bytes name);

#endif
