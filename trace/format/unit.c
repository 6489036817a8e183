#include "trace/format/unit.h"

enum {
    STEP_MAX = 128,
    SAMPLE_MIN = 64, /* fewer edges fit some grid by chance, and gain little from one */
    SAMPLE_MAX = 256
};

static struct time_unit grid(uint32_t ticks, uint64_t origin, uint32_t grain)
{
    uint64_t reciprocal = (UINT64_C(1) << 63) / ticks + 1;
    uint64_t fraction_most =
        ticks > grain + 1 ? (2 * (uint64_t)grain + 1) * reciprocal : UINT64_MAX;
    return (struct time_unit){ticks, origin, reciprocal, fraction_most};
}

/* The offsets of some edges from the first. */
struct sample {
    uint32_t offsets[SAMPLE_MAX];
    size_t count;
    uint64_t first_ticks, last_ticks;
    uint32_t grain;
};

static bool fits(const struct sample *sample, uint32_t step, struct time_unit *unit)
{
    uint32_t grain = sample->grain, least = grain, most = grain;
    for (size_t i = 0; i < sample->count && most - least <= grain; i++) {
        uint32_t rest = (sample->offsets[i] + grain) % step;
        least = MIN(least, rest);
        most = MAX(most, rest);
    }
    *unit = grid(step, sample->first_ticks - grain + least, grain);
    return most - least <= grain && unit->origin >= sample->last_ticks;
}

struct time_unit time_unit_choose(const uint64_t *words, size_t count, uint64_t last_ticks,
                                  uint32_t grain, uint32_t *step)
{
    struct sample sample;
    sample.count = 0;
    sample.first_ticks = sample.last_ticks = last_ticks;
    sample.grain = grain;
    for (size_t i = 0; i < count && sample.count < SAMPLE_MAX;) {
        uint32_t kind = words[i] & TANDEM_V1_KIND_MASK, low = (uint32_t)(words[i] >> 32);
        if (kind == RECORD_REBASE)
            break;
        i += kind > TANDEM_V1_END_AGAIN ? record_words(words[i]) : 1;
        if (kind > TANDEM_V1_END_AGAIN)
            continue;
        if (!sample.count)
            sample.first_ticks += (uint64_t)MAX((int32_t)(low - (uint32_t)last_ticks), 0);
        sample.offsets[sample.count++] = low - (uint32_t)sample.first_ticks;
    }

    struct time_unit unit;
    if (*step > 2 * grain && fits(&sample, *step, &unit))
        return unit;
    for (uint32_t ticks = STEP_MAX; sample.count >= SAMPLE_MIN && ticks > 2 * grain + 1; ticks--)
        if (fits(&sample, ticks, &unit)) {
            *step = ticks;
            return unit;
        }
    return grid(grain, sample.first_ticks, grain);
}
