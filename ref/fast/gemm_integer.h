/* The fast GEMM on int8. */
#ifndef QC_FAST_GEMM_INTEGER_H
#define QC_FAST_GEMM_INTEGER_H

#include "gemm_kernels.h"

/* If `raw_sums` is set, the rows' sums go there as floats, and there is no epilogue. */
qc_status fast_multiply_integers(const fast_gemm_kernels *kernels, const qc_problem *p, qc_span rows,
                                 float *raw_sums, qc_error *error);

#endif
