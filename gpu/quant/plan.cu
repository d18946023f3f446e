#include "quant/plan.cuh"

#include <cmath>
#include <cstring>

Matrix matrix_of(const qc_tensor *tensor) {
    return {static_cast<uint8_t *>(tensor->data), tensor->stride,
            is_aligned(tensor, storage_bits(type_named(tensor->type)) == 4 ? 8 : 16)};
}

static uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static Encoder fastest_encoder(Type type, qc_rounding rounding, bool saturate) {
    if (type == Type::INT8) {
        bool has_instruction = rounding != QC_ROUND_NEAREST_AWAY && rounding != QC_ROUND_NEAREST_ZERO &&
                               rounding != QC_ROUND_STOCHASTIC;
        return has_instruction ? Encoder::INT8 : Encoder::GENERAL;
    }
    if (!saturate || (rounding != QC_ROUND_NEAREST_EVEN && rounding != QC_ROUND_C_CAST))
        return Encoder::GENERAL;
    return type == Type::E4M3   ? Encoder::E4M3
           : type == Type::E5M2 ? Encoder::E5M2
           : is_fnuz(type)      ? Encoder::FNUZ
           : type == Type::E2M3 ? Encoder::E2M3
           : type == Type::E3M2 ? Encoder::E3M2
           : type == Type::E2M1 ? Encoder::E2M1
                                : Encoder::GENERAL;
}

static qc_status plan_encoding(const qc_recipe *recipe, bool scaled, Job *job, qc_error *error) {
    if (!recipe || recipe->size < sizeof *recipe)
        return report(QC_INVALID, error, "the recipe is missing, or its size field is not set");
    if (recipe->formula || recipe->packing)
        return report(QC_INVALID, error, "a formula or a packing serves quantize and dequantize alone");
    Type type = type_named(recipe->element);
    bool only_casts = type == Type::E8M0 || type == Type::UINT4;
    if (only_casts ? scaled : !is_element(type) && type != Type::INT4)
        return report(QC_UNSUPPORTED, error, "this element has no GPU code");
    if (recipe->rounding == QC_ROUND_EVEN_CODE)
        return report(QC_UNSUPPORTED, error, "this rounding has no GPU code");
    bool saturate = recipe->overflow == QC_OVERFLOW_SATURATE;
    if (!saturate && (is_whole(type) || type == Type::E2M3 || type == Type::E3M2 || type == Type::E2M1))
        return report(QC_INVALID, error, "%s can only saturate", recipe->element);
    bool mx_integer = scaled && is_whole(type) && recipe->method == QC_METHOD_RULE;
    bool one_lower = recipe->full_range || recipe->rounding == QC_ROUND_C_CAST;
    Minifloat element = minifloat(type);
    *job = {};
    job->encoding = {fastest_encoder(type, recipe->rounding, saturate),
                     type,
                     recipe->rounding,
                     saturate,
                     scaled && recipe->element_order == QC_ORDER_DIVIDE,
                     mx_integer ? std::ldexp(1.0F, element.fraction_bits) : 1.0F,
                     type == Type::UINT4 ? 0 : -static_cast<int>(element.top_code) - one_lower,
                     recipe->seed};
    job->first.codes.vectorised = job->second.codes.vectorised = true;
    return QC_OK;
}

static Rule plan_rule(const qc_recipe *recipe, float limit, int fraction_bits) {
    Rule rule = {false, 1.0F, 0, std::ilogb(limit), 0, INF_BITS, 0, recipe->nan == QC_NAN_SKIP ? 254U : 255U};
    qc_rule name = recipe->rule;
    if (name == QC_RULE_CEIL || name == QC_RULE_RCEIL || name == QC_RULE_UP)
        rule.addend = 0x7FFFFF;
    if (name == QC_RULE_RCEIL || name == QC_RULE_UP || name == QC_RULE_DOWN)
        rule.bias = 0;
    rule.divides = name == QC_RULE_UP || name == QC_RULE_DOWN;
    if (name == QC_RULE_RCEIL) {
        rule.gain = 1.0F / limit;
        rule.zero_up_to = 0x400000;
    }
    if (name == QC_RULE_EVEN || name == QC_RULE_AITER)
        rule.addend = 0x400000 >> (name == QC_RULE_EVEN ? fraction_bits : 1);
    if (name == QC_RULE_AITER || (name == QC_RULE_EVEN && recipe->carry_nan)) {
        rule.carry_from = INF_BITS - rule.addend;
        rule.carry_byte = name == QC_RULE_AITER ? 254 : 255;
    }
    return rule;
}

