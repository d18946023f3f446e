#include "gemm/exact_sum.h"

#include <math.h>
#include <stdbool.h>

#define LIMB_BITS 32
#define LOWEST_EXPONENT (-672)
#define DOUBLE_BITS 53

void qc_exact_add(qc_exact_sum *sum, double term) {
    if (!isfinite(term)) {
        sum->nonfinite += term;
        return;
    }
    int exponent;
    int64_t significand = (int64_t)(frexp(term, &exponent) * 0x1p53);
    int position = exponent - DOUBLE_BITS - LOWEST_EXPONENT;
    sum->limbs[position / LIMB_BITS] += (__int128)significand * (INT64_C(1) << position % LIMB_BITS);
}

/* Writes sign * sum in digits of 32 bits, and returns whether that is negative. */
static bool propagate_carries(const qc_exact_sum *sum, int sign, uint32_t *digits) {
    __int128 carry = 0;
    for (int i = 0; i < EXACT_SUM_LIMBS; i++) {
        carry += sign * sum->limbs[i];
        digits[i] = (uint32_t)carry;
        carry >>= LIMB_BITS;
    }
    return carry < 0;
}

double qc_exact_to_odd(const qc_exact_sum *sum) {
    if (sum->nonfinite != 0)
        return sum->nonfinite;
    uint32_t digits[EXACT_SUM_LIMBS];
    int sign = propagate_carries(sum, 1, digits) ? -1 : 1;
    propagate_carries(sum, sign, digits);
    int top = EXACT_SUM_LIMBS - 1;
    while (top > 1 && digits[top] == 0)
        top--;

    uint64_t leading = (uint64_t)digits[top] << LIMB_BITS | digits[top - 1];
    int exponent = (top - 1) * LIMB_BITS + LOWEST_EXPONENT;
    for (int i = 0; i < top - 1; i++)
        leading |= digits[i] != 0;
    for (; leading >> DOUBLE_BITS; exponent++)
        leading = leading >> 1 | (leading & 1);
    return ldexp(sign * (double)leading, exponent);
}

double qc_sum_to_odd(const qc_factor *terms, int count) {
    /* Most sums are exact in a double. An addition was, if each addend can be recovered from it. */
    double plain = 0;
    bool is_exact = true;
    for (int i = 0; i < count; i++) {
        double next = plain + terms[i].value;
        is_exact &= next - plain == terms[i].value && next - terms[i].value == plain;
        plain = next;
    }
    if (is_exact)
        return plain;
    qc_exact_sum sum = {{0}, 0};
    for (int i = 0; i < count; i++)
        qc_exact_add(&sum, terms[i].value);
    return qc_exact_to_odd(&sum);
}
