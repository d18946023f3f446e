/* The inner loops of formulas. A loop from floats to floats may write over one of its arguments. */
#ifndef QC_FAST_FORMULA_KERNELS_H
#define QC_FAST_FORMULA_KERNELS_H

#include "formula/evaluate.h"
#include "kernels.h"

typedef struct fast_formula_kernels {
    /* As qc_apply_node, but for conversions, sums and approximate instructions. Any other function copies. */
    void (*pointwise)(qc_function function, const float *a, const float *b, const float *c, int count, float *to);
    void (*repeat)(const float *values, int blocks, int width, float *to);
    /* What div.approx, or with `quarters` div.full, multiplies both of its operands by. */
    void (*divisor_gain)(const float *y, bool quarters, int count, float *to);

    float (*extreme)(const float *values, int count, bool lowest);
    float (*sum_row)(const float *values, int count);

    /* To nearest-even, and overflow is each format's usual. */
    void (*round_to_bf16)(const float *from, int count, float *to);
    void (*round_to_f16)(const float *from, int count, float *to);
    void (*round_to_integers)(const float *from, int count, float lowest, float highest, float *to);
    void (*encode_integers)(const float *from, int count, float lowest, float highest, uint8_t *to);

    /* The codes of values that are already bf16 or f32, in 2 or 4 bytes each. */
    void (*encode_upper_bits)(const float *from, int count, int bytes, uint8_t *to);
} fast_formula_kernels;

#endif
