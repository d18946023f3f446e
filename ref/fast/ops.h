/* The fast path's ops. Each takes the call that its scalar twin takes. */
#ifndef QC_FAST_OPS_H
#define QC_FAST_OPS_H

#include "gemm_kernels.h"

qc_status fast_cast(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_scale(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_quantize(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_quantize_by_formula(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_transcode(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_dequantize(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_dequantize_parts(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_swizzle(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_unswizzle(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_approximate(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_multiply(const fast_kernels *kernels, const qc_call *call, qc_error *error);
qc_status fast_multiply_groups(const fast_kernels *kernels, const qc_call *call, qc_error *error);

/* For the ops gemm and grouped-gemm: false if the scalar code takes their sums. */
bool fast_covers_product(const qc_call *call);

const fast_kernels *fast_best_kernels(void);

#endif
