/* A GEMM's epilogue on intervals: what may be stored, given what its sums may be. */
#ifndef ALLOWED_H
#define ALLOWED_H

#include "bound/interval.h"
#include "identify/product_orders.h"

typedef struct epilogue_view {
    const qc_call *call; /* of the op gemm */
    const qc_tensor *output;
    const qc_format *out, *bias, *bf16, *f32;
    bool any_addend_order; /* or only that of the call's arithmetic */
    bool has_slack;        /* for the fp32 roundings of scales and addends */
} epilogue_view;

epilogue_view view_epilogue(const qc_call *call, bool any_addend_order, bool has_slack);

/* The scaled sums under one output. Only SwiGLU has an `up`. */
typedef struct output_sums {
    int64_t row, col;
    interval sum, up;
} output_sums;

/* 0 for a tensor that is missing or has no data. */
double stored_value(const qc_tensor *tensor, const qc_format *format, int64_t row, int64_t col);

/* The output before any rounding to a narrow type. With SwiGLU, before its block's scale. */
interval unrounded_output(const epilogue_view *view, const output_sums *of);

/* SwiGLU's value as bf16, and the scale that a block of those has. */
interval swiglu_value(const epilogue_view *view, const output_sums *of);
interval swiglu_scale(const interval values[QC_SWIGLU_BLOCK]);

/* What `value` is stored as. `scale` is that of its SwiGLU block. */
interval stored_output(const epilogue_view *view, interval value, interval scale);

/* Whether the given output can come from these sums. If not, `allowed` is what a plain kernel may store. */
bool allows_output(const epilogue_view *view, const output_sums *of, interval scale, interval *allowed);

/* A misfit_finder for approximate activations. */
int64_t find_activation_misfit(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums,
                               const float *ups);

#endif
