/* Fitting a constant. A quantizer's steps are monotonic, so the constants that suit one sample form a range, which
 * bisection finds. The other samples then narrow it, and the roundest number within it is taken. */
#include <float.h>
#include <math.h>

#include "terms/goal.h"
#include "terms/number.h"

#define STARTS 3   /* samples that a fit is started from, since one may be wrong for another reason */
#define ATTEMPTS 7 /* samples that are tried as a start */

/* Of the bits of floats that are not negative. */
typedef struct bit_range {
    uint32_t low, high;
} bit_range;

typedef struct fitting {
    term_pool *pool;
    const goal *g;
    term *t, *best;
    int most, error;
} fitting;

static int64_t order_of(float value) {
    int64_t size = bits_of(value) & F32_MAGNITUDE;
    return signbit(value) ? -size - 1 : size;
}

static float value_with(const fitting *f, uint32_t constant, place at) {
    f->pool->hole_value = float_of(constant);
    return evaluate(f->pool, f->t, at);
}

/* The first constant in the range at which direction * order_of(value) reaches `bound`, or one past the range. */
static uint32_t first_reaching(const fitting *f, bit_range range, place at, int direction, int64_t bound) {
    uint32_t end = range.high + 1;
    while (range.low < end) {
        uint32_t middle = range.low + (end - range.low) / 2;
        if (direction * order_of(value_with(f, middle, at)) >= bound)
            end = middle;
        else
            range.low = middle + 1;
    }
    return end;
}

/* Leaves the range as it is, and returns false, if no constant in it suits the sample. */
static bool narrow(const fitting *f, bit_range *range, place at) {
    float due = goal_value(f->pool, f->g, at);
    float first = value_with(f, range->low, at);
    float last = range->high == range->low ? first : value_with(f, range->high, at);
    if (same_value(first, last) || isnan(first) || isnan(last) || isnan(due))
        return same_value(first, due) && same_value(last, due);
    int direction = order_of(first) < order_of(last) ? 1 : -1;
    int64_t target = direction * order_of(due);
    if (target < direction * order_of(first) || target > direction * order_of(last))
        return false;
    uint32_t low = same_value(first, due) ? range->low : first_reaching(f, *range, at, direction, target);
    if (low > range->high || !same_value(value_with(f, low, at), due))
        return false;
    uint32_t end = same_value(last, due)
                       ? range->high + 1
                       : first_reaching(f, (bit_range){low, range->high}, at, direction, target + 1);
    *range = (bit_range){low, end > low ? end - 1 : low};
    return true;
}

static void try_between(fitting *f, float low, float high) {
    term *constant = roundest_constant(f->pool, low, fminf(high, FLT_MAX));
    if (constant == f->best)
        return;
    f->pool->hole_value = evaluate(f->pool, constant, (place){0});
    int error = sample_error(f->pool, f->g, f->t, f->most);
    if (error == NO_FIT || (f->best && error == f->error &&
                            formula_length(f->pool, &constant, 1) >= formula_length(f->pool, &f->best, 1)))
        return;
    f->best = constant;
    f->error = f->most = error;
}

static bool fit_from(fitting *f, place start) {
    /* At the ends of f32, products of 0 and Inf can hide the trend. */
    bit_range range = {1, bits_of(FLT_MAX)};
    if (!narrow(f, &range, start)) {
        range = (bit_range){bits_of(0x1p-50F), bits_of(0x1p50F)};
        if (!narrow(f, &range, start))
            return false;
    }
    size_t misses = 0;
    for (size_t i = f->g->sample_count; i-- > 0 && 4 * (int64_t)misses <= f->most;)
        misses += !narrow(f, &range, f->g->samples[i]);
    if (4 * (int64_t)misses <= f->most)
        try_between(f, float_of(range.low), float_of(range.high));
    /* Where something else is wrong too, a round constant close by is likelier than the one that makes up for it.
     */
    if (misses > 0)
        try_between(f, float_of(range.low) * (1 - 0x1p-8F), float_of(range.high) * (1 + 0x1p-8F));
    return true;
}

term *fit_constant_to(term_pool *pool, const goal *g, term *t, const sample_list *mended, int most, int *error) {
    fitting f = {pool, g, t, .most = most, .error = NO_FIT};
    size_t attempts = mended->count < ATTEMPTS ? mended->count : ATTEMPTS;
    int starts = 0;
    for (size_t i = 0; i < attempts && starts < STARTS && f.error > 0; i++) {
        size_t spread = attempts == ATTEMPTS ? i * 2 % ATTEMPTS : i;
        starts += fit_from(&f, g->samples[mended->items[(2 * spread + 1) * mended->count / (2 * attempts)]]);
    }
    *error = f.error;
    return f.best;
}
