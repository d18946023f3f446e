/* The special-function unit: four functions, each a table of quadratics. */
#include <float.h>
#include <math.h>
#include <quantcheck/approximate.h>
#include <stdbool.h>

#include "bits.h"
#include "coefficients.h"

#define SQUARE_CUT 19
#define EX2_RANGE 200.0F

/* The squarer cuts each partial product before it adds them. */
static int64_t truncated_square(int64_t t) {
    int64_t sum = 0;
    for (int i = 0; i < POSITION_BITS; i++) {
        int64_t bit = INT64_C(1) << i;
        if (t & bit)
            sum += ((t % bit * 2 * bit) >> SQUARE_CUT) + ((bit * bit) >> SQUARE_CUT);
    }
    return sum;
}

/* `argument` is a segment's number above a position in it. The result is the quadratic times 2^exponent. */
static float interpolate(const qc_segment *table, uint32_t argument, int exponent) {
    const qc_segment *segment = &table[argument >> POSITION_BITS];
    int64_t t = argument % (1U << POSITION_BITS);
    int64_t y = (segment->c0 + segment->c1 * t + segment->c2 * truncated_square(t)) >> POSITION_BITS;
    double value = ldexp((double)y, exponent);
    return value < FLT_MIN ? 0 : value > FLT_MAX ? INFINITY : (float)value;
}

static bool counts_as_zero(float x) {
    return fabsf(x) < FLT_MIN;
}

static int exponent_of(float x) {
    return (int)((bits_of(x) & F32_MAGNITUDE) >> F32_FRACTION_BITS) - F32_BIAS;
}

float qc_rcp_approx_ftz(float x) {
    if (isnan(x))
        return float_of(F32_NAN);
    if (counts_as_zero(x) || isinf(x))
        return copysignf(isinf(x) ? 0 : INFINITY, x);
    return copysignf(interpolate(qc_rcp_segments, (bits_of(x) & F32_FRACTION) << 1, -24 - exponent_of(x)), x);
}

static uint32_t root_argument(float x) {
    return (uint32_t)(exponent_of(x) & 1) << F32_FRACTION_BITS | (bits_of(x) & F32_FRACTION);
}

float qc_rsqrt_approx_ftz(float x) {
    if (counts_as_zero(x))
        return copysignf(INFINITY, x);
    if (isnan(x) || x < 0)
        return float_of(F32_NAN);
    if (isinf(x))
        return 0;
    int half = exponent_of(x) >> 1;
    bool is_power_of_4 = root_argument(x) == 0;
    return is_power_of_4 ? ldexpf(1, -half) : interpolate(qc_rsqrt_segments, root_argument(x), -24 - half);
}

float qc_sqrt_approx_ftz(float x) {
    if (counts_as_zero(x))
        return copysignf(0, x);
    if (isnan(x) || x < 0)
        return float_of(F32_NAN);
    return isinf(x) ? x : interpolate(qc_sqrt_segments, root_argument(x), (exponent_of(x) >> 1) - 23);
}

float qc_ex2_approx_ftz(float x) {
    if (isnan(x))
        return float_of(F32_NAN);
    int32_t fixed = (int32_t)(fminf(fabsf(x), EX2_RANGE) * 0x1p23F);
    /* The unit negates by complementing, which it corrects for whole numbers alone. */
    if (signbit(x))
        fixed = (uint32_t)fixed & F32_FRACTION ? ~fixed : -fixed;
    return interpolate(qc_ex2_segments, (uint32_t)fixed & F32_FRACTION, (fixed >> F32_FRACTION_BITS) - 23);
}
