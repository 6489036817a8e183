/* Pictures as Tracy takes them: DXT1 blocks of 4 by 4 pixels, except that a block's indices run
 * evenly from its second colour (0) to its first (3). */
#ifndef TANDEM_TOOL_TRACY_TEXTURE_H
#define TANDEM_TOOL_TRACY_TEXTURE_H

#include "trace/array.h"

struct texture {
    uint32_t width, height; /* multiples of 4 */
    bool reduced;           /* to fit */
    uint8_t *blocks;        /* the caller frees them */
    size_t size;
};

/* From RGBA rows, into at most `size_max` bytes. */
struct texture texture_compress(const uint8_t *pixels, uint32_t width, uint32_t height,
                                size_t size_max);

#endif
