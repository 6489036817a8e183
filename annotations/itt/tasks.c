/* ITT's tasks, regions, events, markers and metadata. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "annotations/itt/itt.h"

#define NOT_OPEN "an ITT task, region or event was ended that is not open"

static const char range_kind[] = "ITT", function_kind[] = "ITT function",
                  event_kind[] = "ITT event";

static struct label *label_named(const struct label *domain, struct bytes name)
{
    return label_get(&(struct label_key){range_kind, domain, 0, name});
}

static __attribute__((noinline)) struct label *label_of_slow(struct label *domain,
                                                             struct itt_string *name)
{
    struct label *label = label_named(domain, itt_text(name));
    if (name)
        atomic_store_explicit(&name->last_range, label, memory_order_release);
    return label;
}

static inline struct label *label_of(struct itt_domain *domain, struct itt_string *name)
{
    struct label *scope = itt_domain_label(domain);
    struct label *label =
        name ? atomic_load_explicit(&name->last_range, memory_order_acquire) : NULL;
    return TANDEM_LIKELY(label && label->scope == scope) ? label : label_of_slow(scope, name);
}

/* A function that is not exported is named by its place in its file, as addr2line takes it. */
static struct label *label_of_function(struct itt_domain *domain, const void *function)
{
    struct label *scope = itt_domain_label(domain);
    struct label *known =
        label_get(&(struct label_key){function_kind, scope, (uintptr_t)function, NO_BYTES});
    if (known->data)
        return known->data;
    int saved_errno = errno;
    Dl_info info = {0};
    dladdr(function, &info);
    const char *file = info.dli_fname ? basename(info.dli_fname) : "";
    char place[320];
    snprintf(place, sizeof place, "%s+0x%zx", file,
             (uintptr_t)function - (uintptr_t)info.dli_fbase);
    errno = saved_errno;
    bool exact = info.dli_sname && info.dli_saddr == function;
    struct label *label =
        label_named(scope, recorder_text(exact ? info.dli_sname : place, TANDEM_STRLEN));
    known->data = label;
    return label;
}

/* 0 only for no id. */
static inline uint64_t short_id(const struct itt_id *id)
{
    const uint64_t *words = id->words;
    if (TANDEM_LIKELY(!(words[0] | words[1] | words[2])))
        return 0;
    uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return ((words[0] * odd + words[1]) * odd + words[2]) * 2 + 1;
}

static struct overlap_key key_of(struct itt_domain *domain, struct itt_id id)
{
    return (struct overlap_key){itt_domain_label(domain), {id.words[0], id.words[1], id.words[2]}};
}

/* For what nests on a thread, and yet is kept as an overlapped range. */
static struct overlap_key thread_key(const void *scope)
{
    return (struct overlap_key){scope, {pthread_self(), UINT64_MAX, UINT64_MAX}};
}

static void end_by_key(struct overlap_key key, uint64_t ticks)
{
    if (!overlaps_end(&key, NO_BYTES, ticks))
        tandem_recorder_problem(0, NOT_OPEN, 1);
}

/* ---- Nested tasks --------------------------------------------------------------------------- */

static void begin_task(struct itt_domain *domain, struct itt_id id, struct itt_id,
                       struct itt_string *name)
{
    range_push(label_of(domain, name), NO_BYTES, short_id(&id));
}

static void begin_function(struct itt_domain *domain, struct itt_id id, struct itt_id,
                           const void *function)
{
    range_push(label_of_function(domain, function), NO_BYTES, short_id(&id));
}

/* A task that has times of its own cannot be among the thread's zones, which are timed as they go.
 */
static void begin_label_at(struct label *label, struct itt_id id, uint64_t ticks)
{
    struct overlap_key key = thread_key(label->scope);
    if (ticks)
        overlaps_begin(&key, label, NO_BYTES, ticks, false);
    else
        range_push(label, NO_BYTES, short_id(&id));
}

static void begin_task_at(struct itt_domain *domain, const struct itt_clock *clock, uint64_t time,
                          struct itt_id id, struct itt_id, struct itt_string *name)
{
    begin_label_at(label_of(domain, name), id, itt_clock_ticks(clock, time));
}

static void begin_function_at(struct itt_domain *domain, const struct itt_clock *clock,
                              uint64_t time, struct itt_id id, struct itt_id, const void *function)
{
    begin_label_at(label_of_function(domain, function), id, itt_clock_ticks(clock, time));
}

static void end_task(struct itt_domain *domain)
{
    struct label *scope = itt_domain_label(domain);
    if (TANDEM_UNLIKELY(range_pop(scope) < 0))
        end_by_key(thread_key(scope), 0);
}

