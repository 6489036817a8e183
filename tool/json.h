/* Short ways to build JSON from a trace's numbers and texts. */
#ifndef TANDEM_TOOL_JSON_H
#define TANDEM_TOOL_JSON_H

#include "tool/text.h"

static inline void set_number(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static inline void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_json(bytes_of_text(text)));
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
