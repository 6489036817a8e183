/* What Tracy names in printf style: zone texts, and sections. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "annotations/tracy/location.h"
#include "trace/format/table.h"

struct text {
    char *at; /* `small`, or allocated */
    char small[512];
};

__attribute__((format(printf, 2, 0))) static void text_format(struct text *text, const char *format,
                                                              va_list arguments)
{
    int saved_errno = errno;
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(text->small, sizeof text->small, format, arguments);
    if (size < 0)
        text->small[0] = '\0';
    if (size < (int)sizeof text->small || vasprintf(&text->at, format, again) < 0)
        text->at = text->small;
    va_end(again);
    errno = saved_errno;
}

static void text_free(struct text *text)
{
    if (text->at != text->small)
        free(text->at);
}

/* ---- Zones ---------------------------------------------------------------------------------- */

void tandem_tracy_v1_describe(tandem_zone zone, bool as_name, const char *format, va_list arguments)
{
    if (!tandem_zone_is_active(zone))
        return;
    struct text text;
    text_format(&text, format, arguments);
    (as_name ? tandem_zone_set_name : tandem_zone_set_text)(zone, text.at, TANDEM_STRLEN);
    text_free(&text);
}

void ___tracy_emit_zone_text_fmt(TracyCZoneCtx zone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tandem_tracy_v1_describe(tandem_tracy_zone(zone), false, format, arguments);
    va_end(arguments);
}

void ___tracy_emit_zone_name_fmt(TracyCZoneCtx zone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tandem_tracy_v1_describe(tandem_tracy_zone(zone), true, format, arguments);
    va_end(arguments);
}

/* ---- Sections ------------------------------------------------------------------------------- */

static struct {
    pthread_mutex_t mutex;
    struct table open;       /* of tandem_async, by id */
    struct table categories; /* of kept names */
    uint32_t last_id;
} sections = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void sections_lock(void)
{
    pthread_mutex_lock(&sections.mutex);
}

static void sections_unlock(void)
{
    pthread_mutex_unlock(&sections.mutex);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(sections_lock, sections_unlock, sections_unlock);
}

void tandem_tracy_v1_section_setup(uint16_t category, const char *format, ...)
{
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    text_format(&text, format, arguments);
    va_end(arguments);
    struct recorder_kept *kept = tandem_recorder_keep(
        &(struct recorder_place){.name = recorder_text(text.at, TANDEM_STRLEN)});
    text_free(&text);
    int saved_errno = errno;
    sections_lock();
    if (kept)
        table_put(&sections.categories, category, kept->texts);
    sections_unlock();
    errno = saved_errno;
}

/* The category's name stands where a function's would. */
uint32_t tandem_tracy_v1_section_enter(uint16_t category, const char *format, ...)
{
    if (!tandem_v1_is_awake())
        return 0;
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    text_format(&text, format, arguments);
    va_end(arguments);

    int saved_errno = errno;
    tandem_async *zone = malloc(sizeof *zone);
    sections_lock();
    uint32_t id = sections.last_id = sections.last_id % UINT32_MAX + 1;
    tandem_site site = {.name = text.at, .function = table_get(&sections.categories, category)};
    bool added = zone && table_put(&sections.open, id, zone);
    sections_unlock();
    if (added) {
        tandem_async_begin(zone, &site);
    } else {
        tandem_recorder_problem(0, "a section was dropped: out of memory", 1);
        free(zone);
    }
    text_free(&text);
    errno = saved_errno;
    return added ? id : 0;
}

void tandem_tracy_v1_section_leave(uint32_t id)
{
    if (!id)
        return;
    sections_lock();
    tandem_async *zone = table_remove(&sections.open, id);
    sections_unlock();
    if (zone)
        tandem_async_end(zone);
    else
        tandem_recorder_problem(0, "a section was left that is not open", 1);
    free(zone);
}
