/* What a set of one-sided constraints says about a clock's offset.
 *
 * At device time x (in nanoseconds at the reference rate) the host time is x + offset(x). Each
 * constraint bounds the offset at one x, from below or from above. If the offset changes by at
 * most `drift` per nanosecond, each also bounds it everywhere else, ever more loosely. The
 * tightest of those bounds are the envelope, and the truth lies inside it. */
#ifndef TANDEM_TRACE_ENVELOPE_H
#define TANDEM_TRACE_ENVELOPE_H

#include "trace/array.h"

/* fmax() and fmin() are calls into the library, and these run several times for each GPU zone. */
static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double smaller(double a, double b)
{
    return a < b ? a : b;
}

enum side {
    SIDE_LOWER,
    SIDE_UPPER,
    SIDES
};

struct constraint {
    double x, offset;
};

/* Constraints of one origin. Zero-initialised is empty. */
struct constraints {
    struct constraint_list {
        ARRAY(struct constraint) all;
        double bucket_ns, last_bucket;
    } sides[SIDES];
};

void constraints_add(struct constraints *constraints, enum side side, struct constraint added);

/* The same, but keeps only the tightest in each short stretch of x, and lengthens the stretches
 * to keep the memory bounded. */
void constraints_add_thinned(struct constraints *constraints, enum side side,
                             struct constraint added);

size_t constraints_count(const struct constraints *constraints);
void constraints_clear(struct constraints *constraints);

struct envelope_point {
    double x;
    double lower, upper; /* infinite where nothing bounds it */
    double estimate;     /* the caller's */
    bool touches[SIDES]; /* a constraint at this very point sets that bound */
};

struct envelope {
    ARRAY(struct envelope_point) points; /* by x */
    double drift;
};

/* Replaces `envelope` by that of the NULL-terminated `sets`. Returns the most by which the lower
 * bound exceeds the upper: 0 if the constraints agree. */
double envelope_build(struct envelope *envelope, double drift,
                      const struct constraints *const *sets);

/* The bounds at `x`, and the estimate interpolated between the points on either side. */
struct envelope_point envelope_at(const struct envelope *envelope, double x);

/* The greater, over the two sides, of the share of `constraints` that lie more than `tolerance`
 * outside the envelope. With `remove`, those are taken out. */
double envelope_test(const struct envelope *envelope, struct constraints *constraints,
                     double tolerance, bool remove);

#endif
