#include "trace/gpu_fit.h"

#include <math.h>

#include "trace/envelope.h"
#include "trace/host_clock.h"

#define DRIFT_LIMIT 250e-6 /* assumed, and doubled for as long as the data contradict it */
#define DRIFT_LIMIT_MAX 4000e-6
#define STEP_DRIFT 1000e-6      /* two samples that disagree by more have a step between them */
#define ONE_SIDED_DELAY_NS 10e6 /* for finding steps only: how late such a sample may be */
#define GRAIN_NS 1500.0         /* disagreement that a coarse device clock explains */
#define KNOT_SPACING_NS 40e6
#define LAUNCH_LATENCY_NS 5e3 /* the guess, where only causality places a command */
#define SPAN_MAX_NS 1e18

/* A reading of the device's clock, unwrapped. */
struct anchor {
    int64_t host_ns;
    double ticks; /* since the segment's origin */
};

/* A stretch in which the device's clock did not step. */
struct segment {
    uint64_t origin_ticks;
    int64_t origin_ns;
    double rate;        /* the reference rate, in nanoseconds per tick */
    double likely_rate; /* the best guess at the true one */
    ARRAY(struct anchor) anchors;
    struct constraints samples, queued, causal;
    struct envelope envelope;
    double slack_ns; /* what the constraints disagree by, added to every bound */
};

struct gpu_fit {
    struct gpu_clock_kind kind;
    double rough_rate;
    size_t sample_count;
    ARRAY(struct segment) segments;
};

/* ---- Ticks that wrap ------------------------------------------------------------------------ */

static int64_t to_integer(double value)
{
    value = smaller(larger(value, -SPAN_MAX_NS), SPAN_MAX_NS);
    return (int64_t)(value + copysign(0.5, value));
}

static int64_t wrapped(const struct gpu_fit *fit, uint64_t difference)
{
    unsigned spare = 64 - fit->kind.valid_bits;
    return (int64_t)(difference << spare) >> spare;
}

/* The value of `to - from`, modulo the wrap, that is nearest to `expected`. */
static double ticks_between(const struct gpu_fit *fit, uint64_t from, uint64_t to, double expected)
{
    int64_t guess = to_integer(expected);
    return (double)guess + (double)wrapped(fit, to - from - (uint64_t)guess);
}

/* ---- Samples into segments ------------------------------------------------------------------ */

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const struct gpu_sample *)a)->after_ns,
                   ((const struct gpu_sample *)b)->after_ns);
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static double width_ns(const struct gpu_sample *sample)
{
    return sample->flags & SAMPLE_ONE_SIDED ? ONE_SIDED_DELAY_NS
                                            : (double)(sample->after_ns - sample->before_ns);
}

/* The rates that two samples allow. */
struct rate_range {
    double least, most;
};

static struct rate_range rates_between(const struct gpu_sample *from, const struct gpu_sample *to,
                                       double ticks, double margin_ns)
{
    double ns = (double)(to->after_ns - from->after_ns);
    return (struct rate_range){(ns - width_ns(to) - margin_ns) / ticks,
                               (ns + width_ns(from) + margin_ns) / ticks};
}

static double sample_ticks(const struct gpu_fit *fit, const struct gpu_sample *from,
                           const struct gpu_sample *to)
{
    return ticks_between(fit, from->ticks, to->ticks,
                         (double)(to->after_ns - from->after_ns) / fit->rough_rate);
}

/* The nominal period, unless most pairs of samples contradict it. */
static double rough_rate(const struct gpu_fit *fit, const struct gpu_sample *samples, size_t count)
{
    double *rates = allocate(count, sizeof *rates), nominal = fit->kind.period_ns;
    size_t found = 0;
    for (size_t i = 1; i < count; i++) {
        double ticks = sample_ticks(fit, &samples[i - 1], &samples[i]);
        double ns = (double)(samples[i].after_ns - samples[i - 1].after_ns);
        if (ticks > 0 && ns * STEP_DRIFT > width_ns(&samples[i - 1]) + width_ns(&samples[i]))
            rates[found++] = ns / ticks;
    }
    double rate = found >= 3 ? median(rates, found) : nominal;
    free(rates);
    return fabs(rate / nominal - 1) > STEP_DRIFT / 2 ? rate : nominal;
}

static bool is_step(const struct gpu_fit *fit, const struct gpu_sample *from,
                    const struct gpu_sample *to)
{
    double ns = (double)(to->after_ns - from->after_ns);
    double late_ns = ns - sample_ticks(fit, from, to) * fit->rough_rate;
    double margin_ns = ns * STEP_DRIFT + GRAIN_NS + fit->rough_rate;
    return to->flags & SAMPLE_RESTART || late_ns > width_ns(to) + margin_ns ||
           -late_ns > width_ns(from) + margin_ns;
}

