/* A trace's texts are the program's bytes. These calls make them safe for each kind of output. */
#ifndef TANDEM_TOOL_TEXT_H
#define TANDEM_TOOL_TEXT_H

#include <jansson.h>

#include "trace/array.h"

/* Appends `text` with U+FFFD in place of whatever is not UTF-8. */
void text_append_utf8(struct buffer *out, struct bytes text);

/* The same, as a new JSON string. */
json_t *text_json(struct bytes text);

/* For a terminal: control characters are written as escapes too. The caller frees the result. */
char *text_printable(struct bytes text);

/* The columns that UTF-8 `text` takes in a terminal. */
size_t text_width(const char *text);

/* Appends one CSV cell. Text that a spreadsheet would run gets an apostrophe in front. */
void text_append_csv(struct buffer *out, struct bytes text);

struct short_text {
    char text[32];
};

/* Three significant digits and a unit, such as "1.25 ms". */
struct short_text text_duration(int64_t ns);
struct short_text text_size(uint64_t bytes);

/* With thousands separated, such as "1,048,576". */
struct short_text text_count(uint64_t count);

/* Reads a time such as "1.5s" or "200ms". False unless it is one. */
bool text_parse_duration(const char *text, int64_t *ns);

#endif
