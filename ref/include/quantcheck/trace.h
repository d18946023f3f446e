/* Looking inside an accumulator, to learn which corners some inputs reach. */
#ifndef QUANTCHECK_TRACE_H
#define QUANTCHECK_TRACE_H

#include <quantcheck/gemm.h>

/* One fused sum of finite terms, or one addition of a join. */
typedef struct qc_traced_sum {
    const qc_factor *terms; /* before they are aligned */
    int count;
    bool is_fused, ends_with_c;
    double sum;     /* before it is rounded: exact, or else rounded to odd with at least 33 bits */
    int last_place; /* the exponent of the last bit that the rounding keeps */
    bool is_tiny;   /* the sum lies below the accumulator's normal numbers, and is not zero */
    bool overflows;
    float result;
} qc_traced_sum;

typedef void (*qc_sum_observer)(const qc_traced_sum *step, void *context);

/* Computes the sum of row `row` of A and row `col` of B, for the op gemm, or with row == col for the op dot. It
 * calls `observe` on each step, if the model is made of fused blocks as qc_datapath describes them. */
QC_EXTERN qc_status qc_trace_sum(const qc_call *call, int64_t row, int64_t col, qc_sum_observer observe,
                                 void *context, float *sum, qc_error *error);

#endif