static void end_task_at(struct itt_domain *domain, const struct itt_clock *clock, uint64_t time)
{
    struct overlap_key key = thread_key(itt_domain_label(domain));
    if (!clock || !overlaps_end(&key, NO_BYTES, itt_clock_ticks(clock, time)))
        end_task(domain);
}

/* ---- Overlapped tasks and regions ----------------------------------------------------------- */

static void begin_overlapped_at(struct itt_domain *domain, const struct itt_clock *clock,
                                uint64_t time, struct itt_id id, struct itt_id,
                                struct itt_string *name)
{
    struct overlap_key key = key_of(domain, id);
    overlaps_begin(&key, label_of(domain, name), NO_BYTES, itt_clock_ticks(clock, time), false);
}

static void begin_overlapped(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                             struct itt_string *name)
{
    begin_overlapped_at(domain, NULL, 0, id, parent, name);
}

static void end_overlapped_at(struct itt_domain *domain, const struct itt_clock *clock,
                              uint64_t time, struct itt_id id)
{
    end_by_key(key_of(domain, id), itt_clock_ticks(clock, time));
}

static void end_overlapped(struct itt_domain *domain, struct itt_id id)
{
    end_by_key(key_of(domain, id), 0);
}

/* ---- Markers and events --------------------------------------------------------------------- */

static void mark(struct label *label, uint64_t ticks)
{
    struct annotated_thread *thread = tandem_v1_is_awake() ? annotated_thread_get() : NULL;
    if (thread)
        details_mark(&thread->details,
                     (struct mark){.source = label, .text = label_text(label), .ticks = ticks});
}

static void marker_at(struct itt_domain *domain, const struct itt_clock *clock, uint64_t time,
                      struct itt_id, struct itt_string *name, int)
{
    mark(label_of(domain, name), itt_clock_ticks(clock, time));
}

static void marker(struct itt_domain *domain, struct itt_id id, struct itt_string *name, int scope)
{
    marker_at(domain, NULL, 0, id, name, scope);
}

/* An event is an int. The label with that number and no text has the named one for its data, and
 * the named one has the numbered one. */
static int create_event(const char *name, int length)
{
    static int events;
    size_t most = length > 0 ? MIN((size_t)length, TANDEM_TEXT_MAX) : TANDEM_TEXT_MAX;
    struct bytes text = bytes_of(name, name ? strnlen(name, most) : 0);
    collector_lock();
    struct label *named = label_get(&(struct label_key){event_kind, NULL, 0, text});
    if (!named->data) {
        struct label *numbered =
            label_get(&(struct label_key){event_kind, NULL, ++events, NO_BYTES});
        numbered->data = named;
        named->data = numbered;
    }
    int event = (int)((const struct label *)named->data)->number;
    collector_unlock();
    return event;
}

static struct label *event_label(int event)
{
    const struct label *numbered =
        event > 0 ? label_find(&(struct label_key){event_kind, NULL, (uint64_t)event, NO_BYTES})
                  : NULL;
    return numbered ? numbered->data : NULL;
}

/* An event need not end, so its start is a mark of its own. */
static int start_event(int event)
{
    struct label *label = event_label(event);
    struct overlap_key key = thread_key(label);
    if (label) {
        mark(label, 0);
        overlaps_begin(&key, label, NO_BYTES, 0, true);
    }
    return 0;
}

static int end_event(int event)
{
    end_by_key(thread_key(event_label(event)), 0);
    return 0;
}

/* ---- Metadata ------------------------------------------------------------------------------- */

/* It goes to the task with that id, or with none to the innermost. If there is no such task, or
 * `id` is NULL, it becomes a message. */
static void attach(struct itt_domain *domain, const struct itt_id *id, struct buffer *details,
                   struct bytes key)
{
    struct label *scope = itt_domain_label(domain);
    struct range *range = id ? range_find(scope, short_id(id)) : NULL;
    if (range) {
        range_describe(range, buffer_bytes(details));
        return;
    }
    if (id) {
        struct overlap_key open = short_id(id) ? key_of(domain, *id) : thread_key(scope);
        if (overlaps_describe(&open, buffer_bytes(details)))
            return;
    }
    details_mark(details,
                 (struct mark){.source = label_named(scope, key), .text = key, .minor = true});
}

