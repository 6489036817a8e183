#include "trace/envelope.h"

#include <math.h>

#define FIRST_BUCKET_NS 250e3

enum {
    THINNED_MAX = 1 << 15
};

void constraints_add(struct constraints *constraints, enum side side, struct constraint added)
{
    *ARRAY_ADD(constraints->sides[side].all) = added;
}

/* Merges `added` into the last of the first `count`, if they share a bucket. If not, the caller
 * makes it the last. */
static bool merge(struct constraint_list *list, size_t count, enum side side,
                  struct constraint added)
{
    struct constraint *last = count ? &list->all.items[count - 1] : NULL;
    double bucket = floor(added.x / list->bucket_ns);
    if (!last || bucket != list->last_bucket) {
        list->last_bucket = bucket;
        return false;
    }
    if (side == SIDE_LOWER ? added.offset > last->offset : added.offset < last->offset)
        *last = added;
    return true;
}

/* Both constraints and points start with their x. */
static int compare_x(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void constraints_add_thinned(struct constraints *constraints, enum side side,
                             struct constraint added)
{
    struct constraint_list *list = &constraints->sides[side];
    list->bucket_ns = larger(list->bucket_ns, FIRST_BUCKET_NS);
    if (merge(list, list->all.count, side, added))
        return;
    constraints_add(constraints, side, added);
    if (list->all.count < THINNED_MAX)
        return;
    ARRAY_SORT(list->all, compare_x);
    for (;;) {
        size_t kept = 0;
        for (size_t i = 0; i < list->all.count; i++)
            if (!merge(list, kept, side, list->all.items[i]))
                list->all.items[kept++] = list->all.items[i];
        list->all.count = kept;
        if (kept < THINNED_MAX * 3 / 4)
            return;
        list->bucket_ns *= 2;
    }
}

size_t constraints_count(const struct constraints *constraints)
{
    return constraints->sides[SIDE_LOWER].all.count + constraints->sides[SIDE_UPPER].all.count;
}

void constraints_clear(struct constraints *constraints)
{
    for (int side = 0; side < SIDES; side++)
        free(constraints->sides[side].all.items);
    *constraints = (struct constraints){0};
}

/* Tightens `point` by what `from` implies at its x. */
static void tighten(struct envelope_point *point, const struct envelope_point *from, double drift)
{
    double slack = drift * fabs(point->x - from->x);
    if (from->lower - slack > point->lower) {
        point->lower = from->lower - slack;
        point->touches[SIDE_LOWER] = false;
    }
    if (from->upper + slack < point->upper) {
        point->upper = from->upper + slack;
        point->touches[SIDE_UPPER] = false;
    }
}

double envelope_build(struct envelope *envelope, double drift,
                      const struct constraints *const *sets)
{
    envelope->drift = drift;
    envelope->points.count = 0;
    for (; *sets; sets++)
        for (int side = 0; side < SIDES; side++)
            for (size_t i = 0; i < (*sets)->sides[side].all.count; i++) {
                struct constraint from = (*sets)->sides[side].all.items[i];
                *ARRAY_ADD(envelope->points) =
                    (struct envelope_point){.x = from.x,
                                            .lower = side == SIDE_LOWER ? from.offset : -INFINITY,
                                            .upper = side == SIDE_UPPER ? from.offset : INFINITY,
                                            .touches = {side == SIDE_LOWER, side == SIDE_UPPER}};
            }
    ARRAY_SORT(envelope->points, compare_x);

    struct envelope_point *points = envelope->points.items;
    for (size_t i = 1; i < envelope->points.count; i++)
        tighten(&points[i], &points[i - 1], drift);
    double crossing = 0;
    for (size_t i = envelope->points.count; i--;) {
        if (i + 1 < envelope->points.count)
            tighten(&points[i], &points[i + 1], drift);
        crossing = larger(crossing, points[i].lower - points[i].upper);
    }
    return crossing;
}

/* The last point at or before `x`, or else the first. Zones come nearly in order, so it is mostly
 * the one that this thread found last, or the next. */
static const struct envelope_point *point_before(const struct envelope *envelope, double x)
{
    static thread_local size_t last_found;
    const struct envelope_point *points = envelope->points.items, *before = points;
    size_t count = envelope->points.count;
    for (size_t i = last_found; i < last_found + 2 && i + 1 < count && points[i].x <= x; i++)
        if (points[i + 1].x > x)
            return &points[last_found = i];
    for (size_t left = count; left > 1; left -= left / 2)
        before += before[left / 2].x <= x ? left / 2 : 0;
    last_found = (size_t)(before - points);
    return before;
}

struct envelope_point envelope_at(const struct envelope *envelope, double x)
{
    struct envelope_point at = {.x = x, .lower = -INFINITY, .upper = INFINITY};
    size_t count = envelope->points.count;
    if (!count)
        return at;
    const struct envelope_point *before = point_before(envelope, x);
    tighten(&at, before, envelope->drift);
    at.estimate = before->estimate;
    if (before->x <= x && before + 1 < envelope->points.items + count) {
        const struct envelope_point *after = before + 1;
        tighten(&at, after, envelope->drift);
        at.estimate +=
            (after->estimate - before->estimate) * (x - before->x) / (after->x - before->x);
    }
    return at;
}

double envelope_test(const struct envelope *envelope, struct constraints *constraints,
                     double tolerance, bool remove)
{
    double worst = 0;
    for (int side = 0; side < SIDES; side++) {
        struct constraint_list *list = &constraints->sides[side];
        size_t inside = 0;
        for (size_t i = 0; i < list->all.count; i++) {
            struct constraint tested = list->all.items[i];
            struct envelope_point at = envelope_at(envelope, tested.x);
            if ((side == SIDE_LOWER ? tested.offset - at.upper : at.lower - tested.offset) >
                tolerance)
                continue;
            if (remove)
                list->all.items[inside] = tested;
            inside++;
        }
        if (list->all.count)
            worst = larger(worst, 1 - (double)inside / (double)list->all.count);
        if (remove)
            list->all.count = inside;
    }
    return worst;
}
