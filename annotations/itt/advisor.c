/* Advisor's annotations. Sites and tasks are zones, and with locks they are also written as model
 * steps for `tandem suitability`. Advisor's own headers look these up by name and call no
 * initialiser. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "annotations/itt/itt.h"
#include "trace/format/clock.h"

enum {
    DISABLE_OBSERVATION = 0,
    DISABLED_MAX = 64
};

/* A range's id is its role, whether its begin was written as a step, and how many such ranges are
 * open with it. */
enum role {
    ROLE_SITE = 1,
    ROLE_TASK = 2,
    ROLE_ITERATION = 3,
    ROLE_MASK = 3,
    ROLE_WRITTEN = 4,
    ROLE_DEPTH_SHIFT = 3
};

static const char site_kind[] = "Advisor site", task_kind[] = "Advisor task",
                  other_kind[] = "Advisor";

static thread_local struct advisor_thread {
    uint64_t pauses;     /* a bit for each level of the stack of disables, set if it paused */
    uint32_t disabled;   /* the depth of that stack */
    uint32_t unobserved; /* its levels that make annotations ignored */
    bool narrow;         /* the caller is Fortran, whose sizes have 32 bits */
} self;

/* ---- The start of the run ------------------------------------------------------------------- */

/* The kernel gives the start only to a clock tick. The time that the process has spent on a
 * processor is another lower bound, and an exact one unless it has waited. */
static uint64_t age_ns(void)
{
    char text[1024] = "";
    int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    if (fd >= 0)
        close(fd);
    const char *at = size > 0 ? strrchr(text, ')') : NULL;
    for (int field = 2; at && field < 22; field++)
        at = strchr(at + 1, ' ');
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!at)
        return cpu_ns;
    uint64_t tick_ns = 1000 * NS_PER_MS / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t latest_ns = (strtoull(at, NULL, 10) + 1) * tick_ns,
             now_ns = clock_read_ns(CLOCK_BOOTTIME);
    return MAX(cpu_ns, now_ns > latest_ns ? now_ns - latest_ns : 0);
}

static bool write_step(enum model_step step, struct label *label, uint64_t depth, uint64_t value)
{
    uint32_t site = label ? tandem_recorder_site(&label->site) : 0;
    uint64_t fields[] = {[MODEL_TICKS] = tandem_recorder_ticks(),
                         [MODEL_STEP] = step,
                         [MODEL_DEPTH] = depth,
                         [MODEL_VALUE] = value};
    return tandem_recorder_event(EVENT_MODEL, site, fields, MODEL_FIELDS, NO_BYTES);
}

/* The scope of Advisor's ranges. The recording starts at the first annotation, so that writes how
 * long the program had run. What the recorder takes to start is not the program's time. */
static struct label *domain(void)
{
    static struct label *_Atomic known;
    struct label *label = atomic_load_explicit(&known, memory_order_acquire);
    if (TANDEM_LIKELY(label))
        return label;
    int saved_errno = errno;
    uint64_t age = age_ns();
    label = label_get(&(struct label_key){.kind = other_kind});
    if (!atomic_exchange(&known, label) && tandem_recorder_stream())
        write_step(MODEL_START, NULL, 0, age);
    errno = saved_errno;
    return label;
}

/* ---- Sites and tasks ------------------------------------------------------------------------ */

static uint64_t depth_in(const struct range *range)
{
    return range ? range->id >> ROLE_DEPTH_SHIFT : 0;
}

static enum role role_of(const struct range *range)
{
    return range ? (enum role)(range->id & ROLE_MASK) : 0;
}

static void misuse(struct label *label, const char *what)
{
    tandem_recorder_problem(label ? tandem_recorder_site(&label->site) : 0, what, 1);
}

static void end_innermost(struct range *range)
{
    if (range->id & ROLE_WRITTEN)
        write_step(MODEL_END, NULL, depth_in(range) - 1, 0);
    range_pop(range->label->scope);
}

static void begin(enum role role, struct bytes name)
{
    struct label *scope = domain();
    if (self.unobserved)
        return;
    struct label *label =
        label_get(&(struct label_key){role == ROLE_SITE ? site_kind : task_kind, scope, 0, name});
    struct range *outer = range_find(scope, 0);
    if (role == ROLE_ITERATION && role_of(outer) == ROLE_ITERATION) {
        end_innermost(outer);
        outer = range_find(scope, 0);
    }
    if (role != ROLE_SITE && !outer)
        misuse(label, MODEL_PROBLEM "a task began outside any site");
    uint64_t depth = depth_in(outer);
    bool wanted = role == ROLE_SITE || (outer && outer->id & ROLE_WRITTEN);
    struct range *range = range_push(label, NO_BYTES, role | depth << ROLE_DEPTH_SHIFT);
    if (range && wanted && write_step(role == ROLE_SITE ? MODEL_SITE : MODEL_TASK, label, depth, 0))
        range->id += ROLE_WRITTEN + (1 << ROLE_DEPTH_SHIFT);
}

