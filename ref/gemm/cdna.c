/* AMD's matrix cores, as the simulator mmasim describes them. */
#include "gemm/cut.h"

#define CDNA2_TREE 4
#define CDNA3_SUM_BITS 31 /* what the total keeps before its last rounding */

static float flushed(float value) {
    return fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
}

static float normal_or_zero(qc_factor factor) {
    return factor.value == 0 || fabs(factor.value) < power_of_two(factor.exponent) ? 0 : (float)factor.value;
}

float qc_step_cdna2(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c) {
    c = flushed(c) + 0.0F;
    for (int first = 0; first < p->step; first += CDNA2_TREE) {
        float products[CDNA2_TREE];
        for (int i = 0; i < CDNA2_TREE; i++)
            products[i] = flushed(normal_or_zero(a[first + i]) * normal_or_zero(b[first + i]));
        c = flushed(c + flushed(flushed(products[0] + products[1]) + flushed(products[2] + products[3])));
    }
    return c;
}

/* Of every `stride`th product, each cut toward zero below the largest exponent among them. */
static qc_factor sum_products(const qc_problem *p, const qc_factor *a, const qc_factor *b, int first, int stride) {
    qc_factor sum = {0, p->block.lowest_exponent};
    for (int i = first; i < p->step; i += stride)
        sum.exponent = (int)max_i64(sum.exponent, a[i].exponent + b[i].exponent);
    for (int i = first; i < p->step; i += stride)
        sum.value += qc_cut_to(a[i].value * b[i].value, sum.exponent - p->block.fraction_bits, QC_CUT_TOWARD_ZERO);
    return sum;
}

float qc_step_cdna3(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c) {
    double plain_sum = c;
    for (int i = 0; i < p->step; i++) {
        double product = a[i].value * b[i].value;
        plain_sum += fabs(product) >= 0x1p128 ? product * INFINITY : product;
    }
    if (!isfinite(plain_sum))
        return (float)plain_sum;

    int bits = p->block.fraction_bits;
    qc_factor dot = sum_products(p, a, b, 0, p->is_narrow ? 2 : 1);
    if (p->is_narrow) {
        qc_factor odd = sum_products(p, a, b, 1, 2);
        dot.exponent = (int)max_i64(dot.exponent, odd.exponent);
        dot.value = qc_cut_to(dot.value, dot.exponent - bits, QC_CUT_DOWN) +
                    qc_cut_to(odd.value, dot.exponent - bits, QC_CUT_DOWN);
    }
    int c_exponent = (int)max_i64(qc_exponent_of(c, F32_LOWEST_EXPONENT), F32_LOWEST_EXPONENT);
    int largest = (int)max_i64(dot.exponent, c_exponent);
    double total = qc_cut_to(dot.value, largest - CDNA3_SUM_BITS - 1, QC_CUT_DOWN);
    if (!p->is_narrow || c_exponent >= largest - bits - 1)
        total += qc_cut_to(c, largest - bits, QC_CUT_DOWN);
    if (total == 0)
        return 0;
    return (float)qc_cut_to(total, qc_exponent_of(total, F32_LOWEST_EXPONENT) - CDNA3_SUM_BITS, QC_CUT_DOWN);
}
