/* Each operator below is one IEEE fp32 operation, and their order is part of the recipe. */
#include "scaling.h"

#include <float.h>

float qc_fold_amax(const qc_recipe *recipe, float amax, float value) {
    if (isnan(value))
        return recipe->nan == QC_NAN_SKIP ? amax : float_of(F32_NAN);
    return at_least(amax, fabsf(value));
}

static void find_global_scale(qc_scaler *scaler, const qc_call *call, float tensor_amax) {
    const qc_recipe *recipe = scaler->recipe;
    float range = qc_format_largest(scaler->scale_format) * scaler->limit;
    if (recipe->method == QC_METHOD_NV_TORCHAO && recipe->global != QC_GLOBAL_DIVISOR) {
        /* torchao starts from the decoding scale, and the others from its reciprocal. */
        bool given = recipe->global == QC_GLOBAL_GIVEN;
        scaler->global_decode = given ? qc_load_f32(call->in_global_scale, 0) : tensor_amax / range;
        scaler->global_encode = 1 / scaler->global_decode;
        return;
    }
    if (recipe->global == QC_GLOBAL_GIVEN)
        scaler->global_encode = 1 / qc_load_f32(call->in_global_scale, 0);
    else if (recipe->global == QC_GLOBAL_DIVISOR)
        scaler->global_encode = qc_load_f32(call->in_global_divisor, 0);
    else if (tensor_amax != 0 && range / tensor_amax != 0)
        scaler->global_encode = at_most(range / tensor_amax, FLT_MAX);
    scaler->global_decode = 1 / scaler->global_encode;
}

qc_scaler qc_make_scaler(const qc_call *call, const qc_format *input, float tensor_amax) {
    const qc_recipe *recipe = call->recipe;
    qc_scaler scaler = {recipe, qc_element_format(recipe), qc_scale_format(recipe), recipe->limit, FLT_MAX, 1, 1};
    if (scaler.limit == 0)
        scaler.limit = qc_format_largest(&scaler.element);
    if (recipe->cap_at_input)
        scaler.cap = qc_format_largest(input);
    if (recipe->global != QC_GLOBAL_NONE)
        find_global_scale(&scaler, call, tensor_amax);
    return scaler;
}

static qc_block_scale choose_factor(const qc_scaler *scaler, uint32_t code, float multiplier, float divisor) {
    return (qc_block_scale){code, scaler->recipe->element_order == QC_ORDER_DIVIDE ? divisor : multiplier};
}

/* A scale that was worked out in fp32 is stored as it is, or if it is a power of two perhaps as its exponent. */
static uint32_t stored(const qc_scaler *scaler, float scale) {
    if (scaler->scale_format->encoding == QC_ENCODING_EXPONENT)
        return qc_encode(scaler->scale_format, scale, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0);
    return f32_code(scale);
}

qc_block_scale qc_scale_from_given(const qc_scaler *scaler, float scale) {
    return choose_factor(scaler, stored(scaler, scale), 1 / scale, scale);
}

qc_block_scale qc_scale_from_multiplier(const qc_scaler *scaler, float multiplier) {
    return choose_factor(scaler, stored(scaler, 1 / multiplier), multiplier, 1 / multiplier);
}

static qc_block_scale by_quotient(const qc_scaler *scaler, float amax) {
    const qc_recipe *recipe = scaler->recipe;
    float scale = at_least(divide(recipe->scale_order, amax, scaler->limit), recipe->scale_floor);
    if (amax == 0 && recipe->zero_scale != 0)
        scale = recipe->zero_scale;
    if (recipe->pow2) {
        int64_t exponent = (f32_code(scale) + F32_FRACTION) >> F32_FRACTION_BITS;
        scale = float_of((uint32_t)min_i64(max_i64(exponent, 1), E8M0_LARGEST) << F32_FRACTION_BITS);
    }
    return qc_scale_from_given(scaler, scale);
}

static qc_block_scale by_inverse(const qc_scaler *scaler, float amax) {
    float multiplier = amax == 0 || !isfinite(amax) ? 1 : divide(scaler->recipe->scale_order, scaler->limit, amax);
    if (isinf(multiplier))
        multiplier = scaler->cap;
    if (scaler->recipe->pow2)
        multiplier = float_of(bits_of(multiplier) & ~F32_FRACTION);
    return qc_scale_from_multiplier(scaler, multiplier);
}

static qc_block_scale by_rule(const qc_scaler *scaler, float amax) {
    uint32_t code = qc_apply_rule(scaler, amax);
    float scale = qc_decode(scaler->scale_format, code);
    return choose_factor(scaler, code, 1 / scale, scale);
}

static float unrounded_e4m3_scale(const qc_scaler *scaler, float amax) {
    qc_order order = scaler->recipe->scale_order;
    float quotient = divide(order, amax, scaler->limit);
    switch (scaler->recipe->method) {
    case QC_METHOD_NV_AITER:
        return quotient;
    case QC_METHOD_NV_TORCHAO:
        return quotient / scaler->global_decode;
    case QC_METHOD_NV_TE:
        return amax * divide(order, scaler->global_encode, scaler->limit);
    default:
        return scaler->global_encode * quotient;
    }
}

static qc_block_scale by_e4m3(const qc_scaler *scaler, float amax) {
    const qc_recipe *recipe = scaler->recipe;
    float unrounded = at_least(unrounded_e4m3_scale(scaler, amax), recipe->scale_floor);
    uint32_t code = qc_encode(scaler->scale_format, unrounded, recipe->scale_rounding, QC_OVERFLOW_SATURATE, 0);
    float scale = qc_decode(scaler->scale_format, code);
    float divisor = scale * scaler->global_decode;
    switch (recipe->method) {
    case QC_METHOD_NV_AITER:
        return choose_factor(scaler, code, 1 / unrounded, unrounded);
    case QC_METHOD_NV_TORCHAO:
        return choose_factor(scaler, code, scaler->global_encode / scale, divisor);
    case QC_METHOD_NV_TE:
        return choose_factor(scaler, code, at_most(1 / divisor, FLT_MAX), divisor == 0 ? 1 / FLT_MAX : divisor);
    default:
        return amax == 0 ? choose_factor(scaler, code, 0, INFINITY)
                         : choose_factor(scaler, code, 1 / divisor, divisor);
    }
}

qc_block_scale qc_scale_from_amax(const qc_scaler *scaler, float amax) {
    amax = at_least(amax, scaler->recipe->amax_floor);
    switch (scaler->recipe->method) {
    case QC_METHOD_QUOTIENT:
        return by_quotient(scaler, amax);
    case QC_METHOD_INVERSE:
        return by_inverse(scaler, amax);
    case QC_METHOD_RULE:
        return by_rule(scaler, amax);
    default:
        return by_e4m3(scaler, amax);
    }
}

float qc_apply_scale(const qc_recipe *recipe, float value, float factor) {
    return recipe->element_order == QC_ORDER_DIVIDE ? value / factor : value * factor;
}
