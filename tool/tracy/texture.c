#include "tool/tracy/texture.h"

enum {
    SIDE = 4,
    BLOCK_PIXELS = SIDE * SIDE,
    BLOCK_SIZE = 8,
    CHANNELS = 3
};

struct color {
    int channel[CHANNELS];
};

struct picture {
    const uint8_t *pixels;
    size_t width, height;
};

/* The mean of the picture's pixels under one of the texture's. */
static struct color sample(const struct picture *from, const struct texture *to, size_t x, size_t y)
{
    size_t left = x * from->width / to->width, top = y * from->height / to->height;
    size_t right = MAX((x + 1) * from->width / to->width, left + 1);
    size_t bottom = MAX((y + 1) * from->height / to->height, top + 1);
    struct color mean = {0};
    for (size_t row = top; row < bottom; row++)
        for (size_t column = left; column < right; column++)
            for (size_t c = 0; c < CHANNELS; c++)
                mean.channel[c] += from->pixels[4 * (row * from->width + column) + c];
    int count = (int)((right - left) * (bottom - top));
    for (size_t c = 0; count > 1 && c < CHANNELS; c++)
        mean.channel[c] /= count;
    return mean;
}

/* (a - origin) . (b - origin) */
static int dot(struct color origin, struct color a, struct color b)
{
    int sum = 0;
    for (size_t c = 0; c < CHANNELS; c++)
        sum += (a.channel[c] - origin.channel[c]) * (b.channel[c] - origin.channel[c]);
    return sum;
}

static struct color furthest(const struct color *block, struct color from)
{
    struct color best = from;
    for (int i = 0, most = 0; i < BLOCK_PIXELS; i++) {
        int distance = dot(from, block[i], block[i]);
        if (distance > most) {
            most = distance;
            best = block[i];
        }
    }
    return best;
}

static uint64_t to_565(struct color color)
{
    const int *rgb = color.channel;
    return (uint64_t)((rgb[0] * 31 + 127) / 255 << 11 | (rgb[1] * 63 + 127) / 255 << 5 |
                      (rgb[2] * 31 + 127) / 255);
}

/* The block's colours are its two most unlike pixels. The first must be the greater number, or
 * the block would mean three colours and black. */
static uint64_t compress_block(const struct color *block)
{
    struct color a = furthest(block, block[0]), b = furthest(block, a);
    struct color first = to_565(a) > to_565(b) ? a : b, second = to_565(a) > to_565(b) ? b : a;
    uint64_t packed = to_565(first) | to_565(second) << 16;
    int length = dot(second, first, first);
    for (int i = 0; to_565(first) != to_565(second) && i < BLOCK_PIXELS; i++) {
        int index = (3 * dot(second, first, block[i]) + length / 2) / length;
        packed |= (uint64_t)MIN(MAX(index, 0), 3) << (32 + 2 * i);
    }
    return packed;
}

static uint32_t whole_blocks(uint32_t pixels)
{
    return MAX(pixels / SIDE, 1) * SIDE;
}

struct texture texture_compress(const uint8_t *pixels, uint32_t width, uint32_t height,
                                size_t size_max)
{
    struct texture texture = {.size = SIZE_MAX};
    for (uint32_t divisor = 1; texture.size > size_max; divisor++) {
        texture.width = whole_blocks(width / divisor);
        texture.height = whole_blocks(height / divisor);
        texture.size = (size_t)texture.width * texture.height / BLOCK_PIXELS * BLOCK_SIZE;
        texture.reduced = divisor > 1;
    }
    uint8_t *out = texture.blocks = allocate(texture.size, 1);
    const struct picture picture = {pixels, width, height};
    for (size_t y = 0; y < texture.height; y += SIDE)
        for (size_t x = 0; x < texture.width; x += SIDE) {
            struct color block[BLOCK_PIXELS];
            for (size_t i = 0; i < BLOCK_PIXELS; i++)
                block[i] = sample(&picture, &texture, x + i % SIDE, y + i / SIDE);
            out = put_bytes(out, bytes_of(&(uint64_t){compress_block(block)}, BLOCK_SIZE));
        }
    return texture;
}