static size_t narrowest(const struct gpu_sample *samples, size_t from, size_t to)
{
    size_t best = from;
    for (size_t i = from; i < to; i++)
        best = width_ns(&samples[i]) < width_ns(&samples[best]) ? i : best;
    return best;
}

static struct constraint constraint_at(const struct segment *segment, double ticks, int64_t host_ns,
                                       enum side side)
{
    double x = ticks * segment->rate, margin = HOST_CLOCK_ERROR_NS + segment->rate;
    return (struct constraint){x, (double)(host_ns - segment->origin_ns) - x +
                                      (side == SIDE_LOWER ? -margin : margin)};
}

static void add_segment(struct gpu_fit *fit, const struct gpu_sample *samples, size_t count)
{
    struct segment *segment = ARRAY_ADD(fit->segments);
    *segment = (struct segment){.origin_ticks = samples[0].ticks,
                                .origin_ns = samples[0].after_ns,
                                .rate = fit->rough_rate,
                                .likely_rate = fit->rough_rate};
    double ticks = 0;
    for (size_t i = 0; i < count; i++) {
        ticks += i ? sample_ticks(fit, &samples[i - 1], &samples[i]) : 0;
        *ARRAY_ADD(segment->anchors) = (struct anchor){samples[i].after_ns, ticks};
    }
    /* The reference rate is the one nearest to the rough rate that the segment's ends allow. */
    size_t quarter = (count + 3) / 4;
    size_t first = narrowest(samples, 0, quarter),
           last = narrowest(samples, count - quarter, count);
    ticks = segment->anchors.items[last].ticks - segment->anchors.items[first].ticks;
    if (ticks > 0) {
        struct rate_range range = rates_between(&samples[first], &samples[last], ticks, GRAIN_NS);
        segment->rate = smaller(larger(segment->rate, range.least), range.most);
        if (fit->rough_rate < range.least || fit->rough_rate > range.most)
            segment->likely_rate = (range.least + range.most) / 2;
    }
    for (size_t i = 0; i < count; i++)
        for (enum side side = samples[i].flags & SAMPLE_ONE_SIDED ? SIDE_UPPER : SIDE_LOWER;
             side < SIDES; side++) {
            int64_t host_ns = side == SIDE_LOWER ? samples[i].before_ns : samples[i].after_ns;
            constraints_add(&segment->samples, side,
                            constraint_at(segment, segment->anchors.items[i].ticks, host_ns, side));
        }
}

struct gpu_fit *gpu_fit_create(struct gpu_clock_kind kind, struct gpu_sample *samples, size_t count)
{
    struct gpu_fit *fit = allocate(1, sizeof *fit);
    *fit = (struct gpu_fit){.kind = kind, .rough_rate = kind.period_ns, .sample_count = count};
    if (!count)
        return fit;
    qsort(samples, count, sizeof *samples, compare_samples);
    fit->rough_rate = rough_rate(fit, samples, count);

    size_t first = 0, kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (is_step(fit, &samples[kept - 1], &samples[i])) {
            /* One wrong sample between two that agree is no step. */
            if (!(samples[i].flags & SAMPLE_RESTART) && i + 1 < count &&
                !is_step(fit, &samples[kept - 1], &samples[i + 1]))
                continue;
            add_segment(fit, samples + first, kept - first);
            first = kept;
        }
        samples[kept++] = samples[i];
    }
    add_segment(fit, samples + first, kept - first);
    return fit;
}

/* ---- Commands ------------------------------------------------------------------------------- */

/* A command in one segment's terms. */
struct located {
    struct segment *segment;
    double start_ticks, length_ticks;
    double rough_start_ns; /* since the segment's origin, by the nearest sample alone */
    double misfit_ns;      /* how far that puts it outside its submit and its being seen */
    double doubt_ns;       /* how far another segment, which fits as well, would move it */
};

static int64_t earliest_ns(const struct gpu_command *command)
{
    return command->submit_ns == TIME_UNKNOWN ? command->seen_ns : command->submit_ns;
}

