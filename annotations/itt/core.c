/* ITT's entry point, and its handles, clocks and pausing. */
#include "annotations/itt/itt.h"
#include "trace/format/clock.h"

#define PREFIX "__itt_"

enum {
    SCOPE_HOST = 1,
    GROUP_FSYNC = 1 << 5
};

/* One of these is in each executable and shared object that uses ITT. Later members are unused. */
struct itt_module {
    unsigned char magic[8];
    unsigned long major, minor, build;
    long initialized, mutex_initialized, counter;
    pthread_mutex_t mutex;
    void *library, *error_handler, *library_path;
    struct itt_slot {
        const char *name; /* NULL at the end */
        void (**pointer)(void);
        void (*loader)(void), (*fallback)(void);
        int group;
    } *slots;
};

struct itt_clock_info {
    uint64_t ticks_per_second, now;
};

struct itt_clock {
    struct itt_clock_info info;
    void (*read)(struct itt_clock_info *info, void *argument);
    void *argument;
    int spare;
    void *spare_pointer;
    struct itt_clock *next;
    uint64_t read_ticks; /* past the end of Intel's layout: only the collector makes these */
};

/* ---- Handles -------------------------------------------------------------------------------- */

static const char domain_kind[] = "ITT domain", string_kind[] = "ITT string";

struct label *itt_domain_label_slow(struct itt_domain *domain)
{
    struct label *label = label_get(&(struct label_key){
        .kind = domain_kind, .text = recorder_text(domain ? domain->name : NULL, TANDEM_STRLEN)});
    if (domain)
        domain->label = label;
    return label;
}

/* A label's data is its handle. */
static void *handle_named(const char *kind, const char *name, size_t size,
                          void (*fill)(void *handle, const char *name))
{
    if (!name)
        return NULL;
    struct label *label =
        label_get(&(struct label_key){.kind = kind, .text = recorder_text(name, TANDEM_STRLEN)});
    void *handle = atomic_load_explicit(&label->data, memory_order_acquire);
    if (TANDEM_LIKELY(handle) || !label_is_real(label))
        return handle;
    collector_lock();
    if (!label->data && (handle = collector_keep(size))) {
        fill(handle, label->text);
        label->data = handle;
    }
    collector_unlock();
    return label->data;
}

static void fill_domain(void *handle, const char *name)
{
    *(struct itt_domain *)handle = (struct itt_domain){.flags = 1, .name = name};
}

static void fill_string(void *handle, const char *text)
{
    ((struct itt_string *)handle)->text = text;
}

static struct itt_domain *create_domain(const char *name)
{
    return handle_named(domain_kind, name, sizeof(struct itt_domain), fill_domain);
}

static struct itt_string *create_string(const char *text)
{
    return handle_named(string_kind, text, sizeof(struct itt_string), fill_string);
}

struct payload_field itt_field(int type, const char *name)
{
    static const uint8_t types[][2] = {{0, 0},
                                       {FIELD_UNSIGNED, 8},
                                       {FIELD_SIGNED, 8},
                                       {FIELD_UNSIGNED, 4},
                                       {FIELD_SIGNED, 4},
                                       {FIELD_UNSIGNED, 2},
                                       {FIELD_SIGNED, 2},
                                       {FIELD_FLOAT, 4},
                                       {FIELD_FLOAT, 8}};
    const uint8_t *found = types[(size_t)type < COUNT_OF(types) ? type : 0];
    return (struct payload_field){{[FIELD_KIND] = found[0], [FIELD_SIZE] = found[1]}, name, NULL};
}

/* ---- Clocks --------------------------------------------------------------------------------- */

/* Guarded by the collector's lock. */
static struct itt_clock *clocks;
static uint64_t first_ticks, first_ns;

static void read_clock(struct itt_clock *clock)
{
    if (clock->read)
        clock->read(&clock->info, clock->argument);
    clock->read_ticks = tandem_recorder_ticks();
}

static struct itt_clock *create_clock(void (*read)(struct itt_clock_info *, void *), void *argument)
{
    struct itt_clock *clock = collector_keep(sizeof *clock);
    if (!clock)
        return NULL;
    tandem_is_recording(); /* the recorder chooses its clock as it starts */
    collector_lock();
    if (!clocks) {
        clock_read_ns(CLOCK_MONOTONIC_RAW); /* the first call is slow */
        first_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        first_ticks = tandem_recorder_ticks();
    }
    *clock = (struct itt_clock){.read = read, .argument = argument, .next = clocks};
    read_clock(clock);
    clocks = clock;
    collector_unlock();
    return clock;
}