/* Fortran's names have no NUL, may be padded, and have lengths of 32 bits. */
static void begin_counted(enum role role, const char *name, size_t length)
{
    self.narrow = true;
    struct bytes text =
        bytes_of(name, name ? strnlen(name, MIN((uint32_t)length, TANDEM_TEXT_MAX)) : 0);
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    begin(role, text);
}

TANDEM_API void __itt_model_site_beginA(const char *name)
{
    begin(ROLE_SITE, recorder_text(name, TANDEM_STRLEN));
}

TANDEM_API void __itt_model_task_beginA(const char *name)
{
    begin(ROLE_TASK, recorder_text(name, TANDEM_STRLEN));
}

TANDEM_API void __itt_model_iteration_taskA(const char *name)
{
    begin(ROLE_ITERATION, recorder_text(name, TANDEM_STRLEN));
}

TANDEM_API void __itt_model_site_beginAL(const char *name, size_t length)
{
    begin_counted(ROLE_SITE, name, length);
}

TANDEM_API void __itt_model_task_beginAL(const char *name, size_t length)
{
    begin_counted(ROLE_TASK, name, length);
}

TANDEM_API void __itt_model_iteration_taskAL(const char *name, size_t length)
{
    begin_counted(ROLE_ITERATION, name, length);
}

TANDEM_API void __itt_model_site_end_2(void)
{
    struct label *scope = domain();
    for (struct range *range; !self.unobserved;) {
        enum role role = role_of(range = range_find(scope, 0));
        if (!range) {
            misuse(NULL, MODEL_PROBLEM "a site was ended when none was open");
            return;
        }
        if (role == ROLE_TASK)
            misuse(range->label, MODEL_PROBLEM "a task was still open when its site ended");
        end_innermost(range);
        if (role == ROLE_SITE)
            return;
    }
}

TANDEM_API void __itt_model_task_end_2(void)
{
    struct range *range = range_find(domain(), 0);
    if (self.unobserved)
        return;
    if (range && role_of(range) != ROLE_SITE)
        end_innermost(range);
    else
        misuse(range ? range->label : NULL,
               MODEL_PROBLEM "a task was ended when none was open in the site");
}

static void begin_site_with_handles(void *, void *, const char *name)
{
    __itt_model_site_beginA(name);
}

static void begin_task_with_handles(void *, void *, const char *name)
{
    __itt_model_task_beginA(name);
}

/* ---- Locks ---------------------------------------------------------------------------------- */

/* Fortran passes only the low half of an id. The lock that is shown is the label of that number. */
static void use_lock(enum model_step step, const void *id)
{
    static const char kind[] = "Advisor lock";
    const struct range *range = range_find(domain(), 0);
    if (self.unobserved)
        return;
    uint32_t number = (uint32_t)(uintptr_t)id;
    struct label *lock = label_get_if_room(&(struct label_key){.kind = kind, .number = number});
    if (lock && !lock->data) {
        char name[32];
        lock->data = lock;
        snprintf(name, sizeof name, "%s 0x%x", kind, number);
        tandem_lock_set_name(lock, name, TANDEM_STRLEN);
    }
    if (step == MODEL_ACQUIRE)
        tandem_lock_acquired(lock ? lock : id, TANDEM_EXCLUSIVE);
    write_step(step, NULL, depth_in(range), number);
    if (step == MODEL_RELEASE)
        tandem_lock_release(lock ? lock : id, TANDEM_EXCLUSIVE);
}

TANDEM_API void __itt_model_lock_acquire_2(const void *id)
{
    use_lock(MODEL_ACQUIRE, id);
}

TANDEM_API void __itt_model_lock_release_2(const void *id)
{
    use_lock(MODEL_RELEASE, id);
}

/* ---- Disabling ------------------------------------------------------------------------------ */

static struct label *disabled_label(bool pauses)
{
    const struct label *scope =
        label_get(&(struct label_key){.kind = other_kind, .scope = domain()});
    return label_get(&(struct label_key){
        other_kind, scope, 0,
        bytes_of_text(pauses ? "(collection disabled)" : "(observation disabled)")});
}