static void add_numbers(struct itt_domain *domain, const struct itt_id *id, struct itt_string *key,
                        int type, size_t count, const void *data)
{
    struct annotated_thread *thread = annotated_thread_get();
    struct payload_field field = itt_field(type, (const char *)itt_text(key).data);
    if (!field.is[FIELD_KIND] || (count && !data)) {
        tandem_recorder_problem(0, "ITT metadata was left out: it has no data or an unknown type",
                                1);
        return;
    }
    field.is[FIELD_REPEAT] = count == 1 ? REPEAT_ONCE : REPEAT_TO_END;
    if (!thread)
        return;
    details_add_payload(&thread->details, layout_of_field(&field),
                        bytes_of(data, MIN(count, DETAILS_MAX) * field.is[FIELD_SIZE]));
    attach(domain, id, &thread->details, itt_text(key));
}

static void add_text(struct itt_domain *domain, const struct itt_id *id, struct itt_string *key,
                     const char *text, size_t length)
{
    struct annotated_thread *thread = text ? annotated_thread_get() : NULL;
    if (!thread)
        return;
    size_t size = strnlen(text, length && length < DETAILS_MAX ? length : DETAILS_MAX);
    details_add_string(&thread->details, (const char *)itt_text(key).data, bytes_of(text, size));
    attach(domain, id, &thread->details, itt_text(key));
}

static void add_numbers_by_id(struct itt_domain *domain, struct itt_id id, struct itt_string *key,
                              int type, size_t count, const void *data)
{
    add_numbers(domain, &id, key, type, count, data);
}

static void add_text_by_id(struct itt_domain *domain, struct itt_id id, struct itt_string *key,
                           const char *text, size_t length)
{
    add_text(domain, &id, key, text, length);
}

static const struct itt_id *id_of_scope(int scope)
{
    enum {
        SCOPE_TASK = 4
    };
    static const struct itt_id none;
    return scope == SCOPE_TASK ? &none : NULL;
}

static void add_numbers_in_scope(struct itt_domain *domain, int scope, struct itt_string *key,
                                 int type, size_t count, const void *data)
{
    add_numbers(domain, id_of_scope(scope), key, type, count, data);
}

static void add_text_in_scope(struct itt_domain *domain, int scope, struct itt_string *key,
                              const char *text, size_t length)
{
    add_text(domain, id_of_scope(scope), key, text, length);
}

static void add_formatted(struct itt_domain *domain, struct itt_id id, struct itt_string *format,
                          va_list arguments)
{
    struct annotated_thread *thread = format && format->text ? annotated_thread_get() : NULL;
    if (!thread)
        return;
    char text[1024] = "";
    int saved_errno = errno;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the program gives it as a format */
    vsnprintf(text, sizeof text, format->text, arguments);
#pragma GCC diagnostic pop
    errno = saved_errno;
    details_add_string(&thread->details, "metadata", bytes_of_text(text));
    attach(domain, &id, &thread->details, bytes_of_text("metadata"));
}

static void add_formatted_to_innermost(struct itt_domain *domain, struct itt_string *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(domain, (struct itt_id){{0}}, format, arguments);
    va_end(arguments);
}

static void add_formatted_by_id(struct itt_domain *domain, struct itt_id id,
                                struct itt_string *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(domain, id, format, arguments);
    va_end(arguments);
}

const struct itt_entry itt_task_entries[] = {
    ITT_ENTRY(task_begin, begin_task),
    ITT_ENTRY(task_begin_ex, begin_task_at),
    ITT_ENTRY(task_begin_fn, begin_function),
    ITT_ENTRY(task_begin_fn_ex, begin_function_at),
    ITT_ENTRY(task_end, end_task),
    ITT_ENTRY(task_end_ex, end_task_at),
    ITT_ENTRY(task_begin_overlapped, begin_overlapped),
    ITT_ENTRY(task_begin_overlapped_ex, begin_overlapped_at),
    ITT_ENTRY(task_end_overlapped, end_overlapped),
    ITT_ENTRY(task_end_overlapped_ex, end_overlapped_at),
    ITT_ENTRY(region_begin, begin_overlapped),
    ITT_ENTRY(region_end, end_overlapped),
    ITT_ENTRY(marker, marker),
    ITT_ENTRY(marker_ex, marker_at),
    ITT_ENTRY(event_create, create_event),
    ITT_ENTRY(event_start, start_event),
    ITT_ENTRY(event_end, end_event),
    ITT_ENTRY(metadata_add, add_numbers_by_id),
    ITT_ENTRY(metadata_str_add, add_text_by_id),
    ITT_ENTRY(metadata_add_with_scope, add_numbers_in_scope),
    ITT_ENTRY(metadata_str_add_with_scope, add_text_in_scope),
    ITT_ENTRY(formatted_metadata_add, add_formatted_to_innermost),
    ITT_ENTRY(formatted_metadata_add_overlapped, add_formatted_by_id),
    {0}};
