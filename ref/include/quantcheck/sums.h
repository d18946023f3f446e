/* A GEMM in two stages, its sums and what follows them, and what each sum is made of. These serve to find or to
 * bound an arithmetic that nobody has named. Each takes a call of the op gemm, and writes none of its operands. */
#ifndef QUANTCHECK_SUMS_H
#define QUANTCHECK_SUMS_H

#include <quantcheck/fast.h>

/* The accumulator's result for row `row` of A and row `col` of B, before any scale that follows the sum. */
QC_EXTERN qc_status qc_sum_at(const qc_call *call, int64_t row, int64_t col, float *sum, qc_error *error);

/* The same by the fast path, for `rows` rows of A, each against every row of B. */
QC_EXTERN qc_status qc_fast_sums(const qc_call *call, int64_t first_row, int64_t rows, float *sums,
                                 qc_error *error);

/* The codes of out_d that `count` such sums of one row become, from column `col` on. It does not serve SwiGLU, or
 * i32. */
QC_EXTERN qc_status qc_finish_sums(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums,
                                   uint32_t *codes, qc_error *error);

/* The products of one sum, with their block scales. In `magnitude` and `norm`, a subnormal factor counts as the
 * lowest normal number, as a tensor core aligns it. A sum of int8 is exact, and counts as a single product. NVFP4
 * and INT4 weights are rounded to A's type if scale_at is inputs. */
typedef struct qc_sum_profile {
    double sum;       /* exact but for double's own rounding */
    double scale;     /* what follows the sum. No other field includes it */
    double magnitude; /* the sum of the products' magnitudes */
    float norm;       /* the root of the sum of their squares */
    float rise, fall; /* the most that a stretch of K adds, and takes away; stretches are multiples of 32 */
    float sign_rise, sign_fall;       /* the same where each product counts as 1, 0 or -1 */
    float terms;                      /* no more products than this are nonzero */
    int32_t lowest_bit;               /* every product is a multiple of 2 to this power */
    int32_t leaves_bf16;              /* a factor with its MX scale may lie outside bf16's range */
    float least_scale, largest_scale; /* the magnitudes of the two factors of `scale` */
} qc_sum_profile;

/* Fills `rows` rows of profiles, one for each row of B. */
QC_EXTERN qc_status qc_fast_profile(const qc_call *call, int64_t first_row, int64_t rows, qc_sum_profile *profiles,
                                    qc_error *error);

/* Only each profile's `sum` times its `scale`, in a fraction of the time. */
QC_EXTERN qc_status qc_fast_true_values(const qc_call *call, int64_t first_row, int64_t rows, double *values,
                                        qc_error *error);

#endif
