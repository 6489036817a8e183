#include "trace/format/column.h"

/* Four values; the compiler maps this onto SSE2 or NEON. */
typedef uint32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));

enum {
    PLANE_SIZE = sizeof(lanes),
    GROUP_VECTORS = COLUMN_GROUP / 4,
    SHORT_TAIL = 32 /* a last group with fewer values is written as varints */
};

static inline void swap_bits(lanes *a, lanes *b, unsigned shift, uint32_t mask)
{
    lanes moved = (*a >> shift ^ *b) & mask;
    *b ^= moved;
    *a ^= moved << shift;
}

/* Exchanges bit b of each byte of rows[r] with bit r of the same byte of rows[b]. */
static inline void transpose(lanes rows[8])
{
    for (int r = 0; r < 8; r += 2)
        swap_bits(&rows[r], &rows[r + 1], 1, 0x55555555);
    for (int r = 0; r < 4; r++)
        swap_bits(&rows[r + (r & 2)], &rows[r + (r & 2) + 2], 2, 0x33333333);
    for (int r = 0; r < 4; r++)
        swap_bits(&rows[r], &rows[r + 4], 4, 0x0f0f0f0f);
}

/* A number that is not above any of the values: their least, if all are below 2^15. SSE2 has a
 * minimum only for 16-bit numbers, and the values that gain from one are small. */
static uint32_t floor_of(const lanes *in)
{
    lanes any = {0};
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        any |= in[i];
    if ((any[0] | any[1] | any[2] | any[3]) > INT16_MAX)
        return 0;
    int16_t halves[2 * COLUMN_GROUP], least = INT16_MAX;
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        lanes both = in[i] | INT16_MAX << 16;
        memcpy(&halves[8 * i], &both, sizeof both);
    }
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        least = MIN(least, halves[i]);
    return (uint32_t)least;
}

static uint8_t *put_group(uint8_t *out, const uint32_t *values)
{
    const lanes *in = (const lanes *)values;
    uint32_t least = floor_of(in);
    lanes rest[GROUP_VECTORS], any = {0};
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        any |= rest[i] = in[i] - least;
    uint32_t bits = any[0] | any[1] | any[2] | any[3];
    unsigned width = bits ? 32 - (unsigned)__builtin_clz(bits) : 0;
    out = put_varint(put_varint(out, least), width);

    for (unsigned shift = 0; shift < width; shift += 8) {
        lanes rows[8];
        for (int r = 0; width <= 8 && r < 8; r++)
            rows[r] = rest[r] | rest[r + 8] << 8 | rest[r + 16] << 16 | rest[r + 24] << 24;
        for (int r = 0; width > 8 && r < 8; r++)
            rows[r] = (rest[r] >> shift & 0xff) | (rest[r + 8] >> shift & 0xff) << 8 |
                      (rest[r + 16] >> shift & 0xff) << 16 | rest[r + 24] >> shift << 24;
        transpose(rows);
        /* Whole rows are copied, for a fixed size; COLUMN_BOUND() leaves room for them. */
        memcpy(out, rows, sizeof rows);
        out += (size_t)MIN(width - shift, 8) * PLANE_SIZE;
    }
    return out;
}

static void get_group(struct reader *in, uint32_t *values)
{
    uint32_t least = (uint32_t)get_varint_upto(in, UINT32_MAX);
    unsigned width = (unsigned)get_varint_upto(in, 32);
    const uint8_t *planes = get_bytes(in, (size_t)width * PLANE_SIZE).data;
    for (size_t i = 0; i < COLUMN_GROUP; i++)
        values[i] = least;
    if (in->failed)
        return;

    lanes *out = (lanes *)values;
    for (unsigned shift = 0; shift < width; shift += 8) {
        lanes rows[8] = {0};
        for (unsigned r = 0; r < 8; r++)
            if (shift + r < width)
                memcpy(&rows[r], planes + (size_t)(shift + r) * PLANE_SIZE, PLANE_SIZE);
        transpose(rows);
        for (int r = 0; r < 8; r++)
            for (int byte = 0; byte < 4; byte++)
                out[r + 8 * byte] += (rows[r] >> 8 * byte & 0xff) << shift;
    }
}

uint8_t *put_column(uint8_t *out, uint32_t *values, size_t count)
{
    size_t done = 0;
    for (; done + SHORT_TAIL <= count; done += COLUMN_GROUP) {
        for (size_t i = count; i < done + COLUMN_GROUP; i++)
            values[i] = values[done];
        out = put_group(out, values + done);
    }
    for (; done < count; done++)
        out = put_varint(out, values[done]);
    return out;
}

void get_column(struct reader *in, uint32_t *values, size_t count)
{
    size_t done = 0;
    for (; done + SHORT_TAIL <= count; done += COLUMN_GROUP)
        get_group(in, values + done);
    for (; done < count; done++)
        values[done] = (uint32_t)get_varint_upto(in, UINT32_MAX);
}