// The kernels take scales for positive, and compare magnitudes as integers.
static qc_status check_constants(const qc_recipe *recipe, qc_error *error) {
    for (float constant : {recipe->limit, recipe->amax_floor, recipe->scale_floor, recipe->zero_scale})
        if (float_bits(constant) >= INF_BITS)
            return report(QC_INVALID, error,
                          "the recipe has a limit, floor or scale that is negative or not finite");
    if (recipe->limit != 0 && (recipe->limit < 1 || recipe->limit > 0x1p20F))
        return report(QC_INVALID, error, "limit must lie between 1 and 2^20, or be 0");
    return QC_OK;
}

static qc_status plan_scale_type(const qc_recipe *recipe, Type *type, qc_error *error) {
    Family family = family_of(recipe->method);
    Type usual = family == Family::RULE ? Type::E8M0 : family == Family::E4M3 ? Type::E4M3 : Type::F32;
    *type = recipe->scale_type ? type_named(recipe->scale_type) : usual;
    bool powers_of_two =
        recipe->pow2 && (recipe->method == QC_METHOD_QUOTIENT || recipe->method == QC_METHOD_INVERSE);
    if (*type == usual || (*type == Type::E4M3FNUZ && family == Family::E4M3) ||
        (*type == Type::E8M0 && powers_of_two))
        return QC_OK;
    return report(QC_INVALID, error, "this recipe's scales cannot be %s", recipe->scale_type);
}

static qc_status plan_scaling(const qc_call *call, bool decoding, Job *job, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    if (family_of(recipe->method) == Family::ANY || recipe->rule > QC_RULE_DOWN)
        return report(QC_UNSUPPORTED, error, "this method or rule has no GPU code");
    if (recipe->block_rows < 0 || recipe->block_cols < 0 ||
        (recipe->global && family_of(recipe->method) != Family::E4M3))
        return report(QC_INVALID, error, "the recipe has a negative block, or a global scale without E4M3 scales");
    RETURN_UNLESS_OK(check_constants(recipe, error));
    Minifloat element = minifloat(job->encoding.type);
    job->block_length = recipe->block_cols;
    Scaling &s = job->scaling;
    s.method = recipe->method;
    s.limit = recipe->limit != 0 ? recipe->limit : element.largest / job->encoding.integer_gain;
    s.inverse_limit = 1.0F / s.limit;
    RETURN_UNLESS_OK(plan_scale_type(recipe, &s.scale_type, error));
    s.range = minifloat(s.scale_type == Type::E4M3FNUZ ? Type::E4M3FNUZ : Type::E4M3).largest * s.limit;
    s.rule = plan_rule(recipe, s.limit, element.fraction_bits);
    s.skip_nan = recipe->nan == QC_NAN_SKIP;
    s.divide_amax = recipe->scale_order == QC_ORDER_DIVIDE;
    s.divide_elements = job->encoding.divide;
    s.pow2 = recipe->pow2 != 0;
    Type capped_by = recipe->cap_at_input ? job->source.type : Type::F32;
    s.cap = capped_by == Type::F16 ? 65504.0F : capped_by == Type::BF16 ? 0x1.FEp127F : FLT_MAX;
    s.amax_floor = float_bits(recipe->amax_floor);
    s.scale_floor = recipe->scale_floor;
    s.zero_scale = recipe->zero_scale;
    s.scale_rounding = recipe->scale_rounding;
    s.global = recipe->global;
    if (s.global == QC_GLOBAL_NONE)
        return QC_OK;

    bool written = s.global == QC_GLOBAL_DYNAMIC && !decoding;
    const qc_tensor *global = written                         ? call->out_global_scale
                              : s.global == QC_GLOBAL_DIVISOR ? call->in_global_divisor
                                                              : call->in_global_scale;
    RETURN_UNLESS_OK(require_dense(global, "the global scale", Type::F32, 1, 1, error));
    if (written)
        s.global_out = static_cast<float *>(global->data);
    else
        s.global_source = static_cast<const float *>(global->data);
    return QC_OK;
}

