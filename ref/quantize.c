/* The ops that go from wide values to codes: cast, scale, quantize and transcode. */
#include "bits.h"
#include "codec.h"
#include "environment.h"
#include "error.h"
#include "formula/operands.h"
#include "operands.h"
#include "packing/stage.h"
#include "scaling.h"
#include "source.h"

/* Where the results of one direction go. With a mask, that is all that is written. */
typedef struct destination {
    const qc_tensor *codes, *scales;
    uint8_t *undefined_mask;
} destination;

static void emit(const qc_recipe *recipe, const qc_format *element, const destination *to, int64_t row, int64_t col,
                 float value) {
    int64_t index = row * to->codes->cols + col;
    if (to->undefined_mask) {
        to->undefined_mask[index] = recipe->rounding == QC_ROUND_C_CAST && qc_c_cast_is_undefined(element, value);
        return;
    }
    uint32_t noise = recipe->rounding == QC_ROUND_STOCHASTIC ? qc_noise(recipe->seed, (uint64_t)index) : 0;
    qc_store(to->codes, element, row, col, qc_encode(element, value, recipe->rounding, recipe->overflow, noise));
}

static void cast_all(const qc_call *call, const destination *to) {
    qc_source source = qc_plain_source(call->in_x);
    qc_format element = qc_cast_format(call->recipe);
    for (int64_t row = 0; row < source.data->rows; row++)
        for (int64_t col = 0; col < source.data->cols; col++)
            emit(call->recipe, &element, to, row, col, qc_source_value(&source, row, col));
}

static void emit_block(const qc_scaler *scaler, const qc_source *source, const destination *to, qc_span rows,
                       qc_span cols, float factor) {
    for (int64_t row = rows.begin; row < rows.end; row++)
        for (int64_t col = cols.begin; col < cols.end; col++)
            emit(scaler->recipe, &scaler->element, to, row, col,
                 qc_apply_scale(scaler->recipe, qc_source_value(source, row, col), factor));
}

static void quantize_blocks(const qc_call *call, const qc_scaler *scaler, const qc_source *source,
                            qc_direction direction, const destination *to) {
    const qc_recipe *recipe = call->recipe;
    qc_blocks blocks = qc_cut_blocks(recipe, direction, source->data->rows, source->data->cols);
    if (to->scales && to->scales->data)
        memset(to->scales->data, 0,
               (size_t)qc_row_bytes(scaler->scale_format, to->scales->rows * to->scales->cols));

    for (int64_t i = 0; i < blocks.down; i++)
        for (int64_t j = 0; j < blocks.across; j++) {
            qc_span rows = qc_block_rows(&blocks, i);
            qc_span cols = qc_block_cols(&blocks, j);
            qc_block_scale scale =
                recipe->method == QC_METHOD_GIVEN
                    ? qc_scale_from_given(
                          scaler, qc_load_f32(call->in_scale, qc_scale_offset(&blocks, rows.begin, cols.begin)))
                    : qc_scale_from_amax(scaler, qc_source_amax(source, recipe, rows, cols));
            if (to->scales)
                qc_store_block_scale(&blocks, to->scales, scaler->scale_format, i, j, scale.code);
            emit_block(scaler, source, to, rows, cols, scale.factor);
        }
}

static void quantize_steps(const qc_call *call, const qc_scaler *scaler, const qc_source *source,
                           const destination *to) {
    const qc_recipe *recipe = call->recipe;
    float multiplier = qc_begin_history(call);
    int64_t step_rows = source->data->rows / recipe->steps;
    for (int64_t step = 0; step < recipe->steps; step++) {
        qc_span rows = {step * step_rows, (step + 1) * step_rows};
        qc_span cols = {0, source->data->cols};
        qc_block_scale scale = qc_scale_from_multiplier(scaler, multiplier);
        qc_store(call->out_scale, scaler->scale_format, step, 0, scale.code);
        emit_block(scaler, source, to, rows, cols, scale.factor);
        multiplier =
            qc_advance_history(scaler, call->out_history, qc_source_amax(source, recipe, rows, cols), multiplier);
    }
    qc_store_f32(call->out_multiplier, 0, multiplier);
}

