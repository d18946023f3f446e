/* The bins of a dot, and of the sums on a GEMM's diagonal. */
#ifndef PRODUCT_COVERAGE_H
#define PRODUCT_COVERAGE_H

#include <quantcheck/trace.h>

#include "judge/coverage.h"

/* For descriptors. */
void cover_product(const test_case *c, const operands *solved, bin_set *reached);

/* The part that looks inside the accumulator. */
typedef struct sum_counter {
    bin_set *to;
    size_t outcomes, rounding, shifts[2]; /* of products, and of c */
    int longest_shift;                    /* its bin also takes all longer ones */
    bool is_counting;
} sum_counter;

sum_counter add_sum_bins(bin_set *to, const qc_call *call);
void count_sum(const qc_traced_sum *step, void *counter);

#endif
