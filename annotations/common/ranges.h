/* Ranges that nest on a thread. Each domain has a stack of its own, but a thread's zones have just
 * one. So when a range ends beneath an open one of another domain, that one is moved: its zone
 * ends there under another name, and the whole of it becomes an asynchronous zone. */
#ifndef TANDEM_ANNOTATIONS_COMMON_RANGES_H
#define TANDEM_ANNOTATIONS_COMMON_RANGES_H

#include "annotations/common/overlaps.h"

struct range {
    /* Its domain if all the ranges beneath it have that too, so that it cannot be moved. */
    const struct label *only_domain;
    tandem_zone zone;
    int level; /* within its domain, from 0 */
    struct label *label;
    uint64_t id; /* for the API that pushed it */

    /* Only where `only_domain` is NULL. The buffer's memory belongs to the place in the stack. */
    struct overlap overlap;
    bool moved;
};

struct annotated_thread {
    struct range *top, *bottom, *last; /* the bottom one is no range, and has level -1 */
    struct buffer details, name;       /* scratch */
};

extern thread_local struct annotated_thread *annotated_thread
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

struct annotated_thread *annotated_thread_create(void);

/* With empty scratch buffers. NULL if memory ran out. */
static inline struct annotated_thread *annotated_thread_get(void)
{
    struct annotated_thread *thread = annotated_thread;
    if (TANDEM_UNLIKELY(!thread))
        return annotated_thread_create();
    thread->details.size = thread->name.size = 0;
    return thread;
}

struct range *range_push_slow(struct label *label, struct bytes name, uint64_t id);
int range_pop_slow(const struct label *domain);

TANDEM_INLINE tandem_zone range_zone(struct label *label, struct bytes name)
{
    return name.data ? tandem_zone_begin_named(&label->site, (const char *)name.data, name.size)
                     : tandem_zone_begin(&label->site);
}

/* Pushes onto the stack of the label's scope. Unless its data is NULL, `name` replaces the label's
 * text. The result is valid until the next push or pop, and NULL if memory ran out. */
TANDEM_INLINE struct range *range_push(struct label *label, struct bytes name, uint64_t id)
{
    struct annotated_thread *thread = annotated_thread;
    struct range *top = thread ? thread->top : NULL;
    if (TANDEM_UNLIKELY(!top || top == thread->last ||
                        (top->only_domain != label->scope && top != thread->bottom)))
        return range_push_slow(label, name, id);
    struct range *range = thread->top = top + 1;
    range->only_domain = label->scope;
    range->level = top->level + 1;
    range->label = label;
    range->id = id;
    range->zone = range_zone(label, name);
    return range;
}

/* Returns the level of the range that ended, or -1 if the domain has none open. */
TANDEM_INLINE int range_pop(const struct label *domain)
{
    struct annotated_thread *thread = annotated_thread;
    if (TANDEM_UNLIKELY(!thread || thread->top->only_domain != domain))
        return range_pop_slow(domain);
    struct range *range = thread->top--;
    int level = range->level;
    tandem_v1_end(range->zone.tag);
    return level;
}

/* The innermost open range of the domain, or the innermost that has `id` if that is not 0. */
struct range *range_find(const struct label *domain, uint64_t id);

void range_describe(struct range *range, struct bytes details);

#endif
