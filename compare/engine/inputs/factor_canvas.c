#include "inputs/factor_canvas.h"

#include <math.h>

#include "inputs/random.h"

factor_canvas side_canvas(const qc_call *call, int side, uint32_t seed) {
    factor_canvas on = {.data = side ? call->in_b : call->in_a,
                        .scales = side ? call->in_scale_b : call->in_scale_a,
                        .seed = scramble(seed + (uint32_t)side)};
    on.format = qc_format_find(on.data->type);
    on.scale_format = on.scales ? qc_format_find(on.scales->type) : NULL;
    qc_recipe quantizer = qc_gemm_side_recipe(call->recipe, call->gemm->scaling, side);
    on.height = quantizer.block_rows == QC_WHOLE_AXIS ? max_i64(on.data->rows, 1) : quantizer.block_rows;
    on.width = quantizer.block_cols == QC_WHOLE_AXIS ? max_i64(on.data->cols, 1) : quantizer.block_cols;
    on.placement = qc_scale_placement(&quantizer, QC_ROWWISE, on.data->rows, on.data->cols);
    on.lowest_binade = qc_encoding_traits_of(on.format->encoding)->is_float ? 1 - on.format->bias : 0;
    on.top_binade = ilogbf(qc_format_largest(on.format));
    return on;
}

uint32_t code_for(const qc_format *format, float value) {
    return qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0);
}

void put_value(const qc_tensor *tensor, int64_t row, int64_t col, float value) {
    const qc_format *format = qc_format_find(tensor->type);
    qc_store(tensor, format, row, col, code_for(format, value));
}

void put_element(const factor_canvas *on, int64_t row, int64_t k, float value) {
    qc_store(on->data, on->format, row, k, code_for(on->format, value));
}

void put_scale(const factor_canvas *on, int64_t row, int64_t k, float value) {
    if (on->scales)
        qc_store(on->scales, on->scale_format, 0, qc_offset(&on->placement, row / on->height, k / on->width),
                 code_for(on->scale_format, value));
}

uint32_t element_random(const factor_canvas *on, int64_t row, int64_t k) {
    return random_at(on->seed, (uint64_t)(row * on->data->cols + k));
}

uint32_t block_random(const factor_canvas *on, int64_t row, int64_t k) {
    return random_at(~on->seed, (uint64_t)(row / on->height * on->placement.cols + k / on->width));
}

void paint_rows(const factor_canvas *on, void (*paint)(const factor_canvas *on, int64_t row, const void *plan),
                const void *plan) {
#pragma omp parallel for if (on->data->rows * on->data->cols > PARALLEL_FROM / 16)
    for (int64_t row = 0; row < on->data->rows; row++)
        paint(on, row, plan);
}

void paint_scales(const factor_canvas *on, float (*choose)(uint32_t random)) {
    for (int64_t i = 0; on->scales && i < on->placement.rows; i++)
        for (int64_t j = 0; j < on->placement.cols; j++)
            put_scale(on, i * on->height, j * on->width, choose(block_random(on, i * on->height, j * on->width)));
}

static float one(uint32_t random) {
    (void)random;
    return 1;
}

void clear_factors(const qc_call *call) {
    const qc_tensor *all[] = {call->in_a,           call->in_b,        call->in_scale_a, call->in_scale_b,
                              call->in_bias,        call->in_residual, call->in_c,       call->in_zero_point_a,
                              call->in_zero_point_b};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i] && all[i]->rows * all[i]->stride > 0)
            parallel_fill(all[i]->data, 0, all[i]->rows * all[i]->stride);
    for (int side = 0; side < 2; side++) {
        factor_canvas on = side_canvas(call, side, 0);
        paint_scales(&on, one);
    }
    if (call->in_alpha)
        put_value(call->in_alpha, 0, 0, 1);
    if (call->in_scale_d)
        put_value(call->in_scale_d, 0, 0, 1);
}
