#include "trace/payload_value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned __int128 uint128;

bool value_is_known(const struct payload_field *field)
{
    static const uint32_t sizes[] = {
        [FIELD_UNSIGNED] = 31, [FIELD_SIGNED] = 31, [FIELD_FLOAT] = 30, [FIELD_BFLOAT16] = 2,
        [FIELD_X87] = 16,      [FIELD_ADDRESS] = 8, [FIELD_BYTES] = 1,  [FIELD_TEXT] = 7};
    uint64_t kind = field->is[FIELD_KIND], size = field->is[FIELD_SIZE];
    if (kind == FIELD_HANDLE)
        return size == 8;
    return kind < COUNT_OF(sizes) && !(size & (size - 1)) && size & sizes[kind];
}

static uint128 all_bits(const struct payload_field *field, const uint8_t *at)
{
    size_t size = field->is[FIELD_SIZE];
    uint128 bits = field->is[FIELD_KIND] == FIELD_SIGNED && at[size - 1] >> 7 ? ~(uint128)0 : 0;
    memcpy(&bits, at, size);
    return bits;
}

uint64_t value_bits(const struct payload_field *field, const uint8_t *at)
{
    return (uint64_t)all_bits(field, at);
}

static bool is_integer(const struct payload_field *field)
{
    return field->is[FIELD_KIND] == FIELD_UNSIGNED || field->is[FIELD_KIND] == FIELD_SIGNED;
}

bool value_is_plain(const struct payload_field *field, const uint8_t *at, uint64_t *value)
{
    uint128 bits = all_bits(field, at);
    *value = (uint64_t)bits;
    return is_integer(field) && !field->inner && bits == *value;
}

/* Taken apart by hand, since the reader's processor may have no such type. */
static double real_of(const struct payload_field *field, const uint8_t *at)
{
    uint64_t kind = field->is[FIELD_KIND], size = field->is[FIELD_SIZE];
    int exponent_bits = kind == FIELD_BFLOAT16 || size == 4 ? 8
                        : size == 2                         ? 5
                        : size == 8                         ? 11
                                                            : 15;
    int stored_bits = kind == FIELD_X87 ? 64 : 8 * (int)size - 1 - exponent_bits;
    int fraction_bits = stored_bits - (kind == FIELD_X87);
    uint128 bits = all_bits(field, at), one = (uint128)1 << fraction_bits;
    uint128 fraction = bits & (one - 1);
    int most = (1 << exponent_bits) - 1, exponent = (int)(bits >> stored_bits & (unsigned)most);
    double value = fraction ? NAN : INFINITY;
    if (exponent != most)
        value = ldexp((double)(exponent ? fraction | one : fraction),
                      MAX(exponent, 1) - most / 2 - fraction_bits);
    return bits >> (stored_bits + exponent_bits) & 1 ? -value : value;
}

struct payload_number value_number(const struct payload_field *field, const uint8_t *at)
{
    if (!is_integer(field) && field->is[FIELD_KIND] != FIELD_ADDRESS)
        return (struct payload_number){.real = real_of(field, at)};
    uint128 bits = all_bits(field, at);
    bool is_signed = field->is[FIELD_KIND] == FIELD_SIGNED;
    return (struct payload_number){is_signed ? (__int128)bits == (int64_t)bits : bits <= INT64_MAX,
                                   (int64_t)bits,
                                   is_signed ? (double)(__int128)bits : (double)bits};
}

static void append_words(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

static void append_integer(struct buffer *out, uint128 bits, bool is_signed)
{
    bool negative = is_signed && bits >> 127;
    char digits[48], *end = digits + sizeof digits, *at = end;
    uint128 rest = negative ? 0 - bits : bits;
    do
        *--at = (char)('0' + (int)(rest % 10));
    while (rest /= 10);
    buffer_append(out, "-", negative);
    buffer_append(out, at, (size_t)(end - at));
}

static void append_address(struct buffer *out, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    append_words(out, text);
}

static void append_real(struct buffer *out, double value, bool single)
{
    char text[48];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
            break;
    }
    char *comma = strchr(text, ','); /* from the locale of a program that is being recorded */
    if (comma)
        *comma = '.';
    append_words(out, text);
}

/* A constant's name, or those of its bits as "A|B". False if it has neither. */
static bool append_constant(struct buffer *out, const struct payload_field *field, uint64_t value)
{
    uint64_t mask =
        field->is[FIELD_SIZE] < 8 ? ~(UINT64_MAX << 8 * field->is[FIELD_SIZE]) : UINT64_MAX;
    const struct payload_field *constants = field->inner->fields;
    value &= mask;
    for (size_t i = 0; i < field->inner->count; i++)
        if ((constants[i].is[FIELD_COUNT] & mask) == value) {
            append_words(out, constants[i].name);
            return true;
        }
    uint64_t left = value;
    for (size_t i = 0; i < field->inner->count; i++) {
        uint64_t bits = constants[i].is[FIELD_COUNT] & mask;
        if (constants[i].is[FIELD_KIND] != FIELD_BITS || !(bits & left) || bits & ~value)
            continue;
        buffer_append(out, "|", left != value);
        append_words(out, constants[i].name);
        left &= ~bits;
    }
    if (left && left != value) {
        append_words(out, "|");
        append_address(out, left);
    }
    return left != value;
}

void value_append(struct buffer *out, const struct payload_field *field, const uint8_t *at)
{
    if (field->is[FIELD_KIND] == FIELD_ADDRESS)
        append_address(out, value_bits(field, at));
    else if (!is_integer(field))
        append_real(out, real_of(field, at), field->is[FIELD_SIZE] <= sizeof(float));
    else if (!field->inner || !append_constant(out, field, value_bits(field, at)))
        append_integer(out, all_bits(field, at), field->is[FIELD_KIND] == FIELD_SIGNED);
}

void value_append_hex(struct buffer *out, struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.size; i++)
        buffer_append(out, (char[]){digits[bytes.data[i] >> 4], digits[bytes.data[i] & 15]}, 2);
}

static void append_code_point(struct buffer *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    size_t more = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(leads[more] | point >> 6 * more)};
    for (size_t i = 1; i <= more; i++)
        bytes[i] = 0x80 | (point >> 6 * (more - i) & 0x3f);
    buffer_append(out, bytes, more + 1);
}

void payload_append_text(struct buffer *out, struct bytes text, size_t unit)
{
    if (unit == 1) {
        struct bytes first = bytes_next_text(&text);
        buffer_append(out, first.data, first.size);
        return;
    }
    for (size_t at = 0; at + unit <= text.size; at += unit) {
        uint32_t point = 0, low = 0;
        memcpy(&point, text.data + at, unit);
        if (!point)
            return;
        if (unit == 2 && point >> 10 == 0xd800 >> 10 && at + 2 * unit <= text.size)
            memcpy(&low, text.data + at + unit, unit);
        if (low >> 10 == 0xdc00 >> 10) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
            at += unit;
        }
        append_code_point(out, point);
    }
}
