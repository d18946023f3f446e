/* Judging a formula that has a row_sum, whose order is the kernel's to choose. docs/formulas.md derives the bound.
 */
#ifndef QUANTCHECK_ROW_SUMS_H
#define QUANTCHECK_ROW_SUMS_H

#include <quantcheck/formula.h>

/* What fp32 additions can make of some terms, in any order. */
typedef struct qc_sum_range {
    double sum;     /* the true sum of the finite terms */
    double bound;   /* a finite result lies this close to it, */
    double quantum; /* and is a multiple of this */
    bool finite, positive_infinity, negative_infinity, nan;
    uint64_t reserved[2];
} qc_sum_range;

/* With `are_products`, each term is a rounded product that a kernel may have fused with its addition. This needs
 * the default floating-point mode. */
QC_EXTERN qc_sum_range qc_range_of_sum(const float *terms, int64_t count, bool are_products);

typedef struct qc_witnesses {
    int64_t moved_rows;       /* explained by another sum than the reference's own */
    int64_t unexplained_rows; /* by any sum in their range. The search stops short once it has found some */
    int64_t undecided_rows;   /* with more sums in their range than could be tried */
    double farthest;          /* of the finite witnesses from their true sums, in ulps */
    double widest;            /* of the bounds, in ulps */
    uint64_t reserved[4];
} qc_witnesses;

/* Looks in each row's range for a sum that gives every code of that row, in those outputs that `observed` has data
 * for. All NaNs count as equal. `sums` gets one value a row: the witness, or else the sum that comes closest.
 * `expected` is the same call with outputs of its own, which get the formula's results for those sums, as if they
 * were given as QC_GIVEN_SUMS. It runs on the fast path, and is QC_UNSUPPORTED where qc_fast_covers is false. */
QC_EXTERN qc_status qc_find_row_sums(const qc_call *expected, const qc_call *observed, float *sums,
                                     qc_witnesses *found, qc_error *error);

#endif
