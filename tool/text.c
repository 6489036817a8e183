#include "tool/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* ASCII that no output has to escape, and that takes one column. */
static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"';
}

#define PLAIN_RUN (-2)

/* Takes the next character off `text`, or a whole run of plain ones. Sets `*code` to the character,
 * to PLAIN_RUN, or to -1 for a byte that is none. */
static struct bytes next_character(struct bytes *text, int32_t *code)
{
    size_t plain = 0;
    while (plain < text->size && is_plain(text->data[plain]))
        plain++;
    *code = PLAIN_RUN;
    utf8proc_ssize_t length =
        plain ? (utf8proc_ssize_t)plain
              : utf8proc_iterate(text->data, (utf8proc_ssize_t)text->size, code);
    struct bytes character = bytes_of(text->data, length > 0 ? (size_t)length : 1);
    *text = bytes_of(text->data + character.size, text->size - character.size);
    return length > 0 ? character : bytes_of_text(REPLACEMENT);
}

void text_append_utf8(struct buffer *out, struct bytes text)
{
    uint8_t *at = buffer_room(out, text.size * strlen(REPLACEMENT));
    for (int32_t code; text.size;)
        at = put_bytes(at, next_character(&text, &code));
    buffer_commit(out, at);
}

json_t *text_json(struct bytes text)
{
    struct buffer valid = {0};
    text_append_utf8(&valid, text);
    json_t *string = json_stringn_nocheck((const char *)valid.data, valid.size);
    buffer_free(&valid);
    return string;
}

char *text_printable(struct bytes text)
{
    struct buffer out = {0};
    for (int32_t code; text.size;) {
        struct bytes character = next_character(&text, &code);
        char escape[8];
        if (code >= 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            character = bytes_of(escape, (size_t)snprintf(escape, sizeof escape, "\\x%02x", code));
        buffer_append(&out, character.data, character.size);
    }
    buffer_append(&out, "", 1);
    return (char *)out.data;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    int32_t code;
    for (struct bytes rest = bytes_of_text(text); rest.size;) {
        size_t size = next_character(&rest, &code).size;
        width += code == PLAIN_RUN ? size : code < 0 ? 1 : (size_t)utf8proc_charwidth(code);
    }
    return width;
}

void text_append_csv(struct buffer *out, struct bytes text)
{
    size_t first = 0;
    while (first < text.size && text.data[first] == ' ')
        first++;
    bool formula = first < text.size && text.data[first] && strchr("=+-@\t\r\n", text.data[first]);
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++)
        quoted |=
            text.data[i] < ' ' || text.data[i] == ',' || text.data[i] == '"' || text.data[i] == ';';

    uint8_t *at = buffer_room(out, text.size * strlen(REPLACEMENT) + 3);
    if (quoted)
        *at++ = '"';
    if (formula)
        *at++ = '\'';
    for (int32_t code; text.size;) {
        struct bytes character = next_character(&text, &code);
        if (code == '"')
            *at++ = '"';
        at = put_bytes(at, code ? character : bytes_of_text(REPLACEMENT));
    }
    if (quoted)
        *at++ = '"';
    buffer_commit(out, at);
}

static struct short_text scaled(double value, const char *const *units, size_t count)
{
    size_t unit = 0;
    for (; unit + 1 < count && fabs(value) >= 999.5; unit++)
        value /= 1000;
    int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct short_text text_duration(int64_t ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    return scaled((double)ns, units, COUNT_OF(units));
}

struct short_text text_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    return scaled((double)bytes, units, COUNT_OF(units));
}

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text out = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            out.text[at++] = ',';
        out.text[at++] = digits[i];
    }
    return out;
}

bool text_parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3},   {"µs", 1e3},  {"ms", 1e6},
                 {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    char *unit;
    long double value = strtold(text, &unit);
    if (unit == text || !(isdigit((unsigned char)*text) || *text == '.'))
        return false;
    unit += *unit == ' ';
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if ((!strcmp(unit, units[i].name) || (!*unit && value == 0)) &&
            value * units[i].ns < 1e18) {
            *ns = llroundl(value * units[i].ns);
            return true;
        }
    return false;
}
