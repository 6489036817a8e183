/* Numbers a process's series, plots or pools by their names, from 0 in order of appearance. */
#ifndef TANDEM_TOOL_ANALYSIS_NAMES_H
#define TANDEM_TOOL_ANALYSIS_NAMES_H

#include "trace/format/dictionary.h"
#include "trace/trace.h"

struct name_numbers {
    const struct trace_process *process;
    const char *unnamed; /* the name of site 0 */
    uint32_t *by_site;   /* plus one */
    struct dictionary names;
};

static inline const char *name_of(const struct name_numbers *numbers, uint32_t site)
{
    return site ? trace_site(numbers->process, site)->name : numbers->unnamed;
}

static inline uint32_t name_number(struct name_numbers *numbers, uint32_t site)
{
    if (!numbers->by_site)
        numbers->by_site = allocate(numbers->process->sites.count, sizeof *numbers->by_site);
    /* Site 0 stays apart from one that happens to have its name, by the NUL in its key. */
    if (!numbers->by_site[site])
        numbers->by_site[site] = dictionary_add(
            &numbers->names, site ? bytes_of_text(name_of(numbers, site)) : bytes_of("", 1));
    return numbers->by_site[site] - 1;
}

static inline void name_numbers_free(struct name_numbers *numbers)
{
    free(numbers->by_site);
    dictionary_free(&numbers->names);
}

#endif
