#include <float.h>
#include <math.h>
#include <quantcheck/row_sums.h>

#include "bits.h"

#define UNIT_ROUNDOFF 0x1p-24

/* The exponent of a finite, nonzero value's lowest set bit. */
static int lowest_bit(float value) {
    int field = (int)((bits_of(value) & F32_MAGNITUDE) >> F32_FRACTION_BITS);
    return (field ? field : 1) - F32_BIAS - F32_FRACTION_BITS + __builtin_ctz(bits_of(value) | (F32_FRACTION + 1));
}

/* The most that rounding can change a value no larger than this. */
static double half_ulp(double magnitude) {
    return ldexp(UNIT_ROUNDOFF, ilogb(fmax(magnitude, FLT_MIN)));
}

qc_sum_range qc_range_of_sum(const float *terms, int64_t count, bool are_products) {
    double sides[2] = {0}; /* the sums of the positive terms' magnitudes, and of the negative ones' */
    bool infinities[2] = {0};
    bool has_nan = false;
    double nonzero = 0;
    int lowest = FLT_MAX_EXP;
    for (int64_t i = 0; i < count; i++) {
        float term = terms[i];
        if (isfinite(term) && term != 0) {
            sides[0] += term > 0 ? term : 0;
            sides[1] -= term < 0 ? term : 0;
            nonzero++;
            lowest = (int)min_i64(lowest, lowest_bit(term));
        } else {
            has_nan |= isnan(term);
            infinities[term < 0] |= isinf(term) != 0;
        }
    }

    /* Any order errs by at most (k - 1) u sum|v| (Jeannerod and Rump, 2013), which limits every partial sum. Each
     * addition of two nonzero values then errs by at most half an ulp of that limit. */
    double magnitudes = sides[0] + sides[1];
    bool fused = are_products && nonzero > 1;
    double additions = fmax(nonzero - !fused, 0);
    double of_products = fused ? UNIT_ROUNDOFF * magnitudes + nonzero * 0x1p-150 : 0;
    double loose = additions * UNIT_ROUNDOFF * (magnitudes + of_products);
    double largest = fmax(sides[0], sides[1]) + of_products + loose;
    qc_sum_range range = {sides[0] - sides[1], fmin(additions * half_ulp(largest), loose) + of_products,
                          ldexp(1, fused ? FLT_MIN_EXP - FLT_MANT_DIG : lowest)};
    if (!fused && fmax(sides[0], sides[1]) <= 0x1p24 * range.quantum)
        range.bound = 0; /* fp32 holds every partial sum */
    else
        range.bound += nonzero * DBL_EPSILON * magnitudes; /* for the doubles above */

    bool reaches[2];
    for (int side = 0; side < 2; side++)
        reaches[side] = infinities[side] || sides[side] + range.bound > FLT_MAX;
    range.nan = has_nan || (reaches[0] && reaches[1]);
    range.positive_infinity = !has_nan && reaches[0] && !infinities[1];
    range.negative_infinity = !has_nan && reaches[1] && !infinities[0];
    range.finite = !has_nan && !infinities[0] && !infinities[1] && fabs(range.sum) - range.bound <= FLT_MAX;
    return range;
}
