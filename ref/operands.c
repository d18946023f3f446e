#include "operands.h"

#include <inttypes.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "blocks.h"
#include "error.h"
#include "expect.h"
#include "formula/operands.h"
#include "packing/stage.h"

static qc_status expect_f32(const qc_tensor *tensor, const char *name, int64_t count, qc_error *error) {
    return qc_expect(tensor, name, qc_matrix("f32", 1, count), DENSE, error);
}

static qc_status expect_codes(const qc_call *call, const qc_tensor *codes, const char *name, const qc_tensor *data,
                              qc_error *error) {
    return qc_expect(codes, name, qc_matrix(call->recipe->element, data->rows, data->cols), STRIDED, error);
}

static qc_status check_global(const qc_call *call, qc_error *error) {
    switch (call->recipe->global) {
    case QC_GLOBAL_DYNAMIC:
        return expect_f32(call->out_global_scale, "out.global_scale", 1, error);
    case QC_GLOBAL_GIVEN:
        return expect_f32(call->in_global_scale, "in.global_scale", 1, error);
    case QC_GLOBAL_DIVISOR:
        return expect_f32(call->in_global_divisor, "in.global_divisor", 1, error);
    default:
        if (call->in_global_scale || call->in_global_divisor)
            return REFUSE(error, "a global scale is given, but the recipe's `global` field does not ask for it");
        return QC_OK;
    }
}

static qc_status check_steps(const qc_recipe *recipe, const qc_tensor *data, qc_error *error) {
    if (recipe->method == QC_METHOD_DELAYED && data->rows % recipe->steps != 0)
        return REFUSE(error, "%" PRId64 " rows do not divide into %" PRId64 " steps", data->rows, recipe->steps);
    return QC_OK;
}

static qc_status check_history(const qc_call *call, qc_error *error) {
    TRY(expect_f32(call->in_history, "in.history", call->recipe->history, error));
    TRY(expect_f32(call->in_multiplier, "in.multiplier", 1, error));
    TRY(expect_f32(call->out_history, "out.history", call->recipe->history, error));
    return expect_f32(call->out_multiplier, "out.multiplier", 1, error);
}

static qc_status check_quantized(const qc_call *call, const qc_tensor *data, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    TRY(check_steps(recipe, data, error));
    TRY(expect_codes(call, call->out_q, "out.q", data, error));
    qc_tensor scales = qc_scale_tensor(recipe, qc_first_direction(recipe), data->rows, data->cols);
    if (recipe->method == QC_METHOD_GIVEN)
        return qc_expect(call->in_scale, "in.scale", scales, DENSE, error);
    TRY(qc_expect(call->out_scale, "out.scale", scales, DENSE, error));
    if (recipe->direction == QC_BOTH_DIRECTIONS) {
        TRY(expect_codes(call, call->out_q_columnwise, "out.q_columnwise", data, error));
        TRY(qc_expect(call->out_scale_columnwise, "out.scale_columnwise",
                      qc_scale_tensor(recipe, QC_COLUMNWISE, data->rows, data->cols), DENSE, error));
    }
    if (call->out_global_scale_columnwise) {
        if (!recipe->hadamard || recipe->direction != QC_BOTH_DIRECTIONS || recipe->global != QC_GLOBAL_DYNAMIC)
            return REFUSE(error, "out.global_scale_columnwise needs hadamard=1, direction=both and global=dynamic");
        TRY(expect_f32(call->out_global_scale_columnwise, "out.global_scale_columnwise", 1, error));
    }
    return recipe->method == QC_METHOD_DELAYED ? check_history(call, error) : check_global(call, error);
}

static qc_status check_dynamic_recipe(const qc_call *call, const char *op, qc_error *error) {
    TRY(qc_check_header(call, error));
    TRY(qc_check_recipe(call->recipe, error));
    if (!qc_method_traits_of(call->recipe->method)->from_amax)
        return REFUSE(error, "%s needs a recipe that takes its scales from the data", op);
    return QC_OK;
}

qc_status qc_check_cast_call(const qc_call *call, qc_error *error) {
    TRY(qc_check_header(call, error));
    TRY(qc_check_cast(call->recipe, error));
    TRY(qc_check_tensor(call->in_x, "in.x", QC_USE_INPUT, STRIDED, error));
    return expect_codes(call, call->out_q, "out.q", call->in_x, error);
}

