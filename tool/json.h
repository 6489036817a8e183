/* Short ways to build JSON from a trace's numbers and texts. */
#ifndef TANDEM_TOOL_JSON_H
#define TANDEM_TOOL_JSON_H

#include "tool/text.h"
#include "trace/trace.h"

static inline void set_number(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static inline void set_ns(json_t *object, const char *key, int64_t ns)
{
    json_object_set_new(object, key, json_integer(ns));
}

/* 0 if there is none. `object` may be NULL. */
static inline int64_t get_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* "" if there is none. */
static inline const char *get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_json(bytes_of_text(text)));
}

static inline void set_site(json_t *object, const struct trace_site *site)
{
    set_text(object, "function", site->function);
    set_text(object, "file", site->file);
    set_number(object, "line", site->line);
}

static inline json_t *add_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    json_object_set_new(object, key, array);
    return array;
}

static inline json_t *add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

#endif