static struct located locate_in(const struct gpu_fit *fit, struct segment *segment,
                                const struct gpu_command *command)
{
    int64_t middle_ns = earliest_ns(command) / 2 + command->seen_ns / 2;
    const struct anchor *anchor = segment->anchors.items;
    for (size_t left = segment->anchors.count; left > 1; left -= left / 2)
        anchor += anchor[left / 2].host_ns <= middle_ns ? left / 2 : 0;
    double expected = anchor->ticks + (double)(middle_ns - anchor->host_ns) / segment->rate;

    struct located at = {segment,
                         ticks_between(fit, segment->origin_ticks, command->start, expected),
                         (double)wrapped(fit, command->length),
                         0,
                         0,
                         0};
    at.rough_start_ns = (double)(anchor->host_ns - segment->origin_ns) +
                        (at.start_ticks - anchor->ticks) * segment->rate;
    double late = at.rough_start_ns + at.length_ticks * segment->rate -
                  (double)(command->seen_ns - segment->origin_ns);
    double early = (double)(earliest_ns(command) - segment->origin_ns) - at.rough_start_ns;
    /* With no submit to go by, the segment that puts it nearest before its being seen wins. */
    at.misfit_ns = larger(larger(late, early), 0);
    return at;
}

static int64_t last_host_ns(const struct segment *segment)
{
    return segment->anchors.items[segment->anchors.count - 1].host_ns;
}

/* A step lies somewhere between two segments' samples, so work near it may belong to either. */
static void choose_segment(const struct gpu_fit *fit, const struct gpu_command *command,
                           struct located *at)
{
    enum {
        CANDIDATES_MAX = 8
    };
    struct segment *segment = fit->segments.items, *end = segment + fit->segments.count;
    for (size_t left = fit->segments.count; left > 1; left -= left / 2)
        segment += segment[left / 2].origin_ns <= earliest_ns(command) ? left / 2 : 0;
    if (command->submit_ns == TIME_UNKNOWN && segment > fit->segments.items)
        segment--;
    *at = locate_in(fit, segment, command);
    for (int tried = 0;
         tried < CANDIDATES_MAX && segment + 1 < end && last_host_ns(segment) < command->seen_ns;
         tried++) {
        struct located other = locate_in(fit, ++segment, command);
        double apart_ns = fabs((double)(segment->origin_ns - at->segment->origin_ns) +
                               other.rough_start_ns - at->rough_start_ns);
        /* A rough placement is good to a sampling interval's drift, which is far below this. */
        bool both_fit = larger(other.misfit_ns, at->misfit_ns) < apart_ns / 4;
        double doubt_ns = larger(at->doubt_ns, both_fit ? apart_ns : 0);
        if (other.misfit_ns < at->misfit_ns)
            *at = other;
        at->doubt_ns = doubt_ns;
    }
}

static inline bool locate(const struct gpu_fit *fit, const struct gpu_command *command,
                          struct located *at)
{
    struct segment *first = fit->segments.items;
    if (fit->segments.count > 1 || fit->kind.valid_bits < 64)
        choose_segment(fit, command, at);
    else /* the usual clock neither steps nor wraps */
        *at =
            (struct located){.segment = first,
                             .start_ticks = (double)(int64_t)(command->start - first->origin_ticks),
                             .length_ticks = (double)(int64_t)command->length};
    double window_ns = command->submit_ns == TIME_UNKNOWN
                           ? SPAN_MAX_NS / 4
                           : (double)(command->seen_ns - command->submit_ns);
    return at->length_ticks >= 0 && at->length_ticks * at->segment->rate <= 2 * window_ns + 1e6;
}

void gpu_fit_add(struct gpu_fit *fit, const struct gpu_command *command)
{
    if (!fit->segments.count) {
        int64_t ns = earliest_ns(command);
        add_segment(fit, &(struct gpu_sample){ns, ns, command->start, 0}, 1);
        constraints_clear(&fit->segments.items->samples);
    }
    struct located at;
    if (!locate(fit, command, &at) || at.doubt_ns > 0)
        return;
    struct segment *segment = at.segment;
    constraints_add_thinned(
        &segment->causal, SIDE_UPPER,
        constraint_at(segment, at.start_ticks + at.length_ticks, command->seen_ns, SIDE_UPPER));
    if (command->submit_ns == TIME_UNKNOWN)
        return;
    constraints_add_thinned(&segment->causal, SIDE_LOWER,
                            constraint_at(segment, at.start_ticks, command->submit_ns, SIDE_LOWER));

    double waited = (double)wrapped(fit, command->start - command->queued);
    if (!command->queued || command->submit_end_ns == TIME_UNKNOWN || waited < 0 ||
        waited * segment->rate > (double)(command->seen_ns - command->submit_ns) + GRAIN_NS)
        return;
    for (enum side side = 0; side < SIDES; side++) {
        int64_t host_ns = side == SIDE_LOWER ? command->submit_ns : command->submit_end_ns;
        constraints_add_thinned(&segment->queued, side,
                                constraint_at(segment, at.start_ticks - waited, host_ns, side));
    }
}

