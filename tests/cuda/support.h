/* Records the workload on the double. */
#ifndef TANDEM_TESTS_CUDA_SUPPORT_H
#define TANDEM_TESTS_CUDA_SUPPORT_H

#include "tests/support/support.h"

#define SPIN "spin(unsigned long long, unsigned long long*)"

#define ON_DOUBLE "env -u CUDA_INJECTION64_PATH LD_LIBRARY_PATH=" DOUBLE_FOLDER " "

/* How a program is recorded, into t.tandem. */
#define UNMODIFIED "tandem record --force -o t.tandem cuda-plain"
#define ZONED "tandem record --force -o t.tandem cuda-zoned"
#define STANDALONE "TANDEM_OUTPUT=t.tandem cuda-zoned"
#define EVENT_PAIRS "TANDEM_CUPTI=off " STANDALONE

/* `options` are the double's. What the program claims to have done goes to ./claims. */
static inline struct outcome record(const char *how, const char *scenario, const char *options)
{
    return run_ok("rm -f t.tandem; " ON_DOUBLE "CUDA_DOUBLE=%s %s %s >claims", options, how,
                  scenario);
}

static inline void verify(const char *flags)
{
    run_ok("cuda-verify --same-clock %s t.tandem <claims >&2", flags);
}

static inline size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* The GPU zone of that name that is `nth` to start. */
static inline const struct zone *gpu_zone(const struct loaded *loaded, const char *name, size_t nth)
{
    const struct zone *found = NULL;
    for (size_t round = 0; round <= nth; round++) {
        const struct zone *after = found;
        found = NULL;
        for (size_t i = 0; i < loaded->zones.count; i++) {
            const struct zone *zone = &loaded->zones.items[i];
            if (zone->track->kind == TRACK_GPU && !strcmp(zone->name, name) &&
                (!after || zone->start_ns > after->start_ns) &&
                (!found || zone->start_ns < found->start_ns))
                found = zone;
        }
        if (!found) {
            fail_msg("there is no GPU zone %s number %zu", name, round);
            abort();
        }
    }
    return found;
}

#endif
