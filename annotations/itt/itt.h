/* What the parts of the ITT collector share. The layouts are Intel's, since a program makes its
 * own handles until the collector has been loaded.
 *
 *   core.c     the entry point, handles, clocks and pausing
 *   tasks.c    tasks, regions, events, markers and metadata
 *   events.c   counters, frames and heaps
 *   sync.c     sync objects
 *   advisor.c  Advisor's annotations */
#ifndef TANDEM_ANNOTATIONS_ITT_ITT_H
#define TANDEM_ANNOTATIONS_ITT_ITT_H

#include "annotations/common/ranges.h"

struct itt_domain {
    int flags; /* the program's calls do nothing while it is 0 */
    const char *name;
    void *wide_name;
    int spare;
    struct label *_Atomic label; /* the collector's; starts as NULL */
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    int spare;
    struct label *_Atomic last_range; /* the collector's; starts as NULL */
    struct itt_string *next;
};

struct itt_id {
    uint64_t words[3]; /* all zero: none */
};

struct itt_clock;

/* A function under its name, less "__itt_". A table ends with a NULL name. */
struct itt_entry {
    const char *name;
    void (*function)(void);
};
#define ITT_ENTRY(name, function) {#name, (void (*)(void))(function)}

extern const struct itt_entry itt_task_entries[], itt_event_entries[], itt_sync_entries[],
    itt_spin_entries[], itt_advisor_entries[];

struct label *itt_domain_label_slow(struct itt_domain *domain);

static inline struct label *itt_domain_label(struct itt_domain *domain)
{
    struct label *label =
        domain ? atomic_load_explicit(&domain->label, memory_order_acquire) : NULL;
    return TANDEM_LIKELY(label) ? label : itt_domain_label_slow(domain);
}

static inline struct bytes itt_text(const struct itt_string *string)
{
    return recorder_text(string && string->text ? string->text : "(unnamed)", TANDEM_STRLEN);
}

/* The field for a metadata or counter type. Its kind is 0 if the type is unknown. */
struct payload_field itt_field(int type, const char *name);

/* A time on a clock of the program's, in the recorder's ticks. 0, meaning now, for a NULL clock. */
uint64_t itt_clock_ticks(const struct itt_clock *clock, uint64_t timestamp);

/* Recording is paused while any of these holds. Each call adds `change` to a count. */
enum itt_pause_reason {
    PAUSED_BY_CALL,
    PAUSED_BY_ADVISOR,
    PAUSED_FOR_GOOD,
    PAUSE_REASONS
};
void itt_change_pause(enum itt_pause_reason reason, int change);

#endif
