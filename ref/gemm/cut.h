/* Rounding a double to a multiple of a power of two. */
#ifndef QC_GEMM_CUT_H
#define QC_GEMM_CUT_H

#include <math.h>

#include "gemm/problem.h"

#define F32_LOWEST_EXPONENT (-126)

/* Of a finite value, but no lower than `lowest`. A zero has ZERO_EXPONENT. */
static inline int qc_exponent_of(double value, int lowest) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value == 0 ? ZERO_EXPONENT : (int)max_i64((int64_t)(bits >> 52 & 0x7FF) - 1023, lowest);
}

static inline qc_factor qc_product(qc_factor a, qc_factor b) {
    return (qc_factor){a.value * b.value, a.exponent + b.exponent};
}

/* Whether a magnitude of `whole` + `rest` units, with 0 < rest < 1, becomes whole + 1. */
static inline bool qc_cut_grows(qc_cut mode, bool negative, int64_t whole, double rest) {
    switch (mode) {
    case QC_CUT_DOWN:
        return negative;
    case QC_CUT_UP:
        return !negative;
    case QC_CUT_NEAREST_EVEN:
        return rest > 0.5 || (rest == 0.5 && whole % 2);
    case QC_CUT_NEAREST_AWAY:
        return rest >= 0.5;
    case QC_CUT_NEAREST_ZERO:
        return rest > 0.5;
    case QC_CUT_NEAREST_UP:
        return rest > 0.5 || (rest == 0.5 && !negative);
    case QC_CUT_ODD:
        return whole % 2 == 0;
    default:
        return false;
    }
}

/* To a multiple of 2^exponent, of which the value holds fewer than 2^53. A zero comes out as +0. */
static inline double qc_cut_to(double value, int exponent, qc_cut mode) {
    double units = value * power_of_two(-exponent);
    int64_t whole = (int64_t)units;
    if (mode != QC_CUT_TOWARD_ZERO && units != (double)whole &&
        qc_cut_grows(mode, value < 0, whole, fabs(units - (double)whole)))
        whole += value < 0 ? -1 : 1;
    return (double)whole * power_of_two(exponent);
}

#endif
