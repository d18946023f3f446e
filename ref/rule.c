/* The ways to choose an E8M0 scale. None takes a float logarithm, which is too high just below 2^n. */
#include <math.h>

#include "bits.h"
#include "scaling.h"

#define CARRIED_TO_INF 255

static int exponent_down(float value) {
    return (int)(bits_of(value) >> F32_FRACTION_BITS);
}

static int exponent_up(float value) {
    return (int)((bits_of(value) + F32_FRACTION) >> F32_FRACTION_BITS);
}

/* The exponent after rounding to nearest with this many mantissa bits. */
static int exponent_nearest(float value, int mantissa_bits) {
    return (int)((bits_of(value) + (1U << (F32_FRACTION_BITS - 1 - mantissa_bits))) >> F32_FRACTION_BITS);
}

static int unclamped_byte(const qc_scaler *scaler, float amax) {
    int emax = exponent_down(scaler->limit) - F32_BIAS;
    switch (scaler->recipe->rule) {
    case QC_RULE_CEIL:
        return exponent_up(amax) - emax;
    case QC_RULE_EVEN:
        return exponent_nearest(amax, scaler->element.mantissa_bits) - emax;
    case QC_RULE_RCEIL: {
        float quotient = amax * (1 / scaler->limit);
        return quotient <= 0x1p-127F ? 0 : exponent_up(quotient);
    }
    case QC_RULE_AITER: {
        int exponent = exponent_nearest(amax, 1);
        return exponent == CARRIED_TO_INF ? (int)E8M0_LARGEST : exponent - emax;
    }
    case QC_RULE_UP:
        return exponent_up(amax / scaler->limit);
    case QC_RULE_DOWN:
        return exponent_down(amax / scaler->limit);
    case QC_RULE_FLOOR: /* no default, so that the compiler asks for each new rule */
        break;
    }
    return exponent_down(amax) - emax;
}

uint32_t qc_apply_rule(const qc_scaler *scaler, float amax) {
    const qc_recipe *recipe = scaler->recipe;
    if (!isfinite(amax))
        return recipe->nan == QC_NAN_SKIP ? E8M0_LARGEST : E8M0_NAN;
    if (recipe->rule == QC_RULE_EVEN && recipe->carry_nan &&
        exponent_nearest(amax, scaler->element.mantissa_bits) == CARRIED_TO_INF)
        return E8M0_NAN;
    return (uint32_t)min_i64(max_i64(unclamped_byte(scaler, amax), 0), E8M0_LARGEST);
}
