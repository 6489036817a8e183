#include "trace/format/column.h"

/* Four values; the compiler maps this onto SSE2 or NEON. */
typedef uint32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));

enum {
    PLANE_SIZE = sizeof(lanes),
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

static uint8_t *put_group(uint8_t *out, const uint32_t *values)
{
    uint32_t least = UINT32_MAX, bits = 0;
    for (size_t i = 0; i < COLUMN_GROUP; i++)
        least = MIN(least, values[i]);
    for (size_t i = 0; i < COLUMN_GROUP; i++)
        bits |= values[i] - least;
    unsigned width = bits ? 32 - (unsigned)__builtin_clz(bits) : 0;
    out = put_varint(put_varint(out, least), width);

    const lanes *in = (const lanes *)values;
    for (unsigned shift = 0; shift < width; shift += 8) {
        lanes rows[8] = {0};
        for (int r = 0; r < 8; r++)
            for (int byte = 0; byte < 4; byte++)
                rows[r] |= ((in[r + 8 * byte] - least) >> shift & 0xff) << 8 * byte;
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
