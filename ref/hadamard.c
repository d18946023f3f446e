/* The sums are those of a bf16 tensor core, where the library takes them: one fused block of 16 products. */
#include "hadamard.h"

#include <float.h>
#include <math.h>

#include "bits.h"

#define NEGATED_INPUTS 0xD7E8U

float qc_hadamard_weight(int i, int j) {
    unsigned flips = (NEGATED_INPUTS >> i & 1) + (unsigned)__builtin_popcount((unsigned)(i & j));
    return flips % 2 ? -0.25F : 0.25F;
}

static float as_bf16(double value) {
    const qc_format *bf16 = qc_format_find("bf16");
    return qc_decode(bf16, qc_encode(bf16, (float)value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
}

static int exponent_of(double value) {
    return ilogb(fmax(fabs(value), FLT_MIN));
}

static double cut_toward_zero(double value, int exponent) {
    return ldexp(trunc(ldexp(value, -exponent)), exponent);
}

float qc_hadamard_output(const float inputs[QC_HADAMARD_LENGTH], int j) {
    double products[QC_HADAMARD_LENGTH];
    double plain_sum = 0;
    float largest = 0;
    for (int i = 0; i < QC_HADAMARD_LENGTH; i++) {
        float input = as_bf16(inputs[i]);
        products[i] = (double)input * qc_hadamard_weight(i, j);
        plain_sum += products[i];
        largest = fmaxf(largest, fabsf(input));
    }
    if (!isfinite(plain_sum))
        return as_bf16(plain_sum);
    double sum = 0;
    for (int i = 0; i < QC_HADAMARD_LENGTH; i++)
        sum += cut_toward_zero(products[i], exponent_of(largest) + ilogb(0.25) - HADAMARD_FRACTION_BITS);
    return as_bf16(fabs(sum) >= 0x1p128 ? sum * INFINITY
                                        : cut_toward_zero(sum, exponent_of(sum) - F32_FRACTION_BITS));
}
