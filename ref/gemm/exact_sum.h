/* A sum of doubles with no rounding at all, in fixed point. */
#ifndef QC_EXACT_SUM_H
#define QC_EXACT_SUM_H

#include <quantcheck/call.h>

#define EXACT_SUM_LIMBS 42

/* Starts as {0}. Terms lie between 2^-600 and 2^600, as every scaled product does. */
typedef struct qc_exact_sum {
    __int128 limbs[EXACT_SUM_LIMBS]; /* limb i counts units of 2^(32 i - 672), and carries only at the end */
    double nonfinite;
} qc_exact_sum;

void qc_exact_add(qc_exact_sum *sum, double term);

/* Rounded to odd, with at least 33 bits, so that a rounding to 24 or fewer is the only real one. Zero is +0. */
double qc_exact_to_odd(const qc_exact_sum *sum);

/* The same for the values of some finite terms. */
double qc_sum_to_odd(const qc_factor *terms, int count);

#endif