/* `global_scale` may be NULL. */
static qc_scaler make_scaler(const qc_call *call, const qc_source *source, const qc_tensor *global_scale) {
    if (call->recipe->global != QC_GLOBAL_DYNAMIC)
        return qc_make_scaler(call, qc_source_input_format(source), 0);
    qc_span rows = {0, source->data->rows};
    qc_span cols = {0, source->data->cols};
    qc_scaler scaler =
        qc_make_scaler(call, qc_source_input_format(source), qc_source_amax(source, call->recipe, rows, cols));
    if (global_scale)
        qc_store_f32(global_scale, 0, scaler.global_decode);
    return scaler;
}

static void quantize_direction(const qc_call *call, qc_source source, bool is_second, const destination *to) {
    const qc_recipe *recipe = call->recipe;
    qc_direction direction = is_second ? QC_COLUMNWISE : qc_first_direction(recipe);
    source.transformed = recipe->hadamard && direction == QC_COLUMNWISE;
    fenv_t callers = enter_ieee_mode();
    qc_scaler scaler =
        make_scaler(call, &source, is_second ? call->out_global_scale_columnwise : call->out_global_scale);
    if (recipe->method == QC_METHOD_DELAYED)
        quantize_steps(call, &scaler, &source, to);
    else
        quantize_blocks(call, &scaler, &source, direction, to);
    leave_ieee_mode(&callers);
}

static void quantize_source(const qc_call *call, qc_source source) {
    const qc_recipe *recipe = call->recipe;
    destination first = {call->out_q, recipe->method == QC_METHOD_GIVEN ? NULL : call->out_scale, NULL};
    destination second = {call->out_q_columnwise, call->out_scale_columnwise, NULL};
    quantize_direction(call, source, false, &first);
    if (recipe->direction == QC_BOTH_DIRECTIONS)
        quantize_direction(call, source, true, &second);
}

qc_status qc_cast(const qc_call *call, qc_error *error) {
    TRY(qc_check_cast_call(call, error));
    cast_all(call, &(destination){call->out_q, NULL, NULL});
    return QC_OK;
}

qc_status qc_scale(const qc_call *call, qc_error *error) {
    TRY(qc_check_scale_call(call, error));
    fenv_t callers = enter_ieee_mode();
    qc_source source = qc_plain_source(call->in_amax);
    qc_scaler scaler = make_scaler(call, &source, call->out_global_scale);
    for (int64_t row = 0; row < source.data->rows; row++)
        for (int64_t col = 0; col < source.data->cols; col++) {
            float amax = qc_fold_amax(call->recipe, 0, qc_source_value(&source, row, col));
            qc_store(call->out_scale, scaler.scale_format, row, col, qc_scale_from_amax(&scaler, amax).code);
        }
    leave_ieee_mode(&callers);
    return QC_OK;
}

static qc_status quantize_unpacked(const qc_call *call, const void *context, qc_error *error) {
    (void)context;
    return qc_run_formula_call(call, error);
}

qc_status qc_quantize(const qc_call *call, qc_error *error) {
    if (qc_packs_outputs(call))
        return qc_quantize_and_pack(call, quantize_unpacked, NULL, error);
    if (qc_has_formula(call))
        return qc_run_formula_call(call, error);
    TRY(qc_check_quantize_call(call, error));
    quantize_source(call, qc_plain_source(call->in_x));
    return QC_OK;
}

qc_status qc_transcode(const qc_call *call, qc_error *error) {
    TRY(qc_check_transcode_call(call, error));
    quantize_source(call, qc_transcode_source(call));
    return QC_OK;
}

qc_status qc_mark_undefined(const qc_call *call, bool second_direction, uint8_t *mask, qc_error *error) {
    if (!call || !mask)
        return REFUSE(error, "the call or the mask is missing");
    destination to = {call->out_q, NULL, mask};
    if (!call->in_scale && !call->out_scale) {
        TRY(qc_check_cast_call(call, error));
        cast_all(call, &to);
        return QC_OK;
    }
    TRY(call->in_q ? qc_check_transcode_call(call, error) : qc_check_quantize_call(call, error));
    quantize_direction(call, call->in_q ? qc_transcode_source(call) : qc_plain_source(call->in_x), second_direction,
                       &to);
    return QC_OK;
}