/* ---- Solving -------------------------------------------------------------------------------- */

#define SETS(...) ((const struct constraints *const[]){__VA_ARGS__, NULL})

/* Builds the envelope under the least drift limit that reconciles the sets, and returns what they
 * still disagree by. */
static double reconcile(struct envelope *envelope, const struct constraints *const *sets)
{
    for (int doublings = 0; ldexp(DRIFT_LIMIT, doublings) <= DRIFT_LIMIT_MAX; doublings++) {
        double crossing = envelope_build(envelope, ldexp(DRIFT_LIMIT, doublings), sets);
        if (crossing <= GRAIN_NS)
            return crossing;
    }
    return envelope_build(envelope, DRIFT_LIMIT, sets);
}

/* Throws out what cannot be true. A source that is wrong is wrong throughout, so where most of
 * one set contradicts another the less trusted goes: samples before queued stamps, and those
 * before causality. Where few do, those few go. Returns whether the samples went. */
static bool weed(struct segment *segment)
{
    struct envelope *envelope = &segment->envelope;
    bool queued_agree = reconcile(envelope, SETS(&segment->queued)) <= GRAIN_NS;
    if (envelope_test(envelope, &segment->causal, GRAIN_NS, false) > 0.5) {
        constraints_clear(&segment->queued);
        queued_agree = false;
    }
    double tolerance = GRAIN_NS + reconcile(envelope, SETS(&segment->samples));
    bool queued_object = envelope_test(envelope, &segment->queued, tolerance, false) > 0.5;
    bool rejected = envelope_test(envelope, &segment->causal, tolerance, false) > 0.5 ||
                    (queued_object && queued_agree);
    if (rejected) {
        constraints_clear(&segment->samples);
        if (queued_agree) {
            reconcile(envelope, SETS(&segment->queued));
            envelope_test(envelope, &segment->causal, GRAIN_NS, true);
        }
        return true;
    }
    if (queued_object)
        constraints_clear(&segment->queued);
    envelope_test(envelope, &segment->queued, tolerance, true);
    envelope_test(envelope, &segment->causal, tolerance, true);
    return false;
}

/* How good a knot `point` would be, lower being better, and its value. Where only one side has
 * tight constraints, `hugged` is that side; otherwise it is SIDES. */
static double knot_cost(const struct envelope_point *point, enum side hugged, double *value)
{
    double gap = point->upper - point->lower;
    if (hugged == SIDES) {
        *value = point->lower + gap / 2;
        return gap;
    }
    *value =
        hugged == SIDE_UPPER ? point->upper : point->lower + smaller(gap / 2, LAUNCH_LATENCY_NS);
    if (!point->touches[hugged])
        return INFINITY;
    return hugged == SIDE_UPPER ? point->upper : -point->lower;
}

/* The estimate: the best point of each stretch, less those that are much looser than usual. */
static void choose_knots(const struct envelope *from, enum side hugged, struct envelope *knots)
{
    ARRAY(double) costs = {0};
    for (size_t i = 0; i < from->points.count; i++) {
        struct envelope_point point = from->points.items[i];
        double cost = knot_cost(&point, hugged, &point.estimate);
        if (!isfinite(cost))
            continue;
        if (!costs.count || floor(point.x / KNOT_SPACING_NS) !=
                                floor(knots->points.items[costs.count - 1].x / KNOT_SPACING_NS)) {
            *ARRAY_ADD(costs) = cost;
            *ARRAY_ADD(knots->points) = point;
        } else if (cost < costs.items[costs.count - 1]) {
            costs.items[costs.count - 1] = cost;
            knots->points.items[costs.count - 1] = point;
        }
    }
    if (hugged == SIDES && costs.count) {
        double loosest = 3 * larger(median(costs.items, costs.count), 0) + 500;
        knots->points.count = 0;
        for (size_t i = 0; i < costs.count; i++)
            if (knots->points.items[i].upper - knots->points.items[i].lower <= loosest)
                knots->points.items[knots->points.count++] = knots->points.items[i];
    }
    free(costs.items);
}