TANDEM_API void __itt_model_disable_push(int kind)
{
    bool pauses = kind != DISABLE_OBSERVATION && self.disabled < DISABLED_MAX;
    range_push(disabled_label(pauses), NO_BYTES, 0);
    self.pauses |= pauses ? UINT64_C(1) << self.disabled : 0;
    self.disabled++;
    self.unobserved += !pauses;
    if (pauses)
        itt_change_pause(PAUSED_BY_ADVISOR, 1);
}

TANDEM_API void __itt_model_disable_pop(void)
{
    if (!self.disabled) {
        misuse(NULL, MODEL_PROBLEM "a disable was popped when none was pushed");
        return;
    }
    uint64_t bit = --self.disabled < DISABLED_MAX ? UINT64_C(1) << self.disabled : 0;
    bool paused = self.pauses & bit;
    self.pauses &= ~bit;
    self.unobserved -= !paused;
    if (paused)
        itt_change_pause(PAUSED_BY_ADVISOR, -1);
    range_pop(disabled_label(paused)->scope);
}

TANDEM_API int __itt_model_is_collection_disabled(void)
{
    domain();
    return tandem_is_paused();
}

/* ---- What is only shown --------------------------------------------------------------------- */

/* `key` is NULL where there is no number. */
static void show(const char *what, const void *address, const char *key, size_t number)
{
    struct label *source = domain();
    struct annotated_thread *thread =
        self.unobserved || tandem_is_paused() ? NULL : annotated_thread_get();
    if (!thread)
        return;
    if (address)
        details_add_address(&thread->details, "address", (uintptr_t)address);
    if (key)
        details_add_number(&thread->details, key, self.narrow ? (uint32_t)number : number);
    details_mark(&thread->details,
                 (struct mark){.source = source, .text = bytes_of_text(what), .minor = true});
}

TANDEM_API void __itt_model_induction_uses(const void *address, size_t size)
{
    show("induction uses", address, "size", size);
}

TANDEM_API void __itt_model_reduction_uses(const void *address, size_t size)
{
    show("reduction uses", address, "size", size);
}

TANDEM_API void __itt_model_observe_uses(const void *address, size_t size)
{
    show("observe uses", address, "size", size);
}

TANDEM_API void __itt_model_clear_uses(const void *address)
{
    show("clear uses", address, NULL, 0);
}

TANDEM_API void __itt_model_aggregate_task(size_t count)
{
    show("aggregate task", NULL, "count", count);
}

TANDEM_API void __itt_model_record_allocation(const void *address, size_t size)
{
    if (!self.unobserved)
        tandem_memory_alloc(other_kind, address, size, 0);
}

TANDEM_API void __itt_model_record_deallocation(const void *address)
{
    if (!self.unobserved)
        tandem_memory_free(other_kind, address, 0);
}

/* For programs that reach these through ittnotify.h. The older forms' extra arguments are unused.
 */
#define MODEL_ENTRY(name) ITT_ENTRY(model_##name, __itt_model_##name)
const struct itt_entry itt_advisor_entries[] = {
    MODEL_ENTRY(site_beginA),
    MODEL_ENTRY(site_beginAL),
    MODEL_ENTRY(site_end_2),
    MODEL_ENTRY(task_beginA),
    MODEL_ENTRY(task_beginAL),
    MODEL_ENTRY(task_end_2),
    MODEL_ENTRY(iteration_taskA),
    MODEL_ENTRY(iteration_taskAL),
    MODEL_ENTRY(lock_acquire_2),
    MODEL_ENTRY(lock_release_2),
    MODEL_ENTRY(disable_push),
    MODEL_ENTRY(disable_pop),
    MODEL_ENTRY(induction_uses),
    MODEL_ENTRY(reduction_uses),
    MODEL_ENTRY(observe_uses),
    MODEL_ENTRY(clear_uses),
    MODEL_ENTRY(aggregate_task),
    MODEL_ENTRY(record_allocation),
    MODEL_ENTRY(record_deallocation),
    ITT_ENTRY(model_site_begin, begin_site_with_handles),
    ITT_ENTRY(model_site_end, __itt_model_site_end_2),
    ITT_ENTRY(model_task_begin, begin_task_with_handles),
    ITT_ENTRY(model_task_end, __itt_model_task_end_2),
    ITT_ENTRY(model_lock_acquire, __itt_model_lock_acquire_2),
    ITT_ENTRY(model_lock_release, __itt_model_lock_release_2),
    {0}};
