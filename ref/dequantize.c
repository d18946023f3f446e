#include <float.h>
#include <math.h>

#include "blocks.h"
#include "environment.h"
#include "error.h"
#include "operands.h"
#include "packing/stage.h"
#include "scaling.h"

/* Finite factors never give an Inf. */
static float saturating_product(float a, float b) {
    float product = a * b;
    return isinf(product) && isfinite(a) && isfinite(b) ? copysignf(FLT_MAX, product) : product;
}

static float restore(const qc_call *call, float element, float scale) {
    const qc_recipe *recipe = call->recipe;
    if (recipe->global == QC_GLOBAL_NONE)
        return saturating_product(element, scale);
    if (recipe->global == QC_GLOBAL_DIVISOR)
        return saturating_product(element, scale / qc_load_f32(call->in_global_divisor, 0));
    return saturating_product(saturating_product(element, scale), qc_load_f32(call->in_global_scale, 0));
}

static float part_at(const qc_bound_operand *part, int64_t row, int64_t col, float otherwise) {
    if (!part->tensor)
        return otherwise;
    return qc_value_of(part->format, qc_load_cell(part, row / part->grid.height, col / part->grid.width));
}

static void decode_parts(const qc_decoder *parts, const void *context) {
    (void)context;
    const qc_format *output = qc_format_find(parts->x->type);
    fenv_t callers = enter_ieee_mode();
    for (int64_t row = 0; row < parts->x->rows; row++)
        for (int64_t col = 0; col < parts->x->cols; col++) {
            float centred = part_at(&parts->q, row, col, 0) - part_at(&parts->zero_point, row, col, 0);
            float value =
                centred * part_at(&parts->scale, row, col, 1) * part_at(&parts->global_scale, row, col, 1);
            qc_store(parts->x, output, row, col,
                     qc_encode(output, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0));
        }
    leave_ieee_mode(&callers);
}

qc_status qc_dequantize(const qc_call *call, qc_error *error) {
    TRY(qc_check_dequantize_call(call, error));
    if (qc_decodes_by_parts(call->recipe))
        return qc_unpack_and_decode(call, decode_parts, NULL, error);
    const qc_recipe *recipe = call->recipe;
    const qc_tensor *x = call->out_x;
    const qc_format *output = qc_format_find(x->type);
    const qc_format *scale_format = qc_scale_format(recipe);
    qc_format element = qc_element_format(recipe);
    qc_blocks blocks = qc_cut_decoding_blocks(recipe, x->rows, x->cols);

    fenv_t callers = enter_ieee_mode();
    for (int64_t row = 0; row < x->rows; row++)
        for (int64_t col = 0; col < x->cols; col++) {
            uint32_t scale = qc_load(call->in_scale, scale_format, 0, qc_scale_offset(&blocks, row, col));
            uint32_t code = qc_load(call->in_q, &element, row, col);
            float value = restore(call, qc_decode(&element, code), qc_decode(scale_format, scale));
            qc_overflow overflow = isinf(value) ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
            qc_store(x, output, row, col, qc_encode(output, value, QC_ROUND_NEAREST_EVEN, overflow, 0));
        }
    leave_ieee_mode(&callers);
    return QC_OK;
}