static bool solve_segment(struct segment *segment, bool premapped)
{
    struct envelope *envelope = &segment->envelope, knots = {0};
    premapped &= constraints_count(&segment->samples) > 0;
    bool rejected = !premapped && weed(segment);
    const struct constraint_list *samples = segment->samples.sides;
    enum side hugged = SIDES;
    if (!samples[SIDE_LOWER].all.count && !constraints_count(&segment->queued))
        hugged = samples[SIDE_UPPER].all.count || !segment->causal.sides[SIDE_LOWER].all.count
                     ? SIDE_UPPER
                     : SIDE_LOWER;

    segment->slack_ns = reconcile(
        envelope, premapped ? SETS(&segment->samples)
                            : SETS(&segment->samples, &segment->queued, &segment->causal));
    choose_knots(envelope, hugged, &knots);
    if (premapped && constraints_count(&segment->causal))
        segment->slack_ns = reconcile(envelope, SETS(&segment->causal));

    for (size_t i = 0; i < envelope->points.count; i++) {
        struct envelope_point *point = &envelope->points.items[i];
        point->estimate = envelope_at(&knots, point->x).estimate;
        /* Bounds that disagree with each other are in no position to correct the estimate. */
        point->estimate = smaller(larger(point->estimate, point->lower - segment->slack_ns),
                                  point->upper + segment->slack_ns);
    }
    free(knots.points.items);
    constraints_clear(&segment->samples);
    constraints_clear(&segment->queued);
    constraints_clear(&segment->causal);
    return rejected;
}

struct trace_gpu_clock gpu_fit_solve(struct gpu_fit *fit)
{
    struct trace_gpu_clock clock = {.samples = fit->sample_count,
                                    .segments = (uint32_t)fit->segments.count,
                                    .drift_limit_ppm = DRIFT_LIMIT * 1e6};
    size_t most_anchors = 0;
    for (size_t i = 0; i < fit->segments.count; i++) {
        struct segment *segment = &fit->segments.items[i];
        clock.samples_rejected |= solve_segment(segment, fit->kind.premapped);
        clock.drift_limit_ppm = larger(clock.drift_limit_ppm, segment->envelope.drift * 1e6);
        if (segment->anchors.count > most_anchors) {
            most_anchors = segment->anchors.count;
            clock.drift_ppm = (fit->kind.period_ns / segment->likely_rate - 1) * 1e6;
        }
    }
    return clock;
}

/* ---- Placing -------------------------------------------------------------------------------- */

/* The host time of `ticks`, since the segment's origin. Raises `*error_ns` to its bound. */
static double place_ticks(const struct segment *segment, double ticks, double *error_ns)
{
    struct envelope_point at = envelope_at(&segment->envelope, ticks * segment->rate);
    double error = larger(at.upper - at.estimate, at.estimate - at.lower);
    *error_ns = larger(*error_ns, error + segment->slack_ns + segment->rate);
    return at.x + at.estimate;
}

bool gpu_fit_place(const struct gpu_fit *fit, const struct gpu_command *command,
                   struct gpu_placement *placement)
{
    struct located at;
    if (!fit->segments.count || !locate(fit, command, &at))
        return false;
    const struct segment *segment = at.segment;
    double error = 0;
    double start = place_ticks(segment, at.start_ticks, &error);
    double end = larger(place_ticks(segment, at.start_ticks + at.length_ticks, &error), start);
    error += at.doubt_ns;

    /* The command's own causality holds whatever the clock did. It may move the command, and if it
     * moves it beyond the bound, it is the only bound left. */
    double submit = command->submit_ns == TIME_UNKNOWN
                        ? -INFINITY
                        : (double)(command->submit_ns - segment->origin_ns);
    double seen = (double)(command->seen_ns - segment->origin_ns);
    double shift = larger(smaller(seen - end, 0), submit - start);
    start += shift;
    end += shift;
    double causal = larger(start - submit, fabs(seen - end)) + HOST_CLOCK_ERROR_NS + segment->rate;
    if (!isfinite(causal)) /* nothing but the samples says how early it was */
        causal = isfinite(error) ? error + fabs(shift) : seen - start;
    error = fabs(shift) > error ? causal : smaller(error, causal);

    placement->start_ns = segment->origin_ns + to_integer(start);
    placement->end_ns = segment->origin_ns + to_integer(end);
    placement->error_ns = to_integer(ceil(error));
    double own = at.length_ticks > 0 ? 1 - smaller((double)command->child / at.length_ticks, 1) : 0;
    placement->self_ns = to_integer((double)(placement->end_ns - placement->start_ns) * own);
    return true;
}

void gpu_fit_destroy(struct gpu_fit *fit)
{
    for (size_t i = 0; fit && i < fit->segments.count; i++) {
        free(fit->segments.items[i].anchors.items);
        free(fit->segments.items[i].envelope.points.items);
    }
    if (fit)
        free(fit->segments.items);
    free(fit);
}