Extent plan_extent(int64_t block, int64_t length) {
    constexpr int WHOLE_SHIFT = 62;
    if (block == QC_WHOLE_AXIS)
        return {INT64_C(1) << WHOLE_SHIFT, 1, WHOLE_SHIFT};
    return {block, length / block + (length % block != 0), exact_log2(block)};
}

qc_status plan_scale_map(const qc_recipe *recipe, const qc_tensor *scales, Type type, int64_t down, int64_t across,
                         Quantized *out, qc_error *error) {
    bool columnwise = out->columnwise;
    RETURN_UNLESS_OK(make_scale_map(recipe->layout, recipe->warps, recipe->pad_rows, columnwise,
                                    columnwise ? across : down, columnwise ? down : across, &out->map, error));
    RETURN_UNLESS_OK(require_dense(scales, "scale", type, recipe->layout ? 1 : down,
                                   recipe->layout ? out->map.padded_count() : across, error));
    out->scales = static_cast<uint8_t *>(scales->data);
    Layout layout = out->map.layout;
    if (layout == Layout::ROW_MAJOR || layout == Layout::COLUMN_MAJOR || layout == Layout::DEEPGEMM_MN) {
        out->per_r = out->map.row_offset(1);
        out->per_c = out->map.col_offset(1);
    }
    out->padding_count = out->map.padded_count() - down * across;
    return QC_OK;
}

static qc_status plan_direction(const qc_recipe *recipe, bool columnwise, const qc_tensor *codes,
                                const qc_tensor *scales, const Job &job, Quantized *out, qc_error *error) {
    RETURN_UNLESS_OK(require_shape(codes, "q", job.encoding.type, job.rows, job.cols, error));
    bool delayed = recipe->method == QC_METHOD_DELAYED;
    if (delayed &&
        (recipe->steps < 1 || job.rows % recipe->steps != 0 || recipe->layout || recipe->direction != QC_ROWWISE))
        return report(QC_INVALID, error,
                      "delayed scaling needs rows that divide into its steps, and no layout or direction");
    out->codes = matrix_of(codes);
    out->columnwise = columnwise;
    out->height = plan_extent(columnwise ? recipe->block_cols : recipe->block_rows, job.rows);
    out->width = plan_extent(columnwise ? recipe->block_rows : recipe->block_cols, job.cols);
    if (delayed)
        out->height = {max(job.rows / recipe->steps, 1L), recipe->steps, exact_log2(job.rows / recipe->steps)};
    out->repeated = family_of(recipe->method) == Family::E4M3 && recipe->block_rows > 1;
    out->f32_scales = job.scaling.scale_type == Type::F32;

    int64_t down = out->repeated && !columnwise ? job.rows : out->height.count;
    int64_t across = out->repeated && columnwise ? job.cols : out->width.count;
    return plan_scale_map(recipe, scales, job.scaling.scale_type, down, across, out, error);
}

static qc_status plan_size(const qc_tensor *tensor, const char *name, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(tensor, name, error));
    job->rows = tensor->rows;
    job->cols = tensor->cols;
    // Keeps every grid within 2^31 thread blocks, however the patches are laid.
    if (static_cast<double>(job->rows + 128) * static_cast<double>(job->cols + 128) > 0x1p38)
        return report(QC_UNSUPPORTED, error, "%s is too large for one launch", name);
    return QC_OK;
}

qc_status plan_wide_source(const qc_tensor *tensor, const char *name, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(plan_size(tensor, name, job, error));
    job->source = {matrix_of(tensor), type_named(tensor->type), nullptr, 0};
    return is_wide(job->source.type) ? QC_OK : report(QC_INVALID, error, "%s must be f32, bf16 or f16", name);
}

static qc_status plan_scaled_source(const qc_call *call, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(plan_size(call->in_q, "in.q", job, error));
    Type type = type_named(call->in_q->type);
    if (type != Type::INT8 && (type < Type::E4M3 || type > Type::E5M2FNUZ))
        return report(QC_INVALID, error, "in.q must hold 8-bit codes");
    int64_t scales_per_row = divide_up(job->cols, 128);
    RETURN_UNLESS_OK(require_dense(call->in_scale, "in.scale", Type::F32, job->rows, scales_per_row, error));
    job->source = {matrix_of(call->in_q), type, static_cast<const float *>(call->in_scale->data), scales_per_row};
    return QC_OK;
}