static void reset_clocks(void)
{
    collector_lock();
    for (struct itt_clock *clock = clocks; clock; clock = clock->next)
        read_clock(clock);
    collector_unlock();
}

/* The recorder's rate is measured over at least as long as the time that is being converted. */
uint64_t itt_clock_ticks(const struct itt_clock *clock, uint64_t timestamp)
{
    if (!clock)
        return 0;
    collector_lock();
    uint64_t ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - first_ns, now = tandem_recorder_ticks();
    double seconds = (double)(int64_t)(timestamp - clock->info.now) /
                     (double)MAX(clock->info.ticks_per_second, 1);
    double ticks = (double)clock->read_ticks +
                   seconds * 1e9 * (double)(now - first_ticks) / (double)MAX(ns, 1);
    collector_unlock();
    return ticks >= 1 && ticks < (double)now ? (uint64_t)ticks : now;
}

static uint64_t get_timestamp(void)
{
    tandem_is_recording();
    return tandem_recorder_ticks();
}

/* ---- Pausing -------------------------------------------------------------------------------- */

void itt_change_pause(enum itt_pause_reason reason, int change)
{
    static int counts[PAUSE_REASONS];
    collector_lock();
    int count = MAX(counts[reason] + change, 0);
    counts[reason] = reason == PAUSED_BY_ADVISOR ? count : count > 0;
    if (counts[PAUSED_BY_CALL] || counts[PAUSED_BY_ADVISOR] || counts[PAUSED_FOR_GOOD])
        tandem_pause();
    else
        tandem_resume();
    collector_unlock();
}

static void pause_scoped(int scope)
{
    if (scope & SCOPE_HOST)
        itt_change_pause(PAUSED_BY_CALL, 1);
}

static void resume_scoped(int scope)
{
    if (scope & SCOPE_HOST)
        itt_change_pause(PAUSED_BY_CALL, -1);
}

static void pause_all(void)
{
    pause_scoped(SCOPE_HOST);
}

static void resume_all(void)
{
    resume_scoped(SCOPE_HOST);
}

static void detach(void)
{
    itt_change_pause(PAUSED_FOR_GOOD, 1);
}

/* ---- The entry point ------------------------------------------------------------------------ */

/* Some programs, such as OpenCV, make no calls unless this is there. */
TANDEM_API const char *__itt_api_version(void)
{
    return "ITT collector of Tandem";
}

static const struct itt_entry entries[] = {ITT_ENTRY(api_version, __itt_api_version),
                                           ITT_ENTRY(domain_create, create_domain),
                                           ITT_ENTRY(string_handle_create, create_string),
                                           ITT_ENTRY(clock_domain_create, create_clock),
                                           ITT_ENTRY(clock_domain_reset, reset_clocks),
                                           ITT_ENTRY(get_timestamp, get_timestamp),
                                           ITT_ENTRY(thread_set_name, tandem_thread_set_name),
                                           ITT_ENTRY(pause, pause_all),
                                           ITT_ENTRY(resume, resume_all),
                                           ITT_ENTRY(pause_scoped, pause_scoped),
                                           ITT_ENTRY(resume_scoped, resume_scoped),
                                           ITT_ENTRY(detach, detach),
                                           {0}};

static const struct itt_entry *find_in(const struct itt_entry *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

static const struct itt_entry *find_entry(const struct itt_slot *slot)
{
    static const struct itt_entry *const tables[] = {entries, itt_task_entries, itt_event_entries,
                                                     itt_sync_entries, itt_advisor_entries};
    if (strncmp(slot->name, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    const char *name = slot->name + strlen(PREFIX);
    /* The fsync_ calls go by the names of the sync_ ones, and only their group differs. */
    const struct itt_entry *entry =
        slot->group == GROUP_FSYNC ? find_in(itt_spin_entries, name) : NULL;
    for (size_t i = 0; !entry && i < COUNT_OF(tables); i++)
        entry = find_in(tables[i], name);
    return entry;
}

/* Called by each executable and shared object that uses ITT, at its first event. Tables differ
 * between versions, so functions are matched by name. */
TANDEM_API void __itt_api_init(struct itt_module *module, int groups)
{
    for (struct itt_slot *slot = module->slots; slot->name; slot++) {
        const struct itt_entry *entry = find_entry(slot);
        bool wanted = entry && (slot->group & groups || entry->function == entries->function);
        *slot->pointer = wanted ? entry->function : slot->fallback;
    }
}