qc_status qc_check_scale_call(const qc_call *call, qc_error *error) {
    TRY(check_dynamic_recipe(call, "scale", error));
    TRY(qc_check_tensor(call->in_amax, "in.amax", QC_USE_INPUT, DENSE, error));
    qc_tensor scales = qc_matrix(qc_scale_format(call->recipe)->name, call->in_amax->rows, call->in_amax->cols);
    TRY(qc_expect(call->out_scale, "out.scale", scales, DENSE, error));
    return check_global(call, error);
}

qc_status qc_check_quantize_call(const qc_call *call, qc_error *error) {
    if (qc_packs_outputs(call))
        return qc_check_packed_call(call, error);
    if (qc_has_formula(call))
        return qc_check_formula_call(call, error);
    TRY(qc_check_header(call, error));
    TRY(qc_check_recipe(call->recipe, error));
    TRY(qc_check_tensor(call->in_x, "in.x", QC_USE_INPUT, STRIDED, error));
    return check_quantized(call, call->in_x, error);
}

qc_status qc_check_transcode_call(const qc_call *call, qc_error *error) {
    TRY(check_dynamic_recipe(call, "transcode", error));
    const qc_tensor *codes = call->in_q;
    TRY(qc_check_tensor(codes, "in.q", QC_USE_ELEMENT, STRIDED, error));
    if (qc_format_bits(qc_format_find(codes->type)) != 8)
        return REFUSE(error, "transcode reads 8-bit codes, not %s", codes->type);
    TRY(qc_expect(call->in_scale, "in.scale",
                  qc_matrix("f32", codes->rows, ceil_div(codes->cols, QC_TRANSCODE_BLOCK)), DENSE, error));
    return check_quantized(call, codes, error);
}

qc_status qc_check_dequantize_call(const qc_call *call, qc_error *error) {
    TRY(qc_check_header(call, error));
    const qc_recipe *recipe = call->recipe;
    if (qc_decodes_by_parts(recipe))
        return qc_bind_decoder(call, &(qc_decoder){0}, error);
    if (call->in_zero_point)
        return REFUSE(error, "in.zero_point is given, but this recipe has none");
    TRY(qc_check_recipe(recipe, error));
    if (recipe->direction == QC_BOTH_DIRECTIONS)
        return REFUSE(error, "dequantize reads one direction");
    const qc_tensor *x = call->out_x;
    TRY(qc_check_tensor(x, "out.x", QC_USE_INPUT, STRIDED, error));
    TRY(check_steps(recipe, x, error));
    TRY(expect_codes(call, call->in_q, "in.q", x, error));
    TRY(qc_expect(call->in_scale, "in.scale", qc_scale_tensor(recipe, recipe->direction, x->rows, x->cols), DENSE,
                  error));
    /* A scale that was dynamic when quantizing is an input now. */
    if (recipe->global == QC_GLOBAL_DYNAMIC)
        return expect_f32(call->in_global_scale, "in.global_scale", 1, error);
    return check_global(call, error);
}

qc_status qc_check_swizzle_call(const qc_call *call, bool inverse, qc_placement *placement, qc_error *error) {
    TRY(qc_check_header(call, error));
    const qc_recipe *recipe = call->recipe;
    TRY(qc_check_layout(recipe, error));
    if (!recipe->layout || recipe->direction == QC_BOTH_DIRECTIONS)
        return REFUSE(error, "a swizzle needs a layout and one direction");
    const qc_tensor *logical = inverse ? call->out_scale : call->in_scale;
    TRY(qc_check_tensor(logical, inverse ? "out.scale" : "in.scale", QC_USE_SCALE, DENSE, error));
    if (call->batches < 1 || logical->rows % call->batches != 0)
        return REFUSE(error, "%" PRId64 " rows do not divide into %" PRId64 " batches", logical->rows,
                      call->batches);

    int64_t down = logical->rows / call->batches;
    *placement = recipe->direction == QC_COLUMNWISE ? qc_place(recipe, QC_COLUMNWISE, logical->cols, down)
                                                    : qc_place(recipe, QC_ROWWISE, down, logical->cols);
    return qc_expect(inverse ? call->in_scale : call->out_scale, inverse ? "in.scale" : "out.scale",
                     qc_matrix(logical->type, call->batches, placement->padded_rows * placement->padded_cols),
                     DENSE, error);
}
