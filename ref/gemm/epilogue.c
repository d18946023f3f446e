/* From a sum to an output. Each operator is one IEEE fp32 operation. */
#include <math.h>

#include "bits.h"
#include "gemm/problem.h"
#include "scaling.h"

void qc_outer_scales(const qc_problem *p, int64_t row, int64_t col, float *scale_a, float *scale_b) {
    bool scaled = p->scaling->scales_b && !p->scaling->has_blocks;
    *scale_a = scaled                  ? qc_load_f32(p->a.scales, p->a.scales->rows > 1 ? row : 0)
               : p->scaling->has_alpha ? qc_load_f32(p->call->in_alpha, 0)
                                       : 1;
    *scale_b = scaled ? qc_load_f32(p->b.scales, p->b.scales->rows > 1 ? col : 0) : 1;
}

static float scale_and_add(const qc_problem *p, int64_t row, int64_t col, float sum, const float *addends,
                           int count) {
    float scale_a;
    float scale_b;
    qc_outer_scales(p, row, col, &scale_a, &scale_b);
    float value = sum;
    float last_scale;
    qc_last_product(p->arithmetic.alpha, &value, scale_a, scale_b, &last_scale);
    int added = p->arithmetic.fused != 0;
    /* With no addend the fma adds +0, which only changes the sign of a zero. */
    value = added ? fmaf(value, last_scale, count > 0 ? addends[0] : 0) : value * last_scale;
    for (; added < count; added++)
        value += addends[added];
    return value;
}

static uint32_t narrow(const qc_format *format, float value) {
    qc_overflow overflow = qc_format_bits(format) > 8 ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
    return qc_encode(format, value, QC_ROUND_NEAREST_EVEN, overflow, 0);
}

static float output_value(const qc_problem *p, int64_t row, int64_t col, float sum) {
    const qc_call *call = p->call;
    float addends[2] = {0};
    int count = 0;
    if (call->in_bias)
        addends[count++] = qc_decode(p->bias, qc_load(call->in_bias, p->bias, 0, col));
    if (call->in_residual)
        addends[count++] = qc_decode(p->out, qc_load(call->in_residual, p->out, row, col));
    if (count == 2 && p->arithmetic.addends == QC_ADD_RESIDUAL_FIRST) {
        float bias = addends[0];
        addends[0] = addends[1];
        addends[1] = bias;
    } else if (count == 2 && p->arithmetic.addends == QC_ADD_SUMMED) {
        addends[0] += addends[--count];
    }
    int after_rounding = p->arithmetic.addends == QC_ADD_EACH_ROUNDED
                             ? count
                             : call->in_residual && p->arithmetic.addends == QC_ADD_ROUNDED;
    float value = scale_and_add(p, row, col, sum, addends, count - after_rounding);
    for (int i = count - after_rounding; i < count; i++)
        value = qc_decode(p->out, narrow(p->out, value)) + addends[i];
    if (call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU)
        value = qc_plain_gelu(value);
    return call->in_scale_d ? value * qc_load_f32(call->in_scale_d, 0) : value;
}

__attribute__((flatten)) void qc_output_values(const qc_problem *p, int64_t row, qc_span cols,
                                               float *restrict sums) {
    for (int64_t col = cols.begin; col < cols.end; col++)
        sums[col - cols.begin] = output_value(p, row, col, sums[col - cols.begin]);
}

uint32_t qc_output_code(const qc_problem *p, int64_t row, int64_t col, float sum) {
    return narrow(p->out, output_value(p, row, col, sum));
}

void qc_finish_output(const qc_problem *p, int64_t row, int64_t col, float sum) {
    qc_store(p->call->out_d, p->out, row, col, qc_output_code(p, row, col, sum));
}

float qc_hold_partial(const qc_problem *p, float sum) {
    return p->partials ? qc_decode(p->partials, narrow(p->partials, sum)) : sum;
}

void qc_finish_swiglu(const qc_problem *p, int64_t row, int64_t col, const float *gates, const float *ups) {
    const qc_call *call = p->call;
    const qc_recipe *keeping_nan = qc_recipe_find("block");
    const qc_format *e4m3 = qc_format_find("e4m3");
    float values[QC_SWIGLU_BLOCK];
    float amax = 0;
    for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
        float gate = scale_and_add(p, row, col + i, gates[i], NULL, 0);
        float up = scale_and_add(p, row, p->n / 2 + col + i, ups[i], NULL, 0);
        float activated = qc_decode(p->bf16, narrow(p->bf16, qc_plain_silu(gate)));
        values[i] = qc_decode(p->bf16, narrow(p->bf16, activated * up));
        amax = qc_fold_amax(keeping_nan, amax, values[i]);
    }
    float scale = amax / 448 < 1e-12F ? 1e-12F : amax / 448;
    qc_store_f32(call->out_scale, row * call->out_scale->cols + col / QC_SWIGLU_BLOCK, scale);
    for (int i = 0; i < QC_SWIGLU_BLOCK; i++)
        qc_store(call->out_q, e4m3, row, col + i,
                 qc_encode(e4m3, values[i] * (1 / scale), QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
}
