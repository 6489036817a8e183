#include "trace/format/unit.h"

enum {
    STEP_MAX = 128,
    SEARCH_WORDS = 64 /* fewer edges than this fit some grid by chance, and gain little */
};

static struct time_unit grid(uint32_t ticks, uint64_t origin)
{
    return (struct time_unit){ticks, origin, (UINT64_C(1) << 63) / ticks + 1};
}

/* If the edges lie within `grain` of a grid of `step`, sets `unit` to that grid. */
static bool fits(const uint64_t *words, size_t count, uint64_t first_ticks, uint32_t step,
                 uint32_t grain, struct time_unit *unit)
{
    struct time_unit trial = grid(step, first_ticks - grain);
    uint32_t least = grain, most = grain;
    for (size_t i = 0; i < count;) {
        uint64_t word = words[i];
        if (TANDEM_UNLIKELY((word & TANDEM_V1_KIND_MASK) > TANDEM_V1_END_AGAIN)) {
            if ((word & TANDEM_V1_KIND_MASK) == RECORD_REBASE)
                break;
            i += record_words(word);
            continue;
        }
        uint32_t offset = (uint32_t)(word >> 32) - (uint32_t)trial.origin;
        uint32_t rest = offset - units_in(trial.reciprocal, offset) * step;
        if (TANDEM_UNLIKELY(rest - least > most - least)) {
            least = MIN(least, rest);
            most = MAX(most, rest);
            if (most - least > grain)
                return false;
        }
        i++;
    }
    *unit = grid(step, trial.origin + least);
    return true;
}

struct time_unit time_unit_choose(const uint64_t *words, size_t count, uint64_t last_ticks,
                                  uint32_t grain, uint32_t *step)
{
    while (count && (words[0] & TANDEM_V1_KIND_MASK) > TANDEM_V1_END_AGAIN) {
        size_t skip = MIN(record_words(words[0]), count);
        if ((words[0] & TANDEM_V1_KIND_MASK) == RECORD_REBASE)
            skip = count;
        words += skip;
        count -= skip;
    }
    if (!count)
        return grid(grain, last_ticks);
    int32_t ahead = (int32_t)((uint32_t)(words[0] >> 32) - (uint32_t)last_ticks);
    uint64_t first_ticks = last_ticks + (uint64_t)MAX(ahead, 0);

    struct time_unit unit;
    if (*step > 2 * grain && fits(words, count, first_ticks, *step, grain, &unit) &&
        unit.origin >= last_ticks)
        return unit;
    for (uint32_t ticks = STEP_MAX; count >= SEARCH_WORDS && ticks > 2 * grain + 1; ticks--)
        if (fits(words, count, first_ticks, ticks, grain, &unit) && unit.origin >= last_ticks) {
            *step = ticks;
            return unit;
        }
    return grid(grain, first_ticks);
}