static qc_status require_dynamic(const qc_recipe *recipe, qc_error *error) {
    if (recipe->method == QC_METHOD_GIVEN || recipe->method == QC_METHOD_DELAYED)
        return report(QC_INVALID, error, "this needs a recipe that takes its scales from the data");
    return QC_OK;
}

qc_status plan_cast(const qc_call *call, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(plan_encoding(call->recipe, false, job, error));
    RETURN_UNLESS_OK(plan_wide_source(call->in_x, "in.x", job, error));
    RETURN_UNLESS_OK(require_shape(call->out_q, "out.q", job->encoding.type, job->rows, job->cols, error));
    job->first.codes = matrix_of(call->out_q);
    return QC_OK;
}

qc_status plan_scale(const qc_call *call, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(plan_encoding(call->recipe, true, job, error));
    RETURN_UNLESS_OK(require_dynamic(call->recipe, error));
    RETURN_UNLESS_OK(plan_wide_source(call->in_amax, "in.amax", job, error));
    RETURN_UNLESS_OK(require_dense(call->in_amax, "in.amax", job->source.type, job->rows, job->cols, error));
    RETURN_UNLESS_OK(plan_scaling(call, false, job, error));
    Type type = job->scaling.scale_type;
    RETURN_UNLESS_OK(require_dense(call->out_scale, "out.scale", type, job->rows, job->cols, error));
    job->first.scales = static_cast<uint8_t *>(call->out_scale->data);
    job->first.f32_scales = type == Type::F32;
    return QC_OK;
}

static qc_status require_history(const qc_call *call, qc_error *error) {
    int64_t length = call->recipe->history;
    if (length < 1)
        return report(QC_INVALID, error, "the history must hold at least one amax");
    RETURN_UNLESS_OK(require_dense(call->in_history, "in.history", Type::F32, 1, length, error));
    RETURN_UNLESS_OK(require_dense(call->out_history, "out.history", Type::F32, 1, length, error));
    RETURN_UNLESS_OK(require_dense(call->in_multiplier, "in.multiplier", Type::F32, 1, 1, error));
    return require_dense(call->out_multiplier, "out.multiplier", Type::F32, 1, 1, error);
}

qc_status plan_quantize(const qc_call *call, bool transcode, Job *job, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    RETURN_UNLESS_OK(plan_encoding(recipe, true, job, error));
    bool both = recipe->direction == QC_BOTH_DIRECTIONS;
    if (call->out_global_scale_columnwise)
        RETURN_UNLESS_OK(require_dense(call->out_global_scale_columnwise, "out.global_scale_columnwise", Type::F32,
                                       1, 1, error));
    if (transcode || both || recipe->hadamard)
        RETURN_UNLESS_OK(require_dynamic(recipe, error));
    RETURN_UNLESS_OK(transcode ? plan_scaled_source(call, job, error)
                               : plan_wide_source(call->in_x, "in.x", job, error));
    RETURN_UNLESS_OK(plan_scaling(call, false, job, error));
    const qc_tensor *scales = recipe->method == QC_METHOD_GIVEN ? call->in_scale : call->out_scale;
    RETURN_UNLESS_OK(
        plan_direction(recipe, recipe->direction == QC_COLUMNWISE, call->out_q, scales, *job, &job->first, error));
    if (both)
        return plan_direction(recipe, true, call->out_q_columnwise, call->out_scale_columnwise, *job, &job->second,
                              error);
    return recipe->method == QC_METHOD_DELAYED ? require_history(call, error) : QC_OK;
}

qc_status plan_dequantize(const qc_call *call, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(plan_encoding(call->recipe, true, job, error));
    if (call->recipe->direction == QC_BOTH_DIRECTIONS)
        return report(QC_INVALID, error, "dequantize reads one direction");
    RETURN_UNLESS_OK(plan_wide_source(call->out_x, "out.x", job, error));
    RETURN_UNLESS_OK(plan_scaling(call, true, job, error));
    return plan_direction(call->recipe, call->recipe->direction == QC_COLUMNWISE, call->in_q, call->in_scale, *job,
                          &job->first, error);
}
